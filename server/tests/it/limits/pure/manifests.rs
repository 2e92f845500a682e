//! The files that the mesh's linter reads.

use std::io::{Read, repeat};

use lockhouse_mesh_rules::{Inventory, Policy, Reading, Source, View, check};

use crate::{
    harness::assert_says,
    limits::{MIB, numbered},
};

/// Why the file cannot be read, and the findings of `invalid-object`.
fn objections(text: String) -> String {
    let (policy, mut reading) = (Policy::default(), Reading::default());
    reading.add(Source::new("a.yaml", text), &policy, None);
    let all: &Inventory = &reading.inventory;
    let found = check(&policy, all, &View(vec![all]), None, false);
    let invalid = found.into_iter().filter(|it| it.rule == "invalid-object").map(|it| it.message);
    reading.unreadable.iter().map(ToString::to_string).chain(invalid).collect()
}

fn virtual_service(hosts: usize, gateways: usize, namespaces: usize) -> String {
    let [hosts, gateways, namespaces] =
        [hosts, gateways, namespaces].map(|count| numbered(count, |n| format!("a{n}")).join(", "));
    format!(
        "apiVersion: networking.istio.io/v1\nkind: VirtualService\nmetadata: {{name: api, namespace: pay}}\n\
         spec: {{hosts: [{hosts}], gateways: [{gateways}], exportTo: [{namespaces}]}}\n"
    )
}

#[test]
fn levels_aliases_lists_and_combinations() {
    let nested = |levels: usize| format!("{}{}", "[".repeat(levels), "]".repeat(levels));
    // The list and its 499 items are 500 values.
    let aliased = format!("one: &one x\nlist: &list [{}]\nall: [{}]\n", "x,".repeat(499), "*list,".repeat(500));
    for (at, above, words) in [
        (nested(100), nested(101), "the limit of 100 levels"),
        (aliased.clone(), aliased + "more: *one\n", "the limit of 250,000 values"),
        (virtual_service(2_000, 1, 1), virtual_service(2_001, 1, 1), "2,000 items or fewer"),
        (virtual_service(100, 10, 10), virtual_service(137, 73, 1), "10,000 combinations"),
    ] {
        assert_eq!(objections(at), "", "{words}");
        assert_says(&objections(above), &[words]);
    }
}

#[test]
fn a_file_has_32_mib() {
    // As on standard input, the size is not known beforehand.
    let read = |size: usize| Source::read("-".to_owned(), repeat(b'#').take(size as u64), 0).map(drop);
    read(32 * MIB).unwrap();
    assert_says(&read(32 * MIB + 1).unwrap_err().message, &["32 MiB"]);
}
