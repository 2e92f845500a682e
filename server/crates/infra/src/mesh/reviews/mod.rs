//! What a pull request would do to a mesh: the findings that it brings, and the difference in what Istio renders.

mod linting;
mod text;

use std::time::Duration;

use lockhouse_domain::{Error, ErrorKind, PullId, Result, Time};
use lockhouse_execution::{Mirror, ModuleFile};
use lockhouse_kernel::{
    Ctx, Json, Permission,
    config::{LintedFolder, Mesh, MeshInstall},
    sql,
};
use lockhouse_mesh_rules::{Finding, diff::ObjectChange};
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::{
    install::{self, Earlier, Installation, Tools},
    is_within, named,
};
use crate::{
    Infra,
    vcs::{self, pulls::Facts, unreadable},
};

pub(crate) const UNTOUCHED: &str = "Nothing of the mesh is touched";
/// Less than a job may take.
const TIME_LIMIT: Duration = Duration::from_secs(45);

/// A pull request, and the parts of the mesh that lie in its repository.
pub(crate) struct Proposed<'a> {
    pub commit: &'a str,
    /// The newest commit of its base branch.
    pub base: &'a str,
    pub is_fork: bool,
    pub linted: Vec<&'a LintedFolder>,
    pub install: Option<&'a MeshInstall>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Review {
    pub lint: Option<Lint>,
    pub upgrade: Option<Difference>,
    /// Why a part could not be judged. Each fails the review.
    pub errors: Vec<String>,
    pub notes: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Lint {
    pub objects: usize,
    /// Those that the base branch does not have.
    pub findings: Vec<Finding>,
    pub earlier_findings: usize,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Difference {
    pub from_version: Option<String>,
    pub version: String,
    pub changes: Vec<ObjectChange>,
}

#[derive(sqlx::FromRow)]
pub struct Listed {
    pub pull_id: PullId,
    pub facts: Json<Facts>,
    pub git_commit: String,
    /// `None` if it touches nothing of the mesh.
    pub headline: Option<String>,
    pub has_failed: bool,
    pub reviewed_at: Time,
}

const SELECT: &str = "SELECT pull_id, facts, git_commit, headline, has_failed, reviewed_at
                      FROM mesh_reviews JOIN pull_requests ON id = pull_id WHERE mesh = $1";

fn context(mesh: &Mesh, pull: &PullId) -> String {
    format!("review of {pull} for the mesh {}", mesh.name)
}

/// Those of open pull requests that touch the mesh, newest first.
pub async fn list(ctx: &Ctx, name: &str) -> Result<Vec<Listed>> {
    ctx.authorize(Permission::Read, &named(ctx, name)?.service)?;
    sql(SELECT)
        .bind(name)
        .push(" AND is_open AND headline IS NOT NULL ORDER BY reviewed_at DESC LIMIT 200")
        .all(ctx.db())
        .await
}

/// Each of the mesh's repositories that cannot be followed, and why.
pub async fn unreadable_repositories(ctx: &Ctx, infra: &Infra, name: &str) -> Result<Vec<(String, String)>> {
    let mesh = named(ctx, name)?;
    ctx.authorize(Permission::Read, &mesh.service)?;
    vcs::following_errors(infra, mesh).await
}

pub async fn get(ctx: &Ctx, name: &str, pull: &PullId) -> Result<(Listed, Review)> {
    let mesh = named(ctx, name)?;
    ctx.authorize(Permission::Read, &mesh.service)?;
    let listed = sql(SELECT).bind(name).push_bind(" AND pull_id = ", pull).optional(ctx.db()).await?;
    let listed = listed
        .ok_or_else(|| Error::not_found(format_args!("a review of {pull}")).hint("see them: lockhouse mesh reviews"))?;
    let sealed = sql("SELECT sealed FROM mesh_reviews WHERE mesh = $1 AND pull_id = $2").bind(name).bind(pull);
    Ok((listed, ctx.kernel().vault().open_json(&context(mesh, pull), &sealed.scalar::<Vec<u8>>(ctx.db()).await?)?))
}

pub(crate) async fn is_current(ctx: &Ctx, mesh: &Mesh, pull: &PullId, commit: &str, base: &str) -> Result<bool> {
    let query =
        sql("SELECT mesh FROM mesh_reviews WHERE mesh = $1 AND pull_id = $2 AND git_commit = $3 AND base_commit = $4");
    query.bind(&mesh.name).bind(pull).bind(commit).bind(base).exists(ctx.db()).await
}

pub(crate) async fn comment_of(ctx: &Ctx, mesh: &Mesh, pull: &PullId) -> Result<Option<i64>> {
    let query = sql("SELECT comment_id FROM mesh_reviews WHERE mesh = $1 AND pull_id = $2").bind(&mesh.name).bind(pull);
    Ok(query.column::<Option<i64>>(ctx.db()).await?.pop().flatten())
}

pub(crate) async fn save(
    ctx: &Ctx,
    mesh: &Mesh,
    pull: &PullId,
    proposed: &Proposed<'_>,
    review: &Review,
    comment: Option<i64>,
) -> Result<()> {
    sql("INSERT INTO mesh_reviews (pull_id, mesh, git_commit, base_commit, headline, has_failed, sealed, comment_id, reviewed_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) ON CONFLICT (pull_id, mesh) DO UPDATE
         SET git_commit = $3, base_commit = $4, headline = $5, has_failed = $6, sealed = $7, comment_id = $8, reviewed_at = $9")
    .bind(pull)
    .bind(&mesh.name)
    .bind(proposed.commit)
    .bind(proposed.base)
    .bind(review.headline())
    .bind(review.has_failed())
    .bind(ctx.kernel().vault().seal_json(&context(mesh, pull), review)?)
    .bind(comment)
    .bind(ctx.now())
    .execute(ctx.db())
    .await
    .map(drop)
}

/// Takes the repository's copy, to give it up before the slow part.
pub(crate) async fn make(
    ctx: &Ctx,
    infra: &Infra,
    mesh: &Mesh,
    proposed: &Proposed<'_>,
    mirror: Mirror,
) -> Result<Review> {
    let start = mirror.merge_base(proposed.base, proposed.commit).await.map_err(unreadable)?;
    let start = start.as_deref().unwrap_or(proposed.base);
    let changed = mirror.changed(start, proposed.commit).await.map_err(unreadable)?;
    let changed = changed.ok_or_else(|| Error::unavailable("the pull request's changes cannot be listed"))?;

    let mut review = Review::default();
    let manifests = linting::Manifests::read(infra, mesh, proposed, &mirror, &changed).await?;
    let mut sides = None;
    match proposed.install.filter(|it| changed.iter().any(|path| is_within(&it.dir, path))) {
        Some(_) if proposed.is_fork => {
            review.errors.push(
                "a fork's change to the installation is not rendered; push it to a branch of this repository"
                    .to_owned(),
            );
        }
        Some(it) => {
            let both = async {
                Ok::<_, Error>([
                    install::files_at(&mirror, it, start).await?,
                    install::files_at(&mirror, it, proposed.commit).await?,
                ])
            };
            match both.await {
                Err(error) if error.kind == ErrorKind::Invalid => review.errors.push(error.message),
                read => sides = Some(read?),
            }
        }
        None => {}
    }
    drop(mirror);

    let work = async {
        if let Some(manifests) = manifests {
            manifests.judge(ctx, mesh, proposed.is_fork, &mut review).await;
        }
        if let Some(sides) = sides {
            match difference(infra, sides, &mut review.notes).await {
                Ok(difference) => review.upgrade = Some(difference),
                Err(error) => review.errors.push(error.message),
            }
        }
    };
    if tokio::time::timeout(TIME_LIMIT, work).await.is_err() {
        review.errors.push("the review did not finish in 45 seconds; push again to repeat it".to_owned());
    }
    Ok(review)
}

async fn difference(
    infra: &Infra,
    [before, after]: [Vec<ModuleFile>; 2],
    notes: &mut Vec<String>,
) -> Result<Difference> {
    let tools = Tools { infra, cancel: &CancellationToken::new(), log: &|_| {} };
    let later = Installation::open(tools, after).await?.ok_or_else(install::missing_file)?;
    // A pull request that mends a broken base must be able to pass.
    let earlier = async {
        let Some(earlier) = Installation::open(tools, before).await? else { return Ok(None) };
        Earlier::of(&earlier).await.map(Some)
    };
    let earlier = earlier.await.unwrap_or_else(|error: Error| {
        notes.push(format!("the base branch cannot be rendered, so everything shows as added: {error}"));
        None
    });
    let changes = install::difference(earlier.as_ref(), &later).await?;
    Ok(Difference { from_version: earlier.map(|it| it.version), version: later.version().to_owned(), changes })
}
