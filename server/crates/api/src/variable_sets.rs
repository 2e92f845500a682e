//! Variables that workspaces share, and which value a run gets.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Client, Result,
    workspaces::{NewVariable, Variable},
};

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct VariableSet {
    pub name: String,
    pub description: String,
    /// Null reaches every service.
    pub service: Option<String>,
    /// Null reaches every environment, but no sandbox.
    pub environment: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewVariableSet {
    pub name: String,
    pub description: Option<String>,
    pub service: Option<String>,
    pub environment: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct VariableSetDetail {
    #[serde(flatten)]
    pub set: VariableSet,
    pub variables: Vec<Variable>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct OfferedVariable {
    #[serde(flatten)]
    pub variable: Variable,
    /// Null for the workspace's own.
    pub set: Option<String>,
    /// Why a run does not get this value. Null if it does.
    pub loses_because: Option<String>,
}

impl Client {
    pub async fn variable_sets(&self) -> Result<Vec<VariableSet>> {
        self.get(&["variable-sets"]).send().await
    }

    pub async fn variable_set(&self, name: &str) -> Result<VariableSetDetail> {
        self.get(&["variable-sets", name]).send().await
    }

    pub async fn create_variable_set(&self, new: &NewVariableSet) -> Result<VariableSet> {
        self.post(&["variable-sets"]).json(new).send().await
    }

    pub async fn delete_variable_set(&self, name: &str) -> Result<()> {
        self.delete(&["variable-sets", name]).done().await
    }

    pub async fn set_shared_variable(&self, set: &str, new: &NewVariable) -> Result<Variable> {
        self.post(&["variable-sets", set, "variables"]).json(new).send().await
    }

    pub async fn delete_shared_variable(&self, set: &str, kind: &str, key: &str) -> Result<()> {
        self.delete(&["variable-sets", set, "variables", kind, key]).done().await
    }

    pub async fn offered_variables(&self, workspace: &str) -> Result<Vec<OfferedVariable>> {
        self.get(&["workspaces", workspace, "offered-variables"]).send().await
    }
}
