//! Wiring.

pub mod cli;
