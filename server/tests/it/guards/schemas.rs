//! SQLite and PostgreSQL get the same tables and columns.

use lockhouse_kernel::sql;

use crate::harness::{Site, TestApp};

async fn columns(postgres: bool, query: &'static str) -> Vec<(String, String, String, bool)> {
    let app = TestApp::start_on(Site::on(postgres, "").await, |_| {}).await;
    let mut columns: Vec<(String, String, String, bool)> = sql(query).all(app.kernel().db()).await.unwrap();
    columns.retain(|(table, ..)| !table.starts_with("_sqlx") && !table.starts_with("sqlite_"));
    for (_, _, kind, _) in &mut columns {
        *kind = kind.to_lowercase().replace("bytea", "blob").replace("bigint", "integer");
    }
    columns.sort();
    columns
}

#[tokio::test]
async fn both_databases_have_one_schema() {
    let sqlite = "SELECT t.name, c.name, c.type, c.\"notnull\" OR c.pk > 0
                  FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table'";
    let postgres = "SELECT table_name::text, column_name::text, data_type::text, is_nullable = 'NO'
                    FROM information_schema.columns WHERE table_schema = 'public'";
    let (sqlite, postgres) = (columns(false, sqlite).await, columns(true, postgres).await);
    assert!(sqlite.len() > 100);
    let alone = |a: &[_], b: &[_]| -> Vec<_> { a.iter().filter(|column| !b.contains(*column)).cloned().collect() };
    assert_eq!((alone(&sqlite, &postgres), alone(&postgres, &sqlite)), (vec![], vec![]));
}

#[test]
fn both_databases_have_the_same_migrations() {
    let names = |migrator: &sqlx::migrate::Migrator| -> Vec<_> {
        migrator.iter().map(|it| (it.version, it.description.clone())).collect()
    };
    assert_eq!(names(&lockhouse::MIGRATIONS.sqlite), names(&lockhouse::MIGRATIONS.postgres));
}
