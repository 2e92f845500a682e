//! The caller's account, and services as organizations.

use lockhouse_domain::{Result, ServiceId};
use lockhouse_infra::{
    runs::{self, Run, Status},
    workspaces::{self, Filter},
};
use lockhouse_kernel::{Ctx, Permission, catalogue};
use serde_json::{Value, json};

use super::{
    ids, run_view, tags,
    wire::{Query, Reply, link, no_content, one},
};
use crate::{Caller, Param, Routes};

pub fn router() -> Routes {
    Routes::new()
        .get("/api/v2/ping", async |_: Caller| no_content())
        .get("/api/v2/account/details", account)
        .get("/api/v2/organizations", list)
        .get("/api/v2/organizations/{service}", show)
        .get("/api/v2/organizations/{service}/entitlement-set", show_entitlements)
        .get("/api/v2/organizations/{service}/projects", projects)
        .get("/api/v2/organizations/{service}/runs/queue", queue)
        .get("/api/v2/organizations/{service}/capacity", capacity)
}

pub(super) async fn authorize(ctx: &Ctx, service: &ServiceId) -> Result<()> {
    catalogue::spec(ctx.db(), service).await?;
    ctx.authorize(Permission::Read, service)
}

async fn account(Caller(ctx): Caller) -> Reply {
    let user = ctx.user()?;
    let attributes = json!({ "username": user.name, "email": user.address(), "is-service-account": false });
    one(json!({ "type": "users", "id": user.id, "attributes": attributes }))
}

fn organization(ctx: &Ctx, id: &ServiceId) -> Value {
    let permissions = json!({ "can-create-workspace": ctx.can(Permission::Manage, id) });
    json!({ "type": "organizations", "id": id, "attributes": { "name": id, "permissions": permissions } })
}

async fn list(Caller(ctx): Caller, query: Query) -> Reply {
    let ids = catalogue::list(&ctx).await?.into_iter().map(|service| service.spec.id);
    let (page, ids) = query.page(ids.filter(|id| ctx.can(Permission::Read, id)).collect())?;
    page.reply(ids.iter().map(|id| organization(&ctx, id)).collect())
}

async fn show(Caller(ctx): Caller, Param(service): Param<ServiceId>) -> Reply {
    authorize(&ctx, &service).await?;
    one(organization(&ctx, &service))
}

/// Without `operations`, the engine plans and applies by itself.
pub(super) fn entitlements(service: &str, operations: bool) -> Reply {
    let attributes = json!({ "operations": operations, "state-storage": true, "private-module-registry": true });
    one(json!({ "type": "entitlement-sets", "id": format!("org-{service}"), "attributes": attributes }))
}

async fn show_entitlements(Caller(ctx): Caller, Param(service): Param<ServiceId>) -> Reply {
    authorize(&ctx, &service).await?;
    entitlements(service.as_str(), true)
}

/// A project is only a tag, so any that is asked for by name exists.
async fn projects(Caller(ctx): Caller, Param(service): Param<ServiceId>, query: Query) -> Reply {
    authorize(&ctx, &service).await?;
    let mut names: Vec<String> = query.list("filter[names]").map(str::to_owned).collect();
    if names.is_empty() {
        let all = workspaces::list(&ctx, &Filter { service: Some(service.clone()), text: None }).await?;
        names.extend(all.iter().filter_map(tags::project).map(str::to_owned));
        names.sort();
        names.dedup();
    }
    let relationships = json!({ "organization": link("organizations", Some(&service)) });
    let project = |name: &String| json!({ "type": "projects", "id": ids::project(name), "attributes": { "name": name }, "relationships": relationships });
    let (page, names) = query.page(names)?;
    page.reply(names.iter().map(project).collect())
}

async fn moving(ctx: &Ctx, service: &ServiceId) -> Result<Vec<Run>> {
    authorize(ctx, service).await?;
    Ok(runs::in_progress(ctx, runs::LARGEST_PAGE as usize)
        .await?
        .into_iter()
        .filter(|run| run.service == *service && run.status.is_moving())
        .collect())
}

async fn queue(Caller(ctx): Caller, Param(service): Param<ServiceId>, query: Query) -> Reply {
    let (page, runs) = query.page(moving(&ctx, &service).await?.into_iter().zip(1..).collect())?;
    let placed = |(run, position): &(Run, u32)| {
        let mut resource = run_view::run(&ctx, run);
        resource["attributes"]["position-in-queue"] = json!(position);
        resource
    };
    page.reply(runs.iter().map(placed).collect())
}

async fn capacity(Caller(ctx): Caller, Param(service): Param<ServiceId>) -> Reply {
    let runs = moving(&ctx, &service).await?;
    let pending = runs.iter().filter(|run| run.status == Status::Queued).count();
    let attributes = json!({ "pending": pending, "running": runs.len() - pending });
    one(json!({ "type": "organization-capacity", "id": service, "attributes": attributes }))
}
