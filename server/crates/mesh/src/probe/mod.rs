//! Light, continuous traffic through the mesh, with its results on `/metrics`.

mod call;
mod scenario;

use std::{
    collections::HashMap,
    net::{IpAddr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use futures_util::future::{join_all, ready};
use http::{Request, StatusCode};
use hyper::body::Incoming;
use prometheus_client::{
    encoding::text::encode,
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};
pub use scenario::Scenario;
use serde::Serialize;
use tokio::{
    net::{TcpListener, lookup_host},
    time::{Instant, MissedTickBehavior, interval, timeout},
};

use crate::listen;

const MOST_ADDRESSES: usize = 100;

pub struct Prober {
    pub scenarios: Vec<Scenario>,
    /// Hosts whose addresses are given, and not looked up.
    pub known_hosts: HashMap<String, Vec<IpAddr>>,
    pub interval: Duration,
    pub timeout: Duration,
}

#[derive(Debug, Serialize)]
pub struct Attempt {
    pub scenario: String,
    /// Set for a headless service.
    pub address: Option<SocketAddr>,
    pub seconds: f64,
    pub error: Option<String>,
}

type Labels = Vec<(&'static str, String)>;

#[derive(Clone)]
struct Metrics {
    requests: Family<Labels, Counter>,
    durations: Family<Labels, Histogram, fn() -> Histogram>,
    addresses: Family<Labels, Gauge>,
}

impl Prober {
    async fn addresses(&self, Scenario { host, port, .. }: &Scenario) -> Result<Vec<SocketAddr>, String> {
        if let Some(known) = self.known_hosts.get(host) {
            return Ok(known.iter().map(|address| SocketAddr::new(*address, *port)).collect());
        }
        let found = timeout(self.timeout, lookup_host((host.as_str(), *port))).await;
        let found = found.map_err(|_| format!("{host} was not resolved in time"))?;
        Ok(found.map_err(|cause| format!("{host}: {cause}"))?.take(MOST_ADDRESSES).collect())
    }

    async fn attempt(&self, scenario: &Scenario, addresses: &[SocketAddr]) -> Attempt {
        let started = Instant::now();
        let error = match timeout(self.timeout, call::call(scenario, addresses)).await {
            Ok(outcome) => outcome.err().map(|cause| cause.to_string()),
            Err(_) => Some("no answer in time".to_owned()),
        };
        let address = addresses.first().copied().filter(|_| scenario.is_headless);
        Attempt { scenario: scenario.name.clone(), address, seconds: started.elapsed().as_secs_f64(), error }
    }

    /// The name is resolved each time, since a headless service's addresses are its pods'.
    async fn round(&self, scenario: &Scenario) -> Vec<Attempt> {
        match self.addresses(scenario).await {
            Ok(all) if scenario.is_headless => join_all(all.chunks(1).map(|one| self.attempt(scenario, one))).await,
            Ok(all) => vec![self.attempt(scenario, &all).await],
            Err(cause) => {
                vec![Attempt { scenario: scenario.name.clone(), address: None, seconds: 0.0, error: Some(cause) }]
            }
        }
    }

    /// One round of every scenario.
    pub async fn once(&self) -> Vec<Attempt> {
        join_all(self.scenarios.iter().map(|it| self.round(it))).await.into_iter().flatten().collect()
    }

    /// Never returns.
    pub async fn run(&self, listener: TcpListener) {
        let metrics = Metrics {
            requests: Family::default(),
            durations: Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.0005, 2.0, 14))),
            addresses: Family::default(),
        };
        let mut registry = Registry::with_prefix("lockhouse_mesh_probe");
        registry.register("requests", "Requests sent, by their result", metrics.requests.clone());
        registry.register(
            "duration_seconds",
            "Time of a request that succeeded, connecting included",
            metrics.durations.clone(),
        );
        registry.register("addresses", "Addresses of a headless service in the last round", metrics.addresses.clone());
        let registry = Arc::new(registry);
        let answer = move |request: Request<Incoming>| {
            let mut page = String::new();
            ready(Ok(match request.uri().path() {
                "/metrics" if encode(&mut page, &registry).is_ok() => {
                    listen::text(StatusCode::OK, "application/openmetrics-text; version=1.0.0; charset=utf-8", page)
                }
                "/healthz" => listen::text(StatusCode::OK, "text/plain", "ok\n".to_owned()),
                _ => listen::text(StatusCode::NOT_FOUND, "text/plain", "see /metrics\n".to_owned()),
            }))
        };
        tokio::join!(
            join_all(self.scenarios.iter().map(|it| self.repeat(it, &metrics))),
            listen::serve(listener, answer)
        );
    }

    async fn repeat(&self, scenario: &Scenario, metrics: &Metrics) {
        let named = vec![("scenario", scenario.name.clone())];
        // Both exist from the start: a series that appears with its first failure would not show that as an increase.
        let [ok, failed] = ["ok", "failed"].map(|result| {
            metrics.requests.get_or_create(&[&named[..], &[("result", result.to_owned())]].concat()).clone()
        });
        let durations = metrics.durations.get_or_create(&named).clone();
        let (mut ticks, mut was_failing) = (interval(self.interval), false);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            ticks.tick().await;
            let attempts = self.round(scenario).await;
            for attempt in &attempts {
                if attempt.error.is_none() {
                    durations.observe(attempt.seconds);
                }
                if attempt.error.is_none() { &ok } else { &failed }.inc();
            }
            if scenario.is_headless {
                metrics.addresses.get_or_create(&named).set(attempts.iter().flat_map(|it| it.address).count() as i64);
            }
            let failure = attempts.iter().find(|it| it.error.is_some());
            match failure {
                Some(it) if !was_failing => {
                    tracing::warn!(scenario = it.scenario, address = ?it.address, error = it.error, "a scenario is failing")
                }
                None if was_failing => tracing::info!(scenario = scenario.name, "a scenario works again"),
                _ => {}
            }
            was_failing = failure.is_some();
        }
    }
}
