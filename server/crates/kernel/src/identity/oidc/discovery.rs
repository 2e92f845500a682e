//! The provider's endpoints and signing keys, read when first needed and kept fresh.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

use lockhouse_domain::{Error, Period, Result, Time};
use openidconnect::{IssuerUrl, core::CoreProviderMetadata};
use tokio::sync::Mutex;

use super::http::{Http, causes};
use crate::Clock;

const FRESH_FOR: Period = Period::hours(1);
/// While the provider cannot be read. Beyond this, a withdrawn key would be trusted for too long.
const USABLE_FOR: Period = Period::hours(24);
const BETWEEN_READS_FOR_AN_UNKNOWN_KEY: Period = Period::minutes(5);

pub struct Discovery {
    issuer: IssuerUrl,
    http: Http,
    clock: Clock,
    cache: Mutex<Cache>,
    /// Counts finished reads, so that those who waited for one share its outcome.
    reads: AtomicU64,
}

#[derive(Default)]
struct Cache {
    last_good: Option<(Arc<CoreProviderMetadata>, Time)>,
    last_failure: String,
    unknown_key_at: Option<Time>,
}

impl Discovery {
    pub fn new(issuer: &str, http: Http, clock: Clock) -> Result<Self> {
        let issuer = IssuerUrl::new(issuer.to_owned()).map_err(|_| Error::invalid("oidc.issuer", "is not a URL"))?;
        Ok(Self { issuer, http, clock, cache: Mutex::default(), reads: AtomicU64::default() })
    }

    pub async fn current(&self) -> Result<Arc<CoreProviderMetadata>> {
        let reads_before = self.reads.load(Ordering::Relaxed);
        let mut cache = self.cache.lock().await;
        if self.younger_than(FRESH_FOR, &cache).is_none() && self.reads.load(Ordering::Relaxed) == reads_before {
            self.read(&mut cache).await;
            self.reads.fetch_add(1, Ordering::Relaxed);
        }
        self.usable(&cache)
    }

    /// Reads the keys again, unless an unknown key has caused that recently.
    pub async fn after_unknown_key(&self) -> Result<Arc<CoreProviderMetadata>> {
        let mut cache = self.cache.lock().await;
        if cache.unknown_key_at.is_none_or(|at| at + BETWEEN_READS_FOR_AN_UNKNOWN_KEY <= self.clock.now()) {
            cache.unknown_key_at = Some(self.clock.now());
            self.read(&mut cache).await;
            self.reads.fetch_add(1, Ordering::Relaxed);
        }
        self.usable(&cache)
    }

    /// Whether it can be read at this moment.
    pub async fn try_out(&self) -> Result<()> {
        let mut fresh = Cache::default();
        self.read(&mut fresh).await;
        self.usable(&fresh).map(drop)
    }

    async fn read(&self, cache: &mut Cache) {
        match CoreProviderMetadata::discover_async(self.issuer.clone(), &self.http).await {
            Ok(metadata) => cache.last_good = Some((metadata.into(), self.clock.now())),
            Err(error) => {
                cache.last_failure = causes(&error);
                tracing::warn!(cause = cache.last_failure, "cannot read the identity provider's configuration");
            }
        }
    }

    fn younger_than(&self, age: Period, cache: &Cache) -> Option<Arc<CoreProviderMetadata>> {
        let (metadata, read_at) = cache.last_good.as_ref()?;
        (self.clock.now() < *read_at + age).then(|| metadata.clone())
    }

    fn usable(&self, cache: &Cache) -> Result<Arc<CoreProviderMetadata>> {
        self.younger_than(USABLE_FOR, cache).ok_or_else(|| {
            Error::unavailable(format!("cannot read the identity provider {}: {}", *self.issuer, cache.last_failure))
                .hint("try again, or use a local account; an admin should check oidc.issuer")
        })
    }
}
