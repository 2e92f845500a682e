//! A secret in a variable and in state shows nowhere but where it is asked for with the permission.

use std::path::Path;

use base64::prelude::*;
use lockhouse_web::Door;

use super::*;
use crate::harness::{BOOTSTRAP_TOKEN, Site, run};

const IN_VARIABLE: &str = "hush-in-a-variable-7f3a";
const IN_ENVIRONMENT: &str = "hush-in-the-environment-91bc";
const IN_URL: &str = "hush-in-a-url-55d0";
const CODE: &str = r#"
variable "password" {}
variable "round" { default = 1 }
resource "random_password" "made" {
  length  = 24
  special = false
}
resource "terraform_data" "database" {
  input            = { round = var.round, dsn = "postgres://app:${var.password}@db", made = random_password.made.result }
  triggers_replace = var.round
}
resource "terraform_data" "talkative" {
  triggers_replace = var.round
  provisioner "local-exec" {
    command = "echo $API_KEY; echo ${var.password}"
  }
}
output "made" {
  value     = random_password.made.result
  sensitive = true
}
output "unmarked" { value = var.password }
"#;

fn files_in(folder: &Path, found: &mut Vec<(String, Vec<u8>)>) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        match path.is_dir() {
            true => files_in(&path, found),
            false => found.push((path.display().to_string(), fs::read(&path).unwrap_or_default())),
        }
    }
}

async fn stored(scene: &Scene) -> Vec<(String, Vec<u8>)> {
    let mut found = vec![("the server's log".to_owned(), scene.server.log().into_bytes())];
    files_in(&scene.server.data_dir(), &mut found);
    files_in(&scene.server.dir().join("work"), &mut found);
    if let Some(url) = scene.server.database_url() {
        let dump = run(tokio::process::Command::new("pg_dump").arg(url)).await;
        found.push(("the database".to_owned(), dump.ok().stdout.clone().into_bytes()));
    }
    found
}

/// Every page and JSON reply that `person` can get, but for those that are the state, and so need `read-state`.
async fn shown(person: &Person, runs: &[String]) -> Vec<(String, Vec<u8>)> {
    let (browser, mut found, mut refused) = (person.browser().await, Vec::new(), Vec::new());
    for route in lockhouse_web::routes().into_iter().filter(|route| route.method == "GET") {
        let path = route
            .path
            .replace("{workspace}", "app")
            .replace("{number}", "1")
            .replace(
                "/v2/state-versions",
                "/v2/state-versions?filter[organization][name]=payments&filter[workspace][name]=app",
            )
            .replace("/state/diff", "/state/diff?from=1&to=2");
        let is_state_file =
            ["/download", "/state/file", "/tfstate/app", "/json-output"].iter().any(|end| path.ends_with(end));
        let paths =
            if path.contains("{run}") { runs.iter().map(|id| path.replace("{run}", id)).collect() } else { vec![path] };
        for path in paths.into_iter().filter(|path| !path.contains('{') && !path.ends_with("/events") && !is_state_file)
        {
            let reply = if route.door == Door::Page { browser.get(&path).await } else { person.get(&path).await };
            let is_absent = (path.ends_with("/help") || path.ends_with("/console")) && reply.status == 404;
            let needs_a_cli = path == "/oauth/authorize" && reply.status == 422;
            let is_shown = needs_a_cli
                || reply.status == 200
                || reply.status == 204
                || is_absent
                || (reply.status == 303 && route.door == Door::Page);
            if !is_shown && matches!(route.door, Door::Page | Door::Api) {
                refused.push(format!("{path}: {}", reply.status));
            }
            found.push((path, reply.text.into_bytes()));
        }
    }
    assert!(refused.is_empty(), "these were not shown, so nothing was searched: {refused:#?}");
    found
}

fn spellings(secret: &str) -> Vec<String> {
    let base64 = (0..3).map(|skip| BASE64_STANDARD.encode(&secret[skip..skip + 12]));
    base64.chain([secret.to_owned(), secret.bytes().map(|byte| format!("{byte:02x}")).collect()]).collect()
}

#[tokio::test]
async fn a_secret_is_in_no_file_row_log_or_page() {
    let environment = [("LOCKHOUSE_BOOTSTRAP_TOKEN", BOOTSTRAP_TOKEN), ("LOCKHOUSE_LOG", "debug")];
    let mut scene = Scene::on(Process::start_on(Site::new("").await, &environment).await, CODE).await;
    let mut said = Vec::new();
    for line in [
        format!("var set app password {IN_VARIABLE} --sensitive"),
        format!("var set app API_KEY {IN_ENVIRONMENT} --env --sensitive"),
        format!("workspace create other --service payments --repo https://ci:{IN_URL}@git.example.com/a.git"),
        "apply app --yes".into(),
        "var set app round 2".into(),
    ] {
        said.push(scene.for_people(&line).await);
        said.last().unwrap().ok();
    }
    let replacing = scene.run("apply app", 3, "needs_confirmation").await;
    said.push(
        scene
            .for_people(&format!("run confirm {} --code {}", text(&replacing["id"]), text(&replacing["destroy_code"])))
            .await,
    );
    scene.cli("var set app round 3").await.ok();
    said.push(scene.for_people("apply app").await);
    said.push(scene.for_people("output app").await);

    let made = scene.for_people("output app made").await.ok().stdout.trim().to_owned();
    assert_says(&scene.state().await.to_string(), &[IN_VARIABLE, &made]);
    let runs: Vec<_> =
        scene.cli("run list app").await.json().as_array().unwrap().iter().map(|run| text(&run["id"])).collect();
    let mut places = shown(&scene.server.admin(), &runs).await;
    assert!(places.len() > 50);
    places.extend(said.into_iter().map(|output| ("the CLI".to_owned(), (output.stdout + &output.stderr).into_bytes())));
    scene.server.kill().await;
    places.extend(stored(&scene).await);

    let holds = |bytes: &[u8], secret: &str| {
        let text = String::from_utf8_lossy(bytes);
        spellings(secret).iter().any(|spelling| text.contains(spelling))
    };
    assert!(
        stored(&scene).await.iter().skip(1).any(|(_, bytes)| holds(bytes, "git.example.com")),
        "the search sees plain rows"
    );
    for secret in [IN_VARIABLE, IN_ENVIRONMENT, IN_URL, &made, &scene.developer.token, BOOTSTRAP_TOKEN] {
        let leaks: Vec<_> = places.iter().filter(|(_, bytes)| holds(bytes, secret)).map(|(place, _)| place).collect();
        assert!(leaks.is_empty(), "{secret} is in {leaks:?}");
    }
}
