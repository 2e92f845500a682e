//! The mesh's rules at work: on files and a cluster together, at admission, and with teams' own Rego. Also the probes.

pub mod admission;
mod cluster;
mod custom;
pub mod echo;
#[doc(hidden)]
pub mod fuzzing;
mod listen;
pub mod probe;
mod refusals;
mod rulebook;

pub use cluster::Cluster;
pub use refusals::Refusal;
pub use rulebook::Rulebook;
