//! Operations, on the real API server under the documented role.

use lockhouse_domain::Period;

use super::*;

const OPERATIONS: &str = "/api/v1/operations";

async fn start(rules: &str) -> Scene {
    let scene = Scene::with(Namespace::operable().await, &target("cluster", &least_privilege())).await;
    scene
        .set(
            "",
            &format!(
                "[operations]\nnamespaces = [{{ target = 'cluster', name = '{}' }}]\n{rules}",
                scene.namespace.name
            ),
        )
        .await;
    scene.namespace.deployment("api", 2).await;
    scene
}

async fn operate(scene: &Scene, line: &str) -> crate::harness::Output {
    scene.run(&scene.developer, &format!("operation run {line} --service payments --reason stuck --json")).await
}

async fn replicas(scene: &Scene) -> Value {
    scene.namespace.get("deployment/api").await["spec"]["replicas"].take()
}

#[tokio::test]
async fn a_pod_is_evicted_as_far_as_its_budget_allows() {
    let scene = start("").await;
    let namespace = &scene.namespace;
    let pods =
        eventually("the pods", || async { Some(namespace.items("pods").await).filter(|pods| pods.len() == 2) }).await;
    let names: Vec<_> = pods.iter().map(|pod| text(&pod["metadata"]["name"])).collect();
    let ready =
        json!({ "status": { "phase": "Running", "conditions": [{ "type": "Ready", "status": "True" }] } }).to_string();
    for name in &names {
        namespace
            .kubectl(&["patch", "pod", name, "--subresource", "status", "--type", "merge", "--patch", &ready])
            .await
            .ok();
    }
    namespace.kubectl(&["create", "pdb", "api", "--selector", "app=api", "--min-available", "1"]).await.ok();
    namespace.kubectl(&["wait", "pdb/api", "--for", "jsonpath={.status.disruptionsAllowed}=1"]).await.ok();
    assert!(
        scene
            .run(&scene.developer, "operation find restart-pod --service payments")
            .await
            .ok()
            .stdout
            .contains("Ready: yes")
    );

    let done = operate(&scene, &format!("restart-pod {}", names[0])).await.ok().json();
    assert_eq!(done["after"][0]["value"], "gone");
    assert_eq!(
        trail(&scene.reviewer, &text(&done["id"])).await,
        ["operation.requested", "operation.started", "operation.done"]
    );
    let refused = operate(&scene, &format!("restart-pod {}", names[1])).await;
    assert!(refused.code == 1 && text(&refused.json()["error"]).contains("disruption budget"), "{refused:?}");
    assert_eq!(namespace.get(&format!("pod/{}", names[1])).await["metadata"]["uid"], pods[1]["metadata"]["uid"]);
    assert!(!namespace.allows("developer", "get").await);

    namespace.kubectl(&["run", "bare", "--image", "example.com/none"]).await.ok();
    assert!(operate(&scene, "restart-pod bare").await.stderr.contains("nothing would bring it back"));
}

#[tokio::test]
async fn a_deployment_and_an_autoscaler_change_and_the_trail_has_before_and_after() {
    let scene = start("max_replicas = 10").await;
    let id = text(&operate(&scene, "scale-deployment api --set replicas=0").await.ok().json()["id"]);
    let events = scene.reviewer.get(&format!("/api/v1/audit?subject={id}")).await.ok();
    assert_eq!(
        json!([
            events[1]["details"]["before"]["Replicas"],
            events[0]["details"]["after"]["Replicas"],
            events[2]["details"]["reason"],
            replicas(&scene).await
        ]),
        json!(["2", "0", "stuck", 0])
    );

    operate(&scene, "restart-deployment api").await.ok();
    assert!(scene.namespace.get("deployment/api").await["spec"]["template"]["metadata"]["annotations"]["kubectl.kubernetes.io/restartedAt"].is_string());
    scene.namespace.kubectl(&["autoscale", "deployment", "api", "--min", "2", "--max", "4"]).await.ok();
    operate(&scene, "autoscaler-bounds api --set max=9").await.ok();
    let spec = scene.namespace.get("hpa/api").await["spec"].take();
    assert_eq!(json!([spec["minReplicas"], spec["maxReplicas"]]), json!([2, 9]));
    scene.run(&scene.app.admin(), "target test cluster").await.ok();

    for (line, why) in [
        ("autoscaler-bounds api --set min=10", "min is above max"),
        ("scale-deployment api --set replicas=11", "from 0 to 10"),
        ("scale-deployment api --set size=1", "takes no \"size\""),
        ("scale-deployment api", "needs replicas"),
        ("scale-deployment ../../other/deployments/api --set replicas=1", "was not found"),
        ("restart-deployment api --namespace kube-system", "not a namespace of payments"),
        ("reboot api", "there are: restart-pod"),
    ] {
        let refused = operate(&scene, line).await;
        assert!(refused.code == 1 && refused.stderr.contains(why), "{refused:?}");
    }
    assert_eq!(scene.run(&scene.reviewer, "operation list --json").await.ok().json().as_array().unwrap().len(), 3);
}

#[tokio::test]
async fn a_review_can_be_required_and_what_was_reviewed_must_still_hold() {
    let scene = start("require_review = ['scale-deployment']").await;
    let pending = async |count: u8| {
        let asked = operate(&scene, &format!("scale-deployment api --set replicas={count}")).await;
        assert_eq!((asked.code, &asked.json()["status"]), (3, &json!("pending")));
        text(&asked.json()["id"])
    };
    let decide = async |person, verb: &str, id: &str| scene.run(person, &format!("operation {verb} {id}")).await;
    let (approved, denied, canceled, replaced, late) =
        (pending(0).await, pending(5).await, pending(6).await, pending(7).await, pending(8).await);
    assert!(decide(&scene.developer, "approve", &approved).await.stderr.contains("their own operation"));
    scene.reviewer.browser().await.get("/").await.shows(200, "Scale api to replicas 5");
    assert_eq!(replicas(&scene).await, 2);
    decide(&scene.reviewer, "approve", &approved).await.ok();
    decide(&scene.reviewer, "deny", &denied).await.ok();
    decide(&scene.developer, "cancel", &canceled).await.ok();
    assert_eq!((decide(&scene.reviewer, "approve", &denied).await.code, replicas(&scene).await), (1, json!(0)));

    scene.namespace.kubectl(&["delete", "deployment", "api"]).await.ok();
    scene.namespace.deployment("api", 1).await;
    assert!(decide(&scene.reviewer, "approve", &replaced).await.stdout.contains("removed or replaced"));
    scene.app.pass(Period::days(1)).await;
    scene.reviewer.post(&format!("{OPERATIONS}/{late}/approve"), json!({})).await.shows(409, "expired");

    let left = pending(9).await;
    scene.app.admin().patch("/api/v1/users/developer", json!({ "groups": [] })).await.ok();
    assert!(decide(&scene.reviewer, "approve", &left).await.stdout.contains("no longer allowed"));
    assert_eq!(replicas(&scene).await, 1);
}

#[tokio::test]
async fn the_pages_go_from_look_up_to_result_and_keep_what_was_typed() {
    let scene = start("").await;
    let browser = scene.developer.browser().await;
    let look_up = "/operations/new?service=payments&workflow=scale-deployment";
    browser.get("/operations").await.shows(200, "workflow=scale-deployment");
    browser.get(look_up).await.shows(200, "name=api");
    browser.get(&format!("{look_up}&name=gone")).await.shows(404, "was not found").shows(404, "name=api");
    browser.get(&format!("{look_up}&name=api")).await.shows(200, "value=\"2\"");
    let form = |name, replicas| {
        [
            ("service", "payments"),
            ("workflow", "scale-deployment"),
            ("name", name),
            ("replicas", replicas),
            ("reason", "<b>load</b>"),
        ]
    };
    browser.submit("/operations/new", &form("api", "many")).await.shows(422, "whole number").shows(422, "&lt;b>load");
    browser.submit("/operations/new", &form("gone", "1")).await.shows(404, "&lt;b>load");
    let page = browser.submit("/operations/new", &form("api", "0")).await.location().to_owned();
    scene.developer.get(&format!("/api/v1{page}?wait=30s")).await.shows(200, "\"done\"");
    browser.get(&page).await.shows(200, "accepted it").shows(200, "&lt;b&gt;load");
}
