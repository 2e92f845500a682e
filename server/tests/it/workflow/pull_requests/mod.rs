//! One suite for every forge, and then what only a fake can be made to do.

mod commands;
mod limits;
mod reports;
mod webhooks;

use std::ops::Deref;

use super::{
    forges::{Dialect, FakeForge, Forge, Gitea},
    *,
};
use crate::harness::{Answer, Call, Fake};

const A: &str = "envs/a/main.tf";
const B: &str = "envs/b/main.tf";
/// Only `a` calls it, and that by way of another module.
const INNER: &str = "modules/inner/main.tf";

macro_rules! on_every_forge {
    ($($test:ident),+ $(,)?) => {
        on_every_forge!(@on gitea, Gitea::start(), $($test),+);
        on_every_forge!(@on github, FakeForge::start(Dialect::GitHub), $($test),+);
        on_every_forge!(@on gitlab, FakeForge::start(Dialect::GitLab), $($test),+);
    };
    (@on $name:ident, $forge:expr, $($test:ident),+) => {
        mod $name {
            use super::*;
            $(#[tokio::test]
            async fn $test() {
                super::$test(Team::on($forge.await, "").await).await;
            })+
        }
    };
}
use on_every_forge;

/// The workspaces `a` and `b` of one repository on a forge.
struct Team<F> {
    scene: Scene,
    forge: F,
    /// Webhooks pass through here. They go on to this address, or are lost if there is none.
    relay: Fake<Option<String>>,
}

impl<F> Deref for Team<F> {
    type Target = Scene;

    fn deref(&self) -> &Scene {
        &self.scene
    }
}

fn relay(server: &mut Option<String>, call: &Call) -> Answer {
    server.as_ref().map_or(Answer::Text(200, ""), |server| {
        Answer::Forward(format!("{server}{}", call.uri), ("via", "relay".to_owned()))
    })
}

impl<F: Forge> Team<F> {
    /// `more` continues the forge's table in the configuration.
    async fn on(forge: F, more: &str) -> Self {
        let call = |source| format!("module \"it\" {{\n  source = \"{source}\"\n}}\n");
        let files = [
            (A, call("../../modules/outer")),
            ("modules/outer/main.tf", call("../inner")),
            (INNER, resource("first")),
            (B, resource("first")),
        ];
        let relay = Fake::start(None, relay).await;
        let config = format!("public_url = '{}'\n{}{more}", relay.url, forge.config());
        let scene = Scene::bare(&config, &files.each_ref().map(|(name, text)| (*name, text.as_str()))).await;
        relay.lock().state = Some(scene.app.url.clone());
        forge.push(&scene.repository, "main").await;
        for name in ["a", "b"] {
            scene
                .ok(&format!(
                    "workspace create {name} --service payments --repo {} --dir envs/{name}",
                    forge.repository_url()
                ))
                .await;
        }
        scene.app.jobs_idle().await;
        let followed = &scene.get("repositories").await[0];
        assert!(
            followed["error"].is_null() && followed["hook_error"].is_null() && forge.hook_count().await == 1,
            "{followed:#}"
        );
        Self { scene, forge, relay }
    }

    /// Makes the branch one commit on top of the first, so that a second call is a force-push. Returns the commit.
    async fn push(&self, branch: &str, file: &str, content: &str) -> String {
        self.repository.git(&["checkout", "--quiet", "--detach", "main"]);
        let commit = self.repository.commit(&[(file, content)]);
        self.forge.push(&self.repository, branch).await;
        commit
    }

    async fn propose(&self, branch: &str, file: &str, content: &str) -> (i64, String) {
        let commit = self.push(branch, file, content).await;
        (self.forge.open(branch, "").await, commit)
    }

    async fn until_description_says(&self, pull: i64, words: &str) -> String {
        eventually(words, || async { Some(self.forge.description(pull).await).filter(|text| text.contains(words)) })
            .await
    }

    async fn until_status(&self, commit: &str, state: &str) -> Vec<String> {
        let has_come =
            |all: &std::collections::BTreeMap<String, String>| all.get("lockhouse").is_some_and(|it| it == state);
        eventually(state, || async { Some(self.forge.statuses(commit).await).filter(has_come) })
            .await
            .into_keys()
            .collect()
    }

    /// Comments, and asserts on Lockhouse's answer.
    async fn command(&self, pull: i64, who: &str, command: &str, words: &str) {
        let answers = || async {
            self.forge.comments(pull).await.into_iter().filter(|text| text.starts_with("To ")).collect::<Vec<_>>()
        };
        let earlier = answers().await.len();
        self.forge.comment(pull, who, command).await;
        assert_says(&eventually("an answer", || async { answers().await.get(earlier).cloned() }).await, &[who, words]);
    }

    async fn repository_id(&self) -> String {
        text(&self.get("repositories").await[0]["id"])
    }
}
