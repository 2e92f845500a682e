use std::{
    fs::{self, File},
    ops::Deref,
    path::PathBuf,
    process::ExitStatus,
    time::Duration,
};

use rustix::process::{Pid, Signal, kill_process};
use tokio::{process::Child, time::timeout};

use super::{BOOTSTRAP_TOKEN, Output, PATIENCE, Person, Site, cli, command, person::Reach};

const READY: &str = "Lockhouse is listening on ";

/// The real binary, running `serve` or `demo`.
pub struct Process {
    pub url: String,
    /// The variables of the next start.
    pub env: Vec<(String, String)>,
    /// More flags for the next start.
    pub flags: Vec<&'static str>,
    role: &'static str,
    child: Option<Child>,
    site: Site,
}

impl Deref for Process {
    type Target = Site;

    fn deref(&self) -> &Site {
        &self.site
    }
}

impl Process {
    pub async fn start() -> Self {
        Self::start_with("").await
    }

    pub async fn start_with(config: &str) -> Self {
        Self::start_on(Site::new(config).await, &[("LOCKHOUSE_BOOTSTRAP_TOKEN", BOOTSTRAP_TOKEN)]).await
    }

    pub async fn start_on(site: Site, env: &[(&str, &str)]) -> Self {
        Self::start_as("serve", site, env).await
    }

    pub async fn start_as(role: &'static str, site: Site, env: &[(&str, &str)]) -> Self {
        let env = env.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        let mut process =
            Self { url: "http://127.0.0.1:0".to_owned(), env, flags: Vec::new(), role, child: None, site };
        process.restart().await;
        process
    }

    /// Kills the server if it runs, and starts it again on the same address and data.
    pub async fn restart(&mut self) {
        self.kill().await;
        let earlier = self.log().len();
        let log = File::options().create(true).append(true).open(self.log_file()).unwrap();
        let (_, address) = self.url.split_once("://").unwrap();
        let mut serve = command(self.dir());
        serve.args([self.role, "--listen", address, "--data-dir"]).arg(self.data_dir()).args(&self.flags);
        serve.arg("--config").arg(self.config_file()).envs(self.env.clone());
        let mut child = serve.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();
        let ready = async {
            loop {
                let ended = child.try_wait().unwrap();
                let log = self.log().split_off(earlier);
                if let Some((url, _)) = log.split_once(READY).and_then(|(_, rest)| rest.split_once('\n')) {
                    return url.to_owned();
                }
                assert!(ended.is_none(), "the server did not start:\n{log}");
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        };
        self.url = timeout(PATIENCE, ready).await.expect("the server starts");
        self.child = Some(child);
    }

    pub fn pid(&self) -> u32 {
        self.child.as_ref().and_then(Child::id).expect("the server is running")
    }

    /// A line of its status in `/proc`, such as `VmRSS`, in bytes.
    pub fn memory(&self, label: &str) -> f64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.pid())).unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix(label)?.strip_prefix(':')).unwrap();
        line.trim_end_matches("kB").trim().parse::<f64>().unwrap() * 1024.0
    }

    /// Sends a signal and does not wait.
    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_raw(self.pid().try_into().unwrap()).unwrap(), signal).unwrap();
    }

    /// SIGKILL, as in a crash.
    pub async fn kill(&mut self) {
        if let Some(mut child) = self.child.take() {
            child.kill().await.unwrap();
        }
    }

    /// SIGTERM, and waits for the end.
    pub async fn terminate(&mut self) -> ExitStatus {
        self.signal(Signal::TERM);
        self.wait().await
    }

    pub async fn wait(&mut self) -> ExitStatus {
        let mut child = self.child.take().expect("the server is running");
        timeout(PATIENCE, child.wait()).await.expect("the server stops").unwrap()
    }

    /// Standard output and error of every start so far.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.log_file()).unwrap_or_default()).into_owned()
    }

    pub fn admin(&self) -> Person {
        self.with_token("admin", BOOTSTRAP_TOKEN)
    }

    pub fn anonymous(&self) -> Person {
        self.with_token("", "")
    }

    pub fn with_token(&self, name: &str, token: &str) -> Person {
        Person::new(&self.url, name, token, Reach::default())
    }

    pub async fn user(&self, name: &str, groups: &[&str]) -> Person {
        let mut args = vec!["user", "add", name, "--json"];
        args.extend(groups.iter().flat_map(|group| ["--group", group]));
        self.with_token(name, self.cli(&self.admin(), &args).await.ok().json()["token"].as_str().unwrap())
    }

    /// Applies a service file as the admin.
    pub async fn service(&self, toml: &str) {
        fs::write(self.dir().join("service.toml"), toml).unwrap();
        self.cli(&self.admin(), &["service", "apply", "service.toml"]).await.ok();
    }

    pub async fn cli(&self, person: &Person, args: &[&str]) -> Output {
        cli(self.dir(), person, args).await
    }

    fn log_file(&self) -> PathBuf {
        self.dir().join("server.log")
    }
}
