//! A workspace's repository, opened for writing branches and pull requests.

use lockhouse_domain::{Error, ErrorKind, Result};
use lockhouse_execution::{Heads, Mirror};
use lockhouse_kernel::sql;

use super::{
    forges::{Repo, State},
    sync::{fetch_branch, graph_at, unreadable},
};
use crate::{
    Infra,
    workspaces::{self, Workspace},
};

pub(crate) struct Remote {
    pub mirror: Mirror,
    /// As they were when it was opened.
    heads: Heads,
    repo: Option<Repo>,
    /// It pushes with the forge's token, and not with the workspace's own.
    pub is_lent: bool,
}

impl Remote {
    /// A forge's token pushes only where the forge lends it.
    pub async fn open(infra: &Infra, workspace: &Workspace) -> Result<Self> {
        if !workspace.has_repository() {
            return Err(Error::conflict(format!("{} has no repository", workspace.name)));
        }
        let repo = infra.forges.find(&workspace.repo);
        let is_lent = repo.as_ref().is_some_and(|repo| repo.forge.config.lend_token);
        let own = workspaces::credential::of(infra.kernel.vault(), workspace)?.filter(|_| !is_lent);
        let source = infra.forges.source(&workspace.repo, None, own).await.map_err(unreadable)?;
        let mirror = infra.executor.mirror_to_push(source).await.map_err(unreadable)?;
        Ok(Self { heads: mirror.heads().await.map_err(unreadable)?, mirror, repo, is_lent })
    }

    pub fn head_of(&self, branch: &str) -> Option<&str> {
        self.heads.of(Some(branch)).map(|(_, commit)| commit)
    }

    pub fn base_branch(&self, workspace: &Workspace) -> Result<String> {
        let found = self.heads.of(workspace.branch.as_deref()).map(|(name, _)| name.to_owned());
        found.ok_or_else(|| Error::conflict(format!("{} follows no branch of its repository", workspace.name)))
    }

    /// Returns the branch's newest commit.
    pub async fn fetch(&self, branch: &str) -> Result<String> {
        fetch_branch(&self.mirror, &self.heads, branch).await
    }

    /// The other workspaces on this one's branch whose code includes any of those files.
    pub async fn others_running(&self, infra: &Infra, own: &Workspace, paths: &[String]) -> Result<Vec<Workspace>> {
        let (branch, address) = (self.base_branch(own)?, infra.forges.address(&own.repo));
        let query = sql("SELECT * FROM workspaces WHERE id <> $1 AND sandbox IS NULL ORDER BY name").bind(&own.id);
        let mut others: Vec<Workspace> = query.all(infra.kernel.db()).await?;
        others.retain(|it| {
            infra.forges.address(&it.repo) == address && self.base_branch(it).is_ok_and(|it| it == branch)
        });
        if others.is_empty() {
            return Ok(others);
        }
        let graph = graph_at(&self.mirror, &self.fetch(&branch).await?).await?;
        let watches =
            |it: &Workspace| it.automation.watched().is_ok_and(|watched| paths.iter().any(|it| watched.is_match(it)));
        others.retain(|it| graph.touches(&it.dir, paths) || watches(it));
        Ok(others)
    }

    fn repo(&self) -> Result<&Repo> {
        self.repo.as_ref().ok_or_else(|| Error::conflict("the server no longer knows this repository's forge"))
    }

    /// Opens the branch's pull request or rewrites its description. Returns its number and address, if there is a forge.
    pub async fn keep_pull(
        &self,
        known: Option<(i64, String)>,
        branch: &str,
        base: &str,
        title: &str,
        text: &str,
    ) -> Result<Option<(i64, String)>> {
        let Some(host) = self.repo.as_ref().map(Repo::host) else { return Ok(None) };
        let known = match known {
            Some(known) => Some(known),
            // An earlier attempt may have got this far.
            None => host
                .open_pulls()
                .await?
                .into_iter()
                .find(|it| it.branch == branch && !it.is_fork)
                .map(|it| (it.number, it.url)),
        };
        match known {
            Some(known) => host.set_description(known.0, text).await.map(|()| Some(known)),
            None => host.open_pull(branch, base, title, text).await.map(|it| Some((it.number, it.url))),
        }
    }

    pub async fn pull_state(&self, number: i64) -> Result<State> {
        match self.repo()?.host().pull(number).await {
            Err(error) if error.kind == ErrorKind::NotFound => Ok(State::Closed),
            found => found.map(|facts| facts.state),
        }
    }

    pub async fn close_pull(&self, number: i64) -> Result<()> {
        if self.pull_state(number).await? == State::Open {
            self.repo()?.host().close_pull(number).await
        } else {
            Ok(())
        }
    }

    /// Only that commit is merged. Returns the commit that the merge made.
    pub async fn merge_pull(&self, number: i64, commit: &str) -> Result<Option<String>> {
        let host = self.repo()?.host();
        let mut outcome = host.merge_pull(number, commit).await;
        // After a push, a forge takes a moment to work out whether it can merge.
        for _ in 0..5 {
            if !outcome
                .as_ref()
                .is_err_and(|error| error.message.contains("try again") || error.message.contains("Try again"))
            {
                break;
            }
            tokio::time::sleep(std::time::Duration::from_secs(1)).await;
            outcome = host.merge_pull(number, commit).await;
        }
        match (host.pull(number).await, outcome) {
            (Ok(facts), _) if facts.state == State::Merged => Ok(facts.merge_commit),
            (_, Ok(())) => Ok(None),
            (_, Err(error)) => Err(Error::conflict(format!("the forge did not merge it: {error}"))
                .hint("see what it lacks on the forge, and merge it there")),
        }
    }
}
