//! The parts of the source's JSON:API documents that are read. Older releases lack some, and many can be null.

use serde::Deserialize;
use serde_json::Value;

#[derive(Debug, Clone, Deserialize)]
pub struct Resource<A> {
    pub id: String,
    pub attributes: A,
    #[serde(default)]
    relationships: Value,
}

impl<A> Resource<A> {
    /// The id of the one resource that a relationship names.
    pub fn related(&self, name: &str) -> Option<&str> {
        self.relationships[name]["data"]["id"].as_str()
    }

    pub fn related_type(&self, name: &str) -> Option<&str> {
        self.relationships[name]["data"]["type"].as_str()
    }

    /// Whether a relationship to many has this one.
    pub fn lists(&self, name: &str, id: Option<&str>) -> bool {
        let mut all = self.relationships[name]["data"].as_array().into_iter().flatten();
        id.is_some_and(|id| all.any(|one| one["id"] == id))
    }
}

#[derive(Deserialize)]
pub(super) struct Document<D> {
    pub data: D,
    #[serde(default)]
    meta: Value,
    #[serde(default)]
    links: Value,
}

impl<D> Document<D> {
    pub fn has_next_page(&self) -> bool {
        self.meta["pagination"]["next-page"].is_number() || self.links["next"].is_string()
    }

    pub fn total(&self) -> Option<usize> {
        self.meta["pagination"]["total-count"].as_u64()?.try_into().ok()
    }
}

/// A workspace at the source.
pub type Original = Resource<Settings>;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Settings {
    pub name: String,
    pub description: Option<String>,
    pub working_directory: Option<String>,
    pub terraform_version: Option<String>,
    pub execution_mode: Option<String>,
    pub tag_names: Option<Vec<String>>,
    pub vcs_repo: Option<Repository>,
    pub trigger_prefixes: Option<Vec<String>>,
    pub trigger_patterns: Option<Vec<String>>,
    pub auto_apply: Option<bool>,
    pub speculative_enabled: Option<bool>,
    pub assessments_enabled: Option<bool>,
    pub auto_destroy_at: Option<String>,
    pub auto_destroy_activity_duration: Option<String>,
    pub global_remote_state: Option<bool>,
    pub project_remote_state: Option<bool>,
    pub locked: Option<bool>,
    pub locked_reason: Option<String>,
    pub permissions: Value,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Repository {
    pub identifier: Option<String>,
    pub repository_http_url: Option<String>,
    pub branch: Option<String>,
    pub tags_regex: Option<String>,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Variable {
    pub key: String,
    pub value: Option<String>,
    /// `terraform` or `env`.
    pub category: String,
    pub hcl: Option<bool>,
    pub sensitive: bool,
}

/// A variable set or a policy set.
#[derive(Debug, Clone, Deserialize)]
pub struct Set {
    pub name: String,
    pub global: Option<bool>,
    pub priority: Option<bool>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct StateVersion {
    pub serial: Option<i64>,
    pub status: Option<String>,
    pub hosted_state_download_url: Option<String>,
}

#[derive(Debug, Deserialize)]
pub struct TagBinding {
    pub key: String,
    pub value: Option<String>,
}

#[derive(Debug, Deserialize)]
pub struct Named {
    pub name: String,
}
