//! `[[channels]]`: where notices go.

use std::path::{Path, PathBuf};

use lockhouse_domain::{Error, Result, Secret, ServiceId, is_loopback, text::quoted, word_enum};
use serde::Deserialize;

use super::checks::{Keys, private_url, secret_from_file};
use crate::notices::{Notice, Occasion};

word_enum! {
    pub enum ChannelKind {
        Slack = "slack",
        Email = "email",
        Webhook = "webhook",
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Channel {
    /// Its name in Lockhouse.
    pub name: String,
    /// What it sends to.
    pub kind: ChannelKind,
    /// Whole events (`run.failed`) or their families (`run`). By default, all.
    pub events: Option<Vec<String>>,
    /// Only the notices of these services. By default, all.
    pub services: Option<Vec<ServiceId>>,
    /// Slack's incoming webhook, the SMTP server, or the webhook's receiver.
    pub url: Option<Secret>,
    pub url_file: Option<PathBuf>,
    /// A Slack bot's token.
    pub token: Option<Secret>,
    pub token_file: Option<PathBuf>,
    /// The Slack channel that the bot posts to.
    pub channel: Option<String>,
    /// Replaces the address of Slack's API.
    pub api_url: Option<String>,
    /// Adds Approve and Deny buttons, for members of the Slack workspace `team_id`.
    pub signing_secret: Option<Secret>,
    pub signing_secret_file: Option<PathBuf>,
    /// The id of that Slack workspace.
    pub team_id: Option<String>,
    /// The sender of e-mail.
    pub from: Option<String>,
    /// The recipients of e-mail. By default, the people whom a notice concerns.
    pub to: Option<Vec<String>>,
    /// Signs a webhook.
    pub secret: Option<Secret>,
    pub secret_file: Option<PathBuf>,
}

fn covers(pattern: &str, occasion: Occasion) -> bool {
    occasion.as_str().strip_prefix(pattern).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

impl Channel {
    pub fn takes(&self, occasion: Occasion, service: Option<&ServiceId>) -> bool {
        self.events.as_ref().is_none_or(|patterns| patterns.iter().any(|pattern| covers(pattern, occasion)))
            && self.services.as_ref().is_none_or(|chosen| service.is_some_and(|service| chosen.contains(service)))
    }

    pub fn wants(&self, notice: &Notice) -> bool {
        let is_about_itself = notice.occasion == Occasion::ChannelFailing && notice.subject == self.name;
        !is_about_itself && self.takes(notice.occasion, notice.service.as_ref())
    }

    /// An error's field is a key of this table.
    pub(super) fn settle(&mut self, folder: &Path) -> Result<()> {
        secret_from_file("url", &mut self.url, &mut self.url_file, folder)?;
        secret_from_file("token", &mut self.token, &mut self.token_file, folder)?;
        secret_from_file("signing_secret", &mut self.signing_secret, &mut self.signing_secret_file, folder)?;
        secret_from_file("secret", &mut self.secret, &mut self.secret_file, folder)?;
        for (index, pattern) in self.events.iter().flatten().enumerate() {
            if !Occasion::ALL.iter().any(|occasion| covers(pattern, *occasion)) {
                let known: Vec<_> = Occasion::ALL.iter().map(|occasion| occasion.as_str()).collect();
                let message =
                    format!("{} is no event or family of them; there are: {}", quoted(pattern), known.join(", "));
                return Err(Error::invalid(format!("events[{index}]"), message));
            }
        }
        let given = given_keys!(self: url, token, channel, api_url, signing_secret, team_id, from, to, secret);
        let url = self.url.as_ref().map(Secret::expose);
        match self.kind {
            ChannelKind::Slack => {
                given.check(self.kind, ("", "url token channel api_url signing_secret team_id"))?;
                given.one_way(&["url", "token channel", "token channel signing_secret team_id"])?;
                self.api_url.iter().try_for_each(|url| private_url("api_url", url))?;
                url.iter().try_for_each(|url| private_url("url", url))
            }
            ChannelKind::Email => {
                given.check(self.kind, ("url from", "to")).and_then(|()| check_smtp(url.unwrap_or_default()))
            }
            ChannelKind::Webhook => given
                .check(self.kind, ("url secret", ""))
                .and_then(|()| super::checks::web_url("url", url.unwrap_or_default()).map(drop)),
        }
    }

    pub(super) fn private_files(&self) -> [Option<PathBuf>; 4] {
        [&self.url_file, &self.token_file, &self.signing_secret_file, &self.secret_file].map(Clone::clone)
    }
}

fn check_smtp(text: &str) -> Result<()> {
    let url = url::Url::parse(text).ok().filter(|url| matches!(url.scheme(), "smtp" | "smtps") && url.has_host());
    let url = url.ok_or_else(|| Error::invalid("url", "must be written like smtps://USER:PASSWORD@HOST"))?;
    let is_encrypted = url.scheme() == "smtps" || url.query() == Some("tls=required");
    if url.password().is_some() && !is_encrypted && !is_loopback(&url) {
        return Err(Error::invalid("url", "would send its password in clear: use smtps://, or add ?tls=required"));
    }
    Ok(())
}
