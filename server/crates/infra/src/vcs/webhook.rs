//! The webhook: registering it on a repository, and receiving its calls.

use hmac::{Hmac, KeyInit, Mac};
use lockhouse_domain::{Error, Period, Result, Secret, same_bytes};
use lockhouse_kernel::{Ctx, config::ForgeKind, sql};
use serde_json::Value;
use sha2::Sha256;

use super::{
    forges::Host,
    repositories::{self, Repository},
};
use crate::{Infra, registry};

/// The repository's id follows.
pub const HOOK_PATH: &str = "/hooks/forges";
const CHECKED_EVERY: Period = Period::hours(1);

fn is_signed<'a>(kind: ForgeKind, secret: &Secret, header: impl Fn(&str) -> Option<&'a str>, body: &[u8]) -> bool {
    let mac = Hmac::<Sha256>::new_from_slice(secret.expose().as_bytes()).expect("HMAC takes a key of any length");
    let digest = hex::encode(mac.chain_update(body).finalize().into_bytes());
    let (name, expected) = match kind {
        ForgeKind::GitHub => ("x-hub-signature-256", format!("sha256={digest}")),
        ForgeKind::Gitea => ("x-gitea-signature", digest),
        ForgeKind::GitLab => ("x-gitlab-token", secret.expose().to_owned()),
    };
    header(name).is_some_and(|given| same_bytes(given.as_bytes(), expected.as_bytes()))
}

/// Stores that the repository needs a look, and does nothing more.
pub async fn receive<'a>(infra: &Infra, id: &str, header: impl Fn(&str) -> Option<&'a str>, body: &[u8]) -> Result<()> {
    let (kernel, unsigned) =
        (&infra.kernel, || Error::unauthenticated("this call does not carry the webhook's signature"));
    let repository =
        repositories::find(kernel.db(), &id.parse().map_err(|_| unsigned())?).await?.ok_or_else(unsigned)?;
    let kind = infra.forges.find(&repository.address).ok_or_else(unsigned)?.forge.config.kind;
    if !is_signed(kind, &repository.secret(kernel.vault())?, header, body) {
        return Err(unsigned());
    }
    let event: Value = serde_json::from_slice(body).unwrap_or_default();
    let mut tx = Ctx::system(kernel, None).begin().await?;
    // A forge keeps times to the second, so a comment may leave its pull request looking unchanged.
    if let Some(number) = event["issue"]["number"].as_i64().or(event["merge_request"]["iid"].as_i64()) {
        let query = sql("UPDATE pull_requests SET comments_as_of = NULL WHERE repository_id = $1 AND number = $2");
        query.bind(&repository.id).bind(number).execute(&mut tx).await?;
    }
    if event["ref"].as_str().is_some_and(|reference| reference.starts_with("refs/tags/")) {
        registry::tag_pushed(&mut tx, &infra.forges, &repository.address).await?;
    }
    repositories::look_by(&mut tx, &repository.id, kernel.now()).await?;
    tx.commit_bookkeeping().await
}

/// Says whether the webhook is there.
pub(super) async fn keep_registered(infra: &Infra, repository: &Repository, host: &dyn Host) -> Result<bool> {
    let (kernel, url) = (&infra.kernel, format!("{}{HOOK_PATH}/{}", infra.public_url, repository.id));
    let wait = if repository.hook_error.is_some() { Period::minutes(5) } else { CHECKED_EVERY };
    if repository.hook_checked_at.is_some_and(|at| kernel.now() < at + wait) {
        return Ok(repository.hook_error.is_none());
    }
    let registered = async {
        match remove_others(repository, host, &url).await? {
            true => Ok(()),
            false => host.add_hook(&url, &repository.secret(kernel.vault())?).await,
        }
    };
    let error = registered.await.err().map(|error: Error| error.message);
    let note = sql("UPDATE repositories SET hook_checked_at = $1, hook_error = $2 WHERE id = $3");
    note.bind(kernel.now()).bind(&error).bind(&repository.id).execute(kernel.db()).await?;
    Ok(error.is_none())
}

/// Removes this repository's webhooks that lead anywhere but to `kept`. Says whether one leads there.
pub(super) async fn remove_others(repository: &Repository, host: &dyn Host, kept: &str) -> Result<bool> {
    let hooks = host.hooks().await?;
    for (id, _) in hooks.iter().filter(|(_, url)| url != kept && url.ends_with(repository.id.as_str())) {
        host.remove_hook(*id).await?;
    }
    Ok(hooks.iter().any(|(_, url)| url == kept))
}
