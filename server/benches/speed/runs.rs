//! Real runs, against the same work by hand.

use std::time::Duration;

use futures_util::{StreamExt, stream};

use crate::{
    by_hand::{self, Folder},
    figures::{Row, Unit, in_turns, seconds},
    harness::{Process, Site},
    scene::Scene,
};

/// The CLI sleeps half a second before it asks after its upload, and a second before it asks after its run.
const WAITS_OF_THE_CLI: f64 = 1.5;

pub async fn plan() {
    for resources in [100, 1_000] {
        let scene = Scene::on(Process::start().await, resources).await;
        scene.add_workspace("app").await;
        scene.adds("plan app", resources).await;
        let through_lockhouse = async |round: usize| {
            scene.repository.commit(&[("README.md", &round.to_string())]);
            seconds(scene.adds("plan app", resources)).await
        };
        let (figure, baseline) =
            in_turns(9, through_lockhouse, async |_| seconds(by_hand::plan(&scene.repository)).await).await;
        let work = &format!("`lockhouse plan` on a new commit, {resources} resources");
        Row { work, figure, against: "By hand", baseline, unit: Unit::Seconds, aim: 1.1 }.print();
    }
}

pub async fn apply() {
    const RESOURCES: usize = 1_000;
    let (scene, database) = (Scene::on(Process::start().await, RESOURCES).await, Site::on(true, "").await);
    let through_lockhouse = async |round: usize| {
        scene.add_workspace(&format!("app-{round}")).await;
        seconds(scene.adds(&format!("apply app-{round} --yes"), RESOURCES)).await
    };
    let by_hand = async |round: usize| {
        let mut folder = Folder::cloned(&scene.repository).await;
        folder.write("backend.tf", "terraform {\n  backend \"pg\" {}\n}\n");
        let settings =
            [("PG_CONN_STR", database.database_url().unwrap()), ("PG_SCHEMA_NAME", format!("round_{round}"))];
        folder.env.extend(settings.into_iter().chain([("PGSSLMODE", "disable".to_owned())]));
        folder.tofu(&["init", "plan -out=plan", "apply plan"]).await;
    };
    let (figure, baseline) = in_turns(3, through_lockhouse, async |round| seconds(by_hand(round)).await).await;
    let (work, against) = ("`lockhouse apply`, 1000 resources", "By hand, with the `pg` backend");
    Row { work, figure, against, baseline, unit: Unit::Seconds, aim: 1.1 }.print();
}

pub async fn cloud_block() {
    let scene = Scene::on(Process::start_with_tls("").await, 100).await;
    let (host, token) = (scene.server.url.trim_start_matches("https://"), scene.server.admin().token);
    let mut folder = Folder::cloned(&scene.repository).await;
    folder.configure(&format!("credentials \"{host}\" {{ token = \"{token}\" }}"));
    folder.env.push(("SSL_CERT_FILE", scene.server.dir().join("trusted.pem").display().to_string()));
    let cloud = format!("hostname = \"{host}\"\norganization = \"payments\"\nworkspaces {{ name = \"app\" }}");
    folder.write("cloud.tf", &format!("terraform {{\ncloud {{\n{cloud}\n}}\n}}\n"));
    folder.tofu(&["init", "plan"]).await;
    let by_hand = async |_| {
        let folder = Folder::cloned(&scene.repository).await;
        WAITS_OF_THE_CLI + seconds(folder.tofu(&["init", "plan"])).await
    };
    let (figure, baseline) = in_turns(7, async |_| seconds(folder.tofu(&["plan"])).await, by_hand).await;
    let (work, against) = ("`tofu plan` through a `cloud` block, 100 resources", "By hand, plus the CLI's fixed waits");
    Row { work, figure, against, baseline, unit: Unit::Seconds, aim: 1.1 }.print();
}

pub async fn two_workers() {
    const PLANS: usize = 8;
    const RESOURCES: usize = 100;
    let with_workers = async |workers: usize| {
        let scene = Scene::on(Process::start_with(&format!("[execution]\nworkers = {workers}")).await, RESOURCES).await;
        for number in 0..PLANS {
            scene.add_workspace(&format!("app-{number}")).await;
        }
        scene
    };
    let (one, two) = (with_workers(1).await, with_workers(2).await);
    let all_at_once = async |scene: &Scene| {
        let plan = async |number| drop(scene.adds(&format!("plan app-{number}"), RESOURCES).await);
        seconds(stream::iter(0..PLANS).for_each_concurrent(None, plan)).await
    };
    let by_hand = async |at_once: usize| {
        seconds(stream::iter(0..PLANS).for_each_concurrent(at_once, |_| by_hand::plan(&one.repository))).await
    };
    let share_with_two = async |_| all_at_once(&two).await / all_at_once(&one).await;
    let (figure, baseline) = in_turns(5, share_with_two, async |_| by_hand(2).await / by_hand(1).await).await;
    let (work, against) = ("Time of 8 plans on 2 workers ÷ on 1", "By hand, two at once ÷ one");
    Row { work, figure, against, baseline, unit: Unit::Share, aim: 1.1 }.print();
}

pub async fn idle_memory() {
    let scene = Scene::on(Process::start().await, 100).await;
    scene.add_workspace("app").await;
    scene.adds("apply app --yes", 100).await;
    tokio::time::sleep(Duration::from_secs(5)).await;
    let (work, figure) = ("Resident memory, idle after an apply", scene.server.memory("VmRSS") / f64::from(1 << 20));
    Row { work, figure, against: "The limit", baseline: 50.0, unit: Unit::Mebibytes, aim: 1.0 }.print();
}
