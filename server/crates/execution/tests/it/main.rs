//! The executor against real engines, real Git and servers on loopback.

mod backends;
mod engines;
mod failures;
mod git;
mod interruptions;
mod isolation;
mod runs;
mod support;
mod upgrades;
mod variables;
