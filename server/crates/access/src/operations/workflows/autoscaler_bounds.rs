use serde_json::{Value, json};

use super::{Action, Facts, Input, Workflow, facts};

pub const WORKFLOW: Workflow = Workflow {
    name: "autoscaler-bounds",
    title: "Change an autoscaler's bounds",
    verb: "Change",
    about: "Sets the fewest and the most replicas of a HorizontalPodAutoscaler. The next deploy may set them again.",
    inputs: &[
        Input { name: "min", label: "Fewest replicas", least: 1, present: "/spec/minReplicas" },
        Input { name: "max", label: "Most replicas", least: 1, present: "/spec/maxReplicas" },
    ],
    api_version: "autoscaling/v2",
    plural: "horizontalpodautoscalers",
    observe,
    objection: |_, inputs| (inputs.get("min") > inputs.get("max")).then(|| "min is above max".to_owned()),
    action: Action::Patch {
        subresource: None,
        body: |operation| json!({ "spec": { "minReplicas": operation.inputs.get("min"), "maxReplicas": operation.inputs.get("max") } }),
    },
};

fn observe(autoscaler: &Value) -> Facts {
    facts(
        autoscaler,
        &[
            ("Scales", "/spec/scaleTargetRef/name", ""),
            ("Fewest replicas", "/spec/minReplicas", "1"),
            ("Most replicas", "/spec/maxReplicas", ""),
            ("Replicas now", "/status/currentReplicas", "0"),
        ],
    )
}
