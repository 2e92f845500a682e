//! Terraform and OpenTofu as a service: workspaces, their variables, their runs and their state.
//! The mesh's audits, reviews and upgrades are here too, since they share the forges and the isolation of runs.

pub mod checkup;
pub mod contracts;
pub mod credentials;
pub mod drift;
pub mod fabrics;
pub mod failures;
mod markdown;
pub mod mesh;
pub mod policies;
pub mod pools;
pub mod proposals;
mod reach;
pub mod registry;
pub mod restored;
pub mod runs;
pub mod sandboxes;
pub mod state;
pub mod switch_over;
pub mod upgrades;
pub mod variables;
pub mod vcs;
pub mod workspaces;

use std::{path::PathBuf, sync::Arc};

use lockhouse_domain::Result;
use lockhouse_execution::{Engines, Executor, Gateway, Isolation, MachineSettings};
use lockhouse_kernel::{Kernel, blobs, config, jobs::Handlers};
use lockhouse_policy::Evaluator;
pub use reach::Reach;
use tokio_util::sync::CancellationToken;

/// Where the state backend is mounted. A run's token says which workspace a call is about.
pub const BACKEND_PATH: &str = "/backend/state";

/// What else a run's token opens is below this.
pub const GATEWAY_PATH: &str = "/backend";

/// This server's engines and in-process workers. Cheap to clone.
#[derive(Clone)]
pub struct Infra {
    kernel: Kernel,
    engines: Engines,
    executor: Executor,
    evaluator: Evaluator,
    forges: vcs::Forges,
    providers: registry::providers::Cache,
    backend_url: Arc<str>,
    gateway: Gateway,
    handed_over: state::sharing::HandedOver,
    public_url: Arc<str>,
}

pub struct InfraSettings {
    /// The origin at which runs reach the state backend.
    pub backend_url: String,
    pub public_url: String,
    /// The `lockhouse` program, which evaluates policies.
    pub program: PathBuf,
}

impl Infra {
    pub fn new(kernel: &Kernel, InfraSettings { backend_url, public_url, program }: InfraSettings) -> Result<Self> {
        let machine = machine_settings(&kernel.config().execution);
        let (engines, executor) =
            machine.equip(kernel.data_dir(), kernel.instance(), kernel.config().private_files())?;
        let gateway = Gateway {
            hosts: own_hosts(&public_url),
            module_hosts: kernel.config().registry.answer_for.clone(),
            ..Gateway::default()
        };
        let (evaluator, forges) =
            (Evaluator::new(program, kernel.config().policies.time_limit), vcs::Forges::new(kernel)?);
        mesh::check_policies(kernel, &evaluator)?;
        Ok(Self {
            kernel: kernel.clone(),
            engines,
            executor,
            evaluator,
            forges,
            providers: registry::providers::Cache::new(kernel.data_dir().join("provider-cache")),
            backend_url: backend_url.trim_end_matches('/').into(),
            gateway,
            handed_over: Default::default(),
            public_url: public_url.into(),
        })
    }

    pub fn register(&self, handlers: &mut Handlers) {
        handlers.on(sandboxes::tend);
        handlers.on(runs::retention::tidy);
        handlers.on(state::index::catch_up);
        handlers.on(blobs::moving::one_round);
        contracts::register(self, handlers);
        drift::register(handlers);
        fabrics::register(self, handlers);
        mesh::register(handlers);
        proposals::register(self, handlers);
        registry::register(self, handlers);
        upgrades::register(self, handlers);
        vcs::register(self, handlers);
    }

    pub fn engines(&self) -> &Engines {
        &self.engines
    }

    pub fn isolation(&self) -> Isolation {
        self.executor.isolation()
    }

    /// Settles the runs that this server held when it last stopped, and looks for the commits that it missed. Call it before serving.
    pub async fn recover(&self) -> Result<()> {
        restored::settle(&self.kernel).await?;
        runs::worker::recover(&self.kernel).await?;
        runs::retention::start(&self.kernel).await?;
        blobs::moving::start(&self.kernel).await?;
        state::index::start(&self.kernel).await?;
        contracts::reconcile(&self.kernel).await?;
        registry::reconcile(self).await?;
        mesh::reconcile(&self.kernel).await?;
        vcs::reconcile(self).await
    }

    /// Performs runs until told to stop, then interrupts those in progress and waits for them to save their state.
    pub async fn work(&self, stop: CancellationToken) {
        tokio::join!(runs::worker::work(self, stop.clone()), mesh::work(self, &stop));
    }
}

/// The host names that stand for this server in code. The engines take no IPv6 address as one.
fn own_hosts(public_url: &str) -> Vec<String> {
    let Ok(url) = url::Url::parse(public_url) else { return Vec::new() };
    let names = match url.host_str() {
        Some("localhost" | "127.0.0.1" | "[::1]") => vec!["localhost", "127.0.0.1"],
        host => host.into_iter().filter(|host| !host.starts_with('[')).collect(),
    };
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    names.into_iter().map(|name| format!("{name}{port}")).collect()
}

pub fn machine_settings(config: &config::Execution) -> MachineSettings {
    MachineSettings {
        engine_dirs: config.engine_dirs.clone(),
        tofu_download_url: config.tofu_download_url.clone(),
        terraform_download_url: config.terraform_download_url.clone(),
        provider_mirror: config.provider_mirror.clone(),
        readable_paths: config.readable_paths.clone(),
        work_dir: config.work_dir.clone(),
        cancel_grace: config.cancel_grace,
    }
}
