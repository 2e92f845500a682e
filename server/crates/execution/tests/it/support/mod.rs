//! A repository, a state server and an executor for each test.

pub mod http;
mod state;

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
    sync::Mutex,
    time::Duration,
};

use lockhouse_domain::{EngineKind, RunId, Secret};
use lockhouse_execution::*;
pub use state::StateServer;
use tempfile::TempDir;
use tokio::sync::OnceCell;

pub const PLAN_PASSWORD: &str = "password-of-the-plan";
pub const APPLY_PASSWORD: &str = "password-of-the-apply";

fn tool_folder(variable: &str) -> PathBuf {
    env::var_os(variable).unwrap_or_else(|| panic!("{variable} is not set; run the tests with scripts/test")).into()
}

/// The engines in `LOCKHOUSE_TEST_ENGINES`: tofu before terraform, newest first.
pub async fn all_engines() -> &'static [Engine] {
    static FOUND: OnceCell<Vec<Engine>> = OnceCell::const_new();
    let find = || async {
        let folder = tool_folder("LOCKHOUSE_TEST_ENGINES").canonicalize().unwrap();
        let engines = Engines::new(EngineSettings {
            dirs: vec![folder.clone()],
            install_dir: folder.join("unused"),
            tofu_download_url: String::new(),
            terraform_download_url: String::new(),
        });
        let on_path: Vec<PathBuf> = env::split_paths(&env::var_os("PATH").unwrap()).collect();
        let is_pinned = |engine: &Engine| !on_path.iter().any(|folder| engine.path.parent() == Some(folder));
        // The oldest ones only write states for the tests of upgrades.
        let can_run = |engine: &Engine| !engine.version.starts_with("0.");
        let found: Vec<Engine> = engines.installed().await.into_iter().filter(is_pinned).filter(can_run).collect();
        assert!(EngineKind::ALL.iter().all(|kind| found.iter().any(|engine| engine.kind == *kind)), "{found:?}");
        found
    };
    FOUND.get_or_init(find).await
}

/// The newest tofu and the newest terraform.
pub async fn both_engines() -> Vec<&'static Engine> {
    let all = all_engines().await;
    EngineKind::ALL.iter().filter_map(|kind| all.iter().find(|engine| engine.kind == *kind)).collect()
}

pub fn git(folder: &Path, args: &[&str]) -> String {
    let mut command = Command::new("git");
    command.args(["-c", "user.name=developer", "-c", "user.email=developer@example.test"]);
    command.args(["-c", "protocol.file.allow=always"]).args(args).current_dir(folder);
    let output = command.envs([("GIT_CONFIG_GLOBAL", "/dev/null"), ("GIT_CONFIG_NOSYSTEM", "1")]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

pub fn variable(key: &str, value: &str) -> Variable {
    Variable { key: key.into(), value: Secret::new(value), kind: VariableKind::Terraform, hcl: false, sensitive: false }
}

/// A resource whose provisioner runs `script`.
pub fn provisioner(script: &str) -> String {
    format!(
        "resource \"terraform_data\" \"script\" {{\nprovisioner \"local-exec\" {{\ncommand = <<E\n{script}\nE\n}}\n}}\n"
    )
}

#[track_caller]
pub fn failure<T: std::fmt::Debug>(result: Result<T, Stopped>) -> Failure {
    match result {
        Err(Stopped::Failed(failure)) if !failure.next_step.is_empty() => failure,
        other => panic!("expected a failure with a next step: {other:?}"),
    }
}

#[track_caller]
pub fn assert_fails<T: std::fmt::Debug>(result: Result<T, Stopped>, class: &str, words: &str) {
    let failure = failure(result);
    assert!(failure.class == class && failure.message.contains(words), "expected {class}, {words:?}: {failure:?}");
}

pub async fn until(what: &str, is_so: impl Fn() -> bool) {
    for _ in 0..3000 {
        if is_so() {
            return;
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    panic!("gave up waiting until {what}");
}

pub fn settings(root: &Path) -> ExecutorSettings {
    ExecutorSettings {
        work_dir: root.join("work"),
        hidden: vec![root.join("data")],
        readable: Vec::new(),
        provider_mirror: Some(tool_folder("LOCKHOUSE_TEST_MIRROR")),
        cancel_grace: Duration::from_secs(30),
    }
}

pub struct Rig {
    pub root: TempDir,
    pub repository: PathBuf,
    pub engine: Engine,
    pub executor: Executor,
    pub state: StateServer,
    pub log: Mutex<String>,
    pub commits: Mutex<Vec<Commit>>,
    pub events: Mutex<Vec<ResourceEvent>>,
}

impl Rig {
    pub async fn tofu(code: &str) -> Self {
        Self::new(&all_engines().await[0], &[("main.tf", code)])
    }

    pub fn new(engine: &Engine, files: &[(&str, &str)]) -> Self {
        let root = tempfile::tempdir().unwrap();
        git(root.path(), &["init", "--quiet", "--initial-branch=main", "repository"]);
        let rig = Self {
            repository: root.path().join("repository"),
            engine: engine.clone(),
            executor: Executor::new(settings(root.path())).unwrap(),
            state: StateServer::start(),
            log: Mutex::default(),
            commits: Mutex::default(),
            events: Mutex::default(),
            root,
        };
        rig.commit(files);
        rig
    }

    pub fn commit(&self, files: &[(&str, &str)]) {
        for (name, text) in files {
            let path = self.repository.join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        git(&self.repository, &["add", "--all"]);
        git(&self.repository, &["commit", "--quiet", "--allow-empty", "--message=Change the code"]);
    }

    pub fn request(&self) -> PlanJob {
        PlanJob {
            task: Default::default(),
            settled: Default::default(),
            skip_refresh: false,
            show_plan: false,
            job: Job {
                run: RunId::random(),
                engine: self.engine.clone(),
                directory: ".".into(),
                variables: vec![Variable { kind: VariableKind::Env, ..variable("AWS_EC2_METADATA_DISABLED", "true") }],
                secrets: Vec::new(),
                credentials: Credentials::default(),
                backend: StateBackend {
                    address: format!("{}/plan", self.state.address),
                    password: Secret::new(PLAN_PASSWORD),
                },
                gateway: Default::default(),
                timeout: Duration::from_secs(120),
            },
            source: Source {
                url: self.repository.display().to_string(),
                branch: None,
                credential: None,
                allow_local: true,
                token_reach: None,
            },
            code: Code::Branch,
            keep_code: false,
            mode: PlanMode::Normal,
            targets: Vec::new(),
            replace: Vec::new(),
            foreign_backend: ForeignBackend::Refuse,
            keep_bundle: true,
        }
    }

    pub async fn plan(&self, request: &PlanJob) -> Result<Planned, Stopped> {
        self.executor.plan(request.clone(), self, CancellationToken::new()).await
    }

    pub fn apply_job(&self, request: &PlanJob, planned: &Planned) -> ApplyJob {
        let address = format!("{}/apply", self.state.address);
        let backend = StateBackend { address, password: Secret::new(APPLY_PASSWORD) };
        ApplyJob { job: Job { backend, ..request.job.clone() }, bundle: planned.bundle.clone() }
    }

    pub async fn apply(&self, request: &PlanJob, planned: &Planned) -> Applied {
        self.executor.apply(self.apply_job(request, planned), self, CancellationToken::new()).await
    }

    pub async fn plan_and_apply(&self, request: &PlanJob) -> PlanSummary {
        let planned = self.plan(request).await.unwrap();
        self.apply(request, &planned).await.result.unwrap();
        planned.summary
    }

    pub fn log(&self) -> String {
        self.log.lock().unwrap().clone()
    }

    pub fn has_no_run_folders(&self) -> bool {
        fs::read_dir(self.root.path().join("work")).unwrap().next().is_none()
    }
}

#[async_trait::async_trait]
impl Reporter for Rig {
    async fn log(&self, text: &str) {
        assert!(text.ends_with('\n') && !text.contains('\x1b'), "{text:?}");
        print!("{text}");
        self.log.lock().unwrap().push_str(text);
    }

    async fn checked_out(&self, commit: &Commit) {
        self.commits.lock().unwrap().push(commit.clone());
    }

    async fn resource(&self, event: &ResourceEvent) {
        self.events.lock().unwrap().push(event.clone());
    }

    async fn found_state(&self, state: Vec<u8>) -> Result<(), Failure> {
        self.state.stored().state = state;
        Ok(())
    }
}
