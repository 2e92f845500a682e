//! The time of a drift fix, as a multiple of one plan. docs/performance.md has the method.

#[allow(dead_code, reason = "shared by the benchmarks")]
mod figures;
#[allow(dead_code, unused_imports, reason = "shared with the tests, which use the rest")]
#[path = "../tests/it/harness/mod.rs"]
mod harness;

use std::time::Instant;

use figures::{Row, Unit, percentile};
use harness::{Process, Repository, rig};
use sqlx::{AssertSqlSafe, Connection, PgConnection};

const RESOURCES: usize = 1_000;
const DRIFTED: usize = 50;
const ROUNDS: usize = 3;
const PROVIDER: &str =
    "terraform {\n  required_providers {\n    postgresql = { source = \"cyrilgdn/postgresql\" }\n  }\n}\n";
const MODULE: &str = "variable \"roles\" {}\n\nresource \"postgresql_role\" \"it\" {\n  for_each         = var.roles\n  name             = each.key\n  connection_limit = each.value.limit\n}\n";

#[tokio::main]
async fn main() {
    let (server, postgres) = (Process::start_with("[git]\npoll = false").await, rig("LOCKHOUSE_TEST_POSTGRES"));
    server.service("id = 'payments'\nowners = ['group:payments']").await;
    let port = url::Url::parse(&postgres).unwrap().port().unwrap();
    let roles: String = (0..RESOURCES).map(|n| format!("    bench_{n:04} = {{ limit = 5 }}\n")).collect();
    let root = format!(
        "{PROVIDER}\nprovider \"postgresql\" {{\n  host    = \"127.0.0.1\"\n  port    = {port}\n  sslmode = \"disable\"\n}}\n\n\
         locals {{\n  roles = {{\n{roles}  }}\n}}\n\nmodule \"roles\" {{\n  source = \"./roles\"\n  roles  = local.roles\n}}\n"
    );
    let files = [("main.tf", root.as_str()), ("roles/main.tf", MODULE), ("roles/versions.tf", PROVIDER)];
    let repository = Repository::new(server.dir().join("repository"), &files);
    let timed = async |line: &str| {
        let started = Instant::now();
        let output = server.cli(&server.admin(), &line.split(' ').chain(["--json"]).collect::<Vec<_>>()).await;
        (started.elapsed().as_secs_f64(), output.json())
    };
    timed(&format!("workspace create app --service payments --repo {}", repository.path())).await;
    assert_eq!(timed("apply app --yes").await.1["changes"]["add"], RESOURCES);
    let changes: String = (0..DRIFTED)
        .map(|n| format!("ALTER ROLE bench_{:04} CONNECTION LIMIT {};", n * RESOURCES / DRIFTED, 10 + n))
        .collect();
    sqlx::raw_sql(AssertSqlSafe(changes)).execute(&mut PgConnection::connect(&postgres).await.unwrap()).await.unwrap();

    let mut times = [(); 3].map(|()| Vec::new());
    for _ in 0..ROUNDS {
        let [plan, check, fix] =
            [timed("plan app").await, timed("drift check app").await, timed("drift fix app --to code").await];
        assert!(plan.1["changes"]["change"] == DRIFTED && check.1["drifted_resources"] == DRIFTED, "{}", check.1);
        assert!(fix.1["verified"] == true && fix.1["edits"].as_array().unwrap().len() == DRIFTED, "{}", fix.1);
        times.iter_mut().zip([plan.0, check.0, fix.0]).for_each(|(all, time)| all.push(time));
    }
    let [baseline, check, fix] = times.map(|all| percentile(&all, 50));
    for (command, figure) in [("check", check), ("fix --to code", fix)] {
        let work = &format!("`lockhouse drift {command}`, {DRIFTED} of {RESOURCES} resources");
        Row { work, figure, against: "`lockhouse plan`", baseline, unit: Unit::Seconds, aim: 3.0 }.print();
    }
}
