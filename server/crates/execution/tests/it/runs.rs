use std::fs;

use lockhouse_execution::*;

use crate::support::*;

const ROOT: &str = r#"
variable "names" { type = set(string) }
module "pet" { source = "../modules/pet" }
resource "terraform_data" "item" {
  for_each         = var.names
  input            = file("${path.module}/note.txt")
  triggers_replace = module.pet.name
}
output "name" { value = module.pet.name }
"#;
const PET: &str = r#"
resource "random_pet" "this" { length = 2 }
output "name" { value = random_pet.this.id }
"#;

fn actions(summary: &PlanSummary) -> Vec<String> {
    summary.resources.iter().map(|change| format!("{} {}", change.action, change.address)).collect()
}

#[tokio::test]
async fn every_engine_applies_its_saved_plan_without_the_repository() {
    for engine in all_engines().await {
        let rig = Rig::new(engine, &[("env/main.tf", ROOT), ("env/note.txt", "hello"), ("modules/pet/main.tf", PET)]);
        let mut request = rig.request();
        request.job.directory = "/env/".into();
        request.job.variables.push(variable("names", r#"["a", "b"]"#));

        let planned = rig.plan(&request).await.unwrap();
        assert_eq!(planned.summary.counts, Counts { add: 3, ..Counts::default() });
        assert!(planned.summary.has_changes && rig.state.only_saw_reads() && planned.bundle.len() < 100_000);
        assert_eq!(planned.summary.outputs[0].after, Shown::Unknown);
        let sha = git(&rig.repository, &["rev-parse", "HEAD"]);
        assert_eq!(
            *rig.commits.lock().unwrap(),
            [Commit { sha, subject: "Change the code".into(), author: "developer".into() }]
        );

        fs::remove_dir_all(&rig.repository).unwrap();
        rig.state.stored().requests.clear();
        let applied = rig.apply(&request, &planned).await;
        assert_eq!((applied.result, applied.killed, applied.errored_state), (Ok(()), false, None));
        assert!(rig.has_no_run_folders() && rig.log().contains("Apply complete!"));

        let name = rig.state.output("name");
        let done = ResourceEvent {
            address: "module.pet.random_pet.this".into(),
            action: "create".into(),
            phase: ResourcePhase::Done,
            id: name.as_str().map(str::to_owned),
        };
        assert_eq!(rig.events.lock().unwrap()[1], done);
        let stored = rig.state.stored();
        let header = state_header(&stored.state).unwrap();
        assert_eq!((header.resource_count, &header.engine_version, &stored.lock), (3, &engine.version, &None));
        assert!(stored.requests.iter().any(|(method, path, _)| method == "POST" && path == "/apply/lock"));
        assert!(
            stored
                .requests
                .iter()
                .all(|(_, path, key)| path.starts_with("/apply") && key.as_deref() == Some(APPLY_PASSWORD))
        );
    }
}

#[tokio::test]
async fn modes_targets_and_replacements() {
    let code = |a: &str| format!("resource terraform_data a {{ {a} }}\nresource terraform_data b {{ input = 1 }}\n");
    for engine in both_engines().await {
        let rig = Rig::new(engine, &[("main.tf", &code("triggers_replace = 1"))]);
        let targeted = rig.plan_and_apply(&PlanJob { targets: vec!["terraform_data.a".into()], ..rig.request() }).await;
        assert_eq!(actions(&targeted), ["create terraform_data.a"]);
        let first = rig.state.document();
        rig.plan_and_apply(&rig.request()).await;
        assert_eq!(StateDocument::diff(&first, &rig.state.document()).resources[0].address, "terraform_data.b");

        let unchanged = rig.plan(&PlanJob { keep_bundle: false, ..rig.request() }).await.unwrap();
        assert_eq!((unchanged.summary, unchanged.bundle), (PlanSummary::default(), Vec::new()));

        rig.commit(&[("main.tf", &code("triggers_replace = 2"))]);
        let summary = rig.plan(&PlanJob { replace: vec!["terraform_data.b".into()], ..rig.request() }).await;
        let summary = summary.unwrap().summary;
        assert_eq!(actions(&summary), ["replace terraform_data.a", "replace terraform_data.b"]);
        assert_eq!(summary.counts, Counts { add: 2, destroy: 2, ..Counts::default() });
        assert_eq!(summary.resources[1].reason.as_deref(), Some("the run asks for its replacement"));
        let forcing = summary.resources[0].attributes.iter().find(|row| row.forces_replacement).unwrap();
        assert_eq!((&*forcing.path, &forcing.after), ("triggers_replace", &Shown::Value("2".into())));

        let destroyed = rig.plan_and_apply(&PlanJob { mode: PlanMode::Destroy, ..rig.request() }).await;
        assert_eq!((destroyed.counts.destroy, rig.state.document().resources().len()), (2, 0));
    }
}

#[tokio::test]
async fn a_refresh_only_plan_reports_drift_and_a_move_counts_as_a_change() {
    // The file is gone with the folder of the run that made it.
    let file = "resource local_file note {\nfilename = \"note\"\ncontent = \"x\"\n}\n";
    let rig = Rig::tofu(&format!("{file}resource terraform_data old {{}}")).await;
    rig.plan_and_apply(&rig.request()).await;

    let summary = rig.plan_and_apply(&PlanJob { mode: PlanMode::RefreshOnly, ..rig.request() }).await;
    assert_eq!((&*summary.drift[0].address, summary.drift[0].action), ("local_file.note", ChangeAction::Delete));
    assert!(summary.has_changes && summary.resources.is_empty());

    rig.commit(&[(
        "main.tf",
        "resource terraform_data new {}\nmoved {\nfrom = terraform_data.old\nto = terraform_data.new\n}",
    )]);
    let summary = rig.plan(&rig.request()).await.unwrap().summary;
    assert_eq!(actions(&summary), ["move terraform_data.new"]);
    assert!(summary.has_changes && summary.counts == Counts::default());
}

#[tokio::test]
async fn an_engine_accepts_a_rolled_back_state() {
    let rig = Rig::tofu("output v { value = 1 }").await;
    assert!(rig.plan_and_apply(&rig.request()).await.has_changes);
    let rolled_back = state_with(&rig.state.stored().state, "another-lineage", 40).unwrap();
    rig.state.stored().state = rolled_back;
    rig.commit(&[("main.tf", "output v { value = 2 }")]);
    assert_eq!(rig.plan_and_apply(&rig.request()).await.outputs[0].before, Shown::Value("1".into()));
    let header = state_header(&rig.state.stored().state).unwrap();
    assert_eq!((&*header.lineage, header.serial), ("another-lineage", 41));
}

#[tokio::test]
async fn huge_and_broken_output_does_not_stall_the_log() {
    let script = r"head -c 3000000 /dev/zero | tr '\0' x; printf '\n\377\033[31mred\033[0m\n' >&2; echo the-$((1+1))nd";
    let rig = Rig::tofu(&provisioner(script)).await;
    rig.plan_and_apply(&rig.request()).await;
    let log = rig.log();
    assert!(log.contains("\u{fffd}red\n") && log.contains("the-2nd\n") && log.len() < 50_000);
}
