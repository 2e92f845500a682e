//! What a machine that performs runs is set up with, be it a server or a worker.

use std::path::{Path, PathBuf};

use lockhouse_domain::{Period, Result};
use serde::{Deserialize, Serialize};

use crate::{
    DEFAULT_TERRAFORM_DOWNLOAD_URL, DEFAULT_TOFU_DOWNLOAD_URL, EngineSettings, Engines, Executor, ExecutorSettings,
};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct MachineSettings {
    pub engine_dirs: Vec<PathBuf>,
    pub tofu_download_url: Option<String>,
    pub terraform_download_url: Option<String>,
    pub provider_mirror: Option<PathBuf>,
    pub readable_paths: Vec<PathBuf>,
    pub work_dir: Option<PathBuf>,
    pub cancel_grace: Period,
}

impl MachineSettings {
    /// What a worker does not set stays as the server has it, so that a mirror or a download address is never dropped by
    /// omission. The grace is always the server's, which takes a run away after it.
    #[must_use]
    pub fn with(self, own: Self) -> Self {
        let unless_empty = |own: Vec<PathBuf>, usual| if own.is_empty() { usual } else { own };
        Self {
            engine_dirs: unless_empty(own.engine_dirs, self.engine_dirs),
            tofu_download_url: own.tofu_download_url.or(self.tofu_download_url),
            terraform_download_url: own.terraform_download_url.or(self.terraform_download_url),
            provider_mirror: own.provider_mirror.or(self.provider_mirror),
            readable_paths: unless_empty(own.readable_paths, self.readable_paths),
            work_dir: own.work_dir.or(self.work_dir),
            cancel_grace: self.cancel_grace,
        }
    }

    /// No run can read `data_dir` or `private`. `instance` names this process's part of the work folder.
    pub fn equip(self, data_dir: &Path, instance: &str, private: Vec<PathBuf>) -> Result<(Engines, Executor)> {
        let url = |given: Option<String>, default: &str| given.unwrap_or_else(|| default.to_owned());
        let engines = Engines::new(EngineSettings {
            dirs: self.engine_dirs,
            install_dir: data_dir.join("engines"),
            tofu_download_url: url(self.tofu_download_url, DEFAULT_TOFU_DOWNLOAD_URL),
            terraform_download_url: url(self.terraform_download_url, DEFAULT_TERRAFORM_DOWNLOAD_URL),
        });
        let executor = Executor::new(ExecutorSettings {
            work_dir: self.work_dir.unwrap_or_else(temporary_folder).join(format!("lh-{instance}")),
            hidden: private.into_iter().chain([data_dir.to_owned()]).collect(),
            readable: self.readable_paths,
            provider_mirror: self.provider_mirror,
            cancel_grace: self.cancel_grace.to_duration(),
        })?;
        Ok((engines, executor))
    }
}

/// Providers put a Unix socket in the run's folder, and a socket's path holds only about 100 bytes.
fn temporary_folder() -> PathBuf {
    Some(std::env::temp_dir()).filter(|dir| dir.as_os_str().len() <= 24).unwrap_or_else(|| "/tmp".into())
}
