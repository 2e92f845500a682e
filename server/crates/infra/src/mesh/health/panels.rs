//! The charts of a mesh's health. The Grafana dashboards in `deploy/monitoring` have the same queries.

use lockhouse_domain::word_enum;

word_enum! {
    pub enum Group {
        Probes = "probes",
        ControlPlane = "control_plane",
        Sidecars = "sidecars",
    }
}

word_enum! {
    pub enum Unit {
        /// From 0 to 1.
        Ratio = "ratio",
        Seconds = "seconds",
        Cores = "cores",
        Bytes = "bytes",
        PerSecond = "per_second",
        Count = "count",
    }
}

#[derive(Debug)]
pub struct Panel {
    pub group: Group,
    pub title: &'static str,
    pub unit: Unit,
    /// With Grafana's name for the window of a rate.
    pub query: &'static str,
}

impl Panel {
    /// It picks outliers, which are drawn as a heat map.
    pub fn is_heat_map(&self) -> bool {
        self.query.starts_with("topk(")
    }
}

const fn panel(group: Group, title: &'static str, unit: Unit, query: &'static str) -> Panel {
    Panel { group, title, unit, query }
}

/// A request is counted by its sender alone. Counters of errors are absent until the first, so each stands in as 0, but
/// only beside a series that proves that its source is scraped.
pub const PANELS: &[Panel] = &[
    panel(
        Group::Probes,
        "Success rate",
        Unit::Ratio,
        r#"sum by (scenario) (rate(lockhouse_mesh_probe_requests_total{result="ok"}[$__rate_interval])) / sum by (scenario) (rate(lockhouse_mesh_probe_requests_total[$__rate_interval]))"#,
    ),
    panel(
        Group::Probes,
        "Latency, p99",
        Unit::Seconds,
        "histogram_quantile(0.99, sum by (scenario, le) (rate(lockhouse_mesh_probe_duration_seconds_bucket[$__rate_interval])))",
    ),
    panel(
        Group::ControlPlane,
        "CPU of istiod",
        Unit::Cores,
        r#"sum by (pod) (rate(container_cpu_usage_seconds_total{container="discovery"}[$__rate_interval]))"#,
    ),
    panel(
        Group::ControlPlane,
        "Memory of istiod",
        Unit::Bytes,
        r#"sum by (pod) (container_memory_working_set_bytes{container="discovery"})"#,
    ),
    panel(
        Group::ControlPlane,
        "Goroutines",
        Unit::Count,
        r#"sum by (instance) (go_goroutines and on (job, instance) istio_build{component="pilot"})"#,
    ),
    panel(
        Group::ControlPlane,
        "Wait in the push queue, p99",
        Unit::Seconds,
        "histogram_quantile(0.99, sum by (le) (rate(pilot_proxy_queue_time_bucket[$__rate_interval])))",
    ),
    panel(
        Group::ControlPlane,
        "Pushes",
        Unit::PerSecond,
        r#"sum by (type) (rate(pilot_xds_pushes{type!~".*_senderr"}[$__rate_interval]))"#,
    ),
    panel(
        Group::ControlPlane,
        "Push errors",
        Unit::PerSecond,
        r#"(sum(rate(pilot_xds_pushes{type=~".*_senderr"}[$__rate_interval])) or 0 * sum(pilot_xds)) + (sum(rate(pilot_total_xds_rejects[$__rate_interval])) or vector(0)) + (sum(rate(pilot_total_xds_internal_errors[$__rate_interval])) or vector(0))"#,
    ),
    panel(
        Group::ControlPlane,
        "Time until a proxy has a change, p99",
        Unit::Seconds,
        "histogram_quantile(0.99, sum by (le) (rate(pilot_proxy_convergence_time_bucket[$__rate_interval])))",
    ),
    panel(Group::Sidecars, "Connected proxies", Unit::Count, "sum(pilot_xds)"),
    panel(
        Group::Sidecars,
        "Average CPU",
        Unit::Cores,
        r#"avg(rate(container_cpu_usage_seconds_total{container="istio-proxy"}[$__rate_interval]))"#,
    ),
    panel(
        Group::Sidecars,
        "Average memory",
        Unit::Bytes,
        r#"avg(container_memory_working_set_bytes{container="istio-proxy"})"#,
    ),
    panel(
        Group::Sidecars,
        "Time throttled",
        Unit::Ratio,
        r#"sum(rate(container_cpu_cfs_throttled_periods_total{container="istio-proxy"}[$__rate_interval])) / sum(rate(container_cpu_cfs_periods_total{container="istio-proxy"}[$__rate_interval]))"#,
    ),
    panel(
        Group::Sidecars,
        "Requests",
        Unit::PerSecond,
        r#"sum(rate(istio_requests_total{reporter=~"source|waypoint"}[$__rate_interval]))"#,
    ),
    panel(
        Group::Sidecars,
        "Failed requests",
        Unit::Ratio,
        r#"(sum(rate(istio_requests_total{reporter=~"source|waypoint", response_code=~"5..|0"}[$__rate_interval]) or rate(istio_requests_total{reporter=~"source|waypoint", grpc_response_status=~"2|4|12|13|14|15"}[$__rate_interval])) or vector(0)) / sum(rate(istio_requests_total{reporter=~"source|waypoint"}[$__rate_interval]))"#,
    ),
    panel(
        Group::Sidecars,
        "Request duration, p99",
        Unit::Seconds,
        r#"histogram_quantile(0.99, sum by (le) (rate(istio_request_duration_milliseconds_bucket{reporter=~"source|waypoint"}[$__rate_interval]))) / 1000"#,
    ),
    panel(
        Group::Sidecars,
        "Sidecars with the most CPU",
        Unit::Cores,
        r#"topk(12, sum by (namespace, pod) (rate(container_cpu_usage_seconds_total{container="istio-proxy"}[$__rate_interval])))"#,
    ),
    panel(
        Group::Sidecars,
        "Sidecars with the most memory",
        Unit::Bytes,
        r#"topk(12, sum by (namespace, pod) (container_memory_working_set_bytes{container="istio-proxy"}))"#,
    ),
];
