//! Makes the job for a claimed run. `elsewhere` is the machine that will perform it, unless that is this one.

use lockhouse_domain::{EngineKind, Error, Result, Secret, sha256_hex};
use lockhouse_execution::{
    ApplyJob, Code, DEFAULT_TOFU_VERSION, Engine, Failure, ForeignBackend, Gateway, Job, PlanJob, Source, StateBackend,
    Stopped, Task, remote::Machine,
};
use lockhouse_kernel::{Json, Kernel, blobs};
use tokio_util::sync::CancellationToken;

use super::claim::{self, Claim};
use crate::{
    BACKEND_PATH, GATEWAY_PATH, Infra, credentials, drift, proposals,
    runs::{Run, store},
    state, upgrades, workspaces,
};

pub(super) async fn plan(
    infra: &Infra,
    claim: &Claim,
    elsewhere: Option<&Machine>,
    cancel: &CancellationToken,
) -> Result<PlanJob, Stopped> {
    let upgrade = cancel.run_until_cancelled(follow_upgrade(infra, claim)).await.ok_or(Stopped::Canceled)?;
    let (claim, upgrade_task) = upgrade.map_err(internal)?;
    let claim @ Claim { run, workspace, .. } = &claim;
    let credential = workspaces::credential::of(infra.kernel.vault(), workspace).map_err(internal)?;
    let code = match (&run.code_blob, &run.options.pin) {
        (Some(blob), _) => Code::Archive(blobs::read(&infra.kernel, blob).await.map_err(internal)?),
        (None, pin) => pin.clone().map_or(Code::Branch, Code::Pinned),
    };
    Ok(PlanJob {
        task: match upgrade_task {
            Some(task) => task,
            None => proposals::task(&infra.kernel, run).await.map_err(internal)?,
        },
        settled: drift::settled(&infra.kernel, run).await.map_err(internal)?,
        job: job(infra, claim, elsewhere, cancel).await?,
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
        foreign_backend: match (has_state(run), run.options.take_over, workspace.starts_empty) {
            (false, true, _) => ForeignBackend::TakeOver,
            (false, false, false) => ForeignBackend::Refuse,
            _ => ForeignBackend::Ignore,
        },
        keep_bundle: !run.plan_only,
    })
}

fn has_state(run: &Run) -> bool {
    run.basis.as_ref().is_some_and(|basis| basis.state_version.is_some())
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

pub(super) async fn apply(
    infra: &Infra,
    claim: &Claim,
    elsewhere: Option<&Machine>,
    cancel: &CancellationToken,
) -> Result<ApplyJob, Stopped> {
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
    Ok(ApplyJob { job: job(infra, claim, elsewhere, cancel).await?, bundle })
}

async fn job(
    infra: &Infra,
    claim: &Claim,
    elsewhere: Option<&Machine>,
    cancel: &CancellationToken,
) -> Result<Job, Stopped> {
    let Claim { run, workspace, variables, token } = claim;
    let timeout = workspace.timeout.unwrap_or(infra.kernel.config().execution.timeout);
    let (mut credentials, mut secrets) =
        credentials::issue(infra, run, workspace, variables, timeout).await.map_err(internal)?;
    secrets.extend(state::known_secrets(&infra.kernel, &workspace.id).await.map_err(internal)?);
    let origin = elsewhere.map_or(&*infra.backend_url, |machine| &machine.url);
    if elsewhere.is_some() {
        // The engine would give up on saving its state after three seconds, which is less than a server's restart.
        let seconds = infra.kernel.config().execution.lease.as_secs().to_string();
        let patience = [("TF_HTTP_RETRY_MAX", &*seconds), ("TF_HTTP_RETRY_WAIT_MAX", "1")];
        credentials.environment.extend(patience.map(|(name, value)| (name.to_owned(), Secret::new(value))));
    }
    Ok(Job {
        run: run.id.clone(),
        engine: cancel.run_until_cancelled(engine(infra, claim, elsewhere)).await.ok_or(Stopped::Canceled)??,
        directory: workspace.dir.clone(),
        variables: variables.clone(),
        secrets,
        credentials,
        backend: StateBackend { address: format!("{origin}{BACKEND_PATH}"), password: token.clone() },
        gateway: Gateway {
            address: format!("{origin}{GATEWAY_PATH}"),
            organization: workspace.service.to_string(),
            workspace: workspace.name.to_string(),
            is_addressed: run.options.through_backend || !workspace.has_repository() && has_state(run),
            ..infra.gateway.clone()
        },
        timeout: timeout.to_duration(),
    })
}

async fn engine(infra: &Infra, claim: &Claim, elsewhere: Option<&Machine>) -> Result<Engine, Stopped> {
    if let Some((kind, version)) = claim.run.basis.as_ref().and_then(|basis| basis.engine.as_ref()) {
        return match elsewhere {
            Some(_) => Ok(Engine { kind: *kind, version: version.clone(), path: Default::default() }),
            None => infra.engines.ensure(*kind, version).await.map_err(Stopped::Failed),
        };
    }
    let (installed, machine) = match elsewhere {
        Some(machine) => (machine.engines.clone(), "worker"),
        None => (infra.engines.installed().await, "server"),
    };
    let Some(engine) = Engine::newest(installed, claim.workspace.engine) else {
        let (kind, name) = (claim.workspace.engine.unwrap_or(EngineKind::Tofu), &claim.workspace.name);
        let version = if kind == EngineKind::Tofu { DEFAULT_TOFU_VERSION } else { "VERSION" };
        let next_step = format!(
            "install {kind} on the {machine}'s PATH or under execution.engine_dirs, or name a version for Lockhouse to \
             download: lockhouse workspace update {name} --engine {kind} --engine-version {version}"
        );
        let wanted = claim.workspace.engine.map_or("tofu or terraform", EngineKind::as_str);
        return Err(Stopped::Failed(Failure::new(
            "engine",
            format!("the {machine} has no {wanted} to run"),
            next_step,
        )));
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

pub(super) fn internal(error: Error) -> Stopped {
    tracing::error!(%error, "cannot prepare a run");
    Stopped::Failed(Failure::new(
        "internal",
        "Lockhouse could not prepare the run",
        "ask an admin to look in the server's log",
    ))
}
