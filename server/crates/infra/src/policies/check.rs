//! What the policies say about a run, and overriding that.

use lockhouse_domain::{
    Error, Result, RunId, Secret, Time,
    text::{self, shortened},
};
use lockhouse_execution::{Failure, masked, sensitive_in_plan};
use lockhouse_kernel::{
    Ctx, Json, Kernel, blobs,
    catalogue::{self, environments},
    identity,
};
use lockhouse_policy::Findings;
use serde_json::{Value, json};

use super::{CLASS, Effect, Outcome, Verdict, sets};
use crate::{
    Infra,
    runs::{self, Decision, Run, Status},
    state,
    workspaces::Workspace,
};

const LONGEST_MESSAGE: usize = 1_000;

/// `input.lockhouse`.
pub(super) async fn facts(kernel: &Kernel, run: &Run, workspace: &Workspace, at: Time) -> Result<Value> {
    let groups = match &run.author_id {
        Some(id) => identity::user_by_id(kernel.db(), id).await?.groups.0,
        None => Vec::new(),
    };
    let part = |pattern: &str| at.timestamp().strftime(pattern).to_string();
    Ok(json!({
        "run": run.id,
        "author": run.author,
        "author_groups": groups,
        "service": workspace.service,
        "workspace": workspace.name,
        "environment": workspace.environment,
        "environment_class": environments::get(kernel.db(), &workspace.environment).await?.class,
        "sandbox": workspace.sandbox.is_some(),
        "mode": run.options.mode,
        "cause": run.cause,
        "time": at,
        "weekday": part("%A"),
        "hour": part("%H").parse::<u8>().ok(),
    }))
}

/// A policy sees the plan's secrets, and may quote them.
pub(super) async fn shown(
    kernel: &Kernel,
    workspace: &Workspace,
    plan: &[u8],
    outcome: lockhouse_policy::Outcome,
) -> Result<(Findings, Option<String>)> {
    let (mut findings, mut error) =
        outcome.map_or_else(|error| (Findings::default(), Some(error)), |findings| (findings, None));
    let mut texts: Vec<_> = findings.denials.iter_mut().chain(&mut findings.warnings).chain(&mut error).collect();
    if !texts.is_empty() {
        let secrets: Vec<Secret> =
            [state::known_secrets(kernel, &workspace.id).await?, sensitive_in_plan(plan)].concat();
        masked(&secrets, texts.iter_mut().map(|text| &mut **text));
        texts.into_iter().for_each(|text| {
            *text = shortened(&text.replace(|c: char| c.is_control() && c != '\n', " "), LONGEST_MESSAGE)
        });
    }
    Ok((findings, error))
}

pub(crate) async fn check(infra: &Infra, run: &Run, workspace: &Workspace, plan: &[u8]) -> Result<Vec<Verdict>> {
    let (kernel, mut verdicts) = (&infra.kernel, Vec::new());
    for set in sets::all(kernel.db().into()).await?.into_iter().filter(|set| set.reach.covers(workspace)) {
        let (commit, outcome) = match set.fetch(infra).await {
            Ok((commit, files)) => (
                Some(commit),
                infra.evaluator.evaluate(files, plan, facts(kernel, run, workspace, kernel.now()).await?).await,
            ),
            Err(failure) => (None, Err(failure.message)),
        };
        let (Findings { denials, warnings }, error) = shown(kernel, workspace, plan, outcome).await?;
        let mut overriders = set.overriders.0;
        if overriders.is_empty() && !set.by_admin {
            overriders = catalogue::spec(kernel.db(), &workspace.service).await?.owners;
        }
        verdicts.push(Verdict { set: set.name, level: set.level, commit, denials, warnings, error, overriders });
    }
    Ok(verdicts)
}

pub(crate) fn failure(verdicts: &[Verdict]) -> Option<Failure> {
    let Verdict { set, denials, error, .. } = verdicts.iter().find(|verdict| verdict.effect() == Effect::Blocked)?;
    Some(match error {
        Some(error) => Failure::new(
            CLASS,
            format!("The policy set {set} gave no answer, which blocks the run.\n{error}"),
            "Have whoever keeps that set correct it, then start a new run.",
        ),
        None => Failure::new(
            CLASS,
            format!("The mandatory policy set {set} denies this plan: {}", shortened(&denials.join("; "), 2_000)),
            "Change the code so that it passes. Nobody can override a mandatory policy.",
        ),
    })
}

pub(crate) fn log_text(verdicts: &[Verdict]) -> String {
    let mut text = String::new();
    for verdict in verdicts {
        text += &format!("\nPolicy set {} ({}): {}\n", verdict.set, verdict.level, verdict.effect());
        for (label, lines) in
            [("deny", verdict.denials.as_slice()), ("warn", &verdict.warnings), ("error", verdict.error.as_slice())]
        {
            text.extend(lines.iter().map(|line| format!("  {label}: {line}\n")));
        }
    }
    text
}

pub(crate) fn obstacle(run: &Run) -> Option<Error> {
    let error = || {
        Error::conflict("a policy denies this plan")
            .hint(format!("change the code, or have it overridden: lockhouse run override {} --reason TEXT", run.id))
    };
    run.policy.as_ref().is_some_and(|outcome| outcome.stands_in_the_way()).then(error)
}

/// For a run that the caller has been allowed to read.
pub async fn verdicts(ctx: &Ctx, run: &Run) -> Result<Vec<Verdict>> {
    let Some(blob) = &run.verdicts_blob else { return Ok(Vec::new()) };
    serde_json::from_slice(&blobs::read(ctx.kernel(), blob).await?).map_err(Error::internal)
}

/// `None` if there is nothing to override.
pub fn may_override(ctx: &Ctx, run: &Run, verdicts: &[Verdict]) -> Option<Result<()>> {
    obstacle(run).filter(|_| run.status == Status::NeedsConfirmation)?;
    let is_allowed =
        |verdict: &Verdict| ctx.is_admin() || ctx.person().is_some_and(|user| user.is_any_of(&verdict.overriders));
    let beyond = verdicts.iter().find(|verdict| verdict.effect() == Effect::Held && !is_allowed(verdict));
    Some(beyond.map_or(Ok(()), |verdict| {
        let others: String = verdict.overriders.iter().map(|principal| format!(" or {principal}")).collect();
        Err(Error::forbidden(format!("only an admin{others} may override {}", verdict.set)))
    }))
}

/// Lets one plan be confirmed although overridable sets deny it.
pub async fn override_denials(ctx: &Ctx, id: &RunId, reason: &str) -> Result<Run> {
    let run = runs::store::get(ctx.db(), id).await?;
    let verdicts = verdicts(ctx, &run).await?;
    let nothing = || {
        Error::conflict(format!("{id} does not wait for an override"))
            .hint("a mandatory policy, or one that gave no answer, cannot be overridden")
    };
    match may_override(ctx, &run, &verdicts) {
        Some(allowed) => allowed.map_err(|error| ctx.refuse(error, run.entry("policy.overridden")))?,
        None => return ctx.authorize(lockhouse_kernel::Permission::Apply, &run.service).and(Err(nothing())),
    }
    let reason = text::prose("reason", reason, 1_000)?;
    if reason.is_empty() {
        return Err(
            Error::invalid("reason", "the reason is empty").hint("say why this plan may go ahead; auditors read it")
        );
    }
    let mut tx = ctx.begin().await?;
    let mut run = runs::store::get(&mut tx, id).await?;
    may_override(ctx, &run, &verdicts).ok_or_else(nothing)??;
    let held: Vec<_> =
        verdicts.iter().filter(|verdict| verdict.effect() == Effect::Held).map(|verdict| &verdict.set).collect();
    let entry = run.entry("policy.overridden").with("sets", held).with("reason", &reason);
    run.policy = Some(Json(Outcome { effect: Effect::Held, overridden: Some(Decision::now(ctx, reason).0) }));
    runs::store::save(&mut tx, &mut run).await?;
    tx.commit(entry).await?;
    runs::shown(ctx, run).await
}
