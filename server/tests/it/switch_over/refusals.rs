//! Each thing that can be wrong is named, and changes nothing.

use lockhouse_domain::Secret;
use lockhouse_kernel::{db::Db, sql};

use super::*;
use crate::harness::closed_url;

const DEVELOPER: &str = "[[accounts]]\nname = 'developer'\nidentity = 'developer@example.com'\n";

impl Scene {
    async fn refuses(&self, plan: &str, words: &[&str]) {
        let output = self.switch("run", plan).await;
        assert!(output.code == 1 && output.json()["switched"].is_null(), "{output:#?}");
        assert_says(&found(&output, "failed"), words);
        assert!(!output.stdout.contains("hunter2"), "{output:#?}");
    }
}

#[tokio::test]
async fn a_failed_check_changes_nothing() {
    let mut scene = Scene::start(&[("main.tf", "")]).await;
    scene.server.service("id = 'payments'\nowners = ['user:developer']").await;
    let developer = scene.server.user("developer", &[]).await;
    let path = scene.repository.path().to_owned();
    scene.as_admin(&format!("workspace create app --service payments --repo {path}")).await;
    let (sound, config) = (format!("{DEVELOPER}{}", scene.moving()), scene.managed_config());
    let draft = text(&scene.as_admin("switch-over draft").await["draft"]);
    let early = scene.by(&scene.server.admin(), "switch-over link developer developer@example.com").await;
    assert_says(&early.stderr, &["not in managed mode"]);
    assert_says(&scene.switch("run", &sound).await.stderr, &["stop the server"]);
    scene.as_admin("user edit developer --admin").await;
    scene.as_admin("user edit admin --no-admin").await;
    scene.server.terminate().await;
    let database_file = scene.server.data_dir().join("lockhouse.db");
    let before = fs::read(&database_file).unwrap();

    scene.refuses(&draft, &["line 7: accounts[0].identity: give developer", "repositories[0].to: give either"]).await;
    scene.refuses("", &["what becomes of developer", &format!("what becomes of {path}")]).await;
    let full = format!("#{}", "x".repeat(512 * 1024 - 1));
    scene.refuses(&full, &["what becomes of developer"]).await;
    assert_says(&scene.switch("run", &(full + "x")).await.stderr, &["limit of 512 KiB"]);
    assert_says(&scene.switch("run", "[[accounts]]\nnmae = 'a'").await.stderr, &["line 2", "unknown key"]);
    let wrong = [
        ("name = 'nobody'\nautomation = true", "user nobody was not found"),
        ("name = 'admin'\nidentity = 'a@example.com'", "stays local"),
        ("name = 'developer'\nidentity = 'developer'", "not an e-mail address"),
        ("name = 'developer'\ndisable = true\nautomation = true", "exactly one of"),
        ("name = 'developer'\ndisable = true\nforge_login = 'nobody'", "has no account"),
        ("name = 'developer'\ndisable = true\n[[accounts]]\nname = 'Developer'\ndisable = true", "twice"),
        ("name = 'x'\n[[repositories]]\nfrom = 'https://a:hunter2@git.example.com/a'\nkeep = true", "nothing uses"),
    ];
    let plan: String = wrong.iter().map(|(table, _)| format!("[[accounts]]\n{table}\n")).collect();
    scene.refuses(&plan, &wrong.map(|(_, words)| words)).await;

    scene.refuses(&sound.replace("to = 'http://", "to = 'unknown://bot:hunter2@"), &["repositories[0].to"]).await;
    scene.refuses(&sound, &["lacks the branch main"]).await;
    scene.gitea.push(&scene.repository, "main").await;
    let unpushed = scene.repository.commit(&[("main.tf", "# more")]);
    scene.refuses(&sound, &[&format!("lacks the commit {unpushed}")]).await;
    // The forge may be ahead.
    scene.repository.commit(&[("main.tf", "# even more")]);
    scene.gitea.push(&scene.repository, "main").await;
    scene.repository.git(&["reset", "--quiet", "--hard", &unpushed]);
    scene.repository.git(&["tag", "v1"]);
    scene.refuses(&sound, &["lacks the tag v1"]).await;
    scene.push_tags().await;

    scene.managed.configure("");
    scene.refuses(&sound, &["no [oidc]", "no [[forges]]"]).await;
    let unreachable = closed_url().replace("http://", "postgres://a:hunter2@");
    let broken =
        config.replace("test-secret", "hunter2").replace("token = '", "token = 'hunter2").replace("'platform'", "");
    scene.managed.configure(&format!("database_url = '{unreachable}/a'\n{broken}"));
    let output = scene.switch("run", &sound).await;
    assert_says(
        &found(&output, "failed"),
        &["cannot connect to PostgreSQL", "oidc.client_secret", "admin_groups", "401"],
    );
    scene.managed.configure(&config);
    let db = Db::postgres(&Secret::new(scene.managed.database_url().unwrap())).await.unwrap();
    let tables =
        async || sql("SELECT COUNT(*) FROM pg_tables WHERE schemaname = 'public'").scalar::<i64>(&db).await.unwrap();
    assert_says(&found(scene.switch("check", &sound).await.ok(), "warning"), &["no channel takes"]);
    assert_eq!(tables().await, 0);
    sql("CREATE TABLE theirs (id BIGINT)").execute(&db).await.unwrap();
    scene.refuses(&sound, &["is not empty"]).await;
    sql("DROP TABLE theirs").execute(&db).await.unwrap();
    assert!(fs::read(&database_file).unwrap() == before);

    // A copy that fails part of the way leaves the old database in use, and can be tried again.
    let sqlite = Db::sqlite(&database_file).await.unwrap();
    sql("UPDATE workspaces SET description = 'a' || CHAR(0)").execute(&sqlite).await.unwrap();
    assert_eq!(scene.switch("run", &sound).await.code, 1);
    assert!(!sql("SELECT 1 FROM users").exists(&db).await.unwrap());
    sql("UPDATE workspaces SET description = ''").execute(&sqlite).await.unwrap();
    sqlite.close().await;
    scene.server.restart().await;
    developer.browser().await.get("/workspaces/app").await.shows(200, &path);
    scene.server.terminate().await;

    // One that was cut off just before its commit lets no server start, on the old data or on none.
    let mark = scene.server.data_dir().join("moved-to-postgresql");
    fs::write(&mark, "").unwrap();
    let serve =
        format!("serve --listen 127.0.0.1:0 --data-dir data --config {}", scene.managed.config_file().display());
    assert_says(&scene.by(&developer, &serve).await.stderr, &["was cut off"]);
    assert_says(&scene.switch("run", &sound).await.stderr, &["was cut off"]);
    fs::remove_file(mark).unwrap();
    scene.switch("run", &sound).await.ok();

    // The demoted account becomes the emergency admin, but not for whoever has its old token.
    fs::copy(scene.managed.config_file(), scene.server.config_file()).unwrap();
    scene.server.restart().await;
    scene.server.admin().get("/api/v1/me").await.shows(401, "revoked");
}
