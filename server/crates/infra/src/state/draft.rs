use lockhouse_domain::{Result, WorkspaceId};
use lockhouse_execution::{StateHeader, state_header};
use lockhouse_kernel::{
    Audit, Kernel, Tx,
    blobs::{self, Blob},
};

use super::{Origin, StateVersion, incoming::check_size, index, store};
use crate::runs::Run;

/// A state that has been checked and sealed, but is not yet a version.
pub(crate) struct Draft {
    pub header: StateHeader,
    pub blob: Blob,
}

impl Draft {
    pub async fn write(kernel: &Kernel, bytes: &[u8]) -> Result<Self> {
        check_size(bytes.len())?;
        Ok(Self { header: state_header(bytes)?, blob: blobs::write(kernel, bytes).await? })
    }

    /// The version that this becomes, made by the transaction's actor, who must insert it.
    pub(super) async fn into_version(
        self,
        tx: &mut Tx,
        workspace: &WorkspaceId,
        origin: Origin,
    ) -> Result<StateVersion> {
        if origin != Origin::Recovery {
            index::record(tx, workspace, &self.header.addresses).await?;
        }
        Ok(StateVersion {
            workspace_id: workspace.clone(),
            number: store::next_number(tx, workspace).await?,
            origin,
            lineage: self.header.lineage,
            serial: self.header.serial,
            engine_version: self.header.engine_version,
            resource_count: self.header.resource_count,
            opaque: self.header.opaque,
            blob_id: self.blob.id,
            size: self.blob.size,
            sha256: self.blob.sha256,
            run_id: None,
            restored_from: None,
            created_by: tx.ctx().actor_name().to_owned(),
            created_at: tx.now(),
        })
    }

    pub async fn add_for_run(self, tx: &mut Tx, run: &Run, origin: Origin) -> Result<StateVersion> {
        let version = self.into_version(tx, &run.workspace_id, origin).await?;
        let version =
            StateVersion { run_id: Some(run.id.clone()), created_by: run.responsible().to_owned(), ..version };
        store::insert(tx, &version).await?;
        let action = match origin {
            Origin::Recovery => "state.recovery_kept",
            Origin::TakeOver => "state.taken_over",
            _ => "state.saved",
        };
        let entry = Audit::new(action, &run.workspace).service(&run.service).with("run", &run.id);
        tx.audit(entry.with("version", version.number).with("serial", version.serial));
        Ok(version)
    }
}
