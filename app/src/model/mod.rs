//! View models that several pages share.

mod access;
mod change;
mod chart;
mod connection;
mod drift;
mod form;
mod mesh;
mod operation;
mod run;
mod shell;
mod workflow;
mod workspace;

pub use access::*;
pub use change::*;
pub use chart::*;
pub use connection::*;
pub use drift::*;
pub use form::*;
pub use mesh::*;
pub use operation::*;
pub use run::*;
pub use shell::*;
pub use workflow::*;
pub use workspace::*;
