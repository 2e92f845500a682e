//! View models that several pages share.

mod access;
mod change;
mod form;
mod run;
mod shell;
mod workspace;

pub use access::*;
pub use change::*;
pub use form::*;
pub use run::*;
pub use shell::*;
pub use workspace::*;
