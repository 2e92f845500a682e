use lockhouse_domain::{Result, Time, sha256_hex};
use lockhouse_kernel::{
    Ctx, catalogue,
    config::{Channel, ChannelKind},
    notices::{Mention, Notice},
};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// A notice, addressed.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Message {
    /// The same on every attempt, so that a receiver can drop a repeat.
    pub id: String,
    /// An address for mail, and otherwise empty.
    pub recipient: String,
    pub at: Time,
    pub mentions: Vec<Mention>,
    pub notice: Notice,
}

impl Message {
    /// One message, or for mail one to each address, so that a wrong address holds up nobody else's.
    pub async fn all_for(ctx: &Ctx, channel: &Channel, notice: &Notice) -> Result<Vec<Self>> {
        let spec = match &notice.service {
            Some(service) => Some(catalogue::spec(ctx.db(), service).await?),
            None => None,
        };
        let mentions = spec
            .as_ref()
            .filter(|_| notice.occasion.mentions())
            .map(|spec| spec.access.mention.clone())
            .unwrap_or_default();
        let mut recipients = BTreeSet::new();
        match (channel.kind, &channel.to) {
            (ChannelKind::Email, Some(fixed)) => recipients.extend(fixed.iter().cloned()),
            (ChannelKind::Email, None) => {
                for audience in &notice.audience {
                    let people = audience.people(ctx.db(), spec.as_ref()).await?;
                    recipients.extend(people.iter().filter_map(|user| user.address()).map(str::to_lowercase));
                }
                let named = mentions.iter().filter(|mention| matches!(mention, Mention::Address(_)));
                recipients.extend(named.map(|address| address.to_string().to_lowercase()));
            }
            _ => recipients.extend([String::new()]),
        }
        // An alert that reaches nobody must show as failed.
        if recipients.is_empty() && notice.occasion.is_alert() {
            recipients.insert(String::new());
        }
        let message = |recipient: String| Self {
            id: format!("msg_{}", &sha256_hex(format!("{} {} {recipient}", notice.id, channel.name).as_bytes())[..24]),
            recipient,
            at: ctx.now(),
            mentions: mentions.clone(),
            notice: notice.clone(),
        };
        Ok(recipients.into_iter().map(message).collect())
    }
}
