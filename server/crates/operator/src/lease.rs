//! Leader election: of the operators in a namespace, the one that holds the Lease works.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use k8s_openapi::{api::coordination::v1::Lease, apimachinery::pkg::apis::meta::v1::MicroTime};
use kube::{Api, api::PostParams};
use lockhouse_domain::random_word;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use crate::trouble::{Result, Trouble};

/// The chart's Role names it too.
const NAME: &str = "lockhouse-operator";

pub struct Election {
    leases: Api<Lease>,
    identity: String,
    duration: Duration,
    /// The Lease's version and when it was first seen. Its age is taken from this clock, not from the holder's.
    seen: (Option<String>, Instant),
    /// Whether the last attempt got an answer.
    pub is_in_touch: Arc<AtomicBool>,
}

impl Election {
    pub fn new(leases: Api<Lease>, duration: Duration) -> Self {
        let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "operator".to_owned());
        let identity = format!("{host}_{}", random_word(8));
        Self { leases, identity, duration, seen: (None, Instant::now()), is_in_touch: Arc::default() }
    }

    /// Returns, once this process leads, when it asked.
    pub async fn win(&mut self) -> Instant {
        tracing::info!(identity = self.identity, "standing by for the Lease");
        loop {
            let asked = Instant::now();
            if self.ask(asked + self.duration / 2).await == Some(true) {
                tracing::info!(identity = self.identity, "leading");
                return asked;
            }
            sleep(self.duration / 8).await;
        }
    }

    /// Returns when the Lease is lost, or well before another could take it.
    pub async fn keep(&mut self, mut renewed: Instant) {
        loop {
            sleep(self.duration / 8).await;
            let (asked, deadline) = (Instant::now(), renewed + self.duration * 2 / 3);
            match self.ask(deadline).await {
                Some(true) => renewed = asked,
                None if Instant::now() < deadline => {}
                _ => return tracing::warn!("no longer leading"),
            }
        }
    }

    /// Lets the next leader start at once.
    pub async fn resign(&self) {
        let release = async {
            let mut lease = self.leases.get(NAME).await.ok()?;
            let spec = lease.spec.as_mut()?;
            spec.holder_identity.take().filter(|holder| *holder == self.identity)?;
            self.leases.replace(NAME, &PostParams::default(), &lease).await.ok()
        };
        let _ = timeout(Duration::from_secs(5), release).await;
    }

    /// `None` if there is no answer.
    async fn ask(&mut self, deadline: Instant) -> Option<bool> {
        let late = |_| Err(Trouble::new(Trouble::UNAVAILABLE, "Kubernetes did not answer in time"));
        let answer = timeout_at(deadline, self.claim()).await.unwrap_or_else(late);
        let is_answered = answer.as_ref().err().is_none_or(|trouble| trouble.reason == Trouble::OUTRUN);
        self.is_in_touch.store(is_answered, Ordering::Relaxed);
        if let Some(trouble) = answer.as_ref().err().filter(|_| !is_answered) {
            tracing::warn!(cause = trouble.message, "cannot claim the Lease {NAME}");
        }
        answer.ok()
    }

    async fn claim(&mut self) -> Result<bool> {
        let found = self.leases.get_opt(NAME).await?;
        let (exists, mut lease) = (found.is_some(), found.unwrap_or_default());
        if self.seen.0 != lease.metadata.resource_version {
            self.seen = (lease.metadata.resource_version.clone(), Instant::now());
        }
        let (spec, now) = (lease.spec.get_or_insert_default(), MicroTime(jiff::Timestamp::now()));
        let holder = spec.holder_identity.clone().unwrap_or_default();
        if holder != self.identity {
            let term = Duration::from_secs(spec.lease_duration_seconds.unwrap_or(0).unsigned_abs().into());
            if !holder.is_empty() && self.seen.1.elapsed() < term {
                return Ok(false);
            }
            (spec.holder_identity, spec.acquire_time) = (Some(self.identity.clone()), Some(now.clone()));
            spec.lease_transitions = Some(spec.lease_transitions.map_or(0, |count| count.saturating_add(1)));
        }
        spec.lease_duration_seconds = Some(self.duration.as_secs().try_into().unwrap_or(i32::MAX));
        spec.renew_time = Some(now);
        lease.metadata.name = Some(NAME.to_owned());
        match exists {
            true => self.leases.replace(NAME, &PostParams::default(), &lease).await?,
            false => self.leases.create(&PostParams::default(), &lease).await?,
        };
        Ok(true)
    }
}
