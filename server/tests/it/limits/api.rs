//! The sizes of bodies, and the lengths of lists.

use lockhouse_kernel::{Audit, Ctx};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use super::*;

/// The answer to a request that announces a body of this size, and sends none.
async fn announce(scene: &Scene, line: &str, header: &str, size: usize) -> String {
    let mut socket = TcpStream::connect(scene.url.trim_start_matches("http://")).await.unwrap();
    let head = format!("{line} HTTP/1.0\r\n{header}\r\nContent-Length: {size}\r\n\r\n");
    socket.write_all(head.as_bytes()).await.unwrap();
    let mut answer = String::new();
    tokio::time::timeout(crate::harness::PATIENCE, socket.read_to_string(&mut answer)).await.unwrap().unwrap();
    answer
}

#[tokio::test]
async fn a_body_and_a_file() {
    let scene = Scene::start("").await;
    let post = |size: usize| {
        let body = r#"{"name": "made"}"#;
        let request = scene.admin.request("POST", "/api/v1/pools").header("content-type", "application/json");
        Reply::of(request.body(body.to_owned() + &" ".repeat(size - body.len())))
    };
    post(MIB).await.ok();

    scene.workspace("app", &[]).await;
    let token = format!("Authorization: Bearer {}", scene.admin.token);
    let browser = scene.admin.browser().await;
    let form = browser.request("POST", "/").build().unwrap();
    let cookie = format!("Cookie: {}", form.headers()["cookie"].to_str().unwrap());
    let provider = "PUT /api/v1/providers/example.com/acme/terraform-provider-big_1.0.0_linux_amd64.zip";
    for (line, header, most, words) in [
        ("POST /api/v1/pools", &token, MIB, "the limit of 1 MiB"),
        ("POST /tfstate/app", &token, 512 * MIB, "the limit of 512 MiB"),
        ("POST /workspaces/app/state/push", &cookie, 32 * MIB, "the limit of 32 MiB"),
        (provider, &token, 1_024 * MIB, "the limit of 1 GiB"),
    ] {
        assert_says(&announce(&scene, line, header, most + 1).await, &[" 413 ", words]);
    }
}

#[tokio::test]
async fn a_list_gives_100_items_or_up_to_1000() {
    let scene = Scene::start(NO_WORKERS).await;
    let mut tx = Ctx::system(scene.kernel(), None).begin().await.unwrap();
    (0..1_001).for_each(|number| tx.audit(Audit::new("sample.noted", number.to_string())));
    tx.commit_bookkeeping().await.unwrap();
    assert_eq!(length(&scene.get("audit").await.ok()), 100);
    assert_eq!(length(&scene.get("audit?limit=1000").await.ok()), 1_000);
    let printed = scene.cli(&scene.admin, &["audit", "list"]).await;
    assert_eq!(printed.ok().stdout.matches("sample.noted").count(), 100);

    scene.workspace("app", &[]).await;
    for list in ["audit", "access/requests", "operations", "workspaces/app/runs", "workspaces/app/state/versions"] {
        scene.get(&format!("{list}?limit=1000")).await.ok();
        scene.get(&format!("{list}?limit=1001")).await.shows(422, "between 1 and 1000");
    }
}

#[tokio::test]
async fn hcp_terraforms_lists_reach_back_1000() {
    let scene = Scene::start(NO_WORKERS).await;
    scene.workspace("app", &[]).await;
    let run = text(&scene.post("workspaces/app/runs", json!({})).await.ok()["id"]);
    scene.post(&format!("runs/{run}/cancel"), json!({})).await.ok();
    scene.fill_runs(1_000).await;
    let state = json!({ "version": 4, "serial": 1, "lineage": "a", "resources": [] });
    scene.admin.post("/tfstate/app", state).await.ok();
    let same = "workspace_id, origin, lineage, engine_version, resource_count, opaque, blob_id, size, sha256, \
                created_by, created_at";
    scene.fill("state_versions", 1_000, same, &[("number", "n + 1"), ("serial", "n + 1")]).await;

    let id = text(&scene.get("workspaces/app").await.ok()["id"]);
    let versions = "state-versions?filter[organization][name]=payments&filter[workspace][name]=app";
    for list in [&format!("workspaces/{id}/runs"), versions] {
        let page = scene.admin.get(&format!("/api/v2/{list}")).await.ok();
        assert_eq!(page["meta"]["pagination"]["total-count"], 1_000, "{list}");
    }
}
