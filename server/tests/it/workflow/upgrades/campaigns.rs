//! Many workspaces in batches.

use super::*;

/// Each of `workspaces` is a name, a folder and an environment. All get one state that Terraform 1.5 wrote.
async fn fleet(workspaces: &[(&str, &str, &str)]) -> Scene {
    let scene = Scene::bare("", &[("main.tf", &pinned("a"))]).await;
    let folder = scene.apply_outside("1.5.7").await;
    for (name, dir, environment) in workspaces {
        scene.repository.commit(&[(&format!("{dir}/main.tf"), &pinned("a"))]);
        scene.add_workspace(name, &format!("{TERRAFORM} --dir {dir} --environment {environment}")).await;
        scene.as_admin(&format!("state push {name} {folder}/terraform.tfstate")).await;
    }
    scene
}

fn standing(campaign: &Value) -> Vec<String> {
    let line = |it: &Value| format!("{} {} {}", it["batch"], text(&it["workspace"]), text(&it["status"]));
    campaign["members"].as_array().unwrap().iter().map(line).collect()
}

#[tokio::test]
async fn tests_go_first_and_one_that_needs_a_person_holds_its_production() {
    let all = [
        ("a-live", "shared", "production"),
        ("b-live", "shared", "production"),
        ("y-test", "y", "test"),
        ("z-test", "z", "test"),
    ];
    let mut scene = fleet(&all).await;
    scene.repository.commit(&[("y/main.tf", &pinned("never applied"))]);
    let version = json!({ "engine": "terraform", "version": "1.5.7", "can_run": true, "test": 2, "production": 2 });
    assert_eq!(scene.ok("fleet").await["versions"], json!([version]));

    let id = text(&scene.ok("campaign start --to 1.11 --batch 2 --merge --no-wait").await["id"]);
    scene.app.restart().await;
    let stopped = scene.until(&format!("campaigns/{id}"), "status", "waiting").await;
    assert_eq!(standing(&stopped), ["1 y-test needs_person", "1 z-test upgraded", "2 a-live held", "2 b-live held"]);
    assert_eq!(
        (&*scene.engine("y-test").await, &*scene.engine("a-live").await),
        ("terraform 1.5.7", "terraform 1.5.7")
    );
    scene.owner.browser().await.get(&format!("/campaigns/{id}")).await.shows(200, "It waits for y-test");
    scene.refuses(&scene.owner, "campaign start a-live --to 1.11", &format!("it is part of {id}")).await;

    // The two in production share their code, so the first merge overtakes the other's proposal.
    scene.repository.commit(&[("y/main.tf", &pinned("a"))]);
    let done = scene.exits(0, &format!("campaign retry {id} y-test")).await;
    assert_eq!(standing(&done), ["1 y-test upgraded", "1 z-test upgraded", "2 a-live upgraded", "2 b-live upgraded"]);
    let order: Vec<_> = scene.audited("upgrade.switched").await.iter().rev().map(|it| text(&it["subject"])).collect();
    assert_eq!(order[..2], ["z-test", "y-test"]);
    assert_eq!((order.len(), scene.audited("campaign.ended").await.len()), (4, 1));
    scene.refuses(&scene.owner, "campaign start --to 1.11", "is behind OpenTofu 1.11.5").await;
}

#[tokio::test]
async fn without_merging_each_batch_waits_for_its_owners() {
    let scene = fleet(&[("one", "one", "test"), ("two", "two", "test"), ("live", "live", "production")]).await;
    let (reader, outsider) = (scene.app.user("reader", &[]).await, scene.app.user("outsider", &[]).await);
    scene.refuses(&reader, "campaign start one --to 1.11", "may not").await;
    scene.refuses(&scene.owner, "campaign start --to 1.11 --batch 0", "1 to 100").await;
    scene.refuses(&scene.owner, "campaign start --to 1.11 --from 1.4", "is behind").await;
    let first = scene.exits(3, "campaign start --to 1.11 --batch 1 --from 1.5").await;
    let id = text(&first["id"]);
    assert_eq!(standing(&first), ["1 one proposed", "2 two queued", "3 live queued"]);

    for line in [format!("campaign cancel {id}"), format!("campaign skip {id} one")] {
        scene.refuses(&reader, &line, "may ").await;
    }
    scene.refuses(&outsider, &format!("campaign show {id}"), "was not found").await;
    assert_eq!(scene.by(&outsider, "campaign list").await.json(), json!([]));
    assert_eq!(scene.by(&outsider, "fleet").await.json(), json!({ "versions": [], "workspaces": [] }));

    assert_eq!(
        standing(&scene.exits(3, &format!("campaign skip {id} two")).await)[1..],
        ["2 two skipped", "3 live queued"]
    );
    scene.run(&format!("proposal merge {}", text(&first["members"][0]["proposal"])), "no_changes").await;
    let wanted = ["1 one upgraded", "2 two skipped", "3 live proposed"];
    eventually("the last batch", || async {
        (standing(&scene.get(&format!("campaigns/{id}")).await) == wanted).then_some(())
    })
    .await;
    assert_eq!(scene.ok(&format!("campaign cancel {id}")).await["status"], "canceled");
    scene.refuses(&scene.owner, &format!("campaign retry {id} two"), "is canceled").await;
    assert_eq!(scene.engine("live").await, "terraform 1.5.7");
}

#[tokio::test]
async fn an_overtaken_proposal_gets_3_attempts() {
    let mut scene = fleet(&[("a", "shared", "test"), ("b", "shared", "test")]).await;
    scene.app.configure("[execution]\nworkers = 0");
    scene.app.restart().await;
    let id = text(&scene.ok("campaign start --to 1.11 --merge --no-wait").await["id"]);
    scene.app.jobs_idle().await;
    let two_before = lockhouse_kernel::sql("UPDATE campaign_members SET attempts = attempts + 2");
    two_before.execute(scene.app.kernel().db()).await.unwrap();
    scene.app.configure("");
    scene.app.restart().await;

    let stopped = scene.until(&format!("campaigns/{id}"), "status", "waiting").await;
    let mut statuses: Vec<_> = stopped["members"].as_array().unwrap().iter().map(|it| text(&it["status"])).collect();
    statuses.sort();
    assert_eq!(statuses, ["needs_person", "upgraded"], "{stopped:#}");
}
