//! A resource's status.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::spec::Spec;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub observed_generation: i64,
    #[serde(rename = "workspaceID")]
    pub workspace_id: String,
    pub workspace_name: String,
    #[serde(rename = "runID")]
    pub run_id: String,
    pub run_status: String,
    pub outputs: Vec<Output>,
    pub conditions: Vec<Condition>,
    pub ledger: Ledger,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Output {
    pub key: String,
    pub value: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Condition {
    #[serde(rename = "type")]
    pub kind: String,
    pub status: String,
    pub reason: String,
    pub message: String,
    pub observed_generation: i64,
    pub last_transition_time: String,
}

/// What the operator must remember and Lockhouse cannot tell it. It is saved before the deeds that it describes.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Ledger {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started: Option<Started>,
    /// What the resources were made from, and so what can destroy them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub applied: Option<Spec>,
    /// The variables that are the operator's to remove. A sensitive one has the fingerprint of what was written.
    pub variables: BTreeMap<String, String>,
    /// Whether `CONFIRM_DESTROY` was 1 when it could last be read.
    pub confirm_destroy: bool,
    /// The engine and version to go back to when `terraformVersion` is removed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub engine_before: Option<[String; 2]>,
    /// The spec's digest when the resource was deleted, which tells a later edit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at_deletion: Option<String>,
}

/// The newest apply, with its ConfigMap values written in and without its sensitive ones.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Started {
    pub key: String,
    pub spec: Spec,
}
