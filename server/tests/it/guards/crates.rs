//! The dependency direction of docs/architecture.md.

use std::{fs, path::Path};

/// Each crate, and the Lockhouse crates that it may use.
const LAYERS: &[(&str, &[&str])] = &[
    ("app", &[]),
    ("domain", &[]),
    ("api", &["domain"]),
    ("operator", &["api", "domain"]),
    ("kernel", &["domain"]),
    ("rewrite", &["domain"]),
    ("execution", &["domain", "rewrite"]),
    ("policy", &["domain"]),
    ("mesh-rules", &["domain"]),
    ("mesh", &["domain", "mesh-rules", "policy"]),
    ("migrate", &["api", "domain", "execution"]),
    ("worker", &["api", "domain", "execution"]),
    ("access", &["domain", "kernel"]),
    ("notify", &["domain", "kernel"]),
    ("infra", &["domain", "kernel", "execution", "policy", "mesh", "mesh-rules"]),
    ("web", &["app", "api", "domain", "kernel", "execution", "infra", "access", "notify", "mesh", "mesh-rules"]),
];
/// Each heavy library, and the crates that may use it.
const FENCED: &[(&str, &[&str])] = &[
    ("leptos", &["app"]),
    ("axum", &["web"]),
    ("kube", &["access", "operator", "mesh", "worker"]),
    ("regorus", &["policy"]),
];

#[test]
fn crates_depend_only_downwards() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let folders = fs::read_dir(root.join("server/crates")).unwrap().map(|entry| entry.unwrap().path());
    for folder in folders.chain([root.join("app")]) {
        let name = folder.file_name().unwrap().to_str().unwrap();
        let (_, allowed) =
            LAYERS.iter().find(|(known, _)| *known == name).unwrap_or_else(|| panic!("{name} has no layer"));
        let manifest: toml::Table = fs::read_to_string(folder.join("Cargo.toml")).unwrap().parse().unwrap();
        for dependency in manifest["dependencies"].as_table().unwrap().keys() {
            let is_below = dependency.strip_prefix("lockhouse-").is_none_or(|other| allowed.contains(&other));
            let is_inside = FENCED.iter().all(|(library, homes)| library != dependency || homes.contains(&name));
            assert!(is_below && is_inside, "{name} must not depend on {dependency}");
        }
    }
}
