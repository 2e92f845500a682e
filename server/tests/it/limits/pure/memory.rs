//! The memory of the process that evaluates a policy.

use std::process::Stdio;

use lockhouse_policy::{COMMAND, Evaluator, Files};

use crate::harness::{assert_says, command, eventually};

/// Filling 2 GiB would be slow, so the number is read from the kernel, and the policy asks for much more at once.
#[tokio::test]
async fn a_policy_has_2_gib() {
    let dir = tempfile::tempdir().unwrap();
    let waiting = command(dir.path()).arg(COMMAND).stdin(Stdio::piped()).spawn().unwrap();
    let most = eventually("a limit on its memory", || async {
        let limits = std::fs::read_to_string(format!("/proc/{}/limits", waiting.id().unwrap())).unwrap();
        limits.split_once("Max data size")?.1.split_whitespace().next()?.parse::<u64>().ok()
    });
    assert_eq!(most.await, 2 << 30);

    let greedy = "package main\ndeny contains count(numbers.range(1, 200000000))";
    let evaluator = Evaluator::new(env!("CARGO_BIN_EXE_lockhouse").into(), lockhouse_domain::Period::minutes(2));
    let outcome =
        evaluator.evaluate(Files::from([("a.rego".into(), greedy.into())]), b"{}", serde_json::json!({})).await;
    assert_says(&outcome.unwrap_err(), &["more than 2 GiB of memory"]);
}
