//! `/healthz` and `/metrics`. Both are open, so neither names a service, a workspace or a person.

use std::time::Duration;

use axum::{
    extract::State,
    http::{StatusCode, header},
    response::IntoResponse,
};
use lockhouse_domain::Error;
use lockhouse_infra::runs;
use lockhouse_kernel::{jobs, sql};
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

use crate::{ApiError, App, Door, Routes};

const HEALTH_CHECK_LIMIT: Duration = Duration::from_secs(3);

type Labels = Vec<(&'static str, String)>;

pub struct Metrics {
    registry: Registry,
    requests: Family<Labels, Counter>,
    queries: Family<Labels, Counter>,
    latency: Family<Labels, Histogram, fn() -> Histogram>,
    runs: Family<Labels, Gauge>,
    jobs_due: Gauge,
    jobs_failing: Gauge,
}

impl Metrics {
    pub fn new() -> Self {
        let mut this = Self {
            registry: Registry::with_prefix("lockhouse"),
            requests: Family::default(),
            queries: Family::default(),
            latency: Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.001, 4.0, 8))),
            runs: Family::default(),
            jobs_due: Gauge::default(),
            jobs_failing: Gauge::default(),
        };
        let registry = &mut this.registry;
        registry.register("http_requests", "Requests answered", this.requests.clone());
        registry.register("http_request_duration_seconds", "Time until the answer began", this.latency.clone());
        registry.register("http_queries", "Database statements sent for requests", this.queries.clone());
        registry.register("runs", "Runs by status", this.runs.clone());
        registry.register("jobs_due", "Background jobs that are due or running", this.jobs_due.clone());
        registry.register(
            "jobs_failing",
            "Background jobs that have failed and are retried",
            this.jobs_failing.clone(),
        );
        this
    }

    /// `method` and `route` must come from fixed sets, or callers could grow the registry without end.
    pub fn count_request(&self, method: &str, route: &str, status: StatusCode, took: Duration, queries: u64) {
        let mut labels = vec![("method", method.to_owned()), ("route", route.to_owned())];
        self.latency.get_or_create(&labels).observe(took.as_secs_f64());
        self.queries.get_or_create(&labels).inc_by(queries);
        labels.push(("status", status.as_str().to_owned()));
        self.requests.get_or_create(&labels).inc();
    }
}

pub fn router() -> Routes {
    Routes::new().get("/healthz", health).get("/metrics", metrics).behind(Door::Open)
}

async fn health(State(app): State<App>) -> Result<&'static str, ApiError> {
    let probe = sql("SELECT id FROM data_keys").exists(app.kernel.db());
    let cause = match tokio::time::timeout(HEALTH_CHECK_LIMIT, probe).await {
        Ok(Ok(_)) => return Ok("ok\n"),
        Ok(Err(error)) => error.message,
        Err(_) => "no answer in time".to_owned(),
    };
    tracing::warn!(cause, "the health check failed");
    Err(Error::unavailable("the database does not answer").hint("see the server's log").into())
}

async fn metrics(State(app): State<App>) -> Result<impl IntoResponse, ApiError> {
    let metrics = app.metrics();
    let (due, failing) = jobs::counts(&app.kernel).await?;
    metrics.jobs_due.set(due);
    metrics.jobs_failing.set(failing);
    for (status, count) in runs::counts_by_status(&app.kernel).await? {
        metrics.runs.get_or_create(&vec![("status", status.to_string())]).set(count);
    }
    let mut text = String::new();
    encode(&mut text, &metrics.registry).map_err(Error::internal)?;
    Ok(([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text))
}
