//! The pages of a mesh's findings and hosts.

mod health;
pub(super) mod upgrades;

use axum::{
    extract::Path,
    response::{IntoResponse, Redirect},
};
use lockhouse_app::{
    Flash, Section,
    pages::mesh::{self as view, findings, host, hosts},
};
use lockhouse_domain::{ErrorKind, Result, ServiceId};
use lockhouse_infra::mesh::{self, audit, reading};
use lockhouse_kernel::{Ctx, Permission};
use lockhouse_mesh_rules::{Finding, picture};

use super::{infra::views::millis, permit};
use crate::{Asked, PageResult, Routes, Visitor};

pub fn router() -> Routes {
    Routes::new()
        .page("/mesh", first)
        .page("/mesh/{mesh}", show_findings)
        .form("/mesh/{mesh}/audit", audit_now)
        .page("/mesh/{mesh}/hosts", list_hosts)
        .page("/mesh/{mesh}/hosts/{namespace}/{host}", show_host)
        .page("/mesh/{mesh}/health", health::show)
        .merge(upgrades::router())
}

fn head(ctx: &Ctx, name: &str) -> Result<view::Head> {
    let service = &mesh::named(ctx, name)?.service;
    let all = ctx.kernel().config().meshes.iter().map(|it| it.name.clone()).collect();
    Ok(view::Head {
        name: name.to_owned(),
        all,
        service: service.to_string(),
        sees_all: ctx.can(Permission::Read, service),
    })
}

fn finding(service: Option<&ServiceId>, it: Finding) -> view::Finding {
    view::Finding {
        is_error: it.is_error(),
        object: it.object(),
        service: service.map(ToString::to_string).unwrap_or_default(),
        place: it.file.zip(it.line).map(|(file, line)| format!("{file}:{line}")),
        rule: it.rule,
        field: it.field,
        message: it.message,
        fix: it.fix,
    }
}

async fn first(visitor: Visitor) -> PageResult {
    match visitor.ctx.kernel().config().meshes.first() {
        Some(mesh) => Ok(Redirect::to(&format!("/mesh/{}", mesh.name)).into_response()),
        None => visitor.show(Section::Mesh, view::none::render, &view::none::Model::default()).await,
    }
}

async fn show_findings(visitor: Visitor, Path(name): Path<String>, Asked(query): Asked) -> PageResult {
    let (ctx, service) = (&visitor.ctx, query.optional::<ServiceId>("service")?);
    let refusal = |it: reading::Refusal| findings::Refusal {
        object: format!("{} {}/{}", it.kind, it.namespace, it.name),
        service: it.service.to_string(),
        at: it.refused_at.as_millis(),
        user: it.writer,
        operation: it.operation,
        message: it.message,
    };
    let (summary, found) =
        (reading::summary(ctx, &name).await?, reading::findings(ctx, &name, service.as_ref()).await?);
    let model = findings::Model {
        head: head(ctx, &name)?,
        audited_at: millis(summary.audited_at),
        audit_error: summary.audit_error,
        objects: summary.objects as usize,
        findings: found.into_iter().map(|(service, it)| finding(Some(&service), it)).collect(),
        refusals: reading::refusals(ctx, &name, service.as_ref()).await?.into_iter().map(refusal).collect(),
        service: service.map(|it| it.to_string()),
        audit: permit(ctx.check(Permission::Plan, &summary.service)),
    };
    visitor.show(Section::Mesh, findings::render, &model).await
}

async fn audit_now(visitor: Visitor, Path(name): Path<String>) -> PageResult {
    let flash = match audit::now(&visitor.ctx, &visitor.app().infra, &name).await {
        Ok(()) => Flash::Success("The audit is done.".to_owned()),
        // The page gives the cause.
        Err(error) if matches!(error.kind, ErrorKind::Unavailable | ErrorKind::Invalid) => {
            Flash::Error("The audit did not finish.".to_owned())
        }
        Err(error) => return Err(error.into()),
    };
    visitor.redirect(&format!("/mesh/{name}"), flash).await
}

async fn list_hosts(visitor: Visitor, Path(name): Path<String>) -> PageResult {
    let listed = |it: reading::ListedHost| hosts::Host {
        host: it.host,
        namespace: it.namespace,
        service: it.service.to_string(),
        routes: it.routes as usize,
        subsets: it.subsets as usize,
        is_broken: it.is_broken,
    };
    let hosts = reading::hosts(&visitor.ctx, &name, None).await?.into_iter().map(listed).collect();
    visitor.show(Section::Mesh, hosts::render, &hosts::Model { head: head(&visitor.ctx, &name)?, hosts }).await
}

async fn show_host(visitor: Visitor, Path((name, namespace, host)): Path<(String, String, String)>) -> PageResult {
    let (service, drawn, findings) = reading::host(&visitor.ctx, &name, &namespace, &host).await?;
    let target =
        |picture::Target { host, subset, percent, is_missing }| host::Target { host, subset, percent, is_missing };
    let route = |picture::Route { virtual_service, gateways, name, condition, targets }| host::Route {
        virtual_service,
        gateways,
        name,
        condition,
        targets: targets.into_iter().map(target).collect(),
    };
    let subset = |picture::Subset { destination_rule, name, labels, is_used }| host::Subset {
        destination_rule,
        name,
        labels,
        is_used,
    };
    let model = host::Model {
        audited_at: millis(reading::summary(&visitor.ctx, &name).await?.audited_at),
        mesh: name,
        namespace,
        host,
        service: service.to_string(),
        routes: drawn.routes.into_iter().map(route).collect(),
        subsets: drawn.subsets.into_iter().map(subset).collect(),
        findings: findings.into_iter().map(|it| finding(None, it)).collect(),
    };
    visitor.show(Section::Mesh, host::render, &model).await
}
