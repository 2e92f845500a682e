//! Drift: across all workspaces, and in one.

use axum::response::{IntoResponse, Redirect};
use lockhouse_app::{
    Aftermath, DriftStatus, DriftSummary, Form, Lead, Section, Value,
    pages::{drift as page, drift_list},
};
use lockhouse_domain::{Error, Result, WorkspaceName};
use lockhouse_execution::rewrite::{Choice, Finding, FindingKind, FoundAttribute, Place, Treatment};
use lockhouse_infra::{
    drift::{self, Detail, Drift, Status},
    proposals, workspaces,
};
use lockhouse_kernel::{
    Ctx, Permission,
    interventions::{Intervention, Kind},
};

use super::{views, workspace_path};
use crate::{
    Asked, Fields, PageResult, Param, Posted, Routes, Visitor,
    pages::{live, pages, permit},
};

const LISTED_PROPOSALS: i64 = 20;

pub fn router() -> Routes {
    Routes::new()
        .page("/drift", list)
        .page("/workspaces/{workspace}/drift", show)
        .page("/workspaces/{workspace}/drift/events", events)
        .form("/workspaces/{workspace}/drift", decide)
        .form("/workspaces/{workspace}/drift/check", check)
        .form("/workspaces/{workspace}/drift/undo", undo_all)
}

pub fn summary(drift: &Drift) -> DriftSummary {
    DriftSummary {
        workspace: drift.workspace.to_string(),
        service: drift.service.to_string(),
        environment: drift.environment.clone(),
        status: match drift.status() {
            Status::Drifted => DriftStatus::Drifted,
            Status::Failed => DriftStatus::Failed,
            Status::NotApplied => DriftStatus::NotApplied,
            Status::Unchecked => DriftStatus::Unchecked,
            Status::Clean => DriftStatus::Clean,
        },
        resources: drift.drifted as usize,
        checked_at: views::millis(drift.checked_at),
        found_at: views::millis(drift.found_at),
    }
}

/// For the page of a grant or an operation.
pub async fn aftermath(ctx: &Ctx, id: &str) -> Result<Aftermath> {
    Ok(Aftermath {
        drift: drift::after(ctx, id).await?.iter().map(summary).collect(),
        proposals: proposals::after(ctx, id).await?.iter().map(super::proposals::summary).collect(),
    })
}

pub(super) fn lead(it: Intervention) -> Lead {
    Lead {
        path: it.path(),
        is_operation: it.kind == Kind::Operation,
        is_break_glass: it.kind == Kind::BreakGlass,
        began_at: it.began_at.as_millis(),
        ended_at: views::millis(it.ended_at),
        person: it.person,
        what: it.what,
        reason: it.reason,
    }
}

/// With backticks around its code.
pub(super) fn place(place: Place) -> String {
    match place {
        Place::Line { file, line } => format!("At `{file}:{line}`"),
        Place::Variable { name } => format!("In the Lockhouse variable `{name}`"),
    }
}

fn resource(finding: Finding) -> page::Resource {
    let attribute = |it: FoundAttribute| {
        let value = |text: Option<String>| text.map_or(Value::Absent, Value::Value);
        let hidden = it.is_sensitive.then(|| (it.name.clone(), Value::Sensitive, Value::Sensitive));
        let differences =
            it.differences.into_iter().map(|it| (it.path, value(it.code), value(it.real))).chain(hidden).collect();
        page::Attribute { name: it.name, place: it.place.map(place), differences }
    };
    page::Resource {
        address: finding.address,
        is_deleted: finding.kind == FindingKind::Deleted,
        place: finding.place.map(place),
        attributes: finding.attributes.into_iter().map(attribute).collect(),
    }
}

async fn list(visitor: Visitor, Asked(query): Asked) -> PageResult {
    let (ctx, sort) = (&visitor.ctx, query.optional("sort")?.unwrap_or(drift::Sort::Status));
    let tally = drift::tally(ctx).await?;
    let shows_all = query.get("show") == "all" || tally.to_look_at == 0;
    let found = drift::page(ctx, !shows_all, query.filled("q"), sort, query.page()).await?;
    let model = drift_list::Model {
        workspaces: found.items.iter().map(summary).collect(),
        pages: pages(&found),
        drifted: tally.drifted as usize,
        failed: tally.failed as usize,
        to_look_at: tally.to_look_at as usize,
        shows_all,
        has_workspaces: workspaces::any(ctx).await?,
        proposals: proposals::without_upgrades(&visitor.ctx, None, LISTED_PROPOSALS)
            .await?
            .iter()
            .map(super::proposals::summary)
            .collect(),
    };
    visitor.show(Section::Infrastructure, drift_list::render, &model).await
}

async fn model(ctx: &Ctx, name: &WorkspaceName, form: Form) -> Result<page::Model> {
    let workspace = workspaces::get(ctx, name).await?;
    let Detail { drift, findings, leads, failed, checking } = drift::get(ctx, name).await?;
    let (not_applied, drifted): (Vec<_>, Vec<_>) =
        findings.into_iter().partition(|it| it.kind == FindingKind::NotApplied);
    Ok(page::Model {
        head: views::head(&workspace),
        summary: summary(&drift),
        drifted: drifted.into_iter().map(resource).collect(),
        not_applied: not_applied.into_iter().map(resource).collect(),
        leads: leads.into_iter().map(lead).collect(),
        proposals: proposals::without_upgrades(ctx, Some(name), 5)
            .await?
            .iter()
            .map(super::proposals::summary)
            .collect(),
        last_check: drift.run_id.map(|id| id.to_string()),
        checking: checking.map(|run| run.id.to_string()),
        failure: failed.and_then(|run| run.failure).map(|it| (it.message, it.next_step)),
        next_check_at: views::millis(drift.due_at),
        form,
        plan: permit(ctx.check(Permission::Plan, &workspace.service)),
        apply: permit(ctx.check(Permission::Apply, &workspace.service)),
    })
}

async fn show(visitor: Visitor, Param(name): Param<WorkspaceName>) -> PageResult {
    visitor.show(Section::Infrastructure, page::render, &model(&visitor.ctx, &name, Form::default()).await?).await
}

async fn events(visitor: Visitor, Param(name): Param<WorkspaceName>) -> PageResult {
    live::statuses(visitor, drift::topic(&name), move |ctx| {
        let name = name.clone();
        async move { Ok(model(&ctx, &name, Form::default()).await?.live_status()) }
    })
    .await
}

/// `outcome` is the page to go on to.
async fn answer(visitor: &Visitor, name: &WorkspaceName, form: &Fields, outcome: Result<String>) -> PageResult {
    match outcome {
        Ok(path) => Ok(Redirect::to(&path).into_response()),
        Err(error) => {
            let model = model(&visitor.ctx, name, form.refused(&error)).await?;
            visitor.show_refused(&error, Section::Infrastructure, page::render, &model).await
        }
    }
}

async fn check(visitor: Visitor, Param(name): Param<WorkspaceName>, Posted(form): Posted) -> PageResult {
    let queued = drift::check(&visitor.ctx, &name).await;
    answer(&visitor, &name, &form, queued.map(|_| workspace_path(&name, "/drift"))).await
}

async fn undo_all(visitor: Visitor, Param(name): Param<WorkspaceName>, Posted(form): Posted) -> PageResult {
    let queued = drift::undo(&visitor.ctx, &name, Vec::new(), false).await;
    answer(&visitor, &name, &form, queued.map(|run| format!("/runs/{}", run.id))).await
}

async fn decide(visitor: Visitor, Param(name): Param<WorkspaceName>, Posted(form): Posted) -> PageResult {
    answer(&visitor, &name, &form, carry_out(&visitor.ctx, &name, &form).await).await
}

async fn carry_out(ctx: &Ctx, name: &WorkspaceName, form: &Fields) -> Result<String> {
    let read = |text| <[&str; 3]>::try_from(str::splitn(text, 3, ' ').collect::<Vec<_>>()).ok();
    let all: Vec<[&str; 3]> = form.all("choice").into_iter().filter_map(read).collect();
    let choice = |[word, attribute, address]: &[&str; 3]| {
        let attribute = Some((*attribute).to_owned()).filter(|it| !it.is_empty());
        Some(Choice { treatment: word.parse::<Treatment>().ok()?, address: (*address).to_owned(), attribute })
    };
    let choices: Vec<Choice> = all.iter().filter_map(choice).collect();
    if all.iter().all(|[word, ..]| *word == "keep") {
        // With no choices, the proposal also follows drift that comes later.
        return Ok(format!("/proposals/{}", proposals::fix_drift(ctx, name, Vec::new()).await?.id));
    }
    // A run takes a resource whole. Where only a part is to be undone, the run after the merge does it.
    let is_undone = |address: &&str| all.iter().all(|[word, _, other]| other != address || *word == "undo");
    let mut targets: Vec<String> =
        all.iter().map(|[.., address]| *address).filter(is_undone).map(str::to_owned).collect();
    targets.dedup();
    let run = if targets.is_empty() { None } else { Some(drift::undo(ctx, name, targets, false).await?) };
    match run {
        _ if !choices.is_empty() => Ok(format!("/proposals/{}", proposals::fix_drift(ctx, name, choices).await?.id)),
        Some(run) => Ok(format!("/runs/{}", run.id)),
        None => Err(Error::invalid("choice", "these choices leave nothing to do")
            .hint("an apply undoes all of a resource's drift, so keep or ignore the part that must stay")),
    }
}
