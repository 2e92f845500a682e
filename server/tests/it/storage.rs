//! Large states, the bucket on moto, and retention.

use std::fs;

use lockhouse_domain::{Period, random_word, sha256_hex};
use lockhouse_kernel::sql;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::harness::{
    BOOTSTRAP_TOKEN, Output, Reply, Repository, Site, TestApp, Valve, assert_says, client, command, rig, run, text,
};

const SECRET: &str = "the-ledger-password";

async fn cli(app: &TestApp, line: &str) -> Output {
    app.cli(&app.admin(), &line.split(' ').collect::<Vec<_>>()).await
}

/// Returns the id of the run that applied `app`.
async fn with_an_applied_workspace(config: &str) -> (TestApp, String) {
    let app = TestApp::start_with(config).await;
    app.service("id = 'payments'\nowners = ['group:payments']").await;
    let code = format!("resource \"terraform_data\" \"it\" {{ input = \"{SECRET}\" }}");
    let repository = Repository::new(app.dir().join("repository"), &[("main.tf", &code)]);
    cli(&app, &format!("workspace create app --service payments --check-drift off --repo {}", repository.path()))
        .await
        .ok();
    let id = text(&cli(&app, "apply app --yes --json").await.ok().json()["id"]);
    (app, id)
}

async fn s3(method: &str, path: &str) -> Reply {
    let request =
        client().build().unwrap().request(method.parse().unwrap(), format!("{}/{path}", rig("LOCKHOUSE_TEST_AWS")));
    let scope = "Credential=test/20300101/us-east-1/s3/aws4_request";
    Reply::of(request.header("authorization", format!("AWS4-HMAC-SHA256 {scope}, SignedHeaders=host, Signature=0")))
        .await
}

async fn keys_in(bucket: &str) -> Vec<String> {
    let listing = s3("GET", bucket).await.text;
    listing.split("<Key>").skip(1).map(|rest| rest.split('<').next().unwrap().to_owned()).collect()
}

async fn rows_in(app: &TestApp) -> i64 {
    sql("SELECT (SELECT COUNT(*) FROM blob_chunks) + (SELECT COUNT(*) FROM run_logs)")
        .scalar(app.kernel().db())
        .await
        .unwrap()
}

#[tokio::test]
async fn state_plans_and_logs_move_to_the_bucket_sealed_and_a_backup_brings_them_back() {
    let (bucket, valve) = (format!("b{}", random_word(10)), Valve::to(&rig("LOCKHOUSE_TEST_AWS")).await);
    s3("PUT", &bucket).await.shows(200, "");
    let config = format!(
        "[storage]\nbucket = '{bucket}'\nregion = 'us-east-1'\nendpoint = 'http://{}'\naccess_key_id = 'test'\nsecret_access_key = 'test'",
        valve.address
    );
    valve.set_open(false);
    let (app, id) = with_an_applied_workspace(&config).await;
    let everything = async |app: &TestApp| {
        let mut all = Vec::new();
        for path in
            ["workspaces/app/state/file".to_owned(), format!("runs/{id}/plan"), format!("runs/{id}/log?offset=3")]
        {
            all.push(app.admin().get(&format!("/api/v1/{path}")).await.ok());
        }
        all
    };
    let before = everything(&app).await;
    app.pass(Period::hours(1)).await;
    assert_eq!(everything(&app).await, before);

    valve.set_open(true);
    app.pass(Period::minutes(2)).await;
    assert_eq!((rows_in(&app).await, everything(&app).await), (0, before.clone()));
    let keys = keys_in(&bucket).await;
    assert!(keys.len() >= 3);
    for key in &keys {
        let object = s3("GET", &format!("{bucket}/{key}")).await.text;
        assert!(!object.contains(SECRET) && !object.contains("terraform_data"), "{key}");
    }
    valve.set_open(false);
    assert_says(&cli(&app, "state pull app").await.stderr, &[&bucket, "cannot be used"]);
    assert_eq!(app.admin().get("/tfstate/app").await.status, 503);
    valve.set_open(true);

    let local = async |site: &Site, words: [&str; 2]| {
        run(command(site.dir()).args(words).args(["--data-dir", "data", "--config", "lockhouse.toml"])).await.ok();
    };
    let (heir, file) = (Site::new("").await, app.dir().join("all.backup"));
    local(&app, ["export", "states"]).await;
    assert_says(&fs::read_to_string(app.dir().join("states/payments/app.tfstate")).unwrap(), &[SECRET]);
    local(&app, ["backup", "all.backup"]).await;
    fs::create_dir(heir.data_dir()).unwrap();
    fs::copy(app.data_dir().join("master.key"), heir.data_dir().join("master.key")).unwrap();
    local(&heir, ["restore", file.to_str().unwrap()]).await;

    cli(&app, "workspace delete app --force").await.ok();
    app.pass(Period::hours(23)).await;
    assert_eq!(keys_in(&bucket).await, keys);
    app.pass(Period::hours(2)).await;
    assert_eq!(keys_in(&bucket).await, Vec::<String>::new());
    assert_eq!(everything(&TestApp::start_on(heir, |_| {}).await).await, before);
}

#[tokio::test]
async fn retention_takes_old_logs_and_plans_and_nothing_else() {
    let (app, id) = with_an_applied_workspace("[retention]\nlogs = '10d'\nplans = '20d'").await;
    cli(&app, "var set app unused value").await.ok();
    let waiting = text(&cli(&app, "destroy app --json").await.json()["id"]);
    let get = async |path: String| app.admin().get(&format!("/api/v1/{path}")).await;
    let (state, trail) =
        (get("workspaces/app/state/file".into()).await.ok(), get(format!("audit?subject={id}")).await.ok());

    app.pass(Period::days(9)).await;
    get(format!("runs/{id}/log")).await.shows(200, "Creation complete");
    app.pass(Period::days(2)).await;
    assert_eq!(
        get(format!("runs/{id}/log")).await.ok()["text"],
        "Lockhouse: this log was deleted, as logs are kept for 10d.\n"
    );
    get(format!("runs/{id}/plan")).await.ok();
    app.pass(Period::days(10)).await;
    get(format!("runs/{id}/plan")).await.shows(409, "old plans are deleted");
    app.admin().browser().await.get(&format!("/runs/{id}")).await.shows(200, "keeps plans only for a time");
    assert_says(&cli(&app, &format!("run show {id}")).await.ok().stdout, &["1 added"]);

    assert_eq!(
        (get("workspaces/app/state/file".into()).await.ok(), get(format!("audit?subject={id}")).await.ok()),
        (state, trail)
    );
    get(format!("runs/{waiting}/plan")).await.shows(200, "terraform_data.it");
    cli(&app, "audit verify").await.ok();
}

#[tokio::test]
async fn a_state_of_many_pieces_comes_back_to_the_byte_and_a_bad_one_leaves_nothing() {
    let app = TestApp::start().await;
    app.service("id = 'payments'\nowners = ['group:payments']").await;
    cli(&app, "workspace create big --service payments --state-only").await.ok();
    let resource = json!({ "mode": "managed", "type": "a_b", "name": "c", "provider": "d", "instances": [{ "attributes": { "e": "é".repeat(5 << 19) } }] });
    let state = json!({ "version": 4, "serial": 1, "lineage": "a", "resources": [resource] }).to_string();
    let post = |body: Vec<u8>| app.admin().request("POST", "/tfstate/big").body(body);

    Reply::of(post(state.as_bytes()[..state.len() - 1].to_vec())).await.shows(422, "");
    Reply::of(post(state.clone().into()).header("content-md5", "AAAAAAAAAAAAAAAAAAAAAA=="))
        .await
        .shows(422, "Content-MD5");
    assert_eq!(rows_in(&app).await, 0);
    Reply::of(post(format!("\u{feff}{state}").into())).await.ok();
    let current: Value = app.admin().get("/api/v1/workspaces/big/state").await.ok()["current"].clone();
    assert_eq!((&current["sha256"], &current["resources"]), (&json!(sha256_hex(state.as_bytes())), &json!(1)));
    assert!(app.admin().get("/tfstate/big").await.text == state);

    let mut socket = tokio::net::TcpStream::connect(app.url.trim_start_matches("http://")).await.unwrap();
    let head = format!(
        "PUT /api/v1/workspaces/big/state/file HTTP/1.0\r\nAuthorization: Bearer {BOOTSTRAP_TOKEN}\r\nContent-Length: {}\r\n\r\n",
        (512 << 20) + 1
    );
    let mut answer = String::new();
    socket.write_all(head.as_bytes()).await.unwrap();
    socket.read_to_string(&mut answer).await.unwrap();
    assert_says(&answer, &[" 413 ", "512 MiB"]);
}
