//! The repositories of meshes: a merge starts an upgrade, and a pull request gets a review.

use lockhouse_domain::{PullId, Result, text::shortened};
use lockhouse_execution::Mirror;
use lockhouse_kernel::{Ctx, config::Mesh, jobs::Job, sql};
use serde::{Deserialize, Serialize};

use super::{
    forges::{CommitStatus, State, Verdict},
    pulls::{self, Pull},
    report::keep_comment,
    repositories::Repository,
    sync::{View, unreadable},
};
use crate::{
    Infra,
    mesh::{
        is_within,
        reviews::{self, Proposed},
        upgrades,
    },
};

#[derive(Serialize, Deserialize)]
pub(super) struct ReviewPull {
    pull: PullId,
    mesh: String,
}

impl Job for ReviewPull {
    const KIND: &'static str = "mesh.review";

    fn lane(&self) -> Option<String> {
        Some("mesh reviews".to_owned())
    }
}

fn addresses_of<'a>(infra: &'a Infra, mesh: &'a Mesh) -> impl Iterator<Item = String> + 'a {
    let is_followed = |repo: &&str| infra.kernel.config().git.poll || infra.forges.is_on_one(repo);
    mesh.repositories().filter(is_followed).map(|repo| infra.forges.address(repo))
}

/// The repositories that stay followed without any workspace.
pub(super) fn addresses(infra: &Infra) -> Vec<String> {
    infra.kernel.config().meshes.iter().flat_map(|mesh| addresses_of(infra, mesh)).collect()
}

/// Each repository of the mesh that cannot be followed, and why.
pub(crate) async fn following_errors(infra: &Infra, mesh: &Mesh) -> Result<Vec<(String, String)>> {
    let query = sql("SELECT address, error FROM repositories WHERE error IS NOT NULL AND");
    query.push_in(" address", addresses_of(infra, mesh)).all(infra.kernel.db()).await
}

/// An admin named this repository, so the forge's token reads it whether or not the forge lends that to workspaces.
pub(crate) async fn open_for_mesh(infra: &Infra, repo: &str) -> Result<Mirror> {
    let source = match infra.forges.find(repo) {
        Some(found) => found.source().await,
        None => infra.forges.source(repo, None, None).await,
    };
    infra.executor.mirror(source.map_err(unreadable)?).await.map_err(unreadable)
}

pub(super) async fn follow(
    ctx: &Ctx,
    infra: &Infra,
    repository: &Repository,
    view: &View,
    open: &[Pull],
) -> Result<()> {
    let is_here = |repo: &str| infra.forges.address(repo) == repository.address;
    for mesh in ctx.kernel().config().meshes.iter().filter(|mesh| mesh.repositories().any(is_here)) {
        for pull in open {
            let Some((_, base)) = view.heads.of(Some(&pull.facts.base_branch)) else { continue };
            if !reviews::is_current(ctx, mesh, &pull.id, &pull.facts.commit, base).await? {
                let mut tx = ctx.begin().await?;
                tx.enqueue(&ReviewPull { pull: pull.id.clone(), mesh: mesh.name.clone() }).await?;
                tx.commit_bookkeeping().await?;
            }
        }
        let Some(install) = mesh.install.as_ref().filter(|it| is_here(&it.repo)) else { continue };
        let Some((branch, commit)) = view.heads.of(install.branch.as_deref()) else { continue };
        let seen = upgrades::seen_commit(ctx, mesh).await?;
        if seen.as_deref() != Some(commit) {
            view.fetch_branch(branch).await?;
            let changed = match &seen {
                Some(seen) => view.mirror.changed(seen, commit).await.map_err(unreadable)?,
                None => None,
            };
            let is_touched = changed.is_none_or(|paths| paths.iter().any(|path| is_within(&install.dir, path)));
            upgrades::notice_push(ctx, mesh, seen.as_deref(), commit, is_touched).await?;
        }
    }
    Ok(())
}

/// The review is stored last, so that one that the forge did not get is made again.
pub(super) async fn review(ctx: Ctx, infra: Infra, job: ReviewPull) -> Result<()> {
    let mesh = ctx.kernel().config().meshes.iter().find(|it| it.name == job.mesh);
    let pull = pulls::store::find(ctx.db(), &job.pull).await?.filter(|it| it.facts.state == State::Open);
    let Some(((mesh, pull), repo)) =
        mesh.zip(pull.as_ref()).zip(pull.as_ref().and_then(|it| infra.forges.find(&it.address)))
    else {
        return Ok(());
    };
    let (facts, host, view) = (&pull.facts, repo.host(), View::of(open_for_mesh(&infra, &pull.address).await?).await?);
    let base = view.fetch_branch(&facts.base_branch).await?;
    if reviews::is_current(&ctx, mesh, &pull.id, &facts.commit, &base).await? {
        return Ok(());
    }
    view.mirror.fetch(&host.reference(facts.number), &facts.commit).await.map_err(unreadable)?;
    let is_here = |repo: &str| infra.forges.address(repo) == pull.address;
    let is_its_branch = |branch: Option<&str>| view.heads.of(branch).is_some_and(|(name, _)| name == facts.base_branch);
    let proposed = Proposed {
        commit: &facts.commit,
        base: &base,
        is_fork: facts.is_fork,
        linted: mesh.lint.iter().filter(|it| is_here(&it.repo)).collect(),
        install: mesh.install.as_ref().filter(|it| is_here(&it.repo) && is_its_branch(it.branch.as_deref())),
    };
    let review = reviews::make(&ctx, &infra, mesh, &proposed, view.mirror).await?;

    let page = format!("{}/mesh/{}/reviews/{}", infra.public_url, mesh.name, pull.id);
    let mut comment = reviews::comment_of(&ctx, mesh, &pull.id).await?;
    if review.headline().is_some() || comment.is_some() {
        let marker = format!("<!-- lockhouse:mesh:{}:{} -->", mesh.name, pull.id);
        let body = review.markdown(&mesh.name, &facts.commit, &page, host.longest_text() - marker.len() - 1);
        comment = Some(keep_comment(&*host, facts.number, comment, &marker, &body).await?);
    }
    let status = CommitStatus {
        context: format!("lockhouse/mesh/{}", mesh.name),
        verdict: if review.has_failed() { Verdict::Failure } else { Verdict::Success },
        description: shortened(&review.headline().unwrap_or_else(|| reviews::UNTOUCHED.to_owned()), 130),
        url: page,
    };
    host.set_status(&facts.commit, &status).await?;
    reviews::save(&ctx, mesh, &pull.id, &proposed, &review, comment).await
}
