//! GitHub, and Gitea, whose API follows it.

use std::collections::BTreeMap;

use async_trait::async_trait;
use lockhouse_domain::{Error, Result, Secret};
use lockhouse_kernel::config::ForgeKind;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Method;
use serde_json::{Value, json};

use super::{Account, Comment, CommitStatus, Facts, Host, Repo, State, Verdict, text};

pub(super) struct GitHub<'a>(pub &'a Repo);

impl GitHub<'_> {
    fn is_gitea(&self) -> bool {
        self.0.forge.config.kind == ForgeKind::Gitea
    }

    /// A member of the organization may still be one who can only read.
    async fn may_write(&self, login: &str) -> Result<bool> {
        let tail = format!("/collaborators/{}/permission", utf8_percent_encode(login, NON_ALPHANUMERIC));
        let answer = self.0.call(Method::GET, &tail, Value::Null).await?;
        Ok(matches!(answer["permission"].as_str(), Some("admin" | "write")))
    }
}

fn facts(pull: &Value) -> Result<Facts> {
    let (head, base) = (&pull["head"], &pull["base"]);
    let state = match pull["state"].as_str() {
        Some("open") => State::Open,
        _ if pull["merged"] == true || pull["merged_at"].is_string() => State::Merged,
        _ => State::Closed,
    };
    Ok(Facts {
        number: pull["number"]
            .as_i64()
            .ok_or_else(|| Error::unavailable("the forge answered with something other than a pull request"))?,
        title: text(&pull["title"]),
        url: text(&pull["html_url"]),
        author: Account::read(&pull["user"], "login"),
        state,
        commit: text(&head["sha"]),
        branch: text(&head["ref"]),
        base_branch: text(&base["ref"]),
        // A deleted fork has no repository. Gitea lets any reader push straight to a pull request's own reference.
        is_fork: !head["repo"]["id"].is_i64()
            || head["repo"]["id"] != base["repo"]["id"]
            || text(&head["ref"]).starts_with("refs/"),
        merge_commit: Some(text(&pull["merge_commit_sha"])).filter(|_| state == State::Merged),
        changed_at: text(&pull["updated_at"]),
        is_mergeable: pull["mergeable"] == true && pull["draft"] != true && pull["mergeable_state"] != "blocked",
        description: text(&pull["body"]),
    })
}

#[async_trait]
impl Host for GitHub<'_> {
    async fn open_pulls(&self) -> Result<Vec<Facts>> {
        self.0.list("/pulls?state=open").await?.iter().map(facts).collect()
    }

    async fn pull(&self, number: i64) -> Result<Facts> {
        facts(&self.0.call(Method::GET, &format!("/pulls/{number}"), Value::Null).await?)
    }

    async fn open_pull(&self, branch: &str, base: &str, title: &str, text: &str) -> Result<Facts> {
        facts(
            &self
                .0
                .call(Method::POST, "/pulls", json!({ "head": branch, "base": base, "title": title, "body": text }))
                .await?,
        )
    }

    async fn merge_pull(&self, number: i64, commit: &str) -> Result<()> {
        let (settings, tail) = (self.0.call(Method::GET, "", Value::Null).await?, format!("/pulls/{number}/merge"));
        if self.is_gitea() {
            let style = settings["default_merge_style"].as_str().unwrap_or("merge");
            return self.0.call(Method::POST, &tail, json!({ "Do": style, "head_commit_id": commit })).await.map(drop);
        }
        let ways =
            [("merge", "allow_merge_commit"), ("squash", "allow_squash_merge"), ("rebase", "allow_rebase_merge")];
        let way = ways.into_iter().find(|(_, setting)| settings[setting] != false).map_or("merge", |(way, _)| way);
        self.0.call(Method::PUT, &tail, json!({ "sha": commit, "merge_method": way })).await.map(drop)
    }

    async fn close_pull(&self, number: i64) -> Result<()> {
        self.0.call(Method::PATCH, &format!("/pulls/{number}"), json!({ "state": "closed" })).await.map(drop)
    }

    async fn is_approved(&self, pull: &Facts) -> Result<bool> {
        let mut latest = BTreeMap::new();
        for review in self.0.list(&format!("/pulls/{}/reviews", pull.number)).await? {
            // On a public repository, anyone can leave a review.
            let counts = review["official"] == true
                || matches!(review["author_association"].as_str(), Some("OWNER" | "MEMBER" | "COLLABORATOR"));
            let is_verdict = matches!(
                review["state"].as_str(),
                Some("APPROVED" | "CHANGES_REQUESTED" | "REQUEST_CHANGES" | "DISMISSED")
            );
            if counts && is_verdict && review["user"]["id"] != pull.author.id {
                latest.insert(review["user"]["id"].as_i64(), review);
            }
        }
        latest.retain(|_, review| review["dismissed"] != true && review["state"] != "DISMISSED");
        if latest.values().any(|review| review["state"] != "APPROVED") {
            return Ok(false);
        }
        for review in latest.values().filter(|review| review["commit_id"] == pull.commit) {
            if self.is_gitea() || self.may_write(&text(&review["user"]["login"])).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    async fn set_description(&self, number: i64, text: &str) -> Result<()> {
        self.0.call(Method::PATCH, &format!("/pulls/{number}"), json!({ "body": text })).await.map(drop)
    }

    async fn comments(&self, number: i64) -> Result<Vec<Comment>> {
        let listed = self.0.list(&format!("/issues/{number}/comments")).await?;
        Ok(listed.iter().map(|comment| Comment::read(comment, Account::read(&comment["user"], "login"))).collect())
    }

    async fn add_comment(&self, number: i64, text: &str) -> Result<i64> {
        Ok(self.0.call(Method::POST, &format!("/issues/{number}/comments"), json!({ "body": text })).await?["id"]
            .as_i64()
            .unwrap_or_default())
    }

    async fn edit_comment(&self, _number: i64, id: i64, text: &str) -> Result<()> {
        self.0.call(Method::PATCH, &format!("/issues/comments/{id}"), json!({ "body": text })).await.map(drop)
    }

    async fn set_status(&self, commit: &str, status: &CommitStatus) -> Result<()> {
        let state = match status.verdict {
            Verdict::Success => "success",
            Verdict::Pending => "pending",
            Verdict::Failure => "failure",
        };
        let body = json!({ "state": state, "context": status.context, "description": status.description, "target_url": status.url });
        self.0.call(Method::POST, &format!("/statuses/{commit}"), body).await.map(drop)
    }

    async fn hooks(&self) -> Result<Vec<(i64, String)>> {
        Ok(self
            .0
            .list("/hooks")
            .await?
            .iter()
            .map(|hook| (hook["id"].as_i64().unwrap_or_default(), text(&hook["config"]["url"])))
            .collect())
    }

    async fn add_hook(&self, url: &str, secret: &Secret) -> Result<()> {
        let mut hook =
            json!({ "active": true, "config": { "url": url, "content_type": "json", "secret": secret.expose() } });
        if self.is_gitea() {
            (hook["type"], hook["events"]) =
                (json!("gitea"), json!(["push", "pull_request", "pull_request_sync", "pull_request_comment"]));
        } else {
            (hook["name"], hook["events"]) = (json!("web"), json!(["push", "pull_request", "issue_comment"]));
        }
        self.0.call(Method::POST, "/hooks", hook).await.map(drop)
    }

    async fn remove_hook(&self, id: i64) -> Result<()> {
        self.0.call(Method::DELETE, &format!("/hooks/{id}"), Value::Null).await.map(drop)
    }

    fn reference(&self, number: i64) -> String {
        format!("refs/pull/{number}/head")
    }

    fn longest_text(&self) -> usize {
        65_536
    }
}
