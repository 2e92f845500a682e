use lockhouse_execution::*;

use crate::support::*;

#[tokio::test]
async fn bad_code_gets_its_class_and_its_place() {
    let absent = "terraform {\nrequired_providers {\nx = { source = \"example.test/acme/absent\" }\n}\n}";
    let unmet = "resource terraform_data a {\nlifecycle {\nprecondition {\ncondition = path.root == \"\"\n\
                 error_message = \"Never met.\"\n}\n}\n}";
    let cases = [
        ("\nresource \"a\" \"b\" {\n", "syntax", "main.tf line 2"),
        ("\n\noutput o { value = var.nothing }", "configuration", "main.tf line 3"),
        ("variable one {}\nvariable two {}", "missing_variable", "2 required variables: "),
        (absent, "provider_install", "acme/absent"),
        ("terraform { required_version = \"< 0.1\" }", "engine", "main.tf line 1"),
        (unmet, "configuration", "Never met."),
    ];
    for engine in both_engines().await {
        let rig = Rig::new(engine, &[]);
        for (code, class, words) in cases {
            rig.commit(&[("main.tf", code)]);
            assert_fails(rig.plan(&rig.request()).await, class, words);
        }
        assert!(rig.has_no_run_folders() && rig.state.only_saw_reads());
    }
}

#[tokio::test]
async fn a_missing_or_empty_folder_is_never_a_plan() {
    let rig = Rig::new(both_engines().await[1], &[("docs/README.md", ""), ("only/main.tofu", "")]);
    let cases = [
        ("nowhere", "is not in the repository"),
        ("docs", "holds no .tf files"),
        ("only", "holds no .tf files"),
        ("docs/README.md", "is a file"),
        ("../..", "contains \"..\""),
    ];
    for (directory, words) in cases {
        let mut request = rig.request();
        request.job.directory = directory.into();
        assert_fails(rig.plan(&request).await, "missing_folder", words);
    }
}

#[tokio::test]
async fn a_committed_lock_file_is_honoured() {
    let code = "resource random_pet a {}";
    for engine in both_engines().await {
        let rig = Rig::new(engine, &[("main.tf", &format!("{code}\n{}", provisioner("cat .terraform.lock.hcl")))]);
        rig.plan_and_apply(&rig.request()).await;
        let log = rig.log();
        let line = |start: &str| log.lines().find_map(|line| Some(&line[line.find(start)?..])).unwrap();
        let (provider, version) = (line("provider \"reg"), line("version = "));
        let wrong_hash = format!("{provider}\n{version}\nhashes = [\"h1:{}=\"]\n}}\n", "A".repeat(43));

        rig.commit(&[("main.tf", code), (".terraform.lock.hcl", &wrong_hash)]);
        let failure = failure(rig.plan(&rig.request()).await);
        assert_eq!(failure.class, "lock_file", "{failure:?}");
        assert!(failure.next_step.contains(&format!("{} providers lock -platform=linux_", engine.kind)));
    }
}

#[tokio::test]
async fn an_apply_refuses_a_held_lock_and_a_stale_plan() {
    for engine in both_engines().await {
        let rig = Rig::new(engine, &[("main.tf", "resource terraform_data a { input = timestamp() }")]);
        rig.plan_and_apply(&rig.request()).await;
        let request = rig.request();
        rig.state.stored().lock = Some(br#"{"ID": "held-by-another"}"#.to_vec());
        let planned = rig.plan(&request).await.unwrap();
        assert_fails(rig.apply(&request, &planned).await.result, "state_lock", "held-by-another");

        let header = state_header(&rig.state.stored().state).unwrap();
        let moved_on = state_with(&rig.state.stored().state, &header.lineage, header.serial + 1).unwrap();
        rig.state.stored().state = moved_on.clone();
        rig.state.stored().lock = None;
        assert_fails(rig.apply(&request, &planned).await.result, "stale_plan", "stale");
        assert_eq!(rig.state.stored().state, moved_on);
    }
}

#[tokio::test]
async fn state_that_cannot_be_saved_is_handed_back() {
    for engine in both_engines().await {
        let rig = Rig::new(engine, &[("main.tf", "resource terraform_data a {}")]);
        let request = rig.request();
        let planned = rig.plan(&request).await.unwrap();
        rig.state.stored().refuses_writes = true;
        let applied = rig.apply(&request, &planned).await;
        assert_eq!(state_header(&applied.errored_state.unwrap()).unwrap().resource_count, 1);
        assert_fails(applied.result, "state_not_saved", "403");
        assert!(!applied.killed);
        assert!(rig.executor.leftovers(|_| true).await[0].errored_state.is_some());
    }
}

#[tokio::test]
async fn a_failed_apply_keeps_its_state_and_ignores_a_committed_errored_state() {
    let rig = Rig::tofu(&provisioner("echo broken-$((1+1)); exit 3")).await;
    rig.commit(&[("errored.tfstate", "from the repository")]);
    let request = rig.request();
    let applied = rig.apply(&request, &rig.plan(&request).await.unwrap()).await;
    assert_fails(applied.result, "apply", "broken-2");
    assert_eq!((applied.killed, applied.errored_state), (false, None));
    assert!(rig.state.document().resources()[0].tainted);
    assert_eq!(rig.events.lock().unwrap().last().unwrap().phase, ResourcePhase::Failed);
}

#[tokio::test]
async fn an_engine_that_is_gone_or_too_old_is_named() {
    let rig = Rig::tofu("").await;
    let mut request = rig.request();
    request.job.engine.path = rig.root.path().join("gone");
    assert_fails(rig.plan(&request).await, "engine", "could not be started");
    request.job.engine.version = "0.13.7".into();
    assert_fails(rig.plan(&request).await, "engine", "0.13.7 is too old");
}
