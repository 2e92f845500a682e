//! GitLab, where a pull request is a merge request and a comment is a note.

use async_trait::async_trait;
use lockhouse_domain::{Error, Result, Secret};
use reqwest::Method;
use serde_json::{Value, json};

use super::{Account, Comment, CommitStatus, Facts, Host, Repo, State, Verdict, text};

pub(super) struct GitLab<'a>(pub &'a Repo);

fn facts(request: &Value) -> Result<Facts> {
    let state = match request["state"].as_str() {
        Some("merged") => State::Merged,
        Some("closed") => State::Closed,
        _ => State::Open,
    };
    // A fast-forward merge makes no commit of its own.
    let merged_as = ["merge_commit_sha", "squash_commit_sha", "sha"].into_iter().find_map(|key| request[key].as_str());
    let is_doubtful = request["detailed_merge_status"].as_str().is_some_and(|status| status != "mergeable");
    Ok(Facts {
        number: request["iid"]
            .as_i64()
            .ok_or_else(|| Error::unavailable("the forge answered with something other than a merge request"))?,
        title: text(&request["title"]),
        url: text(&request["web_url"]),
        author: Account::read(&request["author"], "username"),
        state,
        commit: text(&request["sha"]),
        branch: text(&request["source_branch"]),
        base_branch: text(&request["target_branch"]),
        is_fork: !request["source_project_id"].is_i64() || request["source_project_id"] != request["target_project_id"],
        merge_commit: merged_as.filter(|_| state == State::Merged).map(str::to_owned),
        changed_at: text(&request["updated_at"]),
        is_mergeable: request["has_conflicts"] == false && request["draft"] != true && !is_doubtful,
        description: text(&request["description"]),
    })
}

#[async_trait]
impl Host for GitLab<'_> {
    async fn open_pulls(&self) -> Result<Vec<Facts>> {
        self.0.list("/merge_requests?state=opened").await?.iter().map(facts).collect()
    }

    async fn pull(&self, number: i64) -> Result<Facts> {
        facts(&self.0.call(Method::GET, &format!("/merge_requests/{number}"), Value::Null).await?)
    }

    async fn open_pull(&self, branch: &str, base: &str, title: &str, text: &str) -> Result<Facts> {
        let body = json!({ "source_branch": branch, "target_branch": base, "title": title, "description": text });
        facts(&self.0.call(Method::POST, "/merge_requests", body).await?)
    }

    async fn merge_pull(&self, number: i64, commit: &str) -> Result<()> {
        self.0.call(Method::PUT, &format!("/merge_requests/{number}/merge"), json!({ "sha": commit })).await.map(drop)
    }

    async fn close_pull(&self, number: i64) -> Result<()> {
        self.0
            .call(Method::PUT, &format!("/merge_requests/{number}"), json!({ "state_event": "close" }))
            .await
            .map(drop)
    }

    async fn is_approved(&self, pull: &Facts) -> Result<bool> {
        let approvals =
            self.0.call(Method::GET, &format!("/merge_requests/{}/approvals", pull.number), Value::Null).await?;
        // With no rule, GitLab calls a request approved that nobody has seen.
        let has_another = approvals["approved_by"]
            .as_array()
            .into_iter()
            .flatten()
            .any(|approval| approval["user"]["id"] != pull.author.id);
        Ok(has_another && approvals["approvals_left"].as_i64().unwrap_or(0) == 0)
    }

    async fn set_description(&self, number: i64, text: &str) -> Result<()> {
        self.0.call(Method::PUT, &format!("/merge_requests/{number}"), json!({ "description": text })).await.map(drop)
    }

    async fn comments(&self, number: i64) -> Result<Vec<Comment>> {
        let listed = self.0.list(&format!("/merge_requests/{number}/notes?sort=asc&order_by=created_at")).await?;
        Ok(listed
            .iter()
            .filter(|note| note["system"] != true)
            .map(|note| Comment::read(note, Account::read(&note["author"], "username")))
            .collect())
    }

    async fn add_comment(&self, number: i64, text: &str) -> Result<i64> {
        Ok(self.0.call(Method::POST, &format!("/merge_requests/{number}/notes"), json!({ "body": text })).await?["id"]
            .as_i64()
            .unwrap_or_default())
    }

    async fn edit_comment(&self, number: i64, id: i64, text: &str) -> Result<()> {
        self.0
            .call(Method::PUT, &format!("/merge_requests/{number}/notes/{id}"), json!({ "body": text }))
            .await
            .map(drop)
    }

    async fn set_status(&self, commit: &str, status: &CommitStatus) -> Result<()> {
        let state = match status.verdict {
            Verdict::Success => "success",
            Verdict::Pending => "pending",
            Verdict::Failure => "failed",
        };
        let body = json!({ "state": state, "name": status.context, "description": status.description, "target_url": status.url });
        match self.0.call(Method::POST, &format!("/statuses/{commit}"), body).await {
            // It refuses the state that a status already has.
            Err(error) if error.message.contains("Cannot transition status") => Ok(()),
            answer => answer.map(drop),
        }
    }

    async fn hooks(&self) -> Result<Vec<(i64, String)>> {
        Ok(self
            .0
            .list("/hooks")
            .await?
            .iter()
            .map(|hook| (hook["id"].as_i64().unwrap_or_default(), text(&hook["url"])))
            .collect())
    }

    async fn add_hook(&self, url: &str, secret: &Secret) -> Result<()> {
        let hook = json!({ "url": url, "token": secret.expose(), "push_events": true, "merge_requests_events": true, "note_events": true });
        self.0.call(Method::POST, "/hooks", hook).await.map(drop)
    }

    async fn remove_hook(&self, id: i64) -> Result<()> {
        self.0.call(Method::DELETE, &format!("/hooks/{id}"), Value::Null).await.map(drop)
    }

    fn reference(&self, number: i64) -> String {
        format!("refs/merge-requests/{number}/head")
    }

    fn runs_commands_in(&self, description: &str) -> bool {
        description.lines().any(|line| line.starts_with('/'))
    }

    fn longest_text(&self) -> usize {
        1_000_000
    }
}
