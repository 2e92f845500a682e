//! Pages at ten times the reference scale, against the same pages at that scale.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::{
    figures::{Row, Unit, percentile, seconds},
    harness::{Browser, text},
    scale::Database,
    scene::Scene,
};

const AIM: f64 = 1.5;
const PAGES: &str = "/ /workspaces /workspaces?q=app-0000 /workspaces?service=service-0001 /workspaces?sort=newest \
    /workspaces/app-00001 /workspaces/app-00001/runs /workspaces/app-00001/state /workspaces/app-00001/variables \
    /workspaces/app-00001/drift /workspaces/app-00001/settings /runs/run-0000000000000001 /queue /drift /pull-requests \
    /contracts /fabrics /modules /upgrades /sandboxes /variable-sets /policies /failures /services /services/service-0001 \
    /access /access/req-0000000000000001 /audit /audit?service=service-0001 /audit/break-glass /audit/reports?report=grants \
    /insights /search?q=app-0000 /search?q=run-0000000000000001";

/// The server, and the browsers of an owner of three services and of an admin.
async fn installation(times: usize) -> (Scene, [Browser; 2]) {
    let mut scene = Scene::with_stand_in().await;
    scene.cli("plan app").await;
    let owner = scene.server.user("owner", &["payments", "service-0001", "service-0002"]).await;
    let ask = json!({ "service": "payments", "roles": ["look"], "period": "1h", "reason": "An incident" });
    let request = text(&owner.post("/api/v1/access/requests", ask).await.ok()["id"]);
    owner.post(&format!("/api/v1/access/requests/{request}/release"), json!({})).await.ok();
    scene.server.terminate().await;
    let mut database = Database::of(&scene, times).await;
    database.add_catalogue().await;
    database.add_history().await;
    database.execute("PRAGMA wal_checkpoint(TRUNCATE)".to_owned()).await;
    scene.server.restart().await;
    let browsers = [owner.browser().await, scene.server.admin().browser().await];
    (scene, browsers)
}

/// The p95 of each. They take turns for 200 loads, or for four seconds if that makes 20.
async fn load_times(path: &str, browsers: [&Browser; 2]) -> [f64; 2] {
    let load = async |browser: &Browser| {
        let page = browser.get(path).await;
        assert_eq!(page.status, 200, "{path}: {}", page.text);
    };
    for browser in browsers {
        load(browser).await;
    }
    let (deadline, mut samples) = (Instant::now() + Duration::from_secs(4), [Vec::new(), Vec::new()]);
    while samples[0].len() < 20 || samples[0].len() < 200 && Instant::now() < deadline {
        for (browser, samples) in browsers.iter().zip(&mut samples) {
            samples.push(seconds(load(browser)).await);
        }
    }
    samples.map(|samples| percentile(&samples, 95))
}

pub async fn at_ten_times_the_scale() {
    let ((_reference, usual), (_tenfold, large)) = (installation(1).await, installation(10).await);
    let print = |work: &str, [figure, baseline]: [f64; 2]| {
        Row { work, figure, against: "The reference scale", baseline, unit: Unit::Seconds, aim: AIM }.print();
    };
    for (index, viewer) in ["an owner", "an admin"].into_iter().enumerate() {
        let mut met = Vec::new();
        for path in PAGES.split(' ') {
            match load_times(path, [&large[index], &usual[index]]).await {
                [figure, baseline] if figure / baseline <= AIM => met.push([figure, baseline]),
                missed => print(&format!("`{path}` for {viewer}, p95"), missed),
            }
        }
        if let Some(worst) = met.iter().max_by(|a, b| (a[0] / a[1]).total_cmp(&(b[0] / b[1]))) {
            print(&format!("The worst of the {} other pages for {viewer}, p95", met.len()), *worst);
        }
    }
}
