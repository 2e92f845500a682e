//! `login`, and what its codes are good for.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use lockhouse_domain::Period;
use sha2::{Digest, Sha256};
use tokio::sync::Mutex;
use url::Url;

use super::{Scene, Terminal};
use crate::harness::{Browser, Reply, TestApp, assert_says, client, text};

const BACK: &str = "http://localhost:10003/login";
const VERIFIER: &str = "known-only-to-the-command-that-asked-for-the-code";

/// The CLIs share a few ports, and an account has one sign-in link at a time.
static ONE_AT_A_TIME: Mutex<()> = Mutex::const_new(());

/// Agrees to the request at `address`, and returns where the browser is sent.
async fn agree(browser: &Browser, address: &Url) -> Url {
    let page = browser.get(&format!("{}?{}", address.path(), address.query().unwrap())).await;
    let request: Vec<(String, String)> = address.query_pairs().into_owned().collect();
    let form: Vec<_> = request.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect();
    let back: Url = browser.submit(address.path(), &form).await.location().parse().unwrap();
    // A browser follows the redirect only if the form's page allows it.
    assert_says(
        page.shows(200, "Give it a token").header("content-security-policy"),
        &[&back.origin().ascii_serialization()],
    );
    back
}

pub(super) async fn through_the_browser(scene: &Scene, terminal: &Terminal) {
    let _turn = ONE_AT_A_TIME.lock().await;
    let mut login = terminal.answering(&format!("login {}", scene.host()), "yes").await;
    let screen = login.until_it_says("will now wait").await;
    let address = screen.split(' ').find(|word| word.contains("/oauth/authorize")).unwrap().parse().unwrap();
    let back = agree(&scene.developer.browser().await, &address).await;
    // The CLI may close its listener before it has answered.
    let _ = client().build().unwrap().get(back).send().await;
    assert_says(&login.exits(0).await, &["Success!"]);
}

#[tokio::test]
async fn a_code_works_once_for_a_short_time_and_only_for_who_asked() {
    let app = TestApp::start().await;
    let browser = app.user("developer", &[]).await.browser().await;
    let challenge = BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(VERIFIER));
    let path = |back: &str| {
        format!(
            "/oauth/authorize?client_id=terraform-cli&response_type=code&state=s&code_challenge_method=S256&code_challenge={challenge}&redirect_uri={back}"
        )
    };
    let code = async || {
        let back = agree(&browser, &format!("{}{}", app.url, path(BACK)).parse().unwrap()).await;
        back.query_pairs().find(|(name, _)| name == "code").unwrap().1.into_owned()
    };
    let exchange = async |code: &str, verifier: &str| {
        let form =
            [("grant_type", "authorization_code"), ("code", code), ("code_verifier", verifier), ("redirect_uri", BACK)];
        Reply::of(app.anonymous().request("POST", "/oauth/token").form(&form)).await
    };
    for elsewhere in ["https://other.example/login", "http://localhost:22/login", "http://localhost:10003/login/x"] {
        browser.get(&path(elsewhere)).await.shows(422, "redirect_uri");
    }

    let guessed_at = code().await;
    exchange(&guessed_at, "a guess").await.shows(400, "invalid_grant");
    exchange(&guessed_at, VERIFIER).await.shows(400, "invalid_grant");
    let good = code().await;
    let token = text(&exchange(&good, VERIFIER).await.ok()["access_token"]);
    Reply::of(app.anonymous().request("GET", "/api/v2/account/details").bearer_auth(token))
        .await
        .shows(200, "developer");
    exchange(&good, VERIFIER).await.shows(400, "invalid_grant");
    let late = code().await;
    app.clock.advance(Period::minutes(6));
    exchange(&late, VERIFIER).await.shows(400, "invalid_grant");
}
