//! A Kubernetes Job for each phase. No kubelet runs here, so the test runs each pod's command itself.

use base64::{Engine, prelude::BASE64_STANDARD};

use super::*;
use crate::{
    access::cluster::Namespace,
    harness::{rig, run},
};

async fn restricted_namespace() -> Namespace {
    let namespace = Namespace::new().await;
    namespace
        .kubectl(&["label", "namespace", &namespace.name, "pod-security.kubernetes.io/enforce=restricted"])
        .await
        .ok();
    namespace
}

async fn install(dir: &Path, namespace: &Namespace, values: &str) {
    let mut helm = tokio::process::Command::new("helm");
    helm.env("HOME", dir).env("KUBECONFIG", rig("LOCKHOUSE_TEST_KUBECONFIG"));
    helm.args(["install", "edge", concat!(env!("CARGO_MANIFEST_DIR"), "/deploy/helm/lockhouse"), "--skip-crds"]);
    run(helm.args([
        "--namespace",
        &namespace.name,
        "--set",
        "operator.enabled=false,workers.enabled=true",
        "--set",
        values,
    ]))
    .await
    .ok();
}

async fn pending_pod(namespace: &Namespace, part: &str) -> Value {
    let is_it = |pod: &Value| {
        pod["metadata"]["labels"]["app.kubernetes.io/name"] == part && pod["status"]["phase"] == "Pending"
    };
    eventually(part, || async { namespace.items("pods").await.into_iter().find(is_it) }).await
}

fn arguments(pod: &Value) -> Vec<String> {
    pod["spec"]["containers"][0]["args"].as_array().unwrap().iter().map(text).collect()
}

async fn end(namespace: &Namespace, pod: &Value, phase: &str) {
    let (name, patch) = (text(&pod["metadata"]["name"]), json!({ "status": { "phase": phase } }).to_string());
    namespace
        .kubectl(&["patch", "pod", &name, "--subresource", "status", "--type", "merge", "--patch", &patch])
        .await
        .ok();
}

async fn be_the_kubelet(dir: &Path, namespace: &Namespace, pod: &Value) {
    let mut container = command(dir);
    container.args(arguments(pod)).arg("--data-dir").arg(text(&pod["metadata"]["name"]));
    for variable in pod["spec"]["containers"][0]["env"].as_array().unwrap() {
        let value = match &variable["valueFrom"]["secretKeyRef"] {
            Value::Null => text(&variable["value"]),
            source => {
                let path = format!("secret/{}", text(&source["name"]));
                let find = || async {
                    Some(namespace.kubectl(&["get", &path, "--output", "json"]).await).filter(|it| it.code == 0)
                };
                let secret = eventually("the Secret", find).await.json();
                assert_eq!(
                    secret["metadata"]["ownerReferences"][0]["uid"],
                    pod["metadata"]["ownerReferences"][0]["uid"]
                );
                String::from_utf8(BASE64_STANDARD.decode(text(&secret["data"][text(&source["key"])])).unwrap()).unwrap()
            }
        };
        assert!(!value.starts_with("lhpool_"));
        container.env(text(&variable["name"]), value);
    }
    run(&mut container).await.ok();
}

#[tokio::test]
async fn each_phase_runs_in_a_job_under_the_chart_s_account() {
    let gate = Gate::start().await;
    let (scene, namespace) = (Scene::remote(&gate.resource("made", &[]), "").await, restricted_namespace().await);
    let dir = scene.server.dir();
    scene.cli("var set app KEY the-cloud-key --env --sensitive").await.ok();
    install(dir, &namespace, &format!("workers.jobs=true,workers.slots=1,workers.url={}", scene.server.url)).await;
    let token = namespace.kubectl(&["create", "token", "edge-worker"]).await.ok().stdout.clone();
    namespace.write_kubeconfig(&dir.join("kubeconfig"), token.trim()).await;
    let template = text(&namespace.get("configmap/edge-worker").await["data"]["job.yaml"]);
    let flags = arguments(&pending_pod(&namespace, "lockhouse-worker").await)[1..].join(" ").replace("/config/", "");

    for (wrong, complaint) in
        [(template.replace(&namespace.name, "default"), "forbidden"), ("kind: [\n".to_owned(), "line")]
    {
        scene.write("job.yaml", wrong);
        let mut refused = spawn_worker(dir, &scene.server.url, BOOTSTRAP_TOKEN, &flags);
        refused.until_it_ends(1).await;
        assert_says(&refused.log(), &["job.yaml", complaint]);
    }
    scene.write("job.yaml", format!("\u{feff}# A comment\r\n{}", template.replace('\n', "\r\n")));
    let mut launcher = scene.worker(&flags).await;

    let id = scene.in_background("apply app --yes").await;
    for status in ["applying", "applied"] {
        let pod = pending_pod(&namespace, "lockhouse-run").await;
        assert_eq!(scene.show(&id).await["waiting"]["reason"], "starting");
        assert_eq!(
            (&pod["spec"]["restartPolicy"], &pod["spec"]["automountServiceAccountToken"]),
            (&json!("Never"), &json!(false))
        );
        // The second is a pod that Kubernetes started twice.
        be_the_kubelet(dir, &namespace, &pod).await;
        be_the_kubelet(dir, &namespace, &pod).await;
        assert_eq!(scene.show(&id).await["status"], status);
        end(&namespace, &pod, "Succeeded").await;
    }
    assert_eq!((scene.addresses().await.len(), gate.count("made")), (1, 1));
    let jobs = namespace.items("jobs").await;
    assert!(jobs.iter().all(|job| job["spec"]["backoffLimit"] == 0 && !job.to_string().contains("the-cloud-key")));

    let id = scene.in_background("plan app").await;
    end(&namespace, &pending_pod(&namespace, "lockhouse-run").await, "Failed").await;
    assert_says(
        &text(&scene.until_status(&id, "failed").await["failure"]["message"]),
        &["ended before it began the run"],
    );
    launcher.terminate().await;
}

#[tokio::test]
async fn the_chart_and_the_units_start_a_server_and_workers_with_flags_that_exist() {
    let (dir, namespace) = (tempfile::tempdir().unwrap(), restricted_namespace().await);
    install(dir.path(), &namespace, "server.enabled=true,workers.config=[execution],workers.caConfigMap=ca").await;
    let mut commands = Vec::new();
    for part in ["lockhouse-server", "lockhouse-worker"] {
        commands.push(arguments(&pending_pod(&namespace, part).await));
    }
    let worker = pending_pod(&namespace, "lockhouse-worker").await;
    assert_eq!(worker["spec"]["containers"][0]["env"][0]["value"], "http://edge-server:80");
    assert_eq!(namespace.get("service/edge-server").await["spec"]["ports"][0]["port"], 80);
    for unit in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/deploy/systemd")).unwrap() {
        let unit = fs::read_to_string(unit.unwrap().path()).unwrap();
        let line = unit.lines().find(|line| line.starts_with("ExecStart=")).unwrap();
        commands.push(line.split(' ').skip(1).map(str::to_owned).collect());
    }
    for words in commands {
        lockhouse::cli::definition().try_get_matches_from(["lockhouse".to_owned()].into_iter().chain(words)).unwrap();
    }
}
