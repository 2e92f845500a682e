//! Delivers notices to Slack, e-mail and webhooks.
//!
//! A notice leaves the outbox as one delivery for each channel that wants it. Each channel then works through its own
//! deliveries, so one that is down holds up neither another channel nor the change that it reports.

mod channels;
mod deliveries;
mod email;
mod message;
mod pump;
pub mod slack;
mod webhook;

use std::sync::Arc;

pub use channels::{Health, alerted_of_break_glass, list, test};
pub use deliveries::{Alert, Status, alerts_about};
use hmac::{Hmac, KeyInit, Mac};
use lockhouse_domain::{Period, Result, Time, text::shortened};
use lockhouse_kernel::{
    Clock, Kernel,
    config::{Channel, ChannelKind},
    jobs::Handlers,
    outbound::{Answer, Silence},
};
use message::Message;
use sha2::Sha256;

/// Cheap to clone.
#[derive(Clone)]
pub struct Notifier {
    public_url: Arc<str>,
}

impl Notifier {
    /// Calls no channel, so one that is down does not stop the start.
    pub fn new(kernel: &Kernel, public_url: &str) -> Result<Self> {
        kernel.config().channels.iter().try_for_each(email::check_addresses)?;
        Ok(Self { public_url: public_url.into() })
    }

    pub fn register(&self, handlers: &mut Handlers, decide: slack::Decide) {
        let notifier = self.clone();
        handlers.subscribe("notify.fan_out", pump::fan_out);
        handlers.on(move |ctx, job| pump::run(ctx, notifier.clone(), job));
        slack::register(handlers, decide);
    }

    async fn send(&self, channel: &Channel, message: &Message) -> Result<(), Undelivered> {
        let url = format!("{}{}", self.public_url, message.notice.path);
        match channel.kind {
            ChannelKind::Slack => slack::post(channel, message, &url).await,
            ChannelKind::Email => email::send(channel, message, &url).await,
            ChannelKind::Webhook => webhook::post(channel, message, &url).await,
        }
    }
}

/// The cause is shown on pages, so it holds no secret and no URL.
#[derive(Debug)]
struct Undelivered {
    cause: String,
    /// The channel wants no call for this long.
    retry_after: Option<Period>,
    /// No later attempt at this message can go better.
    is_final: bool,
}

impl Undelivered {
    fn new(cause: impl ToString) -> Self {
        Self {
            cause: shortened(&cause.to_string().replace(char::is_control, " "), 300),
            retry_after: None,
            is_final: false,
        }
    }

    fn for_good(cause: impl ToString) -> Self {
        Self { is_final: true, ..Self::new(cause) }
    }

    fn refused(answer: &Answer, said: &str) -> Self {
        let retry_after = answer.retry_after.or((answer.status == 429).then_some(Period::seconds(5)));
        let said = if said.is_empty() { String::new() } else { format!(": {said}") };
        Self { retry_after, ..Self::new(format!("it answered with status {}{said}", answer.status)) }
    }
}

impl From<Silence> for Undelivered {
    fn from(silence: Silence) -> Self {
        Self::new(format!("cannot reach it: {}", silence.cause))
    }
}

impl From<askama::Error> for Undelivered {
    fn from(cause: askama::Error) -> Self {
        Self::new(format!("cannot write the message: {cause}"))
    }
}

fn hmac_sha256(key: &[u8], parts: &[&[u8]]) -> Vec<u8> {
    let mut mac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes a key of any length");
    parts.iter().for_each(|part| mac.update(part));
    mac.finalize().into_bytes().to_vec()
}

/// Signatures are checked against other systems' clocks, which do not follow the one that tests move.
fn real_time() -> Time {
    Clock::default().now()
}
