//! Totals by day, through the API, the CLI and the page.

use lockhouse_domain::Period;
use lockhouse_kernel::sql;
use serde_json::{Value, json};

use crate::harness::{Repository, TestApp, assert_says, eventually, text};

const PAYMENTS: &str = "id = 'payments'\nowners = ['group:payments']\n[access]\nreviewers = ['group:leads']\nenable_breakglass = true\n\
                        [[access.roles]]\nname = 'look'\ntarget = 'lockhouse'\nrole = 'read-state'\n";
const COUNTS: [&str; 5] = ["runs", "failed_runs", "requests", "granted", "break_glass"];

fn counts(insights: &Value) -> Value {
    insights["days"].as_array().unwrap().iter().map(|day| json!(COUNTS.map(|name| &day[name]))).collect()
}

#[tokio::test]
async fn each_day_counts_its_own_runs_and_requests_for_those_who_may_read_them() {
    let mut app = TestApp::start_with("[execution]\nworkers = 0").await;
    // To the next noon, so that the test never crosses a midnight by itself.
    app.pass(Period::seconds(36 * 3_600 - app.clock.now().as_millis() / 1_000 % 86_400)).await;
    app.service(PAYMENTS).await;
    app.service("id = 'search'\nowners = ['group:search']").await;
    let (owner, outsider) = (app.user("owner", &["payments"]).await, app.user("outsider", &["search"]).await);
    let repository = Repository::new(app.dir().join("repository"), &[("main.tf", "output \"a\" { value = 1 }")]);
    let create = format!("workspace create app --service payments --check-drift off --repo {}", repository.path());
    app.cli(&app.admin(), &create.split(' ').collect::<Vec<_>>()).await.ok();

    let first = text(&app.cli(&owner, &["plan", "app", "--no-wait", "--json"]).await.ok().json()["id"]);
    app.pass(Period::minutes(10)).await;
    app.configure("");
    app.restart().await;
    app.cli(&owner, &["run", "logs", &first]).await.ok();
    app.cli(&owner, &["plan", "app"]).await.ok();
    app.pass(Period::days(2)).await;
    repository.commit(&[("main.tf", "output {")]);
    let class = text(&app.cli(&owner, &["plan", "app", "--json"]).await.json()["failure"]["class"]);
    assert_eq!(app.cli(&owner, &["drift", "check", "app"]).await.code, 1);
    for is_glass in [true, false] {
        let ask = json!({ "service": "payments", "roles": ["look"], "period": "1h", "reason": "a reason", "break_glass": is_glass });
        let path =
            format!("/api/v1/access/requests/{}", text(&owner.post("/api/v1/access/requests", ask).await.ok()["id"]));
        let status = if is_glass { "active" } else { "pending" };
        eventually(status, || async { (owner.get(&path).await.ok()["status"] == status).then_some(()) }).await;
    }
    let drifted = sql("UPDATE drift SET drifted = 1, found_at = $1").bind(app.clock.now() - Period::days(8));
    assert_eq!(drifted.execute(app.kernel().db()).await.unwrap(), 1);

    let found = app.cli(&owner, &["insights", "--days", "3", "--json"]).await.ok().json();
    assert_eq!(counts(&found), json!([[2, 0, 0, 0, 0], [0, 0, 0, 0, 0], [1, 1, 2, 1, 1]]));
    assert_eq!(found["days"][2]["date"], app.clock.now().to_string()[..10]);
    let [mean, longest] =
        ["mean_wait_seconds", "longest_wait_seconds"].map(|name| found["days"][0][name].as_f64().unwrap());
    assert!(
        longest >= 600.0 && mean >= 300.0 && mean < longest && found["days"][1]["mean_wait_seconds"].is_null(),
        "{found}"
    );
    assert_eq!(found["failures"], json!([{ "class": class, "runs": 1 }]));
    assert_eq!(found["open_drift"][2], json!({ "from_days": 7, "to_days": 30, "workspaces": 1 }));
    assert_eq!(counts(&owner.get("/api/v1/insights?days=1").await.ok()), json!([[1, 1, 2, 1, 1]]));
    assert_says(&app.cli(&owner, &["insights"]).await.ok().stdout, &["LONGEST WAIT", &class, "7 to 30 days"]);
    owner.browser().await.get("/insights").await.shows(200, "3 runs and 2 requests for access in the last 30 days");

    for (person, query) in [(&outsider, ""), (&app.admin(), "&service=search")] {
        let found = person.get(&format!("/api/v1/insights?days=1{query}")).await.ok();
        assert_eq!(
            json!([counts(&found), found["failures"], found["open_drift"][2]["workspaces"]]),
            json!([[[0, 0, 0, 0, 0]], [], 0])
        );
    }
    assert_eq!(outsider.get("/api/v1/insights?service=payments").await.status, 403);
}

#[tokio::test]
async fn the_days_are_from_1_to_366_and_a_refused_filter_is_kept() {
    let app = TestApp::start().await;
    let (admin, browser) = (app.admin(), app.admin().browser().await);
    assert_eq!(admin.get("/api/v1/insights?days=366").await.ok()["days"].as_array().unwrap().len(), 366);
    for days in ["0", "367"] {
        admin.get(&format!("/api/v1/insights?days={days}")).await.shows(422, "from 1 to 366");
    }
    browser.get("/insights?days=many").await.shows(422, "from 1 to 366").shows(422, "value=\"many\"");
    admin.get("/api/v1/insights?service=unknown").await.shows(404, "service unknown");
}
