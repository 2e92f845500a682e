//! Whole cases: code, a change by hand, and the edit that a careful person would make.
//!
//! `LOCKHOUSE_TEST_DRIFT_CASES` names a folder with more of them.

use std::{collections::BTreeMap, path::Path};

use super::*;

fn files_of(case: &str, folder: &str) -> BTreeMap<String, String> {
    let parts = case.split("\n-- ").skip(1).filter_map(|part| part.split_once(" --\n"));
    parts
        .filter_map(|(path, text)| Some((path.strip_prefix(folder)?.to_owned(), format!("{}\n", text.trim_end()))))
        .collect()
}

async fn run_case(scene: &Scene, name: &str, case: &str) {
    let outcome = case.lines().find_map(|line| line.strip_prefix("outcome: ")).unwrap();
    let (mut code, want) = (files_of(case, "code/"), files_of(case, "want/"));
    let beside = |path: &String| Path::new(path).with_file_name("versions.tf").to_string_lossy().into_owned();
    code.extend(code.keys().map(|path| (beside(path), VERSIONS.to_owned())).collect::<Vec<_>>());
    let pairs = |files| {
        BTreeMap::<String, String>::iter(files).map(|(path, text)| (path.as_str(), text.as_str())).collect::<Vec<_>>()
    };
    let repository = Repository::new(scene.app.dir().join(name), &pairs(&code));
    scene.as_admin(&format!("workspace create {name} --service payments --repo {}", repository.path())).await;
    scene.point_at_postgres(name).await;
    scene.run(&format!("apply {name} --yes"), "applied").await;
    in_postgres(files_of(case, "drift.sql")[""].clone()).await;

    let found = scene.exits(i32::from(outcome != "no-drift"), &format!("drift check {name}")).await;
    let proposal = scene.exits(i32::from(outcome == "unresolved"), &format!("drift fix {name} --to code")).await;
    assert_eq!(
        [&found["drifted"], &proposal["verified"]],
        [outcome != "no-drift", outcome == "fixed"],
        "{name}: {proposal:#}"
    );
    if outcome == "fixed" {
        repository.commit(&pairs(&want));
        assert_eq!(repository.git(&["diff", "main", &text(&proposal["branch"])]), "", "{name}");
    } else {
        assert!(
            proposal["branch"].is_null()
                && proposal["unresolved"][0]["reason"].is_string() == (outcome == "unresolved"),
            "{name}: {proposal:#}"
        );
    }
    let state = scene.get(&format!("workspaces/{name}/state/file")).await;
    let roles = state["resources"].as_array().unwrap().iter().flat_map(|it| it["instances"].as_array().unwrap());
    in_postgres(roles.map(|it| format!("DROP ROLE IF EXISTS {};", it["attributes"]["name"])).collect()).await;
}

#[tokio::test]
async fn each_case_gets_the_edit_of_a_careful_person() {
    let scene = Scene::bare("[git]\npoll = false", &[]).await;
    let own = concat!(env!("CARGO_MANIFEST_DIR"), "/server/tests/it/workflow/drift/cases").to_owned();
    for folder in [own].into_iter().chain(std::env::var("LOCKHOUSE_TEST_DRIFT_CASES")) {
        let all = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
        let cases: Vec<_> = all.filter(|path| path.extension().is_some_and(|it| it == "txtar")).collect();
        assert!(!cases.is_empty(), "{folder} has no cases");
        for path in cases {
            run_case(&scene, path.file_stem().unwrap().to_str().unwrap(), &fs::read_to_string(&path).unwrap()).await;
        }
    }
}
