use crate::workspaces::Workspace;
use lockhouse_domain::Result;
use lockhouse_kernel::{Ctx, Kernel, Tx, jobs::Job};
use serde::{Deserialize, Serialize};
#[derive(Serialize, Deserialize)]
pub(super) struct Sync {}
impl Job for Sync {
    const KIND: &'static str = "contracts.mirror";
}
pub(super) async fn sync(_: Ctx, _: Sync) -> Result<()> {
    Ok(())
}
pub(super) async fn refresh(_: &mut Tx) -> Result<()> {
    Ok(())
}
pub(crate) async fn reconcile(_: &Kernel) -> Result<()> {
    Ok(())
}
pub(crate) async fn look_for_locks(_: &Kernel, _: &Workspace) -> Result<()> {
    Ok(())
}
