//! Access tokens for Google's APIs, from a service account's key or from the metadata server.

use jsonwebtoken::{Algorithm, EncodingKey, Header};
use lockhouse_domain::{Period, Secret, Time, text::without_bom};
use lockhouse_kernel::{config, outbound};
use reqwest::{Method, RequestBuilder};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::Mutex;

use super::{Fault, real_time};

const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
const JWT_BEARER: &str = "urn:ietf:params:oauth:grant-type:jwt-bearer";

#[derive(Default)]
pub(super) struct Tokens(Mutex<Option<(Secret, Time)>>);

#[derive(Deserialize)]
struct Key {
    client_email: String,
    private_key: Secret,
    private_key_id: Option<String>,
    token_uri: String,
}

impl Tokens {
    pub async fn get(&self, config: &config::Target) -> Result<Secret, Fault> {
        let mut held = self.0.lock().await;
        if let Some((token, _)) = held.as_ref().filter(|(_, renew_at)| real_time() < *renew_at) {
            return Ok(token.clone());
        }
        let answer = outbound::send(token_request(config)?)
            .await
            .map_err(|silence| Fault::silence(&config.name, silence).harmless())?;
        let body = answer.json();
        let Some(token) = body["access_token"].as_str().filter(|_| answer.is_success()).map(Secret::new) else {
            let said = body["error_description"].as_str().or(body["error"].as_str()).unwrap_or_default();
            return Err(Fault::refusal(&config.name, "give an access token", &answer, said).harmless());
        };
        let life = Period::seconds(body["expires_in"].as_i64().unwrap_or(0).clamp(0, 3_600) / 2);
        *held = Some((token.clone(), real_time() + life));
        Ok(token)
    }

    pub async fn forget(&self) {
        *self.0.lock().await = None;
    }
}

fn token_request(config: &config::Target) -> Result<RequestBuilder, Fault> {
    let request =
        |method, url: &str| outbound::request(method, url).map_err(|silence| Fault::silence(&config.name, silence));
    let Some(credentials) = &config.credentials else {
        let server = config.metadata_url.as_deref().unwrap_or_default().trim_end_matches('/');
        let url = format!("{server}/computeMetadata/v1/instance/service-accounts/default/token");
        return Ok(request(Method::GET, &url)?.header("Metadata-Flavor", "Google"));
    };
    let unusable = || {
        Fault::new(format!(
            "the credentials of {} are not a service account's JSON key; an admin must correct them",
            config.name
        ))
    };
    let key: Key = serde_json::from_str(without_bom(credentials.expose())).map_err(|_| unusable())?;
    let now = real_time().as_millis() / 1_000;
    let claims =
        json!({ "iss": key.client_email, "scope": SCOPE, "aud": key.token_uri, "iat": now, "exp": now + 3_600 });
    let mut header = Header::new(Algorithm::RS256);
    header.kid = key.private_key_id;
    let signer = EncodingKey::from_rsa_pem(key.private_key.expose().as_bytes()).map_err(|_| unusable())?;
    let assertion = jsonwebtoken::encode(&header, &claims, &signer).map_err(|_| unusable())?;
    Ok(request(Method::POST, &key.token_uri)?.form(&[("grant_type", JWT_BEARER), ("assertion", &assertion)]))
}
