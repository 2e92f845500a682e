//! A process that runs until it is stopped, and logs in JSON.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use lockhouse_domain::random_word;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tokio::{
    process::{Child, Command},
    time::timeout,
};

use super::{PATIENCE, command, eventually, text};

pub struct Daemon {
    pub child: Child,
    log: PathBuf,
}

impl Daemon {
    pub fn spawn(mut command: Command, dir: &Path) -> Self {
        let log = dir.join(format!("daemon-{}.log", random_word(6)));
        let file = File::create(&log).unwrap();
        Self { child: command.stdout(file.try_clone().unwrap()).stderr(file).spawn().unwrap(), log }
    }

    /// A role of `lockhouse`, with the address that it listens on. The line's words have no spaces.
    pub async fn listening(dir: &Path, line: &str) -> (Self, String) {
        let mut role = command(dir);
        role.args(line.split_whitespace()).env("KUBECONFIG", "kubeconfig");
        let daemon = Self::spawn(role, dir);
        let address = text(&daemon.until_logged("listening").await["address"]);
        (daemon, address)
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    /// The first line of the log with this message.
    pub async fn until_logged(&self, message: &str) -> Value {
        let find = || {
            self.log()
                .lines()
                .filter_map(|line| serde_json::from_str(line).ok())
                .find(|it: &Value| it["message"] == message)
        };
        eventually(message, || async { find() }).await
    }

    pub async fn terminate(&mut self) {
        self.ask_to_stop();
        self.until_it_ends(0).await;
    }

    pub fn ask_to_stop(&self) {
        kill_process(Pid::from_raw(self.child.id().unwrap().try_into().unwrap()).unwrap(), Signal::TERM).unwrap();
    }

    pub async fn until_it_ends(&mut self, exit: i32) {
        assert_eq!(timeout(PATIENCE, self.child.wait()).await.unwrap().unwrap().code(), Some(exit), "{}", self.log());
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        if std::thread::panicking() {
            println!("{}", fs::read_to_string(&self.log).unwrap_or_default());
        }
    }
}
