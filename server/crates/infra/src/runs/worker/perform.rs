//! Performs one claimed run on this server, while keeping its lease.

use lockhouse_domain::{Error, Result};
use lockhouse_execution::{Applied, Planned, Stopped};
use lockhouse_kernel::Kernel;
use tokio_util::sync::CancellationToken;

use super::{
    claim::{self, Claim},
    ending, leftovers, persistently, prepare,
    report::Report,
};
use crate::{
    Infra,
    policies::{self, Verdict},
    runs::{Run, Status, store},
    workspaces::Workspace,
};

pub(super) async fn perform(infra: Infra, claim: Claim, shutdown: CancellationToken) {
    let (kernel, run, cancel) = (infra.kernel.clone(), claim.run.clone(), shutdown.child_token());
    tracing::info!(run = %run.id, workspace = %run.workspace, status = %run.status, "run started");
    // A task of its own, so that even a panic ends the run.
    let work = tokio::spawn(perform_and_record(infra.clone(), claim, cancel.clone()));
    let outcome = tokio::select! {
        joined = work => joined.unwrap_or_else(|panic| Err(Error::internal(panic))),
        never = keep_lease(&kernel, &run, &cancel) => match never {},
    };
    if let Err(error) = outcome {
        tracing::error!(run = %run.id, %error, "cannot record how a run ended");
        while ending::record_lost(&kernel, &run, "its outcome could not be recorded").await.is_err()
            && !shutdown.is_cancelled()
        {
            tokio::time::sleep(std::time::Duration::from_secs(5)).await;
        }
    }
    infra.handed_over.take(&run.id);
    if run.status == Status::Applying {
        shutdown.run_until_cancelled(leftovers::collect_applies(&infra, vec![run.id])).await;
    }
}

async fn keep_lease(kernel: &Kernel, run: &Run, cancel: &CancellationToken) -> std::convert::Infallible {
    let mut signal = kernel.signals().subscribe(store::worker_topic(&run.id));
    loop {
        match claim::renew(kernel, run).await {
            Ok(true) => {}
            Ok(false) => cancel.cancel(),
            Err(error) => tracing::warn!(run = %run.id, %error, "cannot renew a lease"),
        }
        let _ = tokio::time::timeout(kernel.config().execution.lease.to_duration() / 3, signal.changed()).await;
    }
}

async fn perform_and_record(infra: Infra, claim: Claim, cancel: CancellationToken) -> Result<()> {
    let (kernel, run, report) = (&infra.kernel, &claim.run, Report::new(&infra, &claim.run));
    if run.status == Status::Planning {
        let outcome = async {
            let job = prepare::plan(&infra, &claim, None, &cancel).await?;
            let planned = infra.executor.plan(job, &report, cancel.clone()).await?;
            let checked = cancel.run_until_cancelled(with_verdicts(&infra, run, &claim.workspace, planned));
            checked.await.ok_or(Stopped::Canceled)?
        };
        let outcome = outcome.await;
        return persistently("record a plan", || ending::record_plan(kernel, run, &outcome)).await;
    }
    let outcome = match prepare::apply(&infra, &claim, None, &cancel).await {
        Ok(job) => infra.executor.apply(job, &report, cancel).await,
        Err(stopped) => Applied { result: Err(stopped), killed: false, errored_state: None },
    };
    persistently("record an apply", || ending::record_apply(kernel, run, &outcome)).await
}

pub(super) async fn with_verdicts(
    infra: &Infra,
    run: &Run,
    workspace: &Workspace,
    planned: Planned,
) -> Result<(Planned, Vec<Verdict>), Stopped> {
    // The run that follows a merge is checked like any other.
    if run.cause.is_errand() {
        return Ok((planned, Vec::new()));
    }
    let verdicts = policies::check(infra, run, workspace, &planned.json).await.map_err(prepare::internal)?;
    Ok((planned, verdicts))
}
