//! Removes what has expired, by the end times on the targets themselves. It runs apart from the server.

use std::{collections::BTreeSet, time::Duration};

use lockhouse_domain::{Result, Time};
use lockhouse_kernel::{Config, db::Db};
use serde::Serialize;
use tokio::time::{sleep, timeout};

use crate::{
    grants,
    targets::{Entry, Fault, Target, Targets},
};

const LONGEST_SWEEP: Duration = Duration::from_secs(120);
/// Lets a server that is running remove an entry itself, or write the extension that it has just given.
const HEAD_START: Duration = Duration::from_secs(3);

pub struct Sweeper {
    targets: Targets,
    db: Option<Db>,
    unswept: Vec<String>,
    /// Targets that cannot say where they hold anything.
    needs_scopes: Vec<String>,
}

#[derive(Debug, Default, Serialize)]
pub struct Sweep {
    pub removed: Vec<Removed>,
    pub problems: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Removed {
    pub target: String,
    pub scope: Option<String>,
    pub name: String,
    pub expired_at: Time,
}

impl Sweeper {
    /// The database tells this installation's bindings from others', and says which projects to look in.
    pub async fn new(config: &Config, db: Option<Db>) -> Result<Self> {
        let Some(db) = db else { return Ok(Self::without_database(config)) };
        Ok(Self {
            unswept: Vec::new(),
            needs_scopes: Vec::new(),
            targets: Targets::new(config, &db).await?,
            db: Some(db),
        })
    }

    pub fn without_database(config: &Config) -> Self {
        let targets = Targets::without_database(config);
        let unswept =
            config.targets.iter().filter(|target| targets.get(&target.name).is_err()).map(|target| target.name.clone());
        let needs_scopes = config
            .targets
            .iter()
            .filter(|target| target.kind == lockhouse_kernel::config::TargetKind::Gcp)
            .map(|target| target.name.clone());
        Self { needs_scopes: needs_scopes.collect(), unswept: unswept.collect(), targets, db: None }
    }

    /// `scopes` are more places to look in, for an account that cannot list everywhere.
    pub async fn sweep(&self, now: Time, scopes: &BTreeSet<String>) -> Sweep {
        let needs_database =
            |name| format!("{name} cannot be swept without Lockhouse's database: give --data-dir, or database_url");
        let mut sweep = Sweep { problems: self.unswept.iter().map(needs_database).collect(), ..Sweep::default() };
        for (name, target) in self.targets.iter() {
            let mut scopes = scopes.clone();
            if let Some(db) = &self.db {
                // A database that is down must not keep the other targets from being swept.
                scopes.extend(grants::scopes_ever_used(db, name).await.unwrap_or_default());
            }
            if scopes.is_empty() && self.needs_scopes.contains(name) {
                sweep
                    .problems
                    .push(format!("{name} was not swept: name its projects with --scope, or give the database"));
            }
            let swept = timeout(LONGEST_SWEEP, sweep.of_target(name, target, &scopes, now)).await;
            match swept {
                Ok(Ok(())) => {}
                Ok(Err(fault)) => sweep.problems.push(fault.cause),
                Err(_) => sweep.problems.push(format!("{name} was not swept to the end in 2 minutes")),
            }
        }
        sweep
    }
}

impl Sweep {
    async fn of_target(
        &mut self,
        name: &str,
        target: &dyn Target,
        scopes: &BTreeSet<String>,
        now: Time,
    ) -> Result<(), Fault> {
        let expiry = |entry: &Entry| entry.expires_at.filter(|end| *end <= now);
        let mut unseen = Vec::new();
        let mut entries = target.list(scopes, &mut unseen).await?;
        self.problems.extend(unseen.into_iter().map(|fault| fault.cause));
        if entries.iter().filter_map(expiry).any(|end| now.since(end) < HEAD_START) {
            sleep(HEAD_START).await;
            entries = target.list(scopes, &mut Vec::new()).await?;
        }
        for entry in entries {
            let Some(expired_at) = expiry(&entry) else { continue };
            match target.remove_entry(&entry).await {
                Ok(()) => self.removed.push(Removed {
                    target: name.to_owned(),
                    scope: entry.scope,
                    name: entry.name,
                    expired_at,
                }),
                Err(fault) if fault.is_unfinished => {}
                Err(fault) => self.problems.push(fault.cause),
            }
        }
        Ok(())
    }
}
