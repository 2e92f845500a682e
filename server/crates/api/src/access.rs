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
    /// The end of the period, which starts at approval.
    pub expires_at: Option<Moment>,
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
    /// Set when no named reviewer can approve.
    pub warning: Option<String>,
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
    /// `approved` or `denied`.
    pub decision: String,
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
    /// Only pending requests that the caller can review.
    pub to_review: Option<bool>,
    /// Only requests older than the one with this id: the next page.
    pub before: Option<String>,
    /// 100 by default, 1000 at most.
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
    /// Whether it was approved or ended, and a target has yet to confirm that.
    pub fn awaits_target(&self) -> bool {
        self.status == "approved" || self.ending.is_some()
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

    pub async fn release_access(&self, id: &str, comment: &AccessComment) -> Result<AccessDetail> {
        self.post(&["access", "requests", id, "release"]).json(comment).send().await
    }

    pub async fn revoke_access(&self, id: &str, comment: &AccessComment) -> Result<AccessDetail> {
        self.post(&["access", "requests", id, "revoke"]).json(comment).send().await
    }
}
