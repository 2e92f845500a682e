//! Copies of contracts in SSM Parameter Store or S3, and the locks that outside readers leave beside them.

mod copying;
mod remote;

use std::collections::{BTreeSet, HashMap};

pub(super) use copying::copy;
use lockhouse_domain::{Result, text::shortened};
use lockhouse_kernel::{
    Config, Ctx, Json, Kernel, Tx,
    config::{ContractMirror, MirrorKind},
    sql,
};

use self::{copying::Refresh, remote::Remote};
use super::{Contract, assessment::Update, model::allowed, store};
use crate::workspaces::Workspace;

const LOCK: &str = ".lock";
const LARGEST_PARAMETER: usize = 8 << 10;

fn covering<'a>(
    config: &'a Config,
    environment: &'a str,
    fabric: &'a str,
) -> impl Iterator<Item = &'a ContractMirror> + Send {
    let all = config.contract_mirrors.iter();
    all.filter(move |it| it.environment == environment && it.fabric.as_deref().unwrap_or_default() == fabric)
}

fn is_copied(mirror: &ContractMirror, is_sensitive: bool, is_restricted: bool) -> bool {
    !is_sensitive && (mirror.include_restricted || !is_restricted)
}

/// A mirror that kept an old value would mislead its readers, so a value that it cannot take is not published.
pub(super) fn misfit(config: &Config, workspace: &Workspace, Update { offer, output, .. }: &Update) -> Option<String> {
    let is_restricted = allowed(&workspace.service, offer.readers.as_deref(), output.is_sensitive).is_some();
    let mirror = covering(config, &workspace.environment, store::fabric_of(workspace))
        .find(|it| it.kind == MirrorKind::Ssm && is_copied(it, output.is_sensitive, is_restricted))?;
    (output.value.to_string().len() > LARGEST_PARAMETER)
        .then(|| format!("{} is larger than the 8 KiB that the mirror {} can hold", offer.name, mirror.name))
}

/// Call it in each commit that changes a contract or a lock.
pub(super) async fn refresh(tx: &mut Tx) -> Result<()> {
    let kernel = tx.ctx().kernel().clone();
    for mirror in &kernel.config().contract_mirrors {
        tx.enqueue(&Refresh { mirror: mirror.name.clone() }).await?;
    }
    Ok(())
}

/// At start-up: fills the mirrors that are new, and forgets the locks in those that are gone.
pub(crate) async fn reconcile(kernel: &Kernel) -> Result<()> {
    let mut stranded: Vec<Contract> =
        store::select_where().push(" contract.outside_locks <> '[]'").all(kernel.db()).await?;
    stranded.retain(|it| covering(kernel.config(), &it.environment, &it.fabric).next().is_none());
    let mut tx = Ctx::system(kernel, None).begin().await?;
    for contract in &stranded {
        note_locks(&mut tx, contract, Vec::new()).await?;
    }
    refresh(&mut tx).await?;
    tx.commit_bookkeeping().await
}

/// Each path that Lockhouse has written, with its stamp.
async fn own_entries(kernel: &Kernel, remote: &Remote<'_>) -> Result<HashMap<String, String>> {
    let query = sql("SELECT path, stamp FROM mirrored_entries WHERE mirror = $1").bind(remote.identity());
    Ok(query.all(kernel.db()).await?.into_iter().collect())
}

/// Brings the outside locks on a workspace's contracts up to date. Call it outside a transaction.
pub(crate) async fn look_for_locks(kernel: &Kernel, workspace: &Workspace) -> Result<()> {
    let mirrors = covering(kernel.config(), &workspace.environment, store::fabric_of(workspace));
    let remotes: Vec<_> = mirrors.map(Remote::new).collect();
    if remotes.is_empty() {
        return Ok(());
    }
    for contract in store::published_by(kernel.db().into(), &workspace.id).await? {
        let mut names = BTreeSet::new();
        for remote in &remotes {
            names.extend(outside_locks(kernel, remote, &contract.name).await?);
        }
        if !names.iter().eq(contract.outside_locks.iter()) {
            let mut tx = Ctx::system(kernel, None).begin().await?;
            note_locks(&mut tx, &contract, names.into_iter().collect()).await?;
            tx.commit_bookkeeping().await?;
        }
    }
    Ok(())
}

async fn outside_locks(kernel: &Kernel, remote: &Remote<'_>, contract: &str) -> Result<Vec<String>> {
    // Read on both sides of the listing, since a lock of our own may come or go meanwhile.
    let mut own = own_entries(kernel, remote).await?;
    let present = remote.list(Some(contract)).await?;
    own.extend(own_entries(kernel, remote).await?);
    let holder = |path: &String| {
        let name = path.strip_prefix(contract)?.strip_prefix('/')?.strip_suffix(LOCK)?;
        Some(shortened(&name.replace(char::is_control, " "), 100))
    };
    Ok(present.iter().filter(|path| !own.contains_key(*path)).filter_map(holder).collect())
}

async fn note_locks(tx: &mut Tx, contract: &Contract, names: Vec<String>) -> Result<()> {
    let update = sql("UPDATE contracts SET outside_locks = $2 WHERE id = $1");
    update.bind(&contract.id).bind(Json(names)).execute(tx).await.map(drop)
}
