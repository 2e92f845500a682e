//! Rotating the master key, and keeping it in a KMS on moto.

use std::fs;

use lockhouse_domain::Period;
use serde_json::{Value, json};

use crate::harness::{
    BOOTSTRAP_TOKEN, Output, Person, Process, Reply, Site, TestApp, assert_says, client, command, eventually,
    is_postgres, rig, run, text,
};

const VARIABLE: &str = "LOCKHOUSE_MASTER_KEY";

/// Without a key, it takes the site's own. The line's words have no spaces.
async fn local(site: &Site, key: Option<&str>, line: &str) -> Output {
    let mut lockhouse = command(site.dir());
    lockhouse.args(line.split(' ')).args(["--data-dir", "data", "--config", "lockhouse.toml", "--json"]);
    run(lockhouse.envs(key.map(|key| (VARIABLE, key)))).await
}

async fn generated(site: &Site, file: &str) -> String {
    let key =
        run(command(site.dir()).args(["key", "generate", "--config", "lockhouse.toml"])).await.ok().stdout.clone();
    fs::write(site.dir().join(file), format!("\u{feff}{}\r\n", key.trim())).unwrap();
    key.trim().to_owned()
}

fn state() -> Value {
    json!({ "version": 4, "serial": 1, "lineage": "a", "resources": [] })
}

async fn store_a_state(admin: &Person) {
    admin.post("/api/v1/services", json!({ "toml": "id = 'payments'\nowners = ['user:admin']" })).await.ok();
    admin.post("/api/v1/workspaces", json!({ "name": "app", "service": "payments" })).await.ok();
    admin.put("/api/v1/workspaces/app/state/file", state()).await.ok();
}

async fn assert_has_the_state(admin: &Person) {
    assert_eq!(admin.get("/api/v1/workspaces/app/state/file").await.ok(), state());
}

#[tokio::test]
async fn both_keys_open_the_database_until_the_holder_of_one_retires_the_other() {
    let site = Site::new("").await;
    let (old, new, other) =
        (generated(&site, "old").await, generated(&site, "new").await, generated(&site, "other").await);
    let mut server = Process::start_on(site, &[("LOCKHOUSE_BOOTSTRAP_TOKEN", BOOTSTRAP_TOKEN), (VARIABLE, &old)]).await;
    store_a_state(&server.admin()).await;
    for (line, complaint) in [
        ("key rotate", "--new-key-file"),
        ("key rotate --new-key-file old", "the key that is in use"),
        ("key rotate --new-key-file lockhouse.toml", "not 32 bytes"),
        ("key finish", "no rotation is under way"),
    ] {
        assert_says(&local(&server, Some(&old), line).await.stderr, &[complaint]);
    }

    fs::write(server.data_dir().join("master.key"), &old).unwrap();
    assert_says(&local(&server, None, "key rotate").await.stderr, &["a key from elsewhere"]);
    local(&server, Some(&old), "key rotate --new-key-file other").await.ok();
    assert_says(
        &local(&server, Some(&old), "key rotate --new-key-file new").await.stderr,
        &["a rotation to another key"],
    );
    assert_says(&local(&server, Some(&other), "key cancel").await.stderr, &["does not have the old key"]);
    local(&server, Some(&old), "key cancel").await.ok();
    assert_says(&local(&server, Some(&other), "backup none").await.stderr, &["does not open this database"]);

    for _ in 0..2 {
        assert_eq!(local(&server, Some(&old), "key rotate --new-key-file new").await.ok().json()["finished"], false);
    }
    assert_says(
        &local(&server, Some(&new), "key rotate --new-key-file other").await.stderr,
        &["a rotation to another key"],
    );
    assert_says(&server.admin().post("/api/v1/doctor", json!({})).await.text, &["lockhouse key finish"]);
    assert_says(&local(&server, Some(&old), "key finish").await.stderr, &["does not have the new key"]);
    for key in [&old, &new] {
        server.env[1].1 = key.clone();
        server.restart().await;
        assert_has_the_state(&server.admin()).await;
    }
    local(&server, Some(&new), "key finish").await.ok();
    assert_says(&local(&server, Some(&old), "backup none").await.stderr, &["does not open this database"]);
    server.restart().await;
    assert_has_the_state(&server.admin()).await;
    let trail = server.admin().get("/api/v1/audit").await;
    assert!(!(trail.shows(200, "master_key.rotated").text.clone() + &server.log()).contains(&new));
    server.cli(&server.admin(), &["audit", "verify"]).await.ok();
}

#[tokio::test]
async fn the_data_folder_s_key_is_replaced_under_a_running_server_whose_next_backup_has_it() {
    let site = Site::new("[backups]\ndir = '.'").await;
    let app = TestApp::start_on(site, |_| {}).await;
    store_a_state(&app.admin()).await;
    let newest =
        || async { app.admin().get("/api/v1/status").await.ok()["backups"]["newest_file"].as_str().map(str::to_owned) };
    let (first, key_file) = (eventually("a backup", newest).await, app.data_dir().join("master.key"));
    let old = fs::read_to_string(&key_file).unwrap();

    fs::rename(&key_file, app.dir().join("linked.key")).unwrap();
    std::os::unix::fs::symlink(app.dir().join("linked.key"), &key_file).unwrap();
    assert_says(&local(&app, None, "key rotate").await.stderr, &["is a link"]);
    fs::rename(app.dir().join("linked.key"), &key_file).unwrap();

    // A cancel puts the old key back, if the rotation had replaced it.
    let abandoned = generated(&app, "abandoned").await;
    local(&app, Some(&old), "key rotate --new-key-file abandoned").await.ok();
    fs::write(&key_file, abandoned).unwrap();
    local(&app, Some(&old), "key cancel").await.ok();
    assert_eq!(fs::read_to_string(&key_file).unwrap(), old);

    // As after a crash of the command, between its write to the database and that of the key file.
    let waiting = generated(&app, "data/master.key.next").await;
    local(&app, Some(&old), "key rotate --new-key-file data/master.key.next").await.ok();
    let rotated = local(&app, None, "key rotate").await.ok().json();
    assert_eq!(rotated["finished"], !is_postgres());
    if is_postgres() {
        local(&app, None, "key finish").await.ok();
    }
    assert_says(&fs::read_to_string(&key_file).unwrap(), &[&waiting]);
    assert_eq!(fs::read_to_string(app.dir().join(text(&rotated["old_key_file"]))).unwrap(), old);
    assert_has_the_state(&app.admin()).await;

    assert_says(&app.admin().post("/api/v1/doctor", json!({})).await.text, &["may need the retired master key"]);

    app.clock.advance(Period::days(2));
    let second = eventually("the next backup", || async { newest().await.filter(|file| *file != first) }).await;
    let heir = Site::new("[execution]\nworkers = 0").await;
    local(&heir, Some(&old), &format!("restore {first} --check")).await.ok();
    local(&heir, Some(&waiting), &format!("restore {second}")).await.ok();
    assert_has_the_state(&Process::start_on(heir, &[(VARIABLE, &waiting)]).await.admin()).await;
}

async fn kms(action: &str, body: Value) -> Value {
    let scope = "Credential=test/20300101/us-east-1/kms/aws4_request";
    let request = client()
        .build()
        .unwrap()
        .post(rig("LOCKHOUSE_TEST_AWS"))
        .header("x-amz-target", format!("TrentService.{action}"));
    let request = request.header("authorization", format!("AWS4-HMAC-SHA256 {scope}, SignedHeaders=host, Signature=0"));
    Reply::of(request.header("content-type", "application/x-amz-json-1.1").body(body.to_string())).await.ok()
}

#[tokio::test]
async fn a_key_that_a_kms_has_wrapped_is_of_no_use_without_it() {
    let id = text(&kms("CreateKey", json!({})).await["KeyMetadata"]["KeyId"]);
    let table = |endpoint: String, id: &str| {
        format!(
            "[kms]\nkey_id = '{id}'\nregion = 'us-east-1'\nendpoint = '{endpoint}'\naccess_key_id = 'test'\nsecret_access_key = 'test'"
        )
    };
    let working = table(rig("LOCKHOUSE_TEST_AWS"), &id);
    let mut server = Process::start_with(&working).await;
    store_a_state(&server.admin()).await;
    let key_file = server.data_dir().join("master.key");
    let first = fs::read_to_string(&key_file).unwrap();
    for (config, line, complaint) in [
        (String::new(), "backup none", "wrapped by a KMS"),
        (table(crate::harness::closed_url(), &id), "backup none", "the KMS cannot be used"),
        (table(rig("LOCKHOUSE_TEST_AWS"), "alias/none"), "key rotate", "it refused Encrypt"),
    ] {
        server.configure(&config);
        assert_says(&local(&server, None, line).await.stderr, &[complaint]);
    }
    assert_eq!(fs::read_to_string(&key_file).unwrap(), first);

    server.configure(&working);
    local(&server, None, "key rotate").await.ok();
    let second = fs::read_to_string(&key_file).unwrap();
    assert!(first.starts_with("kms:") && second.starts_with("kms:") && first != second);
    fs::rename(key_file, server.dir().join("elsewhere.key")).unwrap();
    server.configure(&format!("master_key_file = 'elsewhere.key'\n{working}"));
    server.restart().await;
    assert_has_the_state(&server.admin()).await;
}
