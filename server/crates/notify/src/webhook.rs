//! JSON to any receiver, signed as the Standard Webhooks specification says.

use base64::{Engine, prelude::BASE64_STANDARD};
use lockhouse_domain::Secret;
use lockhouse_kernel::{config::Channel, outbound};
use reqwest::Method;
use serde_json::{Map, Value, json};

use crate::{Message, Undelivered, hmac_sha256, real_time};

pub(crate) async fn post(channel: &Channel, message: &Message, url: &str) -> Result<(), Undelivered> {
    let notice = &message.notice;
    let facts: Map<_, _> = notice
        .facts
        .iter()
        .map(|(label, value)| (label.to_lowercase().replace(' ', "_"), Value::from(value.as_str())))
        .collect();
    let data = json!({
        "service": notice.service, "subject": notice.subject, "title": notice.title, "text": notice.quote,
        "facts": facts, "mention": message.mentions, "url": url,
    });
    let body = json!({ "type": notice.occasion, "timestamp": message.at, "data": data }).to_string();
    let seconds = real_time().as_millis() / 1_000;
    let request = outbound::request(Method::POST, channel.url.as_ref().map_or("", Secret::expose))?
        .header("content-type", "application/json")
        .header("webhook-id", &message.id)
        .header("webhook-timestamp", seconds)
        .header(
            "webhook-signature",
            signature(channel.secret.as_ref().map_or("", Secret::expose), &message.id, seconds, &body),
        );
    let answer = outbound::send(request.body(body)).await?;
    // A receiver's error page can repeat the URL, which is a secret.
    if answer.is_success() { Ok(()) } else { Err(Undelivered::refused(&answer, "")) }
}

fn signature(secret: &str, id: &str, seconds: i64, body: &str) -> String {
    let decoded = secret.strip_prefix("whsec_").and_then(|key| BASE64_STANDARD.decode(key).ok());
    let mac =
        hmac_sha256(decoded.as_deref().unwrap_or(secret.as_bytes()), &[format!("{id}.{seconds}.{body}").as_bytes()]);
    format!("v1,{}", BASE64_STANDARD.encode(mac))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The expected value is OpenSSL's: `printf msg_1.1700000000.{} | openssl dgst -sha256 -hmac secret -binary | base64`.
    #[test]
    fn a_secret_signs_alike_plain_or_encoded() {
        for secret in ["secret", "whsec_c2VjcmV0"] {
            assert_eq!(
                signature(secret, "msg_1", 1_700_000_000, "{}"),
                "v1,A5oIrJxXPB/PkULSoVu0e4khvPiqpF9vljmhkSKg0FI="
            );
        }
    }
}
