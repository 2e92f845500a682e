//! Following repositories: pushes start runs, and pull requests get plans and a report.
//!
//! A webhook only says "look now". Each look compares the host's present answers with what is stored, so an event that
//! is repeated, late or lost changes nothing but the delay.

pub mod accounts;
mod atlantis;
mod commands;
mod forges;
#[doc(hidden)]
pub mod fuzzing;
mod meshes;
pub mod onboarding;
pub mod pulls;
mod remote;
mod report;
pub mod repositories;
mod sync;
mod webhook;

pub(crate) use forges::Forges;
use lockhouse_kernel::jobs::Handlers;
pub(crate) use meshes::{following_errors, open_for_mesh};
pub(crate) use pulls::obstacle;
pub(crate) use remote::Remote;
pub(crate) use report::report;
pub(crate) use repositories::{follow, reconcile};
pub(crate) use sync::unreadable;
pub use webhook::{HOOK_PATH, receive};

use crate::Infra;

/// Few lanes for all repositories, so that slow Git hosts cannot take every place from the jobs that end access.
pub(crate) fn lane(work: &str, id: &str) -> Option<String> {
    Some(format!("{work}:{}", id.bytes().map(usize::from).sum::<usize>() % 2))
}

pub(crate) fn register(infra: &Infra, handlers: &mut Handlers) {
    let [for_sync, for_report, for_reply, for_review] = [(); 4].map(|()| infra.clone());
    handlers.on(move |ctx, job| sync::run(ctx, for_sync.clone(), job));
    handlers.on(move |ctx, job| report::post(ctx, for_report.clone(), job));
    handlers.on(move |ctx, job| meshes::review(ctx, for_review.clone(), job));
    handlers.on(move |ctx, job| report::reply(ctx, for_reply.clone(), job));
}
