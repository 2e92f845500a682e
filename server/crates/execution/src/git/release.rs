//! Reads what a module is published from: a repository's tags, and one folder of a commit.

use std::collections::{BTreeMap, VecDeque};

use lockhouse_domain::text::quoted;

use super::Mirror;
use crate::{Failure, is_commit_id};

const MOST_FILES: usize = 10_000;
const MOST_BYTES: usize = 64 << 20;
const MOST_HOPS: usize = 40;
const DEEPEST_LINKED_FOLDER: usize = 8;

/// A file of a published module.
#[derive(Debug, Clone)]
pub struct ModuleFile {
    pub path: String,
    pub is_executable: bool,
    pub bytes: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    File { is_executable: bool },
    Link,
    Submodule,
}

#[derive(Clone, Copy)]
pub(crate) struct Entry<'a> {
    kind: Kind,
    id: &'a str,
    size: usize,
}

pub(crate) struct Listing<'a> {
    pub entries: BTreeMap<&'a str, Entry<'a>>,
    pub targets: BTreeMap<&'a str, String>,
}

/// From the lines of `git ls-remote --tags`.
pub(crate) fn tags_in(listed: &[u8]) -> BTreeMap<String, String> {
    let mut tags = BTreeMap::new();
    for (id, reference) in String::from_utf8_lossy(listed).lines().filter_map(|line| line.split_once('\t')) {
        // An annotated tag is listed twice, the second time with its commit.
        if let Some(name) = reference.strip_prefix("refs/tags/").filter(|_| is_commit_id(id)) {
            tags.insert(name.trim_end_matches("^{}").to_owned(), id.to_owned());
        }
    }
    tags
}

impl Mirror {
    /// Each tag's name and commit. It asks the remote, and so also proves that the credential may read it.
    pub async fn tags(&self) -> Result<BTreeMap<String, String>, Failure> {
        let listed = self.expect(&["ls-remote", "--tags", "--", self.url()], Vec::new()).await?;
        Ok(tags_in(&listed))
    }

    /// A folder's files, or why they cannot be a module. Engines unpack no links, so each is replaced by its target.
    pub async fn module_files(&self, commit: &str, dir: &str) -> Result<Result<Vec<ModuleFile>, String>, Failure> {
        let listed = self.expect(&["ls-tree", "-r", "-z", "-l", commit], Vec::new()).await?;
        let listed = String::from_utf8_lossy(&listed);
        let entries: BTreeMap<_, _> = listed.split('\0').filter_map(entry).collect();
        let links: Vec<_> = entries.iter().filter(|(_, it)| it.kind == Kind::Link && it.size <= 1_000).collect();
        let wanted: Vec<_> = links.iter().map(|(_, it)| (it.id, it.size)).collect();
        let targets = self.objects(&wanted).await?.into_iter().map(|it| String::from_utf8_lossy(&it).into_owned());
        let targets = links.into_iter().map(|(path, _)| *path).zip(targets).collect();
        let chosen = match (Listing { entries, targets }).files_in(dir) {
            Ok(chosen) => chosen,
            Err(why) => return Ok(Err(why)),
        };
        let wanted: Vec<_> = chosen.iter().map(|(_, it)| (it.id, it.size)).collect();
        let files = chosen.into_iter().zip(self.objects(&wanted).await?).map(|((path, entry), bytes)| ModuleFile {
            path,
            is_executable: entry.kind == Kind::File { is_executable: true },
            bytes,
        });
        Ok(Ok(files.collect()))
    }
}

pub(crate) fn entry(line: &str) -> Option<(&str, Entry<'_>)> {
    let (about, path) = line.split_once('\t')?;
    let [mode, _, id, size] = about.split_whitespace().collect::<Vec<_>>()[..] else { return None };
    let kind = match mode {
        "120000" => Kind::Link,
        "160000" => Kind::Submodule,
        _ => Kind::File { is_executable: mode == "100755" },
    };
    Some((path, Entry { kind, id, size: size.parse().unwrap_or(usize::MAX) }))
}

impl<'a> Listing<'a> {
    pub(crate) fn files_in(&self, dir: &str) -> Result<Vec<(String, Entry<'a>)>, String> {
        let mut files = Vec::new();
        self.gather(&self.resolve(dir).ok_or_else(|| leads_nowhere(dir))?, "", 0, &mut files)?;
        if files.iter().fold(0_usize, |sum, (_, it)| sum.saturating_add(it.size)) > MOST_BYTES {
            return Err("the module is over the limit of 64 MiB unpacked".to_owned());
        }
        Ok(files)
    }

    /// The path without links, empty for the top. `None` if it leaves the repository or never ends.
    fn resolve(&self, path: &str) -> Option<String> {
        let (mut at, mut ahead, mut hops) = (Vec::new(), VecDeque::from_iter(path.split('/')), 0);
        while let Some(part) = ahead.pop_front() {
            match part {
                "" | "." => continue,
                ".." => drop(at.pop()?),
                name => at.push(name),
            }
            if let Some(target) = self.targets.get(at.join("/").as_str()) {
                hops += 1;
                if hops > MOST_HOPS || target.starts_with('/') {
                    return None;
                }
                at.pop();
                target.rsplit('/').for_each(|part| ahead.push_front(part));
            }
        }
        Some(at.join("/"))
    }

    fn gather(&self, dir: &str, to: &str, depth: usize, files: &mut Vec<(String, Entry<'a>)>) -> Result<(), String> {
        let prefix = if dir.is_empty() { String::new() } else { format!("{dir}/") };
        let from_here = (std::ops::Bound::Included(prefix.as_str()), std::ops::Bound::Unbounded);
        for (path, _) in self.entries.range::<str, _>(from_here).take_while(|(path, _)| path.starts_with(&prefix)) {
            if path.split('/').any(|part| matches!(part, "" | "." | "..") || part.eq_ignore_ascii_case(".git")) {
                return Err(format!("{} is not a safe path", quoted(path)));
            }
            let name = format!("{to}{}", &path[prefix.len()..]);
            let real = self.resolve(path).ok_or_else(|| leads_nowhere(path))?;
            let count = files.len();
            match self.entries.get(real.as_str()) {
                Some(entry @ Entry { kind: Kind::File { .. }, .. }) => files.push((name, *entry)),
                Some(Entry { kind: Kind::Submodule, .. }) => {
                    return Err(format!("{} is a Git submodule, which a module cannot hold", quoted(path)));
                }
                None if depth < DEEPEST_LINKED_FOLDER => self.gather(&real, &format!("{name}/"), depth + 1, files)?,
                _ => {}
            }
            if files.len() == count {
                return Err(leads_nowhere(path));
            }
            if files.len() > MOST_FILES {
                return Err("the module is over the limit of 10,000 files".to_owned());
            }
        }
        Ok(())
    }
}

fn leads_nowhere(path: &str) -> String {
    format!("{} is a symbolic link that leads to nothing in the repository, or in a circle", quoted(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn files_in(dir: &str, links: &[(&str, &str)]) -> Result<Vec<String>, String> {
        let entry = |kind, id| Entry { kind, id, size: 1 };
        let files = ["m/main.tf", "m2/other.tf", "shared/a.tf", "shared/deep/b.tf"];
        let files = files.map(|path| (path, entry(Kind::File { is_executable: false }, path)));
        let listing = Listing {
            entries: files.into_iter().chain(links.iter().map(|(path, _)| (*path, entry(Kind::Link, "")))).collect(),
            targets: links.iter().map(|(path, target)| (*path, (*target).to_owned())).collect(),
        };
        Ok(listing.files_in(dir)?.into_iter().map(|(name, it)| format!("{name}={}", it.id)).collect())
    }

    #[test]
    fn links_are_replaced_by_what_they_lead_to() {
        let links = [("m/a.tf", "lib/../a.tf"), ("m/lib", "../shared/deep"), ("unused", "/etc")];
        let expected = ["a.tf=shared/a.tf", "lib/b.tf=shared/deep/b.tf", "main.tf=m/main.tf"];
        assert_eq!(files_in("m", &links).unwrap(), expected);
        for target in ["/etc/hostname", "../../x", "missing", "x", ".", ".."] {
            assert!(files_in("m", &[("m/x", target)]).unwrap_err().starts_with("\"m/x\" is a symbolic"), "{target}");
        }
    }

    #[test]
    fn any_tangle_of_links_ends_in_real_files_or_a_refusal() {
        let (mut rng, mut published) = (fastrand::Rng::with_seed(11), 0);
        let parts = ["..", "..", ".", "x", "y", "m", "shared", "deep", "a.tf", "main.tf"];
        for _ in 0..3_000 {
            let targets = [(); 2].map(|()| (0..rng.usize(1..4)).map(|_| parts[rng.usize(..10)]).collect::<Vec<_>>());
            let Ok(files) = files_in("m", &[("m/x", &targets[0].join("/")), ("shared/y", &targets[1].join("/"))])
            else {
                continue;
            };
            published += 1;
            assert!(files.iter().all(|file| file.ends_with(".tf") && !file.contains("..")), "{files:?}");
        }
        assert!(published > 0);
    }

    #[test]
    fn a_module_has_10000_files_and_64_mib() {
        // The first file has all the bytes.
        let listed = |count: usize, bytes: usize| {
            let paths: Vec<_> = (0..count).map(|number| format!("m/{number}")).collect();
            let entry = |size| Entry { kind: Kind::File { is_executable: false }, id: "", size };
            let sizes = [bytes].into_iter().chain(std::iter::repeat(0));
            let entries = paths.iter().map(String::as_str).zip(sizes.map(entry)).collect();
            Listing { entries, targets: BTreeMap::new() }.files_in("m").map(|files| files.len())
        };
        assert_eq!(listed(10_000, 64 << 20), Ok(10_000));
        assert!(listed(10_001, 0).unwrap_err().contains("the limit of 10,000 files"));
        assert!(listed(2, (64 << 20) + 1).unwrap_err().contains("the limit of 64 MiB unpacked"));
    }
}
