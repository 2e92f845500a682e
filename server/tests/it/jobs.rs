//! Jobs and the outbox.

use std::sync::{Arc, Mutex};

use lockhouse_domain::{Error, Period};
use lockhouse_kernel::{
    Ctx,
    jobs::{self, Handlers, Job, Runner},
};
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use crate::harness::{Site, TestApp, eventually};

#[derive(Serialize, Deserialize)]
struct Note(String);

impl Job for Note {
    const KIND: &'static str = "test.note";
}

/// Runs notes on `app`. The one named "flaky" fails the first time.
async fn run_notes(app: &TestApp) -> (Arc<Mutex<Vec<String>>>, Runner) {
    let (seen, mut handlers) = (Arc::<Mutex<Vec<String>>>::default(), Handlers::default());
    let shared = seen.clone();
    handlers.on(move |_, Note(text)| {
        let mut seen = shared.lock().unwrap();
        let fails = text == "flaky" && !seen.contains(&text);
        seen.push(text);
        std::future::ready(if fails { Err(Error::unavailable("not now")) } else { Ok(()) })
    });
    let runner = Runner::new(app.kernel(), handlers).await.unwrap();
    let running = runner.clone();
    tokio::spawn(async move { running.run(CancellationToken::new()).await });
    (seen, runner)
}

async fn enqueue(app: &TestApp, text: &str, after: Period, commit: bool) {
    let mut tx = Ctx::system(app.kernel(), None).begin().await.unwrap();
    tx.enqueue_at(&Note(text.into()), app.clock.now() + after).await.unwrap();
    if commit {
        tx.commit_bookkeeping().await.unwrap();
    }
}

#[tokio::test]
async fn a_job_runs_with_its_commit_at_its_time_and_until_it_succeeds() {
    let app = TestApp::start().await;
    let (seen, runner) = run_notes(&app).await;
    enqueue(&app, "rolled back", Period::seconds(0), false).await;
    enqueue(&app, "tomorrow", Period::days(1), true).await;
    enqueue(&app, "flaky", Period::seconds(0), true).await;
    eventually("the retry", || async { (seen.lock().unwrap().len() == 2).then_some(()) }).await;
    runner.idle().await.unwrap();
    assert_eq!(*seen.lock().unwrap(), ["flaky", "flaky"]);

    app.clock.advance(Period::days(1));
    runner.idle().await.unwrap();
    assert_eq!(*seen.lock().unwrap(), ["flaky", "flaky", "tomorrow"]);
    assert!(jobs::failing(&app.admin().ctx().await).await.unwrap().is_empty());
}

#[derive(Serialize, Deserialize)]
struct Turn;

impl Job for Turn {
    const KIND: &'static str = "test.turn";

    fn lane(&self) -> Option<String> {
        Some("one at a time".to_owned())
    }
}

#[tokio::test]
async fn a_lane_holds_through_a_jump_of_the_clock_and_equal_jobs_in_it_run_once() {
    let (app, mut handlers) = (TestApp::start().await, Handlers::default());
    let (gate, started) = (Arc::new(tokio::sync::Semaphore::new(0)), Arc::new(Mutex::new(0)));
    let shared = (gate.clone(), started.clone());
    handlers.on(move |_, Turn| {
        let gate = shared.0.clone();
        *shared.1.lock().unwrap() += 1;
        async move { gate.acquire().await.map(drop).map_err(Error::internal) }
    });
    handlers.on(|_, Note(_)| std::future::ready(Ok(())));
    let runner = Runner::new(app.kernel(), handlers).await.unwrap();
    let running = runner.clone();
    tokio::spawn(async move { running.run(CancellationToken::new()).await });
    for _ in 0..4 {
        let mut tx = Ctx::system(app.kernel(), None).begin().await.unwrap();
        tx.enqueue(&Turn).await.unwrap();
        tx.commit_bookkeeping().await.unwrap();
        eventually("the first", || async { (*started.lock().unwrap() > 0).then_some(()) }).await;
    }
    app.clock.advance(Period::hours(1));
    enqueue(&app, "queued after them", Period::seconds(0), true).await;
    let note = || lockhouse_kernel::sql("SELECT id FROM jobs WHERE kind = 'test.note'").exists(app.kernel().db());
    eventually("the note", || async { (!note().await.unwrap()).then_some(()) }).await;
    assert_eq!(*started.lock().unwrap(), 1);
    gate.add_permits(1);
    runner.idle().await.unwrap();
    assert_eq!(*started.lock().unwrap(), 2);
}

#[tokio::test]
async fn on_postgresql_a_commit_wakes_another_server() {
    let first = TestApp::start_on(Site::on(true, "").await, |_| {}).await;
    let key = std::fs::read_to_string(first.data_dir().join("master.key")).unwrap();
    let site = Site::on(false, &format!("database_url = {:?}", first.database_url().unwrap())).await;
    let second =
        TestApp::start_on(site, |settings| settings.master_key = Some(lockhouse_domain::Secret::new(key))).await;
    let (seen, _runner) = run_notes(&second).await;
    for count in 1..=3 {
        enqueue(&first, "from afar", Period::seconds(0), true).await;
        eventually("the job", || async { (seen.lock().unwrap().len() == count).then_some(()) }).await;
    }
}
