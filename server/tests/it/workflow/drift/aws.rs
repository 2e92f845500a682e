//! The AWS provider on moto. `@` in a name stands for a suffix of the test's own.

use super::*;
use crate::{
    access::targets::moto::{elements, iam_form, unsigned},
    harness::Reply,
    workflow::forges::{Forge, Gitea},
};

const PROVIDER: &str = r#"provider "aws" {
  region                      = "us-east-1"
  access_key                  = "test"
  secret_key                  = "test"
  skip_metadata_api_check     = true
  skip_credentials_validation = true
  skip_requesting_account_id  = true
  s3_use_path_style           = true
}
"#;

async fn query(service: &str, fields: &[(&str, &str)]) -> String {
    Reply::of(unsigned(&rig("LOCKHOUSE_TEST_AWS"), service).form(fields)).await.shows(200, "").text.clone()
}

async fn call(service: &str, target: &str, body: Value) {
    let request = unsigned(&rig("LOCKHOUSE_TEST_AWS"), service).header("x-amz-target", target);
    Reply::of(request.header("content-type", "application/x-amz-json-1.1").body(body.to_string())).await.ok();
}

async fn point_at_moto(scene: &Scene) {
    scene.ok(&format!("var set app AWS_ENDPOINT_URL {} --env", rig("LOCKHOUSE_TEST_AWS"))).await;
    scene.ok("var set app AWS_EC2_METADATA_DISABLED true --env").await;
    scene.ok(&format!("var set app HTTPS_PROXY {} --env", crate::harness::closed_url())).await;
}

async fn id_of(scene: &Scene, kind: &str) -> String {
    let state = scene.get("workspaces/app/state/file").await;
    let resource = state["resources"].as_array().unwrap().iter().find(|it| it["type"] == kind).unwrap();
    text(&resource["instances"][0]["attributes"]["id"])
}

#[tokio::test]
async fn five_types_import_to_short_code() {
    let suffix = random_word(8);
    let bucket = format!("logs{suffix}");
    let scene = Scene::start(
        "[git]\npoll = false",
        &format!("{PROVIDER}\nresource \"aws_vpc\" \"main\" {{\n  cidr_block = \"10.0.0.0/16\"\n}}\n"),
    )
    .await;
    point_at_moto(&scene).await;
    scene.run("apply app --yes", "applied").await;
    let vpc = id_of(&scene, "aws_vpc").await;

    let (client, request) = unsigned(&format!("{}/{bucket}", rig("LOCKHOUSE_TEST_AWS")), "s3").build_split();
    let mut request = request.unwrap();
    *request.method_mut() = reqwest::Method::PUT;
    assert!(client.execute(request).await.unwrap().status().is_success());
    let made = query(
        "ec2",
        &[
            ("Action", "CreateSecurityGroup"),
            ("GroupName", "web"),
            ("GroupDescription", "Web servers"),
            ("VpcId", &vpc),
        ],
    )
    .await;
    let group = elements(&made, "groupId")[0];
    query("ec2", &open_port(group, "443")).await;
    let topic = query("sns", &[("Action", "CreateTopic"), ("Name", &format!("alerts{suffix}"))]).await;
    call(
        "sqs",
        "AmazonSQS.CreateQueue",
        json!({ "QueueName": format!("jobs{suffix}"), "Attributes": { "VisibilityTimeout": "90" } }),
    )
    .await;
    call(
        "ssm",
        "AmazonSSM.PutParameter",
        json!({ "Name": format!("/app/key{suffix}"), "Type": "SecureString", "Value": "kept-out-of-the-code" }),
    )
    .await;

    let topic = elements(&topic, "TopicArn")[0];
    let list = format!(
        "aws_s3_bucket.logs {bucket}\naws_security_group.web {group}\naws_sns_topic.alerts {topic}\n\
                        aws_sqs_queue.jobs https://sqs.us-east-1.amazonaws.com/123456789012/jobs{suffix}\naws_ssm_parameter.key /app/key{suffix}\n"
    );
    scene.write("list", &list);
    let output = scene.by(&scene.owner, "import app --from list").await;
    let proposal = output.ok().json();
    let code = scene.repository.git(&["show", &format!("{}:aws_s3_bucket_logs.tf", text(&proposal["branch"]))]);
    let without_imports: Vec<_> = code.split("\n\n").filter(|block| !block.starts_with("import {")).collect();
    assert_eq!(without_imports.join("\n\n").replace(&suffix, "") + "\n", include_str!("imported.tf"), "{code}");
    assert!(proposal["verified"] == true && !format!("{output:?}").contains("kept-out"), "{output:#?}");
    let run = scene.run(&format!("proposal merge {}", text(&proposal["id"])), "applied").await;
    assert_eq!(run["changes"], json!({ "add": 0, "change": 0, "destroy": 0 }));
}

fn open_port<'a>(group: &'a str, port: &'a str) -> [(&'static str, &'a str); 6] {
    [
        ("Action", "AuthorizeSecurityGroupIngress"),
        ("GroupId", group),
        ("IpPermissions.1.IpProtocol", "tcp"),
        ("IpPermissions.1.FromPort", port),
        ("IpPermissions.1.ToPort", port),
        ("IpPermissions.1.IpRanges.1.CidrIp", "10.1.0.0/16"),
    ]
}

const CALL: &str = r#"module "web" {
  source = "./group"

  rules = [
    { port = 443, from = "10.0.0.0/8" },
  ]
  tags = {
    Team = "payments"
  }
}

data "aws_iam_policy_document" "trust" {
  statement {
    actions = ["sts:AssumeRole"]

    principals {
      type        = "Service"
      identifiers = ["ec2.amazonaws.com"]
    }
  }
}

resource "aws_iam_role" "web" {
  name               = "web@"
  assume_role_policy = data.aws_iam_policy_document.trust.json
}
"#;
const GROUP: &str = r#"variable "rules" {}
variable "tags" {}

resource "aws_security_group" "this" {
  name = "web@"
  tags = merge({ Name = "web" }, var.tags)

  dynamic "ingress" {
    for_each = var.rules
    content {
      from_port   = ingress.value.port
      to_port     = ingress.value.port
      protocol    = "tcp"
      cidr_blocks = [ingress.value.from]
    }
  }
}
"#;

#[tokio::test]
async fn drift_in_a_module_s_tags_and_nested_blocks_becomes_a_clean_pull_request() {
    let (gitea, suffix) = (Gitea::start().await, random_word(8));
    let [call, module] = [CALL, GROUP].map(|code| code.replace('@', &suffix));
    let scene =
        Scene::bare(&gitea.config(), &[("provider.tf", PROVIDER), ("main.tf", &call), ("group/main.tf", &module)])
            .await;
    gitea.push(&scene.repository, "main").await;
    scene.ok(&format!("workspace create app --service payments --repo {}", gitea.repository_url())).await;
    point_at_moto(&scene).await;
    scene.run("apply app --yes", "applied").await;
    let group = id_of(&scene, "aws_security_group").await;
    query("ec2", &open_port(&group, "22")).await;
    query(
        "ec2",
        &[("Action", "CreateTags"), ("ResourceId.1", &group), ("Tag.1.Key", "Owner"), ("Tag.1.Value", "on-call")],
    )
    .await;

    let principal = json!({ "Service": ["ec2.amazonaws.com", "lambda.amazonaws.com"] });
    let trust = json!({ "Version": "2012-10-17", "Statement": [{ "Effect": "Allow", "Action": "sts:AssumeRole", "Principal": principal }] });
    query(
        "iam",
        &iam_form(
            "UpdateAssumeRolePolicy",
            &[("RoleName", &format!("web{suffix}")), ("PolicyDocument", &trust.to_string())],
        ),
    )
    .await;

    let proposal = scene.ok("drift fix app --to code").await;
    let diff = text(&proposal["files"][0]["diff"]);
    let changed: Vec<_> = diff.lines().filter(|line| line.starts_with(['+', '-'])).collect();
    let wanted = [
        "+    { from = \"10.1.0.0/16\", port = 22 },",
        "-    Team = \"payments\"",
        "+    Team  = \"payments\"",
        "+    Owner = \"on-call\"",
        "-      identifiers = [\"ec2.amazonaws.com\"]",
        "+      identifiers = [\"ec2.amazonaws.com\", \"lambda.amazonaws.com\"]",
    ];
    assert!(
        changed == wanted && proposal["verified"] == true && proposal["files"].as_array().unwrap().len() == 1,
        "{proposal:#}"
    );
    let description = eventually("its own plan", || async {
        Some(gitea.description(1).await).filter(|it| it.contains("**: 0 to add, 0 to change"))
    });
    assert_says(
        &description.await,
        &["`ingress` of `module.web.aws_security_group.this`", "`tags` of", "**Verified.**"],
    );
}
