//! Proposals: of drift, of imports and of upgrades.

use axum::{Json, extract::State};
use lockhouse_api::{proposals as wire, runs::RunDetail};
use lockhouse_domain::{ProposalId, Result, WorkspaceName};
use lockhouse_execution::rewrite::{Choice, Edited, HeldVariable, Unresolved, Wanted};
use lockhouse_infra::{
    proposals::{self, Proposal, Request, Status, import},
    runs,
};
use lockhouse_kernel::Ctx;
use tokio::time::{Instant, timeout_at};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    Created, Reply, created,
    drift::{lead, place},
    extract::{Input, Query, field, optional, page_size, wait},
    runs::{detail, failure},
};
use crate::{App, Caller, Param};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_proposals))
        .routes(routes!(get_proposal))
        .routes(routes!(fix_drift))
        .routes(routes!(create_import))
        .routes(routes!(get_resource_types, list_resource_types))
        .routes(routes!(open_proposal))
        .routes(routes!(merge_proposal))
        .routes(routes!(close_proposal))
}

/// List proposals, the open ones first and then the newest
#[utoipa::path(get, path = "/api/v1/proposals", tag = "proposals", params(wire::ProposalFilter), responses((status = OK, body = Vec<wire::Proposal>)))]
async fn list_proposals(
    Caller(ctx): Caller,
    State(app): State<App>,
    Query(filter): Query<wire::ProposalFilter>,
) -> Reply<Vec<wire::Proposal>> {
    let found =
        proposals::list(&ctx, optional("workspace", filter.workspace)?.as_ref(), page_size(filter.limit)).await?;
    Ok(Json(found.into_iter().map(|it| proposal(&app, it)).collect()))
}

/// Show a proposal
#[utoipa::path(get, path = "/api/v1/proposals/{proposal}", tag = "proposals", params(("proposal" = String, Path), wire::ProposalQuery),
    responses((status = OK, body = wire::Proposal)))]
async fn get_proposal(
    Caller(ctx): Caller,
    State(app): State<App>,
    Param(id): Param<ProposalId>,
    Query(query): Query<wire::ProposalQuery>,
) -> Reply<wire::Proposal> {
    let deadline = Instant::now() + wait(query.wait)?.unwrap_or_default();
    let mut changes = ctx.kernel().signals().subscribe(proposals::topic(&id));
    loop {
        let found = proposals::get(&ctx, &id).await?;
        let more = app.shutdown.run_until_cancelled(timeout_at(deadline, changes.changed()));
        if found.status != Status::Preparing || !matches!(more.await, Some(Ok(()))) {
            return Ok(Json(with_failure(&ctx, &app, found).await?));
        }
    }
}

/// Write drift back to the code, as the workspace's one open proposal for drift
#[utoipa::path(post, path = "/api/v1/workspaces/{workspace}/drift/fix", tag = "proposals", params(("workspace" = String, Path)),
    request_body = wire::DriftFix, responses((status = CREATED, body = wire::Proposal)))]
async fn fix_drift(
    Caller(ctx): Caller,
    State(app): State<App>,
    Param(name): Param<WorkspaceName>,
    Input(fix): Input<wire::DriftFix>,
) -> Created<wire::Proposal> {
    let choice = |it: wire::DriftChoice| {
        Ok(Choice { treatment: field("treatment", &it.treatment)?, address: it.address, attribute: it.attribute })
    };
    let choices = fix.choices.into_iter().map(choice).collect::<Result<_>>()?;
    created(proposal(&app, proposals::fix_drift(&ctx, &name, choices).await?))
}

/// Write the code that imports objects
#[utoipa::path(post, path = "/api/v1/workspaces/{workspace}/imports", tag = "proposals", params(("workspace" = String, Path)),
    request_body = wire::NewImport, responses((status = CREATED, body = wire::Proposal)))]
async fn create_import(
    Caller(ctx): Caller,
    State(app): State<App>,
    Param(name): Param<WorkspaceName>,
    Input(new): Input<wire::NewImport>,
) -> Created<wire::Proposal> {
    let listed = import::parse_list(new.kind.as_deref(), &new.list.unwrap_or_default())?;
    let imports = new.objects.into_iter().map(|it| Wanted { address: it.address, id: it.id }).chain(listed).collect();
    let request = Request { imports, is_preview: new.preview, is_distinct: new.distinct, ..Request::default() };
    created(proposal(&app, import::create(&ctx, &name, request).await?))
}

/// List the resource types of the workspace's providers, as they were last read
#[utoipa::path(get, path = "/api/v1/workspaces/{workspace}/resource-types", tag = "proposals", params(("workspace" = String, Path)),
    responses((status = OK, body = Vec<String>)))]
async fn get_resource_types(Caller(ctx): Caller, Param(name): Param<WorkspaceName>) -> Reply<Vec<String>> {
    Ok(Json(import::types(&ctx, &name).await?))
}

/// Queue a run that reads the resource types of the workspace's providers
#[utoipa::path(post, path = "/api/v1/workspaces/{workspace}/resource-types", tag = "proposals", params(("workspace" = String, Path)),
    responses((status = CREATED, body = RunDetail)))]
async fn list_resource_types(Caller(ctx): Caller, Param(name): Param<WorkspaceName>) -> Created<RunDetail> {
    created(detail(&ctx, import::list_types(&ctx, &name).await?).await?)
}

/// Push a preview
#[utoipa::path(post, path = "/api/v1/proposals/{proposal}/open", tag = "proposals", params(("proposal" = String, Path)),
    responses((status = OK, body = wire::Proposal)))]
async fn open_proposal(
    Caller(ctx): Caller,
    State(app): State<App>,
    Param(id): Param<ProposalId>,
) -> Reply<wire::Proposal> {
    Ok(Json(proposal(&app, proposals::open(&ctx, &id).await?)))
}

/// Merge a proposal, and queue the run that follows
#[utoipa::path(post, path = "/api/v1/proposals/{proposal}/merge", tag = "proposals", params(("proposal" = String, Path)),
    request_body = wire::Merge, responses((status = CREATED, body = RunDetail)))]
async fn merge_proposal(
    Caller(ctx): Caller,
    State(app): State<App>,
    Param(id): Param<ProposalId>,
    Input(merge): Input<wire::Merge>,
) -> Created<RunDetail> {
    created(
        detail(&ctx, proposals::merge(&ctx, &app.infra, &id, optional("proved_by", merge.proved_by)?).await?).await?,
    )
}

/// Close a proposal, and remove its branch
#[utoipa::path(post, path = "/api/v1/proposals/{proposal}/close", tag = "proposals", params(("proposal" = String, Path)),
    responses((status = OK, body = wire::Proposal)))]
async fn close_proposal(
    Caller(ctx): Caller,
    State(app): State<App>,
    Param(id): Param<ProposalId>,
) -> Reply<wire::Proposal> {
    Ok(Json(proposal(&app, proposals::close(&ctx, &id).await?)))
}

async fn with_failure(ctx: &Ctx, app: &App, found: Proposal) -> Result<wire::Proposal> {
    Ok(wire::Proposal { failure: runs::get(ctx, &found.run_id).await?.failure.map(failure), ..proposal(app, found) })
}

pub(super) fn proposal(app: &App, found: Proposal) -> wire::Proposal {
    let page = format!("{}/proposals/{}", app.public_url, found.id);
    let (url, verified, title) =
        (found.pull().map_or(page, |(_, url)| url.clone()), found.is_verified(), found.title());
    let (proved_by, also_changes) =
        (found.proved_by().map(ToString::to_string), found.also_changes().iter().map(ToString::to_string).collect());
    let (revision, diffs, leads) = found.content.map(|it| (it.revision, it.diffs, it.leads)).unwrap_or_default();
    let unresolved = |it: Unresolved| wire::Unresolved {
        address: it.address,
        attribute: it.attribute,
        reason: it.reason,
        place: place(it.place),
    };
    let edit = |it: Edited| wire::Edit {
        address: it.address,
        attribute: it.attribute,
        what: it.what,
        place: place(Some(it.place)),
    };
    let variable =
        |it: HeldVariable| wire::ProposedVariable { name: it.name, value: Some(it.value).filter(|_| !it.is_sensitive) };
    wire::Proposal {
        id: found.id.to_string(),
        branch: found.pushed.filter(|_| found.status != Status::Empty).map(|it| it.0.branch),
        url,
        verified,
        unresolved: revision.unresolved.into_iter().map(unresolved).collect(),
        workspace: found.workspace.to_string(),
        kind: found.kind.to_string(),
        status: found.status.to_string(),
        title,
        note: found.note,
        author: found.author,
        created_at: found.created_at.into(),
        run: found.run_id.to_string(),
        proved_by,
        also_changes,
        failure: None,
        merge_run: found.merge_run_id.map(|id| id.to_string()),
        edits: revision.edits.into_iter().map(edit).collect(),
        files: diffs.into_iter().map(|(path, diff)| wire::FileDiff { path, diff }).collect(),
        variables: revision.draft.variables.into_iter().map(variable).collect(),
        leads: leads.into_iter().map(lead).collect(),
        upgrade: found.request.upgrade.as_ref().map(super::upgrades::step),
    }
}
