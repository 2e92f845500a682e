//! The fuzz targets: each gives bytes to a parser, and panics if a promise about the result is broken.

mod borrowed;
mod input;
pub mod mutation;
mod server;
mod targets;

// What the borrowed files look for at the top of their crates.
use lockhouse_kernel::{config, identity};
pub use targets::{TARGETS, Target};
