//! What a run asks of the server while it works reaches it from a worker too, over TLS.

use super::*;

const SECRET: &str = "the-ledger-password";

#[tokio::test]
async fn contracts_remote_state_a_take_over_and_a_drift_check_work_on_a_worker() {
    let server = Process::start_with_tls(NO_WORKERS).await;
    let outputs = format!(
        "output \"zone\" {{ value = \"north\" }}\noutput \"password\" {{\n  value = \"{SECRET}\"\n  sensitive = true\n}}"
    );
    let scene = Scene::on(server, &outputs).await;
    let reader = r#"
variable "upstream" { type = any }
data "terraform_remote_state" "app" {
  backend = "remote"
  config = { hostname = "localterraform.com", organization = "payments", workspaces = { name = "app" } }
}
resource "terraform_data" "it" {
  provisioner "local-exec" { command = "echo said ${nonsensitive(sensitive(data.terraform_remote_state.app.outputs.password))}" }
}
output "zone" { value = var.upstream.zone }
"#;
    let committed = r#"{"version":4,"serial":7,"lineage":"earlier","terraform_version":"1.5.7","outputs":{"a":{"value":"b","type":"string"}},"resources":[{"mode":"managed","type":"terraform_data","name":"old","provider":"provider[\"terraform.io/builtin/terraform\"]","instances":[{"schema_version":0,"attributes":{"id":"one","input":null,"output":null,"triggers_replace":null}}]}]}"#;
    scene.repository.commit(&[
        ("lockhouse.toml", "[[publish]]\nname = 'zone'\noutput = 'zone'\nschema = 'schemas/zone.json'"),
        ("schemas/zone.json", r#"{"type": "string"}"#),
        ("reader/main.tf", reader),
        ("reader/lockhouse.toml", "[[consume]]\nmatch = 'zone'\nvariable = 'upstream'"),
        ("moved/main.tf", "resource \"terraform_data\" \"old\" {}"),
        ("moved/terraform.tfstate", committed),
    ]);
    scene.add_workspace("reader", "--dir reader").await;
    scene.add_workspace("moved", "--dir moved").await;
    scene.as_admin("workspace update app --state-reader payments/reader").await.ok();
    let worker = scene.worker("").await;

    scene.run("apply app --yes", 0, "applied").await;
    let log = scene.log_of(&text(&scene.run("apply reader --yes", 0, "applied").await["id"])).await;
    assert!(log.contains("said (sensitive)") && !(log.clone() + &worker.log()).contains(SECRET), "{log}");
    assert_eq!(scene.cli("output reader zone").await.json()["value"], "north");

    let stopped = text(&scene.run("plan moved", 1, "failed").await["id"]);
    assert_eq!(scene.run(&format!("run take-over {stopped}"), 0, "planned").await["changes"], changes(0, 0, 0));
    assert_eq!(scene.cli("state pull moved").await.ok().json()["lineage"], "earlier");
    assert_eq!(scene.cli("drift check app").await.ok().json()["drifted"], false);
}
