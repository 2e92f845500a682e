use lockhouse_execution::*;

use crate::support::*;

const RESOURCE: &str = "resource terraform_data a {}\n";

fn http_backend(address: &str) -> String {
    format!("terraform {{\n  backend \"http\" {{\n    address = \"{address}\"\n  }}\n}}\n")
}

fn with(foreign_backend: ForeignBackend, rig: &Rig) -> PlanJob {
    PlanJob { foreign_backend, ..rig.request() }
}

#[tokio::test]
async fn state_comes_to_lockhouse_whatever_the_code_names() {
    let foreign = StateServer::start();
    let http = http_backend(&foreign.address);
    let with_bom = format!("\u{feff}{}", http.replace('\n', "\r\n"));
    let json = serde_json::json!({"terraform": {"backend": {"http": {"address": foreign.address}}}}).to_string();
    let host = foreign.address.trim_start_matches("http://");
    let cloud = format!("terraform {{\ncloud {{\nhostname = \"{host}\"\norganization = \"o\"\n}}\n}}");
    let engines = all_engines().await;
    let (tofu, oldest) = (&engines[0], engines.last().unwrap());
    let cases = [
        (tofu, "backend.tf", &with_bom, "\"http\" backend (backend.tf line 2, address"),
        (oldest, "backend.tf.json", &json, "\"http\" backend (backend.tf.json"),
        (tofu, "zzz_override.tofu", &http, "(zzz_override.tofu line 2"),
        (oldest, "zz_lockhouse_override.tf", &http, "(zz_lockhouse_override.tf line 2"),
        (tofu, "cloud.tf", &cloud, "\"cloud\" backend (cloud.tf line 2, hostname"),
        (both_engines().await[1], "cloud.tf", &cloud, "\"cloud\" backend"),
    ];
    for (engine, name, text, words) in cases {
        let rig = Rig::new(engine, &[("main.tf", RESOURCE), (name, text), (".terraform/environment", "other")]);
        assert_fails(rig.plan(&rig.request()).await, "foreign_backend", words);
        rig.plan_and_apply(&with(ForeignBackend::Ignore, &rig)).await;
        assert_eq!(rig.state.document().resources().len(), 1, "{name}");
    }
    assert!(foreign.stored().requests.is_empty());
}

#[tokio::test]
async fn state_is_taken_over_from_a_backend_or_a_committed_file() {
    for engine in both_engines().await {
        let code = format!("{RESOURCE}output o {{\nvalue = \"hush-in-state\"\nsensitive = true\n}}");
        let earlier = Rig::new(engine, &[("main.tf", &code)]);
        earlier.plan_and_apply(&earlier.request()).await;
        earlier.state.stored().requests.clear();
        let state = String::from_utf8(earlier.state.stored().state.clone()).unwrap();

        for file in [("backend.tf", &*http_backend(&earlier.state.address)), ("terraform.tfstate", &state)] {
            let rig = Rig::new(engine, &[("main.tf", &code), file]);
            assert_fails(rig.plan(&rig.request()).await, "foreign_backend", file.0);
            let planned = rig.plan(&with(ForeignBackend::TakeOver, &rig)).await.unwrap();
            assert!(!planned.summary.has_changes && !rig.log().contains("hush"));
            let taken = state_header(&rig.state.stored().state).unwrap();
            assert_eq!(taken, state_header(state.as_bytes()).unwrap());
        }
        assert!(earlier.state.only_saw_reads());
        assert!(earlier.state.stored().requests.iter().all(|(.., password)| password.is_none()));
    }
}

#[tokio::test]
async fn a_take_over_without_state_fails_and_stores_nothing() {
    let locked_out = http::serve(|_| http::respond(401, ""));
    for engine in both_engines().await {
        for (address, words) in [(&StateServer::start().address, "no state to take over"), (&locked_out, "not be read")]
        {
            let rig = Rig::new(engine, &[("main.tf", RESOURCE), ("backend.tf", &http_backend(address))]);
            assert_fails(rig.plan(&with(ForeignBackend::TakeOver, &rig)).await, "foreign_backend", words);
            assert!(rig.state.stored().state.is_empty());
        }
    }
}

#[tokio::test]
async fn state_that_tofu_encrypts_still_has_a_header() {
    let encryption = r#"terraform {
      encryption {
        key_provider "pbkdf2" "key" {
          passphrase = "a passphrase for this test"
          iterations = 200000
        }
        method "aes_gcm" "method" { keys = key_provider.pbkdf2.key }
        state { method = method.aes_gcm.method }
      }
    }"#;
    let rig = Rig::tofu(&format!("{RESOURCE}{encryption}")).await;
    rig.plan_and_apply(&rig.request()).await;
    let header = state_header(&rig.state.stored().state).unwrap();
    assert_eq!((header.serial, header.resource_count, rig.state.document().resources().len()), (1, 0, 0));
}
