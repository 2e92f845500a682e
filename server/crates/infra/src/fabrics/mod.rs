//! A fabric is a whole site, stamped out from one file as workspaces that are built in order.

use lockhouse_domain::Result;
use lockhouse_execution::PlanSummary;
use lockhouse_kernel::{Ctx, Kernel, Tx, jobs::Handlers};

use crate::{Infra, runs::Run, workspaces::Workspace};

pub(crate) fn register(_: &Infra, _: &mut Handlers) {}

/// Called in the commit that changes the status of any run, after its contracts are published.
pub(crate) async fn run_changed(_: &mut Tx, _: &Run) -> Result<()> {
    Ok(())
}

/// Who confirms a fabric's plan in advance, if anyone does.
pub(crate) async fn confirmer(_: &Kernel, _: &Run, _: &PlanSummary) -> Result<Option<Ctx>> {
    Ok(None)
}

/// A contract that this member reads has changed. True if its fabric runs it again by itself, or is taking it down.
pub(crate) async fn take_change(_: &mut Tx, _: &Workspace) -> Result<bool> {
    Ok(false)
}
