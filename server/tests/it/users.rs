//! Local accounts and their API tokens.

use lockhouse_domain::{Period, Secret};
use lockhouse_kernel::sql;
use serde_json::{Value, json};

use crate::harness::*;

async fn status_with(app: &TestApp, token: &Value) -> u16 {
    app.with_token("", token.as_str().unwrap()).get("/api/v1/me").await.status
}

#[tokio::test]
async fn an_added_user_gets_a_working_token_and_their_groups() {
    let app = TestApp::start().await;
    let added = app.admin().post("/api/v1/users", json!({"name": "Developer", "groups": ["b", "a", "b"]})).await.ok();
    assert!(added["sign_in_url"].as_str().unwrap().starts_with(&app.url));

    let me = app.with_token("", added["token"].as_str().unwrap()).get("/api/v1/me").await.ok();
    assert_eq!((&me["name"], &me["groups"], &me["admin"]), (&json!("Developer"), &json!(["a", "b"]), &json!(false)));

    let again = app.admin().post("/api/v1/users", json!({"name": "developer"})).await;
    assert_eq!((again.status, again.message().as_str()), (409, "there is already a user named Developer"));
    let system = app.admin().post("/api/v1/users", json!({"name": "system:admin"})).await;
    assert_eq!((system.status, &system.json()["error"]["field"]), (422, &json!("name")));
    assert_eq!(app.admin().get("/api/v1/users").await.ok().as_array().unwrap().len(), 2);
}

#[tokio::test]
async fn only_an_admin_handles_the_accounts_of_others() {
    let app = TestApp::start().await;
    let developer = app.user("developer", &[]).await;
    let admins_token = app.admin().get("/api/v1/tokens").await.ok()[0]["id"].as_str().unwrap().to_owned();
    for reply in [
        developer.get("/api/v1/users").await,
        developer.post("/api/v1/users", json!({"name": "other"})).await,
        developer.patch("/api/v1/users/developer", json!({"admin": true})).await,
        developer.post("/api/v1/users/admin/link", json!({})).await,
        developer.get("/api/v1/tokens?user=admin").await,
        developer.delete(&format!("/api/v1/tokens/{admins_token}")).await,
        developer.get("/api/v1/status").await,
    ] {
        assert_eq!(reply.status, 403, "{}", reply.text);
    }
    assert_eq!(developer.post("/api/v1/users/developer/link", json!({})).await.status, 201);
    assert_eq!(app.admin().get("/api/v1/tokens").await.ok()[0]["status"], "active");
}

#[tokio::test]
async fn the_last_admin_cannot_be_removed() {
    let app = TestApp::start().await;
    for edit in [json!({"admin": false}), json!({"disabled": true})] {
        assert_eq!(app.admin().patch("/api/v1/users/admin", edit).await.message(), "admin is the last admin");
    }
    assert_eq!(app.admin().get("/api/v1/me").await.ok()["admin"], true);
}

#[tokio::test]
async fn enabling_an_account_again_does_not_revive_its_tokens() {
    let app = TestApp::start().await;
    let developer = app.user("developer", &[]).await;
    for disabled in [true, false] {
        app.admin().patch("/api/v1/users/developer", json!({"disabled": disabled})).await.ok();
        assert_eq!(developer.get("/api/v1/me").await.status, 401);
    }
}

#[tokio::test]
async fn a_token_is_stored_as_a_digest_and_shown_once() {
    let app = TestApp::start().await;
    let issued = app.admin().post("/api/v1/tokens", json!({"name": "ci"})).await.ok();
    let token = issued["token"].as_str().unwrap();

    let stored: String =
        sql("SELECT digest FROM api_tokens WHERE name = 'ci'").scalar(app.kernel().db()).await.unwrap();
    assert_eq!(stored, Secret::new(token).digest());
    assert_eq!(status_with(&app, &json!(stored)).await, 401);
    for path in ["/api/v1/tokens", "/api/v1/audit"] {
        let text = app.admin().get(path).await.text;
        assert!(text.contains(issued["id"].as_str().unwrap()) && !text.contains(token) && !text.contains(&stored));
    }
}

#[tokio::test]
async fn a_token_ends_when_it_expires_or_is_revoked() {
    let app = TestApp::start().await;
    let developer = app.user("developer", &[]).await;
    let short = developer.post("/api/v1/tokens", json!({"name": "short", "expires_in": "1h"})).await.ok();
    let long = developer.post("/api/v1/tokens", json!({"name": "long"})).await.ok();
    app.clock.advance(Period::minutes(50));
    assert_eq!(status_with(&app, &short["token"]).await, 200);
    app.clock.advance(Period::minutes(10));
    assert_eq!((status_with(&app, &short["token"]).await, status_with(&app, &long["token"]).await), (401, 200));

    developer.delete(&format!("/api/v1/tokens/{}", long["id"].as_str().unwrap())).await.ok();
    assert_eq!(status_with(&app, &long["token"]).await, 401);
    let listed = developer.get("/api/v1/tokens").await.ok();
    let status = |name| &listed.as_array().unwrap().iter().find(|token| token["name"] == name).unwrap()["status"];
    assert_eq!([status("short"), status("long")], ["expired", "revoked"]);

    for life in ["366d", "0s", "soon"] {
        let reply = developer.post("/api/v1/tokens", json!({"name": "bad", "expires_in": life})).await;
        assert_eq!((reply.status, &reply.json()["error"]["field"]), (422, &json!("expires_in")), "{life}");
    }
}

#[tokio::test]
async fn a_token_cannot_make_one_that_outlives_it() {
    let app = TestApp::start().await;
    let short = app.admin().post("/api/v1/tokens", json!({"name": "short", "expires_in": "1h"})).await.ok();
    let holder = app.with_token("", short["token"].as_str().unwrap());
    assert_eq!(holder.post("/api/v1/tokens", json!({"name": "heir"})).await.ok()["expires_at"], short["expires_at"]);
}
