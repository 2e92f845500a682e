//! Drift, proposals and imports, on roles in a real PostgreSQL and on moto.

mod aws;
mod cases;
mod checks;
mod forges;
mod imports;
mod proposals;

use std::ops::Deref;

use super::*;

const VERSIONS: &str =
    "terraform {\n  required_providers {\n    postgresql = { source = \"cyrilgdn/postgresql\" }\n  }\n}\n";
const TWO_ROLES: &str = r#"resource "postgresql_role" "app" {
  name             = "@app"
  connection_limit = 5
}

resource "postgresql_role" "batch" {
  name = "@batch"
}
"#;

/// The workspace `app`, applied. In its code and in statements, `@` stands for a prefix of this test's own.
struct Roles {
    scene: Scene,
    prefix: String,
}

impl Deref for Roles {
    type Target = Scene;

    fn deref(&self) -> &Scene {
        &self.scene
    }
}

impl Scene {
    async fn point_at_postgres(&self, workspace: &str) {
        let port = url::Url::parse(&rig("LOCKHOUSE_TEST_POSTGRES")).unwrap().port().unwrap().to_string();
        for (key, value) in
            [("PGHOST", "127.0.0.1"), ("PGPORT", &port), ("PGUSER", "postgres"), ("PGSSLMODE", "disable")]
        {
            let variable = json!({ "key": key, "value": value, "kind": "env" });
            self.owner.post(&format!("/api/v1/workspaces/{workspace}/variables"), variable).await.ok();
        }
    }

    /// The lines that a proposal's branch removes and adds.
    fn changed_lines(&self, proposal: &Value) -> Vec<String> {
        let diff = self.repository.git(&["diff", "--unified=0", &format!("main...{}", text(&proposal["branch"]))]);
        let is_change =
            |line: &&str| line.starts_with(['+', '-']) && !line.starts_with("+++") && !line.starts_with("---");
        diff.lines().filter(is_change).map(str::to_owned).collect()
    }
}

impl Roles {
    async fn start(config: &str, code: &str) -> Self {
        let prefix = format!("d{}_", random_word(8));
        let scene = Scene::bare(config, &[("versions.tf", VERSIONS), ("main.tf", &code.replace('@', &prefix))]).await;
        scene.add_workspace("app", "").await;
        scene.point_at_postgres("app").await;
        scene.run("apply app --yes", "applied").await;
        Self { scene, prefix }
    }

    fn own(&self, text: &str) -> String {
        text.replace('@', &self.prefix)
    }

    async fn by_hand(&self, statements: &str) -> u64 {
        in_postgres(self.own(statements)).await
    }

    async fn has_limit(&self, role: &str, limit: i32) -> bool {
        self.by_hand(&format!("SELECT 1 FROM pg_roles WHERE rolname = '@{role}' AND rolconnlimit = {limit}")).await == 1
    }

    async fn state_versions(&self) -> usize {
        self.get("workspaces/app/state/versions").await.as_array().unwrap().len()
    }

    /// Lets checks that start by themselves finish, with all that they lead to.
    async fn at_rest(&self) {
        eventually("the checks", || async {
            self.app.jobs_idle().await;
            let counts = lockhouse_infra::runs::counts_by_status(self.app.kernel()).await.unwrap();
            counts.iter().all(|(status, count)| !status.is_moving() || *count == 0).then_some(())
        })
        .await;
        self.app.jobs_idle().await;
    }
}
