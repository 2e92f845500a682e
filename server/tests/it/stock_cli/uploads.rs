//! What an upload may hold, and who may fill one.

use std::io::{self, Read};

use flate2::{Compression, write::GzEncoder};
use lockhouse_domain::Period;
use serde_json::{Value, json};
use tar::{Builder, EntryType, Header};

use super::{PAYMENTS, data};
use crate::harness::{Person, Reply, TestApp, text};

/// Each entry is a name, a type, and a link's target or a file's size. Nothing is checked, as in a hostile client.
pub(super) fn archive(entries: &[(&str, EntryType, &str)]) -> Vec<u8> {
    let mut builder = Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    for (name, kind, detail) in entries {
        let (mut header, size) = (Header::new_gnu(), detail.parse().unwrap_or(0_u64));
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.as_old_mut().linkname[..detail.len()].copy_from_slice(detail.as_bytes());
        header.set_entry_type(*kind);
        header.set_size(size);
        header.set_cksum();
        builder.append(&header, io::repeat(0).take(size.min(1_024))).unwrap();
    }
    builder.into_inner().unwrap().finish().unwrap()
}

/// An upload's id, and the path that fills it.
pub(super) async fn announce(person: &Person, workspace: &str, mut attributes: Value) -> (String, String) {
    attributes["auto-queue-runs"] = json!(false);
    let made =
        person.post(&format!("/api/v2/workspaces/{workspace}/configuration-versions"), data(attributes)).await.ok();
    (text(&made["data"]["id"]), text(&made["data"]["attributes"]["upload-url"]).replace(&person.url, ""))
}

#[tokio::test]
async fn an_escaping_or_oversized_upload_is_refused_with_its_cause() {
    use EntryType::{Char, Link, Regular, Symlink};
    let app = TestApp::start().await;
    app.service(PAYMENTS).await;
    let developer = app.user("developer", &["payments"]).await;
    let workspace =
        text(&developer.post("/api/v1/workspaces", json!({ "name": "app", "service": "payments" })).await.ok()["id"]);
    let put = async |path: &str, bytes: Vec<u8>| Reply::of(app.anonymous().request("PUT", path).body(bytes)).await;
    let names: Vec<_> = (0..20_001).map(|number| number.to_string()).collect();
    let many: Vec<_> = names.iter().map(|name| (name.as_str(), Regular, "0")).collect();

    let (id, path) = announce(&developer, &workspace, json!({})).await;
    for (bytes, status, cause) in [
        (archive(&[("a/../../b", Regular, "0")]), 422, r#"a/../../b\" would land outside"#),
        (archive(&[("/etc/b", Regular, "0")]), 422, r#"/etc/b\" would land outside"#),
        (archive(&[("out", Symlink, "../b")]), 422, r#"out\" is a symbolic link that leads outside"#),
        (archive(&[("a", Symlink, "b"), ("b", Symlink, "/etc")]), 422, "leads outside"),
        (archive(&[("a", Symlink, "b"), ("a/c", Regular, "0")]), 422, "lies behind a symbolic link"),
        (archive(&[("hard", Link, "/etc/passwd")]), 422, "is not a file, a folder or a symbolic link"),
        (archive(&[("device", Char, "")]), 422, "is not a file"),
        (archive(&[("huge", Regular, &((256 << 20) + 1).to_string())]), 413, "256 MiB unpacked"),
        (archive(&many), 413, "20,000 files"),
        (b"plain text".to_vec(), 422, "not a whole .tar.gz"),
    ] {
        let reply = put(&path, bytes).await;
        assert!(reply.shows(status, cause).json()["errors"][0]["title"].is_string());
        assert!(status != 413 || reply.text.contains(".terraformignore"));
    }
    put(&path, vec![0; (32 << 20) + 1]).await.shows(413, "32 MiB packed").shows(413, ".terraformignore");
    let status = async || {
        developer.get(&format!("/api/v2/configuration-versions/{id}")).await.ok()["data"]["attributes"]["status"]
            .clone()
    };
    assert_eq!(status().await, "errored");

    let good = archive(&[("main.tf", Regular, "0"), ("same.tf", Symlink, "main.tf")]);
    put(&path.replace("archives/", "archives/A"), good.clone()).await.shows(403, "never was one");
    for _repeated in 0..2 {
        put(&path, good.clone()).await.ok();
    }
    assert_eq!(status().await, "uploaded");
    put(&path, archive(&[("other.tf", Regular, "0")])).await.shows(409, "another archive");
    let (_, late) = announce(&developer, &workspace, json!({})).await;
    app.clock.advance(Period::hours(1));
    put(&late, good).await.shows(403, "has expired");
}
