//! Turns a workspace's `LOCKHOUSE_…` variables into the environment and files that each cloud's SDK looks for.

use lockhouse_domain::{Result, Secret};
use lockhouse_execution::{CREDENTIALS_FOLDER, Credentials, Variable, VariableKind};
use serde_json::json;

const GOOGLE_IAM: &str = "//iam.googleapis.com/";

/// `sign` makes a token for an audience. Each cloud gets its own, which no other accepts.
pub(super) fn credentials(
    variables: &[Variable],
    phase: &str,
    run: &str,
    mut sign: impl FnMut(&str) -> Result<Secret>,
) -> Result<Credentials> {
    let value = |key: String| {
        let found = variables.iter().find(|variable| variable.kind == VariableKind::Env && variable.key == key);
        found.map(|variable| variable.value.expose().trim()).filter(|value| !value.is_empty())
    };
    let setting = |cloud: &str, name: &str| {
        value(format!("LOCKHOUSE_{cloud}_{}_{name}", phase.to_uppercase()))
            .or_else(|| value(format!("LOCKHOUSE_{cloud}_{name}")))
    };
    let mut token = |cloud: &str, usual: &str| sign(setting(cloud, "AUDIENCE").unwrap_or(usual));
    let path = |name: &str| Secret::new(format!("{CREDENTIALS_FOLDER}/{name}"));
    let (mut environment, mut files) = (Vec::new(), Vec::new());

    let general = token("OIDC", "lockhouse")?;
    environment.extend([("LOCKHOUSE_OIDC_TOKEN", general.clone()), ("LOCKHOUSE_OIDC_TOKEN_FILE", path("token"))]);
    files.push(("token", general));
    if let Some(role) = setting("AWS", "ROLE_ARN") {
        files.push(("aws", token("AWS", "sts.amazonaws.com")?));
        environment.extend([
            ("AWS_ROLE_ARN", Secret::new(role)),
            ("AWS_ROLE_SESSION_NAME", Secret::new(format!("{run}-{phase}"))),
            ("AWS_WEB_IDENTITY_TOKEN_FILE", path("aws")),
        ]);
    }
    if let Some(provider) = setting("GCP", "PROVIDER") {
        let audience = format!("{GOOGLE_IAM}{}", provider.trim_start_matches(GOOGLE_IAM));
        let mut account = json!({
            "type": "external_account",
            "audience": audience,
            "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
            "token_url": "https://sts.googleapis.com/v1/token",
            "credential_source": { "file": path("gcp").expose() },
        });
        if let Some(address) = setting("GCP", "SERVICE_ACCOUNT") {
            account["service_account_impersonation_url"] = format!(
                "https://iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/{address}:generateAccessToken"
            )
            .into();
        }
        files.extend([("gcp", token("GCP", &audience)?), ("gcp.json", Secret::new(account.to_string()))]);
        environment.push(("GOOGLE_APPLICATION_CREDENTIALS", path("gcp.json")));
    }
    if let Some(client) = setting("AZURE", "CLIENT_ID") {
        files.push(("azure", token("AZURE", "api://AzureADTokenExchange")?));
        environment.extend([
            ("ARM_USE_OIDC", Secret::new("true")),
            ("ARM_CLIENT_ID", Secret::new(client)),
            ("ARM_OIDC_TOKEN_FILE_PATH", path("azure")),
        ]);
    }
    if let Some(audience) = setting("VAULT", "AUDIENCE") {
        environment.push(("TERRAFORM_VAULT_AUTH_JWT", token("VAULT", audience)?));
    }
    let owned = |all: Vec<(&str, Secret)>| all.into_iter().map(|(name, secret)| (name.to_owned(), secret)).collect();
    Ok(Credentials { environment: owned(environment), files: owned(files) })
}
