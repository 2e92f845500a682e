//! One proposal, and the wizard that starts an import.

use std::time::Duration;

use axum::{
    extract::State,
    response::{IntoResponse, Redirect},
};
use lockhouse_app::{
    Counts, Form, ProposalStatus, ProposalSummary, Section,
    pages::{import as wizard, proposal as page},
};
use lockhouse_domain::{Error, ProposalId, Result, WorkspaceName};
use lockhouse_infra::{
    proposals::{self, Kind, Proposal, Request, Status, import},
    runs, workspaces,
};
use lockhouse_kernel::{Ctx, Permission};

use super::{
    drift::{lead, place},
    views,
};
use crate::{
    App, Fields, PageResult, Param, Posted, Routes, Visitor,
    pages::{live, permit},
};

const LARGEST_FORM: usize = 1 << 20;
/// Less than a request may take.
const WAIT_FOR_TYPES: Duration = Duration::from_secs(25);

pub fn router() -> Routes {
    Routes::new()
        .page("/proposals/{proposal}", show)
        .page("/proposals/{proposal}/events", events)
        .page("/proposals/{proposal}/pull-request", pull_request)
        .form("/proposals/{proposal}/open", open)
        .form("/proposals/{proposal}/merge", merge)
        .form("/proposals/{proposal}/close", close)
        .page("/workspaces/{workspace}/import", import_form)
        .upload("/workspaces/{workspace}/import", LARGEST_FORM, start_import)
}

pub(super) fn summary(it: &Proposal) -> ProposalSummary {
    ProposalSummary {
        id: it.id.to_string(),
        title: it.title(),
        workspace: it.workspace.to_string(),
        status: match it.status {
            Status::Preparing => ProposalStatus::Preparing,
            Status::Preview => ProposalStatus::Preview,
            Status::Open => ProposalStatus::Open,
            Status::Merged => ProposalStatus::Merged,
            Status::Closed => ProposalStatus::Closed,
            Status::Empty => ProposalStatus::Empty,
            Status::Failed => ProposalStatus::Failed,
        },
        is_verified: it.is_verified(),
        author: it.author.clone(),
        created_at: it.created_at.as_millis(),
    }
}

async fn model(ctx: &Ctx, id: &ProposalId, form: Form) -> Result<page::Model> {
    let found = proposals::get(ctx, id).await?;
    let merge_run = match &found.merge_run_id {
        Some(id) => Some(views::run(&runs::get(ctx, id).await?)),
        None => None,
    };
    let mut model = page::Model {
        proposal: summary(&found),
        is_import: found.kind == Kind::Import,
        upgrade: found.request.upgrade.as_ref().map(|step| page::Upgrade {
            from: step.from.to_string(),
            to: step.to.to_string(),
            has_plan: found.migration().is_some(),
        }),
        failure: runs::get(ctx, &found.run_id).await?.failure.map(|it| (it.message, it.next_step)),
        run: found.run_id.to_string(),
        branches: found.pushed.as_ref().map(|it| (it.branch.clone(), it.base_branch.clone())),
        pull_number: found.pull().map(|(number, _)| *number),
        also_changes: found.also_changes().iter().map(ToString::to_string).collect(),
        merge_run,
        updated_at: found.updated_at.as_millis(),
        form,
        plan: permit(ctx.check(Permission::Plan, &found.service)),
        merge: permit(proposals::may_merge(ctx, &found)),
        note: found.note,
        ..page::Model::default()
    };
    let Some(content) = found.content else { return Ok(model) };
    let item = |address: String, attribute: String, text, at: Option<_>| {
        let subject = if attribute.is_empty() { address } else { format!("{address}.{attribute}") };
        page::Item { subject, text, place: at.map(place) }
    };
    let (revision, [add, change, destroy]) =
        (content.revision, [content.counts.add, content.counts.change, content.counts.destroy].map(|n| n as usize));
    model.proof = Some((content.proved_by.to_string(), Counts { add, change, destroy }));
    model.files = content.diffs.into_iter().collect();
    model.variables =
        revision.draft.variables.into_iter().map(|it| (it.name, Some(it.value).filter(|_| !it.is_sensitive))).collect();
    model.edits = revision
        .edits
        .into_iter()
        .map(|it| item(it.address, it.attribute, format!("It {}", it.what), Some(it.place)))
        .collect();
    model.unresolved =
        revision.unresolved.into_iter().map(|it| item(it.address, it.attribute, it.reason, it.place)).collect();
    model.leads = content.leads.into_iter().map(lead).collect();
    Ok(model)
}

async fn show(visitor: Visitor, Param(id): Param<ProposalId>) -> PageResult {
    visitor.show(Section::Infrastructure, page::render, &model(&visitor.ctx, &id, Form::default()).await?).await
}

async fn events(visitor: Visitor, Param(id): Param<ProposalId>) -> PageResult {
    live::statuses(visitor, proposals::topic(&id), move |ctx| {
        let id = id.clone();
        async move { Ok(model(&ctx, &id, Form::default()).await?.live_status()) }
    })
    .await
}

async fn pull_request(visitor: Visitor, Param(id): Param<ProposalId>) -> PageResult {
    super::lead_to(proposals::get(&visitor.ctx, &id).await?.pull().map(|(_, url)| url.as_str()))
}

/// `outcome` is the page to go on to.
async fn answer(visitor: &Visitor, id: &ProposalId, outcome: Result<String>) -> PageResult {
    match outcome {
        Ok(path) => Ok(Redirect::to(&path).into_response()),
        Err(error) => {
            let model = model(&visitor.ctx, id, Fields::default().refused(&error)).await?;
            visitor.show_refused(&error, Section::Infrastructure, page::render, &model).await
        }
    }
}

fn path_of(proposal: Proposal) -> String {
    format!("/proposals/{}", proposal.id)
}

async fn open(visitor: Visitor, Param(id): Param<ProposalId>, _: Posted) -> PageResult {
    answer(&visitor, &id, proposals::open(&visitor.ctx, &id).await.map(path_of)).await
}

async fn close(visitor: Visitor, Param(id): Param<ProposalId>, _: Posted) -> PageResult {
    answer(&visitor, &id, proposals::close(&visitor.ctx, &id).await.map(path_of)).await
}

async fn merge(
    visitor: Visitor,
    State(app): State<App>,
    Param(id): Param<ProposalId>,
    Posted(form): Posted,
) -> PageResult {
    let seen = form.filled("proved_by").map(str::parse).transpose()?;
    match proposals::merge(&visitor.ctx, &app.infra, &id, seen).await {
        Ok(run) => visitor.done(&format!("/runs/{}", run.id), "Merged. This run plans the branch with it.").await,
        Err(error) => answer(&visitor, &id, Err(error)).await,
    }
}

async fn wizard_model(ctx: &Ctx, name: &WorkspaceName, form: Form) -> Result<wizard::Model> {
    let workspace = workspaces::get(ctx, name).await?;
    Ok(wizard::Model {
        head: views::head(&workspace),
        types: import::types(ctx, name).await?,
        most_objects: import::MOST_OBJECTS,
        form,
        plan: permit(ctx.check(Permission::Plan, &workspace.service)),
    })
}

async fn import_form(
    visitor: Visitor,
    Param(name): Param<WorkspaceName>,
    crate::Asked(query): crate::Asked,
) -> PageResult {
    let mut wanted = Vec::new();
    if let Some(run) = query.optional("run")?
        && let Some(found) = runs::interruption(&visitor.ctx, &run).await?
    {
        wanted.extend(found.to_import().iter().map(|it| format!("{} {}", it.address, it.id)));
    }
    if let Some(earlier) = query.optional("proposal")? {
        let imports = proposals::get(&visitor.ctx, &earlier).await?.request.imports;
        wanted.extend(imports.iter().map(|it| format!("{} {}", it.address, it.id)));
    }
    let form = Form::default().with("objects", wanted.join("\n"));
    visitor.show(Section::Infrastructure, wizard::render, &wizard_model(&visitor.ctx, &name, form).await?).await
}

async fn start_import(visitor: Visitor, Param(name): Param<WorkspaceName>, Posted(form): Posted) -> PageResult {
    let ctx = &visitor.ctx;
    let outcome = match form.is_checked("list_types") {
        true => read_types(ctx, &name).await.map(|()| None),
        false => async { import::create(ctx, &name, request_from(&form)?).await.map(Some) }.await,
    };
    match outcome {
        Ok(Some(proposal)) => Ok(Redirect::to(&path_of(proposal)).into_response()),
        Ok(None) => {
            visitor.show(Section::Infrastructure, wizard::render, &wizard_model(ctx, &name, form.typed()).await?).await
        }
        Err(error) => {
            visitor
                .show_refused(
                    &error,
                    Section::Infrastructure,
                    wizard::render,
                    &wizard_model(ctx, &name, form.refused(&error)).await?,
                )
                .await
        }
    }
}

fn request_from(form: &Fields) -> Result<Request> {
    let file = form.file("upload").map_or(Ok(""), |file| str::from_utf8(&file.bytes));
    let file = file.map_err(|_| Error::invalid("upload", "the file is not UTF-8 text"))?;
    let list = format!("{}\n{}", form.get("objects"), lockhouse_domain::text::without_bom(file));
    let imports = import::parse_list(form.filled("type"), list.trim_start_matches('\n'))?;
    Ok(Request { imports, is_preview: true, is_distinct: form.is_checked("distinct"), ..Request::default() })
}

async fn read_types(ctx: &Ctx, name: &WorkspaceName) -> Result<()> {
    let id = import::list_types(ctx, name).await?.id;
    let mut changes = runs::subscribe(ctx, &id);
    let ended = async {
        loop {
            match runs::get(ctx, &id).await? {
                run if run.status.is_moving() => changes.changed().await,
                run => return run.failure.map_or(Ok(()), |it| Err(Error::conflict(it.message).hint(it.next_step))),
            }
        }
    };
    let slow = || {
        Error::conflict("the types are still being read")
            .hint("open this page again in a minute, or write the type yourself")
    };
    tokio::time::timeout(WAIT_FOR_TYPES, ended).await.unwrap_or_else(|_| Err(slow()))
}
