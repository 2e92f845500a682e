//! Plain-text mail over SMTP.

use std::time::Duration;

use askama::Template;
use lettre::{
    AsyncSmtpTransport, AsyncTransport, Tokio1Executor,
    message::{Mailbox, header::ContentType},
};
use lockhouse_domain::{Error, Result, Secret, text::quoted};
use lockhouse_kernel::{config::Channel, notices::Notice};

use crate::{Message, Undelivered};

const TIME_LIMIT: Duration = Duration::from_secs(15);
/// The enhanced status code of RFC 3463. A bare 550 may be about the sender, which an admin can mend.
const NO_SUCH_MAILBOX: &str = "5.1.1 ";

#[derive(Template)]
#[template(path = "email.txt")]
struct Body<'a> {
    notice: &'a Notice,
    url: &'a str,
}

pub(crate) fn check_addresses(channel: &Channel) -> Result<()> {
    match channel.from.iter().chain(channel.to.iter().flatten()).find(|text| text.parse::<Mailbox>().is_err()) {
        Some(text) => Err(Error::invalid(
            "channels",
            format!("in the channel {}, {} is not an e-mail address", channel.name, quoted(text)),
        )),
        None => Ok(()),
    }
}

pub(crate) async fn send(channel: &Channel, message: &Message, url: &str) -> Result<(), Undelivered> {
    let mailbox = |text: &str| {
        text.parse::<Mailbox>().map_err(|_| Undelivered::for_good(format!("{} is not an e-mail address", quoted(text))))
    };
    if message.recipient.is_empty() {
        return Err(Undelivered::for_good("nobody who should get it has an e-mail address"));
    }
    let from = mailbox(channel.from.as_deref().unwrap_or_default())?;
    let mail = lettre::Message::builder()
        .message_id(Some(format!("<{}@{}>", message.id, from.email.domain())))
        .from(from)
        .to(mailbox(&message.recipient)?)
        .subject(format!("[Lockhouse] {}", message.notice.title.replace(char::is_control, " ")))
        .header(ContentType::TEXT_PLAIN)
        .body(Body { notice: &message.notice, url }.render()?)
        .map_err(Undelivered::new)?;
    let server = AsyncSmtpTransport::<Tokio1Executor>::from_url(channel.url.as_ref().map_or("", Secret::expose));
    let server = server.map_err(|_| Undelivered::new("its url is not valid"))?.build();
    match tokio::time::timeout(TIME_LIMIT, server.send(mail)).await {
        Ok(Err(refusal)) if refusal.to_string().contains(NO_SUCH_MAILBOX) => Err(Undelivered::for_good(refusal)),
        Ok(outcome) => outcome.map(drop).map_err(Undelivered::new),
        Err(_) => Err(Undelivered::new(format!("no answer in {} seconds", TIME_LIMIT.as_secs()))),
    }
}
