use std::{
    fs,
    io::{Cursor, Write},
    os::unix::fs::PermissionsExt,
    path::Path,
    sync::{Arc, Mutex},
};

use lockhouse_domain::{
    EngineKind::{self, Terraform, Tofu},
    sha256_hex,
};
use lockhouse_execution::*;

use crate::support::http::{respond, serve};

fn program(says: &str) -> String {
    format!("#!/bin/sh\necho {says}\n")
}

fn engines(root: &Path, address: &str) -> Engines {
    Engines::new(EngineSettings {
        dirs: vec![root.join("found"), root.join("absent")],
        install_dir: root.join("installed"),
        tofu_download_url: format!("{address}/tofu/"),
        terraform_download_url: format!("{address}/terraform"),
    })
}

#[tokio::test]
async fn engines_are_found_at_any_depth_and_ordered_by_version() {
    let root = tempfile::tempdir().unwrap();
    let put = |name: &str, says: &str| {
        let path = root.path().join("found").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, program(says)).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    };
    put("a/b/c/tofu", "OpenTofu v90.9.0");
    put("tofu_90.10.0", "OpenTofu v90.10.0");
    put("next/tofu", "OpenTofu v91.0.0-rc1");
    put("terraform", "Terraform v99.0.0");
    put("broken/tofu", "nonsense");
    put("terraform-docs", "Terraform v99.9.9");
    let engines = engines(root.path(), "");
    let newest = async |kind| engines.newest(kind).await.unwrap().version;
    assert_eq!([newest(None).await, newest(Some(Terraform)).await], ["90.10.0", "99.0.0"]);
    assert!(engines.ensure(Tofu, "v90.9.0").await.unwrap().path.ends_with("a/b/c/tofu"));

    put("a/b/c/tofu", "OpenTofu v90.11.0");
    assert_eq!(newest(Some(Tofu)).await, "90.11.0");
    assert!(engines.ensure(Tofu, "90.9.0").await.is_err());
}

/// Serves one release in its project's layout, and notes each path that is asked for.
fn release(kind: EngineKind, says: &str, is_intact: bool) -> (String, Arc<Mutex<Vec<String>>>) {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    zip.start_file(kind.as_str(), zip::write::SimpleFileOptions::default()).unwrap();
    zip.write_all(program(says).as_bytes()).unwrap();
    let archive = zip.finish().unwrap().into_inner();
    let checksum = sha256_hex(if is_intact { &archive } else { b"other" });
    let sums = ["amd64", "arm64"].map(|cpu| format!("{checksum}  {kind}_90.0.0_linux_{cpu}.zip\r\n")).concat();
    let prefix = format!("/{kind}/{}90.0.0/{kind}_90.0.0_", if kind == Tofu { "v" } else { "" });
    let asked = Arc::<Mutex<Vec<String>>>::default();
    let notes = asked.clone();
    let address = serve(move |request| {
        notes.lock().unwrap().push(request.path.clone());
        match request.path.strip_prefix(&prefix) {
            Some("SHA256SUMS") => respond(200, sums.clone()),
            Some("linux_amd64.zip" | "linux_arm64.zip") => respond(200, archive.clone()),
            _ => respond(404, ""),
        }
    });
    (address, asked)
}

#[tokio::test]
async fn a_missing_version_is_downloaded_once() {
    for (kind, says) in [(Tofu, "OpenTofu v90.0.0"), (Terraform, "Terraform v90.0.0")] {
        let (root, (address, asked)) = (tempfile::tempdir().unwrap(), release(kind, says, true));
        let first = engines(root.path(), &address);
        let (a, b) = tokio::join!(first.ensure(kind, "90.0.0"), first.ensure(kind, "90.0.0"));
        assert_eq!(a, b);
        assert_eq!(engines(root.path(), &address).ensure(kind, "90.0.0").await.unwrap(), a.unwrap());
        assert_eq!(asked.lock().unwrap().len(), 2);
    }
}

#[tokio::test]
async fn a_bad_download_installs_nothing() {
    let cases = [
        ("OpenTofu v90.0.0", false, "90.0.0", "is not the one in SHA256SUMS"),
        ("OpenTofu v89.0.0", true, "90.0.0", "is not tofu 90.0.0"),
        ("OpenTofu v90.0.0", true, "90.0.1", "404"),
        ("OpenTofu v90.0.0", true, "../90.0.0", "is not an engine version"),
    ];
    for (says, is_intact, version, words) in cases {
        let (root, (address, _)) = (tempfile::tempdir().unwrap(), release(Tofu, says, is_intact));
        let failure =
            engines(root.path(), &address.replace("//", "//u:hush@")).ensure(Tofu, version).await.unwrap_err();
        assert!(failure.class == "engine" && failure.message.contains(words), "{failure:?}");
        assert!(!failure.message.contains("hush"));
        assert_eq!(fs::read_dir(root.path().join("installed")).into_iter().flatten().count(), 0);
    }
}
