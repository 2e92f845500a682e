//! Home: what needs the viewer, the access that they hold, and what is under way.

use lockhouse_access::{operations, requests};
use lockhouse_app::{Section, pages::inbox as page};
use lockhouse_domain::Result;
use lockhouse_infra::{
    drift, mesh,
    runs::{self, Run, Status},
    workspaces,
};
use lockhouse_kernel::{Ctx, catalogue};

use super::{access::views::summary, infra::views};
use crate::{PageResult, Routes, Visitor};

const RECENT_RUNS: i64 = 5;
/// Of drift and of runs in progress, which have pages of their own.
const MOST_LISTED: usize = 10;

pub fn router() -> Routes {
    Routes::new().page("/", show)
}

/// How many things need the caller.
pub(crate) async fn count(ctx: &Ctx) -> Result<usize> {
    let requests = super::access::count_to_review(ctx).await? + requests::failing(ctx).await?.len();
    Ok(requests
        + operations::to_review(ctx).await?.len()
        + mesh::upgrades::needing(ctx).await?.len()
        + runs::count_needing(ctx).await?
        + drift::count_needing(ctx).await?)
}

async fn show(visitor: Visitor) -> PageResult {
    let ctx = &visitor.ctx;
    let needing = runs::needing(ctx).await?;
    let needing_with = |status| needing.iter().filter(|run| run.status == status).map(views::run).collect();
    let is_listed = |run: &Run| needing.iter().any(|listed| listed.id == run.id);
    let failing = |request: &requests::Request| page::FailingGrant {
        request: summary(request),
        error: request.failure().unwrap_or_default().to_owned(),
    };
    let with_glass = catalogue::ids_with_breakglass(ctx, page::MOST_GLASS_BUTTONS + 1).await?;
    let drifted = drift::needing(ctx, MOST_LISTED).await?;
    let mut in_progress = runs::in_progress(ctx, needing.len() + MOST_LISTED + 1).await?;
    in_progress.retain(|run| !is_listed(run));
    let model = page::Model {
        to_sign_off: requests::to_sign_off(ctx).await?.iter().map(summary).collect(),
        operations_to_review: operations::to_review(ctx).await?.iter().map(super::operations::summary).collect(),
        glass_services: with_glass.iter().map(ToString::to_string).collect(),
        to_review: requests::to_review(ctx).await?.iter().map(summary).collect(),
        drift: drifted.iter().map(super::infra::drift::summary).collect(),
        more_drift: drift::count_needing(ctx).await?.saturating_sub(drifted.len()),
        mesh_upgrades: mesh::upgrades::needing(ctx).await?.iter().map(super::mesh::upgrades::summary).collect(),
        to_confirm: needing_with(Status::NeedsConfirmation),
        interrupted: needing_with(Status::Interrupted),
        failing_grants: requests::failing(ctx).await?.iter().map(failing).collect(),
        access: requests::mine_open(ctx).await?.iter().map(summary).collect(),
        in_progress: in_progress.iter().take(MOST_LISTED).map(views::run).collect(),
        has_more_in_progress: in_progress.len() > MOST_LISTED,
        recent: runs::recently_ended(ctx, RECENT_RUNS)
            .await?
            .iter()
            .filter(|run| !is_listed(run))
            .map(views::run)
            .collect(),
        has_services: catalogue::any(ctx).await?,
        has_workspaces: workspaces::any(ctx).await?,
    };
    visitor.show(Section::Inbox, page::render, &model).await
}
