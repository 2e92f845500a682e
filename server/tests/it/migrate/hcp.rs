//! A stand-in for HCP Terraform, built from its API documentation: one organization, and a blob store on another origin.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard},
};

use axum::{
    extract::Query,
    http::{HeaderMap, Method, StatusCode, Uri},
    response::{IntoResponse, Redirect, Response},
};
use lockhouse_domain::text::without_bom;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

pub const TOKEN: &str = "made-up.atlasv1.token-of-the-source";
/// In the address of every blob, which is all that guards it.
pub const BLOB_SECRET: &str = "secret-of-the-blob-address";
/// Smaller than any client asks for, so that every longer list has pages.
const PAGE_SIZE: usize = 2;

#[derive(Default)]
pub struct Organization {
    pub workspaces: Vec<Value>,
    /// By path. Any other list of a known kind is empty.
    pub lists: HashMap<String, Vec<Value>>,
    /// By workspace, oldest first.
    pub states: HashMap<String, Vec<String>>,
    /// Paths that get a fixed status and body.
    pub faults: HashMap<String, (u16, &'static str)>,
    /// How many of the next calls meet the rate limit.
    pub throttled: usize,
    pub api_base: Option<String>,
    /// `METHOD path`, oldest first.
    pub calls: Vec<String>,
    /// For each download, whether it carried a token.
    pub downloads: Vec<bool>,
    blob_store: String,
}

pub struct Hcp {
    pub url: String,
    pub blob_store: String,
    organization: Arc<Mutex<Organization>>,
    _servers: [AbortOnDropHandle<()>; 2],
}

struct Call {
    method: Method,
    path: String,
    query: HashMap<String, String>,
    headers: HeaderMap,
}

impl Hcp {
    pub async fn start() -> Self {
        let organization = Arc::new(Mutex::new(Organization::default()));
        let (url, api) = serve(organization.clone(), Organization::answer).await;
        let (blob_store, blobs) = serve(organization.clone(), Organization::blob).await;
        organization.lock().unwrap().blob_store = blob_store.clone();
        Self { url, blob_store, organization, _servers: [api, blobs] }
    }

    pub fn lock(&self) -> MutexGuard<'_, Organization> {
        self.organization.lock().unwrap()
    }
}

async fn serve(
    organization: Arc<Mutex<Organization>>,
    answer: fn(&mut Organization, &Call) -> Response,
) -> (String, AbortOnDropHandle<()>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let handler = move |method: Method, uri: Uri, Query(query): Query<HashMap<String, String>>, headers: HeaderMap| {
        let call = Call { method, path: uri.path().to_owned(), query, headers };
        std::future::ready(answer(&mut organization.lock().unwrap(), &call))
    };
    let server = async move { axum::serve(listener, axum::Router::new().fallback(handler)).await.unwrap() };
    (url, AbortOnDropHandle::new(tokio::spawn(server)))
}

pub fn resource(id: &str, attributes: Value, relationships: Value) -> Value {
    json!({ "id": id, "attributes": attributes, "relationships": relationships })
}

/// `flags` may have the words `env`, `hcl` and `sensitive`.
pub fn variable(key: &str, value: &str, flags: &str) -> Value {
    let (category, sensitive) = (if flags.contains("env") { "env" } else { "terraform" }, flags.contains("sensitive"));
    let attributes = json!({
        "key": key, "value": (!sensitive).then_some(value), "category": category,
        "hcl": flags.contains("hcl"), "sensitive": sensitive, "description": null,
    });
    resource(&format!("var-{key}"), attributes, json!({}))
}

impl Organization {
    /// Its id is `ws-NAME`.
    pub fn add(&mut self, name: &str, settings: Value) -> &mut Value {
        let mut attributes = json!({
            "name": name, "description": null, "working-directory": null, "terraform-version": "1.5.7",
            "execution-mode": "remote", "tag-names": [], "vcs-repo": null, "auto-apply": false, "locked": false,
            "global-remote-state": false, "speculative-enabled": true,
            "permissions": { "can-read-variable": true, "can-read-state-versions": true, "can-lock": true },
        });
        attributes.as_object_mut().unwrap().extend(settings.as_object().unwrap().clone());
        let relationships = json!({ "current-state-version": { "data": null }, "agent-pool": { "data": null } });
        self.workspaces.push(resource(&format!("ws-{name}"), attributes, relationships));
        self.workspace(name)
    }

    pub fn workspace(&mut self, name: &str) -> &mut Value {
        self.workspaces.iter_mut().find(|workspace| workspace["attributes"]["name"] == name).unwrap()
    }

    pub fn list(&mut self, path: &str, items: impl Into<Vec<Value>>) {
        self.lists.insert(path.to_owned(), items.into());
    }

    pub fn save_state(&mut self, name: &str, state: impl ToString) {
        self.states.entry(name.to_owned()).or_default().push(state.to_string());
        self.workspace(name)["relationships"]["current-state-version"]["data"] = json!({ "id": "sv-current" });
    }

    /// `holder` is `runs` or `users`.
    pub fn set_lock(&mut self, name: &str, holder: Option<&str>) {
        let workspace = self.workspace(name);
        workspace["attributes"]["locked"] = holder.is_some().into();
        workspace["relationships"]["locked-by"] =
            json!({ "data": holder.map(|it| json!({ "id": "id-1", "type": it })) });
    }

    /// Newest first.
    fn state_versions(&self, name: &str) -> Vec<Value> {
        let versions = self.states.get(name).map_or(&[][..], Vec::as_slice).iter().enumerate().map(|(index, state)| {
            let attributes = json!({
                "serial": serde_json::from_str::<Value>(without_bom(state)).unwrap_or_default()["serial"].as_i64(),
                "status": "finalized",
                "hosted-state-download-url": format!("/api/v2/hosted_state/{name}/{index}"),
            });
            resource(&format!("sv-{index}"), attributes, json!({}))
        });
        versions.rev().collect()
    }

    fn answer(&mut self, call: &Call) -> Response {
        let path = call.path.trim_start_matches("/api/v2/");
        self.calls.push(format!("{} {path}", call.method));
        if let Some((status, body)) = self.faults.get(path) {
            return (StatusCode::from_u16(*status).unwrap(), [("retry-after", "0")], *body).into_response();
        }
        if path == "/.well-known/terraform.json" {
            return axum::Json(json!({ "tfe.v2": self.api_base.as_deref().unwrap_or("/api/v2/") })).into_response();
        }
        if call.headers.get("authorization").is_none_or(|given| *given != format!("Bearer {TOKEN}")) {
            return error(401);
        }
        if self.throttled > 0 {
            self.throttled -= 1;
            return ([("x-ratelimit-reset", "0.01")], error(429)).into_response();
        }
        let (segments, asked): (Vec<_>, _) =
            (path.split('/').collect(), |name: &str| call.query.get(name).map(String::as_str));
        let stored = |path: &str| page(call, self.lists.get(path).map_or(&[][..], Vec::as_slice));
        let name = segments.get(1).copied().unwrap_or_default().trim_start_matches("ws-");
        match (call.method.as_str(), &segments[..]) {
            ("GET", ["organizations", "acme", "workspaces"]) => page(call, &self.workspaces),
            ("GET", ["organizations", "acme", "projects" | "policy-sets" | "registry-modules"])
            | ("GET", ["workspaces", _, "varsets" | "runs" | "tasks" | "effective-tag-bindings"])
            | ("GET", ["workspaces", _, "notification-configurations"])
            | ("GET", ["workspaces", _, "relationships", "remote-state-consumers"])
            | ("GET", ["varsets", _, "relationships", "vars"]) => stored(path),
            ("GET", ["workspaces", _, "run-triggers"]) if asked("filter[run-trigger][type]") == Some("inbound") => {
                stored(path)
            }
            ("GET", ["team-workspaces"]) => stored(&format!("{path}/{}", asked("filter[workspace][id]").unwrap())),
            ("GET", ["workspaces", _, "vars"]) => one(&json!(self.lists.get(path).cloned().unwrap_or_default())),
            ("GET", ["workspaces", _]) => one(self.workspace(name)),
            ("GET", ["workspaces", _, "current-state-version"]) => {
                self.state_versions(name).first().map_or_else(|| error(404), one)
            }
            ("GET", ["state-versions"]) if asked("filter[organization][name]") == Some("acme") => {
                page(call, &self.state_versions(asked("filter[workspace][name]").unwrap()))
            }
            ("GET", ["hosted_state", _, index]) => {
                Redirect::temporary(&format!("{}/{BLOB_SECRET}/{name}/{index}", self.blob_store)).into_response()
            }
            ("POST", ["workspaces", _, "actions", "lock"]) => {
                if self.workspace(name)["attributes"]["locked"] == true {
                    return error(409);
                }
                self.set_lock(name, Some("users"));
                one(self.workspace(name))
            }
            _ => error(404),
        }
    }

    fn blob(&mut self, call: &Call) -> Response {
        self.downloads.push(call.headers.contains_key("authorization"));
        let ["", BLOB_SECRET, name, index] = call.path.split('/').collect::<Vec<_>>()[..] else { return error(404) };
        match self.states[name][index.parse::<usize>().unwrap()].as_str() {
            "" => error(404),
            state => state.to_owned().into_response(),
        }
    }
}

fn document(body: Value) -> Response {
    ([("content-type", "application/vnd.api+json")], body.to_string()).into_response()
}

fn one(data: &Value) -> Response {
    document(json!({ "data": data }))
}

fn page(call: &Call, all: &[Value]) -> Response {
    let number: usize = call.query.get("page[number]").map_or(1, |number| number.parse().unwrap());
    let next = (number * PAGE_SIZE < all.len()).then_some(number + 1);
    document(json!({
        "data": all.chunks(PAGE_SIZE).nth(number - 1).unwrap_or_default(),
        "meta": { "pagination": { "current-page": number, "next-page": next, "total-count": all.len() } },
    }))
}

fn error(status: u16) -> Response {
    let body = document(json!({ "errors": [{ "status": status.to_string() }] }));
    (StatusCode::from_u16(status).unwrap(), body).into_response()
}
