//! Sign-in against an independent OpenID Connect provider.

use serde_json::{Value, json};

use crate::harness::{IdentityProvider, Reply, TestApp};

struct Scene {
    app: TestApp,
    provider: IdentityProvider,
}

impl Scene {
    /// The provider is not running yet.
    async fn with(keys: &str) -> Self {
        let provider = IdentityProvider::stopped();
        Self { app: TestApp::start_with(&(provider.config() + keys)).await, provider }
    }

    async fn start() -> Self {
        let mut scene = Self::with("client_secret = 'test-secret'").await;
        scene.restart_provider(&[]).await;
        scene
    }

    async fn restart_provider(&mut self, flags: &[&str]) {
        self.provider.restart(&self.app.url, flags).await;
    }

    async fn sign_in(&self, name: &str) -> Reply {
        let browser = self.app.browser();
        browser.open(&self.provider.callback(&browser, name, "/account").await).await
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
    let callback = scene.provider.callback(&browser, "developer", "https://other.example").await;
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
