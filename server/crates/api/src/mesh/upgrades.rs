//! Reviews of a mesh's pull requests, and its upgrades.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{MeshFinding, ProbeMeasure};
use crate::{Client, Moment, Result, changes::ResourceChange};

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct MeshUpgrade {
    pub id: String,
    pub mesh: String,
    pub title: String,
    /// `queued`, `planning`, `needs_confirmation`, `confirmed`, `applying`, `checking`, `applied`, `regressed`,
    /// `unverified`, `no_changes`, `failed`, `discarded` or `interrupted`.
    pub status: String,
    /// `push`, `manual` or `rollback`.
    pub cause: String,
    pub commit: String,
    /// Null until it is planned, as are `from_version` and `changes`.
    pub version: Option<String>,
    pub from_version: Option<String>,
    pub changes: Option<MeshObjectCounts>,
    /// Set while one is needed.
    pub destroy_code: Option<String>,
    pub author: String,
    pub confirmed_by: Option<String>,
    pub created_at: Moment,
    pub apply_started_at: Option<Moment>,
    pub apply_ended_at: Option<Moment>,
    /// Why it failed, regressed, was discarded or is unverified.
    pub reason: Option<String>,
    /// The worst first.
    pub probes: Vec<ProbeComparison>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct MeshObjectCounts {
    pub remove: usize,
    pub change: usize,
    pub add: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ProbeComparison {
    pub scenario: String,
    /// `healthy`, `failing` or `unknown`.
    pub status: String,
    pub reason: String,
    pub before: Option<ProbeMeasure>,
    pub after: Option<ProbeMeasure>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct MeshUpgradeDetail {
    #[serde(flatten)]
    pub upgrade: MeshUpgrade,
    pub log: String,
    /// The version that a rollback would install, if it can be rolled back now.
    pub rollback_to: Option<String>,
    /// When the probes will be compared.
    pub check_at: Option<Moment>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MeshConfirmation {
    pub code: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct MeshReview {
    /// The pull request's.
    pub id: String,
    pub title: String,
    pub url: String,
    pub commit: String,
    pub headline: String,
    pub failed: bool,
    pub reviewed_at: Moment,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct MeshReviewDetail {
    #[serde(flatten)]
    pub review: MeshReview,
    /// Why a part could not be judged.
    pub errors: Vec<String>,
    pub notes: Vec<String>,
    /// Those that the base branch does not have.
    pub findings: Vec<MeshFinding>,
    pub changes: Vec<ResourceChange>,
}

impl MeshUpgrade {
    /// It will go on with nobody's help.
    pub fn is_moving(&self) -> bool {
        matches!(self.status.as_str(), "queued" | "planning" | "confirmed" | "applying" | "checking")
    }
}

impl Client {
    pub async fn mesh_reviews(&self, mesh: &str) -> Result<Vec<MeshReview>> {
        self.get(&["meshes", mesh, "reviews"]).send().await
    }

    pub async fn mesh_review(&self, mesh: &str, pull: &str) -> Result<MeshReviewDetail> {
        self.get(&["meshes", mesh, "reviews", pull]).send().await
    }

    pub async fn mesh_upgrades(&self, mesh: &str) -> Result<Vec<MeshUpgrade>> {
        self.get(&["meshes", mesh, "upgrades"]).send().await
    }

    pub async fn start_mesh_upgrade(&self, mesh: &str) -> Result<MeshUpgradeDetail> {
        self.post(&["meshes", mesh, "upgrades"]).send().await
    }

    pub async fn mesh_upgrade(&self, id: &str) -> Result<MeshUpgradeDetail> {
        self.get(&["mesh-upgrades", id]).send().await
    }

    pub async fn mesh_upgrade_changes(&self, id: &str) -> Result<Vec<ResourceChange>> {
        self.get(&["mesh-upgrades", id, "changes"]).send().await
    }

    pub async fn confirm_mesh_upgrade(&self, id: &str, confirmation: &MeshConfirmation) -> Result<MeshUpgradeDetail> {
        self.post(&["mesh-upgrades", id, "confirm"]).json(confirmation).send().await
    }

    pub async fn discard_mesh_upgrade(&self, id: &str) -> Result<MeshUpgradeDetail> {
        self.post(&["mesh-upgrades", id, "discard"]).send().await
    }

    pub async fn roll_back_mesh_upgrade(&self, id: &str) -> Result<MeshUpgradeDetail> {
        self.post(&["mesh-upgrades", id, "rollback"]).send().await
    }
}
