//! `lockhouse demo`.

use crate::harness::{Browser, Process, Site, command, eventually, run};

async fn as_account(demo: &Process, account: &str) -> Browser {
    let browser = Browser::new(&demo.url);
    assert_eq!(browser.submit("/demo/switch", &[("account", account)]).await.status, 303);
    browser
}

#[tokio::test]
async fn the_demo_really_runs_its_samples_and_keeps_them_across_a_restart() {
    let mut demo = Process::start_as("demo", Site::on(false, "").await, &[]).await;
    let reviewer = as_account(&demo, "reviewer").await;
    let has_settled = async || {
        let (inbox, workspaces) = (reviewer.get("/").await, reviewer.get("/workspaces").await.text);
        (inbox.text.contains("Review plan") && workspaces.matches("Applied").count() == 3).then_some(inbox)
    };
    let inbox = eventually("the sample runs", || async {
        let inbox = has_settled().await?;
        reviewer.get("/workspaces/payments-ledger/runs").await.text.contains("retire its reports").then_some(inbox)
    });
    let request = format!("/access/req-{}", inbox.await.word_after("/access/req-"));

    let developer = as_account(&demo, "developer").await;
    let state = "/workspaces/payments-ledger/state/download";
    assert_eq!(developer.get(state).await.status, 403);
    reviewer.submit(&format!("{request}/approve"), &[]).await;
    eventually("the grant", || async { (developer.get(state).await.status == 200).then_some(()) }).await;

    demo.restart().await;
    developer.get(state).await.shows(200, "terraform_data");
    as_account(&demo, "admin").await.get("/admin").await.shows(200, "SQLite");
    assert!(!demo.log().contains("\"WARN\"") && !demo.log().contains("\"ERROR\""), "{}", demo.log());
}

#[tokio::test]
async fn the_demo_opens_neither_the_network_nor_a_real_installation() {
    let mut server = Process::start().await;
    server.service("id = 'payments'\nowners = ['group:payments']").await;
    server.terminate().await;
    for (listen, words) in [("0.0.0.0:0", "cannot listen on"), ("127.0.0.1:0", "a database of its own")] {
        let arguments = ["demo", "--listen", listen, "--data-dir", "data", "--config", "lockhouse.toml"];
        let output = run(command(server.dir()).args(arguments)).await;
        assert!(output.code == 1 && output.stderr.contains(words), "{output:#?}");
    }
}
