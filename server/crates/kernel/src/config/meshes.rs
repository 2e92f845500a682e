//! `[[meshes]]`: the Istio meshes that Lockhouse audits, watches and upgrades.

use std::path::{Path, PathBuf};

use lockhouse_domain::{Error, Period, Result, Secret, ServiceId, text::quoted};
use serde::Deserialize;

use super::{
    Target,
    checks::{existing, private_url, secret_from_file, web_url},
};

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mesh {
    /// Its name in Lockhouse.
    pub name: String,
    /// Its owners see the whole mesh, and upgrade it.
    pub service: ServiceId,
    /// The target that stands for this cluster in services' files.
    pub target: Option<String>,
    /// For reading. Without it, the service account of the pod that Lockhouse runs in.
    pub kubeconfig: Option<PathBuf>,
    /// A context of that kubeconfig, in place of its current one.
    pub context: Option<String>,
    /// A folder to audit in place of a cluster.
    pub manifests: Option<PathBuf>,
    /// The mesh's policy file.
    pub policy: Option<PathBuf>,
    /// The time between two audits.
    #[serde(default = "five_minutes")]
    pub audit_interval: Period,
    /// The Prometheus that has its metrics.
    pub prometheus_url: Option<String>,
    /// A bearer token for that.
    pub prometheus_token: Option<Secret>,
    pub prometheus_token_file: Option<PathBuf>,
    /// Probes are judged over this long: now, and before and after an upgrade.
    #[serde(default = "five_minutes")]
    pub probe_window: Period,
    /// Manifests whose pull requests are linted.
    #[serde(default)]
    pub lint: Vec<LintedFolder>,
    /// Where `istio.toml` is, and how to reach the cluster with the right to install Istio.
    pub install: Option<MeshInstall>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LintedFolder {
    /// The repository's address.
    pub repo: String,
    /// A folder in it. By default, the top.
    #[serde(default)]
    pub dir: String,
    /// The namespace of objects that name none.
    pub namespace: Option<String>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MeshInstall {
    /// The repository's address.
    pub repo: String,
    /// By default, the repository's own.
    pub branch: Option<String>,
    /// A folder in it. By default, the top.
    #[serde(default)]
    pub dir: String,
    /// Of an account that may install Istio.
    pub kubeconfig: PathBuf,
    /// A context of that kubeconfig, in place of its current one.
    pub context: Option<String>,
}

fn five_minutes() -> Period {
    Period::minutes(5)
}

fn settle_dir(key: &str, dir: &mut String) -> Result<()> {
    let parts: Vec<_> = dir.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    if parts.contains(&"..") {
        return Err(Error::invalid(key, "must be a folder inside the repository"));
    }
    *dir = parts.join("/");
    Ok(())
}

impl Mesh {
    pub(super) fn settle(&mut self, folder: &Path, targets: &[Target]) -> Result<()> {
        if let Some(name) = self.target.as_ref().filter(|name| targets.iter().all(|it| it.name != **name)) {
            return Err(Error::invalid("target", format!("there is no target named {}", quoted(name))));
        }
        if self.kubeconfig.is_some() && self.manifests.is_some() {
            return Err(Error::invalid("manifests", "give either this or kubeconfig, not both"));
        }
        let paths =
            [("kubeconfig", &mut self.kubeconfig), ("manifests", &mut self.manifests), ("policy", &mut self.policy)];
        for (key, path) in paths {
            path.as_mut().map_or(Ok(()), |path| existing(key, path, folder))?;
        }
        secret_from_file("prometheus_token", &mut self.prometheus_token, &mut self.prometheus_token_file, folder)?;
        if let Some(url) = &mut self.prometheus_url {
            web_url("prometheus_url", url)?;
            self.prometheus_token.as_ref().map_or(Ok(()), |_| private_url("prometheus_url", url))?;
            url.truncate(url.trim_end_matches('/').len());
        }
        for (index, linted) in self.lint.iter_mut().enumerate() {
            settle_dir(&format!("lint[{index}].dir"), &mut linted.dir)?;
        }
        self.install.as_mut().map_or(Ok(()), |install| {
            settle_dir("install.dir", &mut install.dir)?;
            existing("install.kubeconfig", &mut install.kubeconfig, folder)
        })
    }

    pub(super) fn private_files(&self) -> [Option<PathBuf>; 3] {
        let for_installing = self.install.as_ref().map(|it| it.kubeconfig.clone());
        [self.kubeconfig.clone(), self.prometheus_token_file.clone(), for_installing]
    }

    /// Those that it lints, and that of its installation.
    pub fn repositories(&self) -> impl Iterator<Item = &str> {
        self.lint.iter().map(|it| &*it.repo).chain(self.install.iter().map(|it| &*it.repo))
    }
}
