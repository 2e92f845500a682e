//! Terraform and OpenTofu as a service: workspaces, their variables, their runs and their state.

pub mod runs;
pub mod state;
pub mod variables;
pub mod workspaces;

use std::{path::PathBuf, sync::Arc};

use lockhouse_domain::Result;
use lockhouse_execution::{
    DEFAULT_TERRAFORM_DOWNLOAD_URL, DEFAULT_TOFU_DOWNLOAD_URL, EngineSettings, Engines, Executor, ExecutorSettings,
    Isolation,
};
use lockhouse_kernel::Kernel;
use tokio_util::sync::CancellationToken;

/// Where the state backend is mounted. A run's token says which workspace a call is about.
pub const BACKEND_PATH: &str = "/backend/state";

/// This server's engines and in-process workers. Cheap to clone.
#[derive(Clone)]
pub struct Infra {
    kernel: Kernel,
    engines: Engines,
    executor: Executor,
    backend_address: Arc<str>,
}

impl Infra {
    /// `backend_url` is the origin at which runs reach the state backend.
    pub fn new(kernel: &Kernel, backend_url: String) -> Result<Self> {
        let config = &kernel.config().execution;
        let url = |given: &Option<String>, default: &str| given.clone().unwrap_or_else(|| default.to_owned());
        let engines = Engines::new(EngineSettings {
            dirs: config.engine_dirs.clone(),
            install_dir: kernel.data_dir().join("engines"),
            tofu_download_url: url(&config.tofu_download_url, DEFAULT_TOFU_DOWNLOAD_URL),
            terraform_download_url: url(&config.terraform_download_url, DEFAULT_TERRAFORM_DOWNLOAD_URL),
        });
        let executor = Executor::new(ExecutorSettings {
            work_dir: config
                .work_dir
                .clone()
                .unwrap_or_else(temporary_folder)
                .join(format!("lh-{}", kernel.instance())),
            hidden: kernel.config().private_files().into_iter().chain([kernel.data_dir().to_owned()]).collect(),
            readable: config.readable_paths.clone(),
            provider_mirror: config.provider_mirror.clone(),
            cancel_grace: config.cancel_grace.to_duration(),
        })?;
        let backend_address = format!("{}{BACKEND_PATH}", backend_url.trim_end_matches('/')).into();
        Ok(Self { kernel: kernel.clone(), engines, executor, backend_address })
    }

    pub fn engines(&self) -> &Engines {
        &self.engines
    }

    pub fn isolation(&self) -> Isolation {
        self.executor.isolation()
    }

    /// Settles the runs that this server held when it last stopped. Call it before serving.
    pub async fn recover(&self) -> Result<()> {
        runs::worker::recover(&self.kernel).await
    }

    /// Performs runs until told to stop, then interrupts those in progress and waits for them to save their state.
    pub async fn work(&self, stop: CancellationToken) {
        runs::worker::work(self, stop).await;
    }
}

/// Providers put a Unix socket in the run's folder, and a socket's path holds only about 100 bytes.
fn temporary_folder() -> PathBuf {
    Some(std::env::temp_dir()).filter(|dir| dir.as_os_str().len() <= 24).unwrap_or_else(|| "/tmp".into())
}
