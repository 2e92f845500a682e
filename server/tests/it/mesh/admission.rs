//! A real API server, through the webhook, which runs under the chart's own account.

use std::sync::atomic::{AtomicBool, Ordering};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    sync::watch,
};
use tokio_util::task::AbortOnDropHandle;

use super::*;
use crate::{
    access::cluster::Api,
    harness::{Reply, client, new_certificate, write_certificate},
};

/// Stands between the webhook and the API server. A connection that it has frozen passes nothing more on.
struct Lag {
    port: u16,
    /// Connections made before this count rose are frozen.
    freezes: watch::Sender<usize>,
    is_shut: std::sync::Arc<AtomicBool>,
    _task: AbortOnDropHandle<()>,
}

impl Lag {
    async fn start() -> Self {
        let (listener, upstream) =
            (TcpListener::bind("127.0.0.1:0").await.unwrap(), Api::admin().server.replace("https://", ""));
        let (port, freezes, is_shut) =
            (listener.local_addr().unwrap().port(), watch::Sender::new(0), std::sync::Arc::new(AtomicBool::new(true)));
        let (shared, shut) = (freezes.clone(), is_shut.clone());
        let task = tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                if !shut.load(Ordering::SeqCst) {
                    tokio::spawn(Self::relay(client, TcpStream::connect(&upstream).await.unwrap(), shared.subscribe()));
                }
            }
        });
        Self { port, freezes, is_shut, _task: AbortOnDropHandle::new(task) }
    }

    /// A connection on which the webhook speaks again is no watch, so that thaws it.
    async fn relay(
        mut client: TcpStream,
        mut server: TcpStream,
        mut freezes: watch::Receiver<usize>,
    ) -> std::io::Result<()> {
        let (mut up, mut down, mut is_frozen) = (vec![0; 1 << 16], vec![0; 1 << 16], false);
        loop {
            tokio::select! {
                biased;
                Ok(()) = freezes.changed() => is_frozen = true,
                count = client.read(&mut up) => match count? {
                    0 => return Ok(()),
                    count => is_frozen = server.write_all(&up[..count]).await.map(|()| false)?,
                },
                count = server.read(&mut down), if !is_frozen => match count? {
                    0 => return Ok(()),
                    count => client.write_all(&down[..count]).await?,
                },
            }
        }
    }
}

pub(super) struct Guarded {
    pub namespace: Namespace,
    pub dir: tempfile::TempDir,
    webhook: Daemon,
    url: String,
    lag: Lag,
}

impl Guarded {
    pub async fn start(policy: &str) -> Self {
        let (namespace, dir, lag) = (Namespace::new().await, tempfile::tempdir().unwrap(), Lag::start().await);
        write_certificate(dir.path());
        write(dir.path(), "policy.toml", policy);
        write(dir.path(), "house.rego", OWN_RULES);
        let values = json!({
            "operator": { "enabled": false },
            "mesh": {
                "audit": { "enabled": true },
                "webhook": { "enabled": true, "namespaceSelector": { "matchLabels": { "kubernetes.io/metadata.name": namespace.name } } },
            },
        });
        write(dir.path(), "values.json", &values.to_string());
        helm(dir.path(), &namespace, &format!("install it {CHART} --skip-crds --values values.json")).await.ok();
        for (account, file) in [("it-mesh-webhook", "kubeconfig"), ("it-mesh-audit", "audit.kubeconfig")] {
            let token = namespace.kubectl(&["create", "token", account]).await;
            namespace.write_kubeconfig(&dir.path().join(file), token.ok().stdout.trim()).await;
        }
        let direct = fs::read_to_string(dir.path().join("kubeconfig")).unwrap();
        write(
            dir.path(),
            "kubeconfig",
            &direct.replace(&Api::admin().server, &format!("https://127.0.0.1:{}", lag.port)),
        );

        let line = "mesh webhook --listen 127.0.0.1:0 --tls-cert trusted.pem --tls-key key.pem --policy policy.toml";
        let (webhook, address) = Daemon::listening(dir.path(), line).await;
        let this = Self { namespace, dir, webhook, url: format!("https://{address}"), lag };
        assert_eq!([this.get("/livez").await, this.get("/readyz").await], [200, 503]);
        this.lag.is_shut.store(false, Ordering::SeqCst);
        this.webhook.until_logged("synced").await;
        assert_eq!(this.get("/readyz").await, 200);

        // No kubelet runs the chart's pods, so the registration is pointed at this process.
        let outside =
            format!("--set mesh.webhook.url={}/validate --set-file mesh.webhook.caBundle=trusted.pem", this.url);
        helm(this.dir.path(), &this.namespace, &format!("upgrade it {CHART} --values values.json {outside}"))
            .await
            .ok();
        write(this.dir.path(), "stray.yaml", &this.ours().object("DestinationRule", "stray", "host: example.com"));
        let stray = this.dir.path().join("stray.yaml");
        let is_refused = || async {
            let tried =
                this.namespace.kubectl(&["create", "--dry-run=server", "--filename", stray.to_str().unwrap()]).await;
            tried.stderr.contains("host-namespace").then_some(())
        };
        eventually("the webhook's registration", is_refused).await;
        this
    }

    pub fn ours(&self) -> Manifests<'_> {
        Manifests(&self.namespace.name)
    }

    async fn get(&self, path: &str) -> u16 {
        Reply::of(client().build().unwrap().get(format!("{}{path}", self.url))).await.status
    }

    async fn accepts(&self, manifests: &str) -> Output {
        let output = apply(&self.namespace, manifests).await;
        output.ok();
        output
    }

    pub async fn refuses(&self, manifests: &str, words: &[&str]) {
        let output = apply(&self.namespace, manifests).await;
        assert_eq!(output.code, 1, "{output:#?}");
        assert_says(&output.stderr, &[&["denied the request"], words].concat());
    }

    /// Its registration outlives its namespace, and would block that namespace's deletion.
    pub async fn end(mut self) {
        let name = format!("validatingwebhookconfiguration/{}-it-mesh-webhook", self.namespace.name);
        self.namespace.kubectl(&["delete", &name]).await.ok();
        self.webhook.terminate().await;
    }
}

#[tokio::test]
async fn each_fault_is_refused_and_a_canary_goes_through() {
    let guarded = Guarded::start("").await;
    let (ours, kubectl) =
        (guarded.ours(), async |line: &str| guarded.namespace.kubectl(&line.split(' ').collect::<Vec<_>>()).await);
    let (rule, route) = (|subsets| ours.rule("api", subsets), |weights| ours.route("api", weights));
    let first = guarded.accepts(&(rule(&["v1"]) + &route(&[("v1", 100)]))).await;
    assert_says(&first.stderr, &["Warning: [unknown-host]"]);

    guarded
        .refuses(&ours.object("DestinationRule", "theirs", "host: api.other.svc.cluster.local"), &["[host-namespace]"])
        .await;
    guarded
        .refuses(
            &rule(&["v2"]),
            &["[subset-in-use]", "VirtualService", "First remove the routes to v1, then remove the subset"],
        )
        .await;
    guarded.refuses(&(rule(&["v1"]) + "  exportTo: ['*']\n"), &["[field-not-allowed] spec.exportTo"]).await;
    guarded.refuses(&route(&[("v2", 100)]), &["[missing-subset]", "First add the subset v2"]).await;
    for copied in [rule(&["v1"]), route(&[("v1", 100)])] {
        guarded
            .refuses(&copied.replace("name: api", "name: copy").replace("io/v1", "io/v1alpha3"), &["[duplicate-host]"])
            .await;
    }
    for line in ["delete destinationrule api", "delete destinationrule --all"] {
        assert_says(&kubectl(line).await.stderr, &["denied the request", "[subset-in-use]"]);
    }

    for step in [
        rule(&["v1", "v2"]),
        route(&[("v1", 90), ("v2", 10)]),
        route(&[("v1", 50), ("v2", 50)]),
        route(&[("v2", 100)]),
        rule(&["v2"]),
    ] {
        guarded.accepts(&step).await;
    }
    guarded
        .refuses(&rule(&["v2"]).replace("version: v2", "version: v3"), &["[subset-in-use]", "changes the labels"])
        .await;

    // A certificate that is replaced is served without a restart.
    let [certificate, key] = new_certificate();
    let trusting = reqwest::Client::builder()
        .no_proxy()
        .tls_certs_only([reqwest::Certificate::from_pem(certificate.as_bytes()).unwrap()]);
    let trusting = trusting.build().unwrap();
    let is_served = || async { trusting.get(format!("{}/livez", guarded.url)).send().await.ok() };
    assert!(is_served().await.is_none());
    write(guarded.dir.path(), "key.pem", &key);
    write(guarded.dir.path(), "trusted.pem", &certificate);
    eventually("the new certificate", is_served).await;
    write_certificate(guarded.dir.path());
    eventually("the first certificate", || async { client().build().unwrap().get(&guarded.url).send().await.ok() })
        .await;

    // While its namespace ends, a rule in use may go. The finalizer keeps the route that uses it.
    kubectl(r#"patch virtualservice api --type=merge --patch={"metadata":{"finalizers":["example.com/hold"]}}"#)
        .await
        .ok();
    kubectl(&format!("delete namespace {} --wait=false", guarded.namespace.name)).await.ok();
    kubectl("delete destinationrule api --ignore-not-found").await.ok();
    guarded.end().await;
}

#[tokio::test]
async fn verdicts_hold_while_the_watch_reports_nothing() {
    let guarded = Guarded::start("rego = ['house.rego']\nsubset_label_writers = ['rig-admin']").await;
    let ours = guarded.ours();
    let (rule, route) = (|subsets| ours.rule("api", subsets), |weights| ours.route("api", weights));
    guarded.lag.freezes.send_modify(|count| *count += 1);

    let first = guarded.accepts(&(rule(&["v1"]) + &route(&[("v1", 100)]))).await;
    assert_says(&first.stderr, &["Warning: [rego/house] set a timeout"]);
    guarded.accepts(&(rule(&["v1", "v2"]) + &route(&[("v2", 100)]))).await;
    guarded.refuses(&rule(&["v1"]), &["[subset-in-use]"]).await;
    guarded
        .refuses(
            &route(&[("v2", 100)]).replace("name: api", "name: copy"),
            &["[duplicate-host]", "[rego/house] one VirtualService"],
        )
        .await;
    guarded.accepts(&rule(&["v1", "v2"]).replace("version: v2", "version: v3")).await;
    guarded.accepts(&(route(&[("v1", 100)]) + &rule(&["v1"]))).await;

    // What was allowed, and never stored, does not count.
    write(guarded.dir.path(), "dry.yaml", &rule(&["v1", "v9"]));
    let dry = guarded.dir.path().join("dry.yaml");
    guarded.namespace.kubectl(&["apply", "--dry-run=server", "--filename", dry.to_str().unwrap()]).await.ok();
    guarded.refuses(&route(&[("v9", 100)]), &["[missing-subset]"]).await;

    // Asked directly: one in breach can be mended a step at a time.
    let review = async |old: Value, new: Value| {
        let object = |spec| json!({ "metadata": { "name": "api" }, "spec": spec });
        let kind = json!({ "group": "networking.istio.io", "kind": "DestinationRule" });
        let request = json!({ "uid": "1", "kind": kind, "namespace": "elsewhere", "operation": "UPDATE", "dryRun": true, "oldObject": object(old), "object": object(new) });
        Reply::of(
            client().build().unwrap().post(format!("{}/validate", guarded.url)).json(&json!({ "request": request })),
        )
        .await
        .ok()["response"]["allowed"]
            .clone()
    };
    let (twice, once) = (json!({ "host": "example.com", "exportTo": ["."] }), json!({ "host": "example.com" }));
    assert_eq!([review(twice.clone(), once.clone()).await, review(once, twice).await], [true, false]);
    Reply::of(client().build().unwrap().post(format!("{}/validate", guarded.url)).body("[]"))
        .await
        .shows(422, "AdmissionReview");
    guarded.end().await;
}

#[tokio::test]
async fn the_chart_deploys_the_webhook_and_the_matrix_of_probes() {
    let (dir, namespace) = (tempfile::tempdir().unwrap(), Namespace::new().await);
    namespace
        .kubectl(&["label", "namespace", &namespace.name, "pod-security.kubernetes.io/enforce=restricted"])
        .await
        .ok();
    let values = "--set operator.enabled=false,mesh.webhook.enabled=true,mesh.probes.enabled=true,mesh.webhook.namespaceSelector.matchLabels.none=none";
    helm(dir.path(), &namespace, &format!("install it {CHART} --skip-crds {values}")).await.ok();
    let pods =
        eventually("the pods", || async { Some(namespace.items("pods").await).filter(|pods| pods.len() == 8) }).await;
    let mut scenarios = Vec::new();
    for pod in pods {
        let (args, name) =
            (pod["spec"]["containers"][0]["args"].as_array().unwrap().iter().map(text), text(&pod["metadata"]["name"]));
        lockhouse::cli::definition()
            .try_get_matches_from(["lockhouse".to_owned()].into_iter().chain(args.clone()))
            .unwrap();
        assert_eq!(
            pod["metadata"]["labels"]["sidecar.istio.io/inject"],
            name.contains("-sidecar-").to_string(),
            "{name}"
        );
        scenarios.extend(args.filter(|it| it.contains("://")));
    }
    let services: Vec<_> = namespace
        .items("services")
        .await
        .iter()
        .map(|it| format!("//{}.{}.", text(&it["metadata"]["name"]), namespace.name))
        .collect();
    assert_eq!(scenarios.len(), 9);
    assert!(scenarios.iter().all(|it| services.iter().any(|service| it.contains(service))), "{scenarios:?}");

    let certificate = namespace.get("secret/it-mesh-webhook").await["data"].clone();
    helm(dir.path(), &namespace, &format!("upgrade it {CHART} {values}")).await.ok();
    let registered = namespace.get(&format!("validatingwebhookconfiguration/{}-it-mesh-webhook", namespace.name)).await;
    assert_eq!(registered["webhooks"][0]["clientConfig"]["caBundle"], certificate["ca.crt"]);
    helm(dir.path(), &namespace, "uninstall it").await.ok();
}
