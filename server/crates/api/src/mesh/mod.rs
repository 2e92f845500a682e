//! Meshes: what their audits found, their health, and their upgrades.

mod upgrades;

use serde::{Deserialize, Serialize};
pub use upgrades::*;
use utoipa::{IntoParams, ToSchema};

use crate::{Client, Moment, Result};

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Mesh {
    pub name: String,
    pub service: String,
    pub audited_at: Option<Moment>,
    /// Why the last audit did not finish.
    pub audit_error: Option<String>,
    /// VirtualServices and DestinationRules.
    pub objects: i64,
    /// This and `warnings` count only what the caller may see.
    pub errors: i64,
    pub warnings: i64,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct MeshFilter {
    pub service: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct MeshFinding {
    pub rule: String,
    /// `error` or `warning`.
    pub severity: String,
    /// Null in a review.
    pub service: Option<String>,
    pub kind: String,
    pub namespace: String,
    pub name: String,
    /// This and `line` are null in an audit.
    pub file: Option<String>,
    pub line: Option<u32>,
    pub field: String,
    pub message: String,
    pub fix: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct MeshRefusal {
    pub at: Moment,
    pub service: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
    /// As Kubernetes knows them.
    pub user: String,
    /// `CREATE`, `UPDATE` or `DELETE`.
    pub operation: String,
    pub rules: Vec<String>,
    pub message: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ListedMeshHost {
    pub host: String,
    pub namespace: String,
    pub service: String,
    pub route_count: i64,
    pub subset_count: i64,
    /// A route leads to a subset that is missing.
    pub broken: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct MeshHost {
    pub host: String,
    pub namespace: String,
    pub service: String,
    pub routes: Vec<MeshRoute>,
    pub subsets: Vec<MeshSubset>,
    pub findings: Vec<MeshFinding>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct MeshRoute {
    pub virtual_service: String,
    pub gateways: Vec<String>,
    pub name: String,
    /// Empty if it takes everything.
    pub condition: String,
    pub targets: Vec<MeshRouteTarget>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct MeshRouteTarget {
    pub host: String,
    pub subset: Option<String>,
    /// Null for a mirror.
    pub percent: Option<u32>,
    pub missing: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct MeshSubset {
    pub destination_rule: String,
    pub name: String,
    pub labels: String,
    pub used: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct MeshHealthQuery {
    /// From `1m` to `30d`; by default `1h`.
    pub range: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct MeshHealth {
    /// The time of each series' first value.
    pub start: Moment,
    pub step_seconds: i64,
    /// The worst first.
    pub scenarios: Vec<ProbeScenario>,
    pub charts: Vec<MeshChart>,
    /// Those applied in the range.
    pub upgrades: Vec<MeshUpgrade>,
    /// Why some or all of it is missing.
    pub error: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ProbeScenario {
    pub name: String,
    /// `healthy`, `failing` or `unknown`.
    pub status: String,
    pub measure: Option<ProbeMeasure>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ProbeMeasure {
    pub requests: f64,
    /// From 0 to 1.
    pub success: f64,
    pub p99_seconds: Option<f64>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct MeshChart {
    /// `probes`, `control_plane` or `sidecars`.
    pub group: String,
    pub title: String,
    /// `ratio`, `seconds`, `cores`, `bytes`, `per_second` or `count`.
    pub unit: String,
    pub series: Vec<MeshSeries>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct MeshSeries {
    pub name: String,
    /// Null where there is no data.
    pub values: Vec<Option<f64>>,
}

impl Client {
    pub async fn meshes(&self) -> Result<Vec<Mesh>> {
        self.get(&["meshes"]).send().await
    }

    pub async fn audit_mesh(&self, mesh: &str) -> Result<Mesh> {
        self.post(&["meshes", mesh, "audit"]).send().await
    }

    pub async fn mesh_findings(&self, mesh: &str, filter: &MeshFilter) -> Result<Vec<MeshFinding>> {
        self.get(&["meshes", mesh, "findings"]).query(filter).send().await
    }

    pub async fn mesh_refusals(&self, mesh: &str, filter: &MeshFilter) -> Result<Vec<MeshRefusal>> {
        self.get(&["meshes", mesh, "refusals"]).query(filter).send().await
    }

    pub async fn mesh_hosts(&self, mesh: &str, filter: &MeshFilter) -> Result<Vec<ListedMeshHost>> {
        self.get(&["meshes", mesh, "hosts"]).query(filter).send().await
    }

    pub async fn mesh_host(&self, mesh: &str, namespace: &str, host: &str) -> Result<MeshHost> {
        self.get(&["meshes", mesh, "hosts", namespace, host]).send().await
    }

    pub async fn mesh_health(&self, mesh: &str, query: &MeshHealthQuery) -> Result<MeshHealth> {
        self.get(&["meshes", mesh, "health"]).query(query).send().await
    }
}
