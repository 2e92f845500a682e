//! One program for all targets, since each would take as long to link. `LOCKHOUSE_FUZZ` names the target.

#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use lockhouse_fuzz::{TARGETS, Target, mutation};

static TARGET: LazyLock<Target> = LazyLock::new(|| {
    let name = std::env::var("LOCKHOUSE_FUZZ").unwrap_or_default();
    TARGETS.iter().find(|(known, _)| *known == name).expect("LOCKHOUSE_FUZZ names a folder of fuzz/seeds").1
});

fuzz_target!(|input: &[u8]| {
    TARGET(input);
});

fuzz_mutator!(|input: &mut [u8], size: usize, most: usize, seed: u32| {
    match mutation::of_json(&input[..size], seed).filter(|json| json.len() <= most) {
        Some(json) => {
            input[..json.len()].copy_from_slice(&json);
            json.len()
        }
        None => fuzzer_mutate(input, size, most),
    }
});
