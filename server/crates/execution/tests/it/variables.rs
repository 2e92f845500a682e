use lockhouse_execution::*;
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn workspace_variables_win_and_text_stays_text() {
    let code = r#"
        variable "text" {}
        variable "looks_like_list" { type = string }
        variable "list" { type = list(string) }
        variable "marked" {}
        variable "number" { type = number }
        variable "from_file" {}
        variable "from_env" {}
        output "all" {
          value = [var.text, var.looks_like_list, var.list, var.marked, var.number, var.from_file, var.from_env]
        }"#;
    let text = "a \"b\" ${c} $${d} %{e} \\n\r\nline\nEOT é";
    for engine in all_engines().await {
        let files = [
            ("main.tf", code),
            ("terraform.tfvars", "text = \"loses\"\nfrom_file = \"counts\""),
            ("zzz.auto.tfvars.json", r#"{"number": 1}"#),
        ];
        let rig = Rig::new(engine, &files);
        let mut request = rig.request();
        request.job.variables.extend([
            variable("text", text),
            variable("looks_like_list", r#"["a"]"#),
            variable("list", r#"["a"]"#),
            Variable { hcl: true, ..variable("marked", "{\r\n a = 1 # note\r\n}") },
            variable("number", "2"),
            variable("undeclared", "x"),
            Variable { kind: VariableKind::Env, ..variable("TF_VAR_from_env", "env") },
        ]);
        rig.plan_and_apply(&request).await;
        assert_eq!(rig.state.output("all"), json!([text, "[\"a\"]", ["a"], {"a": 1}, 2, "counts", "env"]));
        assert!(rig.log().contains("declares no variable \"undeclared\""));
    }
}

#[tokio::test]
async fn an_ephemeral_variable_is_there_at_apply_time() {
    let code = "variable pass { ephemeral = true }\nresource terraform_data a {\nprovisioner local-exec {\n\
                command = \"test ${var.pass} = right\"\n}\n}";
    for engine in both_engines().await {
        let rig = Rig::new(engine, &[("main.tf", code)]);
        let mut request = rig.request();
        request.job.variables.push(variable("pass", "right"));
        assert_eq!(rig.plan_and_apply(&request).await.counts.add, 1);
    }
}

#[tokio::test]
async fn secrets_reach_no_log_summary_event_or_failure() {
    let code = r#"
        variable "plain" {}
        variable "object" {}
        variable "declared" {
          sensitive = true
          default   = "hush-default"
        }
        resource "random_password" "made" { length = 20 }
        resource "terraform_data" "copy" { input = { a = var.declared, b = random_password.made.result } }
        resource "terraform_data" "print" {
          for_each = toset([var.plain])
          input    = var.object
          provisioner "local-exec" {
            command = <<E
              echo ${var.plain} ${var.object.key} ${nonsensitive(var.declared)} "$KEY" "$TF_HTTP_PASSWORD"
              printf 'user:%s' ${var.plain} | base64; exit 1
            E
          }
        }
        output "unmarked" { value = "x-${var.plain}" }"#;
    for engine in both_engines().await {
        let rig = Rig::new(engine, &[("main.tf", code)]);
        let mut request = rig.request();
        let secrets = [
            variable("plain", "hush-plain"),
            Variable { hcl: true, ..variable("object", "{ key = \"hush-leaf\" }") },
            Variable { kind: VariableKind::Env, ..variable("KEY", "hush-line-one\nhush-line-two") },
        ];
        request.job.variables.extend(secrets.clone().map(|secret| Variable { sensitive: true, ..secret }));
        let planned = rig.plan(&request).await.unwrap();
        let failure = failure(rig.apply(&request, &planned).await.result);
        assert_eq!(failure.class, "apply");
        assert!(rig.log().contains("(local-exec): (sensitive) (sensitive) (sensitive) (sensitive)\n"));

        let raw: serde_json::Value = serde_json::from_slice(&rig.state.stored().state).unwrap();
        let made = raw["resources"][0]["instances"][0]["attributes"]["result"].as_str().unwrap();
        let known = [variable("", "hush-leaf").value, secrets[0].value.clone()];
        let state = StateDocument::parse(raw.to_string().as_bytes(), &known).unwrap();
        assert!(state.secrets().iter().any(|secret| secret.expose() == made));
        let destroy = rig.plan(&PlanJob { mode: PlanMode::Destroy, ..request }).await.unwrap();
        assert_eq!(destroy.summary.counts.destroy, 3);

        let events = rig.events.lock().unwrap();
        let shown = format!("{:?}", (rig.log(), planned, destroy, failure, events, state.resources(), state.outputs()));
        for secret in ["hush-", "c2gtcGxha", APPLY_PASSWORD, made] {
            assert!(!shown.contains(secret), "{secret} in {shown}");
        }
    }
}

#[tokio::test]
async fn a_bad_variable_is_named_and_not_quoted() {
    let rig = Rig::tofu("variable a { type = list(string) }").await;
    let bad = [
        (Variable { hcl: true, ..variable("a", "[]\nhush = 1") }, "a is marked as HCL"),
        (variable("a", "[\"hush\""), "a is declared as a collection"),
        (variable("a", "{ hush = 1 }"), "var.a"),
        (Variable { kind: VariableKind::Env, ..variable("TF_HTTP_ADDRESS", "hush") }, "TF_HTTP_ADDRESS is reserved"),
    ];
    for (variable, words) in bad {
        let mut request = rig.request();
        request.job.variables.push(variable);
        let result = rig.plan(&request).await;
        assert!(!format!("{result:?}{}", rig.log()).contains("hush"));
        assert_fails(result, "configuration", words);
    }
}
