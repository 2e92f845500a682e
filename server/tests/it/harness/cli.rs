use std::{path::Path, process::Stdio};

use serde_json::Value;
use tokio::process::Command;

use super::{PATIENCE, Person};

#[derive(Debug)]
pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("stdout is not one JSON value: {self:#?}"))
    }

    /// Asserts exit status 0.
    #[track_caller]
    pub fn ok(&self) -> &Self {
        assert_eq!(self.code, 0, "{self:#?}");
        self
    }
}

/// The real binary, in `dir` and with it for a home, and with nothing of the test's environment but PATH.
/// It trusts `trusted.pem`, if `dir` has one.
pub fn command(dir: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_lockhouse"));
    command.current_dir(dir).env_clear().env("HOME", dir).env("PATH", std::env::var_os("PATH").unwrap());
    command.env("CHECKPOINT_DISABLE", "1").env("AWS_EC2_METADATA_DISABLED", "true");
    if dir.join("trusted.pem").exists() {
        command.env("SSL_CERT_FILE", "trusted.pem");
    }
    command.stdin(Stdio::null()).kill_on_drop(true);
    command
}

pub async fn run(command: &mut Command) -> Output {
    let output = tokio::time::timeout(PATIENCE, command.output()).await.expect("the command ends").unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Output { code: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr: text(&output.stderr) }
}

pub async fn cli(dir: &Path, person: &Person, args: &[&str]) -> Output {
    run(command(dir).args(args).env("LOCKHOUSE_URL", &person.url).env("LOCKHOUSE_TOKEN", &person.token)).await
}
