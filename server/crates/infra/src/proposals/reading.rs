use lockhouse_domain::{Error, ProposalId, Result, WorkspaceName};
use lockhouse_kernel::{Ctx, Permission, db::Sql};

use super::{Kind, Proposal, Status, merging::ask_again, store};
use crate::workspaces;

/// Signalled when the proposal changes.
pub fn topic(id: &ProposalId) -> String {
    id.to_string()
}

pub async fn get(ctx: &Ctx, id: &ProposalId) -> Result<Proposal> {
    let proposal = store::get(ctx, ctx.db(), id).await?;
    ctx.authorize(Permission::Read, &proposal.service)?;
    Ok(proposal)
}

fn readable(ctx: &Ctx) -> Sql {
    ctx.scope(Permission::Read).limit(store::select_where(), "w.service")
}

/// The open ones first, and then the newest.
pub async fn list(ctx: &Ctx, workspace: Option<&WorkspaceName>, limit: i64) -> Result<Vec<Proposal>> {
    listed(ctx, readable(ctx), workspace, limit).await
}

/// Upgrades have pages of their own, and a campaign's would crowd out the rest.
pub async fn without_upgrades(ctx: &Ctx, workspace: Option<&WorkspaceName>, limit: i64) -> Result<Vec<Proposal>> {
    listed(ctx, readable(ctx).push(" AND kind <> 'upgrade'"), workspace, limit).await
}

async fn listed(ctx: &Ctx, query: Sql, workspace: Option<&WorkspaceName>, limit: i64) -> Result<Vec<Proposal>> {
    if let Some(name) = workspace {
        workspaces::get(ctx, name).await?;
    }
    let query = query.push_if(" AND w.name = ", workspace);
    let query =
        query.push(" ORDER BY CASE WHEN status IN ('preparing', 'open') THEN 0 ELSE 1 END, proposal.created_at DESC");
    store::all(ctx, ctx.db(), query.push_bind(" LIMIT ", limit.clamp(1, 1_000))).await
}

/// Those that name this grant or operation as a lead.
pub async fn after(ctx: &Ctx, id: &str) -> Result<Vec<Proposal>> {
    let query = readable(ctx).push_bind(" AND status IN ('open', 'merged') AND leads LIKE ", format!("%{id}%"));
    store::all(ctx, ctx.db(), query.push(" ORDER BY proposal.created_at LIMIT 50")).await
}

/// Says why not, without an entry in the audit trail.
pub fn may_merge(ctx: &Ctx, proposal: &Proposal) -> Result<()> {
    ctx.check(Permission::Apply, &proposal.service)?;
    let sets_variables = proposal.content.as_ref().is_some_and(|it| !it.revision.draft.variables.is_empty());
    if proposal.kind == Kind::Upgrade || proposal.kind == Kind::Drift && sets_variables {
        ctx.check(Permission::Manage, &proposal.service)?;
    }
    let id = &proposal.id;
    match proposal.status {
        Status::Open if proposal.kind == Kind::Upgrade && proposal.migration().is_none() => {
            Err(Error::conflict(format!("the new engine cannot plan the code of {id}"))
                .hint(format!("change what is not resolved, then {}", ask_again(proposal))))
        }
        Status::Open => Ok(()),
        Status::Preparing => Err(Error::conflict(format!("{id} is still being prepared"))
            .hint(format!("wait for it: lockhouse proposal show {id}"))),
        Status::Preview => Err(Error::conflict(format!("{id} is only a preview"))
            .hint(format!("push it first: lockhouse proposal open {id}"))),
        Status::Empty | Status::Failed => Err(Error::conflict(format!("{id} has nothing to merge"))),
        ended => Err(Error::conflict(format!("{id} is {ended} already"))),
    }
}
