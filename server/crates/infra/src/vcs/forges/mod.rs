//! The Git hosts of the configuration, behind one trait.

mod api;
mod github;
mod gitlab;

use std::sync::Arc;

use async_trait::async_trait;
use lockhouse_domain::{Error, Result, Secret, Time, word_enum};
use lockhouse_execution::{Credential, Failure, Source, class, is_local_repository};
use lockhouse_kernel::checkup::Check;
use lockhouse_kernel::{Kernel, config::ForgeKind};
use serde::{Deserialize, Serialize};
use url::Url;

pub(super) use self::api::{Forge, Repo};

/// One repository on a forge.
#[async_trait]
pub(super) trait Host: Send + Sync {
    async fn open_pulls(&self) -> Result<Vec<Facts>>;
    async fn pull(&self, number: i64) -> Result<Facts>;
    async fn open_pull(&self, branch: &str, base: &str, title: &str, text: &str) -> Result<Facts>;
    /// Fails if its newest commit is another.
    async fn merge_pull(&self, number: i64, commit: &str) -> Result<()>;
    async fn close_pull(&self, number: i64) -> Result<()>;
    /// By someone who may write to the repository, with no objection standing.
    async fn is_approved(&self, pull: &Facts) -> Result<bool>;
    async fn set_description(&self, number: i64, text: &str) -> Result<()>;
    async fn comments(&self, number: i64) -> Result<Vec<Comment>>;
    /// Returns its id.
    async fn add_comment(&self, number: i64, text: &str) -> Result<i64>;
    async fn edit_comment(&self, number: i64, id: i64, text: &str) -> Result<()>;
    async fn set_status(&self, commit: &str, status: &CommitStatus) -> Result<()>;
    /// The id and URL of each webhook.
    async fn hooks(&self) -> Result<Vec<(i64, String)>>;
    async fn add_hook(&self, url: &str, secret: &Secret) -> Result<()>;
    async fn remove_hook(&self, id: i64) -> Result<()>;
    /// Where Git finds a pull request's newest commit.
    fn reference(&self, number: i64) -> String;
    /// Whether saving this description would run commands as Lockhouse's account.
    fn runs_commands_in(&self, _description: &str) -> bool {
        false
    }
    /// Of a description or a comment, in bytes.
    fn longest_text(&self) -> usize;
}

word_enum! {
    pub enum State {
        Open = "open",
        Merged = "merged",
        Closed = "closed",
    }
}

/// What a forge says about a pull request.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Facts {
    pub number: i64,
    pub title: String,
    pub url: String,
    pub author: Account,
    pub state: State,
    pub commit: String,
    pub branch: String,
    pub base_branch: String,
    pub is_fork: bool,
    pub(super) merge_commit: Option<String>,
    pub(super) changed_at: String,
    /// These two are used only as they arrive.
    #[serde(skip)]
    pub(super) is_mergeable: bool,
    #[serde(skip)]
    pub(super) description: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Account {
    pub(super) id: i64,
    pub login: String,
}

pub(super) struct Comment {
    pub id: i64,
    pub author: Account,
    pub text: String,
    pub created_at: Option<Time>,
    pub is_edited: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Verdict {
    Success,
    Pending,
    Failure,
}

pub(super) struct CommitStatus {
    pub context: String,
    pub verdict: Verdict,
    pub description: String,
    pub url: String,
}

#[derive(Clone)]
pub(crate) struct Forges(Arc<[Arc<Forge>]>);

impl Forges {
    pub fn new(kernel: &Kernel) -> Result<Self> {
        kernel
            .config()
            .forges
            .iter()
            .map(|config| Forge::new(kernel, config).map(Arc::new))
            .collect::<Result<_>>()
            .map(Self)
    }

    pub(super) fn all(&self) -> &[Arc<Forge>] {
        &self.0
    }

    /// The narrowest forge that the address lies under.
    pub(super) fn find(&self, address: &str) -> Option<Repo> {
        let url = web_form(address)?;
        let found = self.0.iter().filter_map(|forge| Repo::under(forge, &url, !address.starts_with("http")));
        found.max_by_key(|repo| repo.forge.config.url.len())
    }

    /// Tries each forge's credentials on the first of `repositories` that it has.
    pub async fn checks(&self, repositories: &[String]) -> Vec<Check> {
        let check = async |forge: &Arc<Forge>| {
            let (url, mut found) = (&forge.config.url, repositories.iter().filter_map(|it| self.find(it)));
            match found.find(|repo| Arc::ptr_eq(&repo.forge, forge)) {
                Some(repo) => {
                    let hooks =
                        repo.host().hooks().await.map_err(|it| Error { message: format!("{}: {it}", repo.url), ..it });
                    Check::of("forge", hooks.map(|_| format!("{url} lets Lockhouse see the webhooks of {}", repo.path)))
                }
                None if forge.config.token.is_some() => {
                    Check::of("forge", forge.try_token().await.map(|()| format!("{url} accepts the token")))
                }
                None => Check::warning("forge", format!("the app on {url} cannot be tried until a workspace uses it")),
            }
        };
        let mut all = Vec::new();
        for forge in self.all() {
            all.push(check(forge).await);
        }
        all
    }

    pub fn is_on_one(&self, repo: &str) -> bool {
        self.find(repo).is_some()
    }

    /// One spelling for all the ways to name a repository.
    pub fn address(&self, repo: &str) -> String {
        self.find(repo).map_or_else(|| repo.trim_end_matches('/').to_owned(), |found| found.url.to_lowercase())
    }

    /// Whether the forge's token would show a workspace what it may not borrow that token to read.
    pub fn withholds_token(&self, repo: &str) -> bool {
        self.find(repo).is_some_and(|found| !found.forge.config.lend_token)
    }

    /// Lends the forge's credential where there is no other. Only an admin can have set a local path.
    pub async fn source(
        &self,
        repo: &str,
        branch: Option<String>,
        credential: Option<Credential>,
    ) -> Result<Source, Failure> {
        match self.find(repo).filter(|found| credential.is_none() && found.forge.config.lend_token) {
            Some(found) => Ok(Source { branch, ..found.source().await? }),
            None => Ok(Source {
                url: repo.to_owned(),
                branch,
                credential,
                allow_local: is_local_repository(repo),
                token_reach: None,
            }),
        }
    }
}

/// An address of any scheme as a URL.
fn web_form(address: &str) -> Option<Url> {
    match address.split_once(':') {
        _ if is_local_repository(address) => None,
        Some((host, path)) if !path.starts_with("//") => {
            Url::parse(&format!("ssh://{host}/{}", path.trim_start_matches('/'))).ok()
        }
        _ => Url::parse(address).ok(),
    }
}

impl Repo {
    pub fn host(&self) -> Box<dyn Host + '_> {
        match self.forge.config.kind {
            ForgeKind::GitHub | ForgeKind::Gitea => Box::new(github::GitHub(self)),
            ForgeKind::GitLab => Box::new(gitlab::GitLab(self)),
        }
    }

    pub async fn source(&self) -> Result<Source, Failure> {
        let token = self.token().await.map_err(|error| {
            Failure::new(class::REPOSITORY, error.message, "Ask an admin to check the forge's credentials.")
        })?;
        Ok(Source {
            url: format!("{}.git", self.url),
            branch: None,
            credential: Some(Credential::Token { username: None, token }),
            allow_local: false,
            // A submodule must not borrow it for another organization. The repository's own spelling is what Git compares.
            token_reach: self.url.get(..self.forge.address_length()).map(str::to_owned),
        })
    }
}

fn text(value: &serde_json::Value) -> String {
    value.as_str().unwrap_or_default().replace('\0', "")
}

impl Account {
    /// `key` is where the login is.
    fn read(user: &serde_json::Value, key: &str) -> Self {
        Self { id: user["id"].as_i64().unwrap_or(-1), login: text(&user[key]) }
    }
}

impl Comment {
    fn read(comment: &serde_json::Value, author: Account) -> Self {
        let [created_at, updated_at] = ["created_at", "updated_at"].map(|key| text(&comment[key]).parse::<Time>().ok());
        // GitLab stamps the two a moment apart.
        let is_edited =
            created_at.zip(updated_at).is_none_or(|(created, updated)| updated.since(created).as_secs() > 0);
        Self {
            id: comment["id"].as_i64().unwrap_or_default(),
            author,
            text: text(&comment["body"]),
            created_at,
            is_edited,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::web_form;

    #[test]
    fn every_remote_address_has_a_host_and_a_path() {
        for address in [
            "git@git.example.com:a/b.git",
            "ssh://git@git.example.com:22/a/b.git",
            "https://git.example.com/x/../a/b.git",
        ] {
            let url = web_form(address).unwrap();
            assert_eq!((url.host_str(), url.path()), (Some("git.example.com"), "/a/b.git"));
        }
        assert_eq!(web_form("/srv/a:b"), None);
    }
}
