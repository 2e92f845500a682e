//! The server's memory while a large state goes in and out. docs/performance.md has the method.

#[allow(dead_code, reason = "shared by the benchmarks")]
mod figures;
#[allow(dead_code, unused_imports, reason = "shared with the tests, which use the rest")]
#[path = "../tests/it/harness/mod.rs"]
mod harness;

use std::{fs, io::Write};

use figures::{Row, Unit};
use harness::{BOOTSTRAP_TOKEN, Process, Site, command};
use serde_json::json;

const MEGABYTES: usize = 300;
const MOST_GROWTH: f64 = 100e6;

/// Resources of about 1 kB each.
fn state(size: usize) -> Vec<u8> {
    let (mut rng, mut bytes) = (fastrand::Rng::with_seed(1), Vec::new());
    write!(bytes, r#"{{"version":4,"terraform_version":"1.9.1","serial":1,"lineage":"a","outputs":{{}},"resources":["#)
        .unwrap();
    for number in 0.. {
        let text: String = (0..900).map(|_| rng.alphanumeric()).collect();
        let instances = [json!({ "schema_version": 0, "attributes": { "id": number.to_string(), "input": text } })];
        let resource = json!({ "mode": "managed", "type": "terraform_data", "name": format!("r{number}"), "instances": instances });
        let is_last = bytes.len() >= size;
        write!(bytes, "{resource}{}", if is_last { "]}" } else { "," }).unwrap();
        if is_last {
            break;
        }
    }
    bytes
}

/// How far the peak lies above what a new server had before, in megabytes.
async fn growth(is_postgres: bool, state: &[u8]) -> f64 {
    let server =
        Process::start_on(Site::on(is_postgres, "").await, &[("LOCKHOUSE_BOOTSTRAP_TOKEN", BOOTSTRAP_TOKEN)]).await;
    server.service("id = 'payments'\nowners = ['group:payments']").await;
    let workspace = json!({ "name": "large", "service": "payments", "settings": { "state_only": true } });
    server.admin().post("/api/v1/workspaces", workspace).await.ok();
    fs::write(server.dir().join("large.tfstate"), state).unwrap();
    let cli = async |line: &str| {
        let mut cli = command(server.dir());
        cli.args(line.split(' ')).env("LOCKHOUSE_URL", &server.url).env("LOCKHOUSE_TOKEN", BOOTSTRAP_TOKEN);
        let output = cli.output().await.unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        output.stdout
    };
    let before = server.memory("VmRSS");
    cli("state push large large.tfstate").await;
    assert!(cli("state pull large").await == state, "the state came out changed");
    server.memory("VmHWM") - before
}

#[tokio::main]
async fn main() {
    let large = state(MEGABYTES * 1_000_000);
    for (name, is_postgres) in [("SQLite", false), ("PostgreSQL", true)] {
        let work = &format!("Growth of memory for a state of {MEGABYTES} MB, on {name}");
        let [figure, baseline] =
            [growth(is_postgres, &large).await, MOST_GROWTH].map(|bytes| bytes / f64::from(1 << 20));
        Row { work, figure, against: "The limit", baseline, unit: Unit::Mebibytes, aim: 1.0 }.print();
    }
}
