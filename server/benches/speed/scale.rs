//! Grows a small installation by copying its rows in SQLite. Through the API, a year of runs would take days.

use sqlx::{AssertSqlSafe, Connection, SqliteConnection};

use crate::scene::Scene;

/// The reference scale.
const SERVICES: usize = 200;
pub const WORKSPACES: usize = 1_950;
const USERS: usize = 500;
const RUNS_A_YEAR: usize = 12 * 8_000;
const YEAR: usize = 365 * 86_400_000;

pub struct Database {
    connection: SqliteConnection,
    /// How many times the reference scale.
    times: usize,
}

impl Database {
    pub async fn of(scene: &Scene, times: usize) -> Self {
        let file = scene.server.data_dir().join("lockhouse.db");
        Self { connection: SqliteConnection::connect(&format!("sqlite://{}", file.display())).await.unwrap(), times }
    }

    pub async fn execute(&mut self, statement: String) {
        sqlx::raw_sql(AssertSqlSafe(statement)).execute(&mut self.connection).await.unwrap();
    }

    pub async fn count(&mut self, rows: &str) -> usize {
        let query = sqlx::query_scalar::<_, i64>(AssertSqlSafe(format!("SELECT COUNT(*) FROM {rows}")));
        query.fetch_one(&mut self.connection).await.unwrap() as usize
    }

    pub async fn has(&mut self, rows: &str) -> bool {
        self.count(&format!("(SELECT 1 FROM {rows} LIMIT 1)")).await > 0
    }

    /// Copies the table's first row. `changes` give columns other values, in SQL, where `i` counts the copies from 0.
    async fn copy(&mut self, table: &str, copies: usize, changes: &[(&str, &str)]) {
        let columns = sqlx::query_scalar::<_, String>("SELECT name FROM pragma_table_info($1)").bind(table);
        let columns = columns.fetch_all(&mut self.connection).await.unwrap();
        let value = |column: &String| {
            changes.iter().find(|(name, _)| name == column).map_or(column.as_str(), |it| it.1).to_owned()
        };
        let values = columns.iter().map(value).collect::<Vec<_>>().join(", ");
        self.execute(format!(
            "WITH RECURSIVE numbers(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM numbers WHERE i + 1 < {copies})
             INSERT INTO {table} SELECT {values} FROM (SELECT * FROM {table} ORDER BY rowid LIMIT 1) CROSS JOIN numbers"
        ))
        .await;
    }

    fn service(&self) -> String {
        format!("printf('service-%04d', i % {})", SERVICES * self.times)
    }

    /// The services `service-0000` and up, each owned by the group of its name, and their workspaces `app-00000` and up.
    pub async fn add_catalogue(&mut self) {
        let service = &self.service();
        let spec = &format!("replace(spec, 'payments', {service})");
        self.copy("services", SERVICES * self.times, &[("id", service), ("spec", spec)]).await;
        self.execute(
            "INSERT INTO service_members SELECT 'group:' || id, id FROM services WHERE id <> 'payments'".to_owned(),
        )
        .await;
        let workspace = [("id", "printf('ws-%016d', i)"), ("name", "printf('app-%05d', i)"), ("service", service)];
        self.copy("workspaces", WORKSPACES * self.times, &workspace).await;
        let name = "printf('person-%04d', i)";
        let user = [("id", "printf('usr-%016d', i)"), ("name", name), ("folded_name", name), ("admin", "FALSE")];
        self.copy("users", USERS * self.times, &user).await;
    }

    /// A year that ends before the first rows: its runs, two audit events for each, and a request for every ten.
    /// One run in ten has failed, and one workspace in a hundred has drifted.
    pub async fn add_history(&mut self) {
        let (runs, service) = (RUNS_A_YEAR * self.times, &self.service());
        let earlier = |column: &str, all: usize| format!("{column} - ({all} - i) * {}", YEAR / all);
        let run = [
            ("seq", &*format!("i - {runs}")),
            ("id", "printf('run-%016d', i)"),
            ("workspace_id", &format!("printf('ws-%016d', i % {})", WORKSPACES * self.times)),
            ("status", "IIF(i * 7919 % 1009 < 101, 'failed', status)"),
            ("created_at", &earlier("created_at", runs)),
            ("plan_started_at", &earlier("plan_started_at", runs)),
            ("ended_at", &earlier("ended_at", runs)),
            ("json_blob", "NULL"),
            ("log_size", "0"),
        ];
        self.copy("runs", runs, &run).await;
        let event = [
            ("seq", &*format!("i - {}", 2 * runs)),
            ("at", &earlier("at", 2 * runs)),
            ("action", "IIF(i % 2, 'run.planned', 'run.queued')"),
            ("service", service),
            ("subject", "printf('run-%016d', i / 2)"),
        ];
        self.copy("audit_events", 2 * runs, &event).await;
        let (requests, id) = (runs / 10, "printf('req-%016d', i)");
        let request = [
            ("seq", &*format!("i - {requests}")),
            ("id", id),
            ("service_id", service),
            ("requester_id", &format!("printf('usr-%016d', i % {})", USERS * self.times)),
            ("created_at", &earlier("created_at", requests)),
        ];
        self.copy("access_requests", requests, &request).await;
        self.copy("access_grants", requests, &[("id", "printf('grant-%016d', i)"), ("request_id", id)]).await;
        let drift = "INSERT INTO drift (workspace_id, has_failed, checked_at, clean_at, found_at, drifted, not_applied, told, acted)
                     SELECT id, FALSE, created_at, created_at, created_at, rowid % 101 = 0, 0, '', '' FROM workspaces WHERE name <> 'app'";
        self.execute(drift.to_owned()).await;
    }
}
