//! Real probes, a real Prometheus, and the files that are shipped for others.

use lockhouse_infra::mesh::health::PANELS;

use super::*;
use crate::harness::{Reply, client};

const MONITORING: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/deploy/monitoring");

/// Two scenarios, `http` and `grpc`, each with an echo server of its own.
pub(super) struct Probed {
    pub prometheus_url: String,
    pub grpc_echo: Daemon,
    pub grpc_address: String,
    pub probe: Daemon,
    pub dir: tempfile::TempDir,
    _others: [Daemon; 2],
}

impl Probed {
    pub async fn start() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let echo = || Daemon::listening(dir.path(), "mesh echo --listen 127.0.0.1:0");
        let ((http_echo, http), (grpc_echo, grpc_address)) = tokio::join!(echo(), echo());
        let line = format!(
            "mesh probe http=http://{http}/ grpc=grpc://{grpc_address} --listen 127.0.0.1:0 --rate 5 --timeout 30s"
        );
        let (probe, metrics) = Daemon::listening(dir.path(), &line).await;
        let scrape = format!(
            "scrape_configs: [{{job_name: probes, scrape_interval: 1s, static_configs: [{{targets: ['{metrics}']}}]}}]"
        );
        write(dir.path(), "prometheus.yml", &scrape);
        let address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let mut prometheus = Command::new("prometheus");
        prometheus.current_dir(&dir).arg(format!("--web.listen-address={address}")).kill_on_drop(true);
        prometheus.args(["--config.file=prometheus.yml", "--storage.tsdb.path=data"]);
        let _others = [http_echo, Daemon::spawn(prometheus, dir.path())];
        Self { prometheus_url: format!("http://{address}"), grpc_echo, grpc_address, probe, dir, _others }
    }
}

/// Waits until the scenarios, worst first, are as in `grpc failing, http healthy`.
pub(super) async fn until_scenarios(person: &Person, wanted: &str) -> Value {
    let look = || async {
        tokio::time::sleep(std::time::Duration::from_millis(500)).await;
        let health = person.get("/api/v1/meshes/prod/health?range=5m").await.ok();
        let all: Vec<_> = health["scenarios"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| format!("{} {}", text(&it["name"]), text(&it["status"])))
            .collect();
        (all.join(", ") == wanted).then_some(health)
    };
    eventually(wanted, look).await
}

#[tokio::test]
async fn each_address_of_a_headless_service_is_tried() {
    let dir = tempfile::tempdir().unwrap();
    let (_echo, address) = Daemon::listening(dir.path(), "mesh echo --listen 127.0.0.1:0").await;
    let port = address.rsplit(':').next().unwrap();
    let once = async |scenarios: String| {
        let line = format!("mesh probe --once --json --timeout 30s --resolve pods=127.0.0.2,127.0.0.1 {scenarios}");
        let output = run(command(dir.path()).args(line.split(' '))).await;
        (output.code, output.json().as_array().unwrap().iter().map(|it| it["error"].is_null()).collect::<Vec<_>>())
    };
    assert_eq!(once(format!("a=http://pods:{port}/ b=grpc://pods:{port}")).await, (0, vec![true, true]));
    assert_eq!(
        once(format!("a=headless+http://pods:{port} b=headless+grpc://pods:{port}")).await,
        (1, vec![false, true, false, true])
    );
    // gRPC's refusal comes with the HTTP status 200.
    assert_eq!(once(format!("a=grpc://{address}/no.Such")).await, (1, vec![false]));
    Reply::of(client().build().unwrap().get(format!("http://{address}/ping"))).await.shows(200, "GET /ping HTTP/1.1");
}

#[tokio::test]
async fn promtool_accepts_the_alerts_and_they_fire() {
    let dir = tempfile::tempdir().unwrap();
    let series = |scenario, result, values| json!({ "series": format!("lockhouse_mesh_probe_requests_total{{scenario=\"{scenario}\",result=\"{result}\"}}"), "values": values });
    let fires = |alert, scenario: &str, severity, summary: &str| {
        let fired = json!({ "exp_labels": { "scenario": scenario, "severity": severity }, "exp_annotations": { "summary": summary } });
        json!({ "eval_time": "20m", "alertname": alert, "exp_alerts": [fired] })
    };
    let test = json!({
        "interval": "1m",
        "input_series": [series("good", "ok", "0+60x20"), series("bad", "ok", "0+50x20"), series("bad", "failed", "0+10x20"), series("gone", "ok", "0+60x5")],
        "alert_rule_test": [
            fires("MeshProbeFailing", "bad", "critical", "Requests fail in the scenario bad"),
            fires("MeshProbeSilent", "gone", "warning", "The scenario gone has stopped reporting"),
        ],
    });
    write(
        dir.path(),
        "test.yaml",
        &json!({ "rule_files": [format!("{MONITORING}/alerts.yaml")], "tests": [test] }).to_string(),
    );
    run(Command::new("promtool").args(["check", "rules", "alerts.yaml"]).current_dir(MONITORING)).await.ok();
    run(Command::new("promtool").args(["test", "rules", "test.yaml"]).current_dir(&dir)).await.ok();
}

#[test]
fn grafana_draws_what_the_portal_draws() {
    let read = |name| {
        serde_json::from_str::<Value>(&fs::read_to_string(format!("{MONITORING}/grafana-{name}.json")).unwrap())
            .unwrap()
    };
    let dashboards = ["probes", "istio"].map(read);
    let panels = dashboards.iter().flat_map(|it| it["panels"].as_array().unwrap()).filter(|it| it["type"] != "row");
    let shipped: Vec<_> =
        panels.map(|it| (it["title"].as_str().unwrap(), it["targets"][0]["expr"].as_str().unwrap())).collect();
    assert_eq!(shipped, PANELS.iter().map(|it| (it.title, it.query)).collect::<Vec<_>>());
}

/// No Istio runs here, so its series are written out by their documented names.
#[tokio::test]
async fn each_query_on_istio_gives_its_figure() {
    let (sidecar, pilot) =
        (r#"{container="istio-proxy",namespace="n",pod="p"}"#, r#"{container="discovery",pod="istiod"}"#);
    let mut inputs = vec![
        (format!("container_cpu_usage_seconds_total{pilot}"), "0+30x9"),
        (format!("container_memory_working_set_bytes{pilot}"), "100+0x9"),
        (r#"go_goroutines{job="istiod",instance="a"}"#.to_owned(), "7+0x9"),
        (r#"go_goroutines{job="other",instance="b"}"#.to_owned(), "9+0x9"),
        (r#"istio_build{job="istiod",instance="a",component="pilot"}"#.to_owned(), "1+0x9"),
        (r#"pilot_xds_pushes{type="cds"}"#.to_owned(), "0+120x9"),
        ("pilot_xds".to_owned(), "12+0x9"),
        (format!("container_cpu_usage_seconds_total{sidecar}"), "0+15x9"),
        (format!("container_memory_working_set_bytes{sidecar}"), "50+0x9"),
        (format!("container_cpu_cfs_throttled_periods_total{sidecar}"), "0+60x9"),
        (format!("container_cpu_cfs_periods_total{sidecar}"), "0+240x9"),
        (r#"istio_requests_total{reporter="source",response_code="200"}"#.to_owned(), "0+120x9"),
        (
            r#"istio_requests_total{reporter="source",response_code="200",grpc_response_status="14"}"#.to_owned(),
            "0+60x9",
        ),
        (
            r#"istio_requests_total{reporter="source",response_code="503",grpc_response_status="14"}"#.to_owned(),
            "0+60x9",
        ),
        (r#"istio_requests_total{reporter="destination",response_code="200"}"#.to_owned(), "0+120x9"),
    ];
    for (name, bound) in [
        ("pilot_proxy_queue_time", "1"),
        ("pilot_proxy_convergence_time", "1"),
        ("istio_request_duration_milliseconds", "1000"),
    ] {
        inputs
            .extend([bound, "+Inf"].map(|le| (format!("{name}_bucket{{reporter=\"source\",le=\"{le}\"}}"), "0+60x9")));
    }
    let figures = [0.5, 100.0, 7.0, 0.99, 2.0, 0.0, 0.99, 12.0, 0.25, 50.0, 0.25, 4.0, 0.5, 0.99, 0.25, 50.0];
    assert_eq!(figures.len(), PANELS.len() - 2);
    let asked = |(panel, figure): (&lockhouse_infra::mesh::health::Panel, f64), has_data: bool| {
        let expr = format!("round(1000 * sum({}))", panel.query.replace("$__rate_interval", "4m"));
        json!({ "expr": expr, "eval_time": "8m", "exp_samples": Vec::from_iter(has_data.then(|| json!({ "labels": "{}", "value": (figure * 1e3).round() }))) })
    };
    let tests = [true, false].map(|has_data| {
        let series: Vec<_> = inputs.iter().filter(|_| has_data).map(|(series, values)| json!({ "series": series, "values": values })).collect();
        json!({ "interval": "1m", "input_series": series, "promql_expr_test": PANELS[2..].iter().zip(figures).map(|it| asked(it, has_data)).collect::<Vec<_>>() })
    });
    let dir = tempfile::tempdir().unwrap();
    write(dir.path(), "test.yaml", &json!({ "tests": tests }).to_string());
    run(Command::new("promtool").args(["test", "rules", "test.yaml"]).current_dir(&dir)).await.ok();
}
