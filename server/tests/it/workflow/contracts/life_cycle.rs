//! From one version of a contract to the next.

use super::*;
use crate::notices::slack::Slack;

#[tokio::test]
async fn a_contract_is_published_locked_deprecated_left_and_dropped() {
    let slack = Slack::start().await;
    let mut site = Site::start(&slack.webhook("all", "events = ['contract']")).await;
    site.add("base", "search", &output("base", "{ region = \"eu\" }"), "[[publish]]\nname = 'base'").await;
    site.add("foo", "payments", &foo("db"), FOO).await;
    site.add("invoices", "billing", READER, &consume("base|foo_v1")).await;
    site.fails("plan invoices", &["base", "foo_v1", "apply its producer first"]).await;
    site.apply("base").await;
    site.apply("foo").await;

    // The reader's owner can do nothing with the producer, and a plan alone locks nothing.
    let biller = site.app.user("biller", &["billing"]).await;
    assert_eq!(site.by(&biller, "state pull foo").await.code, 1);
    site.by(&biller, "plan invoices").await.ok();
    assert_eq!(site.contract("foo_v1").await["locks"], json!([]));
    site.by(&biller, "apply invoices --yes").await.ok();
    let first = json!({ "base": { "region": "eu" }, "foo_v1": { "host": "db", "port": 5432 } });
    assert_eq!(site.got("invoices").await, first);
    let listed = site.by(&biller, "contract list").await.ok().json();
    let fields = ["name", "producer", "deprecated", "locks"].map(|field| listed[1][field].clone());
    assert_eq!(json!(fields), json!(["foo_v1", "foo", null, ["invoices"]]));

    let (second, offer) = (output("foo_v2", "{ url = \"pg://db\" }"), "[[publish]]\nname = 'foo_v2'\n");
    let both = format!("{FOO}deprecated = 'use foo_v2'\n{offer}");
    site.edit("foo", &[("main.tf", &(foo("db") + &second)), ("lockhouse.toml", &both)]);
    site.apply("foo").await;
    site.app.jobs_idle().await;
    assert_eq!(slack.messages().len(), 1);
    assert_says(&json!(slack.messages()).to_string(), &["foo_v1 is deprecated", "use foo_v2", "invoices"]);
    assert_eq!(site.runs("invoices").await.len(), 3, "a deprecation changes no value");
    let plan = site.app.cli(&biller, &["plan", "invoices"]).await;
    assert_says(&(plan.stdout + &plan.stderr), &["Warning: the contract foo_v1 is deprecated: use foo_v2"]);
    let browser = biller.browser().await;
    browser.get("/contracts").await.shows(200, "Yet to move").shows(200, "Still read by invoices").shows(200, "<svg");
    browser.get("/contracts/foo_v1").await.shows(200, "1 reader yet to move").shows(200, "65535");

    site.edit("foo", &[("main.tf", &second), ("lockhouse.toml", offer)]);
    site.fails("apply foo --yes", &["removes the contract foo_v1", "locked by invoices"]).await;
    site.edit("invoices", &[("lockhouse.toml", &(consume("base|foo_.*") + "exclude = '.*_v1'"))]);
    site.apply("invoices").await;
    assert_eq!(site.got("invoices").await, json!({ "base": { "region": "eu" }, "foo_v2": { "url": "pg://db" } }));
    assert_eq!(site.contract("foo_v2").await["locks"], json!(["invoices"]));
    site.apply("foo").await;
    site.refuses(&biller, "contract show foo_v1", "foo_v1").await;

    site.destroy("invoices").await;
    site.destroy("foo").await;
    site.as_admin("workspace delete base").await;
    assert_eq!(site.as_admin("contract list").await, json!([]));
    for (action, count) in [("published", 4), ("locked", 2), ("released", 2), ("removed", 3)] {
        assert_eq!(site.audited(&format!("contract.{action}")).await.len(), count, "{action}");
    }
}

#[tokio::test]
async fn a_name_belongs_to_one_producer_in_each_environment() {
    let mut site = Site::with_a_reader("").await;
    site.add("rival", "search", &foo("other"), FOO).await;
    site.fails("plan rival", &["foo_v1 is already published by foo"]).await;
    site.as_admin("workspace update rival --environment test").await;
    site.apply("rival").await;
    site.refuses(&site.owner, "contract show foo_v1", "foo_v1 --environment test").await;
    assert_eq!(site.ok("contract show foo_v1 --environment test").await["value"]["host"], "other");
    assert_eq!(site.apply("invoices").await["status"], "no_changes");

    // A sandbox reads in its own environment, and takes no name from its source.
    site.as_admin("sandbox create invoices --name my-invoices").await;
    site.as_admin("sandbox create rival --name my-rival").await;
    site.apply("my-rival").await;
    site.apply("my-invoices").await;
    assert_eq!(site.got("my-invoices").await["foo_v1"]["host"], "other");
    assert_eq!(site.ok("contract list --environment test").await[0]["producer"], "rival");
}
