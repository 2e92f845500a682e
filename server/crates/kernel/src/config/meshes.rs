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
    pub name: String,
    /// Its owners see the whole mesh, and upgrade it.
    pub service: ServiceId,
    /// The target that stands for this cluster in services' files.
    pub target: Option<String>,
    /// For reading. Without it, the service account of the pod that Lockhouse runs in.
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    /// A folder to audit in place of a cluster.
    pub manifests: Option<PathBuf>,
    pub policy: Option<PathBuf>,
    #[serde(default = "five_minutes")]
    pub audit_interval: Period,
    pub prometheus_url: Option<String>,
    pub prometheus_token: Option<Secret>,
    pub prometheus_token_file: Option<PathBuf>,
    /// Probes are judged over this long: now, and before and after an upgrade.
    #[serde(default = "five_minutes")]
    pub probe_window: Period,
    #[serde(default)]
    pub lint: Vec<LintedFolder>,
    pub install: Option<MeshInstall>,
}

/// Manifests whose pull requests are linted.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LintedFolder {
    pub repo: String,
    /// Empty for the top.
    #[serde(default)]
    pub dir: String,
    /// For objects that name none.
    pub namespace: Option<String>,
}

/// Where `istio.toml` is, and how to reach the cluster with the right to install Istio.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MeshInstall {
    pub repo: String,
    pub branch: Option<String>,
    /// Empty for the top.
    #[serde(default)]
    pub dir: String,
    pub kubeconfig: PathBuf,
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
