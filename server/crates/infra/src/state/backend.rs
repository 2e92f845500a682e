//! What an engine may do through the HTTP backend, with the token of its run.
//!
//! The queue already gives a workspace one writer, so the engine's own lock calls only ask whether it still is that
//! writer. No lock can outlive its run.

use lockhouse_domain::{Error, ErrorKind, Result, RunId, Secret};
use lockhouse_kernel::{Ctx, Kernel, blobs};

use super::{Draft, Incoming, Origin, store};
use crate::runs::{self, Run, Status};

/// Proof that a caller holds a run's token.
pub struct RunAccess {
    pub(crate) kernel: Kernel,
    pub(super) run: Run,
}

pub async fn authenticate(kernel: &Kernel, token: &Secret) -> Result<RunAccess> {
    let run = runs::store::by_token(kernel.db(), &token.digest()).await?;
    let run =
        run.ok_or_else(|| Error::unauthenticated("the state backend takes only the token of a run in progress"))?;
    Ok(RunAccess { kernel: kernel.clone(), run })
}

impl RunAccess {
    pub fn run(&self) -> &Run {
        &self.run
    }

    /// Whether the run is still at work on its workspace.
    pub fn check_current(&self) -> Result<()> {
        match self.run.holder {
            Some(_) => Ok(()),
            None => Err(Error::forbidden(format!("{} no longer holds {}", self.run.id, self.run.workspace))),
        }
    }

    pub async fn read(&self) -> Result<Option<blobs::Reader>> {
        self.check_current()?;
        match store::current(self.kernel.db(), &self.run.workspace_id).await? {
            Some(version) => blobs::Reader::open(&self.kernel, &version.blob_id).await.map(Some),
            None => Ok(None),
        }
    }

    /// A plan is untrusted and unreviewed, so it never writes. Ask this before reading a body.
    pub fn check_may_write(&self) -> Result<()> {
        match self.run.apply_started_at {
            Some(_) => Ok(()),
            None => Err(Error::forbidden("a plan cannot write state")),
        }
    }

    /// Returns once the state is durable. One that cannot become current is kept as a recovery copy, and refused.
    pub async fn write(&self, state: Incoming) -> Result<()> {
        self.check_may_write()?;
        let draft = Draft::receive(&self.kernel, state).await?;
        let mut tx = Ctx::system(&self.kernel, Some(self.run.responsible().to_owned())).begin().await?;
        let run = runs::store::get(&mut tx, &self.run.id).await?;
        let current = store::current(&mut tx, &run.workspace_id).await?;
        let refusal = match &current {
            _ if run.status != Status::Applying => Some("the run no longer holds the workspace"),
            Some(current) if current.lineage != draft.header.lineage => Some("it has another lineage"),
            Some(current) if current.serial > draft.header.serial => Some("it is older than the current state"),
            _ => None,
        };
        // The engine repeats a call whose answer it missed or disliked.
        let is_repeat = match refusal {
            Some(_) => store::run_has_stored(&mut tx, &run, &draft.blob.sha256).await?,
            None => current.is_some_and(|current| current.sha256 == draft.blob.sha256),
        };
        if is_repeat {
            blobs::delete(&mut tx, &draft.blob.id).await?;
        } else {
            draft.add_for_run(&mut tx, &run, if refusal.is_some() { Origin::Recovery } else { Origin::Run }).await?;
        }
        tx.commit_bookkeeping().await?;
        refusal.map_or(Ok(()), |why| Err(Error::conflict(format!("the state was kept only as a recovery copy: {why}"))))
    }
}

/// Keeps the `errored.tfstate` of a run as a recovery copy. A file that is no state, or no run's, is passed over.
pub(crate) async fn keep_undelivered(kernel: &Kernel, run: &RunId, bytes: &[u8]) -> Result<()> {
    let kept = async {
        let run = runs::store::get(kernel.db(), run).await?;
        if run.apply_started_at.is_none() {
            return set_aside(kernel, &run.id, bytes).await;
        }
        keep_as_recovery(kernel, &run, bytes.to_vec().into()).await
    };
    match kept.await {
        Err(error) if matches!(error.kind, ErrorKind::Invalid | ErrorKind::NotFound) => {
            tracing::warn!(%run, %error, "passed over a run's errored.tfstate");
            set_aside(kernel, run, bytes).await
        }
        outcome => outcome,
    }
}

pub(crate) async fn keep_as_recovery(kernel: &Kernel, run: &Run, state: Incoming) -> Result<()> {
    let draft = Draft::receive(kernel, state).await?;
    let mut tx = Ctx::system(kernel, Some(run.responsible().to_owned())).begin().await?;
    if store::run_has_stored(&mut tx, run, &draft.blob.sha256).await? {
        blobs::delete(&mut tx, &draft.blob.id).await?;
    } else {
        draft.add_for_run(&mut tx, run, Origin::Recovery).await?;
    }
    tx.commit_bookkeeping().await
}

/// A restored database knows nothing of later applies, and this may be the only state that one of them left.
async fn set_aside(kernel: &Kernel, run: &RunId, bytes: &[u8]) -> Result<()> {
    if lockhouse_kernel::backup::restored_at(kernel.db()).await?.is_some() {
        let file = kernel.data_dir().join("undelivered").join(format!("{run}.tfstate"));
        if !file.exists() {
            super::export::write(&file, bytes)?;
        }
        tracing::warn!(%run, file = %file.display(), "kept the state of an apply that the restored database does not know");
    }
    Ok(())
}
