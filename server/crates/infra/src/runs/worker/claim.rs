//! Taking a run from the queue, and holding it by a lease.

use lockhouse_domain::{Result, RunId, Secret};
use lockhouse_execution::{Failure, Variable, class};
use lockhouse_kernel::{Ctx, Json, Kernel, Tx, db::Sql, sql};

use crate::{
    pools,
    runs::{Basis, Run, Status, code, decisions, line, logs, queue, status::Event, store},
    state, variables,
    workspaces::{self, Workspace},
};

pub(super) const TOKEN_PREFIX: &str = "lhrun_";

/// A run as it was claimed, with the settings and variables of that same moment.
#[derive(Clone)]
pub(super) struct Claim {
    pub run: Run,
    pub workspace: Workspace,
    pub variables: Vec<Variable>,
    /// Opens the state backend, for this claim alone.
    pub token: Secret,
}

/// For this server's own workers.
pub(super) async fn next(kernel: &Kernel) -> Result<Option<Claim>> {
    while line::has_any_ready(kernel, pools::DEFAULT).await? {
        let mut tx = Ctx::system(kernel, None).begin().await?;
        let Some(first) = line::first(kernel, (&mut tx).into(), pools::DEFAULT).await? else { break };
        line::take_turn(&mut tx, &first.service).await?;
        let run = store::get(&mut tx, &first.id).await?;
        let claim = take(&mut tx, run, kernel.instance(), Secret::token(TOKEN_PREFIX)).await?;
        tx.commit_bookkeeping().await?;
        if claim.is_some() {
            return Ok(claim);
        }
    }
    Ok(None)
}

/// `None` if the run cannot start, and has been failed instead.
pub(super) async fn take(tx: &mut Tx, mut run: Run, holder: &str, token: Secret) -> Result<Option<Claim>> {
    let kernel = tx.ctx().kernel().clone();
    let workspace = workspaces::store::by_id(&mut *tx, &run.workspace_id).await?;
    let variables = variables::for_run(tx, &workspace).await?;

    let mut refusal = None;
    if run.status == Status::Queued {
        start_plan(tx, &mut run, &workspace).await?;
        code::inherit(tx, &mut run, &workspace, variables.as_deref().unwrap_or_default()).await?;
        refusal = lacks_code(&run, &workspace);
    } else if let Some(stale) = decisions::staleness((&mut *tx).into(), &run).await? {
        refusal = Some(Failure::new("stale_plan", stale.message, stale.hint.unwrap_or_default()));
    }
    let variables = variables.and_then(|mut all| code::add_variables(kernel.vault(), &run, &mut all).map(|()| all));
    let variables = match (refusal, variables) {
        (None, Ok(variables)) => variables,
        (Some(failure), _) => return fail(tx, run, failure).await.map(|()| None),
        (None, Err(damaged)) => {
            let failure = Failure::new("internal", damaged.message, "delete that variable and set it again");
            return fail(tx, run, failure).await.map(|()| None);
        }
    };
    if run.status == Status::Applying {
        // Recorded before the engine starts, so that no crash can lead to a second attempt.
        run.apply_started_at = Some(tx.now());
        tx.audit(run.entry("run.apply_started").with("plan_digest", &run.plan_digest));
    }
    run.claim += 1;
    run.holder = Some(holder.to_owned());
    run.token_digest = Some(token.digest());
    store::save(tx, &mut run).await?;
    extend_lease(&kernel, &run).execute(tx).await?;
    Ok(Some(Claim { run, workspace, variables, token }))
}

/// The workspace's settings may have changed while the run was queued.
fn lacks_code(run: &Run, workspace: &Workspace) -> Option<Failure> {
    if run.options.upload.is_some() && !run.plan_only && !workspace.applies_uploads() {
        let message = format!("{} has a repository now, and applies only what is in Git", workspace.name);
        return Some(Failure::new("stale_plan", message, "push the change, and start a new run"));
    }
    let error = code::missing(workspace);
    (workspace.state_only || !workspace.has_repository() && run.code_blob.is_none())
        .then(|| Failure::new(class::MISSING_FOLDER, error.message, error.hint.unwrap_or_default()))
}

async fn start_plan(tx: &mut Tx, run: &mut Run, workspace: &Workspace) -> Result<()> {
    if !run.plan_only {
        queue::supersede(tx, &workspace.id, run).await?;
    }
    if let Some(copy) = state::store::unused_recovery(&mut *tx, &workspace.id).await? {
        let (name, number) = (&workspace.name, copy.number);
        let warning = format!(
            "Lockhouse: version {number}, a recovery copy, is newer than the state that this plan uses, so the plan may \
             create what already exists. To use the copy: lockhouse state rollback {name} {number}\n\n"
        );
        logs::append(tx, run, &warning).await?;
    }
    run.advance(Event::StartPlan, tx.now())?;
    run.plan_started_at = Some(tx.now());
    run.basis = Some(Json(Basis {
        engine: workspace.engine.zip(workspace.engine_version.clone()),
        state_version: state::store::current(tx, &workspace.id).await?.map(|version| version.number),
        settings_version: workspace.settings_version,
        variables_version: workspace.variables_version,
        policies_version: workspace.policies_version,
    }));
    Ok(())
}

/// Fails a waiting run that no worker could start.
pub(super) async fn fail_unstarted(tx: &mut Tx, mut run: Run, failure: Failure) -> Result<()> {
    if run.status == Status::Queued {
        run.advance(Event::StartPlan, tx.now())?;
    }
    fail(tx, run, failure).await
}

async fn fail(tx: &mut Tx, mut run: Run, failure: Failure) -> Result<()> {
    run.advance(Event::Fail, tx.now())?;
    tx.audit(run.entry("run.failed").with("class", &failure.class));
    run.failure = Some(failure);
    store::save(tx, &mut run).await
}

fn extend_lease(kernel: &Kernel, run: &Run) -> Sql {
    sql("UPDATE runs SET leased_until = $1 WHERE id = $2 AND claim = $3 AND holder IS NOT NULL")
        .bind(kernel.now() + kernel.config().execution.lease)
        .bind(&run.id)
        .bind(run.claim)
}

/// Renews the lease, and says whether the work should go on.
pub(super) async fn renew(kernel: &Kernel, run: &Run) -> Result<bool> {
    let renewed: Vec<bool> = extend_lease(kernel, run).push(" RETURNING stop IS NULL").column(kernel.db()).await?;
    Ok(renewed == [true])
}

/// Opens a transaction on the run as it is now, unless the claim has been lost.
pub(super) async fn reopen(kernel: &Kernel, claimed: &Run) -> Result<Option<(Tx, Run)>> {
    let mut tx = Ctx::system(kernel, Some(claimed.responsible().to_owned())).begin().await?;
    let run = still_held(&mut tx, &claimed.id, claimed.claim).await?;
    Ok(run.map(|run| (tx, run)))
}

async fn still_held(tx: &mut Tx, id: &RunId, claim: i64) -> Result<Option<Run>> {
    let query = store::select_where().push_bind(" run.id = ", id).push_bind(" AND run.claim = ", claim);
    query.push(" AND run.holder IS NOT NULL").optional(tx).await
}
