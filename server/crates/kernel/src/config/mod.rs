//! The server's configuration file. Every table is optional, and an unknown key is an error.
//!
//! The comments on the fields become `docs/reference/configuration.md`.

#[macro_use]
mod checks;
#[macro_use]
mod aws;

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

pub use aws::AwsLogin;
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
    /// `postgres://…`, of a database that exists. Without it, SQLite in the data folder.
    pub database_url: Option<Secret>,
    pub database_url_file: Option<PathBuf>,
    /// In place of `master.key` in the data folder.
    pub master_key_file: Option<PathBuf>,
    /// The key in AWS KMS that wraps the master key.
    pub kms: Option<Kms>,
    /// Where people reach Lockhouse, without a path. With `https`, cookies are `Secure`. By default, the address listened on.
    pub public_url: Option<String>,
    /// Without it, plain HTTP. The files are read again when they change.
    pub tls: Option<Tls>,
    /// Backups on a schedule.
    pub backups: Option<Backups>,
    /// An S3-compatible bucket for state, plans and logs, in place of the database.
    pub storage: Option<Storage>,
    /// Each period counts from a run's end. Without one, nothing is deleted.
    pub retention: Retention,
    /// Limits on requests.
    pub rate_limits: RateLimits,
    /// How long a sign-in lasts.
    pub sessions: Sessions,
    /// How plans and applies run.
    pub execution: Execution,
    /// Looking for new commits.
    pub git: Git,
    /// The Git hosts whose pull requests are planned.
    pub forges: Vec<Forge>,
    /// The module registry.
    pub registry: Registry,
    /// Rego on plans.
    pub policies: Policies,
    /// The rules that classify failures.
    pub failures: Failures,
    /// Caps on sandboxes. The two periods also hold for fabrics with a time limit.
    pub sandboxes: Sandboxes,
    /// Where contracts are copied for readers outside Lockhouse.
    pub contract_mirrors: Vec<ContractMirror>,
    /// The Istio meshes to audit, watch and upgrade.
    pub meshes: Vec<Mesh>,
    /// Requests for temporary access.
    pub access: Access,
    /// Sign-in through an identity provider.
    pub oidc: Option<Oidc>,
    /// The systems where access is granted. Each kind takes only some of the keys.
    pub targets: Vec<Target>,
    /// Where notices go. Each kind takes only some of the keys.
    pub channels: Vec<Channel>,
    /// Tells who is on call.
    pub pagerduty: Option<PagerDuty>,
    /// The file that this was read from.
    #[serde(skip)]
    pub file: Option<PathBuf>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tls {
    /// The certificate and its chain, as PEM.
    pub cert: PathBuf,
    /// Its private key, as PEM.
    pub key: PathBuf,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Backups {
    /// Where the files go.
    pub dir: PathBuf,
    /// The time between two backups.
    #[serde(default = "one_day")]
    pub interval: Period,
    /// How many of the newest are kept.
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
    /// A session ends after this long without use.
    pub idle_limit: Period,
    /// And this long after its sign-in.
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
    /// Plans and applies at once on this server. With 0, all are left to remote workers.
    pub workers: u16,
    /// How many workers one service may occupy, unless an admin has given it a limit of its own.
    pub runs_per_service: Option<NonZeroU16>,
    /// A worker or another server that is silent for this long loses its runs.
    pub lease: Period,
    /// Searched for `tofu`, `terraform`, `helm` and `istioctl`, besides PATH.
    pub engine_dirs: Vec<PathBuf>,
    /// A filesystem mirror. With one, providers come from nowhere else.
    pub provider_mirror: Option<PathBuf>,
    /// Where a missing OpenTofu comes from, in place of its makers' site.
    pub tofu_download_url: Option<String>,
    /// The same for Terraform.
    pub terraform_download_url: Option<String>,
    /// The longest plan or apply, where the workspace sets none.
    pub timeout: Period,
    /// How long an interrupted engine gets to save state before it is killed.
    pub cancel_grace: Period,
    /// More paths that runs may read.
    pub readable_paths: Vec<PathBuf>,
    /// Holds each run's files, unencrypted, while it runs. By default, under the system's temporary folder.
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
    /// The provider's address, as its tokens give it.
    pub issuer: String,
    /// Lockhouse's id there.
    pub client_id: String,
    /// The secret of that client.
    pub client_secret: Option<Secret>,
    pub client_secret_file: Option<PathBuf>,
    /// The members of these groups are admins.
    #[serde(default)]
    pub admin_groups: Vec<String>,
    /// Besides `openid`. By default, those of `email`, `profile` and `groups` that the provider offers.
    pub scopes: Option<Vec<String>>,
    /// The claim that becomes the account's name, and so the subject on Kubernetes.
    #[serde(default = "email_claim")]
    pub username_claim: String,
    /// The claim that lists a person's groups.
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
    /// An API key that may read.
    pub token: Option<Secret>,
    pub token_file: Option<PathBuf>,
    /// The address of its API.
    #[serde(default = "pagerduty_url")]
    pub url: String,
}

fn pagerduty_url() -> String {
    "https://api.pagerduty.com".to_owned()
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
