//! The AWS provider on moto, in an account of the test's own.

use super::*;
use crate::{
    access::targets::moto::{Moto, elements, unsigned},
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

async fn query(moto: &Moto, service: &str, fields: &[(&str, &str)]) -> String {
    Reply::of(unsigned(&moto.front.url, service).form(fields)).await.shows(200, "").text.clone()
}

async fn point_at(scene: &Scene, moto: &Moto) {
    scene.ok(&format!("var set app AWS_ENDPOINT_URL {} --env", moto.front.url)).await;
    scene.ok("var set app AWS_EC2_METADATA_DISABLED true --env").await;
    scene.ok(&format!("var set app HTTPS_PROXY {} --env", crate::harness::closed_url())).await;
}

#[tokio::test]
async fn five_types_import_to_short_code() {
    let (moto, bucket) = (Moto::start().await, format!("logs-{}", random_word(8)));
    let scene = Scene::start(
        "[git]\npoll = false",
        &format!("{PROVIDER}\nresource \"aws_vpc\" \"main\" {{\n  cidr_block = \"10.0.0.0/16\"\n}}\n"),
    )
    .await;
    point_at(&scene, &moto).await;
    scene.run("apply app --yes", "applied").await;
    let vpc = text(&scene.get("workspaces/app/state/file").await["resources"][0]["instances"][0]["attributes"]["id"]);

    let (client, request) = unsigned(&format!("{}/{bucket}", moto.front.url), "s3").build_split();
    let mut request = request.unwrap();
    *request.method_mut() = reqwest::Method::PUT;
    assert!(client.execute(request).await.unwrap().status().is_success());
    let made = query(
        &moto,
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
    query(&moto, "ec2", &open_port(group, "443")).await;
    let topic = query(&moto, "sns", &[("Action", "CreateTopic"), ("Name", "alerts")]).await;
    moto.json(
        "sqs",
        "AmazonSQS.CreateQueue",
        json!({ "QueueName": "jobs", "Attributes": { "VisibilityTimeout": "90" } }),
    )
    .await;
    moto.json(
        "ssm",
        "AmazonSSM.PutParameter",
        json!({ "Name": "/app/key", "Type": "SecureString", "Value": "kept-out-of-the-code" }),
    )
    .await;

    let (topic, account) = (elements(&topic, "TopicArn")[0], &moto.account);
    let list = format!(
        "aws_s3_bucket.logs {bucket}\naws_security_group.web {group}\naws_sns_topic.alerts {topic}\n\
                        aws_sqs_queue.jobs https://sqs.us-east-1.amazonaws.com/{account}/jobs\naws_ssm_parameter.key /app/key\n"
    );
    scene.write("list", &list);
    let output = scene.by(&scene.owner, "import app --from list").await;
    let proposal = output.ok().json();
    let code = scene.repository.git(&["show", &format!("{}:aws_s3_bucket_logs.tf", text(&proposal["branch"]))]);
    let without_imports: Vec<_> = code.split("\n\n").filter(|block| !block.starts_with("import {")).collect();
    assert_eq!(without_imports.join("\n\n").replace(&bucket, "logs") + "\n", include_str!("imported.tf"), "{code}");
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
"#;
const GROUP: &str = r#"variable "rules" {}
variable "tags" {}

resource "aws_security_group" "this" {
  name = "web"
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
    let (moto, gitea) = (Moto::start().await, Gitea::start().await);
    let scene =
        Scene::bare(&gitea.config(), &[("provider.tf", PROVIDER), ("main.tf", CALL), ("group/main.tf", GROUP)]).await;
    gitea.push(&scene.repository, "main").await;
    scene.ok(&format!("workspace create app --service payments --repo {}", gitea.repository_url())).await;
    point_at(&scene, &moto).await;
    scene.run("apply app --yes", "applied").await;
    let group = text(&scene.get("workspaces/app/state/file").await["resources"][0]["instances"][0]["attributes"]["id"]);
    query(&moto, "ec2", &open_port(&group, "22")).await;
    query(
        &moto,
        "ec2",
        &[("Action", "CreateTags"), ("ResourceId.1", &group), ("Tag.1.Key", "Owner"), ("Tag.1.Value", "on-call")],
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
