//! Cases in folders, each an `input.yaml` and an `expected.json`: our own, and those that `LOCKHOUSE_TEST_MESH_CASES` names.

use std::{collections::BTreeSet, fs, path::PathBuf};

use serde_json::Value;

use super::lint;

#[test]
fn every_case_agrees() {
    let own = PathBuf::from(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/cases"));
    for folder in [own].into_iter().chain(std::env::var_os("LOCKHOUSE_TEST_MESH_CASES").map(PathBuf::from)) {
        let cases: Vec<_> =
            fs::read_dir(&folder).unwrap().map(|it| it.unwrap().path()).filter(|it| it.is_dir()).collect();
        assert!(!cases.is_empty(), "{folder:?}");
        for case in cases {
            let [input, expected] =
                ["input.yaml", "expected.json"].map(|name| fs::read_to_string(case.join(name)).unwrap());
            let findings = lint(&input);
            for (rule, expected) in serde_json::from_str::<Value>(&expected).unwrap().as_object().unwrap() {
                let found = findings.iter().filter(|it| it.rule == *rule).map(|it| match rule.as_str() {
                    "duplicate-host" => format!("{}/{}/{}", it.kind, it.namespace, it.name),
                    _ => format!("{}/{}", it.namespace, it.name),
                });
                let expected: BTreeSet<String> = serde_json::from_value(expected.clone()).unwrap();
                assert_eq!(found.collect::<BTreeSet<_>>(), expected, "{case:?}, {rule}");
            }
        }
    }
}
