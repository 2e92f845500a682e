//! The closing commit of a plan or an apply, and what becomes of a run whose worker is gone.

use lockhouse_domain::{Error, Result};
use lockhouse_execution::{Applied, Counts, Failure, Planned, Stopped, class};
use lockhouse_kernel::{
    Ctx, Json, Kernel, Tx,
    blobs::{self, Blob},
    identity,
};

use super::{claim, self_configuration::take_settings, terminal};
use crate::{
    contracts, drift, fabrics, failures,
    policies::{self, Verdict},
    proposals,
    runs::{self, Cause, Run, Status, decisions, logs, queue::FOREIGN_BACKEND, status::Event, store},
    state, upgrades,
    workspaces::{self, OnPush},
};

/// A plan that keeps taking its worker down is not tried for ever.
const MOST_PLAN_ATTEMPTS: i64 = 5;

pub(super) async fn record_plan(
    kernel: &Kernel,
    claimed: &Run,
    outcome: &Result<(Planned, Vec<Verdict>), Stopped>,
) -> Result<()> {
    let (planned, verdicts) = match outcome {
        Ok(planned) => planned,
        Err(stopped) => return record_stop(kernel, claimed, stopped).await,
    };
    let write = async |bytes: Option<&[u8]>| match bytes {
        Some(bytes) => blobs::write(kernel, bytes).await.map(Some),
        None => Ok(None),
    };
    let review = contracts::review(kernel, claimed, planned).await?;
    let (mut blocked, policy) =
        (review.failure.clone().or(policies::failure(verdicts)), policies::Outcome::of(verdicts));
    blocked = blocked.or(import_by_a_sandbox(kernel, claimed, planned).await?);
    let has_changes = planned.summary.has_changes || review.changes_contracts();
    let may_apply = has_changes && !claimed.plan_only && blocked.is_none();
    let summary = write(Some(&serde_json::to_vec(&planned.summary).map_err(Error::internal)?)).await?;
    let said =
        write(Some(&serde_json::to_vec(verdicts).map_err(Error::internal)?[..]).filter(|_| policy.is_some())).await?;
    let json = write(Some(&planned.json[..]).filter(|_| !claimed.cause.is_errand())).await?;
    let (bundle, code) = (
        write(may_apply.then_some(&planned.bundle)).await?,
        write(planned.code.as_deref().filter(|_| may_apply)).await?,
    );
    let confirmer = if may_apply { advance_confirmer(kernel, claimed, planned, &review).await? } else { None };
    // It took only the right to plan, so with nothing to apply it must leave no mark.
    let is_only_a_plan = claimed.plan_only || claimed.options.saved && !has_changes;
    let is_settled = !claimed.cause.is_errand()
        && !has_changes
        && blocked.is_none()
        && !policy.as_ref().is_some_and(policies::Outcome::stands_in_the_way);
    let settings = if is_settled { take_settings(kernel, claimed).await? } else { String::new() };
    let to_publish = if is_settled && !is_only_a_plan { contracts::prepare(kernel, claimed).await? } else { None };

    let Some((mut tx, mut run)) = claim::reopen(kernel, claimed).await? else { return Ok(()) };
    logs::append(&mut tx, &mut run, &(review.log.clone() + &policies::log_text(verdicts) + &settings)).await?;
    review.keep(&mut tx, &run).await?;
    if run.stop.is_none() {
        blocked = blocked.or(publish(&mut tx, &mut run, to_publish).await?);
    }
    if run.cause == Cause::DriftCheck && is_overtaken(&mut tx, &run).await? {
        abandon(&mut tx, &mut run, "an apply ran beside it").await?;
        return tx.commit_bookkeeping().await;
    }
    if json.is_some() {
        store::drop_old_json(&mut tx, &run.workspace_id).await?;
    }
    run.plan_digest = bundle.as_ref().map(|bundle| bundle.sha256.clone());
    let places =
        [&mut run.summary_blob, &mut run.verdicts_blob, &mut run.json_blob, &mut run.bundle_blob, &mut run.code_blob];
    for (place, blob) in places.into_iter().zip([summary, said, json, bundle, code]) {
        if let Some(Blob { id, .. }) = blob {
            blobs::keep(&mut tx, &id).await?;
            *place = Some(id);
        }
    }
    (run.counts, run.policy, run.plan_ended_at) =
        (Some(Json(planned.summary.counts)), policy.map(Json), Some(tx.now()));
    run.code = (may_apply && planned.summary.counts.destroy > 0).then(decisions::new_code);
    run.has_changes = Some(has_changes);
    if run.options.stock_cli && run.stop.is_none() && decisions::needed_code(&mut tx, &run).await?.is_some() {
        let advice = terminal::destroy_code_advice(&run);
        logs::append(&mut tx, &mut run, &advice).await?;
    }
    let event = match (run.stop.is_some(), is_only_a_plan, has_changes) {
        (true, _, _) => Event::Cancel,
        _ if blocked.is_some() => Event::Fail,
        (false, true, _) => Event::FinishPlanOnly,
        (false, false, true) => Event::FindChanges,
        (false, false, false) => Event::FindNoChanges,
    };
    end(&mut tx, &mut run, event, blocked.filter(|_| event == Event::Fail))?;
    if let Some(confirmer) = confirmer.filter(|_| run.status == Status::NeedsConfirmation) {
        if crate::restored::needs_a_person(&mut tx, &run).await? {
            let why = "\nLockhouse: this state was restored from a backup, and may lack later applies. So a person must confirm this run.\n";
            logs::append(&mut tx, &mut run, why).await?;
        } else {
            decisions::confirm_in_advance(&mut tx, &mut run, &confirmer).await?;
        }
    }
    store::save(&mut tx, &mut run).await?;
    if run.status != Status::Canceled {
        drift::planned(&mut tx, &run, planned).await?;
        proposals::planned(&mut tx, &run, planned).await?;
    }
    commit(tx, run).await
}

/// A sandbox destroys all that its state has, unasked. An `import` block that its source has used names the source's object.
async fn import_by_a_sandbox(kernel: &Kernel, run: &Run, planned: &Planned) -> Result<Option<Failure>> {
    let imports = !run.plan_only && planned.summary.counts.import > 0;
    if !imports || workspaces::store::by_id(kernel.db(), &run.workspace_id).await?.sandbox.is_none() {
        return Ok(None);
    }
    let message = "The plan imports an object that exists already, and a sandbox would later destroy it.";
    Ok(Some(Failure::new(
        class::CONFIGURATION,
        message,
        "Remove the `import` blocks from the sandbox's branch, and apply again.",
    )))
}

/// What an apply does would look like drift.
async fn is_overtaken(tx: &mut Tx, run: &Run) -> Result<bool> {
    let version = state::store::current(&mut *tx, &run.workspace_id).await?.map(|version| version.number);
    let is_applying =
        store::writer(tx, &run.workspace_id).await?.is_some_and(|writer| writer.status == Status::Applying);
    Ok(is_applying || run.basis.as_ref().is_some_and(|basis| basis.state_version != version))
}

/// Whoever confirmed this plan in advance, with the rights that they have now.
async fn advance_confirmer(
    kernel: &Kernel,
    run: &Run,
    planned: &Planned,
    review: &contracts::Review,
) -> Result<Option<Ctx>> {
    let (system, plan) = (Ctx::system(kernel, None), &planned.summary);
    if let Some(reviewed) = &run.options.reviewed
        && runs::plan(&system, reviewed)
            .await?
            .is_none_or(|seen| (&seen.resources, &seen.outputs) != (&plan.resources, &plan.outputs))
    {
        return Ok(None);
    }
    let workspace = workspaces::store::by_id(kernel.db(), &run.workspace_id).await?;
    let automation = &workspace.automation;
    let only_records = Counts { import: 0, ..plan.counts } == Counts::default()
        && plan.outputs.is_empty()
        && !review.changes_contracts();
    match (run.cause, &run.author_id) {
        _ if !run.options.auto_confirm => Ok(None),
        (Cause::UndoDrift, _) if !drift::only_undoes(planned, &run.options.targets) => Ok(None),
        (Cause::UndoDrift, None) => {
            Ok(drift::may_undo_unasked(&system, kernel.db().into(), &workspace).await?.then_some(system))
        }
        (Cause::Merge, _) if !only_records && automation.on_push != OnPush::Apply => Ok(None),
        (Cause::CleanUp, _) => Ok(Some(system)),
        (Cause::Fabric, _) => fabrics::confirmer(kernel, run).await,
        (Cause::Push | Cause::Contract, _) => Ok((automation.on_push == OnPush::Apply).then_some(system)),
        (_, Some(author)) => {
            let user = identity::user_by_id(kernel.db(), author).await?;
            if user.disabled { Ok(None) } else { Ctx::for_user(kernel, user).await.map(Some) }
        }
        (_, None) => Ok(None),
    }
}

pub(super) async fn record_apply(kernel: &Kernel, claimed: &Run, applied: &Applied) -> Result<()> {
    let unsure = match (&applied.result, &applied.errored_state) {
        (_, Some(_)) => Some("the engine could not deliver its state"),
        (Err(_), None) if applied.killed => Some("the engine was killed before it could save its state"),
        (Err(Stopped::Failed(failure)), None) if failure.class == class::STATE_NOT_SAVED => {
            Some("the engine could not save its state anywhere")
        }
        (Err(stopped), None) => return record_stop(kernel, claimed, stopped).await,
        (Ok(()), None) => None,
    };
    let settings = match unsure {
        Some(_) => String::new(),
        None => terminal::outputs(kernel, claimed).await + &take_settings(kernel, claimed).await?,
    };
    let to_publish = if unsure.is_some() { None } else { contracts::prepare(kernel, claimed).await? };
    let Some((mut tx, mut run)) = claim::reopen(kernel, claimed).await? else { return Ok(()) };
    logs::append(&mut tx, &mut run, &settings).await?;
    // A worker elsewhere has delivered it already.
    run.collector = run.holder.clone().filter(|holder| holder == kernel.instance() && applied.errored_state.is_some());
    match unsure {
        Some(why) => abandon(&mut tx, &mut run, why).await?,
        None => match publish(&mut tx, &mut run, to_publish).await? {
            None => end(&mut tx, &mut run, Event::FinishApply, None)?,
            failure => end(&mut tx, &mut run, Event::Fail, failure)?,
        },
    }
    commit(tx, run).await
}

/// Returns why the run's contracts cannot be published, if they cannot.
async fn publish(tx: &mut Tx, run: &mut Run, prepared: Option<contracts::Prepared>) -> Result<Option<Failure>> {
    let Some(prepared) = prepared else { return Ok(None) };
    match contracts::settle(tx, run, &prepared).await? {
        Ok(said) => logs::append(tx, run, &said).await.map(|()| None),
        Err(failure) => Ok(Some(failure)),
    }
}

pub(super) async fn record_stop(kernel: &Kernel, claimed: &Run, stopped: &Stopped) -> Result<()> {
    let failure = match stopped {
        Stopped::Failed(failure) => {
            let failure = with_offers(failures::explain(kernel.db().into(), failure.clone()).await?, claimed);
            Some(upgrades::suggest(kernel, claimed, failure).await?)
        }
        Stopped::Canceled => None,
    };
    let Some((mut tx, mut run)) = claim::reopen(kernel, claimed).await? else { return Ok(()) };
    match failure {
        Some(failure) => end(&mut tx, &mut run, Event::Fail, Some(failure))?,
        None if run.stop.is_some() => end(&mut tx, &mut run, Event::Cancel, None)?,
        None if run.holder.as_deref() == Some(kernel.instance()) => {
            abandon(&mut tx, &mut run, "the server was shut down").await?
        }
        None => abandon(&mut tx, &mut run, "its worker was shut down").await?,
    }
    commit(tx, run).await
}

fn with_offers(mut failure: Failure, run: &Run) -> Failure {
    if failure.class == FOREIGN_BACKEND && !run.options.take_over {
        failure.next_step = format!(
            "Take that state over with `lockhouse run take-over {0}`, which reads it with this workspace's variables, or \
             with `lockhouse state push {1} FILE`. If nothing exists yet: `lockhouse run start-empty {0}`.",
            run.id, run.workspace
        );
    }
    failure
}

pub(super) async fn record_lost(kernel: &Kernel, claimed: &Run, why: &str) -> Result<()> {
    let Some((mut tx, mut run)) = claim::reopen(kernel, claimed).await? else { return Ok(()) };
    abandon(&mut tx, &mut run, why).await?;
    commit(tx, run).await
}

/// Takes a run from its worker. A plan goes back in the queue; an apply that has started waits for a person.
pub(crate) async fn abandon(tx: &mut Tx, run: &mut Run, why: &str) -> Result<()> {
    let (event, failure) = match run.status {
        Status::Applying if run.apply_started_at.is_some() => {
            let next_step = format!("Check what it changed, then free the workspace: lockhouse run resolve {}", run.id);
            (Event::LoseWorker, Some(Failure::new("interrupted", format!("the apply was cut off: {why}"), next_step)))
        }
        Status::Applying => (Event::Cancel, None),
        _ if run.stop.is_some() => (Event::Cancel, None),
        _ if run.claim >= MOST_PLAN_ATTEMPTS => {
            let message = format!("the plan was cut off {MOST_PLAN_ATTEMPTS} times; the last time, {why}");
            (Event::Fail, Some(Failure::new("internal", message, "ask an admin to look in the server's log")))
        }
        _ => (Event::LoseWorker, None),
    };
    end(tx, run, event, failure)?;
    let sequel = if run.status == Status::Queued { " The plan starts again." } else { "" };
    logs::append(tx, run, &format!("\nLockhouse: this run was cut off: {why}.{sequel}\n")).await?;
    store::save(tx, run).await
}

fn end(tx: &mut Tx, run: &mut Run, event: Event, failure: Option<Failure>) -> Result<()> {
    run.advance(event, tx.now())?;
    run.holder = None;
    // An engine that was cut off may still deliver its state, which is then kept as a recovery copy.
    if run.status != Status::Interrupted {
        run.token_digest = None;
    }
    let action = match run.status {
        Status::Queued => "run.requeued",
        Status::Applied => "run.applied",
        Status::Failed => "run.failed",
        Status::Canceled => "run.canceled",
        Status::Interrupted => "run.interrupted",
        _ => "run.planned",
    };
    let entry = run
        .entry(action)
        .with("changes", run.counts.as_deref())
        .with("commit", run.commit.as_ref().map(|commit| &commit.sha));
    tx.audit(
        entry
            .with("policy", run.policy.as_ref().map(|outcome| outcome.effect))
            .with("class", failure.as_ref().map(|failure| &failure.class)),
    );
    run.failure = failure;
    Ok(())
}

async fn commit(mut tx: Tx, mut run: Run) -> Result<()> {
    store::save(&mut tx, &mut run).await?;
    tx.commit_bookkeeping().await?;
    tracing::info!(run = %run.id, workspace = %run.workspace, status = %run.status, "run stopped");
    Ok(())
}
