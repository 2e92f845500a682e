//! Looks for engine binaries and asks each what it is.

use std::{
    collections::BTreeMap,
    env, io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    process::Stdio,
    time::{Duration, SystemTime},
};

use lockhouse_domain::EngineKind;
use tokio::process::Command;
use walkdir::WalkDir;

use super::Engine;
use crate::check_version;

const PROBE_TIME: Duration = Duration::from_secs(30);

/// Changes when a binary is replaced.
type Stamp = (SystemTime, u64, u64);

/// `None` unless `path` is an executable file.
fn stamp(path: &Path) -> Option<Stamp> {
    let metadata = path.metadata().ok().filter(|metadata| metadata.is_file() && metadata.mode() & 0o111 != 0)?;
    Some((metadata.modified().ok()?, metadata.len(), metadata.ino()))
}

/// What each binary said of itself; `None` for one that is no engine.
#[derive(Debug, Default)]
pub(super) struct Probes(BTreeMap<PathBuf, (Stamp, Option<Engine>)>);

impl Probes {
    pub async fn scan(&mut self, dirs: Vec<PathBuf>) -> Vec<Engine> {
        let (mut engines, names) = (Vec::new(), [EngineKind::Tofu, EngineKind::Terraform].map(EngineKind::as_str));
        for (path, stamp) in tokio::task::spawn_blocking(move || candidates(&dirs, &names)).await.unwrap_or_default() {
            if self.0.get(&path).is_none_or(|(known, _)| *known != stamp) {
                match probe(&path).await {
                    Ok(engine) => drop(self.0.insert(path.clone(), (stamp, engine))),
                    // Not remembered: the machine may only have been busy.
                    Err(cause) => {
                        tracing::warn!(path = %path.display(), %cause, "could not ask an engine for its version");
                        continue;
                    }
                }
            }
            engines.extend(self.0.get(&path).and_then(|(_, engine)| engine.clone()));
        }
        engines
    }

    /// An engine that was seen before and is still the same, without a walk through every folder.
    pub fn unchanged(&self, is_wanted: impl Fn(&Engine) -> bool) -> Option<Engine> {
        self.0.iter().find_map(|(path, (known, engine))| {
            engine.clone().filter(|engine| is_wanted(engine) && stamp(path) == Some(*known))
        })
    }
}

/// The programs of that name in the folders, at any depth, and then on PATH.
pub async fn programs_named(name: &'static str, dirs: Vec<PathBuf>) -> Vec<PathBuf> {
    let found = tokio::task::spawn_blocking(move || candidates(&dirs, &[name])).await.unwrap_or_default();
    found.into_iter().map(|(path, _)| path).collect()
}

fn candidates(dirs: &[PathBuf], names: &[&str]) -> Vec<(PathBuf, Stamp)> {
    // Downloads in progress are in folders whose names start with this.
    let is_finished = |entry: &walkdir::DirEntry| !entry.file_name().to_string_lossy().starts_with(".download");
    let walks = dirs.iter().map(|dir| WalkDir::new(dir).follow_links(true).sort_by_file_name());
    let in_dirs = walks.flat_map(|walk| walk.into_iter().filter_entry(is_finished)).flatten();
    let search_path = env::var_os("PATH").unwrap_or_default();
    let on_path = env::split_paths(&search_path)
        .filter(|folder| folder.is_absolute())
        .flat_map(|folder| names.iter().map(move |name| folder.join(name)));
    (in_dirs.map(walkdir::DirEntry::into_path).chain(on_path))
        .filter(|path| path.file_name().and_then(|name| name.to_str()).is_some_and(|name| is_named(name, names)))
        .filter_map(|path| Some((path.canonicalize().ok()?, stamp(&path)?)))
        .collect()
}

/// One of the names, perhaps with a version after it.
fn is_named(name: &str, names: &[&str]) -> bool {
    let suffix = names.iter().find_map(|it| name.strip_prefix(it));
    suffix.is_some_and(|suffix| suffix.is_empty() || check_version(suffix.trim_start_matches(['-', '_'])).is_ok())
}

pub(super) async fn probe(path: &Path) -> io::Result<Option<Engine>> {
    let mut command = Command::new(path);
    command
        .arg("version")
        .env_clear()
        .envs(env::var_os("PATH").map(|path| ("PATH", path)))
        .envs([("CHECKPOINT_DISABLE", "1"), ("TF_CLI_CONFIG_FILE", "/dev/null")])
        .current_dir("/")
        .stdin(Stdio::null())
        .kill_on_drop(true);
    let run = async {
        loop {
            match command.output().await {
                // A child that was forked while the file was being written holds it open for a moment.
                Err(cause) if cause.kind() == io::ErrorKind::ExecutableFileBusy => {
                    tokio::time::sleep(Duration::from_millis(20)).await;
                }
                output => return output,
            }
        }
    };
    let output = tokio::time::timeout(PROBE_TIME, run).await??;
    Ok(String::from_utf8_lossy(&output.stdout).lines().find_map(|line| {
        let (kind, version) = match line.split_once(' ')? {
            ("OpenTofu", version) => (EngineKind::Tofu, version),
            ("Terraform", version) => (EngineKind::Terraform, version),
            _ => return None,
        };
        Some(Engine { kind, version: check_version(version).ok()?, path: path.to_owned() })
    }))
}
