//! Fabrics of real root modules, built by the real engine and driven through the CLI.

mod lifetime;
pub mod modules;
mod owners;
mod refusals;
mod site;
mod updates;

use std::{collections::BTreeMap, fs};

use lockhouse_domain::Period;
use serde_json::{Value, json};

use self::modules::{borrowed, module};
use crate::harness::{Output, Person, Repository, TestApp, assert_says, eventually, text};

/// The services `platform` and `payments`, and one repository with a folder for each member.
struct Scene {
    app: TestApp,
    repository: Repository,
}

impl Scene {
    /// Each module is a name, and the contracts that it reads.
    async fn start(config: &str, modules: &[(&str, &[&str])]) -> Self {
        let app = TestApp::start_with(config).await;
        for service in ["platform", "payments"] {
            app.service(&format!("id = '{service}'\nowners = ['group:{service}']\nreaders = ['group:support']")).await;
        }
        let files: Vec<_> = modules.iter().flat_map(|(name, reads)| module(name, reads)).collect();
        let repository = Repository::new(app.dir().join("repository"), &borrowed(&files));
        Self { app, repository }
    }

    fn member(&self, name: &str, more: &str) -> String {
        member_table(&self.repository, name, more)
    }

    /// Writes `site.toml`, for the environment `test`. Each member is a name, and more lines for its table.
    fn write(&self, head: &str, members: &[(&str, &str)]) {
        let members: String = members.iter().map(|(name, more)| self.member(name, more)).collect();
        self.write_text(&format!("environment = 'test'\n{head}\n{members}"));
    }

    fn write_text(&self, file: &str) {
        fs::write(self.app.dir().join("site.toml"), file).unwrap();
    }

    /// Runs a command line, whose words have no spaces, with `--json`.
    async fn by(&self, person: &Person, line: &str) -> Output {
        self.app.cli(person, &line.split_whitespace().chain(["--json"]).collect::<Vec<_>>()).await
    }

    async fn ends_for(&self, person: &Person, line: &str, exit: i32) -> Value {
        let output = self.by(person, line).await;
        assert_eq!(output.code, exit, "{line}: {}\n{}", output.stdout, output.stderr);
        output.json()
    }

    /// As the admin. Asserts the exit status.
    async fn ends(&self, line: &str, exit: i32) -> Value {
        self.ends_for(&self.app.admin(), line, exit).await
    }

    async fn build(&self, exit: i32) -> Value {
        self.ends("fabric build site.toml --name site --yes", exit).await
    }

    async fn refuses(&self, person: &Person, line: &str, words: &str) {
        let output = self.by(person, line).await;
        let is_refusal = output.code == 1 && output.json()["error"].is_object();
        assert!(is_refusal && output.stderr.contains(words), "{line}: wanted {words:?} in {output:#?}");
    }

    /// `command` is `teardown NAME` or `prune NAME`. Asks for the code, and types it.
    async fn destroy(&self, person: &Person, command: &str, exit: i32) -> Value {
        let code = text(&self.ends_for(person, &format!("fabric {command}"), 3).await["destroy_code"]);
        self.ends_for(person, &format!("fabric {command} --code {code}"), exit).await
    }

    async fn get(&self, path: &str) -> Value {
        self.app.admin().get(&format!("/api/v1/{path}")).await.ok()
    }

    /// Newest first.
    async fn runs(&self, workspace: &str) -> Vec<Value> {
        self.get(&format!("workspaces/{workspace}/runs")).await.as_array().unwrap().clone()
    }

    async fn output(&self, workspace: &str) -> Value {
        self.ends(&format!("output {workspace}"), 0).await["it"]["value"].clone()
    }

    async fn until(&self, status: &str) -> Value {
        eventually(status, || async { Some(self.get("fabrics/site").await).filter(|it| it["status"] == status) }).await
    }
}

/// A table of a fabric's file, in the service `platform`.
fn member_table(repository: &Repository, name: &str, more: &str) -> String {
    let repo = repository.path();
    format!("[[members]]\nname = '{name}'\nservice = 'platform'\nrepo = '{repo}'\ndir = '{name}'\n{more}\n")
}

fn members(fabric: &Value) -> BTreeMap<String, &Value> {
    fabric["members"].as_array().unwrap().iter().map(|member| (text(&member["name"]), member)).collect()
}

/// Such as `a: done, b: waiting`, by name.
fn statuses(fabric: &Value) -> String {
    let listed = members(fabric).into_iter().map(|(name, member)| format!("{name}: {}", text(&member["status"])));
    listed.collect::<Vec<_>>().join(", ")
}
