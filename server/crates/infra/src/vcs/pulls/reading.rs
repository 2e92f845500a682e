use std::collections::HashMap;

use lockhouse_domain::{Error, PullId, Result, ServiceId};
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

pub(in crate::vcs) async fn touched(conn: Conn<'_>, pull: &Pull) -> Result<Vec<Touched>> {
    Ok(touched_by_each(conn, std::slice::from_ref(pull)).await?.pop().unwrap_or_default())
}

async fn touched_by_each(mut conn: Conn<'_>, pulls: &[Pull]) -> Result<Vec<Vec<Touched>>> {
    #[derive(sqlx::FromRow)]
    struct Link {
        pull_id: PullId,
        is_locked: bool,
        #[sqlx(flatten)]
        workspace: Workspace,
    }

    let query = sql("SELECT w.*, link.pull_id, held.pull_id IS NOT NULL AS is_locked
                     FROM pull_workspaces link JOIN workspaces w ON w.id = link.workspace_id
                     LEFT JOIN pull_locks held ON held.pull_id = link.pull_id AND held.workspace_id = w.id");
    let mut links: Vec<Link> =
        query.push_in(" WHERE link.pull_id", pulls.iter().map(|it| &it.id)).all(conn.lend()).await?;
    links.sort_by(|a, b| a.workspace.name.cmp(&b.workspace.name));
    let runs = store::newest_runs(conn, pulls).await?;
    let mut runs: HashMap<_, _> =
        runs.into_iter().map(|run| ((run.pull_id.clone(), run.workspace_id.clone()), run)).collect();
    let of_one = |pull: &Pull| {
        let after = pull.head.as_ref().filter(|_| pull.is_current()).map_or(i64::MAX, |head| head.after_run);
        let touched = |Link { pull_id, is_locked, workspace }| Touched {
            run: runs.remove(&(Some(pull_id), workspace.id.clone())).filter(|run| run.seq > after),
            is_locked,
            workspace,
        };
        links.extract_if(.., |link| link.pull_id == pull.id).map(touched).collect()
    };
    Ok(pulls.iter().map(of_one).collect())
}

async fn details(ctx: &Ctx, pulls: Vec<Pull>) -> Result<Vec<Detail>> {
    let mut all = touched_by_each(ctx.db().into(), &pulls).await?;
    all.iter_mut().for_each(|touched| touched.retain(|it| ctx.can(Permission::Read, &it.workspace.service)));
    runs::fill_in(ctx, all.iter_mut().flatten().filter_map(|it| it.run.as_mut()).collect()).await?;
    Ok(pulls.into_iter().zip(all).map(|(pull, touched)| Detail { pull, touched }).collect())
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
    Ok(details(ctx, vec![summary(ctx, id).await?]).await?.remove(0))
}

/// Those that touch a workspace that the caller may read: the open ones first, and of each the most recently changed.
pub async fn list(ctx: &Ctx) -> Result<Vec<Detail>> {
    let query = store::select_where()
        .push(" pull.id IN (SELECT pull_id FROM pull_workspaces JOIN workspaces ON workspaces.id = workspace_id WHERE");
    let query = ctx
        .scope(Permission::Read)
        .limit(query, "service")
        .push_bind(") ORDER BY pull.is_open DESC, pull.updated_at DESC LIMIT ", LISTED);
    details(ctx, query.all(ctx.db()).await?).await
}

/// For a workspace that the caller has been allowed to read.
pub async fn lock_on(ctx: &Ctx, workspace: &Workspace) -> Result<Option<Pull>> {
    store::holder(ctx.db(), &workspace.id).await
}
