//! Slack: messages by an incoming webhook or a bot, and clicks on a bot's buttons.

mod blocks;
mod clicks;

pub(crate) use clicks::register;
pub use clicks::{Decide, receive};
use lockhouse_domain::Secret;
use lockhouse_kernel::{config::Channel, outbound};
use reqwest::{Method, RequestBuilder};
use serde_json::Value;

use crate::{Message, Undelivered};

const API: &str = "https://slack.com/api";

pub(crate) async fn post(channel: &Channel, message: &Message, url: &str) -> Result<(), Undelivered> {
    let mut payload = blocks::payload(message, url, channel.signing_secret.is_some())?;
    let Some(webhook) = &channel.url else {
        payload["channel"] = channel.channel.clone().into();
        return call(method(channel, "chat.postMessage")?.json(&payload)).await.map(drop);
    };
    let answer = outbound::send(outbound::request(Method::POST, webhook.expose())?.json(&payload)).await?;
    if answer.is_success() {
        Ok(())
    } else {
        Err(Undelivered::refused(&answer, error_code(&String::from_utf8_lossy(&answer.body))))
    }
}

fn method(channel: &Channel, name: &str) -> Result<RequestBuilder, Undelivered> {
    let url = format!("{}/{name}", channel.api_url.as_deref().unwrap_or(API).trim_end_matches('/'));
    Ok(outbound::request(Method::POST, &url)?.bearer_auth(channel.token.as_ref().map_or("", Secret::expose)))
}

/// The Web API refuses with status 200 too.
async fn call(request: RequestBuilder) -> Result<Value, Undelivered> {
    let answer = outbound::send(request).await?;
    match answer.json() {
        said if answer.is_success() && said["ok"] == true => Ok(said),
        said => Err(Undelivered::refused(&answer, error_code(said["error"].as_str().unwrap_or_default()))),
    }
}

/// Slack's errors are words like `channel_not_found`. Anything else is some proxy's page, which can repeat the URL.
fn error_code(text: &str) -> &str {
    if text.len() <= 60 && text.bytes().all(|b| b.is_ascii_lowercase() || b == b'_') { text } else { "" }
}
