//! The rig's real Gitea.

use lockhouse_domain::random_word;
use serde_json::{Value, json};

use super::*;
use crate::harness::{Reply, client, eventually, rig, text};

pub struct Gitea {
    url: String,
    token: String,
    name: String,
}

impl Gitea {
    pub async fn start() -> Self {
        let gitea = Self {
            url: rig("LOCKHOUSE_TEST_GITEA"),
            token: rig("LOCKHOUSE_TEST_GITEA_TOKEN"),
            name: format!("infra-{}", random_word(8)),
        };
        gitea
            .send(
                "bot",
                "POST",
                "/user/repos",
                json!({ "name": gitea.name, "private": true, "default_branch": "main" }),
            )
            .await
            .ok();
        for (who, permission) in [("author", "write"), ("maintainer", "admin"), ("stranger", "read")] {
            gitea.call("bot", "PUT", &format!("/collaborators/{who}"), json!({ "permission": permission })).await.ok();
        }
        gitea
    }

    async fn send(&self, who: &str, method: &str, path: &str, body: Value) -> Reply {
        let request = client().build().unwrap().request(method.parse().unwrap(), format!("{}/api/v1{path}", self.url));
        Reply::of(request.bearer_auth(&self.token).header("sudo", who).json(&body)).await
    }

    async fn call(&self, who: &str, method: &str, tail: &str, body: Value) -> Reply {
        self.send(who, method, &format!("/repos/bot/{}{tail}", self.name), body).await
    }

    async fn get(&self, tail: &str) -> Value {
        self.call("bot", "GET", tail, Value::Null).await.ok()
    }
}

#[async_trait]
impl Forge for Gitea {
    fn config(&self) -> String {
        format!("[[forges]]\nkind = 'gitea'\nurl = '{}'\ntoken = '{}'\n", self.url, self.token)
    }

    fn repository_url(&self) -> String {
        format!("{}/bot/{}.git", self.url, self.name)
    }

    async fn push(&self, work: &Repository, branch: &str) {
        if is_fork(branch) {
            let forked = self.call("stranger", "POST", "/forks", json!({})).await;
            assert!([202, 409].contains(&forked.status), "{forked:?}");
        }
        let (host, owner) = (self.url.trim_start_matches("http://"), if is_fork(branch) { "stranger" } else { "bot" });
        let remote = format!("http://bot:{}@{host}/{owner}/{}.git", self.token, self.name);
        work.git(&["push", "--quiet", "--force", &remote, &format!("HEAD:refs/heads/{branch}")]);
        // Gitea takes a push in through a queue.
        let (path, commit) =
            (format!("/repos/{owner}/{}/branches/{branch}", self.name), work.git(&["rev-parse", "HEAD"]));
        eventually("the push", || async {
            self.send("bot", "GET", &path, Value::Null).await.text.contains(&commit).then_some(())
        })
        .await;
    }

    async fn open(&self, branch: &str, description: &str) -> i64 {
        let head = if is_fork(branch) { format!("stranger:{branch}") } else { branch.to_owned() };
        let new = json!({ "head": head, "base": "main", "title": branch, "body": description });
        self.call(author_of(branch), "POST", "/pulls", new).await.ok()["number"].as_i64().unwrap()
    }

    async fn description(&self, pull: i64) -> String {
        text(&self.get(&format!("/pulls/{pull}")).await["body"])
    }

    async fn describe(&self, pull: i64, description: &str) {
        self.call("author", "PATCH", &format!("/pulls/{pull}"), json!({ "body": description })).await.ok();
    }

    async fn comments(&self, pull: i64) -> Vec<String> {
        self.get(&format!("/issues/{pull}/comments"))
            .await
            .as_array()
            .unwrap()
            .iter()
            .map(|it| text(&it["body"]))
            .collect()
    }

    async fn comment(&self, pull: i64, who: &str, text: &str) {
        self.call(who, "POST", &format!("/issues/{pull}/comments"), json!({ "body": text })).await.ok();
    }

    async fn statuses(&self, commit: &str) -> BTreeMap<String, String> {
        let mut all = BTreeMap::new();
        for page in 1.. {
            let combined = self.get(&format!("/commits/{commit}/status?page={page}")).await;
            let Some(some) = combined["statuses"].as_array().filter(|some| !some.is_empty()) else { break };
            all.extend(some.iter().map(|it| (text(&it["context"]), text(&it["status"]))));
        }
        all
    }

    async fn approve(&self, pull: i64) {
        self.call(
            "maintainer",
            "POST",
            &format!("/pulls/{pull}/reviews"),
            json!({ "event": "APPROVED", "body": "Fine." }),
        )
        .await
        .ok();
        eventually("the merge check", || async {
            (self.get(&format!("/pulls/{pull}")).await["mergeable"] == true).then_some(())
        })
        .await;
    }

    async fn merge(&self, pull: i64) {
        let merge = || async {
            self.call("maintainer", "POST", &format!("/pulls/{pull}/merge"), json!({ "Do": "merge" })).await
        };
        // It answers 405 while it still checks for conflicts.
        eventually("the merge", || async { Some(merge().await).filter(|reply| reply.status != 405) }).await.ok();
    }

    async fn close(&self, pull: i64) {
        self.call("maintainer", "PATCH", &format!("/pulls/{pull}"), json!({ "state": "closed" })).await.ok();
    }

    async fn hook_count(&self) -> usize {
        self.get("/hooks").await.as_array().unwrap().len()
    }
}
