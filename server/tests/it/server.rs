//! Starting the real binary: first sign-in, keys, configuration, TLS and metrics.

use std::fs;

use serde_json::{Value, json};
use tokio::process::Command;

use crate::harness::{BOOTSTRAP_TOKEN, Browser, Output, Process, Site, command, run};

const KEY: &str = "AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=";
const OTHER_KEY: &str = "/wECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=";

async fn refused_start(site: &Site, environment: &[(&str, &str)]) -> Output {
    let mut serve = command(site.dir());
    serve.args(["serve", "--listen", "127.0.0.1:0", "--data-dir", "data", "--config", "lockhouse.toml"]);
    let output = run(serve.envs(environment.iter().copied())).await;
    assert_eq!(output.code, 1, "{output:#?}");
    output
}

async fn use_printed_link(server: &Process) -> Browser {
    let log = server.log();
    let link =
        log.lines().rev().find_map(|line| Some(line.split_once("one-time link: ")?.1)).expect("a link is printed");
    let browser = Browser::new(&server.url);
    assert_eq!(browser.submit(link, &[]).await.status, 303);
    browser
}

#[tokio::test]
async fn the_first_admin_signs_in_by_a_printed_link_and_can_be_restored() {
    let mut server = Process::start_on(Site::new("").await, &[]).await;
    let browser = use_printed_link(&server).await;
    browser.submit("/admin/users", &[("name", "second"), ("admin", "on")]).await.shows(200, "/auth/link/");
    browser.submit("/admin/users/admin/disable", &[]).await;
    server.restart().await;
    assert_eq!(server.log().matches("one-time link").count(), 1);

    server.flags.push("--admin-link");
    server.restart().await;
    use_printed_link(&server).await.get("/audit").await.shows(200, "user.admin_restored");
}

#[tokio::test]
async fn a_wrong_or_missing_master_key_stops_the_start_and_changes_nothing() {
    let environment = [("LOCKHOUSE_BOOTSTRAP_TOKEN", BOOTSTRAP_TOKEN), ("LOCKHOUSE_MASTER_KEY", KEY)];
    let mut server = Process::start_on(Site::new("").await, &environment).await;
    server.service("id = 'payments'\nowners = ['group:payments']").await;
    let trail = server.admin().get("/api/v1/audit/verify").await.ok();
    server.terminate().await;
    for (key, words) in [(Some(OTHER_KEY), "master key"), (Some("short"), "not 32 bytes"), (None, "is missing")] {
        let said = refused_start(&server, &Vec::from_iter(key.map(|key| ("LOCKHOUSE_MASTER_KEY", key)))).await.stderr;
        assert!(said.contains(words) && said.lines().count() == 2 && !said.contains(OTHER_KEY), "{said}");
    }
    assert!(!server.data_dir().join("master.key").exists());
    server.restart().await;
    assert_eq!(server.admin().get("/api/v1/audit/verify").await.ok(), trail);
}

#[tokio::test]
async fn a_wrong_configuration_names_its_key_and_line_and_makes_no_folder() {
    let site = Site::on(false, "").await;
    for (config, place) in [
        ("\n[execution]\nworker = 2", "line 3: execution.worker"),
        ("[execution]\nlease = 'soon'", "line 2: execution.lease"),
        ("[oidc]\nissuer = 'https://id.example'\nclient_id = 'a'\nclient_secret = 'hush", "line 4: client_secret"),
        ("[[targets]]\nname = 'a'\nkind = 'kubernetes'\nkubeconfig = 'gone'", "line 4: targets[0].kubeconfig"),
    ] {
        fs::write(site.config_file(), config).unwrap();
        let said = refused_start(&site, &[]).await.stderr;
        assert!(said.contains(place) && !said.contains("hush") && !site.data_dir().exists(), "{said}");
    }
}

#[tokio::test]
async fn a_data_folder_serves_one_server() {
    let server = Process::start().await;
    assert!(refused_start(&server, &[]).await.stderr.contains("another Lockhouse is using"));
}

#[tokio::test]
async fn with_tls_a_client_needs_the_certificate() {
    let site = Site::new("[tls]\ncert = 'cert.pem'\nkey = 'key.pem'").await;
    let make = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=lockhouse -addext subjectAltName=IP:127.0.0.1";
    run(Command::new("openssl").args(make.split(' ')).current_dir(site.dir())).await.ok();
    let server = Process::start_on(site, &[("LOCKHOUSE_BOOTSTRAP_TOKEN", BOOTSTRAP_TOKEN)]).await;
    assert!(server.url.starts_with("https://"));
    assert_eq!(server.cli(&server.admin(), &["whoami", "--json"]).await.json()["error"]["code"], "tls");

    let mut trusting = command(server.dir());
    trusting.args(["status", "--json"]).env("SSL_CERT_FILE", "cert.pem");
    let status =
        run(trusting.env("LOCKHOUSE_URL", &server.url).env("LOCKHOUSE_TOKEN", BOOTSTRAP_TOKEN)).await.ok().json();
    assert_eq!((&status["public_url"], &status["isolation"]["enforced"]), (&json!(server.url), &json!(true)));
}

#[tokio::test]
async fn a_login_is_saved_for_its_server_alone() {
    let server = Process::start().await;
    fs::write(server.dir().join("token"), format!("{BOOTSTRAP_TOKEN}\r\n")).unwrap();
    let token = fs::File::open(server.dir().join("token")).unwrap();
    run(command(server.dir()).args(["login", &server.url]).stdin(token)).await.ok();
    assert_eq!(run(command(server.dir()).args(["whoami", "--json"])).await.json()["name"], "admin");
    let elsewhere = run(command(server.dir()).arg("whoami").env("LOCKHOUSE_URL", crate::harness::closed_url())).await;
    assert!(elsewhere.stderr.contains("so it is not sent"), "{elsewhere:?}");
    run(command(server.dir()).arg("logout")).await.ok();
    assert_eq!(run(command(server.dir()).arg("whoami")).await.code, 1);
}

#[tokio::test]
async fn metrics_and_logs_name_routes_and_never_paths() {
    let mut server = Process::start().await;
    server.anonymous().get("/healthz").await.shows(200, "ok");
    let missing = server.admin().get("/api/v1/workspaces/some-name").await;
    let line = r#"lockhouse_http_requests_total{method="GET",route="/api/v1/workspaces/{workspace}",status="404"} 1"#;
    server.anonymous().get("/metrics").await.shows(200, line).shows(200, "lockhouse_runs{status=\"queued\"} 0");
    assert!(server.terminate().await.success());

    let log = server.log();
    let entries: Vec<Value> = log.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    let entry = entries.iter().find(|entry| entry["request_id"] == missing.header("x-request-id")).unwrap();
    assert!(entry["actor"] == "admin" && !log.contains("some-name"), "{log}");
    assert_eq!(entries.last().unwrap()["message"], "stopped");
}
