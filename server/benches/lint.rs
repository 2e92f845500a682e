//! The mesh linter beside conftest. docs/performance.md has the method.

#[allow(dead_code, reason = "shared by the benchmarks")]
mod figures;

use std::{collections::BTreeSet, path::Path, process::Command};

use figures::{Row, Unit, percentile};
use serde_json::Value;

const SIZES: [usize; 2] = [1_500, 15_000];
const ROUNDS: usize = 3;
/// Runs a command, and ends its standard error with its seconds and its peak memory in KiB.
const MEASURE: &str = "import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:])
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)";

/// Seconds, MiB, and what it printed.
fn measure(dir: &Path, command: &[&str]) -> ([f64; 2], Value) {
    let output = Command::new("python3").args(["-c", MEASURE]).args(command).current_dir(dir).output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    let figures: Vec<f64> = said.lines().last().unwrap().split(' ').map(|it| it.parse().expect(&said)).collect();
    ([figures[0], figures[1] / 1024.0], serde_json::from_slice(&output.stdout).expect(&said))
}

/// Each finding's rule and file, sorted.
fn pairs<'a>(findings: impl IntoIterator<Item = &'a Value>) -> Vec<[String; 2]> {
    let mut pairs: Vec<_> =
        findings.into_iter().map(|it| ["rule", "file"].map(|key| it[key].as_str().unwrap().to_owned())).collect();
    pairs.sort();
    pairs
}

fn main() {
    let baseline = std::env::var("LOCKHOUSE_BENCH_MESH")
        .expect("LOCKHOUSE_BENCH_MESH names a folder with generate.py and policy/");
    let baseline = Path::new(&baseline).canonicalize().unwrap();
    let policy = baseline.join("policy");
    for size in SIZES {
        let tree = tempfile::tempdir().unwrap();
        let made = Command::new("python3")
            .arg(baseline.join("generate.py"))
            .arg(tree.path())
            .arg(size.to_string())
            .output()
            .unwrap();
        let planted = pairs(serde_json::from_slice::<Value>(&made.stdout).unwrap()["findings"].as_array().unwrap());
        let mut rounds = [Vec::new(), Vec::new()];
        for _ in 0..ROUNDS {
            let (figures, said) = measure(
                tree.path(),
                &["conftest", "test", "--combine", "-p", policy.to_str().unwrap(), "-o", "json", "."],
            );
            let theirs = pairs(said[0]["failures"].as_array().unwrap().iter().map(|it| &it["metadata"]));
            assert_eq!(BTreeSet::from_iter(&theirs), BTreeSet::from_iter(&planted));
            rounds[0].push(figures);
            let (figures, said) =
                measure(tree.path(), &[env!("CARGO_BIN_EXE_lockhouse"), "mesh", "lint", "--json", "."]);
            assert_eq!(pairs(said.as_array().unwrap()), planted);
            rounds[1].push(figures);
        }
        let [theirs, ours] =
            rounds.map(|all| [0, 1].map(|which| percentile(&Vec::from_iter(all.iter().map(|it| it[which])), 50)));
        for (at, what, unit, aim) in [(0, "time", Unit::Seconds, 0.1), (1, "memory", Unit::Mebibytes, 0.25)] {
            let work = &format!("`lockhouse mesh lint` on {size} namespaces, {what}");
            Row { work, figure: ours[at], against: "conftest", baseline: theirs[at], unit, aim }.print();
        }
    }
}
