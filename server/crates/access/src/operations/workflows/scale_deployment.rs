use serde_json::json;

use super::{Action, Input, Workflow, facts};

pub const WORKFLOW: Workflow = Workflow {
    name: "scale-deployment",
    title: "Scale a Deployment",
    verb: "Scale",
    about: "Sets the number of replicas. An autoscaler, or the next deploy, may set it again.",
    inputs: &[Input { name: "replicas", label: "Replicas", least: 0, present: "/spec/replicas" }],
    api_version: "apps/v1",
    plural: "deployments",
    observe: |deployment| facts(deployment, &[("Replicas", "/spec/replicas", "1"), ("Ready", "/status/readyReplicas", "0")]),
    objection: |_, _| None,
    action: Action::Patch { subresource: Some("scale"), body: |operation| json!({ "spec": { "replicas": operation.inputs.get("replicas") } }) },
};
