use lockhouse_domain::{Error, PullId, Result, ServiceId, WorkspaceId};
use lockhouse_kernel::{Ctx, Permission, db::Conn, sql};

use super::{Pull, store};
use crate::{
    runs::{self, Run},
    workspaces::Workspace,
};

const LISTED: i64 = 100;

pub struct Touched {
    pub workspace: Workspace,
    /// The newest for the newest commit, or for the merge.
    pub run: Option<Run>,
    /// This pull request holds its lock.
    pub is_locked: bool,
}

pub struct Detail {
    pub pull: Pull,
    /// Those that the caller may read.
    pub touched: Vec<Touched>,
}

pub(in crate::vcs) async fn touched(mut conn: Conn<'_>, pull: &Pull) -> Result<Vec<Touched>> {
    let workspaces =
        sql("SELECT * FROM workspaces WHERE id IN (SELECT workspace_id FROM pull_workspaces WHERE pull_id = $1)");
    let mut workspaces: Vec<Workspace> = workspaces.bind(&pull.id).all(conn.lend()).await?;
    workspaces.sort_by(|a, b| a.name.cmp(&b.name));
    let locked: Vec<WorkspaceId> =
        sql("SELECT workspace_id FROM pull_locks WHERE pull_id = $1").bind(&pull.id).column(conn.lend()).await?;
    let after = pull.head.as_ref().filter(|_| pull.is_current()).map_or(i64::MAX, |head| head.after_run);
    let runs = store::runs_of(conn, &pull.id, after).await?;
    let touched = |workspace: Workspace| Touched {
        run: runs.iter().find(|run| run.workspace_id == workspace.id).cloned(),
        is_locked: locked.contains(&workspace.id),
        workspace,
    };
    Ok(workspaces.into_iter().map(touched).collect())
}

async fn detail(ctx: &Ctx, pull: Pull) -> Result<Detail> {
    let mut touched = touched(ctx.db().into(), &pull).await?;
    touched.retain(|it| ctx.can(Permission::Read, &it.workspace.service));
    for it in &mut touched {
        it.run = match it.run.take() {
            Some(run) => Some(runs::shown(ctx, run).await?),
            None => None,
        };
    }
    Ok(Detail { pull, touched })
}

/// Whoever may read any of a repository's workspaces may see its pull requests.
pub async fn summary(ctx: &Ctx, id: &PullId) -> Result<Pull> {
    let pull = store::get(ctx.db(), id).await?;
    let services =
        sql("SELECT DISTINCT service FROM followers JOIN workspaces ON id = workspace_id WHERE repository_id = $1");
    let services: Vec<ServiceId> = services.bind(&pull.repository_id).column(ctx.db()).await?;
    let service = services.iter().max_by_key(|service| ctx.can(Permission::Read, service));
    ctx.authorize(Permission::Read, service.ok_or_else(|| Error::not_found(format_args!("pull request {id}")))?)
        .map(|()| pull)
}

pub async fn get(ctx: &Ctx, id: &PullId) -> Result<Detail> {
    detail(ctx, summary(ctx, id).await?).await
}

/// Those that touch a workspace that the caller may read: the open ones first, and of each the most recently changed.
pub async fn list(ctx: &Ctx) -> Result<Vec<Detail>> {
    let query = store::select_where()
        .push(" pull.id IN (SELECT pull_id FROM pull_workspaces JOIN workspaces ON workspaces.id = workspace_id WHERE");
    let query = ctx
        .scope(Permission::Read)
        .limit(query, "service")
        .push_bind(") ORDER BY pull.is_open DESC, pull.updated_at DESC LIMIT ", LISTED);
    let mut all = Vec::new();
    for pull in query.all(ctx.db()).await? {
        all.push(detail(ctx, pull).await?);
    }
    Ok(all)
}

/// For a workspace that the caller has been allowed to read.
pub async fn lock_on(ctx: &Ctx, workspace: &Workspace) -> Result<Option<Pull>> {
    store::holder(ctx.db(), &workspace.id).await
}
