//! Logins on the real PostgreSQL, made by an account that is no superuser.

use lockhouse_domain::random_word;
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use url::Url;

use super::*;
use crate::harness::Site;

pub struct Database {
    /// For its database, which goes with it.
    site: Site,
    name: String,
    /// The role that is granted. Lockhouse's account and the standing login are named after it.
    group: String,
    valve: Valve,
}

pub async fn start() -> Database {
    let site = Site::on(true, "").await;
    let url = site.database_url().unwrap();
    let name = url.rsplit('/').next().unwrap().to_owned();
    let world = Database { site, name, group: format!("Ledger {}", random_word(8)), valve: Valve::to(&url).await };
    let group = &world.group;
    world.run(format!(
        "CREATE ROLE \"{group}\" IN ROLE needs_password; GRANT CREATE ON SCHEMA public TO \"{group}\";
         CREATE TABLE ledger AS SELECT 7 AS amount; GRANT SELECT ON ledger TO \"{group}\";
         CREATE ROLE \"{group} keeper\" LOGIN CREATEROLE PASSWORD 'keeper'; GRANT \"{group}\" TO \"{group} keeper\" WITH ADMIN OPTION"
    )).await;
    world
}

impl Database {
    async fn admin(&self) -> PgConnection {
        PgConnection::connect(&self.site.database_url().unwrap()).await.unwrap()
    }

    async fn run(&self, statements: String) {
        sqlx::raw_sql(AssertSqlSafe(statements)).execute(&mut self.admin().await).await.unwrap();
    }

    fn url(&self, user: &str, password: &str) -> String {
        let mut url = Url::parse(&format!("postgres://{}/{}", self.valve.address, self.name)).unwrap();
        url.set_username(user).and(url.set_password(Some(password))).unwrap();
        url.into()
    }

    /// The logins in the role other than Lockhouse's own: name, id and end.
    async fn logins(&self) -> Vec<(String, i64, Option<i64>)> {
        let query = sqlx::query_as(
            "SELECT rolname::text, oid::bigint, (EXTRACT(epoch FROM rolvaliduntil) * 1000)::bigint FROM pg_roles WHERE rolcanlogin AND NOT rolcreaterole
               AND oid IN (SELECT member FROM pg_auth_members WHERE pg_get_userbyid(roleid) = $1) ORDER BY oid",
        );
        query.bind(&self.group).fetch_all(&mut self.admin().await).await.unwrap()
    }

    async fn connect(&self, scene: &Scene, id: &str) -> sqlx::Result<PgConnection> {
        let password = scene.run(&scene.developer, &format!("access password {id}")).await.ok().stdout.clone();
        PgConnection::connect(&self.url(&self.logins().await.pop().unwrap().0, password.trim())).await
    }
}

#[async_trait(?Send)]
impl World for Database {
    fn keys(&self) -> String {
        format!("kind = 'postgres'\nurl = '{}'", self.url(&format!("{} keeper", self.group), "keeper"))
    }

    fn role(&self) -> (String, Option<String>) {
        (self.group.clone(), Some(self.name.clone()))
    }

    fn valve(&self) -> &Valve {
        &self.valve
    }

    async fn gives_access(&self) -> bool {
        !self.logins().await.is_empty()
    }

    async fn ends(&self) -> Option<Vec<Time>> {
        sorted(self.logins().await.into_iter().filter_map(|(.., end)| end.map(Time::from_millis)).collect())
    }

    async fn continuity(&self) -> Value {
        self.logins().await[0].1.into()
    }

    async fn give_standing_access(&self) {
        self.run(format!("CREATE ROLE \"{0} developer\" LOGIN IN ROLE \"{0}\"", self.group)).await;
    }

    async fn wipe(&self) {
        for (name, ..) in self.logins().await {
            self.run(format!("DROP ROLE \"{name}\"")).await;
        }
    }

    async fn contents(&self) -> Value {
        json!(self.logins().await)
    }
}

async fn amount(connection: &mut PgConnection) -> sqlx::Result<i32> {
    sqlx::query_scalar("SELECT amount FROM ledger").fetch_one(connection).await
}

#[tokio::test]
async fn an_open_connection_survives_an_extension_and_ends_with_the_grant() {
    let world = start().await;
    let scene = alone(&world).await;
    let id = scene.active(ROLE, "1h").await;
    let mut open = world.connect(&scene, &id).await.unwrap();
    assert!(PgConnection::connect(&world.url(&world.logins().await[0].0, "guess")).await.is_err());
    extend(&scene.developer, &id, "1h").await.ok();
    until_in_force(&scene, &id).await;
    assert_eq!(
        [amount(&mut open).await.unwrap(), amount(&mut world.connect(&scene, &id).await.unwrap()).await.unwrap()],
        [7, 7]
    );

    // It owns a table as the login itself, and holds a lock in an open transaction.
    sqlx::raw_sql("SET ROLE NONE; CREATE TABLE notes AS SELECT 1 AS line").execute(&mut open).await.unwrap();
    sqlx::raw_sql("BEGIN; LOCK notes").execute(&mut open).await.unwrap();
    scene.app.pass(Period::hours(2)).await;
    until_status(&scene.developer, &id, "expired").await;
    assert!(amount(&mut open).await.is_err());
    let owner = sqlx::query_scalar::<_, String>("SELECT tableowner::text FROM pg_tables WHERE tablename = 'notes'");
    assert_eq!(owner.fetch_one(&mut world.admin().await).await.unwrap(), world.group);
    assert_eq!(scene.run(&scene.developer, &format!("access password {id}")).await.code, 1);
}

#[tokio::test]
async fn the_command_on_the_page_works_and_only_its_holder_gets_the_password() {
    let world = start().await;
    let scene = alone(&world).await;
    let id = scene.active(ROLE, "1h").await;
    let line = format!(
        "{} -XAtc 'SELECT amount FROM ledger'",
        text(&show(&scene.developer, &id).await["usage"][0]["command"])
    );
    let binaries = std::path::Path::new(env!("CARGO_BIN_EXE_lockhouse")).parent().unwrap();
    let mut shell = tokio::process::Command::new("sh");
    shell.args(["-c", &line]).env("PATH", format!("{}:{}", binaries.display(), rig("PATH")));
    shell.env("LOCKHOUSE_URL", &scene.app.url).env("LOCKHOUSE_TOKEN", &scene.developer.token);
    assert_eq!(crate::harness::run(&mut shell).await.ok().stdout, "7\n");

    let password = text(&act(&scene.developer, &id, "password").await.ok()["password"]);
    let (browser, page) = (scene.developer.browser().await, format!("/access/{id}"));
    assert_eq!(
        browser
            .submit(&format!("{page}/password"), &[("role", "it")])
            .await
            .shows(200, &password)
            .header("cache-control"),
        "no-store"
    );
    act(&scene.app.admin(), &id, "password").await.shows(403, "only the requester");
    for reply in [browser.get(&page).await, scene.app.admin().get("/api/v1/audit/export").await] {
        assert!(!reply.shows(200, "password").text.contains(&password));
    }
}

#[tokio::test]
async fn postgresql_itself_refuses_the_login_after_the_end() {
    let world = start().await;
    let mut scene = alone(&world).await;
    let id = scene.active(ROLE, "8s").await;
    let url =
        world.url(&world.logins().await[0].0, &text(&act(&scene.developer, &id, "password").await.ok()["password"]));
    scene.app.stop().await;
    let refusal = eventually("the refusal", || async { PgConnection::connect(&url).await.err() }).await;
    assert!(refusal.to_string().contains("password authentication failed") && world.gives_access().await, "{refusal}");
}
