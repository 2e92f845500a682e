use std::str::FromStr;

use lockhouse_domain::{Error, Result, RunId, ServiceId, Time, WorkspaceId, WorkspaceName, check_label, word_enum};
use lockhouse_kernel::{Audit, Json};
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Contract {
    pub(super) id: String,
    pub name: String,
    pub environment: String,
    /// Empty outside a fabric.
    pub fabric: String,
    pub(super) workspace_id: WorkspaceId,
    pub producer: WorkspaceName,
    pub service: ServiceId,
    pub output: String,
    pub version: i64,
    /// The version that last changed what a reader gets.
    pub value_version: i64,
    pub is_sensitive: bool,
    pub deprecated: Option<String>,
    pub(super) readers: Option<Json<Vec<String>>>,
    /// A confirmed run that would break a reader. Nobody new may start to read until it, or a later one, succeeds.
    pub(super) broken_by: Option<RunId>,
    pub waiver: Option<Json<Waiver>>,
    /// The `NAME.lock` entries that others have left in a mirror, when Lockhouse last looked.
    pub outside_locks: Json<Vec<String>>,
    pub updated_at: Time,
}

/// The services that may read; `None` stands for all. Unless the producer says otherwise, a secret stays in its service.
pub(super) fn allowed(own: &ServiceId, readers: Option<&[String]>, is_sensitive: bool) -> Option<Vec<String>> {
    let is_open = readers.map_or(!is_sensitive, |readers| readers.iter().any(|reader| reader == "*"));
    let others = readers.into_iter().flatten().filter(|reader| *reader != own.as_str()).cloned();
    (!is_open).then(|| std::iter::once(own.to_string()).chain(others).collect())
}

impl Contract {
    /// The services that may read it; `None` stands for all.
    pub fn allowed(&self) -> Option<Vec<String>> {
        allowed(&self.service, self.readers.as_ref().map(|readers| &readers[..]), self.is_sensitive)
    }

    pub(super) fn admits(&self, service: &ServiceId) -> bool {
        self.allowed().is_none_or(|allowed| allowed.iter().any(|it| it == service.as_str()))
    }

    /// Its page in the portal.
    pub fn path(&self) -> String {
        let mut query = url::form_urlencoded::Serializer::new(String::new());
        query.append_pair("environment", &self.environment);
        query.extend_pairs(Some(("fabric", &self.fabric)).filter(|_| !self.fabric.is_empty()));
        format!("/contracts/{}?{}", self.name, query.finish())
    }

    /// What names it on the command line.
    pub fn arguments(&self) -> String {
        match self.fabric.as_str() {
            "" => format!("{} --environment {}", self.name, self.environment),
            fabric => format!("{} --fabric {fabric}", self.name),
        }
    }

    pub(super) fn entry(&self, action: &'static str) -> Audit {
        Audit::new(action, &self.name)
            .service(&self.service)
            .with("workspace", &self.producer)
            .with("environment", &self.environment)
            .with("fabric", Some(&self.fabric).filter(|fabric| !fabric.is_empty()))
    }
}

#[derive(Debug, Clone)]
pub struct ContractName(pub(super) String);

impl FromStr for ContractName {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        check_label("name", text).map(|_| Self(text.to_owned()))
    }
}

/// A name is enough where only one environment or fabric has it.
#[derive(Debug)]
pub struct Address {
    pub name: ContractName,
    pub environment: Option<String>,
    pub fabric: Option<String>,
}

/// An admin's leave to break these readers, once.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Waiver {
    pub by: String,
    pub reason: String,
    pub holders: Vec<String>,
    pub expires_at: Time,
}

/// A workspace whose applied code reads a contract.
#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Holder {
    pub(super) contract_id: String,
    pub(super) workspace_id: WorkspaceId,
    pub workspace: WorkspaceName,
    pub service: ServiceId,
    /// The version that it last applied.
    pub version: i64,
    pub taken_at: Time,
    /// A change waits to be queued for it, or has this run.
    pub is_waking: bool,
    pub run_id: Option<RunId>,
}

impl Holder {
    pub fn is_behind(&self, contract: &Contract) -> bool {
        self.version < contract.value_version
    }
}

word_enum! {
    pub enum Change {
        Published = "published",
        Value = "value",
        Schema = "schema",
        Readers = "readers",
        Sensitivity = "sensitivity",
        Deprecation = "deprecation",
    }
}

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Version {
    pub number: i64,
    pub changes: Json<Vec<Change>>,
    pub run_id: RunId,
    pub published_by: String,
    pub published_at: Time,
}

/// What is sealed of a version.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Content {
    pub value: Value,
    pub schema: Option<Value>,
    pub is_sensitive: bool,
}
