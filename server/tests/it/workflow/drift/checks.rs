//! Finding drift, telling of it, and undoing it.

use super::*;
use crate::harness::{Answer, Fake};

const WITH_ACCESS: &str = "[access]\nreviewers = ['user:reader']\nenable_breakglass = true\nroles = [{ name = 'look', target = 'lockhouse', role = 'read-state' }]";

async fn break_glass(roles: &Roles, reason: &str) -> String {
    roles.app.service(&format!("{PAYMENTS}{WITH_ACCESS}")).await;
    text(
        &roles
            .ok(&format!("access request --service payments --role look --for 1h --reason {reason} --break-glass"))
            .await["id"],
    )
}

#[tokio::test]
async fn a_check_tells_drift_from_unapplied_code_and_from_a_failure() {
    let roles = Roles::start("", TWO_ROLES).await;
    assert_eq!(roles.exits(0, "drift check app").await["status"], "clean");
    roles.repository.commit(&[(
        "main.tf",
        &roles.own(&TWO_ROLES.replace("name = \"@batch\"", "name  = \"@batch\"\n  login = true")),
    )]);
    let found = roles.exits(0, "drift check app").await;
    assert_eq!(
        json!([found["status"], found["resources"], found["not_applied"][0]["attributes"]]),
        json!(["not_applied", [], ["login"]])
    );

    roles.by_hand("ALTER ROLE @app CONNECTION LIMIT 9").await;
    let found = roles.exits(1, "drift check app").await;
    let difference = json!({ "attribute": "connection_limit", "path": "connection_limit", "code": "5", "real": "9", "sensitive": false, "file": "main.tf", "line": 3, "variable": null });
    assert_eq!(
        found["resources"],
        json!([{ "address": "postgresql_role.app", "deleted": false, "attributes": ["connection_limit"], "differences": [difference] }])
    );
    assert_eq!((roles.state_versions().await, roles.runs("app").await.len()), (1, 1));
    let proposal = roles.exits(1, "drift fix app --to code").await;
    assert_eq!(roles.changed_lines(&proposal), ["-  connection_limit = 5", "+  connection_limit = 9"]);
    assert!(
        proposal["verified"] == false && text(&proposal["unresolved"][0]["reason"]).contains("no drift"),
        "{proposal:#}"
    );

    let plan = roles.by(&roles.owner, "plan app").await;
    assert_says(&plan.stderr, &["undoes changes that were made by hand:\n  postgresql_role.app connection_limit\n"]);
    let page = roles.owner.browser().await.get(&format!("/runs/{}", text(&plan.json()["id"]))).await;
    page.shows(200, "undoes changes made by hand to 1 resource");

    // A refresh records the change in the state, which does not make it the code's.
    roles.run("apply app --refresh-only --yes", "applied").await;
    assert_eq!(roles.exits(1, "drift check app").await["resources"], found["resources"]);
    roles.run("drift fix app --to infra --yes", "applied").await;
    assert!(
        roles.has_limit("app", 5).await
            && roles.by_hand("SELECT 1 FROM pg_roles WHERE rolname = '@batch' AND rolcanlogin").await == 0
    );

    roles.at_rest().await;
    roles.ok("var set app PGPORT 1 --env").await;
    let failed = roles.exits(1, "drift check app").await;
    assert_eq!(
        json!([failed["status"], failed["drifted"], failed["failure"]["class"]]),
        json!(["failed", false, "network"])
    );
}

#[tokio::test]
async fn the_end_of_a_grant_starts_a_check_that_names_it_and_tells_once() {
    let hook = Fake::start((), |(), _| Answer::Text(204, "")).await;
    let channel = format!(
        "[[channels]]\nname = 'hook'\nkind = 'webhook'\nurl = '{}/in'\nsecret = 's'\nevents = ['drift']",
        hook.url
    );
    let roles = Roles::start(&channel, TWO_ROLES).await;
    let harmless = break_glass(&roles, "only-looking").await;
    roles.ok(&format!("access release {harmless}")).await;
    roles.at_rest().await;

    let grant = break_glass(&roles, "pool-exhausted").await;
    roles.by_hand("ALTER ROLE @app CONNECTION LIMIT 9").await;
    roles.ok(&format!("access release {grant}")).await;
    let found = roles.until("workspaces/app/drift", "drifted", true).await;
    assert_eq!([&found["grants"], &found["leads"][0]["reason"]], [&json!([grant]), &json!("pool-exhausted")]);
    let browser = roles.owner.browser().await;
    browser.get(&format!("/access/{grant}")).await.shows(200, "/workspaces/app/drift");
    assert!(!browser.get(&format!("/access/{harmless}")).await.text.contains("/workspaces/app/drift"));
    for page in ["/", "/drift", "/workspaces/app/drift"] {
        browser.get(page).await.shows(200, "changed outside the code");
    }

    let told = async |statement: &str| {
        roles.by_hand(statement).await;
        roles.by(&roles.owner, "drift check app").await;
        roles.at_rest().await;
        hook.calls_to("/in").len()
    };
    assert_eq!(told("SELECT 1").await, 1);
    assert_eq!(told("ALTER ROLE @app CONNECTION LIMIT 10").await, 2);
    assert_eq!(told("ALTER ROLE @app CONNECTION LIMIT 5").await, 2);
    assert_eq!(told("ALTER ROLE @app CONNECTION LIMIT 10").await, 3);
    assert_eq!(roles.get("workspaces/app/drift").await["grants"], json!([]));
    assert_eq!(roles.audited("drift.found").await.len(), 3);
}

#[tokio::test]
async fn a_workspace_checks_on_its_schedule_and_acts_by_itself() {
    let roles = Roles::start("", TWO_ROLES).await;
    let a_period_later = async |statement: &str| {
        // The workspace's moment in the period is random, so it may just have come in real time.
        roles.at_rest().await;
        roles.by_hand(statement).await;
        roles.app.pass(Period::minutes(10)).await;
        roles.at_rest().await;
    };
    roles.refuses(&roles.owner, "workspace update app --drift-every 1m", "from 5m to 90d apart").await;
    roles.ok("workspace update app --drift-every 10m --on-drift undo").await;
    a_period_later("ALTER ROLE @app CONNECTION LIMIT 9").await;
    assert!(roles.has_limit("app", 5).await);
    assert_eq!(roles.settled("app", 2, "applied").await["cause"], "undo_drift");

    let grant = break_glass(&roles, "repair").await;
    a_period_later("ALTER ROLE @app CONNECTION LIMIT 8").await;
    assert!(roles.has_limit("app", 8).await && roles.get("workspaces/app/drift").await["drifted"] == true);
    roles.ok("workspace update app --on-drift propose").await;
    roles.ok(&format!("access release {grant}")).await;
    let proposal = eventually("a proposal", || async {
        Some(roles.get("proposals").await[0].clone()).filter(|it| it["status"] == "open")
    })
    .await;
    assert_eq!([&proposal["verified"], &proposal["leads"][0]["id"]], [&json!(true), &json!(grant)]);

    roles.ok("workspace update app --check-drift off").await;
    a_period_later("ALTER ROLE @app CONNECTION LIMIT 5").await;
    assert_eq!(roles.get("workspaces/app/drift").await["drifted"], true);
}

#[tokio::test]
async fn undoing_by_itself_stops_at_the_destroy_code() {
    let code = "resource \"postgresql_database\" \"it\" {\n  name     = \"@db\"\n  encoding = \"UTF8\"\n  template = \"template0\"\n}\n";
    let roles = Roles::start("", code).await;
    roles.ok("workspace update app --on-drift undo").await;
    roles.by_hand("UPDATE pg_database SET encoding = 0 WHERE datname = '@db'").await;
    for _ in 0..2 {
        roles.exits(1, "drift check app").await;
        assert_eq!(roles.settled("app", 2, "needs_confirmation").await["needs_destroy_code"], true);
    }
    roles.by_hand("DROP DATABASE @db").await;
}

#[tokio::test]
async fn nothing_is_undone_unasked_that_is_proposed_or_that_the_code_has_changed_too() {
    let roles = Roles::start("", TWO_ROLES).await;
    roles.by_hand("ALTER ROLE @app CONNECTION LIMIT 9").await;
    let proposal = roles.ok("drift fix app --to code").await;
    roles.ok("workspace update app --on-drift undo").await;
    roles.exits(1, "drift check app").await;
    roles.at_rest().await;
    assert_eq!(roles.runs("app").await.len(), 1);

    roles.ok(&format!("proposal close {}", text(&proposal["id"]))).await;
    roles.repository.commit(&[("main.tf", &roles.own(&TWO_ROLES.replace("= 5", "= 0")))]);
    roles.exits(1, "drift check app").await;
    roles.settled("app", 2, "needs_confirmation").await;
    assert!(roles.has_limit("app", 9).await);
}

#[tokio::test]
async fn a_plan_from_before_the_drift_does_not_clear_it() {
    let roles = Roles::start("", TWO_ROLES).await;
    roles.ok("workspace update app --check-drift off").await;
    roles.repository.commit(&[("more.tf", &resource("more"))]);
    let waiting = roles.run("apply app", "needs_confirmation").await;
    roles.by_hand("ALTER ROLE @app CONNECTION LIMIT 9").await;
    roles.exits(1, "drift check app").await;
    roles.run(&format!("run confirm {}", text(&waiting["id"])), "applied").await;
    assert_eq!(roles.get("workspaces/app/drift").await["status"], "drifted");
}
