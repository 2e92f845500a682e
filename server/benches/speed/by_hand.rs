//! What a person would run without Lockhouse.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Stdio,
};

use tempfile::TempDir;
use tokio::process::Command;

use crate::harness::{Repository, rig};

/// The one that a new workspace takes.
const ENGINE: &str = "opentofu-1.11.5/bin/tofu";

pub struct Folder {
    home: TempDir,
    pub env: Vec<(&'static str, String)>,
}

impl Folder {
    pub async fn cloned(repository: &Repository) -> Self {
        let folder = Self { home: tempfile::tempdir().unwrap(), env: Vec::new() };
        folder.configure("");
        let mut git = Command::new("git");
        git.args(["clone", "--quiet", &format!("file://{}", repository.path())]).arg(folder.code());
        assert!(git.status().await.unwrap().success());
        folder
    }

    fn code(&self) -> PathBuf {
        self.home.path().join("code")
    }

    /// Writes the engine's own settings: these, and the mirror that Lockhouse's runs use.
    pub fn configure(&self, settings: &str) {
        let mirror = rig("LOCKHOUSE_TEST_MIRROR");
        let providers = format!("provider_installation {{\n  filesystem_mirror {{\n    path = \"{mirror}\"\n  }}\n}}");
        fs::write(self.home.path().join(".tofurc"), format!("{providers}\n{settings}")).unwrap();
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.code().join(name), text).unwrap();
    }

    /// Runs the lines, whose words have no spaces, one after the other.
    pub async fn tofu(&self, lines: &[&str]) {
        for line in lines {
            let mut tofu = Command::new(Path::new(&rig("LOCKHOUSE_TEST_ENGINES")).join(ENGINE));
            tofu.args(line.split(' ')).current_dir(self.code()).env_clear().envs(self.env.clone()).stdin(Stdio::null());
            tofu.env("HOME", self.home.path())
                .envs([("CHECKPOINT_DISABLE", "1"), ("AWS_EC2_METADATA_DISABLED", "true")]);
            let output = tofu.output().await.unwrap();
            assert!(output.status.success(), "tofu {line}: {}", String::from_utf8_lossy(&output.stderr));
        }
    }
}

pub async fn plan(repository: &Repository) {
    Folder::cloned(repository).await.tofu(&["init", "plan -out=plan", "show -json plan"]).await;
}
