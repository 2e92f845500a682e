//! Reads from Git what each member publishes and consumes, and whether its code has changed.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use lockhouse_domain::{Error, Result, text::quoted};
use lockhouse_execution::{Credential, Failure, Mirror, ModuleGraph, Snapshot, is_code_file, joined};
use tokio::task::JoinSet;

use super::file::{File, at};
use crate::{
    Infra,
    contracts::{MANIFEST, Manifest},
};

const REPOSITORIES_AT_ONCE: usize = 8;

/// What is known of a member from an earlier file.
#[derive(Clone, Default)]
pub(super) struct Earlier {
    pub commit: Option<String>,
    /// Its workspace's, for a repository whose address holds none.
    pub credential: Option<Credential>,
}

pub(super) struct Found {
    pub manifest: Manifest,
    pub commit: String,
    /// Since the earlier commit.
    pub has_changed: bool,
}

/// The members on one branch of one repository.
struct Group {
    repo: String,
    branch: Option<String>,
    credential: Option<Credential>,
    members: Vec<Place>,
}

struct Place {
    index: usize,
    dir: String,
    earlier: Option<String>,
}

/// The result and `earlier` are in the order of the file.
pub(super) async fn read(infra: &Infra, file: &File, earlier: Vec<Earlier>) -> Result<Vec<Found>> {
    let mut groups = BTreeMap::new();
    for (index, (entry, earlier)) in file.members.iter().zip(earlier).enumerate() {
        let definition = &entry.definition;
        let credential = definition.credential().or(earlier.credential);
        let group =
            groups.entry((&definition.address, &definition.branch, credential.is_some())).or_insert_with(|| Group {
                repo: definition.repo(),
                branch: definition.branch.clone(),
                credential,
                members: Vec::new(),
            });
        group.members.push(Place { index, dir: definition.dir.clone(), earlier: earlier.commit });
    }
    let mut waiting: Vec<Group> = groups.into_values().collect();
    let (mut reading, mut found) = (JoinSet::new(), BTreeMap::new());
    loop {
        while reading.len() < REPOSITORIES_AT_ONCE
            && let Some(group) = waiting.pop()
        {
            reading.spawn(read_group(infra.clone(), group));
        }
        match reading.join_next().await {
            Some(read) => found.extend(read.map_err(Error::internal)??),
            None => return Ok(found.into_values().collect()),
        }
    }
}

async fn read_group(infra: Infra, Group { repo, branch, credential, members }: Group) -> Result<Vec<(usize, Found)>> {
    let first = members[0].index;
    let unreadable = |failure: Failure| at(first, "repo")(Error::invalid("repo", failure.message));
    let source = infra.forges.source(&repo, None, credential).await.map_err(unreadable)?;
    let mirror = infra.executor.mirror(source).await.map_err(unreadable)?;
    let heads = mirror.heads().await.map_err(unreadable)?;
    let (name, commit) = heads.of(branch.as_deref()).ok_or_else(|| {
        let message = format!("the repository has no branch {}", branch.as_deref().unwrap_or("yet"));
        at(first, if branch.is_some() { "branch" } else { "repo" })(Error::invalid("branch", message))
    })?;
    mirror.fetch(&format!("refs/heads/{name}"), commit).await.map_err(unreadable)?;
    let is_wanted = |path: &str| is_code_file(path) || path.rsplit('/').next() == Some(MANIFEST);
    let snapshot = mirror.snapshot(commit, is_wanted).await.map_err(unreadable)?;
    let changes = changes(&mirror, &members, commit).await.map_err(unreadable)?;
    drop(mirror);

    let commit = commit.to_owned();
    let inspect = move || {
        let graph = changes.values().any(Option::is_some).then(|| ModuleGraph::new(&snapshot));
        let paths = snapshot.files.keys().chain(snapshot.links.keys()).chain(&snapshot.left_out);
        let folders: BTreeSet<&str> = paths
            .filter(|path| is_code_file(path))
            .map(|path| path.rsplit_once('/').map_or(".", |(folder, _)| folder))
            .collect();
        let inspect_one = |Place { index, dir, earlier }: &Place| {
            let real = followed(&snapshot, dir);
            if !folders.contains(real.as_str()) {
                let message = format!("the folder {} of the repository holds no .tf file", quoted(dir));
                return Err(at(*index, "dir")(Error::invalid("dir", message)));
            }
            let has_changed = match (earlier.as_ref().and_then(|earlier| changes.get(earlier)), &graph) {
                (Some(Some(paths)), Some(graph)) => graph.touches(dir, paths),
                (change, _) => change.is_some(),
            };
            let manifest = manifest(&snapshot, &real).map_err(at(*index, "dir"))?;
            Ok((*index, Found { manifest, commit: commit.clone(), has_changed }))
        };
        members.iter().map(inspect_one).collect()
    };
    tokio::task::spawn_blocking(inspect).await.map_err(Error::internal)?
}

/// The paths that differ from each earlier commit; `None` where that commit is gone.
async fn changes(
    mirror: &Mirror,
    members: &[Place],
    commit: &str,
) -> Result<HashMap<String, Option<Vec<String>>>, Failure> {
    let earlier: BTreeSet<&String> = members.iter().filter_map(|place| place.earlier.as_ref()).collect();
    let mut changes = HashMap::new();
    for old in earlier {
        if old != commit {
            changes.insert(old.clone(), mirror.changed(old, commit).await?);
        }
    }
    Ok(changes)
}

/// Where a path leads, if it is a symbolic link.
fn followed(snapshot: &Snapshot, path: &str) -> String {
    let folder = path.rsplit_once('/').map_or(".", |(folder, _)| folder);
    snapshot.links.get(path).and_then(|target| joined(folder, target)).unwrap_or_else(|| path.to_owned())
}

fn manifest(snapshot: &Snapshot, dir: &str) -> Result<Manifest> {
    let path = joined(dir, MANIFEST).unwrap_or_default();
    match snapshot.files.get(&followed(snapshot, &path)) {
        Some(text) => Manifest::parse(&path, text),
        None if snapshot.links.contains_key(&path) || snapshot.left_out.contains(&path) => {
            Err(Error::invalid("dir", format!("{path} is too large, or is a link to a file of another name")))
        }
        None => Ok(Manifest::default()),
    }
}
