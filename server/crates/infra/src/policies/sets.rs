//! A set is the policies in one folder of a repository, with a level and a reach.

use lockhouse_domain::{
    Error, Principal, Result, check_label,
    text::{self, quoted},
};
use lockhouse_execution::{Credential, Failure, check_branch, clean_directory};
use lockhouse_kernel::{Audit, Ctx, Json, Permission, Tx, db::Conn, sql};
use lockhouse_policy::{Files, is_policy_file};

use super::Level;
use crate::{
    Infra, Reach,
    workspaces::{Workspace, authorize_standing, credential},
};

const MOST_BYTES: usize = 4 << 20;
const MOST_OVERRIDERS: usize = 50;

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct PolicySet {
    pub name: String,
    pub level: Level,
    #[sqlx(flatten)]
    pub reach: Reach,
    pub repo: String,
    pub branch: Option<String>,
    pub dir: String,
    pub(crate) sealed_credential: Option<Vec<u8>>,
    pub overriders: Json<Vec<Principal>>,
    /// Owners cannot change what an admin has set for their service.
    pub by_admin: bool,
    pub updated_by: String,
}

pub struct NewPolicySet {
    pub name: String,
    pub level: Level,
    pub reach: Reach,
    pub repo: String,
    pub branch: Option<String>,
    pub dir: String,
    /// `None` keeps the stored one, if the repository stays on its server.
    pub credential: Option<Credential>,
    pub overriders: Vec<Principal>,
}

impl PolicySet {
    pub(crate) fn context(&self) -> String {
        format!("policy set {} credential", self.name)
    }

    pub fn can_change(&self, ctx: &Ctx) -> bool {
        self.reach.can_manage(ctx) && (ctx.is_admin() || !self.by_admin)
    }

    fn authorize(&self, ctx: &Ctx) -> Result<()> {
        self.reach.authorize(ctx, "a policy set")?;
        if self.by_admin { ctx.authorize_admin("change a policy set that an admin made") } else { Ok(()) }
    }

    /// The newest commit of its branch, and the policies there by their path in its folder.
    pub(super) async fn fetch(&self, infra: &Infra) -> Result<(String, Files), Failure> {
        let missing = |what: String| Failure::new(super::CLASS, what, "Check the set's repository, branch and folder.");
        let credential = credential::open(infra.kernel.vault(), &self.context(), self.sealed_credential.as_deref())
            .map_err(|error| missing(error.message))?;
        let mirror =
            infra.executor.mirror(infra.forges.source(&self.repo, self.branch.clone(), credential).await?).await?;
        let heads = mirror.heads().await?;
        let (branch, commit) = heads.of(self.branch.as_deref()).ok_or_else(|| {
            missing(format!("The repository has no branch {}.", self.branch.as_deref().unwrap_or("yet")))
        })?;
        mirror.fetch(&format!("refs/heads/{branch}"), commit).await?;
        let prefix = if self.dir == "." { String::new() } else { format!("{}/", self.dir) };
        let is_wanted = |path: &str| path.starts_with(&prefix) && is_policy_file(path);
        let snapshot = mirror.snapshot(commit, is_wanted).await?;
        if let Some(link) = snapshot.links.keys().find(|path| is_wanted(path)) {
            return Err(missing(format!("{} is a symbolic link, which a policy cannot be.", quoted(link))));
        }
        if !snapshot.left_out.is_empty() || snapshot.files.values().map(String::len).sum::<usize>() > MOST_BYTES {
            return Err(missing("The policies are larger than the limit of 4 MiB.".to_owned()));
        }
        if !snapshot.files.keys().any(|path| path.ends_with(".rego")) {
            return Err(missing(format!("The folder {} holds no .rego file.", quoted(&self.dir))));
        }
        Ok((
            commit.to_owned(),
            snapshot.files.into_iter().map(|(path, text)| (path[prefix.len()..].to_owned(), text)).collect(),
        ))
    }
}

pub(super) async fn all(conn: Conn<'_>) -> Result<Vec<PolicySet>> {
    let mut sets: Vec<PolicySet> = sql("SELECT * FROM policy_sets").all(conn).await?;
    sets.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(sets)
}

/// A set of the admins' that checks the workspace now, and would not after the change.
pub(crate) async fn escaped(conn: Conn<'_>, before: &Workspace, after: &Workspace) -> Result<Option<String>> {
    let is_escaped = |set: &PolicySet| set.by_admin && set.reach.covers(before) && !set.reach.covers(after);
    Ok(all(conn).await?.into_iter().find(is_escaped).map(|set| set.name))
}

async fn named(conn: Conn<'_>, name: &str) -> Result<Option<PolicySet>> {
    Ok(all(conn).await?.into_iter().find(|set| set.name == name))
}

pub async fn list(ctx: &Ctx) -> Result<Vec<PolicySet>> {
    Ok(all(ctx.db().into()).await?.into_iter().filter(|set| set.reach.is_visible(ctx)).collect())
}

/// Adds a set or replaces the one of its name. Its policies are tried first, since a broken set blocks every run.
pub async fn save(ctx: &Ctx, infra: &Infra, new: NewPolicySet) -> Result<PolicySet> {
    new.reach.authorize(ctx, "a policy set")?;
    if let Some(service) = &new.reach.service {
        // A policy reads all of every later plan, and can print it.
        let deed = "add a policy set, in a service whose owners must ask to read state";
        authorize_standing(ctx, ctx.db().into(), Permission::ReadState, service, deed).await?;
    }
    check_label("name", &new.name)?;
    let before = named(ctx.db().into(), &new.name).await?;
    before.iter().try_for_each(|before| before.authorize(ctx))?;
    let (repo, given) = credential::with_repository(ctx, &text::line("repo", &new.repo, 2_000)?, new.credential)?;
    new.branch.as_deref().map(check_branch).transpose()?;
    if new.overriders.len() > MOST_OVERRIDERS {
        return Err(Error::invalid("overriders", format!("name at most {MOST_OVERRIDERS} people and groups")));
    }
    let mut set = PolicySet {
        sealed_credential: before
            .filter(|before| credential::same_server(&before.repo, &repo))
            .and_then(|before| before.sealed_credential),
        name: new.name,
        level: new.level,
        reach: new.reach,
        repo,
        branch: new.branch,
        dir: clean_directory(&new.dir).map_err(|error| error.field("dir"))?,
        overriders: Json(new.overriders),
        by_admin: ctx.is_admin(),
        updated_by: ctx.actor_name().to_owned(),
    };
    if let Some(given) = given {
        set.sealed_credential = Some(credential::seal(ctx.kernel().vault(), &set.context(), given)?);
    }
    let (_, files) = set.fetch(infra).await.map_err(|failure| Error::invalid("repo", failure.message))?;
    let tried = infra.evaluator.evaluate(files, b"{}", serde_json::json!({})).await;
    tried.map_err(|cause| {
        Error::invalid("dir", format!("the policies fail on an empty plan: {}", text::shortened(&cause, 2_000)))
    })?;

    let mut tx = ctx.begin().await?;
    set.reach.check(&mut tx).await?;
    take_away(&mut tx, &set.name).await?;
    sql("INSERT INTO policy_sets (name, level, service, environment, repo, branch, dir, sealed_credential, overriders, by_admin, updated_by)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)")
    .bind(&set.name).bind(set.level).bind(&set.reach.service).bind(&set.reach.environment).bind(&set.repo).bind(&set.branch).bind(&set.dir)
    .bind(&set.sealed_credential).bind(&set.overriders).bind(set.by_admin).bind(&set.updated_by)
    .execute(&mut tx).await?;
    // Otherwise a plan that already waits would get past it.
    set.reach.limit(sql("UPDATE workspaces SET policies_version = policies_version + 1")).execute(&mut tx).await?;
    tx.commit(entry("policy_set.saved", &set)).await?;
    Ok(set)
}

async fn take_away(tx: &mut Tx, name: &str) -> Result<Option<PolicySet>> {
    let Some(set) = named((&mut *tx).into(), name).await? else { return Ok(None) };
    set.authorize(tx.ctx())?;
    sql("DELETE FROM policy_sets WHERE name = $1").bind(name).execute(tx).await?;
    Ok(Some(set))
}

pub async fn delete(ctx: &Ctx, name: &str) -> Result<()> {
    let mut tx = ctx.begin().await?;
    let missing =
        || Error::not_found(format_args!("the policy set {}", quoted(name))).hint("see them: lockhouse policy list");
    let set = take_away(&mut tx, name).await?.ok_or_else(missing)?;
    tx.commit(entry("policy_set.deleted", &set)).await
}

fn entry(action: &'static str, set: &PolicySet) -> Audit {
    set.reach
        .entry(action, &set.name)
        .with("level", set.level)
        .with("repo", &set.repo)
        .with("branch", &set.branch)
        .with("dir", &set.dir)
        .with("overriders", &*set.overriders)
}
