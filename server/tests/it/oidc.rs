//! Sign-in against an independent OpenID Connect provider.

use std::{net::TcpListener, process::Stdio};

use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
};

use crate::harness::{Browser, Reply, TestApp};

struct Scene {
    app: TestApp,
    port: String,
    provider: Option<Child>,
}

impl Scene {
    /// The provider is not running yet.
    async fn with(keys: &str) -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string();
        let config = format!(
            "[oidc]\nissuer = 'http://127.0.0.1:{port}'\nclient_id = 'lockhouse'\nadmin_groups = ['platform']\n{keys}"
        );
        Self { app: TestApp::start_with(&config).await, port, provider: None }
    }

    async fn start() -> Self {
        let mut scene = Self::with("client_secret = 'test-secret'").await;
        scene.restart_provider(&[]).await;
        scene
    }

    /// Each start has a new signing key.
    async fn restart_provider(&mut self, flags: &[&str]) {
        if let Some(mut running) = self.provider.take() {
            running.kill().await.unwrap();
        }
        let mut node = Command::new("node");
        node.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/end2end/support/idp.mjs")).args(flags);
        node.args(["--port", &self.port, "--callback", &format!("{}/auth/callback", self.app.url)]);
        let mut child =
            node.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(true).spawn().unwrap();
        let ready = BufReader::new(child.stdout.take().unwrap()).lines().next_line().await.unwrap();
        assert_eq!(ready.as_deref(), Some("ready"));
        self.provider = Some(child);
    }

    /// Goes through the provider's pages, and returns the callback's address without visiting it.
    async fn callback(&self, browser: &Browser, name: &str, next: &str) -> String {
        let mut address = browser.get(&format!("/auth/login?next={next}")).await.location().to_owned();
        assert!(address.contains("code_challenge_method=S256") && address.contains("nonce="), "{address}");
        while !address.starts_with(&self.app.url) {
            let url =
                if address.starts_with('/') { format!("http://127.0.0.1:{}{address}", self.port) } else { address };
            let method = if url.contains("/interaction/") { "POST" } else { "GET" };
            let reply = browser.send(browser.request(method, &url).form(&[("login", name)])).await;
            assert!(!reply.location().is_empty(), "{reply:?}");
            address = reply.location().to_owned();
        }
        address
    }

    async fn sign_in(&self, name: &str) -> Reply {
        let browser = self.app.browser();
        browser.open(&self.callback(&browser, name, "/account").await).await
    }

    async fn account(&self, name: &str) -> Option<Value> {
        self.app
            .admin()
            .get("/api/v1/users")
            .await
            .ok()
            .as_array()
            .unwrap()
            .iter()
            .find(|user| user["name"] == name)
            .cloned()
    }
}

#[tokio::test]
async fn groups_and_the_admin_flag_come_from_the_provider_across_a_key_rotation() {
    let mut scene = Scene::start().await;
    scene.sign_in("reviewer").await.shows(200, "payments-leads");
    let reviewer = scene.account("reviewer@example.com").await.unwrap();
    assert_eq!((&reviewer["groups"], &reviewer["admin"]), (&json!(["payments", "payments-leads"]), &json!(false)));

    scene.restart_provider(&["--groups-in-userinfo"]).await;
    scene.sign_in("operator").await.shows(200, "operator@example.com");
    assert_eq!(scene.account("operator@example.com").await.unwrap()["admin"], true);
    scene.sign_in("reviewer").await.shows(200, "payments-leads");
    assert_eq!(scene.account("reviewer@example.com").await.unwrap()["id"], reviewer["id"]);
}

#[tokio::test]
async fn a_callback_works_once_and_only_in_the_browser_that_began_it() {
    let scene = Scene::start().await;
    let (browser, other) = (scene.app.browser(), scene.app.browser());
    let callback = scene.callback(&browser, "developer", "https://other.example").await;
    other.get("/auth/login").await;
    other.get(&callback).await.shows(401, "not started in this browser");
    let replayer = browser.copy();
    assert_eq!(browser.get(&callback).await.location(), "/");
    replayer.get(&callback).await.shows(401, "already used");
}

#[tokio::test]
async fn an_unverified_address_a_taken_name_and_a_disabled_account_are_refused() {
    let scene = Scene::start().await;
    scene.sign_in("unverified").await.shows(403, "has not verified");
    assert_eq!(scene.account("unverified@example.com").await, None);
    scene.app.user("outsider@example.com", &["payments"]).await;
    scene.sign_in("outsider").await.shows(409, "belongs to another account");
    scene.sign_in("developer").await.shows(200, "developer@example.com");
    scene.app.admin().patch("/api/v1/users/developer@example.com", json!({ "disabled": true })).await.ok();
    scene.sign_in("developer").await.shows(403, "is disabled");
}

#[tokio::test]
async fn a_provider_that_is_down_or_refuses_the_client_is_named() {
    let mut scene = Scene::with("client_secret = 'not-the-secret'").await;
    scene.app.browser().get("/auth/login").await.shows(503, "annot read the identity provider");
    scene.app.admin().browser().await.get("/account").await.shows(200, "admin");
    scene.restart_provider(&[]).await;
    assert!(!scene.sign_in("developer").await.shows(503, "oidc.client_secret").text.contains("not-the-secret"));
}
