//! From a wish for a proposal, through the run that writes it, to its content.

use lockhouse_domain::{Error, ProposalId, Result, WorkspaceId, WorkspaceName, text};
use lockhouse_execution::{Planned, Task, rewrite::Choice};
use lockhouse_kernel::{Ctx, Kernel, Permission, Tx, db::Conn};

use super::{Content, Kind, Proposal, Request, Status, ending, publishing::publish, store};
use crate::{
    drift,
    runs::{self, Cause, NewRun, Options, Order, Run},
    workspaces::{self, Workspace},
};

const MOST_CHOICES: usize = 2_000;

/// With no choices, all drift is kept. A workspace has one open proposal for drift, which this updates.
pub async fn fix_drift(ctx: &Ctx, name: &WorkspaceName, choices: Vec<Choice>) -> Result<Proposal> {
    let workspace = workspaces::authorized(ctx, ctx.db(), name, Permission::Plan).await?;
    if choices.len() > MOST_CHOICES {
        return Err(Error::invalid("choices", format!("a proposal takes at most {MOST_CHOICES} choices")));
    }
    for choice in &choices {
        text::line("address", &choice.address, 1_000)?;
        choice.attribute.iter().try_for_each(|name| text::line("attribute", name, 200).map(drop))?;
    }
    drift::refuse_unknown(ctx, &workspace, &choices.iter().map(|it| it.address.clone()).collect::<Vec<_>>()).await?;
    let mut tx = ctx.begin().await?;
    let open = open_for_drift(ctx, (&mut tx).into(), &workspace.id).await?;
    let proposal = start(&mut tx, &workspace, Kind::Drift, Request { choices, ..Request::default() }, open).await?;
    tx.commit_bookkeeping().await?;
    Ok(proposal)
}

pub(crate) async fn open_for_drift(ctx: &Ctx, conn: Conn<'_>, workspace: &WorkspaceId) -> Result<Option<Proposal>> {
    let query =
        store::select_where().push_bind(" kind = 'drift' AND status IN ('preparing', 'open') AND w.id = ", workspace);
    Ok(store::all(ctx, conn, query).await?.pop())
}

/// Brings the open proposal up to date with newer drift, or with `may_open` starts one. Says whether it did.
pub(crate) async fn follow_drift(tx: &mut Tx, workspace: &Workspace, may_open: bool) -> Result<bool> {
    let open = open_for_drift(&tx.ctx().clone(), (&mut *tx).into(), &workspace.id).await?;
    if open.is_none() && !may_open || !workspace.has_repository() {
        return Ok(false);
    }
    let request = open.as_ref().map(|it| it.request.clone()).unwrap_or_default();
    start(tx, workspace, Kind::Drift, request, open).await.map(|_| true)
}

pub(super) async fn start(
    tx: &mut Tx,
    workspace: &Workspace,
    kind: Kind,
    request: Request,
    open: Option<Proposal>,
) -> Result<Proposal> {
    if workspace.sandbox.is_some() {
        return Err(Error::conflict(format!("{} is a sandbox, and gets no proposals", workspace.name)));
    }
    if !workspace.has_repository() {
        let name = &workspace.name;
        return Err(Error::conflict(format!("{name} has no repository to push a proposal to")).hint(format!(
            "change the code where it is kept, or connect it: lockhouse workspace update {name} --repo URL"
        )));
    }
    let (ctx, id) = (tx.ctx().clone(), open.as_ref().map_or_else(ProposalId::random, |it| it.id.clone()));
    let message = format!("Write and prove {id}");
    let new = NewRun { plan_only: true, options: Options { message, ..Options::default() } };
    let run = match ctx.person() {
        Some(_) => runs::enqueue(tx, workspace, new, Cause::Proposal).await?,
        None => runs::place(tx, workspace, Order::by(&ctx, new, Cause::Proposal)).await?,
    };
    let earlier = open.as_ref().map(|it| it.run_id.clone());
    let (content, pushed, is_current, created_at) =
        open.map_or((None, None, false, ctx.now()), |it| (it.content, it.pushed, it.is_current, it.created_at));
    let mut proposal = Proposal {
        id,
        workspace_id: workspace.id.clone(),
        workspace: workspace.name.clone(),
        service: workspace.service.clone(),
        kind,
        status: Status::Preparing,
        sealed_request: Vec::new(),
        request,
        author_id: run.author_id,
        author: run.author,
        created_at,
        run_id: run.id,
        sealed_content: None,
        pushed,
        is_current,
        note: String::new(),
        merge_run_id: None,
        ended_by: None,
        updated_at: ctx.now(),
        content,
    };
    store::save(tx, &mut proposal).await?;
    if let Some(earlier) = earlier {
        let earlier = runs::store::get(&mut *tx, &earlier).await?;
        runs::withdraw(tx, earlier, "the proposal was asked for again").await?;
    }
    let Request { choices, imports, is_distinct, .. } = &proposal.request;
    let addresses: Vec<_> = imports.iter().map(|it| &it.address).collect();
    let entry = proposal.entry("proposal.requested").with("choices", choices).with("imports", addresses);
    tx.audit(entry.with("distinct", is_distinct).with("run", &proposal.run_id));
    Ok(proposal)
}

/// Pushes a preview.
pub async fn open(ctx: &Ctx, id: &ProposalId) -> Result<Proposal> {
    let mut tx = ctx.begin().await?;
    let mut proposal = store::get(ctx, &mut tx, id).await?;
    ctx.authorize(Permission::Plan, &proposal.service)?;
    if proposal.status != Status::Preview {
        return Err(Error::conflict(format!("{id} is {}, and no preview", proposal.status)));
    }
    if proposal.content.as_ref().is_some_and(|it| !it.revision.draft.variables.is_empty()) {
        ctx.authorize(Permission::Manage, &proposal.service)?;
        proposal.request.may_set_variables = true;
    }
    (proposal.status, proposal.request.is_preview) = (Status::Preparing, false);
    store::save(&mut tx, &mut proposal).await?;
    publish(&mut tx, id).await?;
    tx.commit(proposal.entry("proposal.accepted")).await?;
    Ok(proposal)
}

fn waiting_for(run: &Run) -> lockhouse_kernel::db::Sql {
    store::select_where().push_bind(" status = 'preparing' AND proposal.run_id = ", &run.id)
}

/// What a run does besides planning.
pub(crate) async fn task(kernel: &Kernel, run: &Run) -> Result<Task> {
    let proposal = match run.cause {
        Cause::DriftCheck => return Ok(Task::Check),
        Cause::ListTypes => return Ok(Task::ListTypes),
        Cause::Proposal => store::all(&Ctx::system(kernel, None), kernel.db(), waiting_for(run)).await?.pop(),
        _ => None,
    };
    Ok(proposal.map_or(Task::Plan, |it| match it.kind {
        Kind::Drift => Task::Fix(it.request.choices),
        Kind::Import => Task::Import(it.request.imports),
        // It takes another engine too, so `upgrade::assignment` gives its task.
        Kind::Upgrade => Task::Plan,
    }))
}

pub(crate) async fn planned(tx: &mut Tx, run: &Run, planned: &Planned) -> Result<()> {
    super::import::keep_types(tx, run, &planned.types).await?;
    let (ctx, Some(proposed)) = (tx.ctx().clone(), planned.proposed.clone()) else { return Ok(()) };
    let Some(mut proposal) = store::all(&ctx, &mut *tx, waiting_for(run)).await?.pop() else { return Ok(()) };
    let workspace = workspaces::store::by_id(&mut *tx, &run.workspace_id).await?;
    let leads = if proposal.kind == Kind::Drift {
        drift::leads(&ctx, (&mut *tx).into(), &workspace).await?
    } else {
        Vec::new()
    };
    // An upgrade may have nothing to write, and still change the engine and the state.
    let switches = proposed.migration.is_some()
        && proposal.request.upgrade.as_ref().is_some_and(|step| {
            step.from != step.to || crate::upgrades::engine_of(&workspace).as_ref() != Some(&step.to)
        });
    let is_empty = proposed.revision.draft.is_empty() && !switches;
    let earlier = proposal.content.as_ref().map(|it| it.choices.clone()).filter(|it| *it != proposal.request.choices);
    if let (true, Some(choices), Some(first)) = (is_empty, earlier, proposed.revision.unresolved.first()) {
        // Other choices that lead nowhere do not cost the proposal.
        let note = format!(
            "It stays as it was. {}: {}",
            format!("{}.{}", first.address, first.attribute).trim_end_matches('.'),
            first.reason
        );
        (proposal.status, proposal.note, proposal.request.choices) = (Status::Open, note, choices);
        store::save(tx, &mut proposal).await?;
        return publish(tx, &proposal.id).await;
    }
    proposal.is_current = false;
    proposal.content = Some(Content {
        revision: proposed.revision,
        choices: proposal.request.choices.clone(),
        diffs: proposed.diffs,
        base: run.commit.as_ref().map(|commit| commit.sha.clone()).unwrap_or_default(),
        proved_by: run.id.clone(),
        variables_version: run.basis.as_ref().map_or(0, |basis| basis.variables_version),
        settings_version: run.basis.as_ref().map_or(0, |basis| basis.settings_version),
        migration: proposed.migration,
        counts: planned.summary.counts,
        leads,
        at: ctx.now(),
    });
    if is_empty {
        let note = if planned.summary.resources.is_empty() && proposal.kind == Kind::Drift {
            "Nothing has drifted."
        } else if proposal.migration().is_some() {
            "The workspace is on that version already."
        } else {
            "Nothing could be written."
        };
        return ending::end(tx, &mut proposal, Status::Empty, note).await;
    }
    store::save(tx, &mut proposal).await?;
    publish(tx, &proposal.id).await
}

/// For a run that has failed or was stopped. What is pushed already stays open.
pub(crate) async fn run_stopped(tx: &mut Tx, run: &Run) -> Result<()> {
    let Some(mut proposal) = store::all(&tx.ctx().clone(), &mut *tx, waiting_for(run)).await?.pop() else {
        return Ok(());
    };
    // The failure's own words are sealed, and stay with the run.
    let note = format!("Its run {}.", if run.status == runs::Status::Failed { "failed" } else { "was stopped" });
    if proposal.pushed.is_none() {
        return ending::end(tx, &mut proposal, Status::Failed, &note).await;
    }
    (proposal.status, proposal.note) = (Status::Open, format!("It could not be updated. {note}"));
    store::save(tx, &mut proposal).await?;
    publish(tx, &proposal.id).await
}
