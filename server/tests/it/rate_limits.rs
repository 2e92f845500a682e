//! The limit on each account's requests.

use lockhouse_domain::Period;

use crate::harness::{TestApp, assert_says, eventually};

#[tokio::test]
async fn an_account_over_its_limit_is_told_how_long_to_wait_and_holds_up_nobody_else() {
    let app = TestApp::start_with("[rate_limits]\nrequests_per_minute = 2").await;
    let busy = app.user("busy", &[]).await;
    let browser = busy.browser().await;
    let refused =
        eventually("the limit", || async { Some(busy.get("/api/v1/me").await).filter(|it| it.status != 200) }).await;
    assert_eq!((refused.status, refused.code().as_str()), (429, "rate_limited"));
    assert_says(&refused.message(), &["2 requests a minute"]);
    for reply in [browser.get("/services").await, busy.get("/api/v2/account/details").await, refused] {
        assert!(reply.status == 429 && (1..=30).contains(&reply.header("retry-after").parse().unwrap()), "{reply:?}");
    }
    app.admin().get("/api/v1/me").await.ok();
    app.clock.advance(Period::seconds(busy.get("/api/v1/me").await.header("retry-after").parse().unwrap()));
    busy.get("/api/v1/me").await.ok();
}

#[tokio::test]
async fn the_cli_waits_out_a_short_refusal() {
    let app = TestApp::start_with("[rate_limits]\nrequests_per_minute = 30").await;
    let admin = app.admin();
    while admin.get("/api/v1/me").await.status == 200 {}
    app.cli(&admin, &["whoami"]).await.ok();
}
