//! How often a token with an unknown key makes Lockhouse ask the identity provider.

use lockhouse_domain::Period;

use crate::harness::{IdentityProvider, TestApp};

#[tokio::test]
async fn an_unknown_key_has_the_keys_read_once_in_5_minutes() {
    let mut provider = IdentityProvider::stopped();
    let app = TestApp::start_with(&(provider.config() + "client_secret = 'test-secret'")).await;
    for (has_new_key, minutes, signs_in) in
        [(true, 0, true), (true, 0, true), (true, 0, false), (false, 4, false), (false, 1, true)]
    {
        if has_new_key {
            provider.restart(&app.url, &[]).await;
        }
        app.clock.advance(Period::minutes(minutes));
        let browser = app.browser();
        let reply = browser.open(&provider.callback(&browser, "reviewer", "/account").await).await;
        assert_eq!(reply.status == 200, signs_in, "{reply:?}");
    }
}
