//! The repositories that workspaces and meshes follow.

use lockhouse_domain::{Error, RepositoryId, Result, Secret, ServiceId, Time, WorkspaceName, random_word, word_enum};
use lockhouse_kernel::{Audit, Ctx, Permission, Tx, Vault, config::ForgeKind, db::Conn, sql};

use super::{pulls, sync::Sync};
use crate::{
    Infra,
    workspaces::{OnPush, Workspace},
};

word_enum! {
    /// Where a pull request's report goes.
    pub enum ReportPlace {
        Description = "description",
        Comment = "comment",
    }
}

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Repository {
    pub id: RepositoryId,
    pub address: String,
    pub report: ReportPlace,
    sealed_secret: Vec<u8>,
    pub(super) created_at: Time,
    pub(super) due_at: Time,
    pub synced_at: Option<Time>,
    pub error: Option<String>,
    pub hook_checked_at: Option<Time>,
    pub hook_error: Option<String>,
}

pub struct Listed {
    pub repository: Repository,
    /// `None` for a plain remote, which is polled.
    pub forge: Option<ForgeKind>,
    /// Those that the caller may read.
    pub workspaces: Vec<WorkspaceName>,
    pub can_manage: bool,
}

#[derive(sqlx::FromRow)]
pub(super) struct Follower {
    #[sqlx(flatten)]
    pub workspace: Workspace,
    pub head: Option<String>,
}

fn context(id: &RepositoryId) -> String {
    format!("{id} webhook secret")
}

impl Repository {
    pub(super) fn secret(&self, vault: &Vault) -> Result<Secret> {
        vault.open_secret(&context(&self.id), &self.sealed_secret)
    }
}

pub(super) async fn find<'a>(conn: impl Into<Conn<'a>>, id: &RepositoryId) -> Result<Option<Repository>> {
    sql("SELECT * FROM repositories WHERE id = $1").bind(id).optional(conn).await
}

pub(super) async fn get<'a>(conn: impl Into<Conn<'a>>, id: &RepositoryId) -> Result<Repository> {
    find(conn, id)
        .await?
        .ok_or_else(|| Error::not_found(format_args!("repository {id}")).hint("see them: lockhouse repo list"))
}

pub(super) async fn followers<'a>(conn: impl Into<Conn<'a>>, id: &RepositoryId) -> Result<Vec<Follower>> {
    let query =
        sql("SELECT workspaces.*, head FROM followers JOIN workspaces ON id = workspace_id WHERE repository_id = $1");
    let mut found: Vec<Follower> = query.bind(id).all(conn).await?;
    found.sort_by(|a, b| a.workspace.name.cmp(&b.workspace.name));
    Ok(found)
}

/// Has the repository looked at no later than `at`.
pub(super) async fn look_by(tx: &mut Tx, id: &RepositoryId, at: Time) -> Result<()> {
    sql("UPDATE repositories SET due_at = $1 WHERE id = $2 AND due_at > $1")
        .bind(at)
        .bind(id)
        .execute(&mut *tx)
        .await?;
    tx.enqueue_at(&Sync { repository: id.clone() }, at).await
}

/// Returns the id that it has, if it is known already.
async fn add(tx: &mut Tx, infra: &Infra, address: &str) -> Result<RepositoryId> {
    let new = RepositoryId::random();
    sql("INSERT INTO repositories (id, address, report, sealed_secret, created_at, due_at) VALUES ($1, $2, $3, $4, $5, $5)
         ON CONFLICT (address) DO UPDATE SET address = $2 RETURNING id")
    .bind(&new).bind(address).bind(ReportPlace::Description).bind(infra.kernel.vault().seal(&context(&new), random_word(48).as_bytes())).bind(tx.now())
    .scalar(tx).await
}

/// Ties a workspace to its repository, if it wants anything of it. `afresh` forgets the last commit that it saw.
pub(crate) async fn follow(tx: &mut Tx, infra: &Infra, workspace: &Workspace, afresh: bool) -> Result<()> {
    let (automation, address) = (&workspace.automation, infra.forges.address(&workspace.repo));
    let is_wanted = match infra.forges.find(&workspace.repo) {
        _ if !workspace.has_repository() => false,
        Some(_) => {
            automation.on_push != OnPush::Nothing || automation.plan_pull_requests || automation.apply_before_merge
        }
        None => automation.on_push != OnPush::Nothing && infra.kernel.config().git.poll,
    };
    if afresh || !is_wanted {
        sql("DELETE FROM followers WHERE workspace_id = $1").bind(&workspace.id).execute(&mut *tx).await?;
    }
    if !is_wanted {
        return Ok(());
    }
    let id = add(tx, infra, &address).await?;
    let link = sql(
        "INSERT INTO followers (workspace_id, repository_id) VALUES ($1, $2) ON CONFLICT (workspace_id) DO UPDATE SET repository_id = $2",
    );
    link.bind(&workspace.id).bind(&id).execute(&mut *tx).await?;
    look_by(tx, &id, tx.now()).await
}

/// At start, the forges may have changed and webhooks have been missed.
pub(crate) async fn reconcile(infra: &Infra) -> Result<()> {
    #[derive(sqlx::FromRow)]
    struct Row {
        #[sqlx(flatten)]
        workspace: Workspace,
        address: Option<String>,
    }
    let mut tx = Ctx::system(&infra.kernel, None).begin().await?;
    let query = sql("SELECT workspaces.*, address FROM workspaces LEFT JOIN followers ON workspace_id = workspaces.id
         LEFT JOIN repositories ON repositories.id = repository_id WHERE sandbox IS NULL");
    let is_polling = infra.kernel.config().git.poll;
    for Row { workspace, address } in query.all(&mut tx).await? {
        if address != Some(infra.forges.address(&workspace.repo))
            || !is_polling && infra.forges.find(&workspace.repo).is_none()
        {
            follow(&mut tx, infra, &workspace, false).await?;
        }
    }
    for address in super::meshes::addresses(infra) {
        add(&mut tx, infra, &address).await?;
    }
    sql("UPDATE pull_requests SET comments_as_of = NULL WHERE is_open").execute(&mut tx).await?;
    for id in sql("UPDATE repositories SET hook_checked_at = NULL RETURNING id").column::<RepositoryId>(&mut tx).await?
    {
        look_by(&mut tx, &id, infra.kernel.now()).await?;
    }
    tx.commit_bookkeeping().await
}

/// Those with a workspace that the caller may read.
pub async fn list(ctx: &Ctx, infra: &Infra) -> Result<Vec<Listed>> {
    let links = sql("SELECT repository_id, name, service FROM followers JOIN workspaces ON id = workspace_id");
    let mut links: Vec<(RepositoryId, WorkspaceName, ServiceId)> = links.all(ctx.db()).await?;
    links.sort();
    let listed = |repository: Repository| {
        let own = &links[links.partition_point(|link| link.0 < repository.id)
            ..links.partition_point(|link| link.0 <= repository.id)];
        Listed {
            forge: infra.forges.find(&repository.address).map(|found| found.forge.config.kind),
            workspaces: own
                .iter()
                .filter(|(.., service)| ctx.can(Permission::Read, service))
                .map(|(_, name, _)| name.clone())
                .collect(),
            can_manage: own.iter().any(|(.., service)| ctx.can(Permission::Manage, service)),
            repository,
        }
    };
    let mut all: Vec<_> = sql("SELECT * FROM repositories")
        .all(ctx.db())
        .await?
        .into_iter()
        .map(listed)
        .filter(|it| !it.workspaces.is_empty())
        .collect();
    all.sort_by(|a, b| a.repository.address.cmp(&b.repository.address));
    Ok(all)
}

/// It takes `permission` on any of the repository's workspaces.
async fn begin(ctx: &Ctx, id: &RepositoryId, permission: Permission, action: &'static str) -> Result<(Tx, Audit)> {
    let mut tx = ctx.begin().await?;
    let (repository, followers) = (get(&mut tx, id).await?, followers(&mut tx, id).await?);
    let service = followers.iter().map(|it| &it.workspace.service).max_by_key(|service| ctx.can(permission, service));
    let service = service.ok_or_else(|| Error::not_found(format_args!("repository {id}")))?;
    ctx.authorize(permission, service)?;
    Ok((tx, Audit::new(action, id).service(service).with("address", repository.address)))
}

pub async fn set_report_place(ctx: &Ctx, id: &RepositoryId, place: ReportPlace) -> Result<()> {
    let (mut tx, entry) = begin(ctx, id, Permission::Manage, "repository.updated").await?;
    sql("UPDATE repositories SET report = $1 WHERE id = $2").bind(place).bind(id).execute(&mut tx).await?;
    for pull in pulls::store::open_in(&mut tx, id).await? {
        super::report(&mut tx, &pull.id).await?;
    }
    tx.commit(entry.with("report", place)).await
}

/// Looks now, and checks the webhook too.
pub async fn refresh(ctx: &Ctx, id: &RepositoryId) -> Result<()> {
    let (mut tx, entry) = begin(ctx, id, Permission::Plan, "repository.refreshed").await?;
    sql("UPDATE repositories SET hook_checked_at = NULL WHERE id = $1").bind(id).execute(&mut tx).await?;
    look_by(&mut tx, id, ctx.now()).await?;
    tx.commit(entry).await
}
