//! One-time links, sessions and their limits.

use lockhouse_domain::Period;

use crate::harness::{Browser, TestApp};

async fn is_signed_in(browser: &Browser) -> bool {
    browser.get("/account").await.status == 200
}

#[tokio::test]
async fn a_link_works_once_and_not_by_being_looked_at() {
    let app = TestApp::start().await;
    let (link, browser) = (app.admin().link().await, app.browser());
    browser.get(&link).await.shows(200, "<form");
    assert!(!is_signed_in(&browser).await);
    let reply = browser.submit(&link, &[]).await;
    let cookie = reply
        .headers
        .get_all("set-cookie")
        .iter()
        .map(|line| line.to_str().unwrap())
        .find(|it| it.contains("_session"));
    assert!(cookie.is_some_and(|cookie| cookie.contains("HttpOnly") && cookie.contains("SameSite=Lax")));
    assert!(is_signed_in(&browser).await);
    app.browser().submit(&link, &[]).await.shows(401, "already used");

    let late = app.admin().link().await;
    app.clock.advance(Period::days(1));
    app.browser().submit(&late, &[]).await.shows(401, "expired");
}

#[tokio::test]
async fn a_session_ends_when_idle_and_at_its_absolute_limit() {
    let mut app = TestApp::start_with("[sessions]\nidle_limit = '30m'\nabsolute_limit = '1h'").await;
    let (idle, busy) = (app.admin().browser().await, app.admin().browser().await);
    app.restart().await;
    for _ in 0..2 {
        app.clock.advance(Period::minutes(20));
        assert!(is_signed_in(&busy).await);
    }
    assert!(!is_signed_in(&idle).await);
    app.clock.advance(Period::minutes(20));
    assert!(!is_signed_in(&busy).await);
}

#[tokio::test]
async fn signing_out_ends_a_copied_cookie_too() {
    let app = TestApp::start().await;
    let developer = app.user("developer", &[]).await;
    let (here, elsewhere) = (developer.browser().await, developer.browser().await);
    let copied = here.copy();
    here.submit("/sign-out", &[]).await;
    assert!(!is_signed_in(&copied).await && is_signed_in(&elsewhere).await);
    developer.delete("/api/v1/me/sessions").await.ok();
    assert!(!is_signed_in(&elsewhere).await);

    let disabled = developer.browser().await;
    app.admin().browser().await.submit("/admin/users/developer/disable", &[]).await;
    assert!(!is_signed_in(&disabled).await);
}

#[tokio::test]
async fn a_form_from_another_site_is_refused_even_with_its_token() {
    let app = TestApp::start().await;
    let browser = app.admin().browser().await;
    let form = [("name", "ci"), ("csrf", &browser.csrf().await)];
    for (header, value) in [("origin", "https://other.example"), ("sec-fetch-site", "cross-site")] {
        let request = browser.request("POST", "/account/tokens").header(header, value).form(&form);
        browser.send(request).await.shows(403, "another site");
    }
    let made = browser.send(browser.request("POST", "/account/tokens").header("origin", &app.url).form(&form)).await;
    let token = format!("lh_{}", made.word_after(">lh_"));
    assert_eq!(app.with_token("", &token).get("/api/v1/me").await.ok()["name"], "admin");
    assert!(!browser.get("/account").await.text.contains(&token));
}

#[tokio::test]
async fn guessing_is_slowed_and_locks_nobody_out() {
    let app = TestApp::start().await;
    let guesser = app.with_token("", "lh_wrong");
    for _ in 0..30 {
        assert_eq!(guesser.get("/api/v1/me").await.status, 401);
    }
    let refused = guesser.get("/api/v1/me").await;
    assert_eq!((refused.status, refused.header("retry-after")), (429, "60"));
    app.admin().get("/api/v1/me").await.ok();
}
