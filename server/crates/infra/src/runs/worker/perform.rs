//! Performs one claimed run while keeping its lease.

use lockhouse_domain::{EngineKind, Error, Result, sha256_hex};
use lockhouse_execution::{
    Applied, ApplyJob, Code, DEFAULT_TOFU_VERSION, Engine, Failure, ForeignBackend, Gateway, Job, PlanJob, Planned,
    Source, StateBackend, Stopped, Task,
};
use lockhouse_kernel::{Json, Kernel, blobs};
use tokio_util::sync::CancellationToken;

use super::{
    claim::{self, Claim},
    ending, leftovers, persistently,
    report::Report,
};
use crate::{
    Infra, credentials, drift, policies, proposals,
    runs::{Run, Status, store},
    state, upgrades, workspaces,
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
        while ending::record_lost(&kernel, &run).await.is_err() && !shutdown.is_cancelled() {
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
    let (kernel, run) = (&infra.kernel, &claim.run);
    if run.status == Status::Planning {
        let outcome = async {
            let planned = plan(&infra, &claim, cancel.clone()).await?;
            // The run that follows a merge is checked like any other.
            if run.cause.is_errand() {
                return Ok((planned, Vec::new()));
            }
            let verdicts =
                cancel.run_until_cancelled(policies::check(&infra, run, &claim.workspace, &planned.json)).await;
            Ok((planned, verdicts.ok_or(Stopped::Canceled)?.map_err(internal)?))
        };
        let outcome = outcome.await;
        return persistently("record a plan", || ending::record_plan(kernel, run, &outcome)).await;
    }
    let outcome = match apply(&infra, &claim, cancel).await {
        Ok(applied) => applied,
        Err(stopped) => Applied { result: Err(stopped), killed: false, errored_state: None },
    };
    persistently("record an apply", || ending::record_apply(kernel, run, &outcome)).await
}

async fn plan(infra: &Infra, claim: &Claim, cancel: CancellationToken) -> Result<Planned, Stopped> {
    let upgrade = cancel.run_until_cancelled(follow_upgrade(infra, claim)).await.ok_or(Stopped::Canceled)?;
    let (claim, upgrade_task) = upgrade.map_err(internal)?;
    let claim @ Claim { run, workspace, .. } = &claim;
    let has_state = run.basis.as_ref().is_some_and(|basis| basis.state_version.is_some());
    let credential = workspaces::credential::of(infra.kernel.vault(), workspace).map_err(internal)?;
    let code = match (&run.code_blob, &run.options.pin) {
        (Some(blob), _) => Code::Archive(blobs::read(&infra.kernel, blob).await.map_err(internal)?),
        (None, pin) => pin.clone().map_or(Code::Branch, Code::Pinned),
    };
    let job = PlanJob {
        task: match upgrade_task {
            Some(task) => task,
            None => proposals::task(&infra.kernel, run).await.map_err(internal)?,
        },
        settled: drift::settled(&infra.kernel, run).await.map_err(internal)?,
        job: job(infra, claim, &cancel).await?,
        source: match code {
            // A sandbox must be able to destroy itself while its Git host is down.
            Code::Archive(_) => {
                Source { url: workspace.repo.clone(), branch: None, credential, allow_local: false, token_reach: None }
            }
            _ => infra.forges.source(&workspace.repo, workspace.branch.clone(), credential).await?,
        },
        code,
        keep_code: workspace.sandbox.is_some() && !run.plan_only,
        mode: run.options.mode,
        targets: run.options.targets.clone(),
        replace: run.options.replace.clone(),
        skip_refresh: run.options.skip_refresh,
        show_plan: run.options.stock_cli,
        foreign_backend: match (has_state, run.options.take_over, workspace.starts_empty) {
            (false, true, _) => ForeignBackend::TakeOver,
            (false, false, false) => ForeignBackend::Refuse,
            _ => ForeignBackend::Ignore,
        },
        keep_bundle: !run.plan_only,
    };
    infra.executor.plan(job, &Report::new(infra, run), cancel).await
}

/// Gives the run another engine if it tries an upgrade, or if one turns out to be merged. Returns the task of a try.
async fn follow_upgrade(infra: &Infra, claim: &Claim) -> Result<(Claim, Option<Task>)> {
    let (kernel, mut claim) = (&infra.kernel, claim.clone());
    proposals::upgrade::catch_up(infra, &claim.workspace).await?;
    let is_merged = upgrades::is_merged_during(kernel.db(), &claim.run).await?;
    if is_merged {
        upgrades::switch_now(kernel, &claim.workspace.id).await;
    }
    let (tried, task) = proposals::upgrade::assignment(kernel, &claim.run).await?.unzip();
    if (is_merged || tried.is_some())
        && let Some((mut tx, mut run)) = claim::reopen(kernel, &claim.run).await?
        && let Some(Json(basis)) = &mut run.basis
    {
        if is_merged {
            claim.workspace = workspaces::store::by_id(&mut tx, &run.workspace_id).await?;
            basis.state_version = state::store::current(&mut tx, &run.workspace_id).await?.map(|it| it.number);
            basis.settings_version = claim.workspace.settings_version;
        }
        basis.engine = tried.or(upgrades::engine_of(&claim.workspace)).map(|it| (it.kind, it.version));
        store::save(&mut tx, &mut run).await?;
        tx.commit_bookkeeping().await?;
        claim.run = run;
    }
    Ok((claim, task))
}

async fn apply(infra: &Infra, claim: &Claim, cancel: CancellationToken) -> Result<Applied, Stopped> {
    let blob = claim.run.bundle_blob.as_ref().ok_or_else(|| internal(Error::internal("the run has no saved plan")))?;
    let bundle = blobs::read(&infra.kernel, blob).await.map_err(internal)?;
    if claim.run.plan_digest != Some(sha256_hex(&bundle)) {
        return Err(internal(Error::internal("the saved plan is not the one that was confirmed")));
    }
    if let Some(locked) =
        crate::contracts::last_look(&infra.kernel, &claim.run, &claim.workspace).await.map_err(internal)?
    {
        return Err(Stopped::Failed(locked));
    }
    let job = ApplyJob { job: job(infra, claim, &cancel).await?, bundle };
    Ok(infra.executor.apply(job, &Report::new(infra, &claim.run), cancel).await)
}

async fn job(infra: &Infra, claim: &Claim, cancel: &CancellationToken) -> Result<Job, Stopped> {
    let Claim { run, workspace, variables, token } = claim;
    let timeout = workspace.timeout.unwrap_or(infra.kernel.config().execution.timeout);
    let (credentials, mut secrets) =
        credentials::issue(infra, run, workspace, variables, timeout).await.map_err(internal)?;
    secrets.extend(state::known_secrets(&infra.kernel, &workspace.id).await.map_err(internal)?);
    Ok(Job {
        run: run.id.clone(),
        engine: cancel.run_until_cancelled(engine(infra, claim)).await.ok_or(Stopped::Canceled)??,
        directory: workspace.dir.clone(),
        variables: variables.clone(),
        secrets,
        credentials,
        backend: StateBackend { address: infra.backend_address.to_string(), password: token.clone() },
        gateway: Gateway {
            organization: workspace.service.to_string(),
            workspace: workspace.name.to_string(),
            is_addressed: run.options.stock_cli || !workspace.has_repository(),
            ..infra.gateway.clone()
        },
        timeout: timeout.to_duration(),
    })
}

async fn engine(infra: &Infra, claim: &Claim) -> Result<Engine, Stopped> {
    if let Some((kind, version)) = claim.run.basis.as_ref().and_then(|basis| basis.engine.as_ref()) {
        return infra.engines.ensure(*kind, version).await.map_err(Stopped::Failed);
    }
    let Some(engine) = infra.engines.newest(claim.workspace.engine).await else {
        let (kind, name) = (claim.workspace.engine.unwrap_or(EngineKind::Tofu), &claim.workspace.name);
        let version = if kind == EngineKind::Tofu { DEFAULT_TOFU_VERSION } else { "VERSION" };
        let next_step = format!(
            "install {kind} on the server's PATH or under execution.engine_dirs, or name a version for Lockhouse to \
             download: lockhouse workspace update {name} --engine {kind} --engine-version {version}"
        );
        let wanted = claim.workspace.engine.map_or("tofu or terraform", EngineKind::as_str);
        return Err(Stopped::Failed(Failure::new("engine", format!("the server has no {wanted} to run"), next_step)));
    };
    pin_engine(&infra.kernel, &claim.run, &engine).await.map_err(internal)?;
    Ok(engine)
}

/// A workspace made before any engine was installed stays on the first one that it uses.
async fn pin_engine(kernel: &Kernel, claimed: &Run, engine: &Engine) -> Result<()> {
    let Some((mut tx, mut run)) = claim::reopen(kernel, claimed).await? else { return Ok(()) };
    let mut workspace = workspaces::store::by_id(&mut tx, &run.workspace_id).await?;
    if workspace.engine_version.is_none() {
        (workspace.engine, workspace.engine_version) = (Some(engine.kind), Some(engine.version.clone()));
        workspaces::store::save(&mut tx, &workspace).await?;
    }
    if let Some(basis) = &mut run.basis {
        basis.0.engine = Some((engine.kind, engine.version.clone()));
    }
    store::save(&mut tx, &mut run).await?;
    tx.commit_bookkeeping().await
}

fn internal(error: Error) -> Stopped {
    tracing::error!(%error, "cannot prepare a run");
    Stopped::Failed(Failure::new(
        "internal",
        "Lockhouse could not prepare the run",
        "ask an admin to look in the server's log",
    ))
}
