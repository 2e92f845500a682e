//! Runs' OIDC tokens, as the AWS SDK in a real engine sends them and as an independent library checks them.

use super::*;
use crate::harness::{Answer, Fake, closed_url, run};

async fn verified(scene: &Scene, audience: &str, token: &str) -> Value {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/end2end/support/verify-token.mjs");
    run(tokio::process::Command::new("node").args([script, &scene.app.url, audience, token])).await.ok().json()
}

#[tokio::test]
async fn each_phase_gets_a_token_and_a_role_of_its_own() {
    let cloud = Fake::start((), |(), _| Answer::Text(403, "")).await;
    let reading = "data \"terraform_remote_state\" \"it\" {\n  backend = \"s3\"\n  config = { bucket = \"b\", key = \"k\", region = \"eu-west-1\", max_retries = 1, skip_metadata_api_check = true }\n}";
    let scene = Scene::start("", reading).await;
    for (key, value) in [
        ("AWS_ENDPOINT_URL", cloud.url.as_str()),
        ("AWS_ENDPOINT_URL_STS", cloud.url.as_str()),
        ("HTTPS_PROXY", &closed_url()),
        ("AWS_EC2_METADATA_DISABLED", "true"),
        ("LOCKHOUSE_AWS_ROLE_ARN", "arn:aws:iam::123456789012:role/writer"),
        ("LOCKHOUSE_AWS_PLAN_ROLE_ARN", "arn:aws:iam::123456789012:role/reader"),
    ] {
        scene.ok(&format!("var set app {key} {value} --env")).await;
    }
    let planned = scene.run("plan app", "failed").await;
    let exchange = cloud.lock().calls.first().cloned().unwrap_or_else(|| panic!("{planned:#}"));
    assert_eq!(exchange.fields("RoleArn"), ["arn:aws:iam::123456789012:role/reader"]);
    let of_plan = exchange.fields("WebIdentityToken").concat();
    let claims = verified(&scene, "sts.amazonaws.com", &of_plan).await;
    assert_eq!(claims["sub"], "service:payments:environment:production:workspace:app:phase:plan", "{claims}");
    assert_eq!([&claims["iss"], &claims["run"]], [&json!(scene.app.url), &planned["id"]]);
    assert!(claims["exp"].as_i64().unwrap() - claims["iat"].as_i64().unwrap() <= 2 * 3_600);
    assert_eq!(verified(&scene, "lockhouse", &of_plan).await["refused"], "ERR_JWT_CLAIM_VALIDATION_FAILED");

    let send = format!(
        "echo $LOCKHOUSE_OIDC_TOKEN; curl -s --noproxy '*' -d role=$AWS_ROLE_ARN -d token=$(cat $LOCKHOUSE_OIDC_TOKEN_FILE) {}/apply",
        cloud.url
    );
    scene.repository.commit(&[(
        "main.tf",
        &format!("resource \"terraform_data\" \"it\" {{\n  provisioner \"local-exec\" {{ command = \"{send}\" }}\n}}"),
    )]);
    let applied = text(&scene.run("apply app --yes", "applied").await["id"]);
    let sent = &cloud.calls_to("/apply")[0];
    let of_apply = sent.fields("token").concat();
    assert_eq!(sent.fields("role"), ["arn:aws:iam::123456789012:role/writer"]);
    let claims = verified(&scene, "lockhouse", &of_apply).await;
    assert_eq!([&claims["service"], &claims["workspace"], &claims["phase"]], ["payments", "app", "apply"]);
    assert!(!scene.for_people(&format!("run logs {applied}")).await.contains(of_apply.rsplit('.').next().unwrap()));
    assert_eq!(scene.app.with_token("", &of_apply).get("/api/v1/me").await.status, 401);

    assert_eq!(scene.as_admin("issuer rotate").await["keys"].as_array().unwrap().len(), 2);
    assert_eq!(verified(&scene, "lockhouse", &of_apply).await, claims);
    scene.as_admin("issuer rotate --revoke").await;
    assert_eq!(verified(&scene, "lockhouse", &of_apply).await["refused"], "ERR_JWKS_NO_MATCHING_KEY");
}
