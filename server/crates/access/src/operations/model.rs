use std::collections::BTreeMap;

use lockhouse_domain::{OperationId, ServiceId, Time, UserId, UserName, word_enum};
use lockhouse_kernel::{
    Audit, Json,
    notices::{Notice, Occasion},
};
use serde::{Deserialize, Serialize};

use super::Place;

/// Labels with their values, in the order to show them.
pub type Facts = Vec<(String, String)>;
pub type Inputs = BTreeMap<String, i64>;

word_enum! {
    pub enum Status {
        /// Waiting for a review.
        Pending = "pending",
        Running = "running",
        Done = "done",
        Failed = "failed",
        Denied = "denied",
        Canceled = "canceled",
        Expired = "expired",
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Verdict {
    pub by: UserName,
    pub approved: bool,
    pub comment: String,
    pub at: Time,
}

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Operation {
    pub seq: i64,
    pub id: OperationId,
    #[sqlx(rename = "service_id")]
    pub service: ServiceId,
    pub workflow: String,
    pub target: String,
    pub namespace: String,
    pub name: String,
    /// Binds it to the very object that was looked at, not to a later one of that name.
    pub(super) uid: String,
    pub inputs: Json<Inputs>,
    pub reason: String,
    pub requester_id: UserId,
    pub requester: UserName,
    pub status: Status,
    pub created_at: Time,
    /// For its review while it is pending, and then for its start.
    pub deadline: Time,
    pub review: Option<Json<Verdict>>,
    pub started_at: Option<Time>,
    #[sqlx(rename = "seen_before")]
    pub before: Json<Facts>,
    #[sqlx(rename = "seen_after")]
    pub after: Json<Facts>,
    /// Why it failed.
    pub message: String,
    pub ended_at: Option<Time>,
}

impl Operation {
    /// As in "Scale api to replicas=3".
    pub fn title(&self) -> String {
        let verb = super::workflow(&self.workflow).map_or(self.workflow.as_str(), |workflow| workflow.verb);
        let inputs: Vec<_> = self.inputs.iter().rev().map(|(name, value)| format!("{name} {value}")).collect();
        format!("{verb} {}{}{}", self.name, if inputs.is_empty() { "" } else { " to " }, inputs.join(", "))
    }

    pub(super) fn place(&self) -> Place {
        Place {
            service: self.service.clone(),
            workflow: self.workflow.clone(),
            target: Some(self.target.clone()),
            namespace: Some(self.namespace.clone()),
        }
    }

    #[must_use]
    pub(super) fn at(mut self, now: Time) -> Self {
        if self.status == Status::Pending && self.deadline <= now {
            (self.status, self.ended_at) = (Status::Expired, Some(self.deadline));
        }
        self
    }

    pub(super) fn entry(&self, action: &'static str) -> Audit {
        let entry = Audit::new(action, &self.id)
            .service(&self.service)
            .with("workflow", &self.workflow)
            .with("target", &self.target);
        entry.with("object", format!("{}/{}", self.namespace, self.name))
    }

    pub(super) fn notice(&self, occasion: Occasion, lead: &str) -> Notice {
        let notice = Notice::new(
            occasion,
            &self.id,
            format!("{lead}: {} in {}", self.title(), self.namespace),
            format!("/operations/{}", self.id),
        );
        notice
            .service(&self.service)
            .quote(&self.reason)
            .fact("Asked by", Some(&self.requester))
            .fact("Cluster", Some(&self.target))
    }
}
