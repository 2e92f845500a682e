//! Routine operations that Lockhouse carries out with its own account.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{
    Client, Moment, Result,
    access::{AccessComment, AccessReview},
};

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Workflow {
    pub name: String,
    pub title: String,
    pub about: String,
    pub inputs: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Fact {
    pub label: String,
    pub value: String,
}

/// Something that a workflow can act on.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct WorkflowObject {
    pub target: String,
    pub namespace: String,
    pub name: String,
    pub uid: String,
    pub facts: Vec<Fact>,
    /// The present value of each input.
    pub inputs: BTreeMap<String, i64>,
}

#[derive(Debug, Clone, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct WorkflowPlace {
    pub service: String,
    /// Needed, like the namespace, only where the service has several.
    pub target: Option<String>,
    pub namespace: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewOperation {
    pub workflow: String,
    pub service: String,
    /// Needed, like the namespace, only where the service has several.
    pub target: Option<String>,
    pub namespace: Option<String>,
    pub name: String,
    /// Refuses to act on a later object of the same name.
    pub uid: Option<String>,
    /// One that is left out keeps its present value.
    #[serde(default)]
    pub inputs: BTreeMap<String, i64>,
    pub reason: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Operation {
    pub id: String,
    /// Rises with each operation.
    pub seq: i64,
    /// `pending` (waiting for a review), `running`, `done`, `failed`, `denied`, `canceled` or `expired`.
    pub status: String,
    pub title: String,
    pub workflow: String,
    pub service: String,
    pub target: String,
    pub namespace: String,
    pub name: String,
    pub inputs: BTreeMap<String, i64>,
    pub reason: String,
    pub requester: String,
    pub created_at: Moment,
    pub review: Option<AccessReview>,
    pub before: Vec<Fact>,
    pub after: Vec<Fact>,
    /// Why it failed.
    pub error: Option<String>,
    pub ended_at: Option<Moment>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct OperationQuery {
    pub service: Option<String>,
    /// Only operations with a lower `seq`: the next page.
    pub before: Option<i64>,
    /// 100 by default, 1000 at most.
    #[param(format = Int64)]
    pub limit: Option<u32>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct OperationWait {
    /// Hold the reply for up to this long, 30s at most, while it is running.
    pub wait: Option<String>,
}

impl Client {
    pub async fn workflows(&self) -> Result<Vec<Workflow>> {
        self.get(&["workflows"]).send().await
    }

    pub async fn workflow_objects(&self, workflow: &str, place: &WorkflowPlace) -> Result<Vec<WorkflowObject>> {
        self.get(&["workflows", workflow, "objects"]).query(place).send().await
    }

    pub async fn start_operation(&self, new: &NewOperation) -> Result<Operation> {
        self.post(&["operations"]).json(new).send().await
    }

    /// One page, newest first.
    pub async fn operations(&self, query: &OperationQuery) -> Result<Vec<Operation>> {
        self.get(&["operations"]).query(query).send().await
    }

    pub async fn operation(&self, id: &str, wait: &OperationWait) -> Result<Operation> {
        self.get(&["operations", id]).query(wait).send().await
    }

    pub async fn review_operation(&self, id: &str, approves: bool, comment: &AccessComment) -> Result<Operation> {
        self.post(&["operations", id, if approves { "approve" } else { "deny" }]).json(comment).send().await
    }

    pub async fn cancel_operation(&self, id: &str) -> Result<Operation> {
        self.post(&["operations", id, "cancel"]).send().await
    }
}
