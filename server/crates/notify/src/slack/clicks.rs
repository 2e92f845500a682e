//! Clicks on Approve and Deny. Slack says who clicked; Lockhouse's own checks say what that person may do.

use futures_util::future::BoxFuture;
use lockhouse_domain::{Error, ErrorKind, Period, Result, Time, same_bytes};
use lockhouse_kernel::{
    Audit, Ctx, Kernel,
    config::Channel,
    identity::user_by_address,
    jobs::{Handlers, Job},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{blocks::escaped, call, method};
use crate::{Undelivered, hmac_sha256, real_time};

/// For a signature, and for a click that could not be acted on at once.
const FRESH_FOR: Period = Period::minutes(5);

/// Approves or denies the thing with this id, as this person. It says what became of it.
pub type Decide = fn(Ctx, String, bool) -> BoxFuture<'static, Result<String>>;

#[derive(Serialize, Deserialize)]
struct Click {
    channel: String,
    member: String,
    conversation: String,
    subject: String,
    approves: bool,
    at: Time,
}

impl Job for Click {
    const KIND: &'static str = "notify.slack_click";
}

pub(crate) fn register(handlers: &mut Handlers, decide: Decide) {
    handlers.on(move |ctx, click| act(ctx, decide, click));
}

/// Only queues the click, since Slack wants its answer within three seconds.
pub async fn receive(kernel: &Kernel, timestamp: &str, signature: &str, body: &[u8]) -> Result<()> {
    let is_fresh = timestamp
        .parse::<i64>()
        .is_ok_and(|seconds| seconds.abs_diff(real_time().as_millis() / 1_000) <= FRESH_FOR.as_secs() as u64);
    let has_signed = |channel: &&Channel| {
        let mac = channel
            .signing_secret
            .as_ref()
            .map(|key| hmac_sha256(key.expose().as_bytes(), &[b"v0:", timestamp.as_bytes(), b":", body]));
        is_fresh
            && mac.is_some_and(|mac| same_bytes(format!("v0={}", hex::encode(mac)).as_bytes(), signature.as_bytes()))
    };
    let signers: Vec<_> = kernel.config().channels.iter().filter(has_signed).collect();
    if signers.is_empty() {
        return Err(Error::unauthenticated("the signature is not Slack's, or is over five minutes old"));
    }
    let payload = url::form_urlencoded::parse(body).find(|(name, _)| name == "payload");
    let payload: Value = payload.and_then(|(_, text)| serde_json::from_str(&text).ok()).unwrap_or_default();
    let text = |pointer| payload.pointer(pointer).and_then(Value::as_str).unwrap_or_default().to_owned();
    let approves = match (text("/type").as_str(), text("/actions/0/action_id").as_str()) {
        ("block_actions", "approve") => true,
        ("block_actions", "deny") => false,
        _ => return Ok(()),
    };
    let channel = signers.iter().find(|channel| channel.team_id == Some(text("/team/id")));
    let channel = channel.ok_or_else(|| Error::forbidden("the click comes from another Slack workspace"))?.name.clone();
    let click = Click {
        channel,
        member: text("/user/id"),
        conversation: text("/channel/id"),
        subject: text("/actions/0/value"),
        approves,
        at: kernel.now(),
    };
    let mut tx = Ctx::system(kernel, None).begin().await?;
    tx.enqueue(&click).await?;
    tx.commit_bookkeeping().await
}

async fn act(system: Ctx, decide: Decide, click: Click) -> Result<()> {
    let mut channels = system.kernel().config().channels.iter();
    let Some(channel) = channels.find(|channel| channel.name == click.channel && channel.signing_secret.is_some())
    else {
        return Ok(());
    };
    let door = format!("Slack member {}", click.member);
    let outcome = match person(&system, channel, &click).await {
        Ok(person) => {
            let person = person.through(&door);
            let outcome = decide(person.clone(), click.subject.clone(), click.approves).await;
            person.record_refusals().await.and(outcome)
        }
        Err(error) if is_passing(&error) => Err(error),
        Err(error) => {
            let entry = Audit::new("channel.clicked", &click.subject).refused(&error);
            system.clone().through(&door).begin().await?.commit(entry).await.and(Err(error))
        }
    };
    let text = match outcome {
        Ok(text) => text,
        Err(error) if is_passing(&error) => return Err(error),
        Err(Error { message, hint, .. }) => {
            format!("Nothing was done: {message}{}.", hint.map(|hint| format!("; {hint}")).unwrap_or_default())
        }
    };
    let reply = json!({ "channel": click.conversation, "user": click.member, "text": escaped(&text, 3_000) });
    if let Err(Undelivered { cause, .. }) =
        async { call(method(channel, "chat.postEphemeral")?.json(&reply)).await }.await
    {
        tracing::warn!(channel = channel.name, cause, "cannot tell a Slack member what their click did");
    }
    Ok(())
}

fn is_passing(error: &Error) -> bool {
    matches!(error.kind, ErrorKind::Internal | ErrorKind::Unavailable)
}

async fn person(system: &Ctx, channel: &Channel, click: &Click) -> Result<Ctx> {
    if click.at + FRESH_FOR < system.now() {
        return Err(
            Error::conflict(format!("Lockhouse could not act on your click within {FRESH_FOR}")).hint("click again")
        );
    }
    let found = async { call(method(channel, "users.info")?.form(&[("user", &click.member)])).await }.await;
    let found = found
        .map_err(|failure| Error::unavailable(format!("cannot ask {} who clicked: {}", channel.name, failure.cause)))?;
    let member = &found["user"];
    // In a shared channel, another workspace's admins choose their members' addresses.
    let is_vouched_for = member["team_id"].as_str() == channel.team_id.as_deref()
        && ["deleted", "is_bot", "is_stranger"].iter().all(|flag| member[flag] != true)
        && member["is_email_confirmed"] != false;
    let address = member["profile"]["email"].as_str().filter(|_| is_vouched_for);
    let address = address.ok_or_else(|| {
        Error::forbidden("this Slack workspace has no confirmed e-mail address for you").hint("use the portal")
    })?;
    match user_by_address(system.db(), address).await? {
        Some(user) => Ctx::for_user(system.kernel(), user).await,
        None => Err(Error::forbidden(format!("no Lockhouse account has the address {address}"))
            .hint("sign in to the portal once")),
    }
}
