//! From each old engine to a new one.

use super::*;

const LEGACY: [(&str, &str); 2] = [
    ("main.tf", include_str!("legacy.tf")),
    (
        "names/main.tf",
        "variable \"prefix\" {\n  type = \"string\" # of every name\n}\n\nresource \"random_pet\" \"it\" {\n  prefix = var.prefix\n}\n",
    ),
];

/// Upgrades `app`, whose state `version` wrote, and merges. Returns the state as it was.
async fn it_upgrades_with_nothing_changed(scene: &Scene, version: &str, files: &[(&str, &str)]) -> Value {
    let (engine, before) = (scene.engine("app").await, scene.state("app").await);
    assert_eq!(before["terraform_version"], version);
    let id = scene.propose("app").await;
    assert_eq!((scene.engine("app").await, scene.state("app").await), (engine, before.clone()));
    assert_eq!(scene.get("fleet").await["versions"][0]["version"], version);

    let run = scene.run(&format!("proposal merge {id}"), "no_changes").await;
    assert_eq!((&*scene.engine("app").await, &run["engine_version"]), ("tofu 1.11.5", &json!("1.11.5")));
    let after = scene.state("app").await;
    assert_eq!((instances(&after), &after["lineage"]), (instances(&before), &before["lineage"]));
    assert_eq!(scene.get("fleet").await["versions"][0]["version"], "1.11.5");
    for (path, old) in files {
        let new = scene.repository.git(&["show", &format!("main:{path}")]);
        let comments =
            old.lines().filter_map(|line| Some(&line[["#", "//", "/*"].iter().find_map(|it| line.find(it))?..]));
        assert_says(&new, &comments.collect::<Vec<_>>());
    }
    before
}

#[tokio::test]
async fn from_0_12_and_back() {
    let scene = Scene::bare("", &LEGACY).await;
    scene.add_workspace("app", "--engine terraform --engine-version 0.12.31").await;
    scene.bring_in("app", "0.12.31").await;
    assert_says(&text(&scene.run("plan app", "failed").await["failure"]["next_step"]), &["lockhouse upgrade"]);
    let before = it_upgrades_with_nothing_changed(&scene, "0.12.31", &LEGACY).await;
    assert_eq!(scene.ok("output app").await["password"]["sensitive"], true);
    let proposal = scene.ok("proposal list").await[0].clone();
    let told = format!(
        "{proposal}{}{}",
        scene.for_people(&format!("run logs {}", text(&proposal["run"]))).await,
        scene.get("audit").await
    );
    assert!(!told.contains(&text(&before["outputs"]["password"]["value"])), "{told}");

    scene.refuses(&scene.app.user("reader", &[]).await, "upgrade app --rollback", "may not").await;
    assert_eq!(scene.as_admin("upgrade app --rollback").await["status"], "rolled_back");
    let mut restored = scene.state("app").await;
    restored["serial"] = before["serial"].clone();
    assert_eq!((&*scene.engine("app").await, restored), ("terraform 0.12.31", before));
    scene.refuses(&scene.app.admin(), "upgrade app --rollback", "no upgrade to roll back").await;
    assert_eq!(scene.audited("upgrade.rolled_back").await.len(), 1);

    // The code needs no edit by now, and the old state still does.
    scene.run(&format!("proposal merge {}", scene.propose("app").await), "no_changes").await;
}

#[tokio::test]
async fn from_a_state_of_0_13_in_a_workspace_with_the_newest_engine() {
    let scene = Scene::bare("", &LEGACY).await;
    scene.add_workspace("app", "").await;
    scene.refuses(&scene.owner, "upgrade app --to 1.11.5", "lockhouse state push app").await;
    scene.bring_in("app", "0.13.7").await;
    assert_says(&text(&scene.run("plan app", "failed").await["failure"]["next_step"]), &["lockhouse upgrade app"]);
    it_upgrades_with_nothing_changed(&scene, "0.13.7", &LEGACY).await;
}

#[tokio::test]
async fn from_1_5_with_its_lock_file() {
    let code = format!("{}\n# Kept for the old links.\nresource \"random_pet\" \"it\" {{}}\n", pinned("a"));
    let scene = Scene::bare("", &[("main.tf", &code)]).await;
    scene.add_workspace("app", TERRAFORM).await;
    let folder = scene.bring_in("app", "1.5.7").await;
    let lock = fs::read_to_string(format!("{folder}/.terraform.lock.hcl")).unwrap();
    scene.repository.commit(&[(".terraform.lock.hcl", &lock)]);
    it_upgrades_with_nothing_changed(&scene, "1.5.7", &[("main.tf", &code)]).await;
    let provider = text(&scene.state("app").await["resources"][0]["provider"]);
    let address = provider.split('"').nth(1).unwrap();
    assert!(!lock.contains(address));
    assert_says(
        &scene.repository.git(&["show", "main:.terraform.lock.hcl"]),
        &[address, "3.9.0", lock.split("\n\n").nth(1).unwrap().trim()],
    );

    scene.repository.commit(&[("more.tf", "resource \"terraform_data\" \"more\" {}\n")]);
    scene.run("apply app --yes", "applied").await;
    scene.refuses(&scene.app.admin(), "upgrade app --rollback", "has changed since the upgrade").await;
    scene.as_admin("upgrade app --rollback --force").await;
    let plan = scene.run("plan app", "planned").await;
    assert_eq!((&plan["engine_version"], &plan["changes"]["add"]), (&json!("1.5.7"), &json!(1)));
}

#[tokio::test]
async fn from_0_12_to_a_newer_terraform_with_windows_files() {
    let scene = Scene::bare("", &[("main.tf", QUOTED)]).await;
    scene.add_workspace("app", "").await;
    scene.bring_in("app", "0.12.31").await;
    scene.repository.commit(&[("main.tf", &format!("\u{feff}{}", QUOTED.replace('\n', "\r\n")))]);
    let proposal = scene.exits(0, "upgrade app --to 1.15 --engine terraform").await;
    scene.run(&format!("proposal merge {}", text(&proposal["id"])), "no_changes").await;
    assert_eq!(scene.engine("app").await, "terraform 1.15.5");
    assert_says(&scene.repository.git(&["show", "main:main.tf"]), &["\u{feff}variable", "= string # any\r\n"]);
}

#[tokio::test]
async fn a_failed_upgrade_leaves_the_workspace_as_it_was() {
    let scene = Scene::bare("", &[("main.tf", QUOTED)]).await;
    scene.add_workspace("app", "--engine terraform --engine-version 0.12.31").await;
    scene.bring_in("app", "0.12.31").await;
    let on_destroy = "resource \"null_resource\" \"old\" {\n  provisioner \"local-exec\" {\n    when    = \"destroy\"\n    command = \"echo ${var.word}\"\n  }\n}\n";
    let (head, before) = (scene.repository.commit(&[("old.tf", on_destroy)]), scene.state("app").await);

    assert_eq!(scene.exits(1, "upgrade app --to 1.10.0 --engine tofu").await["status"], "failed");
    let proposal = scene.exits(1, "upgrade app --to 1.11.5").await;
    let (id, first) = (text(&proposal["id"]), &proposal["unresolved"][0]);
    assert_eq!(
        (&proposal["verified"], &first["address"], &first["line"]),
        (&json!(false), &json!("null_resource.old"), &json!(4)),
        "{proposal:#}"
    );
    scene.refuses(&scene.owner, &format!("proposal merge {id}"), "cannot plan the code").await;
    assert_eq!(scene.repository.git(&["rev-parse", "main"]), head);

    scene.repository.git(&["merge", "--quiet", &text(&proposal["branch"])]);
    scene.run("plan app", "failed").await;
    assert_says(&text(&scene.get(&format!("proposals/{id}")).await["note"]), &["the engine and the state stay"]);
    assert_eq!((&*scene.engine("app").await, scene.state("app").await), ("terraform 0.12.31", before));
}

#[tokio::test]
async fn what_is_no_upgrade_is_refused() {
    let scene = Scene::start("", &resource("a")).await;
    for (flags, words) in [
        ("--to 1.9.1", "OpenTofu 1.9.1 is older than OpenTofu 1.11.5"),
        ("--to 1.15.5", "is no upgrade from OpenTofu"),
        ("--to 0.13.7", "cannot run Terraform 0.13.7"),
        ("--to latest", "is not an engine version"),
    ] {
        scene.refuses(&scene.owner, &format!("upgrade app {flags}"), words).await;
    }
    scene.refuses(&scene.app.user("reader", &[]).await, "upgrade app --to 1.11.5", "may not plan").await;
    let page = scene.owner.browser().await.submit("/workspaces/app/upgrade", &[("to", "1.x")]).await;
    page.shows(422, "is not an engine version").shows(422, "value=\"1.x\"");
    scene.run("apply app --yes", "applied").await;
    assert_eq!(scene.exits(0, "upgrade app --to 1.11").await["note"], "The workspace is on that version already.");
}
