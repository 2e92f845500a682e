//! The server's configuration file. Every key is optional, and an unknown one is an error.

#[macro_use]
mod checks;

mod channels;
mod forges;
mod kms;
mod load;
mod meshes;
mod mirrors;
mod storage;
mod targets;
#[cfg(test)]
mod tests;
mod workflow;

use std::{
    num::{NonZeroU16, NonZeroU32},
    path::PathBuf,
};

pub use channels::{Channel, ChannelKind};
pub use forges::{Forge, ForgeKind};
pub use kms::Kms;
use lockhouse_domain::{Period, Secret};
pub use meshes::{LintedFolder, Mesh, MeshInstall};
pub use mirrors::{ContractMirror, MirrorKind};
use serde::Deserialize;
pub use storage::{Retention, Storage};
pub use targets::{Target, TargetKind};
pub use workflow::{Failures, Git, Policies, Registry, Sandboxes};

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// PostgreSQL; without it, SQLite in the data folder.
    pub database_url: Option<Secret>,
    pub database_url_file: Option<PathBuf>,
    /// In place of the key file in the data folder.
    pub master_key_file: Option<PathBuf>,
    pub kms: Option<Kms>,
    /// Without a trailing slash.
    pub public_url: Option<String>,
    pub tls: Option<Tls>,
    pub backups: Option<Backups>,
    pub storage: Option<Storage>,
    pub retention: Retention,
    pub rate_limits: RateLimits,
    pub sessions: Sessions,
    pub execution: Execution,
    pub git: Git,
    pub forges: Vec<Forge>,
    pub registry: Registry,
    pub policies: Policies,
    pub failures: Failures,
    pub sandboxes: Sandboxes,
    pub contract_mirrors: Vec<ContractMirror>,
    pub meshes: Vec<Mesh>,
    pub access: Access,
    pub oidc: Option<Oidc>,
    pub targets: Vec<Target>,
    pub channels: Vec<Channel>,
    pub pagerduty: Option<PagerDuty>,
    /// The file that this was read from.
    #[serde(skip)]
    pub file: Option<PathBuf>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tls {
    pub cert: PathBuf,
    pub key: PathBuf,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Backups {
    pub dir: PathBuf,
    #[serde(default = "one_day")]
    pub interval: Period,
    #[serde(default = "fourteen")]
    pub keep: NonZeroU16,
}

fn one_day() -> Period {
    Period::days(1)
}

fn fourteen() -> NonZeroU16 {
    NonZeroU16::new(14).expect("it is not zero")
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RateLimits {
    /// For each account, on each server.
    pub requests_per_minute: NonZeroU32,
}

impl Default for RateLimits {
    fn default() -> Self {
        Self { requests_per_minute: NonZeroU32::new(30_000).expect("it is not zero") }
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sessions {
    pub idle_limit: Period,
    pub absolute_limit: Period,
}

impl Default for Sessions {
    fn default() -> Self {
        Self { idle_limit: Period::hours(2), absolute_limit: Period::hours(12) }
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Execution {
    pub workers: u16,
    /// How many workers one service may occupy, unless an admin has given it a limit of its own.
    pub runs_per_service: Option<NonZeroU16>,
    pub lease: Period,
    pub engine_dirs: Vec<PathBuf>,
    pub provider_mirror: Option<PathBuf>,
    pub tofu_download_url: Option<String>,
    pub terraform_download_url: Option<String>,
    /// The longest plan or apply, where the workspace sets none.
    pub timeout: Period,
    /// How long an interrupted engine gets to save state before it is killed.
    pub cancel_grace: Period,
    /// More paths that runs may read.
    pub readable_paths: Vec<PathBuf>,
    /// Where runs keep their files; by default, under the system's temporary folder.
    pub work_dir: Option<PathBuf>,
}

impl Default for Execution {
    fn default() -> Self {
        Self {
            workers: 2,
            runs_per_service: None,
            lease: Period::seconds(30),
            engine_dirs: Vec::new(),
            provider_mirror: None,
            tofu_download_url: None,
            terraform_download_url: None,
            timeout: Period::hours(2),
            cancel_grace: Period::minutes(2),
            readable_paths: Vec::new(),
            work_dir: None,
        }
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Access {
    /// How long a request waits for a review before it expires.
    pub pending_limit: Period,
    /// How long before a grant's end its holder is told.
    pub expiry_warning: Period,
}

impl Default for Access {
    fn default() -> Self {
        Self { pending_limit: Period::days(1), expiry_warning: Period::minutes(10) }
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Oidc {
    pub issuer: String,
    pub client_id: String,
    pub client_secret: Option<Secret>,
    pub client_secret_file: Option<PathBuf>,
    #[serde(default)]
    pub admin_groups: Vec<String>,
    /// Besides `openid`. By default, those of `email`, `profile` and `groups` that the provider offers.
    pub scopes: Option<Vec<String>>,
    /// The claim that becomes the account's name, and so the subject on Kubernetes.
    #[serde(default = "email_claim")]
    pub username_claim: String,
    #[serde(default = "groups_claim")]
    pub groups_claim: String,
    /// For a provider that sends no `email_verified`.
    #[serde(default)]
    pub trust_unverified_email: bool,
}

fn email_claim() -> String {
    "email".to_owned()
}

fn groups_claim() -> String {
    "groups".to_owned()
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PagerDuty {
    pub token: Option<Secret>,
    pub token_file: Option<PathBuf>,
    #[serde(default = "pagerduty_url")]
    pub url: String,
}

fn pagerduty_url() -> String {
    "https://api.pagerduty.com".to_owned()
}

/// The keys of a table that say how to reach AWS.
#[derive(Debug, Clone)]
pub struct AwsLogin {
    pub endpoint: Option<String>,
    pub region: Option<String>,
    pub access_key_id: Option<String>,
    pub secret_access_key: Option<Secret>,
    pub role_arn: Option<String>,
    pub web_identity_token_file: Option<PathBuf>,
}

impl Config {
    pub fn target(&self, name: &str) -> Option<&Target> {
        self.targets.iter().find(|target| target.name == name)
    }

    /// The files that hold this configuration's secrets, which no run may read.
    pub fn private_files(&self) -> Vec<PathBuf> {
        let key = self.tls.as_ref().map(|tls| tls.key.clone());
        let client_secret = self.oidc.as_ref().and_then(|oidc| oidc.client_secret_file.clone());
        let on_call = self.pagerduty.as_ref().and_then(|pagerduty| pagerduty.token_file.clone());
        let own = [self.file.clone(), self.database_url_file.clone(), key, client_secret, on_call].into_iter();
        let targets = self.targets.iter().flat_map(Target::private_files);
        own.chain(targets)
            .chain([self.master_key_file.clone()])
            .chain(self.kms.iter().flat_map(Kms::private_files))
            .chain(self.storage.iter().flat_map(Storage::private_files))
            .chain(self.forges.iter().flat_map(Forge::private_files))
            .chain(self.contract_mirrors.iter().flat_map(ContractMirror::private_files))
            .chain(self.meshes.iter().flat_map(Mesh::private_files))
            .chain(self.channels.iter().flat_map(Channel::private_files))
            .flatten()
            .collect()
    }
}
