//! What stops a migration before it changes anything.

use std::fs;

use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpListener,
};

use super::{
    Scene, assert_stopped,
    hcp::{TOKEN, resource},
};
use crate::harness::{Output, assert_says, closed_url, run};

#[track_caller]
fn assert_refused(output: &Output, words: &[&str]) {
    assert_eq!(output.code, 1, "{output:#?}");
    assert_says(&output.stderr, words);
}

#[tokio::test]
async fn a_wrong_token_name_or_host_is_named() {
    let scene = Scene::start().await;
    scene.hcp.lock().add("app", json!({}));
    assert_refused(&run(&mut scene.command("")).await, &["there is no token", "TFE_TOKEN"]);
    assert!(scene.hcp.lock().calls.is_empty());
    let expired = run(scene.command("").env("TFE_TOKEN", "hunter2")).await;
    assert_refused(&expired, &["does not accept the token in TFE_TOKEN"]);
    assert!(!expired.stderr.contains("hunter2"));

    let (folder, host) = (scene.server.dir().join(".terraform.d"), scene.hcp.url.trim_start_matches("http://"));
    fs::create_dir(&folder).unwrap();
    let save = |text: String| fs::write(folder.join("credentials.tfrc.json"), text).unwrap();
    save("{\n\"credentials\": \"hunter2\"}".into());
    let damaged = run(&mut scene.command("")).await;
    assert_refused(&damaged, &["credentials.tfrc.json: line 2 is damaged"]);
    assert!(!damaged.stderr.contains("hunter2"));
    let saved = json!({ "credentials": { "0.invalid": { "token": "another" }, host: { "token": TOKEN } } });
    save(format!("\u{feff}{saved}\r\n"));
    run(&mut scene.command("--dry-run")).await.ok();

    let reader = scene.server.user("reader", &["support"]).await;
    assert_refused(&run(scene.command("").env("LOCKHOUSE_TOKEN", &reader.token)).await, &["the permission manage"]);
    for (flags, words) in [
        ("--organization acne", "organization \"acne\", or the token lacks the right"),
        ("--workspace app --workspace ap", "matches \"ap\""),
        ("--workspace [", "not a name or a pattern"),
        ("--tag none", "no workspace"),
        ("--environment moon", "\"moon\" was not found"),
        (&format!("--from {}", closed_url()), "cannot reach 127.0.0.1"),
    ] {
        assert_refused(&scene.migrate(flags).await, &[words]);
    }
    assert_eq!(scene.migrate(&format!("--from {}/app/acme", scene.hcp.url)).await.code, 2);

    let list = "organizations/acme/workspaces";
    let endless = r#"{"data": [{"id": "ws-1", "attributes": {}}], "meta": {"pagination": {"next-page": 2}}}"#;
    for (fault, calls, words) in [
        ((200, "<html>Sign in"), 1, "other than the expected JSON"),
        ((200, &*" ".repeat((32 << 20) + 1).leak()), 1, "the limit of 32 MiB"),
        ((200, endless), 500, "more than 500 pages"),
        ((429, ""), 10, "keeps throttling"),
    ] {
        scene.hcp.lock().faults.insert(list.into(), fault);
        scene.hcp.lock().calls.clear();
        assert_refused(&scene.migrate("").await, &[words]);
        assert_eq!(scene.hcp.lock().calls.iter().filter(|call| call.ends_with(list)).count(), calls, "{words}");
    }
    scene.hcp.lock().api_base = Some(format!("{}/api/v2/", scene.hcp.blob_store));
    assert_refused(&scene.migrate("").await, &["on another host"]);
    assert!(scene.hcp.lock().downloads.is_empty());
    assert_eq!(scene.cli("workspace list").await, json!([]));
}

#[tokio::test]
async fn a_state_above_512_mib_is_not_downloaded() {
    let (scene, store) = (Scene::start().await, TcpListener::bind("127.0.0.1:0").await.unwrap());
    let url = format!("http://{}/state", store.local_addr().unwrap());
    let version = json!({ "serial": 1, "status": "finalized", "hosted-state-download-url": url });
    let version = json!({ "data": resource("sv-1", version, json!({})) }).to_string();
    scene.hcp.lock().add("app", json!({}));
    scene.hcp.lock().faults.insert("workspaces/ws-app/current-state-version".into(), (200, &*version.leak()));
    tokio::spawn(async move {
        let (mut socket, _) = store.accept().await.unwrap();
        assert_ne!(socket.read(&mut [0; 4_096]).await.unwrap(), 0);
        let head = format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", (512 << 20) + 1);
        socket.write_all(head.as_bytes()).await.unwrap();
    });
    assert_stopped(&scene.reports("", 1).await["app"], "failed", "the limit of 512 MiB");
}
