//! `IAMPolicyMember`s on the real API server. Config Connector cannot run here, so a stand-in answers for it.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use tokio_util::task::AbortOnDropHandle;

use super::{kubernetes::Cluster, *};
use crate::access::cluster::Api;

const ROLE_ON_GOOGLE: &str = "roles/cloudsql.admin";
const MEMBER: &str = "user:developer@example.com";

#[derive(Default)]
struct Google {
    /// Specs by the name of their object.
    applied: BTreeMap<String, Value>,
    times_emptied: usize,
    is_stalled: bool,
    refusal: Option<&'static str>,
}

pub struct Connector {
    cluster: Cluster,
    path: String,
    google: Arc<Mutex<Google>>,
    _controller: AbortOnDropHandle<()>,
}

pub async fn start() -> Connector {
    let (cluster, google) = (kubernetes::start().await, Arc::<Mutex<Google>>::default());
    cluster.namespace.bind_lockhouse("lockhouse-config-connector").await;
    let path =
        format!("/apis/iam.cnrm.cloud.google.com/v1beta1/namespaces/{}/iampolicymembers", cluster.namespace.name);
    let controller = AbortOnDropHandle::new(tokio::spawn(control(cluster.api.clone(), path.clone(), google.clone())));
    Connector { cluster, path, google, _controller: controller }
}

/// Holds each object with a finalizer, applies it, and then calls it ready.
async fn control(api: Api, path: String, google: Arc<Mutex<Google>>) {
    loop {
        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
        for object in api.items(&path).await {
            let name = text(&object["metadata"]["name"]);
            let Some((tail, patch)) = next_step(&mut google.lock().unwrap(), &name, &object) else { continue };
            api.call("PATCH", &format!("{path}/{name}{tail}"), patch).await;
        }
    }
}

fn next_step(google: &mut Google, name: &str, object: &Value) -> Option<(&'static str, Value)> {
    let status = |condition: Value| Some(("/status", json!({ "status": { "conditions": [condition] } })));
    match google.refusal {
        _ if google.is_stalled => None,
        _ if object["metadata"]["deletionTimestamp"].is_string() => {
            google.times_emptied += usize::from(google.applied.remove(name).is_some() && google.applied.is_empty());
            Some(("", json!({ "metadata": { "finalizers": null } })))
        }
        _ if object["metadata"]["finalizers"].is_null() => {
            Some(("", json!({ "metadata": { "finalizers": ["cnrm.cloud.google.com/finalizer"] } })))
        }
        _ if object["status"]["conditions"][0]["status"] == "True" => None,
        Some(message) => {
            status(json!({ "type": "Ready", "status": "False", "reason": "UpdateFailed", "message": message }))
        }
        None => {
            google.applied.insert(name.to_owned(), object["spec"].clone());
            status(json!({ "type": "Ready", "status": "True", "reason": "UpToDate" }))
        }
    }
}

#[async_trait(?Send)]
impl World for Connector {
    fn keys(&self) -> String {
        format!(
            "{}\nnamespace = {:?}\nuser_suffix = '@example.com'",
            self.cluster.keys_of_kind("config-connector"),
            self.cluster.namespace.name
        )
    }

    fn role(&self) -> (String, Option<String>) {
        (ROLE_ON_GOOGLE.to_owned(), Some("payments-prod".to_owned()))
    }

    fn valve(&self) -> &Valve {
        &self.cluster.valve
    }

    async fn gives_access(&self) -> bool {
        let gives = |spec: &Value| {
            spec["member"] == MEMBER
                && spec["role"] == ROLE_ON_GOOGLE
                && spec["resourceRef"]["external"] == "projects/payments-prod"
        };
        self.google.lock().unwrap().applied.values().any(gives)
    }

    async fn ends(&self) -> Option<Vec<Time>> {
        sorted(
            self.cluster
                .api
                .items(&self.path)
                .await
                .iter()
                .filter_map(|it| conditional_end(&it["spec"]["condition"]))
                .collect(),
        )
    }

    async fn continuity(&self) -> Value {
        self.google.lock().unwrap().times_emptied.into()
    }

    async fn give_standing_access(&self) {
        let spec = json!({ "member": MEMBER, "role": ROLE_ON_GOOGLE, "resourceRef": { "kind": "Project", "external": "projects/payments-prod" } });
        let object = json!({ "apiVersion": "iam.cnrm.cloud.google.com/v1beta1", "kind": "IAMPolicyMember", "metadata": { "name": "standing" }, "spec": spec });
        self.cluster.api.call("POST", &self.path, object).await.ok();
        eventually("the stand-in", || async { self.gives_access().await.then_some(()) }).await;
    }

    async fn wipe(&self) {
        self.cluster.namespace.kubectl(&["delete", "iampolicymembers", "--all"]).await.ok();
    }

    async fn contents(&self) -> Value {
        self.cluster.api.items(&self.path).await.iter().map(|it| json!([it["metadata"]["uid"], it["spec"]])).collect()
    }
}

#[tokio::test]
async fn nothing_is_claimed_until_the_controller_has_acted() {
    let world = start().await;
    let scene = alone(&world).await;
    let stall = |is_stalled| world.google.lock().unwrap().is_stalled = is_stalled;
    stall(true);
    let id = approved(&scene).await;
    scene.app.pass(Period::seconds(5)).await;
    assert_eq!(
        (&show(&scene.developer, &id).await["status"], world.ends().await.unwrap().len()),
        (&json!("approved"), 1)
    );
    stall(false);
    until_status(&scene.developer, &id, "active").await;

    stall(true);
    extend(&scene.developer, &id, "1h").await.ok();
    scene.app.pass(Period::seconds(5)).await;
    assert!(world.ends().await.unwrap().len() == 2, "the old object stays until the new one is ready");
    act(&scene.developer, &id, "release").await.ok();
    scene.app.pass(Period::seconds(5)).await;
    assert_eq!(show(&scene.developer, &id).await["ending"], "released");
    stall(false);
    until_status(&scene.developer, &id, "released").await;
    assert_eq!(world.contents().await, json!([]));
}

#[tokio::test]
async fn a_refusal_by_google_is_shown() {
    let world = start().await;
    world.google.lock().unwrap().refusal = Some("Error 403: Policy update access denied");
    let (_, cause) = failing_grant(&alone(&world).await).await;
    assert!(cause.ends_with("Policy update access denied"), "{cause}");
}
