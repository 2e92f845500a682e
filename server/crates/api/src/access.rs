//! Requests for temporary access.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{Client, Moment, Result};

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct AccessRequest {
    pub id: String,
    /// `pending`, `approved` (not yet in force), `active`, `denied`, `expired`, `released`, `revoked` or `failed`.
    pub status: String,
    /// While the request is over but a removal is not confirmed: the status that it will then take.
    pub ending: Option<String>,
    /// The end of the period, with its extensions.
    pub expires_at: Option<Moment>,
    /// Until when the requester holds all of its roles, by this request or by others that overlap it.
    pub access_until: Option<Moment>,
    /// When the period begins: at approval, or at the start asked for if that is later.
    pub starts_at: Option<Moment>,
    pub break_glass: bool,
    /// For break-glass: whether a reviewer has looked into it.
    pub signed_off: Option<bool>,
    pub service: String,
    pub requester: String,
    pub roles: Vec<String>,
    pub reason: String,
    /// The period approved, or else the one asked for.
    pub period: String,
    pub asked_period: String,
    pub created_at: Moment,
    /// While it is pending: when it expires if nobody reviews it.
    pub review_by: Option<Moment>,
    pub active_at: Option<Moment>,
    pub end: Option<AccessEnd>,
    /// When the last removal was confirmed.
    pub ended_at: Option<Moment>,
    pub reviews: Vec<AccessReview>,
    pub grants: Vec<AccessGrant>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct AccessDetail {
    #[serde(flatten)]
    pub request: AccessRequest,
    /// The service's reviewers, each `user:NAME` or `group:NAME`.
    pub reviewers: Vec<String>,
    /// While it is pending: the accounts of those reviewers, less the requester. Other admins can approve as well.
    pub approvers: Vec<String>,
    /// Set when too few named reviewers can approve.
    pub warning: Option<String>,
    /// Why being on call did not approve it.
    pub note: Option<String>,
    /// While it is pending: how far each role's approval has come.
    pub quorums: Vec<AccessQuorum>,
    /// The limit on its whole life, extensions included.
    pub max_period: String,
    /// Set while the caller can extend it: by how much at most.
    pub extendable_by: Option<String>,
    /// For the requester: how to use each role that is in force.
    pub usage: Vec<GrantUsage>,
    /// For break-glass: how far each alert has come.
    pub alerts: Vec<AccessAlert>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct AccessQuorum {
    pub role: String,
    pub needed: usize,
    pub approved_by: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct GrantUsage {
    pub role: String,
    pub command: String,
    /// What the target cannot cut at the end, or does not give at once.
    pub caveat: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct AccessAlert {
    pub channel: String,
    pub event: String,
    /// `waiting`, `delivered` or `given_up`.
    pub status: String,
    pub error: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct AccessEnd {
    pub at: Moment,
    /// Null when the clock or a rule ended it.
    pub by: Option<String>,
    pub comment: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct AccessReview {
    pub reviewer: String,
    /// `approved`, `denied`, `extended`, `break_glass`, `on_call` or `signed_off`.
    pub decision: String,
    /// The shorter period of an approval, or the time that an extension adds.
    pub period: Option<String>,
    /// The outside door that it came by, such as Slack or kubectl.
    pub via: Option<String>,
    pub comment: String,
    pub at: Moment,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct AccessGrant {
    pub id: String,
    /// The role's name in the service.
    pub name: String,
    pub target: String,
    /// The role's name on the target.
    pub role: String,
    pub scope: Option<String>,
    /// `requested`, `granting`, `in_force`, `removing` or `removed`.
    pub state: String,
    pub failure: Option<GrantFailure>,
    pub granted_at: Option<Moment>,
    /// The end that the target last confirmed. It lags behind an extension while the target is down.
    pub confirmed_until: Option<Moment>,
    pub removed_at: Option<Moment>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct GrantFailure {
    pub cause: String,
    pub since: Moment,
    pub attempts: i64,
    pub next_retry: Option<Moment>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewAccessRequest {
    pub service: String,
    pub roles: Vec<String>,
    /// Such as `90m` or `1h30m`.
    pub period: String,
    pub reason: String,
    /// Grants at once with no review, and alerts, where the service allows it.
    #[serde(default)]
    pub break_glass: bool,
    /// A later start, in RFC 3339. By default, at approval.
    pub start: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AccessExtension {
    /// Such as `30m`.
    pub by: String,
    pub comment: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PasswordChoice {
    /// Needed where several of the request's roles have a password.
    pub role: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct GrantPassword {
    pub password: crate::SecretText,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AccessApproval {
    /// Shorter than asked; by default, as asked.
    pub period: Option<String>,
    pub comment: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AccessComment {
    pub comment: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct AccessQuery {
    pub service: Option<String>,
    pub status: Option<String>,
    /// Only the caller's own requests.
    pub mine: Option<bool>,
    /// Only requests that wait for the caller's review or sign-off.
    pub to_review: Option<bool>,
    /// Only uses of break-glass.
    pub break_glass: Option<bool>,
    /// Only uses of break-glass that are, or are not, signed off.
    pub signed_off: Option<bool>,
    /// Only requests older than the one with this id: the next page.
    pub before: Option<String>,
    /// 100 by default, 1000 at most.
    #[param(format = Int64)]
    pub limit: Option<u32>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct AccessWait {
    /// Hold the reply for up to this long, 30s at most, until the targets confirm or one has failed twice.
    pub wait: Option<String>,
}

impl AccessRequest {
    /// Whether it was approved, extended or ended, and a target has yet to confirm that.
    pub fn awaits_target(&self) -> bool {
        self.grants.iter().any(|grant| matches!(grant.state.as_str(), "granting" | "removing"))
    }
}

impl Client {
    pub async fn request_access(&self, new: &NewAccessRequest) -> Result<AccessDetail> {
        self.post(&["access", "requests"]).json(new).send().await
    }

    /// One page, newest first.
    pub async fn access_requests(&self, query: &AccessQuery) -> Result<Vec<AccessRequest>> {
        self.get(&["access", "requests"]).query(query).send().await
    }

    pub async fn access_request(&self, id: &str, wait: &AccessWait) -> Result<AccessDetail> {
        self.get(&["access", "requests", id]).query(wait).send().await
    }

    pub async fn approve_access(&self, id: &str, approval: &AccessApproval) -> Result<AccessDetail> {
        self.post(&["access", "requests", id, "approve"]).json(approval).send().await
    }

    pub async fn deny_access(&self, id: &str, comment: &AccessComment) -> Result<AccessDetail> {
        self.post(&["access", "requests", id, "deny"]).json(comment).send().await
    }

    pub async fn extend_access(&self, id: &str, extension: &AccessExtension) -> Result<AccessDetail> {
        self.post(&["access", "requests", id, "extend"]).json(extension).send().await
    }

    pub async fn sign_off_access(&self, id: &str, comment: &AccessComment) -> Result<AccessDetail> {
        self.post(&["access", "requests", id, "sign-off"]).json(comment).send().await
    }

    pub async fn access_password(&self, id: &str, choice: &PasswordChoice) -> Result<GrantPassword> {
        self.post(&["access", "requests", id, "password"]).json(choice).send().await
    }

    pub async fn release_access(&self, id: &str, comment: &AccessComment) -> Result<AccessDetail> {
        self.post(&["access", "requests", id, "release"]).json(comment).send().await
    }

    pub async fn revoke_access(&self, id: &str, comment: &AccessComment) -> Result<AccessDetail> {
        self.post(&["access", "requests", id, "revoke"]).json(comment).send().await
    }
}
