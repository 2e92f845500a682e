//! A server with the service `payments`, and a repository for its workspaces.

use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::{Value, json};

use crate::harness::{BOOTSTRAP_TOKEN, Process, Repository, Site};

const PAYMENTS: &str = "id = 'payments'\nowners = ['group:payments']\n[access]\nreviewers = ['group:leads']\n\
                        [[access.roles]]\nname = 'look'\ntarget = 'lockhouse'\nrole = 'read-state'\n";

pub struct Scene {
    pub server: Process,
    pub repository: Repository,
}

/// The output of `show -json` for a plan that creates so many resources.
pub fn plan_json(resources: usize) -> String {
    let change = |index: usize| {
        let after = json!({ "triggers": { "name": format!("number-{index}"), "size": "small" } });
        json!({
            "address": format!("null_resource.it[{index}]"), "mode": "managed", "type": "null_resource", "name": "it", "index": index,
            "change": { "actions": ["create"], "before": null, "after": after, "after_unknown": { "id": true },
                        "before_sensitive": false, "after_sensitive": {} },
        })
    };
    json!({ "format_version": "1.2", "resource_changes": (0..resources).map(change).collect::<Value>() }).to_string()
}

impl Scene {
    pub async fn on(server: Process, resources: usize) -> Self {
        server.service(PAYMENTS).await;
        let code = format!("resource \"null_resource\" \"it\" {{\n  count = {resources}\n}}\n");
        Self { repository: Repository::new(server.dir().join("repository"), &[("main.tf", &code)]), server }
    }

    /// On SQLite, with the workspace `app`, whose engine plans one resource at once.
    pub async fn with_stand_in() -> Self {
        let site = Site::on(false, "").await;
        let engine = site.dir().join("engines/tofu");
        fs::create_dir(site.dir().join("engines")).unwrap();
        fs::write(&engine, include_str!("stand_in.sh")).unwrap();
        fs::set_permissions(&engine, fs::Permissions::from_mode(0o755)).unwrap();
        site.configure("[execution]\nengine_dirs = ['engines']\n[rate_limits]\nrequests_per_minute = 1000000");
        let scene = Self::on(Process::start_on(site, &[("LOCKHOUSE_BOOTSTRAP_TOKEN", BOOTSTRAP_TOKEN)]).await, 1).await;
        scene.repository.commit(&[("plan.json", &plan_json(1))]);
        scene.add_workspace("app").await;
        scene
    }

    pub async fn add_workspace(&self, name: &str) {
        self.cli(&format!("workspace create {name} --service payments --repo {}", self.repository.path())).await;
    }

    /// As the admin. The line's words have no spaces.
    pub async fn cli(&self, line: &str) -> Value {
        let args: Vec<_> = line.split(' ').chain(["--json"]).collect();
        self.server.cli(&self.server.admin(), &args).await.ok().json()
    }

    /// Runs a command that prints a run, which must add so many resources.
    pub async fn adds(&self, line: &str, resources: usize) -> Value {
        let run = self.cli(line).await;
        assert_eq!(run["changes"]["add"], resources, "{run}");
        run
    }
}
