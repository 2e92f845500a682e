//! The example from HashiCorp's announcement of its operator: a queue is created, replaced and deleted.

use lockhouse_domain::random_word;

use super::*;
use crate::{
    access::targets::moto::unsigned,
    harness::{Reply, Repository, closed_url, rig},
};

fn manifest(secrets: &str, queue: &str, fifo: bool) -> String {
    format!(
        r#"apiVersion: app.terraform.io/v1alpha1
kind: Workspace
metadata: {{name: greetings}}
spec:
  organization: payments
  secretsMountPath: "{secrets}"
  module: {{source: terraform-aws-modules/sqs/aws, version: "2.0.0"}}
  outputs:
    - {{key: url, moduleOutputName: this_sqs_queue_id}}
  variables:
    - {{key: name, value: {queue}, sensitive: false, environmentVariable: false}}
    - {{key: fifo_queue, value: "{fifo}", sensitive: false, environmentVariable: false}}
    - key: AWS_DEFAULT_REGION
      valueFrom: {{configMapKeyRef: {{name: aws-configuration, key: region}}}}
      sensitive: false
      environmentVariable: true
    - {{key: AWS_ACCESS_KEY_ID, sensitive: true, environmentVariable: true}}
    - {{key: AWS_SECRET_ACCESS_KEY, sensitive: true, environmentVariable: true}}
    - {{key: CONFIRM_DESTROY, value: "1", sensitive: false, environmentVariable: true}}
"#
    )
}

async fn queues(prefix: &str) -> Vec<String> {
    let request = unsigned(&rig("LOCKHOUSE_TEST_AWS"), "sqs").header("x-amz-target", "AmazonSQS.ListQueues");
    let request = request.header("content-type", "application/x-amz-json-1.0");
    let listed = Reply::of(request.body(json!({ "QueueNamePrefix": prefix }).to_string())).await.ok();
    listed["QueueUrls"].as_array().into_iter().flatten().map(text).collect()
}

#[tokio::test]
async fn the_walk_through_creates_replaces_and_deletes_a_queue() {
    let (scene, queue) = (
        Scene::start(&format!("[registry]\nanswer_for = {:?}", crate::harness::default_hosts())).await,
        format!("greetings-{}", random_word(6)),
    );
    let module = Repository::new(scene.path("sqs"), &[("main.tf", include_str!("queue.tf"))]);
    module.git(&["tag", "v2.0.0"]);
    scene.server.service("id = 'terraform-aws-modules'\nowners = ['group:platform']\n").await;
    let publish = ["module", "add", "terraform-aws-modules/sqs/aws", "--repo", module.path()];
    scene.server.cli(&scene.server.admin(), &publish).await.ok();
    scene.cli("varset create moto --service payments").await.ok();
    for (key, value) in [
        ("AWS_ENDPOINT_URL", rig("LOCKHOUSE_TEST_AWS")),
        ("AWS_EC2_METADATA_DISABLED", "true".to_owned()),
        ("HTTPS_PROXY", closed_url()),
    ] {
        scene.cli(&format!("varset set moto {key} {value} --env")).await.ok();
    }
    scene.write("tmp/secrets/AWS_ACCESS_KEY_ID", "key-id-for-moto");
    scene.write("tmp/secrets/AWS_SECRET_ACCESS_KEY", "secret-key-for-moto");
    scene.config_map("aws-configuration", json!({ "region": "us-east-1" })).await;
    let _operator = scene.operator();

    for (name, fifo, destroyed) in [(format!("{queue}.fifo"), true, 0), (queue.clone(), false, 1)] {
        scene.write("workspace.yml", &manifest(scene.path("tmp/secrets").to_str().unwrap(), &name, fifo));
        scene.kubectl(&format!("apply -f {}", scene.path("workspace.yml").display())).await.ok();
        let status = scene.until("greetings", "Applied").await["status"].clone();
        let (url, runs) = (text(&status["outputs"][0]["value"]), scene.runs("greetings").await);
        assert!(url.ends_with(&format!("/{name}")), "{status:#}");
        let made: Vec<_> = queues(&queue).await.iter().map(|url| url.rsplit('/').next().unwrap().to_owned()).collect();
        assert_eq!(made, [name]);
        assert_eq!(scene.get("configmaps/greetings-outputs").await["data"], json!({ "url": url }));
        assert_eq!(
            (runs.len(), &runs[0]["changes"]),
            (destroyed + 1, &json!({ "add": 1, "change": 0, "destroy": destroyed }))
        );
        assert_eq!((&status["runID"], &status["runStatus"]), (&runs[0]["id"], &json!("applied")));
        assert_eq!(status["workspaceID"], scene.lockhouse("greetings", "").await.ok()["id"]);
    }
    assert_says(
        &text(&scene.get("configmaps/greetings").await["data"]["terraform"]),
        &[
            "module \"operator\"",
            "source = \"terraform-aws-modules/sqs/aws\"",
            "version = \"2.0.0\"",
            "name = var.name",
        ],
    );
    assert_says(
        &text(&scene.runs("greetings").await[0]["confirmation"]["comment"]),
        &["greetings has CONFIRM_DESTROY=1"],
    );

    scene.delete("greetings").await;
    scene.until_gone("greetings").await;
    assert_eq!((queues(&queue).await.len(), scene.lockhouse("greetings", "").await.status), (0, 404));
}
