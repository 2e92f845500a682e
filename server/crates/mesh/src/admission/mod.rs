//! Judges each write of a VirtualService or a DestinationRule, against an inventory that a watch keeps.
//!
//! The watch lags, and an allowed write may still fail, so the webhook never assumes what became of one. It asks the
//! API server: first about the related writes that it has just allowed, and before a refusal about all that bears on it.

mod catch_up;
pub(crate) mod review;
mod watch;

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock, RwLockReadGuard},
    time::Duration,
};

use jiff::Timestamp;
use lockhouse_domain::{Error, Result};
use lockhouse_mesh_rules::{Finding, Inventory, Key, Kind, View, check};
use serde_json::Value;
use tokio::{sync::Semaphore, time::timeout};

use self::{catch_up::Allowed, review::Change};
use crate::{Cluster, Rulebook, custom::Custom};

/// Less than the ten seconds that an API server waits by default.
const WAIT_FOR_SYNC: Duration = Duration::from_secs(5);
const EVENTS_AT_ONCE: usize = 16;

pub struct Guard {
    cluster: Cluster,
    rulebook: Rulebook,
    inventory: RwLock<Inventory>,
    /// The kinds that have been listed, or found to be closed.
    synced: tokio::sync::watch::Sender<BTreeSet<Kind>>,
    /// Writes that the watch has yet to report.
    allowed: Mutex<HashMap<Key, Allowed>>,
    custom: tokio::sync::Mutex<Option<Custom>>,
    /// What has changed since `custom` was last told.
    untold: Mutex<BTreeSet<Key>>,
    events: Arc<Semaphore>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Guard {
    /// Fails if the policy's Rego does not compile.
    pub async fn new(cluster: Cluster, rulebook: Rulebook) -> Result<Self> {
        Ok(Self {
            custom: rulebook.custom().await?.into(),
            cluster,
            rulebook,
            inventory: RwLock::default(),
            synced: Default::default(),
            allowed: Mutex::default(),
            untold: Mutex::default(),
            events: Semaphore::new(EVENTS_AT_ONCE).into(),
        })
    }

    fn inventory(&self) -> RwLockReadGuard<'_, Inventory> {
        self.inventory.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn is_ready(&self) -> bool {
        self.synced.borrow().len() == watch::KINDS.len()
    }

    async fn until_ready(&self) {
        let _ = self.synced.subscribe().wait_for(|kinds| kinds.len() == watch::KINDS.len()).await;
    }

    /// Takes an `AdmissionReview` and gives one.
    pub async fn review(&self, review: Value) -> Result<Value> {
        let (uid, change) = review::read(review, &self.rulebook.policy)?;
        let Some(change) = change else { return Ok(review::answer(&uid, None, &[])) };
        if timeout(WAIT_FOR_SYNC, self.until_ready()).await.is_err() {
            return Err(
                Error::unavailable("the webhook has not yet read the cluster's objects").hint("try again shortly")
            );
        }
        let (findings, refusal) = match self.judge(&change).await {
            Ok((findings, caveat)) => {
                let refusal = review::refusal(&findings, caveat);
                (findings, refusal)
            }
            Err(error) => (Vec::new(), Some(format!("{error}. Tell the mesh's owners."))),
        };
        match &refusal {
            _ if change.is_dry_run => {}
            Some(message) => self.record(&change, &findings, message),
            None => self.remember(&change),
        }
        Ok(review::answer(&uid, refusal.as_deref(), &findings))
    }

    /// Also says why a refusal could not be checked against the API server.
    async fn judge(&self, change: &Change) -> Result<(Vec<Finding>, Option<String>)> {
        let fresh = self.recent_writes(change).await;
        let findings = self.introduced(change, &fresh).await?;
        if !findings.iter().any(|it| it.is_error() && it.depends_on_others()) {
            return Ok((findings, None));
        }
        match self.surroundings(change, &findings, fresh).await {
            Ok(Some(fresh)) => Ok((self.introduced(change, &fresh).await?, None)),
            Ok(None) => Ok((Vec::new(), None)),
            Err(cause) => Ok((findings, Some(cause))),
        }
    }

    /// Leaves out what the object's earlier version had too, so that one in breach can be mended a step at a time.
    async fn introduced(&self, change: &Change, fresh: &Inventory) -> Result<Vec<Finding>> {
        let (policy, [old, new]) = (&self.rulebook.policy, change.layers());
        let (mut found, mut earlier) = {
            let inventory = self.inventory();
            let (before, after) = (View(vec![&inventory, fresh, &old]), View(vec![&inventory, fresh, &new]));
            let may_change_labels = policy.may_change_labels(&change.user);
            (check(policy, &new, &after, Some(&before), may_change_labels), check(policy, &old, &before, None, false))
        };
        if change.new.is_some() && !policy.rego.is_empty() {
            // Taken out for the call, so that one that fails or is given up leaves no broken evaluator behind.
            let mut slot = self.custom.lock().await;
            let mut custom = self.up_to_date(slot.take()).await?;
            found.extend(custom.check(&new, &[fresh, &new]).await?);
            *slot = custom.check(&old, &[fresh, &old]).await.ok().map(|said| earlier.extend(said)).map(|()| custom);
        }
        let mut found = policy.settle(found, Timestamp::now());
        Finding::keep_new(&mut found, &policy.settle(earlier, Timestamp::now()));
        Ok(found)
    }

    async fn up_to_date(&self, custom: Option<Custom>) -> Result<Custom> {
        let mut untold = std::mem::take(&mut *locked(&self.untold));
        let mut custom = match custom {
            Some(custom) => custom,
            None => {
                untold = self.inventory().objects().map(|it| it.key.clone()).collect();
                self.rulebook.custom().await?.ok_or_else(|| Error::internal("the policy has no Rego"))?
            }
        };
        let edits = {
            let inventory = self.inventory();
            untold.into_iter().map(|key| (key.clone(), inventory.get(&key).cloned())).collect()
        };
        custom.store(edits).await?;
        Ok(custom)
    }

    fn record(&self, change: &Change, findings: &[Finding], message: &str) {
        let refusal = change.refused(findings, message);
        tracing::info!(object = %refusal.object, user = refusal.user, rules = refusal.rules, "refused a change");
        let (Ok(turn), cluster) = (self.events.clone().try_acquire_owned(), self.cluster.clone()) else { return };
        tokio::spawn(async move {
            if let Err(cause) = cluster.record(refusal).await {
                tracing::warn!(cause, "cannot record a refusal as an Event, so the portal will not show it");
            }
            drop(turn);
        });
    }
}
