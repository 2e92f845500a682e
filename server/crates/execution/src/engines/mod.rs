//! Finds engines on this machine, and downloads the missing ones.

mod discover;
mod download;
mod release;

use std::{path::PathBuf, sync::Arc};

use discover::Probes;
pub use discover::programs_named;
use lockhouse_domain::EngineKind;
pub use release::Release;
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

use crate::{Failure, check_version, class};

pub const DEFAULT_TOFU_DOWNLOAD_URL: &str = "https://github.com/opentofu/opentofu/releases/download";
pub const DEFAULT_TERRAFORM_DOWNLOAD_URL: &str = "https://releases.hashicorp.com/terraform";
pub const DEFAULT_TOFU_VERSION: &str = "1.11.5";

/// The first version whose `plan` and `apply` have `-json`.
const OLDEST_VERSION: semver::Version = semver::Version::new(0, 15, 3);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Engine {
    pub kind: EngineKind,
    pub version: String,
    #[serde(skip)]
    pub path: PathBuf,
}

impl Engine {
    /// Without a kind, the newest tofu, else the newest terraform. A pre-release counts only if there is nothing else.
    pub fn newest(installed: Vec<Self>, kind: Option<EngineKind>) -> Option<Self> {
        let engines = installed.into_iter().filter(|engine| kind.is_none_or(|kind| engine.kind == kind));
        engines.min_by_key(|engine| (engine.kind, engine.version.contains('-')))
    }

    fn semver(&self) -> Option<semver::Version> {
        self.version.parse().ok()
    }

    pub(crate) fn knows_cloud_block(&self) -> bool {
        self.semver().is_none_or(|version| version >= semver::Version::new(1, 1, 0))
    }

    pub(crate) fn check_usable(&self) -> Result<(), Failure> {
        if self.semver().is_none_or(|version| version >= OLDEST_VERSION) {
            return Ok(());
        }
        Err(Failure::new(
            class::ENGINE,
            format!("{} {} is too old: it cannot report a run as JSON.", self.kind, self.version),
            format!("Move the workspace to {OLDEST_VERSION} or later: lockhouse upgrade WORKSPACE --to VERSION"),
        ))
    }
}

#[derive(Debug, Clone)]
pub struct EngineSettings {
    /// Searched at any depth, before PATH.
    pub dirs: Vec<PathBuf>,
    pub install_dir: PathBuf,
    pub tofu_download_url: String,
    pub terraform_download_url: String,
}

#[derive(Debug, Clone)]
pub struct Engines(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    settings: EngineSettings,
    probes: Mutex<Probes>,
    downloading: Mutex<()>,
}

impl Engines {
    pub fn new(settings: EngineSettings) -> Self {
        Self(Arc::new(Shared { settings, probes: Mutex::default(), downloading: Mutex::default() }))
    }

    /// One of each version: tofu before terraform, newest first.
    pub async fn installed(&self) -> Vec<Engine> {
        let settings = &self.0.settings;
        let dirs = settings.dirs.iter().chain([&settings.install_dir]).cloned().collect();
        let mut engines = self.0.probes.lock().await.scan(dirs).await;
        engines.sort_by_cached_key(|engine| (engine.kind, std::cmp::Reverse(engine.semver())));
        engines.dedup_by(|a, b| a.kind == b.kind && a.version == b.version);
        engines
    }

    pub async fn newest(&self, kind: Option<EngineKind>) -> Option<Engine> {
        Engine::newest(self.installed().await, kind)
    }

    /// That very version, downloaded if it is not installed.
    pub async fn ensure(&self, kind: EngineKind, version: &str) -> Result<Engine, Failure> {
        let version = check_version(version)
            .map_err(|error| Failure::new(class::ENGINE, error.message, error.hint.unwrap_or_default()))?;
        if let Some(engine) = self.find(kind, &version).await {
            return Ok(engine);
        }
        let _only_download = self.0.downloading.lock().await;
        if let Some(engine) = self.find(kind, &version).await {
            return Ok(engine);
        }
        download::install(&self.0.settings, kind, &version).await
    }

    async fn find(&self, kind: EngineKind, version: &str) -> Option<Engine> {
        let is_wanted = |engine: &Engine| engine.kind == kind && engine.version == version;
        if let Some(engine) = self.0.probes.lock().await.unchanged(is_wanted) {
            return Some(engine);
        }
        self.installed().await.into_iter().find(is_wanted)
    }
}

/// This machine, as release archives and lock files name it.
pub(crate) fn platform() -> String {
    let architecture = match std::env::consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        "x86" => "386",
        other => other,
    };
    format!("{}_{architecture}", std::env::consts::OS)
}
