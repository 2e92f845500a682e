use serde_json::Value;

use super::{Action, Facts, Workflow, facts};

pub const WORKFLOW: Workflow = Workflow {
    name: "restart-pod",
    title: "Restart a pod",
    verb: "Restart",
    about: "Evicts the pod, so that its controller makes a new one. A disruption budget can refuse that, and then nothing happens.",
    inputs: &[],
    api_version: "v1",
    plural: "pods",
    observe,
    objection: |pod, _| pod.pointer("/metadata/ownerReferences/0").is_none().then(|| "no controller owns this pod, so nothing would bring it back".to_owned()),
    action: Action::Evict,
};

fn observe(pod: &Value) -> Facts {
    let items = |pointer| pod.pointer(pointer).and_then(Value::as_array).into_iter().flatten();
    let is_ready = items("/status/conditions").any(|condition| condition["type"] == "Ready" && condition["status"] == "True");
    let restarts: i64 = items("/status/containerStatuses").filter_map(|container| container["restartCount"].as_i64()).sum();
    let mut seen = facts(pod, &[("Phase", "/status/phase", "Unknown"), ("Node", "/spec/nodeName", "none")]);
    if pod.pointer("/metadata/deletionTimestamp").is_some() {
        seen[0].1 = "Terminating".to_owned();
    }
    seen.extend([("Ready".to_owned(), if is_ready { "yes" } else { "no" }.to_owned()), ("Restarts".to_owned(), restarts.to_string())]);
    seen
}
