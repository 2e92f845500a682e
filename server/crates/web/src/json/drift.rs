//! Drift: finding it and undoing it.

use axum::Json;
use lockhouse_api::{drift as wire, runs::RunDetail};
use lockhouse_domain::WorkspaceName;
use lockhouse_execution::rewrite::{Finding, FindingKind, FoundAttribute, Place};
use lockhouse_infra::drift::{self, Detail, Drift};
use lockhouse_kernel::interventions::{Intervention, Kind};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    Created, Reply, created,
    extract::Input,
    runs::{detail, failure},
};
use crate::{App, Caller, Param};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_drift))
        .routes(routes!(get_drift))
        .routes(routes!(check_drift))
        .routes(routes!(undo_drift))
}

/// List how each workspace stands, those with drift first
#[utoipa::path(get, path = "/api/v1/drift", tag = "drift", responses((status = OK, body = Vec<wire::DriftSummary>)))]
async fn list_drift(Caller(ctx): Caller) -> Reply<Vec<wire::DriftSummary>> {
    Ok(Json(drift::list(&ctx).await?.into_iter().map(summary).collect()))
}

/// Show what the last check of a workspace found
#[utoipa::path(get, path = "/api/v1/workspaces/{workspace}/drift", tag = "drift", params(("workspace" = String, Path)),
    responses((status = OK, body = wire::Drift)))]
async fn get_drift(Caller(ctx): Caller, Param(name): Param<WorkspaceName>) -> Reply<wire::Drift> {
    let Detail { drift, findings, leads, failed, .. } = drift::get(&ctx, &name).await?;
    let (not_applied, resources): (Vec<_>, Vec<_>) =
        findings.into_iter().partition(|it| it.kind == FindingKind::NotApplied);
    Ok(Json(wire::Drift {
        summary: summary(drift),
        resources: resources.into_iter().map(resource).collect(),
        not_applied: not_applied.into_iter().map(resource).collect(),
        grants: leads.iter().filter(|it| it.kind != Kind::Operation).map(|it| it.id.clone()).collect(),
        leads: leads.into_iter().map(lead).collect(),
        failure: failed.and_then(|run| run.failure).map(failure),
    }))
}

/// Queue a check for drift, which writes no state
#[utoipa::path(post, path = "/api/v1/workspaces/{workspace}/drift/check", tag = "drift", params(("workspace" = String, Path)),
    responses((status = CREATED, body = RunDetail)))]
async fn check_drift(Caller(ctx): Caller, Param(name): Param<WorkspaceName>) -> Created<RunDetail> {
    created(detail(&ctx, drift::check(&ctx, &name).await?).await?)
}

/// Queue a run that undoes drift
#[utoipa::path(post, path = "/api/v1/workspaces/{workspace}/drift/undo", tag = "drift", params(("workspace" = String, Path)),
    request_body = wire::Undo, responses((status = CREATED, body = RunDetail)))]
async fn undo_drift(
    Caller(ctx): Caller,
    Param(name): Param<WorkspaceName>,
    Input(undo): Input<wire::Undo>,
) -> Created<RunDetail> {
    created(detail(&ctx, drift::undo(&ctx, &name, undo.targets, undo.auto_confirm).await?).await?)
}

fn summary(drift: Drift) -> wire::DriftSummary {
    wire::DriftSummary {
        status: drift.status().to_string(),
        workspace: drift.workspace.to_string(),
        service: drift.service.to_string(),
        environment: drift.environment,
        drifted: drift.drifted > 0,
        drifted_resources: drift.drifted,
        checked_at: drift.checked_at.map(Into::into),
        found_at: drift.found_at.map(Into::into),
        next_check_at: drift.due_at.map(Into::into),
        run: drift.run_id.map(|id| id.to_string()),
    }
}

fn resource(finding: Finding) -> wire::DriftedResource {
    let differences = |it: FoundAttribute| {
        let one = |path, code, real, sensitive| wire::Difference {
            attribute: it.name.clone(),
            path,
            code,
            real,
            sensitive,
            place: place(it.place.clone()),
        };
        let hidden = it.is_sensitive.then(|| one(it.name.clone(), None, None, true));
        it.differences.iter().cloned().map(|it| one(it.path, it.code, it.real, false)).chain(hidden).collect::<Vec<_>>()
    };
    wire::DriftedResource {
        address: finding.address,
        deleted: finding.kind == FindingKind::Deleted,
        attributes: finding.attributes.iter().map(|it| it.name.clone()).collect(),
        differences: finding.attributes.into_iter().flat_map(differences).collect(),
    }
}

pub(super) fn place(place: Option<Place>) -> wire::Place {
    match place {
        Some(Place::Line { file, line }) => wire::Place { file: Some(file), line: Some(line), variable: None },
        Some(Place::Variable { name }) => wire::Place { variable: Some(name), ..wire::Place::default() },
        None => wire::Place::default(),
    }
}

pub(super) fn lead(
    Intervention { id, kind, person, what, reason, began_at, ended_at, .. }: Intervention,
) -> wire::Lead {
    wire::Lead {
        id,
        kind: kind.to_string(),
        person,
        what,
        reason,
        began_at: began_at.into(),
        ended_at: ended_at.map(Into::into),
    }
}
