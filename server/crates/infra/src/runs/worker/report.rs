//! Stores what the executor reports while it works.

use async_trait::async_trait;
use lockhouse_domain::{ErrorKind, Result, Secret};
use lockhouse_execution::{CodeFiles, Commit, Failure, Input, Reporter, ResourceEvent};
use lockhouse_kernel::{Json, Kernel};

use super::{claim, persistently};
use crate::{
    Infra, contracts,
    runs::{Run, interrupted, logs, store},
    state::{self, Origin},
};

pub(super) struct Report<'a> {
    kernel: &'a Kernel,
    run: &'a Run,
    handed_over: &'a state::sharing::HandedOver,
}

impl<'a> Report<'a> {
    pub fn new(infra: &'a Infra, run: &'a Run) -> Self {
        Self { kernel: &infra.kernel, run, handed_over: &infra.handed_over }
    }

    async fn append(&self, text: &str) -> Result<()> {
        let Some((mut tx, mut run)) = claim::reopen(self.kernel, self.run).await? else { return Ok(()) };
        logs::append(&mut tx, &mut run, text).await?;
        tx.commit_bookkeeping().await
    }

    async fn pin(&self, commit: &Commit) -> Result<()> {
        let Some((mut tx, mut run)) = claim::reopen(self.kernel, self.run).await? else { return Ok(()) };
        run.commit = Some(Json(commit.clone()));
        store::save(&mut tx, &mut run).await?;
        tx.commit_bookkeeping().await
    }

    async fn take_over(&self, bytes: &[u8]) -> Result<()> {
        let draft = state::Draft::write(self.kernel, bytes).await?;
        let Some((mut tx, mut run)) = claim::reopen(self.kernel, self.run).await? else { return Ok(()) };
        // A state that was pushed meanwhile stays; the plan then finds itself stale.
        if state::store::current(&mut tx, &run.workspace_id).await?.is_some() {
            return Ok(());
        }
        let version = draft.add_for_run(&mut tx, &run, Origin::TakeOver).await?;
        if let Some(basis) = &mut run.basis {
            basis.0.state_version = Some(version.number);
        }
        store::save(&mut tx, &mut run).await?;
        tx.commit_bookkeeping().await
    }

    async fn read_contracts(&self, files: CodeFiles) -> Result<Vec<Input>> {
        let Some(found) = contracts::inputs(self.kernel, self.run, files).await? else { return Ok(Vec::new()) };
        if let Some((mut tx, mut run)) = claim::reopen(self.kernel, self.run).await? {
            let said = found.keep(&mut tx, &run).await?;
            logs::append(&mut tx, &mut run, &said).await?;
            tx.commit_bookkeeping().await?;
        }
        Ok(found.variables())
    }

    fn complain(&self, what: &str, outcome: Result<()>) {
        if let Err(error) = outcome {
            tracing::error!(run = %self.run.id, %error, "cannot store {what}");
        }
    }
}

#[async_trait]
impl Reporter for Report<'_> {
    async fn log(&self, text: &str) {
        self.complain("a piece of the log", persistently("store the log", || self.append(text)).await);
    }

    async fn checked_out(&self, commit: &Commit) {
        self.complain("the commit", persistently("store the commit", || self.pin(commit)).await);
    }

    async fn inputs(&self, files: CodeFiles) -> Result<Vec<Input>, Failure> {
        self.read_contracts(files).await.map_err(|error| {
            if error.kind != ErrorKind::Internal {
                return contracts::failure(error);
            }
            tracing::error!(run = %self.run.id, %error, "cannot read contracts");
            Failure::new(
                "internal",
                "Lockhouse could not read the contracts",
                "ask an admin to look in the server's log",
            )
        })
    }

    fn new_secrets(&self) -> Vec<Secret> {
        self.handed_over.take(&self.run.id)
    }

    async fn resource(&self, event: &ResourceEvent) {
        self.complain(
            "a resource event",
            interrupted::note_resource(self.kernel, self.kernel.db().into(), &self.run.id, event).await,
        );
    }

    async fn found_state(&self, state: Vec<u8>) -> Result<(), Failure> {
        self.take_over(&state).await.map_err(|error| {
            let next_step = format!("pull that state yourself, then: lockhouse state push {} FILE", self.run.workspace);
            Failure::new("foreign_backend", format!("cannot take over the state: {error}"), next_step)
        })
    }
}
