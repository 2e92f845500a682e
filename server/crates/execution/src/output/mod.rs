//! Turns what child processes print into the run's log, its events and its failure.

mod classes;
mod diagnostic;
mod log;
mod stream;

pub(crate) use diagnostic::{Diagnostic, Step, TextErrors, failure_from};
pub(crate) use log::{Log, plain_text};
pub(crate) use stream::Message;
