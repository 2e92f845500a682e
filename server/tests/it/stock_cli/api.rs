//! What the API does with requests that a well-behaved CLI sends rarely, or never.

use serde_json::{Value, json};
use tar::EntryType;

use super::{
    PAYMENTS, data,
    uploads::{announce, archive},
};
use crate::harness::{Person, Reply, TestApp, text};

const ALL: &str = "/api/v2/organizations/payments/workspaces";

async fn start() -> (TestApp, Person) {
    let app = TestApp::start_with("[execution]\nworkers = 0").await;
    app.service(PAYMENTS).await;
    let developer = app.user("developer", &["payments"]).await;
    (app, developer)
}

async fn workspace(person: &Person, name: &str) -> String {
    text(&person.post(ALL, data(json!({ "name": name }))).await.ok()["data"]["id"])
}

async fn filled(person: &Person, workspace: &str, attributes: Value) -> String {
    let (id, path) = announce(person, workspace, attributes).await;
    Reply::of(person.request("PUT", &path).body(archive(&[("main.tf", EntryType::Regular, "0")]))).await.ok();
    id
}

fn run(workspace: &str, upload: &str, attributes: Value) -> Value {
    let related =
        json!({ "workspace": { "data": { "id": workspace } }, "configuration-version": { "data": { "id": upload } } });
    json!({ "data": { "attributes": attributes, "relationships": related } })
}

#[tokio::test]
async fn an_upload_serves_only_its_own_workspace_and_purpose() {
    let (_app, developer) = start().await;
    let (one, two) = (workspace(&developer, "one").await, workspace(&developer, "two").await);
    let (speculative, real) =
        (filled(&developer, &one, json!({ "speculative": true })).await, filled(&developer, &one, json!({})).await);
    let queue = async |body: Value| developer.post("/api/v2/runs", body).await;

    let planned = queue(run(&one, &speculative, json!({ "auto-apply": true }))).await.ok();
    assert_eq!(
        (&planned["data"]["attributes"]["plan-only"], &planned["data"]["attributes"]["auto-apply"]),
        (&json!(true), &json!(false))
    );
    queue(run(&two, &real, json!({}))).await.shows(422, "was not sent to two");
    queue(run(&one, &announce(&developer, &one, json!({})).await.0, json!({}))).await.shows(409, "has no archive yet");
    queue(run(&one, &real, json!({ "allow-config-generation": true }))).await.shows(422, "lockhouse import");
    queue(run(&one, &real, json!({ "target-addrs": "a.b" }))).await.shows(422, "data.attributes.target-addrs");
    let unquoted = queue(run(&one, &real, json!({ "variables": [{ "key": "size", "value": "hush hush" }] }))).await;
    assert!(!unquoted.shows(422, "not one HCL expression").text.contains("hush"));

    // A CLI repeats a request whose answer it has missed.
    let from_cli = async || {
        let request = developer.request("POST", "/api/v2/runs").header("terraform-version", "1.5.7");
        Reply::of(request.json(&run(&one, &real, json!({})))).await.ok()["data"]["id"].clone()
    };
    assert_eq!(from_cli().await, from_cli().await);
    assert_eq!(developer.get("/api/v1/workspaces/one/runs").await.ok().as_array().unwrap().len(), 2);
}

#[tokio::test]
async fn workspaces_are_filtered_paged_and_kept_from_other_services() {
    let (app, developer) = start().await;
    for (name, tags) in
        [("app-a", json!(["web", "tier=1", "project=Shop"])), ("app-b", json!(["web", "tier=2"])), ("db", json!([]))]
    {
        developer
            .post("/api/v1/workspaces", json!({ "name": name, "service": "payments", "settings": { "tags": tags } }))
            .await
            .ok();
    }
    let shop = text(&developer.get("/api/v2/organizations/payments/projects").await.ok()["data"][0]["id"]);
    for (query, expected) in [
        ("", &["app-a", "app-b", "db"][..]),
        ("search[name]=app-&search[tags]=", &["app-a", "app-b"]),
        ("search[tags]=web,tier&filter[tagged][0][key]=tier&filter[tagged][0][value]=2", &["app-b"]),
        ("search[exclude-tags]=web", &["db"]),
        ("search[wildcard-name]=*b", &["app-b", "db"]),
        (&format!("filter[project][id]={shop}"), &["app-a"]),
        ("page[size]=2&page[number]=2", &["db"]),
    ] {
        let found = developer.get(&format!("{ALL}?{query}")).await.ok();
        let names: Vec<_> =
            found["data"].as_array().unwrap().iter().map(|it| text(&it["attributes"]["name"])).collect();
        assert_eq!(names, expected, "{query}");
    }
    assert_eq!(developer.get(&format!("{ALL}?page[size]=2")).await.ok()["meta"]["pagination"]["next-page"], 2);
    developer.get(&format!("{ALL}?page[size]=many")).await.shows(422, "page[size]");
    for (attributes, cause) in [
        (json!({ "name": "renamed" }), "keeps its name"),
        (json!({ "execution-mode": "agent" }), "agent"),
        (json!({ "global-remote-state": true }), "--state-reader"),
        (json!({ "terraform-version": "soon" }), "soon"),
    ] {
        developer.patch(&format!("{ALL}/db"), data(attributes)).await.shows(422, cause);
    }

    app.service("id = 'search'\nowners = ['group:payments']").await;
    let elsewhere = ALL.replace("payments", "search");
    assert_eq!(developer.get(&format!("{elsewhere}/db")).await.status, 404);
    developer.post(&elsewhere, data(json!({ "name": "db" }))).await.shows(422, "names are shared by all services");
}

#[tokio::test]
async fn a_state_upload_takes_only_the_state_that_was_promised() {
    let (app, developer) = start().await;
    let id = workspace(&developer, "app").await;
    let state = r#"{"version":4,"serial":1,"lineage":"a","resources":[]}"#;
    let promise = data(json!({ "serial": 1, "md5": hex::encode(<md5::Md5 as md5::Digest>::digest(state)) }));
    let pending = developer.post(&format!("/api/v2/workspaces/{id}/state-versions"), promise).await.ok();
    let path = text(&pending["data"]["attributes"]["hosted-state-upload-url"]).replace(&developer.url, "");
    let put = async |body: String| Reply::of(app.anonymous().request("PUT", &path).body(body)).await;

    put(state.replace("\"a\"", "\"b\"")).await.shows(422, "does not match its md5");
    assert_eq!(developer.get(&format!("/api/v2/workspaces/{id}/current-state-version")).await.status, 404);
    put(state.to_owned()).await.ok();
    developer.get(&format!("/api/v2/state-versions/{}/download", text(&pending["data"]["id"]))).await.shows(200, state);
}

#[test]
fn the_manual_lists_every_endpoint() {
    let manual = include_str!("../../../../docs/stock-cli.md");
    for route in lockhouse_web::routes() {
        let Some(path) = route.path.strip_prefix("/api/v2/") else { continue };
        let is_listed = |row: &str| row.contains(&format!("`{path}`")) && row.contains(route.method.as_str());
        assert!(manual.lines().any(is_listed), "docs/stock-cli.md lacks {} {path}", route.method);
    }
}
