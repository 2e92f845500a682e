//! A master key that AWS KMS has wrapped. It is written `kms:` and the ciphertext in base64.

use base64::{Engine, prelude::BASE64_STANDARD};
use lockhouse_domain::{Error, Result, Secret};
use reqwest::Method;
use serde_json::{Value, json};
use zeroize::Zeroizing;

use crate::{
    aws::{self, Aws, Call},
    config::Kms,
};

pub(super) const PREFIX: &str = "kms:";

/// `plain` is in base64.
pub(super) async fn encrypt(config: &Kms, plain: &Secret) -> Result<Secret> {
    let wrapped =
        call(config, "Encrypt", json!({ "KeyId": config.key_id, "Plaintext": plain.expose() }), "CiphertextBlob")
            .await?;
    Ok(Secret::new(format!("{PREFIX}{}", wrapped.expose())))
}

/// The ciphertext names its own key, so `key_id` can change before a rotation to that key.
pub(super) async fn decrypt(config: &Kms, wrapped: &str) -> Result<Zeroizing<Vec<u8>>> {
    let plain = call(config, "Decrypt", json!({ "CiphertextBlob": wrapped }), "Plaintext").await?;
    BASE64_STANDARD.decode(plain.expose()).map(Zeroizing::new).map_err(|_| problem("its answer is not base64"))
}

async fn call(config: &Kms, action: &str, mut body: Value, wanted: &str) -> Result<Secret> {
    body["EncryptionContext"] = json!({ "lockhouse": "master key" });
    let (aws, target) = (Aws::new(config.aws_login()), format!("TrentService.{action}"));
    let (url, body) = (aws.url(&format!("kms.{}", config.region)), body.to_string().into_bytes());
    let headers = [("content-type", "application/x-amz-json-1.1"), ("x-amz-target", &target)];
    let answer = aws.send(Call { method: Method::POST, service: "kms", url: &url, headers: &headers, body }).await;
    let answer = answer.map_err(|trouble| problem(&trouble.in_words()))?;
    let found = answer.json()[wanted].as_str().filter(|_| answer.is_success()).map(Secret::new);
    found.ok_or_else(|| problem(&aws::refusal(action, &answer)))
}

fn problem(cause: &str) -> Error {
    Error::unavailable(format!("the KMS cannot be used for the master key: {cause}"))
        .hint("check [kms] in the configuration, and that its credentials have kms:Encrypt and kms:Decrypt")
}
