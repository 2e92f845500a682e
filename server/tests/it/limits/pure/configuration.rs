//! The configuration file.

use lockhouse_kernel::Config;

use crate::{
    harness::assert_says,
    limits::{KIB, padded},
};

#[test]
fn the_file_has_256_kib() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let load = |size| {
        std::fs::write(&file, padded("", size)).unwrap();
        Config::load(file.path())
    };
    load(256 * KIB).unwrap();
    assert_says(&load(256 * KIB + 1).unwrap_err().message, &["the limit of 256 KiB"]);
}

/// `rate_limits.rs` goes above a lower one.
#[test]
fn an_account_makes_30000_requests_a_minute_by_default() {
    let config = Config::parse("empty.toml", "", "/".as_ref()).unwrap();
    assert_eq!(config.rate_limits.requests_per_minute.get(), 30_000);
}
