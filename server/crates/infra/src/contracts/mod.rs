//! A contract is data that one workspace publishes and others read. A reader's lock keeps it from being broken.

mod assessment;
mod declared;
#[doc(hidden)]
pub mod fuzzing;
mod inputs;
mod leaving;
mod locks;
mod manifest;
mod mirror;
mod model;
mod outputs;
mod propagation;
mod publishing;
mod reading;
mod review;
mod schema;
mod store;
mod waivers;

pub use declared::Note;
pub(crate) use inputs::inputs;
pub(crate) use leaving::{forget, moved, stop_reading};
use lockhouse_domain::Result;
use lockhouse_kernel::{Tx, jobs::Handlers};
pub(crate) use manifest::{MANIFEST, Manifest};
pub(crate) use mirror::{look_for_locks, reconcile};
pub use model::{Address, Change, Contract, ContractName, Holder, Version, Waiver};
pub(crate) use publishing::{Prepared, prepare, settle};
pub use reading::{Detail, Listed, get, list, notes};
pub(crate) use review::{Review, failure, last_look, obstacle, review};
pub(crate) use store::{locked_in, names_in};
pub use waivers::waive;

use crate::{Infra, runs::Run};

/// The class of the failures that contracts cause.
pub(crate) const CLASS: &str = "contract";

pub(crate) fn register(_: &Infra, handlers: &mut Handlers) {
    handlers.on(propagation::propagate);
    handlers.on(mirror::copy);
}

/// Called in the commit that changes a run's status.
pub(crate) async fn run_changed(tx: &mut Tx, run: &Run) -> Result<()> {
    if !run.plan_only {
        locks::follow(tx, run).await?;
    }
    if run.status.is_final() {
        declared::erase(tx, &run.id).await?;
        propagation::run_ended(tx, run).await?;
    }
    Ok(())
}
