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
    developer.get("/contracts/network_v1").await.shows(200, "search-index").shows(200, "10.40.1.0/24");
    developer.get("/modules/payments/bucket/demo").await.shows(200, "keep_days");
    let state = "/workspaces/payments-ledger/state/download";
    assert_eq!(developer.get(state).await.status, 403);
    reviewer.submit(&format!("{request}/approve"), &[]).await;
    eventually("the grant", || async { (developer.get(state).await.status == 200).then_some(()) }).await;

    change_by_hand_and_keep_it(&demo, &developer).await;
    demo.restart().await;
    developer.get(state).await.shows(200, "terraform_data");
    as_account(&demo, "admin").await.get("/admin").await.shows(200, "SQLite");
    // How far runs are isolated depends on the kernel and on the user, not on the demo.
    let log = demo.log();
    let is_complaint = |line: &&str| line.contains("\"WARN\"") || line.contains("\"ERROR\"");
    let complaints = log.lines().filter(is_complaint).filter(|line| !line.contains("runs are only partly isolated"));
    assert_eq!(Vec::from_iter(complaints), [""; 0]);
}

async fn change_by_hand_and_keep_it(demo: &Process, developer: &Browser) {
    let until = async |path: &str, words: &str| {
        eventually(words, || async { Some(developer.get(path).await).filter(|page| page.text.contains(words)) }).await
    };
    let (console, drift) = ("/workspaces/payments-queues/console", "/workspaces/payments-queues/drift");
    developer.get(console).await.shows(200, "Break glass");
    let glass = [
        ("service", "payments"),
        ("role", "write-state"),
        ("period", "1h"),
        ("reason", "A backlog"),
        ("break_glass", "on"),
    ];
    let grant = developer.submit("/access/new", &glass).await.location().to_owned();
    until(console, "workers = 4").await;
    let setting = ("setting", "module.queue[\"charges\"].queue: workers");
    assert_eq!(developer.submit(console, &[setting, ("value", "12")]).await.status, 303);
    developer.submit(&format!("{grant}/release"), &[]).await;
    until(drift, "1 resource changed outside the code").await.shows(200, "A backlog");
    let proposal = developer.submit(drift, &[]).await.location().to_owned();
    until(&proposal, "leaves nothing to add").await;
    until(developer.submit(&format!("{proposal}/merge"), &[]).await.location(), "No changes").await;
    let code = std::fs::read_to_string(demo.data_dir().join("repositories/payments/queues/main.tf")).unwrap();
    assert!(code.contains("charges = { workers = 12, retention_hours = 24 } # sized"), "{code}");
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
