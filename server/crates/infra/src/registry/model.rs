use lockhouse_domain::{BlobId, ServiceId, Time};
use lockhouse_execution::Interface;
use lockhouse_kernel::{Audit, Json};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Module {
    pub(super) id: String,
    pub service: ServiceId,
    /// `SERVICE/NAME/SYSTEM`.
    pub address: String,
    pub repo: String,
    pub dir: String,
    pub tag_prefix: String,
    pub(crate) sealed_credential: Option<Vec<u8>>,
    pub added_by: String,
    pub(super) due_at: Time,
    pub synced_at: Option<Time>,
    /// Why the repository could not be read at the last look.
    pub error: Option<String>,
    pub problems: Json<Vec<TagProblem>>,
}

/// A tag that looks like a version, and is not published as it stands.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TagProblem {
    pub tag: String,
    pub commit: String,
    pub message: String,
    /// The fault is in the commit, so looks that nobody asked for do not try it again.
    pub(super) is_lasting: bool,
}

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Version {
    pub(super) module_id: String,
    pub version: String,
    pub tag: String,
    #[sqlx(rename = "git_commit")]
    pub commit: String,
    pub(super) blob_id: BlobId,
    pub size: i64,
    /// Of its archive.
    pub sha256: String,
    pub published_at: Time,
}

/// What a version's page shows.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Contents {
    pub readme: String,
    pub interface: Interface,
}

impl Module {
    pub(crate) fn credential_context(&self) -> String {
        format!("module {} credential", self.id)
    }

    pub(super) fn entry(&self, action: &'static str) -> Audit {
        Audit::new(action, &self.address).service(&self.service)
    }
}

impl Version {
    pub(super) fn number(&self) -> Option<semver::Version> {
        self.version.parse().ok()
    }
}

/// Of versions that are sorted newest first: the newest release, or failing that the newest pre-release.
pub(super) fn latest(versions: &[Version]) -> Option<&Version> {
    versions.iter().find(|it| !it.version.contains('-')).or(versions.first())
}
