use serde_json::{Value, json};

use super::{Action, Facts, Workflow, facts};

pub const WORKFLOW: Workflow = Workflow {
    name: "restart-deployment",
    title: "Restart a Deployment",
    verb: "Restart",
    about: "Replaces every pod, by the Deployment's own rollout strategy.",
    inputs: &[],
    api_version: "apps/v1",
    plural: "deployments",
    observe,
    objection: |deployment, _| (deployment["spec"]["paused"] == true).then(|| "its rollouts are paused".to_owned()),
    action: Action::Patch {
        subresource: None,
        body: |operation| json!({ "spec": { "template": { "metadata": { "annotations": { "kubectl.kubernetes.io/restartedAt": operation.started_at } } } } }),
    },
};

fn observe(deployment: &Value) -> Facts {
    facts(
        deployment,
        &[
            ("Replicas", "/spec/replicas", "1"),
            ("Ready", "/status/readyReplicas", "0"),
            ("Restarted", "/spec/template/metadata/annotations/kubectl.kubernetes.io~1restartedAt", "never"),
        ],
    )
}
