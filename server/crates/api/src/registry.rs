//! The module registry and the provider mirror.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{Client, Moment, Result, workspaces::RepositoryCredential};

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Module {
    /// `SERVICE/NAME/SYSTEM`.
    pub address: String,
    /// What to write as `source` in a module block.
    pub source: String,
    pub repo: String,
    pub dir: String,
    pub tag_prefix: String,
    /// Newest first.
    pub versions: Vec<String>,
    /// The newest release, or failing that the newest pre-release.
    pub latest: Option<String>,
    /// How many workspaces use it, including those that the caller may not read.
    pub workspace_count: u64,
    pub synced_at: Option<Moment>,
    /// Why the repository could not be read at the last look.
    pub error: Option<String>,
    pub problems: Vec<TagProblem>,
}

/// A tag that looks like a version, and is not published as it stands.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct TagProblem {
    pub tag: String,
    pub message: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ModuleDetail {
    #[serde(flatten)]
    pub module: Module,
    /// The version that was asked for, or else the latest.
    pub shown: Option<ModuleVersion>,
    /// In the workspaces that the caller may read.
    pub uses: Vec<ModuleUse>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ModuleVersion {
    pub version: String,
    pub tag: String,
    pub commit: String,
    /// Of its archive.
    pub sha256: String,
    pub published_at: Moment,
    /// Markdown.
    pub readme: String,
    pub inputs: Vec<ModuleInput>,
    pub outputs: Vec<ModuleOutput>,
    /// The places that did not parse, so that inputs and outputs may be missing.
    pub unread: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ModuleInput {
    pub name: String,
    /// As it is written.
    #[serde(rename = "type")]
    pub kind: Option<String>,
    /// As it is written; null if there is none, or the input is sensitive.
    pub default: Option<String>,
    pub required: bool,
    pub sensitive: bool,
    pub description: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ModuleOutput {
    pub name: String,
    pub sensitive: bool,
    pub description: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ModuleUse {
    pub workspace: String,
    pub version: String,
    /// The last run that applied with it, or found nothing to change.
    pub run: String,
    pub applied_at: Moment,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct SyncedModule {
    #[serde(flatten)]
    pub module: Module,
    /// The versions that this call published.
    pub published: Vec<String>,
    /// How many tags it had no time for. The server goes on with them, and so does another sync.
    pub left: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewModule {
    /// `SERVICE/NAME/SYSTEM`.
    pub address: String,
    pub repo: String,
    pub dir: Option<String>,
    pub tag_prefix: Option<String>,
    pub credential: Option<RepositoryCredential>,
}

/// What is left out stays as it is.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ModuleEdit {
    pub repo: Option<String>,
    pub dir: Option<String>,
    pub tag_prefix: Option<String>,
    pub credential: Option<RepositoryCredential>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ModuleQuery {
    /// By default, the latest.
    pub version: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ModuleRemoval {
    /// Remove it although workspaces use it.
    pub force: bool,
}

/// One version of a provider, for one platform.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ProviderPackage {
    /// `HOST/NAMESPACE/TYPE`.
    pub provider: String,
    pub version: String,
    pub platform: String,
    /// The mirror holds it as a zip file, and not as a folder.
    pub packed: bool,
}

impl Client {
    pub async fn modules(&self) -> Result<Vec<Module>> {
        self.get(&["modules"]).send().await
    }

    pub async fn module(&self, [service, name, system]: [&str; 3], query: &ModuleQuery) -> Result<ModuleDetail> {
        self.get(&["modules", service, name, system]).query(query).send().await
    }

    pub async fn add_module(&self, new: &NewModule) -> Result<SyncedModule> {
        self.post(&["modules"]).json(new).send().await
    }

    pub async fn update_module(&self, [service, name, system]: [&str; 3], edit: &ModuleEdit) -> Result<SyncedModule> {
        self.patch(&["modules", service, name, system]).json(edit).send().await
    }

    pub async fn sync_module(&self, [service, name, system]: [&str; 3]) -> Result<SyncedModule> {
        self.post(&["modules", service, name, system, "sync"]).send().await
    }

    pub async fn remove_module(&self, [service, name, system]: [&str; 3], force: bool) -> Result<()> {
        self.delete(&["modules", service, name, system]).query(&ModuleRemoval { force }).done().await
    }

    pub async fn providers(&self) -> Result<Vec<ProviderPackage>> {
        self.get(&["providers"]).send().await
    }

    pub async fn add_provider(
        &self,
        [host, namespace, file]: [&str; 3],
        zip: reqwest::Body,
        size: u64,
    ) -> Result<ProviderPackage> {
        self.put(&["providers", host, namespace, file]).streamed(zip, size).send().await
    }

    pub async fn remove_provider(&self, [host, namespace, file]: [&str; 3]) -> Result<()> {
        self.delete(&["providers", host, namespace, file]).done().await
    }
}
