//! The provider network mirror. It serves the folder that runs install from, to everyone who is signed in.

mod adding;
mod cache;
mod contents;
mod folder;
#[doc(hidden)]
pub mod fuzzing;

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    time::Duration,
};

pub use adding::{Arrival, LARGEST_PROVIDER, remove};
pub(crate) use cache::Cache;
pub use folder::{Package, Provider};
use lockhouse_domain::{Error, Result, text::quoted};
use lockhouse_kernel::{Ctx, tickets};
use tokio::time::{Instant, timeout_at};

use super::TICKET_LIFE;
use crate::Infra;

/// Where the mirror is mounted.
pub const MIRROR_PATH: &str = "/registry/providers/";

const PURPOSE: &str = "provider archive";
/// Engines give up on an answer after ten seconds. Hashes are optional in it, since a lock file has its own.
const WAIT_FOR_HASHES: Duration = Duration::from_secs(6);

/// One platform's package of a version.
pub struct Offer {
    pub package: Package,
    pub ticket: String,
    /// Empty while they are still being worked out.
    pub hashes: Vec<String>,
}

pub fn is_configured(ctx: &Ctx) -> bool {
    ctx.kernel().config().execution.provider_mirror.is_some()
}

fn root(infra: &Infra) -> Result<PathBuf> {
    infra.kernel.config().execution.provider_mirror.clone().ok_or_else(|| {
        Error::not_found("a provider mirror").hint("an admin can name its folder as execution.provider_mirror")
    })
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(Error::internal)?
}

pub async fn list(ctx: &Ctx) -> Result<Vec<Package>> {
    let root = ctx.kernel().config().execution.provider_mirror.clone();
    blocking(move || Ok(root.as_deref().map(folder::all).unwrap_or_default())).await
}

/// Those of one provider, of which there is at least one.
async fn packages(infra: &Infra, provider: &Provider) -> Result<Vec<Package>> {
    let (root, wanted) = (root(infra)?, provider.clone());
    let found = blocking(move || Ok(folder::packages(&root, &wanted))).await?;
    if found.is_empty() {
        let hint = "see what the mirror has: lockhouse provider list";
        return Err(Error::not_found(format_args!("the provider {provider}")).hint(hint));
    }
    Ok(found)
}

pub async fn versions(_: &Ctx, infra: &Infra, provider: &Provider) -> Result<BTreeSet<String>> {
    Ok(packages(infra, provider).await?.into_iter().map(|it| it.version).collect())
}

pub async fn offers(ctx: &Ctx, infra: &Infra, provider: &Provider, version: &str) -> Result<Vec<Offer>> {
    let mut found = packages(infra, provider).await?;
    found.retain(|it| it.version == version);
    if found.is_empty() {
        return Err(Error::not_found(format_args!("version {} of {provider}", quoted(version))));
    }
    // Tasks of their own: what is not ready for this answer is ready for a later one.
    let hashing: Vec<_> = found.iter().map(|it| tokio::spawn(infra.providers.clone().hashes(it.clone()))).collect();
    let (deadline, mut offers) = (Instant::now() + WAIT_FOR_HASHES, Vec::new());
    for (package, hashing) in found.into_iter().zip(hashing) {
        let hashes = match timeout_at(deadline, hashing).await {
            Ok(Ok(Ok(hashes))) => hashes,
            Ok(Ok(Err(error))) => {
                tracing::warn!(%provider, version, package.platform, %error, "passed over an unreadable provider");
                continue;
            }
            Ok(Err(panic)) => return Err(Error::internal(panic)),
            Err(_) => Vec::new(),
        };
        let claim = [provider.to_string(), package.version.clone(), package.platform.clone()];
        offers.push(Offer { ticket: tickets::issue(ctx.kernel(), PURPOSE, &claim, TICKET_LIFE)?, package, hashes });
    }
    Ok(offers)
}

/// The zip file that a ticket stands for, and its size.
pub async fn archive(infra: &Infra, ticket: &str) -> Result<(tokio::fs::File, u64)> {
    let [provider, version, platform]: [String; 3] = tickets::redeem(&infra.kernel, PURPOSE, ticket)?;
    let found = packages(infra, &provider.parse()?).await?;
    let package = found.into_iter().find(|it| it.version == version && it.platform == platform);
    let package = package.ok_or_else(|| Error::not_found(format_args!("{provider} {version} for {platform}")))?;
    open(&infra.providers.clone().zip(package).await?).await
}

async fn open(path: &Path) -> Result<(tokio::fs::File, u64)> {
    let file = tokio::fs::File::open(path).await?;
    let size = file.metadata().await?.len();
    Ok((file, size))
}
