//! One of everything, and for each route a call that would succeed on it.

use lockhouse_web::{Door, Route};
use serde_json::{Value, json};

use crate::harness::{Browser, Person, Reply, Repository, TestApp, text};

use crate::access::{cluster::Namespace, least_privilege, target};
use crate::harness::{closed_url, eventually};
use crate::workflow::forges::{Dialect, FakeForge, Forge};

const PAYMENTS: &str = "id = 'payments'\nowners = ['group:payments']\nreaders = ['user:reader']\n[access]\nreviewers = ['group:leads']\n\
                        [[access.roles]]\nname = 'look'\ntarget = 'lockhouse'\nrole = 'read'\n\
    [operations]\nrequire_review = ['*']\nnamespaces = [{ target = 'cluster', name = 'NAMESPACE' }]\n";
/// In the workspace's name, a variable, the state and a request's reason.
pub const PRIVATE: &str = "private-to-payments";

/// One of everything, all belonging to `payments`.
pub struct World {
    pub app: TestApp,
    workspace_id: String,
    upload: String,
    run: String,
    request: String,
    operation: String,
    token: String,
    pull: Value,
    proposal: String,
    campaign: String,
    mesh_upgrade: String,
    fabric_file: String,
    repository: String,
    forge: FakeForge,
    code: Repository,
    service_file: String,
    _namespace: Namespace,
}

impl World {
    pub async fn start() -> Self {
        let channel = format!(
            "[[channels]]\nname = 'hook'\nkind = 'webhook'\nsecret = 's'\nevents = []\nurl = '{}'\n",
            closed_url()
        );
        let forge = FakeForge::start(Dialect::GitHub).await;
        let config = format!("{channel}{}{}", forge.config(), target("cluster", &least_privilege()));
        let mut app = TestApp::start_with(&config).await;
        let namespace = Namespace::operable().await;
        namespace.deployment(PRIVATE, 0).await;
        let service_file = PAYMENTS.replace("NAMESPACE", &namespace.name);
        app.service(&service_file).await;
        app.service("id = 'search'\nowners = ['group:search']\n[access]\nreviewers = ['group:search']").await;
        publish_a_contract(&app).await;
        publish_a_module(&app).await;
        let config = config + &a_mesh(&app);
        // From here on, runs stay in the queue.
        app.configure(&format!("[execution]\nworkers = 0\n{config}"));
        app.restart().await;
        let (admin, owner) = (app.admin(), app.user("owner", &["payments"]).await);
        let repository =
            Repository::new(app.dir().join("repository"), &[("rules.rego", "package main\ndeny contains 1 if false")]);
        forge.push(&repository, "main").await;
        repository.commit(&[("main.tf", "")]);
        forge.push(&repository, PRIVATE).await;
        forge.push(&repository, "code").await;
        forge.open(PRIVATE, "").await;
        owner
            .post("/api/v1/variable-sets", json!({ "name": "shared", "service": "payments", "description": PRIVATE }))
            .await
            .ok();
        owner.post("/api/v1/variable-sets/shared/variables", json!({ "key": "key", "value": PRIVATE })).await.ok();
        let policies = json!({ "name": "shared", "service": "payments", "level": "warn", "repo": forge.repository_url(), "branch": PRIVATE });
        owner.post("/api/v1/policy-sets", policies).await.ok();
        admin.post("/api/v1/failures/rules", body("/failures/rules")).await.ok();
        admin.post("/api/v1/forges/links", body("/forges/links")).await.ok();
        let settings = json!({ "repo": forge.repository_url(), "engine_version": "1.9.1" });
        let workspace = json!({ "name": PRIVATE, "service": "payments", "settings": settings });
        let workspace_id = text(&admin.post("/api/v1/workspaces", workspace).await.ok()["id"]);
        let announce = format!("/api/v2/workspaces/{workspace_id}/configuration-versions");
        let upload = text(&owner.post(&announce, body("/configuration-versions")).await.ok()["data"]["id"]);
        let path = |tail| format!("/api/v1/workspaces/{PRIVATE}/{tail}");
        owner.post(&path("variables"), json!({ "key": "key", "value": PRIVATE })).await.ok();
        for serial in [1, 2] {
            let state = json!({ "version": 4, "serial": serial, "lineage": PRIVATE, "resources": [] });
            owner.put(&path("state/file"), state).await.ok();
        }
        let run = text(&owner.post(&path("runs"), json!({})).await.ok()["id"]);
        let proposal = text(&owner.post(&path("drift/fix"), json!({})).await.ok()["id"]);
        let ask = json!({ "service": "payments", "roles": ["look"], "period": "1h", "reason": PRIVATE });
        let request = text(&owner.post("/api/v1/access/requests", ask).await.ok()["id"]);
        let operation = text(&owner.post("/api/v1/operations", body("/operations")).await.ok()["id"]);
        let token = text(&owner.get("/api/v1/tokens").await.ok()[0]["id"]);
        owner.post(&path("sandboxes"), json!({})).await.ok();
        let campaign = text(&owner.post("/api/v1/campaigns", body("/campaigns")).await.ok()["id"]);
        let fabric_file = format!(
            "[[members]]\nname = 'member'\nservice = 'payments'\nrepo = '{}'\nbranch = 'code'",
            forge.repository_url()
        );
        owner.post("/api/v1/fabrics", json!({ "name": "site", "toml": fabric_file })).await.ok();
        let mesh_upgrade = settled_mesh(&owner).await;
        app.jobs_idle().await;
        let pull = owner.get("/api/v1/pull-requests").await.ok()[0].clone();
        let code = repository;
        let repository = text(&owner.get("/api/v1/repositories").await.ok()[0]["id"]);
        Self {
            app,
            workspace_id,
            upload,
            run,
            request,
            operation,
            token,
            pull,
            proposal,
            campaign,
            mesh_upgrade,
            fabric_file,
            repository,
            forge,
            code,
            service_file,
            _namespace: namespace,
        }
    }

    /// Adds a row to every list.
    pub async fn add_more(&self, number: usize) {
        let (app, name) = (&self.app, format!("more-{number}"));
        app.service(&format!("id = '{name}'\nowners = ['group:payments']")).await;
        let (admin, owner, repo) = (app.admin(), app.user(&name, &["payments"]).await, self.forge.repository_url());
        let settings = json!({ "repo": repo, "engine_version": "1.9.1" });
        let file = json!({ "version": 4, "serial": number + 3, "lineage": PRIVATE });
        owner.put(&format!("/api/v1/workspaces/{PRIVATE}/state/file"), file).await.ok();
        let policies = json!({ "name": name, "service": "payments", "level": "warn", "repo": repo, "branch": PRIVATE });
        for (path, body) in [
            ("/workspaces", json!({ "name": name, "service": "payments", "settings": settings })),
            (&format!("/workspaces/{name}/runs"), json!({})),
            (&format!("/workspaces/{name}/sandboxes"), json!({})),
            (&format!("/workspaces/{PRIVATE}/runs"), json!({ "plan_only": true })),
            (&format!("/workspaces/{PRIVATE}/variables"), json!({ "key": format!("key_{number}"), "value": "a" })),
            ("/variable-sets", json!({ "name": name, "service": "payments" })),
            ("/policy-sets", policies),
            ("/access/requests", body("/access/requests")),
            ("/operations", body("/operations")),
            ("/campaigns", json!({ "to": "1.11.5", "workspaces": [name] })),
            ("/fabrics", json!({ "name": format!("site-{number}"), "toml": self.fabric_file })),
        ] {
            owner.post(&format!("/api/v1{path}"), body).await.ok();
        }
        admin.post("/api/v1/pools", json!({ "name": name })).await.ok();
        self.forge.push(&self.code, &name).await;
        self.forge.open(&name, "").await;
    }

    pub fn path(&self, route: &Route) -> String {
        let id = match &route.path {
            path if path.contains("/access/") => &self.request,
            path if path.contains("/operations/") => &self.operation,
            path if path.contains("/tokens/") => &self.token,
            _ => "payments",
        };
        let (workspace, run) = (&self.workspace_id["ws-".len()..], &self.run["run-".len()..]);
        let version_query =
            format!("/v2/state-versions?filter[organization][name]=payments&filter[workspace][name]={PRIVATE}");
        let login =
            format!("/authorize?{}", url::form_urlencoded::Serializer::new(String::new()).extend_pairs(LOGIN).finish());
        let values = [
            ("{workspace_id}", self.workspace_id.as_str()),
            ("{upload}", &self.upload),
            ("{plan}", &format!("plan-{run}")),
            ("{apply}", &format!("apply-{run}")),
            ("/v2/state-versions/{version}", &format!("/v2/state-versions/sv-{workspace}-1")),
            (if route.path == "/api/v2/state-versions" { "/v2/state-versions" } else { "{none}" }, &version_query),
            ("{output}", &format!("wsout-{workspace}-1.a2V5")),
            ("{variable}", "var-dGVycmFmb3JtIGtleQ"),
            ("{ticket}", "unknown"),
            ("/authorize", &login),
            ("{id}", id),
            ("{service}", "payments"),
            ("{workspace}", PRIVATE),
            ("{run}", &self.run),
            ("{name}", "owner"),
            ("{number}", "1"),
            ("{kind}", "terraform"),
            ("{key}", "key"),
            ("{set}", "shared"),
            ("{rule}", "made"),
            ("{login}", "author"),
            ("{pull}", self.pull["id"].as_str().unwrap()),
            ("{proposal}", &self.proposal),
            ("{contract}", "shared"),
            ("{module}/{system}", "shared/aws"),
            ("{version}/download", "1.0.0/download"),
            ("{host}/{namespace}", &format!("{}/hashicorp", crate::harness::default_hosts()[0])),
            ("{type}/{document}", "null/index.json"),
            ("{file}", "terraform-provider-none_1.0.0_linux_amd64.zip"),
            ("{mesh}", "prod"),
            ("{pool}", "default"),
            ("{upgrade}", &self.mesh_upgrade),
            ("{namespace}/{host}", &format!("payments/{PRIVATE}.example.com")),
            ("{fabric}", "site"),
            ("{member}", "member"),
            ("{campaign}", &self.campaign),
            ("{repository}", &self.repository),
            ("{target}", "cluster"),
            ("{channel}", "hook"),
            ("{report}", "access"),
            ("{workflow}/objects", "restart-deployment/objects?service=payments"),
            ("/operations/new", "/operations/new?service=payments&workflow=restart-deployment"),
            ("{token}", "unknown"),
            ("{*path}", "style.css"),
            ("/state/diff", "/state/diff?from=1&to=2"),
            ("/search", "/search?q=to-payments"),
        ];
        let path = values.iter().fold(route.path.clone(), |path, (name, value)| path.replace(name, value));
        assert!(!path.contains('{'), "give this test a value for the parameter of {path}");
        path
    }

    /// Sends what would succeed for an owner or an admin, so that only the permission check can refuse it.
    pub async fn call(&self, route: &Route, person: &Person, browser: &Browser) -> Reply {
        let path = self.path(route);
        match (route.door, route.method.as_str()) {
            (Door::Page | Door::PublicPage, "GET") => browser.get(&path).await,
            (Door::Page | Door::PublicPage, _) => {
                let name = if route.path.contains("{set}") { "shared" } else { PRIVATE };
                let own = [("definition", &*self.service_file), ("file", &self.fabric_file), ("confirm_name", name)];
                browser.submit(&path, &[FORM, LOGIN, &own].concat()).await
            }
            _ if route.path.ends_with("/tags") => {
                Reply::of(person.request(&route.method, &path).json(&body("/tags"))).await
            }
            (_, "GET" | "DELETE") => Reply::of(person.request(&route.method, &path)).await,
            _ if route.path == "/api/v2/runs" => {
                let related = json!({ "workspace": { "data": { "id": self.workspace_id } } });
                person.post(&path, json!({ "data": { "relationships": related } })).await
            }
            _ if route.path == "/api/v1/services" => person.post(&path, json!({ "toml": self.service_file })).await,
            _ if ["/api/v1/fabrics", "/api/v1/fabric-checks"].contains(&path.as_str()) => {
                person.post(&path, json!({ "name": "made", "toml": self.fabric_file })).await
            }
            _ => Reply::of(person.request(&route.method, &path).json(&body(&route.path))).await,
        }
    }

    /// What was done in the trail, leaving aside refusals and what `actor` did with their own account.
    pub async fn changes(&self, actor: &str) -> Vec<Value> {
        let own = [
            "user.signed_in",
            "user.signed_out",
            "user.link_created",
            "token.created",
            "token.login_approved",
            "audit.exported",
            "report.exported",
        ];
        let (mut events, mut before) = (Vec::new(), i64::MAX);
        while before > 1 {
            let page = self.app.admin().get(&format!("/api/v1/audit?limit=1000&before={before}")).await.ok();
            events.extend(page.as_array().unwrap().iter().cloned());
            before = events.last().unwrap()["seq"].as_i64().unwrap();
        }
        events.retain(|it| {
            it["outcome"] == "done" && !(it["actor"] == actor && own.contains(&text(&it["action"]).as_str()))
        });
        events
    }
}

async fn publish_a_contract(app: &TestApp) {
    let files = [
        ("main.tf", &*format!("output \"shared\" {{ value = \"{PRIVATE}\" }}")),
        ("lockhouse.toml", "[[publish]]\nname = 'shared'\nreaders = []"),
    ];
    let (repository, admin) = (Repository::new(app.dir().join("producer"), &files), app.admin());
    let create = ["workspace", "create", "producer", "--service", "payments", "--repo", repository.path()];
    app.cli(&admin, &[&create[..], &["--engine-version", "1.9.1"]].concat()).await.ok();
    app.cli(&admin, &["apply", "producer", "--yes"]).await.ok();
}

/// Returns its table. Its repository has no `istio.toml`, so an upgrade ends at once.
fn a_mesh(app: &TestApp) -> String {
    let rule = format!(
        "kind: DestinationRule\nmetadata: {{name: {PRIVATE}, namespace: payments}}\nspec: {{host: {PRIVATE}.example.com}}"
    );
    let repository = Repository::new(app.dir().join("mesh"), &[("rule.yaml", &rule)]);
    let path = repository.path();
    format!(
        "[[meshes]]\nname = 'prod'\nservice = 'payments'\nmanifests = '{path}'\ninstall = {{ repo = '{path}', kubeconfig = 'mesh/rule.yaml' }}\n"
    )
}

/// Returns the id of an upgrade.
async fn settled_mesh(owner: &Person) -> String {
    owner.post("/api/v1/meshes/prod/audit", json!({})).await.ok();
    let id = text(&owner.post("/api/v1/meshes/prod/upgrades", json!({})).await.ok()["id"]);
    let has_failed =
        || async { (owner.get(&format!("/api/v1/mesh-upgrades/{id}")).await.ok()["status"] == "failed").then_some(()) };
    eventually("the upgrade's end", has_failed).await;
    id
}

async fn publish_a_module(app: &TestApp) {
    let repository = Repository::new(app.dir().join("module"), &[("main.tf", "")]);
    repository.git(&["tag", "v1.0.0"]);
    app.admin()
        .post("/api/v1/modules", json!({ "address": "payments/shared/aws", "repo": repository.path() }))
        .await
        .ok();
}

pub const FORM: &[(&str, &str)] = &[
    ("name", "made"),
    ("service", "payments"),
    ("repo", "https://git.example.com/a.git"),
    ("system", "aws"),
    ("key", "key"),
    ("value", "value"),
    ("role", "look"),
    ("period", "1h"),
    ("reason", "a reason"),
    ("class", "test"),
    ("by", "1h"),
    ("workflow", "restart-deployment"),
    ("account", "admin"),
    ("level", "warn"),
    ("pattern", "a pattern"),
    ("policy", "package main\ndeny contains 1 if false"),
    ("report", "comment"),
    ("login", "author"),
    ("user", "owner"),
    ("identity", "owner@example.com"),
    ("to", "1.11.5"),
    ("workspace", PRIVATE),
    ("workspaces", "producer"),
];

const LOGIN: &[(&str, &str)] = &[
    ("client_id", "terraform-cli"),
    ("response_type", "code"),
    ("redirect_uri", "http://localhost:10000/login"),
    ("code_challenge_method", "S256"),
    ("code_challenge", "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM"),
];

fn body(route: &str) -> Value {
    if route.ends_with("/tags") || route.ends_with("/tag-bindings") {
        return json!({ "data": [{ "attributes": { "name": "made" } }] });
    }
    if route.starts_with("/api/v2/") || route == "/configuration-versions" {
        return json!({ "data": { "attributes": { "name": "made", "key": "made", "speculative": true } } });
    }
    match route.trim_start_matches("/api/v1").replace("/workspaces/{workspace}", "").as_str() {
        "/users" | "/tokens" | "/environments" | "/pools" => json!({ "name": "made" }),
        "/access/requests/{id}/extend" => json!({ "by": "1h" }),
        "/operations" => {
            json!({ "workflow": "restart-deployment", "service": "payments", "name": PRIVATE, "reason": PRIVATE })
        }
        "/services/{service}/destroy-code" => json!({ "required": false }),
        "/workspaces" => {
            json!({ "name": "made", "service": "payments", "settings": { "repo": "https://git.example.com/a.git" } })
        }
        "/variable-sets" => json!({ "name": "made", "service": "payments" }),
        "/policy-sets" => {
            json!({ "name": "made", "service": "payments", "level": "warn", "repo": "https://git.example.com/a.git" })
        }
        "/modules" => json!({ "address": "payments/made/aws", "repo": "https://git.example.com/a.git" }),
        "/policy-trial" => json!({ "service": "payments", "policy": "package main\ndeny contains 1 if false" }),
        "/failures/rules" => json!({ "toml": "[[rules]]\nname = 'made'\npattern = 'a'\nmessage = 'b'" }),
        "/failures/trial" => json!({ "pattern": "a pattern" }),
        "/surveys" => json!({ "service": "payments", "repo": "https://git.example.com/a.git" }),
        "/forges/links" => json!({ "login": "author", "user": "owner" }),
        "/users/{name}/identity" => json!({ "identity": "owner@example.com" }),
        "/repositories/{repository}" => json!({ "report": "comment" }),
        "/pull-requests/{pull}/apply" => json!({ "commit": "0".repeat(40) }),
        "/variables" | "/variable-sets/{set}/variables" => json!({ "key": "key", "value": "value" }),
        "/contracts/{contract}/override" => json!({ "reason": "a reason" }),
        "/fabrics/{fabric}/destroy" => json!({ "code": "ABC234" }),
        "/upgrades" => json!({ "to": "1.11.5" }),
        "/campaigns" => json!({ "to": "1.11.5", "workspaces": [PRIVATE] }),
        "/campaigns/{campaign}/retry" | "/campaigns/{campaign}/skip" => json!({ "workspace": PRIVATE }),
        "/state/rollback" => json!({ "version": 1 }),
        "/access/requests" => json!({ "service": "payments", "roles": ["look"], "period": "1h", "reason": "a reason" }),
        _ => json!({}),
    }
}
