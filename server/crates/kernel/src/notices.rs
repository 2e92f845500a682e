//! What features tell people about. A notice goes through the outbox to each channel that wants it.

use std::{fmt, str::FromStr};

use lockhouse_domain::{Error, Result, ServiceId, UserId, text::quoted, text_serde, word_enum};
use serde::{Deserialize, Serialize};

use crate::{
    Permission,
    catalogue::ServiceSpec,
    db::Db,
    identity::{User, all_users},
    is_standing,
    jobs::Event,
};

word_enum! {
    /// Channels choose by these words, and webhooks carry them.
    pub enum Occasion {
        AccessRequested = "access.requested",
        AccessDenied = "access.denied",
        AccessActive = "access.active",
        AccessExtended = "access.extended",
        AccessExpiring = "access.expiring",
        AccessEnded = "access.ended",
        BreakGlassUsed = "break_glass.used",
        BreakGlassExtended = "break_glass.extended",
        BreakGlassSignedOff = "break_glass.signed_off",
        OperationRequested = "operation.requested",
        OperationEnded = "operation.ended",
        RunNeedsConfirmation = "run.needs_confirmation",
        RunFailed = "run.failed",
        RunInterrupted = "run.interrupted",
        DriftFound = "drift.found",
        DriftCheckFailed = "drift.check_failed",
        ProposalOpened = "proposal.opened",
        ContractDeprecated = "contract.deprecated",
        ContractOverridden = "contract.overridden",
        FabricBuilt = "fabric.built",
        FabricStopped = "fabric.stopped",
        FabricExpiring = "fabric.expiring",
        FabricDestroyed = "fabric.destroyed",
        CampaignEnded = "campaign.ended",
        MeshNeedsConfirmation = "mesh.needs_confirmation",
        MeshRegressed = "mesh.regressed",
        MeshUnverified = "mesh.unverified",
        MeshFailed = "mesh.failed",
        SandboxExpiring = "sandbox.expiring",
        SandboxExpired = "sandbox.expired",
        SandboxEnding = "sandbox.ending",
        SandboxDestroyed = "sandbox.destroyed",
        SandboxStuck = "sandbox.stuck",
        EmergencyAdminUsed = "emergency_admin.used",
        BackupFailed = "backup.failed",
        TargetFailing = "target.failing",
        ChannelFailing = "channel.failing",
        ChannelTested = "channel.tested",
    }
}

impl Occasion {
    /// An alert goes before other notices, and is never given up.
    pub fn is_alert(self) -> bool {
        matches!(
            self,
            Self::BreakGlassUsed
                | Self::BreakGlassExtended
                | Self::EmergencyAdminUsed
                | Self::TargetFailing
                | Self::SandboxStuck
                | Self::MeshRegressed
        )
    }

    /// Whether it calls on those whom the service mentions.
    pub fn mentions(self) -> bool {
        self.is_alert() || matches!(self, Self::AccessRequested | Self::OperationRequested)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Audience {
    Person(UserId),
    /// Those whom the service's file gives this permission.
    Holders(Permission),
    Admins,
}

/// It is stored unencrypted and leaves Lockhouse, so it must hold no secret. All of its text is plain text.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[must_use]
pub struct Notice {
    /// Random, so that a notice that is handled twice is delivered once.
    pub id: String,
    pub occasion: Occasion,
    pub service: Option<ServiceId>,
    /// The id or name of what it is about.
    pub subject: String,
    pub title: String,
    /// What a person wrote, or what a system answered.
    pub quote: String,
    pub facts: Vec<(String, String)>,
    /// Its page in the portal.
    pub path: String,
    /// Who gets it by mail.
    pub audience: Vec<Audience>,
}

impl Event for Notice {
    const TOPIC: &'static str = "notice";
}

/// Signalled when the thing with this id changes, or a notice about it is delivered.
pub fn topic_of(subject: &str) -> String {
    format!("about {subject}")
}

impl Notice {
    pub fn new(occasion: Occasion, subject: impl ToString, title: String, path: String) -> Self {
        let (service, quote, facts, audience) = Default::default();
        Self {
            id: lockhouse_domain::random_word(16),
            occasion,
            service,
            subject: subject.to_string(),
            title,
            quote,
            facts,
            path,
            audience,
        }
    }

    /// Signalled as its deliveries advance.
    pub fn topic(&self) -> String {
        topic_of(&self.subject)
    }

    pub fn service(self, service: &ServiceId) -> Self {
        Self { service: Some(service.clone()), ..self }
    }

    pub fn quote(self, text: &str) -> Self {
        Self { quote: text.to_owned(), ..self }
    }

    pub fn fact(mut self, label: &str, value: Option<impl ToString>) -> Self {
        self.facts.extend(value.map(|value| (label.to_owned(), value.to_string())));
        self
    }

    pub fn to(mut self, audience: Audience) -> Self {
        self.audience.push(audience);
        self
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Mention {
    SlackUser(String),
    SlackGroup(String),
    /// `here` or `channel`.
    Everyone(String),
    Address(String),
}

impl fmt::Display for Mention {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::SlackUser(text) | Self::SlackGroup(text) | Self::Everyone(text) | Self::Address(text)) = self;
        f.write_str(text)
    }
}

impl FromStr for Mention {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let word = text.trim().trim_start_matches('@').to_owned();
        let is_id =
            (7..=20).contains(&word.len()) && word.bytes().all(|b| b.is_ascii_uppercase() || b.is_ascii_digit());
        let is_part =
            |part: &str| !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.+".contains(c));
        match word.as_str() {
            "here" | "channel" => Ok(Self::Everyone(word)),
            _ if is_id && word.starts_with(['U', 'W']) => Ok(Self::SlackUser(word)),
            _ if is_id && word.starts_with('S') => Ok(Self::SlackGroup(word)),
            _ if word.len() <= 254
                && word.split_once('@').is_some_and(|(name, host)| is_part(name) && is_part(host)) =>
            {
                Ok(Self::Address(word))
            }
            _ => Err(Error::invalid(
                "mention",
                format!(
                    "{} is not a Slack member's id (U…), a user group's id (S…), here, channel or an e-mail address",
                    quoted(text)
                ),
            )),
        }
    }
}

text_serde!(Mention);

impl Audience {
    /// The working accounts that it stands for.
    pub async fn people(&self, db: &Db, service: Option<&ServiceSpec>) -> Result<Vec<User>> {
        let mut users = all_users(db).await?;
        users.retain(|user| {
            !user.disabled
                && match self {
                    Self::Person(id) => user.id == *id,
                    Self::Holders(permission) => service.is_some_and(|spec| is_standing(user, *permission, spec)),
                    Self::Admins => user.admin,
                }
        });
        Ok(users)
    }
}
