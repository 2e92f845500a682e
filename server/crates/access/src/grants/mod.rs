//! Grants: one for each role of a request, and the jobs that put them on their targets and take them off.

mod check;
mod model;
pub(crate) mod passwords;
mod store;
mod sync;

pub(crate) use check::{offered_scopes, reconcile, watch};
use lockhouse_kernel::jobs::Handlers;
pub(crate) use model::Outcome;
pub use model::{Failure, Grant, GrantState};
pub(crate) use store::{last_check, of_requests, save, scopes_ever_used};
pub(crate) use sync::SyncTarget;

use crate::targets::Targets;

pub(crate) fn register(handlers: &mut Handlers, targets: &Targets) {
    let (for_sync, for_check) = (targets.clone(), targets.clone());
    handlers.on(move |ctx, job| sync::run(ctx, for_sync.clone(), job));
    handlers.on(move |ctx, job| check::run(ctx, for_check.clone(), job));
}

/// Everything that calls a target shares one lane, so no two jobs work on it at once, even across servers.
fn lane(target: &str) -> Option<String> {
    Some(format!("access-target:{target}"))
}
