//! `kubectl` as a door: the real API server calls the real binary's webhook, under the documented manifests.

use std::fs;

use base64::{Engine, prelude::BASE64_STANDARD};

use super::*;
use crate::harness::{BOOTSTRAP_TOKEN, Output, Process, Site, run};

const TOKEN: &str = "admissiontokenofthetestsuite000000";

struct Door {
    server: Process,
    namespace: Namespace,
}

impl Door {
    async fn open() -> Self {
        let namespace = Namespace::missing();
        let keys =
            format!("requests_namespace = '{}'\nadmission_token = '{TOKEN}'\nuser_prefix = 'oidc:'\n", namespace.name);
        let site = Site::new(&format!(
            "[tls]\ncert = 'trusted.pem'\nkey = 'key.pem'\n{}{keys}",
            target("cluster", &least_privilege())
        ))
        .await;
        let make = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out trusted.pem -subj /CN=lockhouse -addext subjectAltName=IP:127.0.0.1";
        run(tokio::process::Command::new("openssl").args(make.split(' ')).current_dir(site.dir())).await.ok();
        let door = Self {
            server: Process::start_on(site, &[("LOCKHOUSE_BOOTSTRAP_TOKEN", BOOTSTRAP_TOKEN)]).await,
            namespace,
        };

        for form in [&["crds"][..], &["crds", "--json"]] {
            door.apply(&door.server.cli(&door.server.anonymous(), form).await.ok().stdout).await;
        }
        // kubectl fails on a definition that has no conditions yet.
        let wait = "wait --for condition=Established crd/rolebindingrequests.lockhouse.dev \
                    crd/rolebindingrequestreviews.lockhouse.dev";
        let wait: Vec<_> = wait.split(' ').collect();
        eventually("the definitions", || async { (door.namespace.kubectl(&wait).await.code == 0).then_some(()) }).await;
        let bundle = BASE64_STANDARD.encode(fs::read(door.server.dir().join("trusted.pem")).unwrap());
        let manifests = include_str!("../../../../deploy/kubernetes-requests.yaml")
            .replace("lockhouse-requests", &door.namespace.name);
        let url = format!("{}/hooks/kubernetes/cluster/{TOKEN}\n      caBundle: {bundle}", door.server.url);
        door.apply(&manifests.replace("https://lockhouse.example.com/hooks/kubernetes/TARGET/ADMISSION_TOKEN", &url))
            .await;
        door.server.service(&service(&door.namespace).replace("[access]", "[access]\nenable_breakglass = true")).await;
        door.server.user("developer", &["payments"]).await;
        door.server.user("reviewer", &["payments-leads"]).await;
        door.until_stranger(|tried| tried.stderr.contains("no working account")).await;
        door
    }

    /// The API server takes a moment to notice a change of its webhooks.
    async fn until_stranger(&self, holds: impl Fn(&Output) -> bool) {
        let file = self.file(&request(json!({})).to_string());
        let args = ["create", "--filename", &file, "--as", "oidc:stranger", "--dry-run=server"];
        eventually("the webhook", || async { holds(&self.namespace.kubectl(&args).await).then_some(()) }).await;
    }

    fn file(&self, text: &str) -> String {
        let file = self.server.dir().join("object.yaml");
        fs::write(&file, text).unwrap();
        file.display().to_string()
    }

    async fn apply(&self, text: &str) {
        self.namespace.kubectl(&["apply", "--server-side", "--filename", &self.file(text)]).await.ok();
    }

    /// Returns the object's kind and name.
    async fn create(&self, person: &str, object: Value) -> String {
        let args = [
            "create",
            "--filename",
            &self.file(&object.to_string()),
            "--as",
            &format!("oidc:{person}"),
            "--output",
            "name",
        ];
        self.namespace.kubectl(&args).await.ok().stdout.trim().to_owned()
    }

    async fn status(&self, object: &str, phase: &str) -> Value {
        eventually(phase, || async {
            Some(self.namespace.get(object).await["status"].take()).filter(|status| status["phase"] == phase)
        })
        .await
    }

    async fn review(&self, person: &str, spec: Value, phase: &str) -> Value {
        self.status(&self.create(person, object("RoleBindingRequestReview", spec)).await, phase).await
    }

    async fn requests(&self) -> Vec<Value> {
        self.server
            .cli(&self.server.admin(), &["access", "list", "--json"])
            .await
            .ok()
            .json()
            .as_array()
            .unwrap()
            .clone()
    }

    async fn unhook(&self) {
        self.namespace.kubectl(&["delete", "mutatingwebhookconfiguration", &self.namespace.name]).await.ok();
    }
}

fn object(kind: &str, spec: Value) -> Value {
    json!({ "apiVersion": "lockhouse.dev/v1alpha1", "kind": kind, "metadata": { "generateName": "it-" }, "spec": spec })
}

fn request(mut spec: Value) -> Value {
    for (key, usual) in [
        ("service", json!("payments")),
        ("roles", json!(["k8s-edit"])),
        ("period", json!("1h")),
        ("reason", json!("stuck")),
    ] {
        spec.as_object_mut().unwrap().entry(key).or_insert(usual);
    }
    object("RoleBindingRequest", spec)
}

#[tokio::test]
async fn a_request_is_made_reviewed_extended_and_released_under_the_usual_checks() {
    let mut door = Door::open().await;
    let made = door.create("developer", request(json!({}))).await;
    let id = door.status(&made, "pending").await["requestId"].take();
    let own = door.review("developer", json!({ "requestId": id, "decision": "approve" }), "refused").await;
    assert!(text(&own["message"]).contains("their own request"), "{own}");
    assert_eq!(
        door.review("reviewer", json!({ "requestId": id, "decision": "approve", "period": "30m" }), "recorded").await["user"],
        "reviewer"
    );
    door.status(&made, "active").await;
    assert!(door.namespace.allows("oidc:developer", "delete").await);

    door.review("reviewer", json!({ "requestId": id, "decision": "extend", "period": "1h" }), "refused").await;
    let extension = door
        .create(
            "developer",
            object("RoleBindingRequestReview", json!({ "requestId": id, "decision": "extend", "period": "1h" })),
        )
        .await;
    door.status(&extension, "recorded").await;
    // As if the server had died before it could write the status.
    door.server.kill().await;
    door.namespace
        .kubectl(&["patch", &extension, "--subresource", "status", "--type", "merge", "--patch", r#"{"status":null}"#])
        .await
        .ok();
    door.server.restart().await;
    door.status(&extension, "recorded").await;
    let [stored] = door.requests().await.try_into().unwrap();
    assert_eq!(
        json!([stored["requester"], stored["extendable_by"], stored["reviews"].as_array().unwrap().len()]),
        json!(["developer", null, 2])
    );
    assert!(text(&stored["reviews"][0]["via"]).starts_with("kubectl on cluster"));

    door.review("developer", json!({ "requestId": id, "decision": "release" }), "recorded").await;
    door.status(&made, "released").await;
    assert!(!door.namespace.allows("oidc:developer", "delete").await);
    door.status(&door.create("developer", request(json!({ "breakGlass": true }))).await, "active").await;
    for (person, spec, why) in [
        ("reviewer", json!({}), "may not request"),
        ("developer", json!({ "period": "9h" }), "longer than"),
        ("developer", json!({ "period": "soon" }), "not a duration"),
    ] {
        let refused = door.status(&door.create(person, request(spec)).await, "refused").await;
        assert!(text(&refused["message"]).contains(why), "{refused}");
    }
    door.unhook().await;
    assert!(!door.server.log().contains(TOKEN));
}

#[tokio::test]
async fn nothing_that_a_caller_writes_names_somebody_else() {
    let door = Door::open().await;
    let made = door.create("developer", request(json!({}))).await;
    let id = door.status(&made, "pending").await["requestId"].take();
    let theirs = door
        .create("reviewer", object("RoleBindingRequestReview", json!({ "requestId": id, "decision": "sign-off" })))
        .await;
    let mut forged = object("RoleBindingRequestReview", json!({ "requestId": id, "decision": "approve" }));
    forged["metadata"]["annotations"] = door.namespace.get(&theirs).await["metadata"]["annotations"].take();
    forged["status"] = json!({ "user": "reviewer" });
    assert_eq!(door.status(&door.create("developer", forged.clone()).await, "refused").await["user"], "developer");
    let edit =
        door.namespace.kubectl(&["patch", &made, "--type", "merge", "--patch", r#"{"spec":{"period":"8h"}}"#]).await;
    assert!(edit.stderr.contains("a request cannot change"), "{edit:?}");

    door.unhook().await;
    door.until_stranger(|tried| tried.stderr.contains("did not name you as the author")).await;
    let copied = ["create", "--filename", &door.file(&forged.to_string()), "--as", "oidc:developer"];
    assert!(door.namespace.kubectl(&copied).await.stderr.contains("did not name you as the author"));
    // The reviewer's seal is genuine and fits this spec, but it is for another author.
    forged["spec"]["decision"] = json!("sign-off");
    forged["metadata"]["annotations"]["lockhouse.dev/author"] = json!("oidc:developer");
    let unseen = door.status(&door.create("developer", forged).await, "refused").await;
    assert!(text(&unseen["message"]).contains("did not see who made"), "{unseen}");
    assert_eq!(door.requests().await[0]["status"], "pending");
}
