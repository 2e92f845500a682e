//! A fabric is a whole site, stamped out from one file as workspaces that are built in order.

mod acts;
mod build;
mod definition;
mod equip;
mod events;
mod file;
mod lifetime;
mod model;
mod order;
mod reading;
mod repositories;
mod rights;
mod schedule;
#[cfg(test)]
mod simulation;
mod store;
mod survey;
mod teardown;
mod tending;
mod turn;
mod wiring;

pub use acts::{Go, approve, delete, resume, stop};
pub use build::{Outline, Submission, build, check};
pub use definition::{Definition, Setting};
pub(crate) use events::{confirmer, let_go, run_changed, take_change};
pub use file::LARGEST_FILE;
pub(crate) use lifetime::obstacle;
use lockhouse_kernel::jobs::Handlers;
pub use model::{Aim, Fabric, Lifetime, Member, MemberStatus, Status};
pub use reading::{Actions, Counts, Detail, Progress, Shown, actions, definition, get, head, list, progress, topic};
pub(crate) use repositories::{readdress, repositories};
pub use teardown::{Doomed, Reach, Review, destroy, review};

use crate::Infra;

pub(crate) fn register(_: &Infra, handlers: &mut Handlers) {
    handlers.on(tending::tend);
}
