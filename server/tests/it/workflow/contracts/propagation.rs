//! A changed value reaches its consumers.

use super::*;

#[tokio::test]
async fn a_change_runs_each_consumer_once_and_after_those_that_it_reads() {
    let mut site = Site::start("").await;
    site.add("foo", "payments", &foo("db"), FOO).await;
    site.apply("foo").await;
    // `last` reads from the top and from the far end of a longer way.
    for (name, pattern) in [("first", "foo_v1"), ("second", "first"), ("last", "foo_v1|second")] {
        let manifest = consume(pattern) + &format!("[[publish]]\nname = '{name}'\noutput = 'got'");
        site.add(name, "billing", READER, &manifest).await;
        site.apply(name).await;
    }
    site.as_admin("workspace update last --on-push apply").await;
    site.as_admin("workspace update first --on-push apply").await;

    site.edit("foo", &[("main.tf", &foo("moved"))]);
    site.apply("foo").await;
    assert_eq!(site.settled("first", 2, "applied").await["cause"], "contract");
    let waiting = site.settled("second", 2, "needs_confirmation").await;
    site.scene.app.restart().await;
    site.app.jobs_idle().await;
    assert_eq!(site.runs("last").await.len(), 1);
    assert_eq!(site.contract("foo_v1").await["holders"][1]["behind"], true);

    site.as_admin(&format!("run confirm {}", text(&waiting["id"]))).await;
    site.settled("last", 2, "applied").await;
    let got = site.got("last").await;
    assert_eq!([&got["foo_v1"]["host"], &got["second"]["first"]["foo_v1"]["host"]], ["moved", "moved"]);

    site.apply("foo").await;
    site.app.jobs_idle().await;
    for name in ["first", "second", "last"] {
        assert_eq!(site.runs(name).await.len(), 2, "{name}");
    }
}

#[tokio::test]
async fn a_new_contract_wakes_those_whose_pattern_it_fits() {
    let mut site = Site::start("").await;
    let manifest = consume("foo_.*") + "optional = true\n[[publish]]\nname = 'got'";
    site.add("monitor", "search", READER, &manifest).await;
    let first = site.by(&site.app.admin(), "apply monitor").await.json();
    site.add("foo", "payments", &foo("db"), FOO).await;
    site.apply("foo").await;
    site.as_admin(&format!("run confirm {}", text(&first["id"]))).await;
    assert_eq!(site.got("monitor").await, json!({}));
    let run = site.settled("monitor", 2, "needs_confirmation").await;
    let page = site.app.admin().browser().await.get(&format!("/runs/{}", text(&run["id"]))).await;
    page.shows(200, "the contract foo_v1 is new").shows(200, "This run reads foo_v1 (version 1)");

    // A run that takes only a part is not the one that it was waiting for.
    site.as_admin("apply monitor --yes --refresh-only").await;
    let run = site.settled("monitor", 4, "needs_confirmation").await;
    site.as_admin(&format!("run confirm {}", text(&run["id"]))).await;

    // Its own reader's contract fits the pattern too.
    site.add("viewer", "search", READER, &(consume("got") + "[[publish]]\nname = 'foo_view'\noutput = 'got'")).await;
    site.apply("viewer").await;
    site.settled("monitor", 5, "no_changes").await;
}
