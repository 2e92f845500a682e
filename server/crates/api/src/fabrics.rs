//! Fabrics: whole sites, built from one file.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{Client, Moment, Result, SecretText};

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Fabric {
    pub name: String,
    pub environment: String,
    pub owner: String,
    /// `building`, `tearing_down`, `waiting`, `failed`, `stopped`, `built` or `destroyed`.
    pub status: String,
    /// `build`, `teardown`, or `expiry` while it destroys itself.
    pub aim: String,
    /// Rises with each file that changes it.
    pub revision: i64,
    /// Rises with each change to it or to a member.
    pub version: i64,
    pub counts: MemberCounts,
    pub started_at: Moment,
    pub ended_at: Option<Moment>,
    pub expires_at: Option<Moment>,
    pub destroy_at: Option<Moment>,
}

impl Fabric {
    pub fn is_moving(&self) -> bool {
        matches!(self.status.as_str(), "building" | "tearing_down")
    }
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize, ToSchema)]
pub struct MemberCounts {
    pub total: usize,
    pub waiting: usize,
    pub needs_owner: usize,
    pub running: usize,
    pub needs_confirmation: usize,
    pub failed: usize,
    pub done: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct FabricMember {
    pub name: String,
    pub service: String,
    /// Null until someone who manages the service has approved the member.
    pub workspace: Option<String>,
    /// `waiting`, `needs_owner`, `running`, `needs_confirmation`, `failed` or `done`.
    pub status: String,
    /// It is to be destroyed, or has been.
    pub destroys: bool,
    /// The file no longer has it.
    pub removed: bool,
    /// Its latest run for the fabric, if the caller may read its service.
    pub run: Option<String>,
    pub problem: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct FabricMemberDetail {
    #[serde(flatten)]
    pub member: FabricMember,
    pub wave: usize,
    /// The members that it is built after.
    pub needs: Vec<String>,
    /// The members that go just before it and are not done.
    pub waits_for: Vec<String>,
    /// Up to five members, however far before it, that have failed or wait for a person.
    pub blocked_by: Vec<String>,
    pub awaits_approval: bool,
    /// What its run said. Only the first 50 failures have it.
    pub failure: Option<String>,
    /// How long a worker spent on its last successful run.
    pub took_ms: Option<i64>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct FabricDetail {
    #[serde(flatten)]
    pub fabric: Fabric,
    pub members: Vec<FabricMemberDetail>,
    pub critical_path: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct FabricProgress {
    #[serde(flatten)]
    pub fabric: Fabric,
    /// The members that have changed, oldest change first.
    pub changed: Vec<FabricMember>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct ProgressQuery {
    /// The last `version` that the caller has seen.
    pub after: Option<i64>,
    /// How long to hold the reply while nothing changes, up to 30s.
    pub wait: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct FabricFile {
    pub name: String,
    pub toml: SecretText,
    /// What errors call the file.
    pub file_name: Option<String>,
    /// Confirm in advance, wherever the caller could confirm with no code.
    #[serde(default)]
    pub auto_confirm: bool,
    /// Plan every member, even one that is built and has not changed.
    #[serde(default)]
    pub all: bool,
}

/// What a file does to a fabric, by the names of members.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct FabricOutline {
    pub added: Vec<String>,
    pub changed: Vec<String>,
    pub removed: Vec<String>,
    /// Added or changed, in a service that the caller does not manage.
    pub for_owners: Vec<String>,
    pub waves: Vec<Vec<String>>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct FabricBuild {
    #[serde(flatten)]
    pub fabric: Fabric,
    pub outline: FabricOutline,
}

/// What the file says about a member.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct MemberDefinition {
    pub revision: i64,
    pub repo: String,
    pub branch: Option<String>,
    pub dir: String,
    pub engine: Option<String>,
    pub engine_version: Option<String>,
    pub variables: Vec<MemberVariable>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct MemberVariable {
    pub key: String,
    /// `terraform` or `env`.
    pub kind: String,
    /// Null when sensitive.
    pub value: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct FabricGo {
    pub auto_confirm: bool,
    /// The revision that the caller has read. If the file has changed since, nothing happens.
    pub revision: Option<i64>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DestroyReach {
    /// Only the members that the file no longer has.
    pub only_removed: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct DestroyReview {
    pub name: String,
    /// It works once, for the caller alone.
    pub destroy_code: String,
    pub members: Vec<DoomedMember>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct DoomedMember {
    pub name: String,
    pub service: String,
    /// Null where the caller may not apply. The code does not cover such a member.
    pub resources: Option<i64>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DestroyOrder {
    pub code: String,
    pub only_removed: bool,
}

impl Client {
    pub async fn fabrics(&self) -> Result<Vec<Fabric>> {
        self.get(&["fabrics"]).send().await
    }

    pub async fn fabric(&self, name: &str) -> Result<FabricDetail> {
        self.get(&["fabrics", name]).send().await
    }

    pub async fn fabric_progress(&self, name: &str, query: &ProgressQuery) -> Result<FabricProgress> {
        self.get(&["fabrics", name, "progress"]).query(query).send().await
    }

    pub async fn fabric_member(&self, name: &str, member: &str) -> Result<MemberDefinition> {
        self.get(&["fabrics", name, "members", member]).send().await
    }

    pub async fn check_fabric(&self, file: &FabricFile) -> Result<FabricOutline> {
        self.post(&["fabric-checks"]).json(file).send().await
    }

    pub async fn build_fabric(&self, file: &FabricFile) -> Result<FabricBuild> {
        self.post(&["fabrics"]).json(file).send().await
    }

    pub async fn resume_fabric(&self, name: &str, go: &FabricGo) -> Result<Fabric> {
        self.post(&["fabrics", name, "resume"]).json(go).send().await
    }

    pub async fn approve_fabric(&self, name: &str, go: &FabricGo) -> Result<Fabric> {
        self.post(&["fabrics", name, "approve"]).json(go).send().await
    }

    pub async fn stop_fabric(&self, name: &str) -> Result<Fabric> {
        self.post(&["fabrics", name, "stop"]).send().await
    }

    pub async fn review_fabric_destroy(&self, name: &str, reach: &DestroyReach) -> Result<DestroyReview> {
        self.post(&["fabrics", name, "destroy-code"]).json(reach).send().await
    }

    pub async fn destroy_fabric(&self, name: &str, order: &DestroyOrder) -> Result<Fabric> {
        self.post(&["fabrics", name, "destroy"]).json(order).send().await
    }

    pub async fn delete_fabric(&self, name: &str) -> Result<()> {
        self.delete(&["fabrics", name]).done().await
    }
}
