//! The archive of one version of a module.

use lockhouse_execution::{ModuleFile, Package};

use crate::{
    harness::assert_says,
    limits::{MIB, RESOURCE, padded},
};

fn package(path: &str, bytes: impl Into<Vec<u8>>) -> Result<Package, String> {
    let file = |path: &str, bytes| ModuleFile { path: path.to_owned(), is_executable: false, bytes };
    Package::of(&[file("main.tf", RESOURCE.into()), file(path, bytes.into())])
}

#[test]
fn a_file_of_code_has_4_mib() {
    package("large.tf", padded("", 4 * MIB)).unwrap();
    assert_says(&package("large.tf", padded("", 4 * MIB + 1)).err().unwrap(), &["large.tf", "the limit of 4 MiB"]);
}

#[test]
fn the_archive_has_32_mib() {
    // Noise does not shrink, so the archive's own headers take it over the limit.
    let mut noise = vec![0; MIB];
    fastrand::Rng::with_seed(1).fill(&mut noise);
    assert_says(&package("noise", noise.repeat(32)).err().unwrap(), &["the limit of 32 MiB packed"]);
}

#[test]
fn the_first_256000_characters_of_a_readme_are_shown() {
    let whole = "é".repeat(256_000);
    assert!(package("README.md", whole.clone()).unwrap().readme == whole);
    assert!(package("README.md", format!("{whole}x")).unwrap().readme == format!("{whole}…"));
}
