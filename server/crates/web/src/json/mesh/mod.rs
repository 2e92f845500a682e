//! Meshes: findings, refusals, hosts and health.

mod upgrades;

use axum::{
    Json,
    extract::{Path, State},
};
use lockhouse_api::mesh as wire;
use lockhouse_domain::{Period, ServiceId};
use lockhouse_infra::mesh::{
    audit,
    health::{self, Measure, Verdict},
    reading::{self, Summary},
};
use lockhouse_mesh_rules::{Finding, picture};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    Reply,
    extract::{Query, optional},
};
use crate::{App, Caller};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_meshes))
        .routes(routes!(audit_mesh))
        .routes(routes!(list_mesh_findings))
        .routes(routes!(list_mesh_refusals))
        .routes(routes!(list_mesh_hosts))
        .routes(routes!(get_mesh_host))
        .routes(routes!(get_mesh_health))
        .merge(upgrades::routes())
}

/// List the meshes
#[utoipa::path(get, path = "/api/v1/meshes", tag = "mesh",
    responses((status = OK, body = Vec<wire::Mesh>)))]
async fn list_meshes(Caller(ctx): Caller) -> Reply<Vec<wire::Mesh>> {
    Ok(Json(reading::summaries(&ctx).await?.into_iter().map(mesh).collect()))
}

/// Audit a mesh now (its owners)
#[utoipa::path(post, path = "/api/v1/meshes/{mesh}/audit", tag = "mesh",
    params(("mesh" = String, Path)), responses((status = OK, body = wire::Mesh)))]
async fn audit_mesh(Caller(ctx): Caller, State(app): State<App>, Path(name): Path<String>) -> Reply<wire::Mesh> {
    audit::now(&ctx, &app.infra, &name).await?;
    Ok(Json(mesh(reading::summary(&ctx, &name).await?)))
}

/// List what the last audit found in the caller's namespaces
#[utoipa::path(get, path = "/api/v1/meshes/{mesh}/findings", tag = "mesh",
    params(("mesh" = String, Path), wire::MeshFilter), responses((status = OK, body = Vec<wire::MeshFinding>)))]
async fn list_mesh_findings(
    Caller(ctx): Caller,
    Path(name): Path<String>,
    Query(filter): Query<wire::MeshFilter>,
) -> Reply<Vec<wire::MeshFinding>> {
    let found = reading::findings(&ctx, &name, optional("service", filter.service)?.as_ref()).await?;
    Ok(Json(found.into_iter().map(|(service, it)| finding(Some(&service), it)).collect()))
}

/// List the newest 200 changes that the webhook refused in the caller's namespaces
#[utoipa::path(get, path = "/api/v1/meshes/{mesh}/refusals", tag = "mesh",
    params(("mesh" = String, Path), wire::MeshFilter), responses((status = OK, body = Vec<wire::MeshRefusal>)))]
async fn list_mesh_refusals(
    Caller(ctx): Caller,
    Path(name): Path<String>,
    Query(filter): Query<wire::MeshFilter>,
) -> Reply<Vec<wire::MeshRefusal>> {
    let refusal = |it: reading::Refusal| wire::MeshRefusal {
        at: it.refused_at.into(),
        service: it.service.to_string(),
        kind: it.kind,
        namespace: it.namespace,
        name: it.name,
        user: it.writer,
        operation: it.operation,
        rules: it.rules.split_whitespace().map(str::to_owned).collect(),
        message: it.message,
    };
    let found = reading::refusals(&ctx, &name, optional("service", filter.service)?.as_ref()).await?;
    Ok(Json(found.into_iter().map(refusal).collect()))
}

/// List the hosts that the caller's namespaces configure
#[utoipa::path(get, path = "/api/v1/meshes/{mesh}/hosts", tag = "mesh",
    params(("mesh" = String, Path), wire::MeshFilter), responses((status = OK, body = Vec<wire::ListedMeshHost>)))]
async fn list_mesh_hosts(
    Caller(ctx): Caller,
    Path(name): Path<String>,
    Query(filter): Query<wire::MeshFilter>,
) -> Reply<Vec<wire::ListedMeshHost>> {
    let host = |it: reading::ListedHost| wire::ListedMeshHost {
        host: it.host,
        namespace: it.namespace,
        service: it.service.to_string(),
        route_count: it.routes,
        subset_count: it.subsets,
        broken: it.is_broken,
    };
    let found = reading::hosts(&ctx, &name, optional("service", filter.service)?.as_ref()).await?;
    Ok(Json(found.into_iter().map(host).collect()))
}

/// Show a host's routes and subsets
#[utoipa::path(get, path = "/api/v1/meshes/{mesh}/hosts/{namespace}/{host}", tag = "mesh",
    params(("mesh" = String, Path), ("namespace" = String, Path), ("host" = String, Path)), responses((status = OK, body = wire::MeshHost)))]
async fn get_mesh_host(
    Caller(ctx): Caller,
    Path((name, namespace, host)): Path<(String, String, String)>,
) -> Reply<wire::MeshHost> {
    let (service, drawn, findings) = reading::host(&ctx, &name, &namespace, &host).await?;
    let target = |it: picture::Target| wire::MeshRouteTarget {
        host: it.host,
        subset: it.subset,
        percent: it.percent,
        missing: it.is_missing,
    };
    let route = |it: picture::Route| wire::MeshRoute {
        virtual_service: it.virtual_service,
        gateways: it.gateways,
        name: it.name,
        condition: it.condition,
        targets: it.targets.into_iter().map(target).collect(),
    };
    let subset = |it: picture::Subset| wire::MeshSubset {
        destination_rule: it.destination_rule,
        name: it.name,
        labels: it.labels,
        used: it.is_used,
    };
    Ok(Json(wire::MeshHost {
        host,
        namespace,
        service: service.to_string(),
        routes: drawn.routes.into_iter().map(route).collect(),
        subsets: drawn.subsets.into_iter().map(subset).collect(),
        findings: findings.into_iter().map(|it| finding(Some(&service), it)).collect(),
    }))
}

/// Read the probes, the control plane and the sidecars from Prometheus
#[utoipa::path(get, path = "/api/v1/meshes/{mesh}/health", tag = "mesh",
    params(("mesh" = String, Path), wire::MeshHealthQuery), responses((status = OK, body = wire::MeshHealth)))]
async fn get_mesh_health(
    Caller(ctx): Caller,
    Path(name): Path<String>,
    Query(query): Query<wire::MeshHealthQuery>,
) -> Reply<wire::MeshHealth> {
    let read = health::read(&ctx, &name, optional("range", query.range)?.unwrap_or(Period::hours(1))).await?;
    let scenario = |(name, it): (String, Option<Measure>)| wire::ProbeScenario {
        name,
        status: Verdict::of(it.as_ref()).to_string(),
        measure: it.map(measure),
    };
    let chart = |it: health::Chart| wire::MeshChart {
        group: it.panel.group.to_string(),
        title: it.panel.title.to_owned(),
        unit: it.panel.unit.to_string(),
        series: it.series.into_iter().map(|it| wire::MeshSeries { name: it.name, values: it.values }).collect(),
    };
    Ok(Json(wire::MeshHealth {
        start: read.start.into(),
        step_seconds: read.step.as_secs(),
        scenarios: read.scenarios.into_iter().map(scenario).collect(),
        charts: read.charts.into_iter().map(chart).collect(),
        upgrades: read.upgrades.into_iter().map(upgrades::upgrade).collect(),
        error: read.error,
    }))
}

fn mesh(Summary { name, service, audited_at, audit_error, objects, errors, warnings }: Summary) -> wire::Mesh {
    wire::Mesh {
        name,
        service: service.to_string(),
        audited_at: audited_at.map(Into::into),
        audit_error,
        objects,
        errors,
        warnings,
    }
}

fn finding(service: Option<&ServiceId>, it: Finding) -> wire::MeshFinding {
    wire::MeshFinding {
        rule: it.rule,
        severity: it.severity.to_string(),
        service: service.map(ToString::to_string),
        kind: it.kind.to_string(),
        namespace: it.namespace,
        name: it.name,
        file: it.file,
        line: it.line,
        field: it.field,
        message: it.message,
        fix: it.fix,
    }
}

fn measure(Measure { requests, success, p99 }: Measure) -> wire::ProbeMeasure {
    wire::ProbeMeasure { requests, success, p99_seconds: p99 }
}
