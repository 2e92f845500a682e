//! From a pull request to a rollback, with Gitea, Helm, the API server and Prometheus.

use super::{
    health::{Probed, until_scenarios},
    *,
};
use crate::{
    harness::serve_files,
    workflow::forges::{Forge, Gitea},
};

const TEMPLATES: &str = "apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}}
data: {tracing: {{ .Values.tracing | quote }}}
---
apiVersion: v1
kind: Secret
metadata: {name: {{ .Release.Name }}}
stringData: {key: hush-{{ .Values.tracing }}}
{{- if .Values.reader }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: reader}
{{- end }}
";

fn install_file(version: &str, namespace: &Namespace, releases: &[&str]) -> String {
    let chart = |name: &&str| {
        format!(
            "[[charts]]\nrelease = '{name}'\nchart = 'chart'\nnamespace = '{}'\nvalues = ['{name}.yaml']\n",
            namespace.name
        )
    };
    format!("version = '{version}'\n{}", releases.iter().map(chart).collect::<String>())
}

pub(super) async fn until_newest_is(person: &Person, count: usize, status: &str) -> Value {
    let look = || async {
        let all = person.get("/api/v1/meshes/prod/upgrades").await.ok();
        assert!(all[0]["status"] != "failed" || status == "failed", "{all:#}");
        (all.as_array().unwrap().len() == count && all[0]["status"] == status).then(|| all[0].clone())
    };
    eventually(status, look).await
}

#[tokio::test]
async fn an_upgrade_is_reviewed_applied_found_to_regress_and_rolled_back() {
    let (mut probed, forge, namespace) = tokio::join!(Probed::start(), Gitea::start(), Namespace::new());
    let files = [
        ("istio/istio.toml", &*install_file("1.26.0", &namespace, &["istiod", "gateway"])),
        ("istio/chart/Chart.yaml", "apiVersion: v2\nname: small\nversion: 0.1.0\n"),
        ("istio/chart/templates/all.yaml", TEMPLATES),
        ("istio/istiod.yaml", "tracing: 1\nreader: true\n"),
        ("istio/gateway.yaml", "tracing: 1\n"),
    ];
    let work = Repository::new(probed.dir.path().join("work"), &files);
    forge.push(&work, "main").await;
    let (kubeconfig, repo) = (rig("LOCKHOUSE_TEST_KUBECONFIG"), forge.repository_url());
    let server = Process::start_with(&format!(
        "{}\n[[meshes]]\nname = 'prod'\nservice = 'platform'\nkubeconfig = '{kubeconfig}'\nprometheus_url = '{}'\nprobe_window = '8s'\n\
         install = {{ repo = '{repo}', dir = 'istio/', kubeconfig = '{kubeconfig}' }}",
        forge.config(),
        probed.prometheus_url,
    ))
    .await;
    server.service(&format!("{PLATFORM}readers = ['group:auditors']\n")).await;
    let operator = server.user("operator", &["platform"]).await;
    let (upgrade, browser) = (
        async |line: String| mesh(&server, &operator, &format!("upgrade {line} --json")).await,
        operator.browser().await,
    );
    let installed = async || {
        let all = namespace.get("configmaps,serviceaccounts").await;
        let ours = all["items"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|it| it["metadata"]["labels"]["app.kubernetes.io/managed-by"] == "Helm");
        ours.map(|it| format!("{}{}", text(&it["metadata"]["name"]), it["data"]["tracing"].as_str().unwrap_or("")))
            .collect::<Vec<_>>()
            .join(" ")
    };

    let first = until_newest_is(&operator, 1, "needs_confirmation").await;
    assert_eq!((&first["changes"], installed().await), (&json!({ "remove": 0, "change": 0, "add": 5 }), String::new()));
    let health = until_scenarios(&operator, "grpc healthy, http healthy").await;
    assert!(health["error"].is_null() && health["charts"][2]["series"] == json!([]), "{health}");
    let applied = upgrade(format!("confirm {}", text(&first["id"]))).await;
    assert_eq!(
        (&applied.ok().json()["status"], installed().await),
        (&json!("applied"), "gateway1 istiod1 reader".to_owned())
    );
    assert_says(&applied.stderr, &["$ helm upgrade --install", "STATUS: deployed"]);
    assert_eq!(upgrade("start".to_owned()).await.ok().json()["status"], "no_changes");

    let commit = work.commit(&[
        ("istio/istio.toml", &install_file("1.27.0", &namespace, &["istiod"])),
        ("istio/istiod.yaml", "tracing: 50\n"),
    ]);
    forge.push(&work, "upgrade").await;
    let pull = forge.open("upgrade", "").await;
    let comment = eventually("the review", || async { forge.comments(pull).await.pop() }).await;
    assert_says(
        &comment,
        &[
            "Istio 1.26.0 to 1.27.0: 4 removed, 2 changed, 0 added",
            &format!("```diff\n- remove Helm release {}/gateway\n- remove ConfigMap gateway\n", namespace.name),
            "-     data.tracing: \"1\"\n+     data.tracing: \"50\"",
        ],
    );
    assert!(!comment.contains("hush") && comment.contains("stringData.key: (sensitive)"), "{comment}");
    eventually("the status", || async {
        forge.statuses(&commit).await.remove("lockhouse/mesh/prod").filter(|it| it == "success")
    })
    .await;
    forge.approve(pull).await;
    forge.merge(pull).await;
    let second = until_newest_is(&operator, 3, "needs_confirmation").await;
    let id = text(&second["id"]);
    let reader = server.user("reader", &["auditors"]).await;
    assert_eq!(reader.get(&format!("/api/v1/mesh-upgrades/{id}")).await.ok()["destroy_code"], Value::Null);
    browser.get("/").await.shows(200, "Istio 1.26.0 to 1.27.0 on the mesh prod");
    assert_says(&upgrade(format!("confirm {id}")).await.stderr, &["needs its one-time code"]);

    upgrade(format!("confirm {id} --code {} --no-wait", text(&second["destroy_code"]))).await.ok();
    eventually("the apply's start", || async {
        operator.get(&format!("/api/v1/mesh-upgrades/{id}")).await.ok()["apply_started_at"].as_str().map(drop)
    })
    .await;
    probed.grpc_echo.child.kill().await.unwrap();
    let regressed = until_newest_is(&operator, 3, "regressed").await;
    assert_eq!((&regressed["reason"], installed().await), (&json!("grpc: more requests fail"), "istiod50".to_owned()));
    until_scenarios(&operator, "grpc failing, http healthy").await;
    assert_eq!(mesh(&server, &operator, "health").await.code, 1);
    let page = browser.get("/mesh/prod/health?range=5m").await;
    page.shows(200, "1 failing").shows(200, "class=\"chart-mark\"").shows(200, "Unknown: no data");
    browser.get(&format!("/mesh-upgrades/{id}")).await.shows(200, "Plan a rollback to 1.26.0");

    let _echo = Daemon::listening(probed.dir.path(), &format!("mesh echo --listen {}", probed.grpc_address)).await;
    let rollback = upgrade(format!("rollback {id}")).await;
    assert_eq!((rollback.code, &rollback.json()["title"]), (3, &json!("Rollback to Istio 1.26.0")));
    let back = upgrade(format!("confirm {}", text(&rollback.json()["id"]))).await;
    assert_eq!(
        (&back.ok().json()["status"], installed().await),
        (&json!("applied"), "gateway1 istiod1 reader".to_owned())
    );
    assert_says(&upgrade(format!("rollback {id}")).await.stderr, &["cannot be rolled back"]);
    let trail = operator.get(&format!("/api/v1/audit?subject={id}")).await.ok();
    let done = trail
        .as_array()
        .unwrap()
        .iter()
        .rev()
        .filter(|it| it["outcome"] == "done")
        .map(|it| text(&it["action"]).replace("mesh_upgrade.", ""));
    assert_eq!(done.collect::<Vec<_>>(), ["queued", "planned", "confirmed", "apply_started", "applied", "regressed"]);

    // Silence is not health.
    probed.probe.child.kill().await.unwrap();
    until_scenarios(&operator, "grpc unknown, http unknown").await;
}

#[tokio::test]
async fn a_chart_from_a_repository_is_applied_only_as_it_was_planned() {
    let (dir, namespace) = (tempfile::tempdir().unwrap(), Namespace::new().await);
    let (charts, _serving) = serve_files(dir.path().to_owned()).await;
    let publish = async |tracing: u8| {
        write(dir.path(), "chart/Chart.yaml", "apiVersion: v2\nname: istiod\nversion: 1.27.0\n");
        write(dir.path(), "chart/templates/all.yaml", TEMPLATES);
        write(dir.path(), "chart/values.yaml", &format!("tracing: {tracing}"));
        for line in ["package chart", "repo index ."] {
            helm(dir.path(), &namespace, line).await.ok();
        }
    };
    publish(1).await;
    let file = format!(
        "version = '1.27.0'\n[[charts]]\nrelease = 'istiod'\nchart = 'istiod'\nrepository = '{}'\nnamespace = '{}'",
        charts, namespace.name
    );
    let (work, kubeconfig) =
        (Repository::new(dir.path().join("work"), &[("istio.toml", &file)]), rig("LOCKHOUSE_TEST_KUBECONFIG"));
    let install = format!("install = {{ repo = '{}', kubeconfig = '{kubeconfig}' }}", work.path());
    let server = Process::start_with(&format!(
        "[[meshes]]\nname = 'prod'\nservice = 'platform'\nkubeconfig = '{kubeconfig}'\n{install}"
    ))
    .await;
    let upgrade = async |line: String| mesh(&server, &server.admin(), &format!("upgrade {line} --json")).await.json();

    let planned = upgrade("start".to_owned()).await;
    assert_eq!(planned["status"], "needs_confirmation", "{planned}");
    publish(2).await;
    assert_says(
        &text(&upgrade(format!("confirm {}", text(&planned["id"]))).await["reason"]),
        &["has changed in its repository"],
    );
    let planned = upgrade("start".to_owned()).await;
    assert_eq!(upgrade(format!("confirm {}", text(&planned["id"]))).await["status"], "unverified");
    assert_eq!(namespace.get("configmap/istiod").await["data"]["tracing"], "2");
}
