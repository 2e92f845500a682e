//! Makes each mirror hold what the database says: the contracts, and a lock for each service that reads one.

use std::collections::{BTreeMap, HashMap};

use lockhouse_domain::Result;
use lockhouse_kernel::{Ctx, Kernel, jobs::Job, sql};
use serde::{Deserialize, Serialize};

use super::{LOCK, is_copied, own_entries, remote::Remote};
use crate::contracts::{Contract, Holder, store};

#[derive(Serialize, Deserialize)]
pub(in crate::contracts) struct Refresh {
    pub mirror: String,
}

impl Job for Refresh {
    const KIND: &'static str = "contracts.mirror";

    fn lane(&self) -> Option<String> {
        Some(format!("mirror:{}", self.mirror))
    }
}

enum Entry {
    Document(Box<Contract>),
    Lock(String),
}

impl Entry {
    /// Changes when the entry must be written again.
    fn stamp(&self) -> String {
        match self {
            Self::Document(contract) => format!("{} {}", contract.id, contract.value_version),
            Self::Lock(_) => "lock".to_owned(),
        }
    }
}

pub(in crate::contracts) async fn copy(ctx: Ctx, job: Refresh) -> Result<()> {
    let kernel = ctx.kernel();
    let Some(config) = kernel.config().contract_mirrors.iter().find(|it| it.name == job.mirror) else { return Ok(()) };
    let remote = Remote::new(config);
    let (wanted, own) = (wanted(kernel, &remote).await?, own_entries(kernel, &remote).await?);
    let present = remote.list(None).await?;

    // One entry that cannot be written must not hold up the others.
    let mut outcome = Ok(());
    for (path, entry) in &wanted {
        outcome = outcome.and(match (present.contains(path), own.get(path), entry) {
            (true, None, Entry::Lock(_)) => Ok(()),
            (true, None, Entry::Document(_)) => Err(remote.problem(&format!("somebody else has written {path} there"))),
            (true, Some(stamp), _) if *stamp == entry.stamp() => Ok(()),
            _ => write(kernel, &remote, path, entry).await,
        });
    }
    for path in own.keys().filter(|path| !wanted.contains_key(*path)) {
        remote.remove(path).await?;
        record(kernel, &remote, path, None).await?;
    }
    outcome
}

async fn wanted(kernel: &Kernel, remote: &Remote<'_>) -> Result<BTreeMap<String, Entry>> {
    let config = remote.config;
    let query = store::select_where().push_bind(" contract.environment = ", &config.environment);
    let query = query.push_bind(" AND contract.fabric = ", config.fabric.as_deref().unwrap_or_default());
    let mut contracts: Vec<Contract> = query.all(kernel.db()).await?;
    contracts.retain(|it| is_copied(config, it.is_sensitive, it.allowed().is_some()));

    let names: HashMap<_, _> = contracts.iter().map(|it| (it.id.clone(), it.name.clone())).collect();
    let holders: Vec<Holder> = store::holders_where().push(" TRUE").all(kernel.db()).await?;
    let locks = holders.iter().filter_map(|it| {
        Some((format!("{}/{}{LOCK}", names.get(&it.contract_id)?, it.service), Entry::Lock(it.service.to_string())))
    });
    Ok(locks.chain(contracts.into_iter().map(|it| (it.name.clone(), Entry::Document(Box::new(it))))).collect())
}

async fn write(kernel: &Kernel, remote: &Remote<'_>, path: &str, entry: &Entry) -> Result<()> {
    let text = match entry {
        Entry::Lock(service) => remote.lock_text(service),
        Entry::Document(contract) => match store::content(kernel, contract, contract.version).await? {
            Some(content) => content.value.to_string(),
            None => return Ok(()),
        },
    };
    // Recorded first, so that a lock of our own is never taken for an outsider's.
    record(kernel, remote, path, Some("")).await?;
    remote.put(path, text).await?;
    record(kernel, remote, path, Some(&entry.stamp())).await
}

async fn record(kernel: &Kernel, remote: &Remote<'_>, path: &str, stamp: Option<&str>) -> Result<()> {
    let mut tx = Ctx::system(kernel, None).begin().await?;
    let delete = sql("DELETE FROM mirrored_entries WHERE mirror = $1 AND path = $2");
    delete.bind(remote.identity()).bind(path).execute(&mut tx).await?;
    if let Some(stamp) = stamp {
        let insert = sql("INSERT INTO mirrored_entries (mirror, path, stamp) VALUES ($1, $2, $3)");
        insert.bind(remote.identity()).bind(path).bind(stamp).execute(&mut tx).await?;
    }
    tx.commit_bookkeeping().await
}
