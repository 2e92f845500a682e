//! Changes to code that Lockhouse wrote.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{
    Client, Moment, Result,
    drift::{Lead, Place},
    runs::{Failure, RunDetail},
};

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Proposal {
    pub id: String,
    /// Null when nothing has been pushed.
    pub branch: Option<String>,
    /// Its pull request, or else its page.
    pub url: String,
    /// The plan of its code leaves nothing to add, change or destroy.
    pub verified: bool,
    pub unresolved: Vec<Unresolved>,
    pub workspace: String,
    /// `drift`, `import` or `upgrade`.
    pub kind: String,
    /// `preparing`, `preview`, `open`, `merged`, `closed`, `empty` or `failed`.
    pub status: String,
    pub title: String,
    /// Why it failed or closed, or what has gone wrong since it opened.
    pub note: String,
    pub author: String,
    pub created_at: Moment,
    /// The run that writes and proves it.
    pub run: String,
    /// The run whose plan the content here is proved by. It differs from `run` during an update.
    pub proved_by: Option<String>,
    /// Other workspaces that run the code that it edits.
    pub also_changes: Vec<String>,
    pub failure: Option<Failure>,
    pub merge_run: Option<String>,
    pub edits: Vec<Edit>,
    pub files: Vec<FileDiff>,
    pub variables: Vec<ProposedVariable>,
    pub leads: Vec<Lead>,
    /// For an upgrade.
    pub upgrade: Option<crate::upgrades::Step>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Unresolved {
    pub address: String,
    /// Empty for the object as a whole.
    pub attribute: String,
    pub reason: String,
    #[serde(flatten)]
    pub place: Place,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Edit {
    pub address: String,
    pub attribute: String,
    pub what: String,
    #[serde(flatten)]
    pub place: Place,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct FileDiff {
    pub path: String,
    /// In the unified format, without its two first lines.
    pub diff: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ProposedVariable {
    pub name: String,
    /// Null when it is sensitive.
    pub value: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DriftFix {
    /// With none, all drift is kept.
    pub choices: Vec<DriftChoice>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DriftChoice {
    pub address: String,
    /// Null stands for all that has drifted in the resource.
    pub attribute: Option<String>,
    /// `keep` or `ignore`.
    pub treatment: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NewImport {
    pub objects: Vec<ImportObject>,
    /// More objects, one on each line: `ADDRESS ID`, or with `type` also `NAME ID` or `ID`.
    pub list: Option<String>,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    /// Stop before the push.
    pub preview: bool,
    /// The objects are not those with the same ids in other workspaces.
    pub distinct: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ImportObject {
    pub address: String,
    pub id: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Merge {
    /// As you read it. The merge is refused if the proposal has been written again since.
    pub proved_by: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ProposalFilter {
    pub workspace: Option<String>,
    #[param(format = Int64)]
    pub limit: Option<u32>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ProposalQuery {
    /// How long to wait while it is being prepared, such as `25s`.
    pub wait: Option<String>,
}

impl Client {
    pub async fn proposals(&self, filter: &ProposalFilter) -> Result<Vec<Proposal>> {
        self.get(&["proposals"]).query(filter).send().await
    }

    pub async fn proposal(&self, id: &str, query: &ProposalQuery) -> Result<Proposal> {
        self.get(&["proposals", id]).query(query).send().await
    }

    pub async fn fix_drift(&self, workspace: &str, fix: &DriftFix) -> Result<Proposal> {
        self.post(&["workspaces", workspace, "drift", "fix"]).json(fix).send().await
    }

    pub async fn import(&self, workspace: &str, new: &NewImport) -> Result<Proposal> {
        self.post(&["workspaces", workspace, "imports"]).json(new).send().await
    }

    pub async fn resource_types(&self, workspace: &str) -> Result<Vec<String>> {
        self.get(&["workspaces", workspace, "resource-types"]).send().await
    }

    pub async fn list_resource_types(&self, workspace: &str) -> Result<RunDetail> {
        self.post(&["workspaces", workspace, "resource-types"]).send().await
    }

    pub async fn open_proposal(&self, id: &str) -> Result<Proposal> {
        self.post(&["proposals", id, "open"]).send().await
    }

    pub async fn merge_proposal(&self, id: &str, merge: &Merge) -> Result<RunDetail> {
        self.post(&["proposals", id, "merge"]).json(merge).send().await
    }

    pub async fn close_proposal(&self, id: &str) -> Result<Proposal> {
        self.post(&["proposals", id, "close"]).send().await
    }
}
