//! One table of commands, for four releases and both backends.

use std::fs;

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::{ENGINES, Scene, Terminal, login};
use crate::{
    engine::gate::Gate,
    harness::{assert_says, text},
};

const CODE: &str = r#"
variable "size" { default = "small" }
resource "terraform_data" "a" { input = var.size }
output "size" { value = terraform_data.a.output }
output "password" {
  value     = "hush-${terraform_data.a.id}"
  sensitive = true
}
"#;
const TWO_MORE: &str =
    "resource \"terraform_data\" \"b\" { input = \"shown in full\" }\nresource \"terraform_data\" \"c\" {}\n";

struct Column<'a> {
    scene: &'a Scene,
    terminal: Terminal,
    backend: &'static str,
    /// The workspace.
    name: String,
    version: &'static str,
}

#[tokio::test]
async fn four_releases_with_a_cloud_block() {
    run_table("cloud").await;
}

#[tokio::test]
async fn four_releases_with_the_remote_backend() {
    run_table("remote").await;
}

async fn run_table(backend: &'static str) {
    let scene = &Scene::start().await;
    let column = async |engine: &'static str| {
        let (name, version) =
            (engine.split('/').next().unwrap().replace('.', "-"), engine.split(['-', '/']).nth(1).unwrap());
        let column = Column { terminal: Terminal::open(&scene.server, engine, &name), scene, backend, name, version };
        login::through_the_browser(scene, &column.terminal).await;
        column.init_moves_the_state().await;
        column.plan_and_apply().await;
        column.variables_and_saved_plans().await;
        column.live_log_and_ctrl_c().await;
        column.output_state_and_import().await;
        column.force_unlock().await;
        column.destroy_needs_its_code().await;
        column.many_workspaces().await;
    };
    join_all(ENGINES.map(column)).await;
}

impl Column<'_> {
    async fn addresses(&self) -> Vec<String> {
        self.scene.addresses(&self.name).await
    }

    async fn init_moves_the_state(&self) {
        let Self { scene, terminal, name, .. } = self;
        terminal.write("main.tf", CODE);
        terminal.ok("apply -auto-approve").await;
        let local: Value = serde_json::from_slice(&fs::read(terminal.dir.join("terraform.tfstate")).unwrap()).unwrap();
        terminal.write("backend.tf", scene.backend(self.backend, &format!("name = \"{name}\"")));
        terminal.answering("init", "yes").await.exits(0).await;

        let moved = scene.developer.get(&format!("/api/v1/workspaces/{name}/state/file")).await.ok();
        assert_eq!(moved["resources"], local["resources"]);
        let workspace = scene.workspace(name).await;
        assert!(terminal.engine.ends_with(text(&workspace["engine"])), "{workspace}");
        assert_eq!(workspace["engine_version"], self.version);
    }

    async fn plan_and_apply(&self) {
        let Self { scene, terminal, name, .. } = self;
        terminal.write("more.tf", TWO_MORE);
        let link = format!("{}/app/payments/{name}/runs/run-", scene.server.url);
        terminal.says("plan -detailed-exitcode", 2, &[&link, "+ input = \"shown in full\"", "Plan: 2 to add"]).await;
        let run = scene.newest_run(name).await;
        assert_eq!((&run["status"], &run["author"]), (&json!("planned"), &json!("developer")));

        let said = terminal.answering("apply -target=terraform_data.b", "yes").await.exits(0).await;
        assert_says(&said, &["terraform_data.b: Creation complete", "Apply complete! Resources: 1 added"]);
        assert_eq!(self.addresses().await, ["a", "b"]);
    }

    /// The `remote` backend has neither, and Terraform saves a remote plan from 1.6.
    async fn variables_and_saved_plans(&self) {
        let terminal = &self.terminal;
        let said = match (self.backend, self.version) {
            ("remote", _) => {
                terminal.write("large.auto.tfvars", "size = \"large\"");
                terminal.ok("apply -auto-approve").await
            }
            (_, "1.5.7") => terminal.ok("apply -auto-approve -var size=large").await,
            _ => {
                terminal.says("plan -out=saved -var size=large", 0, &["Saved the plan to: saved"]).await;
                assert_eq!(self.addresses().await, ["a", "b"]);
                terminal.says("show saved", 0, &["terraform_data.c will be created", "\"small\" -> \"large\""]).await;
                let said = terminal.ok("apply saved").await;
                terminal.says("apply saved", 1, &["already applied"]).await;
                said
            }
        };
        assert_says(&said, &["1 added, 1 changed", "size = \"large\"", "password = <sensitive>"]);
        assert_eq!(self.addresses().await, ["a", "b", "c"]);
        terminal.write("large.auto.tfvars", "size = \"large\"");
    }

    async fn live_log_and_ctrl_c(&self) {
        let (gate, terminal) = (Gate::start().await, &self.terminal);
        terminal.write("slow.tf", gate.resource("hold", &[]));
        let mut apply = terminal.answering("apply", "yes").await;
        gate.until_holding(1).await;
        apply.until_it_says("terraform_data.hold: Provisioning with").await;
        apply.press_ctrl_c();
        apply.answer("Do you want to cancel the remote operation?", "yes").await;
        // Its exit status depends on whether the run has stopped by the time that it looks.
        apply.until_it_says("successfully cancelled").await;
        self.scene.until_newest_run_is(&self.name, "canceled").await;
        fs::remove_file(terminal.dir.join("slow.tf")).unwrap();
    }

    async fn output_state_and_import(&self) {
        let terminal = &self.terminal;
        let outputs: Value = serde_json::from_str(&terminal.ok("output -json").await).unwrap();
        assert_eq!(outputs["size"]["value"], "large");
        assert!(outputs["password"]["sensitive"] == true && text(&outputs["password"]["value"]).starts_with("hush-"));

        terminal.says("state list", 0, &["terraform_data.c terraform_data.hold"]).await;
        terminal.ok("state rm terraform_data.hold terraform_data.c").await;
        terminal.ok("state mv terraform_data.b terraform_data.c").await;
        terminal.says("import terraform_data.b brought-in", 0, &["Import successful"]).await;
        assert_eq!(self.addresses().await, ["a", "b", "c"]);

        let mut state: Value = serde_json::from_str(&terminal.ok("state pull").await).unwrap();
        assert_eq!(state["resources"][1]["instances"][0]["attributes"]["id"], "brought-in");
        state["resources"].as_array_mut().unwrap().pop();
        state["serial"] = json!(state["serial"].as_i64().unwrap() + 1);
        terminal.write("../edited", state.to_string());
        terminal.ok("state push ../edited").await;
        assert_eq!(self.addresses().await, ["a", "b"]);
    }

    async fn force_unlock(&self) {
        let Self { scene, terminal, name, .. } = self;
        scene.server.admin().post(&format!("{}/actions/lock", scene.path_of(name).await), json!({})).await.ok();
        terminal
            .says("state rm terraform_data.b", 1, &[&format!("already locked (lock ID: \"payments/{name}\")")])
            .await;
        terminal.says(&format!("force-unlock -force payments/{name}"), 0, &["successfully unlocked"]).await;
        assert_eq!(scene.developer.get(&format!("/api/v1/workspaces/{name}/state")).await.ok()["lock"], Value::Null);
    }

    async fn destroy_needs_its_code(&self) {
        let Self { scene, terminal, name, .. } = self;
        let said = terminal.exits("destroy -auto-approve", 1).await;
        let run = scene.newest_run(name).await;
        let confirm = format!("run confirm {} --code", text(&run["id"]));
        assert_says(
            &said,
            &["one-time destroy code", &format!("lockhouse {confirm} CODE"), &format!("{}/runs/", scene.server.url)],
        );
        assert!(run["status"] == "needs_confirmation" && !said.contains(&text(&run["destroy_code"])), "{run}");
        assert_eq!(self.addresses().await, ["a", "b"]);

        scene.lockhouse(&format!("{confirm} {}", text(&run["destroy_code"]))).await.ok();
        assert!(self.addresses().await.is_empty());
    }

    async fn many_workspaces(&self) {
        let Self { scene, name, .. } = self;
        let terminal = self.terminal.in_folder("many");
        let (choice, shown_prefix) = match (self.backend, self.version) {
            ("remote", _) => (format!("prefix = \"{name}-\""), String::new()),
            (_, "1.15.5") => (format!("tags = {{ group = \"{name}\" }}"), format!("{name}-")),
            _ => (format!("tags = [\"{name}\"]"), format!("{name}-")),
        };
        terminal.write(
            "main.tf",
            scene.backend(self.backend, &choice) + "output \"where\" { value = terraform.workspace }",
        );
        scene
            .lockhouse(&format!("workspace create {name}-one --service payments --tag {name} --tag group={name}"))
            .await
            .ok();
        terminal.ok("init").await;
        terminal.ok(&format!("workspace new {shown_prefix}two")).await;
        assert_eq!(terminal.ok("workspace list").await, format!("{shown_prefix}one * {shown_prefix}two"));
        terminal.says("apply -auto-approve", 0, &[&format!("where = \"{name}-two\"")]).await;

        terminal.ok(&format!("workspace select {shown_prefix}one")).await;
        terminal.ok(&format!("workspace delete {shown_prefix}two")).await;
        assert_eq!(scene.developer.get(&format!("/api/v1/workspaces/{name}-two")).await.status, 404);
    }
}
