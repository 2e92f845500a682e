//! Upgrades of one workspace, the versions in use, and campaigns.

use axum::{Json, extract::State};
use lockhouse_api::{proposals::Proposal, upgrades as wire};
use lockhouse_domain::{CampaignId, Result, WorkspaceName};
use lockhouse_execution::Release;
use lockhouse_infra::upgrades::{
    self, Step, Switch, Wish,
    campaigns::{self, Campaign, Member, NewCampaign},
};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    Created, Reply, created,
    extract::{Input, Query, field, optional, wait},
    proposals::proposal,
};
use crate::{App, Caller, Param};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_upgrades, create_upgrade))
        .routes(routes!(roll_back_upgrade))
        .routes(routes!(get_fleet))
        .routes(routes!(list_campaigns, start_campaign))
        .routes(routes!(get_campaign))
        .routes(routes!(retry_in_campaign))
        .routes(routes!(skip_in_campaign))
        .routes(routes!(cancel_campaign))
}

/// List a workspace's merged upgrades, newest first
#[utoipa::path(get, path = "/api/v1/workspaces/{workspace}/upgrades", tag = "upgrades", params(("workspace" = String, Path)),
    responses((status = OK, body = Vec<wire::Upgrade>)))]
async fn list_upgrades(Caller(ctx): Caller, Param(name): Param<WorkspaceName>) -> Reply<Vec<wire::Upgrade>> {
    Ok(Json(upgrades::history(&ctx, &name).await?.into_iter().map(upgrade).collect()))
}

/// Propose to move a workspace to a newer engine, as its one open upgrade
#[utoipa::path(post, path = "/api/v1/workspaces/{workspace}/upgrades", tag = "upgrades", params(("workspace" = String, Path)), request_body = wire::NewUpgrade,
    responses((status = CREATED, body = Proposal)))]
async fn create_upgrade(
    Caller(ctx): Caller,
    State(app): State<App>,
    Param(name): Param<WorkspaceName>,
    Input(new): Input<wire::NewUpgrade>,
) -> Created<Proposal> {
    let wish = Wish { to: new.to, engine: optional("engine", new.engine)? };
    created(proposal(&app, upgrades::propose(&ctx, &app.infra, &name, &wish).await?))
}

/// Return a workspace to the engine and the state that it had before its last upgrade
#[utoipa::path(post, path = "/api/v1/workspaces/{workspace}/upgrades/rollback", tag = "upgrades", params(("workspace" = String, Path)), request_body = wire::UpgradeRollback,
    responses((status = OK, body = wire::Upgrade)))]
async fn roll_back_upgrade(
    Caller(ctx): Caller,
    Param(name): Param<WorkspaceName>,
    Input(how): Input<wire::UpgradeRollback>,
) -> Reply<wire::Upgrade> {
    Ok(Json(upgrade(upgrades::roll_back(&ctx, &name, how.force).await?)))
}

/// Show the engine versions of the workspaces that the caller may read
#[utoipa::path(get, path = "/api/v1/fleet", tag = "upgrades",
    responses((status = OK, body = wire::Fleet)))]
async fn get_fleet(Caller(ctx): Caller) -> Reply<wire::Fleet> {
    let all = upgrades::fleet(&ctx).await?;
    let versions = upgrades::in_use(&ctx).await?.into_iter().map(|it| wire::VersionInUse {
        release: release(&it.release),
        can_run: it.release.can_run(),
        test: it.test,
        production: it.production,
    });
    let workspaces = all.into_iter().map(|it| wire::FleetWorkspace {
        engine: it.engine().as_ref().map(release),
        name: it.name.to_string(),
        service: it.service.to_string(),
        environment: it.environment,
        state_written_by: it.state_written_by.filter(|version| !version.is_empty()),
        proposal: it.proposal.map(|id| id.to_string()),
    });
    Ok(Json(wire::Fleet { versions: versions.collect(), workspaces: workspaces.collect() }))
}

/// List campaigns, those under way first
#[utoipa::path(get, path = "/api/v1/campaigns", tag = "upgrades",
    responses((status = OK, body = Vec<wire::Campaign>)))]
async fn list_campaigns(Caller(ctx): Caller) -> Reply<Vec<wire::Campaign>> {
    Ok(Json(campaigns::list(&ctx).await?.into_iter().map(campaign).collect()))
}

/// Upgrade many workspaces in batches, test environments first
#[utoipa::path(post, path = "/api/v1/campaigns", tag = "upgrades", request_body = wire::NewCampaign,
    responses((status = CREATED, body = wire::Campaign)))]
async fn start_campaign(
    Caller(ctx): Caller,
    State(app): State<App>,
    Input(new): Input<wire::NewCampaign>,
) -> Created<wire::Campaign> {
    let new = NewCampaign {
        wish: Wish { to: new.to, engine: optional("engine", new.engine)? },
        workspaces: new.workspaces.iter().map(|name| field("workspaces", name)).collect::<Result<_>>()?,
        service: optional("service", new.service)?,
        environment: new.environment,
        from: new.from,
        batch: new.batch.unwrap_or(campaigns::DEFAULT_BATCH),
        merges: new.merge,
    };
    created(campaign(campaigns::start(&ctx, &app.infra, &new).await?))
}

/// Show a campaign
#[utoipa::path(get, path = "/api/v1/campaigns/{campaign}", tag = "upgrades", params(("campaign" = String, Path), wire::CampaignQuery),
    responses((status = OK, body = wire::Campaign)))]
async fn get_campaign(
    Caller(ctx): Caller,
    State(app): State<App>,
    Param(id): Param<CampaignId>,
    Query(query): Query<wire::CampaignQuery>,
) -> Reply<wire::Campaign> {
    let mut changes = ctx.kernel().signals().subscribe(campaigns::topic(&id));
    let mut found = campaigns::get(&ctx, &id).await?;
    if let Some(limit) = wait(query.wait)?.filter(|_| found.status == campaigns::Status::Running) {
        app.shutdown.run_until_cancelled(tokio::time::timeout(limit, changes.changed())).await;
        found = campaigns::get(&ctx, &id).await?;
    }
    Ok(Json(campaign(found)))
}

/// Queue one of a campaign's workspaces again
#[utoipa::path(post, path = "/api/v1/campaigns/{campaign}/retry", tag = "upgrades", params(("campaign" = String, Path)), request_body = wire::CampaignChoice,
    responses((status = OK, body = wire::Campaign)))]
async fn retry_in_campaign(
    Caller(ctx): Caller,
    Param(id): Param<CampaignId>,
    Input(choice): Input<wire::CampaignChoice>,
) -> Reply<wire::Campaign> {
    Ok(Json(campaign(campaigns::retry(&ctx, &id, &field("workspace", &choice.workspace)?).await?)))
}

/// Let a campaign go on without one of its workspaces
#[utoipa::path(post, path = "/api/v1/campaigns/{campaign}/skip", tag = "upgrades", params(("campaign" = String, Path)), request_body = wire::CampaignChoice,
    responses((status = OK, body = wire::Campaign)))]
async fn skip_in_campaign(
    Caller(ctx): Caller,
    Param(id): Param<CampaignId>,
    Input(choice): Input<wire::CampaignChoice>,
) -> Reply<wire::Campaign> {
    Ok(Json(campaign(campaigns::skip(&ctx, &id, &field("workspace", &choice.workspace)?).await?)))
}

/// Stop a campaign. Its open proposals stay open
#[utoipa::path(post, path = "/api/v1/campaigns/{campaign}/cancel", tag = "upgrades", params(("campaign" = String, Path)),
    responses((status = OK, body = wire::Campaign)))]
async fn cancel_campaign(Caller(ctx): Caller, Param(id): Param<CampaignId>) -> Reply<wire::Campaign> {
    Ok(Json(campaign(campaigns::cancel(&ctx, &id).await?)))
}

fn release(it: &Release) -> wire::Release {
    wire::Release { engine: it.kind.to_string(), version: it.version.clone() }
}

pub(super) fn step(it: &Step) -> wire::Step {
    wire::Step { from: release(&it.from), to: release(&it.to) }
}

fn upgrade(it: Switch) -> wire::Upgrade {
    wire::Upgrade {
        proposal: it.proposal_id.to_string(),
        from: release(&it.step.from),
        to: release(&it.step.to),
        status: it.status.to_string(),
        engine_before: it.engine_before.as_deref().map(release),
        state_before: it.state_before,
        state_after: it.state_after,
        merged_by: it.merged_by,
        merged_at: it.merged_at.into(),
    }
}

fn campaign(it: Campaign) -> wire::Campaign {
    let member = |it: Member| wire::CampaignMember {
        workspace: it.workspace.to_string(),
        service: it.service.to_string(),
        environment: it.environment,
        batch: it.batch,
        status: it.status.to_string(),
        note: it.note,
        proposal: it.proposal_id.map(|id| id.to_string()),
    };
    wire::Campaign {
        id: it.id.to_string(),
        to: release(&it.target),
        status: it.status.to_string(),
        merge: it.merges,
        author: it.author,
        created_at: it.created_at.into(),
        members: it.members.into_iter().map(member).collect(),
    }
}
