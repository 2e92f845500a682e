//! Long lists, and the search.

use serde_json::json;

use crate::harness::{Browser, TestApp};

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
