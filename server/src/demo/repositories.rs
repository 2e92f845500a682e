//! The sample Git repositories. They have a work tree, so people can edit, commit and plan again.

use std::{
    fs,
    path::{Path, PathBuf},
};

use lockhouse_domain::{Error, Result};
use lockhouse_kernel::Kernel;
use tokio::process::Command;

const LEDGER_VALUES: &str = "ledger/terraform.tfvars";
const PAYMENTS: &[(&str, &str)] = &[
    ("network/main.tf", include_str!("samples/payments/network/main.tf")),
    ("network/lockhouse.toml", include_str!("samples/payments/network/lockhouse.toml")),
    ("network/network.schema.json", include_str!("samples/payments/network/network.schema.json")),
    ("queues/main.tf", include_str!("samples/payments/queues/main.tf")),
    ("queues/queue/main.tf", include_str!("samples/payments/queues/queue.tf")),
    ("ledger/main.tf", include_str!("samples/payments/ledger/main.tf")),
    (LEDGER_VALUES, include_str!("samples/payments/ledger/first.tfvars")),
];
const SEARCH: &[(&str, &str)] = &[
    ("main.tf", include_str!("samples/search/main.tf")),
    ("lockhouse.toml", include_str!("samples/search/lockhouse.toml")),
];

const POLICIES: &[(&str, &str)] = &[("ledger.rego", include_str!("samples/policies/ledger.rego"))];
const MODULES: &[(&str, &str)] = &[
    ("bucket/main.tf", include_str!("samples/modules/main.tf")),
    ("bucket/README.md", include_str!("samples/modules/README.md")),
];

pub fn folder(kernel: &Kernel) -> PathBuf {
    kernel.data_dir().join("repositories")
}

pub async fn create(kernel: &Kernel) -> Result<()> {
    for (name, files, message) in [
        ("payments", PAYMENTS, "Add the network, the queues and the ledger"),
        ("search", SEARCH, "Add the index"),
        ("policies", POLICIES, "Protect the ledger"),
        ("modules", MODULES, "Add the bucket"),
    ] {
        let repository = folder(kernel).join(name);
        if repository.exists() {
            continue;
        }
        // Built aside and then renamed, so that a stop halfway leaves no broken repository.
        let draft = repository.with_extension("new");
        let _ = fs::remove_dir_all(&draft);
        fs::create_dir_all(&draft)?;
        git(&draft, &["init", "--quiet"]).await?;
        git(&draft, &["symbolic-ref", "HEAD", "refs/heads/main"]).await?;
        commit(&draft, files, message).await?;
        if name == "modules" {
            git(&draft, &["tag", "v1.0.0"]).await?;
        }
        fs::rename(draft, repository)?;
    }
    Ok(())
}

/// A change that updates one resource, replaces one and destroys one.
pub async fn change_ledger(kernel: &Kernel) -> Result<()> {
    let files = [(LEDGER_VALUES, include_str!("samples/payments/ledger/second.tfvars"))];
    commit(&folder(kernel).join("payments"), &files, "Grow the ledger and retire its reports replica").await
}

async fn commit(repository: &Path, files: &[(&str, &str)], message: &str) -> Result<()> {
    for (name, text) in files {
        let path = repository.join(name);
        fs::create_dir_all(path.parent().unwrap_or(repository))?;
        fs::write(path, text)?;
        git(repository, &["add", name]).await?;
    }
    git(repository, &["commit", "--quiet", "--allow-empty", "--message", message]).await
}

/// Runs without the user's Git settings, whose hooks or commit signing could stop the demo.
async fn git(repository: &Path, arguments: &[&str]) -> Result<()> {
    let output = Command::new("git")
        .args(["-c", "user.name=developer", "-c", "user.email=developer@example.com"])
        .args(arguments)
        .current_dir(repository)
        .env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .output()
        .await
        .map_err(|cause| {
            Error::unavailable(format!("cannot run git: {cause}")).hint("install Git and put it on PATH")
        })?;
    if output.status.success() {
        return Ok(());
    }
    let said = String::from_utf8_lossy(&output.stderr);
    Err(Error::unavailable(format!("git {} failed in {}: {}", arguments[0], repository.display(), said.trim())))
}
