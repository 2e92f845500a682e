//! Backups, restores and exports, through the real binary and on both databases.

use std::{fs, os::unix::fs::PermissionsExt, path::Path};

use lockhouse_domain::Period;
use lockhouse_kernel::sql;
use serde_json::{Value, json};

use crate::harness::{
    BOOTSTRAP_TOKEN, Output, Process, Repository, Site, TestApp, assert_says, command, eventually, is_postgres, rig,
    run, text,
};

const PAYMENTS: &str = "id = 'payments'\nowners = ['group:payments']\n";
const SECRET: &str = "the-ledger-password";
const CODE: &str = "variable \"word\" {}\nresource \"terraform_data\" \"it\" { input = var.word }\n";

/// A command that opens the site's database itself. The line's words have no spaces.
async fn local(site: &Site, line: &str) -> Output {
    let mut lockhouse = command(site.dir());
    run(lockhouse.args(line.split(' ')).args(["--data-dir", "data", "--config", "lockhouse.toml", "--json"])).await
}

async fn by_admin(server: &Process, line: &str) -> Output {
    server.cli(&server.admin(), &line.split(' ').chain(["--json"]).collect::<Vec<_>>()).await
}

async fn start(site: Site) -> Process {
    Process::start_on(site, &[("LOCKHOUSE_BOOTSTRAP_TOKEN", BOOTSTRAP_TOKEN)]).await
}

/// An empty site that has the other's master key.
async fn heir_of(old: &Site, postgres: bool) -> Site {
    let site = Site::on(postgres, "").await;
    fs::create_dir(site.data_dir()).unwrap();
    fs::copy(old.data_dir().join("master.key"), site.data_dir().join("master.key")).unwrap();
    site
}

async fn add_applied(server: &Process, repository: &Repository, name: &str) {
    by_admin(server, &format!("workspace create {name} --service payments --repo {}", repository.path())).await.ok();
    by_admin(server, &format!("var set {name} word {SECRET}")).await.ok();
    by_admin(server, &format!("apply {name} --yes")).await.ok();
}

async fn pull(server: &Process, name: &str) -> Value {
    by_admin(server, &format!("state pull {name}")).await.ok().json()
}

#[tokio::test]
async fn a_backup_taken_under_load_goes_into_the_other_database_and_back() {
    let old = start(Site::new("").await).await;
    old.service(PAYMENTS).await;
    let repository = Repository::new(old.dir().join("repository"), &[("main.tf", CODE)]);
    tokio::join!(add_applied(&old, &repository, "ledger"), add_applied(&old, &repository, "queues"));
    by_admin(&old, "workspace create busy --service payments --state-only").await.ok();
    let (admin, acknowledged) = (old.admin(), std::cell::Cell::new(0));
    let pushing = async {
        for serial in 1.. {
            // The first is larger than one part of the file.
            let filler = "x".repeat(if serial == 1 { 3 << 20 } else { 1 });
            let state = json!({ "version": 4, "serial": serial, "lineage": "a", "resources": [], "filler": filler });
            crate::harness::Reply::of(admin.request("POST", "/tfstate/busy").json(&state)).await.ok();
            acknowledged.set(serial);
        }
    };
    let backing_up = async {
        by_admin(&old, "plan ledger --no-wait").await.ok();
        let before = eventually("some pushes", || async { Some(acknowledged.get()).filter(|it| *it > 3) }).await;
        let made = local(&old, "backup all.backup").await.ok().json();
        assert!(acknowledged.get() > before, "the backup held up the writers");
        (before, made)
    };
    let (before, made) = tokio::select! { () = pushing => unreachable!(), done = backing_up => done };
    let file = old.dir().join("all.backup");
    let bytes = fs::read(&file).unwrap();
    assert_eq!(
        (made["size"].as_u64(), fs::metadata(&file).unwrap().permissions().mode() & 0o777),
        (Some(bytes.len() as u64), 0o600)
    );
    assert!(!bytes.windows(8).any(|it| it == b"payments"));

    let (mut file, mut servers) = (file, Vec::new());
    for postgres in [!is_postgres(), is_postgres()] {
        let site = heir_of(&old, postgres).await;
        local(&site, &format!("restore {}", file.display())).await.ok();
        let new = start(site).await;
        for name in ["ledger", "queues"] {
            assert_eq!(pull(&new, name).await, pull(&old, name).await);
            assert_eq!(
                by_admin(&new, &format!("plan {name}")).await.ok().json()["changes"],
                json!({ "add": 0, "change": 0, "destroy": 0 })
            );
        }
        assert!(pull(&new, "busy").await["serial"].as_i64().unwrap() >= before);
        assert_eq!(
            by_admin(&new, "state pull busy --version 1").await.ok().json()["filler"].as_str().unwrap().len(),
            3 << 20
        );
        by_admin(&new, "audit verify").await.ok();
        local(&new, "backup next.backup").await.ok();
        file = new.dir().join("next.backup");
        servers.push(new);
    }
}

fn files_in(folder: &Path) -> Vec<String> {
    let mut names: Vec<_> =
        fs::read_dir(folder).unwrap().map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[tokio::test]
async fn what_cannot_be_restored_changes_nothing() {
    let mut old = start(Site::new("").await).await;
    old.service(PAYMENTS).await;
    let key = fs::read(old.data_dir().join("master.key")).unwrap();
    assert_says(&local(&old, "backup data/master.key").await.stderr, &["exists, and is not a backup"]);
    assert_eq!(fs::read(old.data_dir().join("master.key")).unwrap(), key);
    for _replacing in 0..2 {
        local(&old, "backup all.backup").await.ok();
    }
    let sound = fs::read(old.dir().join("all.backup")).unwrap();
    let mut flipped = sound.clone();
    flipped[sound.len() - 50] ^= 1;

    let site = heir_of(&old, is_postgres()).await;
    assert_says(&local(&site, "backup none.backup").await.stderr, &["there is no Lockhouse database"]);
    for (bytes, words) in
        [(&flipped[..], "is damaged"), (&sound[..sound.len() - 1], "cut short"), (b"text", "not a Lockhouse backup")]
    {
        fs::write(site.dir().join("it"), bytes).unwrap();
        let refused = local(&site, "restore it").await;
        assert_says(&refused.stderr, &[words]);
        assert_eq!((refused.code, files_in(&site.data_dir())), (1, vec!["master.key".to_owned()]));
    }
    fs::write(site.dir().join("it"), &sound).unwrap();
    fs::write(site.data_dir().join("master.key"), format!("{}=", "A".repeat(43))).unwrap();
    assert_says(&local(&site, "restore it").await.stderr, &["does not open this backup"]);
    fs::remove_file(site.data_dir().join("master.key")).unwrap();
    assert_says(&local(&site, "restore it").await.stderr, &["LOCKHOUSE_MASTER_KEY"]);
    fs::write(site.data_dir().join("master.key"), key).unwrap();
    local(&site, "restore it --check").await.ok();
    assert_eq!(files_in(&site.data_dir()), ["master.key"]);
    local(&site, "restore it").await.ok();

    assert_says(&local(&old, "restore all.backup").await.stderr, &["another Lockhouse is using"]);
    old.service("id = 'later'\nowners = ['group:later']").await;
    old.terminate().await;
    assert_says(&local(&old, "restore all.backup").await.stderr, &["is not empty"]);
    old.restart().await;
    by_admin(&old, "service show later").await.ok();
}

#[tokio::test]
async fn a_restored_server_applies_nothing_that_the_old_one_may_have() {
    let mut old = start(Site::new("").await).await;
    old.service(PAYMENTS).await;
    let repository =
        Repository::new(old.dir().join("repository"), &[("main.tf", "resource \"terraform_data\" \"it\" {}")]);
    for name in ["confirmed", "queued", "waiting"] {
        by_admin(&old, &format!("workspace create {name} --service payments --repo {}", repository.path())).await.ok();
    }
    let id = async |server: &Process, line: &str| text(&by_admin(server, line).await.json()["id"]);
    let (confirmed, waiting) = (id(&old, "apply confirmed").await, id(&old, "apply waiting").await);
    old.configure("execution.workers = 0");
    old.restart().await;
    by_admin(&old, &format!("run confirm {confirmed} --no-wait")).await.ok();
    let queued = id(&old, "apply queued --yes --no-wait").await;
    local(&old, "backup all.backup").await.ok();

    let site = heir_of(&old, is_postgres()).await;
    let restored = local(&site, &format!("restore {}", old.dir().join("all.backup").display())).await.ok().json();
    assert_eq!(restored["stopped"], json!([confirmed, queued]));
    let new = start(site).await;
    for (id, status) in [(&confirmed, "interrupted"), (&queued, "canceled"), (&waiting, "needs_confirmation")] {
        assert_eq!(new.admin().get(&format!("/api/v1/runs/{id}")).await.ok()["status"], status);
    }
    assert_eq!(by_admin(&new, &format!("run confirm {waiting}")).await.ok().json()["status"], "applied");
}

#[tokio::test]
async fn after_a_restore_a_push_waits_for_a_person_once() {
    const POLLING: &str = "git = { poll_interval = '1s' }";
    let mut old = start(Site::new(POLLING).await).await;
    old.service(PAYMENTS).await;
    let repository = Repository::new(old.dir().join("repository"), &[("main.tf", "")]);
    let create = format!("workspace create app --service payments --repo {} --on-push apply", repository.path());
    by_admin(&old, &create).await.ok();
    let push = async |server: &Process, name: &str, status: &str| {
        let commit =
            repository.commit(&[(&format!("{name}.tf"), &format!("resource \"terraform_data\" \"{name}\" {{}}"))]);
        let find = || async {
            let runs = server.admin().get("/api/v1/workspaces/app/runs").await.ok();
            runs.as_array()
                .unwrap()
                .iter()
                .find(|it| it.to_string().contains(&commit) && it["status"] == status)
                .cloned()
        };
        text(&eventually(status, find).await["id"])
    };
    let followed = || async { by_admin(&old, "repo list").await.ok().json()[0]["synced_at"].as_str().map(drop) };
    eventually("the first look at the repository", followed).await;
    push(&old, "first", "applied").await;
    old.terminate().await;
    local(&old, "backup all.backup").await.ok();

    let site = heir_of(&old, is_postgres()).await;
    site.configure(POLLING);
    local(&site, &format!("restore {}", old.dir().join("all.backup").display())).await.ok();
    let new = start(site).await;
    let held = push(&new, "second", "needs_confirmation").await;
    assert_says(&new.cli(&new.admin(), &["run", "logs", &held]).await.stdout, &["restored from a backup"]);
    by_admin(&new, &format!("run confirm {held}")).await.ok();
    push(&new, "third", "applied").await;
}

#[tokio::test]
async fn a_backup_of_an_older_database_is_migrated() {
    let site = Site::new("").await;
    fs::create_dir(site.data_dir()).unwrap();
    let settings = lockhouse_kernel::KernelSettings {
        data_dir: site.data_dir(),
        config: lockhouse_kernel::Config::load(&site.config_file()).unwrap(),
        master_key: None,
        clock: Default::default(),
    };
    let first_nine =
        |all: &sqlx::migrate::Migrator| sqlx::migrate::Migrator::with_migrations(all.iter().take(9).cloned().collect());
    let (sqlite, postgres) = (first_nine(&lockhouse::MIGRATIONS.sqlite), first_nine(&lockhouse::MIGRATIONS.postgres));
    let kernel =
        lockhouse_kernel::Kernel::open(settings, &lockhouse_kernel::db::Migrations { sqlite, postgres }).await.unwrap();
    sql("INSERT INTO environments (name, class) VALUES ('staging', 'test')").execute(kernel.db()).await.unwrap();
    assert_eq!(local(&site, "backup old.backup").await.ok().json()["migration"], 9);

    let heir = heir_of(&site, !is_postgres()).await;
    local(&heir, &format!("restore {}", site.dir().join("old.backup").display())).await.ok();
    assert_says(&by_admin(&start(heir).await, "environment list").await.ok().stdout, &["staging"]);

    sql("UPDATE _sqlx_migrations SET version = 9999 WHERE version = 9").execute(kernel.db()).await.unwrap();
    assert_says(&local(&site, "backup new.backup").await.stderr, &["migration 9999", "newer Lockhouse"]);
}

#[tokio::test]
async fn the_schedule_keeps_the_newest_and_tells_of_a_failure() {
    let folder = tempfile::tempdir().unwrap();
    let foreign = "lockhouse-2020-01-01T00-00-00.000Z.backup";
    let other = start(Site::new("").await).await;
    local(&other, &format!("backup {}", folder.path().join(foreign).display())).await.ok();
    let mut app = TestApp::start_with(&format!("backups = {{ dir = '{}', keep = 2 }}", folder.path().display())).await;
    let (admin, mut made) = (app.admin(), vec![Value::Null]);
    let standing = async || admin.get("/api/v1/status").await.ok()["backups"].clone();
    for _day in 0..3 {
        let next = || async { Some(standing().await["newest_file"].clone()).filter(|it| !made.contains(it)) };
        made.push(eventually("a backup", next).await);
        if made.len() < 4 {
            app.pass(Period::days(1)).await;
        }
    }
    let name = |file: &Value| text(file).rsplit('/').next().unwrap().to_owned();
    let kept = [foreign.to_owned(), name(&made[2]), name(&made[3])];
    eventually("the oldest to go", || async { (files_in(folder.path()) == kept).then_some(()) }).await;
    app.restart().await;
    let admin = app.admin();
    admin.browser().await.get("/admin").await.shows(200, &kept[2]);

    fs::remove_dir_all(folder.path()).unwrap();
    app.pass(Period::days(1)).await;
    let error = || async { admin.get("/api/v1/status").await.ok()["backups"]["error"].as_str().map(str::to_owned) };
    assert_says(&eventually("the failure", error).await, &["cannot write in"]);
    admin.browser().await.get("/admin").await.shows(200, "the last backup failed");
    assert_eq!(admin.get("/api/v1/audit?action=backup.started").await.ok().as_array().unwrap().len(), 4);
}

#[tokio::test]
async fn an_export_is_state_that_an_engine_uses_with_no_server() {
    let mut server = start(Site::new("").await).await;
    server.service(PAYMENTS).await;
    let repository = Repository::new(server.dir().join("repository"), &[("main.tf", CODE)]);
    add_applied(&server, &repository, "ledger").await;
    by_admin(&server, "workspace create unused --service payments --state-only").await.ok();
    let state = pull(&server, "ledger").await;
    server.kill().await;

    server.configure("tls = { cert = 'lost.pem', key = 'lost.pem' }");
    let exported = local(&server, "export out").await.ok().json();
    assert_eq!((exported.as_array().unwrap().len(), &exported[0]["file"]), (1, &json!("out/payments/ledger.tfstate")));
    let file = server.dir().join("out/payments/ledger.tfstate");
    assert_eq!(serde_json::from_slice::<Value>(&fs::read(&file).unwrap()).unwrap(), state);
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);
    fs::copy(&file, Path::new(repository.path()).join("terraform.tfstate")).unwrap();
    let mut tofu = tokio::process::Command::new(format!("{}/opentofu-1.11.5/bin/tofu", rig("LOCKHOUSE_TEST_ENGINES")));
    run(tofu.current_dir(repository.path()).args(["plan", "-detailed-exitcode"]).env("TF_VAR_word", SECRET)).await.ok();
    assert_says(&local(&server, "export out").await.stderr, &["is not empty"]);
    server.configure("");
    server.restart().await;
    assert_eq!(server.admin().get("/api/v1/audit?action=state.exported").await.ok().as_array().unwrap().len(), 1);
}
