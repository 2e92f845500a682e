//! Keeps the targets working between two runs of the fuzzer.

use std::{fs, path::Path};

use lockhouse_fuzz::TARGETS;

#[test]
fn every_target_has_seeds_and_accepts_them() {
    let seeds = Path::new(env!("CARGO_MANIFEST_DIR")).join("seeds");
    assert_eq!(fs::read_dir(&seeds).unwrap().count(), TARGETS.len(), "one folder of seeds for each target");
    let mut refused = Vec::new();
    for (name, target) in TARGETS {
        let files = fs::read_dir(seeds.join(name)).unwrap().map(|entry| entry.unwrap().path());
        refused.extend(files.filter(|file| target(&fs::read(file).unwrap()).is_none()));
    }
    assert!(refused.is_empty(), "these stop at the first check: {refused:#?}");
}
