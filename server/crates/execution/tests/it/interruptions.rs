use std::{
    env, fs,
    os::unix::fs::PermissionsExt,
    path::Path,
    process::{Command, Stdio},
    time::Duration,
};

use lockhouse_domain::RunId;
use lockhouse_execution::*;

use crate::support::*;

/// Makes one resource, then hangs in a provisioner that notes its child's id in the run's `tmp`.
const HANGS: &str = r#"
resource "terraform_data" "first" {}
resource "terraform_data" "second" {
  input = terraform_data.first.id
  provisioner "local-exec" {
    command = "sleep 300 >/dev/null 2>&1 & echo $! >$TMPDIR/new; mv $TMPDIR/new $TMPDIR/pid; echo now-$((1+1)); wait"
  }
}"#;

async fn hanging_process(root: &Path, run: &RunId) -> String {
    let file = root.join("work").join(run.as_str()).join("tmp/pid");
    until("the provisioner hangs", || file.exists()).await;
    fs::read_to_string(file).unwrap().trim().to_owned()
}

async fn until_ended(pid: &str) {
    let has_ended = || fs::read_to_string(format!("/proc/{pid}/stat")).map_or(true, |stat| stat.contains(") Z "));
    until("the run's processes have ended", has_ended).await;
}

#[tokio::test]
async fn cancel_saves_state_frees_the_lock_and_leaves_no_process() {
    for engine in both_engines().await {
        let rig = Rig::new(engine, &[("main.tf", HANGS)]);
        let (request, cancel) = (rig.request(), CancellationToken::new());
        let job = rig.apply_job(&request, &rig.plan(&request).await.unwrap());
        let (applied, pid) = tokio::join!(rig.executor.apply(job, &rig, cancel.clone()), async {
            let pid = hanging_process(rig.root.path(), &request.job.run).await;
            until("the log is live", || rig.log().contains("now-2")).await;
            let other = Executor::new(settings(rig.root.path())).unwrap();
            assert!(other.leftovers(|_| true).await.is_empty());
            other.remove_leftover(&request.job.run).await;
            assert!(!rig.has_no_run_folders());
            cancel.cancel();
            pid
        });
        assert_eq!((applied.result, applied.killed), (Err(Stopped::Canceled), false));
        assert_eq!(rig.state.document().resources()[0].address, "terraform_data.first");
        assert!(rig.state.stored().lock.is_none() && rig.has_no_run_folders());
        until_ended(&pid).await;
        assert_eq!(rig.executor.plan(rig.request(), &rig, cancel).await.unwrap_err(), Stopped::Canceled);
    }
}

#[tokio::test]
async fn a_run_stops_at_its_time_limit() {
    let rig = Rig::tofu(HANGS).await;
    let mut request = rig.request();
    let planned = rig.plan(&request).await.unwrap();
    request.job.timeout = Duration::from_secs(1);
    assert_fails(rig.apply(&request, &planned).await.result, "timeout", "1 second");
}

#[tokio::test]
async fn an_engine_that_ignores_the_interrupt_is_killed() {
    let mut rig = Rig::tofu("").await;
    let mut request = rig.request();
    let deaf = rig.root.path().join("deaf");
    fs::write(&deaf, "#!/bin/sh\n[ $1 = init ] && exit\ntrap '' INT\necho is-deaf\nsleep 300\n").unwrap();
    fs::set_permissions(&deaf, fs::Permissions::from_mode(0o755)).unwrap();
    let planned = rig.plan(&request).await.unwrap();
    request.job.engine.path = deaf;
    rig.executor =
        Executor::new(ExecutorSettings { cancel_grace: Duration::ZERO, ..settings(rig.root.path()) }).unwrap();

    let cancel = CancellationToken::new();
    let (applied, ()) =
        tokio::join!(rig.executor.apply(rig.apply_job(&request, &planned), &rig, cancel.clone()), async {
            until("the engine is deaf", || rig.log().contains("is-deaf")).await;
            cancel.cancel();
        });
    assert_eq!((applied.result, applied.killed), (Err(Stopped::Canceled), true));
}

const SERVER_ROLE: &str = "LOCKHOUSE_TEST_SERVER_TO_KILL";

/// The test starts a copy of itself to play the server. The state backend dies with that server, as it really would.
#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn after_the_server_is_killed_the_engine_saves_its_state_for_the_next_start() {
    if let Ok(role) = env::var(SERVER_ROLE) {
        let (root, run, engine): (String, RunId, usize) = serde_json::from_str(&role).unwrap();
        let mut rig = Rig::new(both_engines().await[engine], &[("env/main.tf", HANGS)]);
        rig.executor = Executor::new(settings(root.as_ref())).unwrap();
        let mut request = rig.request();
        (request.job.run, request.job.directory) = (run, "env".into());
        panic!("the apply ended by itself: {:?}", rig.plan_and_apply(&request).await);
    }
    let kill_and_recover = async |engine: usize| {
        let (root, run) = (tempfile::tempdir().unwrap(), RunId::random());
        let mut server = Command::new(env::current_exe().unwrap())
            .arg("after_the_server_is_killed")
            .env(SERVER_ROLE, serde_json::json!([root.path(), run, engine]).to_string())
            .env("TMPDIR", root.path())
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        let pid = hanging_process(root.path(), &run).await;
        server.kill().unwrap();
        server.wait().unwrap();

        let restarted = Executor::new(settings(root.path())).unwrap();
        let leftovers = restarted.leftovers(|_| true).await;
        assert_eq!(leftovers.iter().map(|leftover| &leftover.run).collect::<Vec<_>>(), [&run]);
        let state = StateDocument::parse(leftovers[0].errored_state.as_ref().unwrap(), &[]).unwrap();
        assert_eq!(state.resources().iter().map(|resource| resource.tainted).collect::<Vec<_>>(), [false, true]);
        until_ended(&pid).await;
        restarted.remove_leftover(&run).await;
        assert!(restarted.leftovers(|_| true).await.is_empty());
    };
    tokio::join!(kill_and_recover(0), kill_and_recover(1));
}
