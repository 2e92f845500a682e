//! Lockhouse as an OIDC issuer: each phase of a run gets signed tokens that clouds exchange for credentials.

mod clouds;
mod keys;

use lockhouse_domain::{Period, Result, random_word};
use lockhouse_execution::{Credentials, Variable};
use lockhouse_kernel::Clock;
use serde_json::{Value, json};

pub use keys::{SigningKey, key_set, list, rotate};

use crate::{
    Infra,
    runs::{Run, Status},
    workspaces::Workspace,
};

pub const KEYS_PATH: &str = "/.well-known/jwks.json";

pub fn discovery(issuer: &str) -> Value {
    json!({
        "issuer": issuer,
        "jwks_uri": format!("{issuer}{KEYS_PATH}"),
        "response_types_supported": ["id_token"],
        "subject_types_supported": ["public"],
        "id_token_signing_alg_values_supported": ["RS256"],
        "scopes_supported": ["openid"],
        "claims_supported": ["iss", "sub", "aud", "iat", "nbf", "exp", "jti", "service", "environment", "workspace", "workspace_id", "phase", "run", "cause", "sandbox"],
    })
}

/// `life` is the longest that the phase can take. Also returns the tokens, to be masked.
pub(crate) async fn issue(
    infra: &Infra,
    run: &Run,
    workspace: &Workspace,
    variables: &[Variable],
    life: Period,
) -> Result<(Credentials, Vec<lockhouse_domain::Secret>)> {
    let (signer, phase) =
        (keys::signer(&infra.kernel).await?, if run.status == Status::Applying { "apply" } else { "plan" });
    // Other systems check these against their own clocks.
    let now = Clock::default().now().as_millis() / 1_000;
    let Workspace { service, environment, name, .. } = workspace;
    let mut tokens = Vec::new();
    let sign = |audience: &str| {
        let token = signer.sign(&json!({
            "iss": &*infra.public_url,
            "sub": format!("service:{service}:environment:{environment}:workspace:{name}:phase:{phase}"),
            "aud": audience,
            "iat": now,
            "nbf": now - 30,
            "exp": now + life.as_secs(),
            "jti": random_word(24),
            "service": service,
            "environment": environment,
            "workspace": name,
            "workspace_id": workspace.id,
            "phase": phase,
            "run": run.id,
            "cause": run.cause,
            "sandbox": workspace.sandbox.is_some(),
        }))?;
        tokens.push(token.clone());
        Ok(token)
    };
    Ok((clouds::credentials(variables, phase, run.id.as_str(), sign)?, tokens))
}
