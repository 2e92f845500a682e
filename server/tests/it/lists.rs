//! Long lists, and the search.

use std::collections::BTreeSet;

use lockhouse_kernel::sql;
use serde_json::json;

use crate::harness::{Browser, Person, Repository, TestApp, assert_says, text};

/// What the page's rows link to, below `folder`.
async fn listed(browser: &Browser, path: &str, folder: &str) -> Vec<String> {
    let page = browser.get(path).await;
    let link = format!("href=\"/{folder}/");
    let name = |row: &str| Some(row.split_once("href=")?.1.split('"').nth(1)?.strip_prefix(&link[6..])?.to_owned());
    page.shows(200, "").text.split("<tr>").skip(2).filter_map(name).collect()
}

async fn add_workspace(app: &TestApp, name: &str, service: &str, description: &str) {
    let settings = json!({ "state_only": true, "description": description });
    app.admin()
        .post("/api/v1/workspaces", json!({ "name": name, "service": service, "settings": settings }))
        .await
        .ok();
}

#[tokio::test]
async fn workspaces_are_filtered_sorted_and_paged_and_the_links_keep_that() {
    let app = TestApp::start().await;
    app.service("id = 'payments'\nowners = ['group:payments']").await;
    app.service("id = 'billing'\nowners = ['group:billing']").await;
    let names: Vec<_> = (0..101).map(|number| format!("payments-{number:03}")).collect();
    for name in &names {
        add_workspace(&app, name, "payments", "").await;
    }
    app.clock.advance(lockhouse_domain::Period::minutes(1));
    add_workspace(&app, "zebra_Crossing", "billing", "").await;
    let (admin, owner) = (app.admin().browser().await, app.user("owner", &["billing"]).await.browser().await);

    assert_eq!(listed(&admin, "/workspaces", "workspaces").await, names[..100]);
    for last in ["2", "99"] {
        assert_eq!(
            listed(&admin, &format!("/workspaces?page={last}"), "workspaces").await,
            ["payments-100", "zebra_Crossing"]
        );
    }
    for query in ["sort=service", "sort=newest", "q=cROSS", "q=_", "service=billing"] {
        assert_eq!(listed(&admin, &format!("/workspaces?{query}"), "workspaces").await[0], "zebra_Crossing", "{query}");
    }
    for text in ["%25", "!", "%00"] {
        assert_eq!(listed(&admin, &format!("/workspaces?q={text}"), "workspaces").await, [""; 0], "{text}");
    }
    let page = admin.get("/workspaces?q=pay&sort=newest").await;
    page.shows(200, "1 to 100 of 101").shows(200, "/workspaces?q=pay&amp;sort=newest&amp;page=2");
    admin.get("/workspaces?sort=size").await.shows(422, "newest");
    assert_eq!(listed(&owner, "/workspaces", "workspaces").await, ["zebra_Crossing"]);

    admin.get("/services/payments").await.shows(200, "101 workspaces").shows(200, "See all of them");
    admin.get("/services").await.shows(200, ">101<");
    assert!(!owner.get("/services").await.text.contains(">101<"));
    app.service("id = 'payments'\nowners = ['group:payments']\ndescription = 'Changed'").await;
    assert_eq!(listed(&admin, "/services", "services").await, ["billing", "payments"]);
    assert_eq!(listed(&admin, "/services?sort=changed", "services").await, ["payments", "billing"]);
    assert_eq!(listed(&admin, "/services?q=BILL", "services").await, ["billing"]);
    assert_eq!(listed(&admin, "/search?q=payments", "services").await, ["payments"]);
    add_workspace(&app, "ments-with-a-long-name", "billing", "").await;
    assert_eq!(listed(&admin, "/search?q=ments", "workspaces").await[0], "ments-with-a-long-name");
}

#[tokio::test]
async fn the_search_reads_descriptions_in_any_case_and_any_script() {
    let app = TestApp::start().await;
    app.service("id = 'payments'\nowners = ['group:treasury']\ndescription = 'Größere \"Überweisungen\", 100%'").await;
    add_workspace(&app, "ledger", "payments", "Größere \"Überweisungen\", 100%").await;
    add_workspace(&app, "network", "payments", "100 subnets").await;
    let browser = app.admin().browser().await;
    for text in ["%C3%BCberweis", "UNGEN%22", "100%25"] {
        assert_eq!(listed(&browser, &format!("/search?q={text}"), "workspaces").await, ["ledger"], "{text}");
        assert_eq!(listed(&browser, &format!("/search?q={text}"), "services").await, ["payments"], "{text}");
    }
    browser.get("/search?q=treasury").await.shows(200, "Nothing that you can see");
}

async fn push_resources(app: &TestApp, workspace: &str, serial: i64, resources: &[(Option<&str>, &str, &str)]) {
    let resource = |(module, kind, name): &(_, _, _)| json!({ "module": module, "mode": "managed", "type": kind, "name": name, "instances": [{}] });
    let state = json!({ "version": 4, "serial": serial, "lineage": "a", "resources": Vec::from_iter(resources.iter().map(resource)) });
    app.admin().put(&format!("/api/v1/workspaces/{workspace}/state/file"), state).await.ok();
}

async fn found(person: &Person, query: &str) -> Vec<String> {
    let reply = person.get(&format!("/api/v1/search?q={query}")).await.ok();
    reply["hits"]
        .as_array()
        .unwrap()
        .iter()
        .map(|hit| format!("{} {}", text(&hit["workspace"]), text(&hit["name"])))
        .collect()
}

#[tokio::test]
async fn the_search_finds_the_resources_of_the_current_state_and_stores_no_address() {
    let mut app = TestApp::start().await;
    app.service("id = 'payments'\nowners = ['group:payments']").await;
    app.service("id = 'billing'\nowners = ['group:billing']").await;
    add_workspace(&app, "ledger", "payments", "").await;
    add_workspace(&app, "invoices", "billing", "").await;
    let queue = (Some("module.queue[\"hunter2\"]"), "aws_sqs_queue", "Überlauf");
    push_resources(&app, "ledger", 1, &[queue, (None, "aws_s3_bucket", "receipts")]).await;
    push_resources(&app, "invoices", 1, &[(None, "aws_s3_bucket", "scans")]).await;
    let (admin, owner) = (app.admin(), app.user("owner", &["payments"]).await);

    assert_eq!(found(&admin, "S3").await, ["invoices aws_s3_bucket.scans", "ledger aws_s3_bucket.receipts"]);
    for query in ["s3", "aws_s3_bucket.receipts[0]", "receipts+bucket"] {
        assert_eq!(found(&owner, query).await, ["ledger aws_s3_bucket.receipts"], "{query}");
    }
    for query in ["scans", "hunter2", "sqs+receipts", "..."] {
        assert_eq!(found(&owner, query).await, [""; 0], "{query}");
    }
    assert_says(
        &app.cli(&owner, &["search", "überlauf"]).await.ok().stdout,
        &["module.queue.aws_sqs_queue.Überlauf", "In ledger"],
    );
    let (browser, link) = (owner.browser().await, "/workspaces/ledger/state?q=aws_sqs_queue.%C3%9Cberlauf");
    browser.get("/search?q=sqs").await.shows(200, link);
    assert!(!browser.get(link).await.shows(200, "].aws_sqs_queue.Überlauf").text.contains("receipts"));
    let stored: Vec<Vec<u8>> = sql("SELECT sealed FROM resource_lists").column(app.kernel().db()).await.unwrap();
    assert!(stored.len() == 2 && !String::from_utf8_lossy(&stored.concat()).contains("bucket"));

    push_resources(&app, "ledger", 2, &[queue]).await;
    assert_eq!(found(&owner, "s3").await, [""; 0]);
    let names: Vec<_> = (0..600).map(|number| format!("n{number}")).collect();
    push_resources(&app, "ledger", 3, &Vec::from_iter(names.iter().map(|name| (None, "aws_eip", name.as_str())))).await;
    let many = owner.get("/api/v1/search?q=eip").await.ok();
    assert_eq!((many["hits"].as_array().unwrap().len(), &many["cut_short"]), (50, &json!(true)));

    // As in a database of an earlier release.
    for statement in ["DELETE FROM resource_lists", "DELETE FROM resource_words"] {
        sql(statement).execute(app.kernel().db()).await.unwrap();
    }
    app.restart().await;
    app.jobs_idle().await;
    assert_eq!(found(&app.admin(), "n99").await, ["ledger aws_eip.n99"]);
    assert_eq!(found(&app.admin(), "scans").await, ["invoices aws_s3_bucket.scans"]);
}

#[tokio::test]
async fn the_search_finds_recent_runs_and_requests_by_what_people_wrote() {
    let app = TestApp::start().await;
    let role = "[access]\nreviewers = ['group:leads']\n[[access.roles]]\nname = 'look'\ntarget = 'lockhouse'\nrole = 'read-state'";
    app.service(&format!("id = 'payments'\nowners = ['group:payments']\n{role}")).await;
    let repository = Repository::new(app.dir().join("code"), &[("main.tf", "")]);
    let workspace = json!({ "name": "ledger", "service": "payments", "settings": { "repo": repository.path() } });
    app.admin().post("/api/v1/workspaces", workspace).await.ok();
    let (owner, outsider) = (app.user("owner", &["payments"]).await, app.user("outsider", &[]).await);
    let run = json!({ "plan_only": true, "message": "Größere \"Überweisungen\" for INC-4711" });
    let run = text(&owner.post("/api/v1/workspaces/ledger/runs", run).await.ok()["id"]);
    let ask = json!({ "service": "payments", "roles": ["look"], "period": "1h", "reason": "Look into inc-4711" });
    let request = text(&owner.post("/api/v1/access/requests", ask).await.ok()["id"]);
    let names = async |person: &Person, query: &str| {
        let reply = person.get(&format!("/api/v1/search?q={query}")).await.ok();
        Vec::from_iter(reply["hits"].as_array().unwrap().iter().map(|hit| text(&hit["name"])))
    };

    assert_eq!(names(&owner, "INC-4711").await, [request.as_str(), run.as_str()]);
    assert_eq!(names(&owner, "%22%C3%BCberweis").await, [run.as_str()]);
    assert_eq!(names(&owner, "auto_confirm").await, [""; 0]);
    assert_eq!(names(&outsider, "inc-4711").await, [""; 0]);

    // Both become the oldest of those that are searched, and then one too old.
    let db = app.kernel().db();
    for table in ["runs", "access_requests"] {
        let skip_ahead = match db.kind() {
            "SQLite" => sql("UPDATE sqlite_sequence SET seq = 9999 WHERE name = $1"),
            _ => sql("SELECT setval(pg_get_serial_sequence($1, 'seq'), 9999)"),
        };
        skip_ahead.bind(table).execute(db).await.unwrap();
    }
    for (person, found) in [("second", 2), ("third", 0)] {
        let person = app.user(person, &["payments"]).await;
        let ask = json!({ "service": "payments", "roles": ["look"], "period": "1h", "reason": "Another" });
        person.post("/api/v1/access/requests", ask).await.ok();
        person.post("/api/v1/workspaces/ledger/runs", json!({ "plan_only": true })).await.ok();
        assert_eq!(names(&owner, "inc-4711").await.len(), found);
    }
    assert_eq!(names(&owner, &run).await, [run.as_str()]);
}

#[tokio::test]
async fn a_search_says_when_over_200_workspaces_have_its_words() {
    let app = TestApp::start().await;
    app.service("id = 'payments'\nowners = ['group:payments']").await;
    for number in 0..=200 {
        let name = format!("w{number}");
        add_workspace(&app, &name, "payments", "").await;
        let bucket = if number == 7 { "logs" } else { "data" };
        push_resources(&app, &name, 1, &[(None, "bucket", bucket), (None, "role", "logs")]).await;
    }
    assert_eq!(app.admin().get("/api/v1/search?q=bucket+logs").await.ok()["cut_short"], true);
    assert_eq!(found(&app.admin(), "bucket.logs").await, ["w7 bucket.logs"]);
}

#[tokio::test]
async fn drift_and_the_fleet_are_filtered_sorted_and_paged() {
    let app = TestApp::start().await;
    app.service("id = 'payments'\nowners = ['group:payments']").await;
    app.service("id = 'billing'\nowners = ['group:billing']").await;
    for (name, service) in
        [("a-clean", "payments"), ("b-failed", "billing"), ("c-drifted", "payments"), ("d-new", "billing")]
    {
        add_workspace(&app, name, service, "").await;
    }
    let (admin, owner) = (app.admin().browser().await, app.user("owner", &["billing"]).await.browser().await);
    assert_eq!(listed(&admin, "/drift?q=B-", "workspaces").await, ["b-failed/drift"]);
    app.jobs_idle().await;
    sql("DELETE FROM drift").execute(app.kernel().db()).await.unwrap();
    let checks = "INSERT INTO drift (workspace_id, has_failed, checked_at, clean_at, found_at, drifted, not_applied, told, acted)
                  SELECT id, name = 'b-failed', LENGTH(name), 1, 1, CASE WHEN name = 'c-drifted' THEN 2 ELSE 0 END, 0, '', ''
                  FROM workspaces WHERE name <> 'd-new'";
    sql(checks).execute(app.kernel().db()).await.unwrap();
    for (workspace, version) in [("a-clean", "0.13.7"), ("d-new", "0.13.7"), ("b-failed", "0.12.31")] {
        let state = json!({ "version": 4, "serial": 1, "lineage": "a", "terraform_version": version });
        app.admin().put(&format!("/api/v1/workspaces/{workspace}/state/file"), state).await.ok();
    }
    for (browser, path, initials) in [
        (&admin, "/drift", "cb"),
        (&admin, "/drift?sort=name", "bc"),
        (&admin, "/drift?show=all", "cbda"),
        (&admin, "/drift?show=all&sort=service&page=7", "bdac"),
        (&admin, "/drift?show=all&sort=checked", "cbad"),
        (&owner, "/drift?show=all", "bd"),
        (&admin, "/upgrades?sort=service", "bdac"),
        (&admin, "/upgrades?version=Terraform+0.13.7", "ad"),
        (&admin, "/upgrades?version=Terraform+0.13.7&q=NEW", "d"),
        (&admin, "/upgrades?version=none", ""),
        (&owner, "/upgrades?version=Terraform+0.13.7", "d"),
    ] {
        let names = listed(browser, path, "workspaces").await;
        assert_eq!(names.iter().map(|name| &name[..1]).collect::<String>(), initials, "{path}");
    }
    admin.get("/drift?q=none").await.shows(200, "1 workspace changed outside").shows(200, "Nothing matches");
    admin.get("/upgrades").await.shows(200, "4 workspaces on 3 versions");
}

#[tokio::test]
async fn accounts_are_paged_and_a_refused_form_shows_from_any_page() {
    let app = TestApp::start().await;
    for number in 0..100 {
        app.user(&format!("person-{number:03}"), &[&format!("team-{}", number % 10)]).await;
    }
    let admin = app.admin().browser().await;
    assert!(!admin.get("/admin/users").await.shows(200, "1 to 100 of 101").text.contains("person-099"));
    assert!(!admin.get("/admin/users?q=TEAM-9").await.shows(200, "person-099").text.contains("person-098"));
    let typed = "g".repeat(1_000);
    admin.submit("/admin/users/person-099", &[("groups", &typed)]).await.shows(422, &typed);
}

#[tokio::test]
async fn a_workspace_s_runs_are_found_by_status_and_in_its_trail() {
    let app = TestApp::start_with("[execution]\nworkers = 0").await;
    app.service("id = 'payments'\nowners = ['group:payments']").await;
    let (admin, repository) = (app.admin(), Repository::new(app.dir().join("code"), &[("main.tf", "")]));
    let mut runs = Vec::new();
    for name in ["net", "net_2"] {
        let workspace = json!({ "name": name, "service": "payments", "settings": { "repo": repository.path() } });
        admin.post("/api/v1/workspaces", workspace).await.ok();
    }
    for name in ["net", "net", "net_2"] {
        runs.push(text(&admin.post(&format!("/api/v1/workspaces/{name}/runs"), json!({})).await.ok()["id"]));
    }
    admin.post(&format!("/api/v1/runs/{}/cancel", runs[0]), json!({})).await.ok();
    let browser = admin.browser().await;
    assert_eq!(listed(&browser, "/workspaces/net/runs?status=queued", "runs").await, [&*runs[1]]);
    browser.get("/workspaces/net/runs?status=failed").await.shows(200, "No run matches");

    let events = app.cli(&admin, &["audit", "list", "--workspace", "net", "--json"]).await.ok().json();
    let subjects = BTreeSet::from_iter(events.as_array().unwrap().iter().map(|event| text(&event["subject"])));
    assert_eq!(subjects, ["net".to_owned(), runs[0].clone(), runs[1].clone()].into());
    assert!(!browser.get("/audit?workspace=net").await.shows(200, &runs[1]).text.contains(&runs[2]));
}
