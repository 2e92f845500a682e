//! A working folder as a gzipped tar archive: packed by the CLI, checked by the server, unpacked for a run.

use std::{
    collections::{BTreeMap, VecDeque},
    fs::File,
    io::{self, Read},
    path::{Component, Path, PathBuf},
};

use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use ignore::gitignore::GitignoreBuilder;
use lockhouse_domain::{Error, ErrorKind, Result, text::quoted};
use tar::{Archive, Builder, EntryType};
use walkdir::WalkDir;

use super::{Tree, bundle};
use crate::Failure;

pub const LARGEST_UPLOAD: usize = 32 << 20;
const MOST_BYTES: u64 = 256 << 20;
const MOST_ENTRIES: usize = 20_000;
const MOST_HOPS: usize = 40;
const IGNORE_FILE: &str = ".terraformignore";
const NEVER_SENT: &[&str] = &[".git", ".terraform/", "*.tfstate", "*.tfstate.backup", "terraform.tfstate.d/"];

fn over(limit: &str) -> Error {
    Error::new(ErrorKind::TooLarge, format!("the folder is over the limit of {limit}"))
        .field("upload")
        .hint(format!("list what a run does not need in {IGNORE_FILE}"))
}

pub fn upload_too_large() -> Error {
    over("32 MiB packed")
}

pub fn pack_folder(folder: &Path) -> Result<Vec<u8>> {
    let unreadable =
        |cause: &dyn std::fmt::Display| Error::invalid("upload", format!("cannot read {}: {cause}", folder.display()));
    let root = folder.canonicalize().map_err(|cause| unreadable(&cause))?;
    if !root.is_dir() {
        return Err(unreadable(&"it is not a folder"));
    }
    let listed = match std::fs::read_to_string(root.join(IGNORE_FILE)) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => String::new(),
        read => read.map_err(|cause| unreadable(&format!("{IGNORE_FILE}: {cause}")))?,
    };
    let mut rules = GitignoreBuilder::new(&root);
    for (line, number) in
        lockhouse_domain::text::without_bom(&listed).lines().chain(NEVER_SENT.iter().copied()).zip(1..)
    {
        rules
            .add_line(None, line.trim())
            .map_err(|cause| Error::invalid("upload", format!("{IGNORE_FILE}, line {number}: {cause}")))?;
    }
    let rules = rules.build().map_err(|cause| unreadable(&cause))?;
    let mut archive = Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    archive.follow_symlinks(false);
    let is_sent = |entry: &walkdir::DirEntry| !rules.matched(entry.path(), entry.file_type().is_dir()).is_ignore();
    for entry in WalkDir::new(&root).min_depth(1).sort_by_file_name().into_iter().filter_entry(is_sent) {
        let entry = entry.map_err(|cause| unreadable(&cause))?;
        let (path, kind) = (entry.path(), entry.file_type());
        let name = path.strip_prefix(&root).unwrap_or(path);
        let added = match () {
            () if entry.metadata().is_ok_and(|it| it.len() > MOST_BYTES) => return Err(over("256 MiB unpacked")),
            () if kind.is_file() => File::open(path).and_then(|mut file| archive.append_file(name, &mut file)),
            () if kind.is_symlink() => archive.append_path_with_name(path, name),
            () => Ok(()),
        };
        added.map_err(|cause| unreadable(&format!("{}: {cause}", name.display())))?;
        if archive.get_ref().get_ref().len() > LARGEST_UPLOAD {
            return Err(upload_too_large());
        }
    }
    Ok(archive.into_inner()?.finish()?)
}

/// Refuses an archive that is too large, or of which anything would lie or lead outside it.
pub fn check_upload(bytes: &[u8]) -> Result<()> {
    if bytes.len() > LARGEST_UPLOAD {
        return Err(upload_too_large());
    }
    let damaged = |_| Error::invalid("upload", "the upload is not a whole .tar.gz archive");
    let refuse =
        |path: &Path, why: &str| Error::invalid("upload", format!("{} {why}", quoted(&path.to_string_lossy())));
    // The bound also holds for the long names, which the reader keeps in memory.
    let mut archive = Archive::new(GzDecoder::new(bytes).take(MOST_BYTES + (32 << 20)));
    let (mut paths, mut links, mut size) = (Vec::new(), BTreeMap::new(), 0_u64);
    for entry in archive.entries().map_err(damaged)? {
        let entry = entry.map_err(damaged)?;
        let named = entry.path().map_err(damaged)?;
        let path: PathBuf = named.components().filter(|part| *part != Component::CurDir).collect();
        if path.as_os_str().len() > 4_000 || !path.components().all(|part| matches!(part, Component::Normal(_))) {
            return Err(refuse(&named, "would land outside the upload"));
        }
        match entry.header().entry_type() {
            EntryType::Regular | EntryType::Directory | EntryType::XGlobalHeader => {}
            EntryType::Symlink if links.contains_key(&path) => return Err(refuse(&path, "is in the upload twice")),
            EntryType::Symlink if entry.link_name_bytes().is_some_and(|target| target.len() > 1_000) => {
                return Err(refuse(&path, "is a symbolic link whose target is longer than 1,000 bytes"));
            }
            EntryType::Symlink => {
                drop(links.insert(path.clone(), entry.link_name().map_err(damaged)?.unwrap_or_default().into_owned()))
            }
            _ => return Err(refuse(&path, "is not a file, a folder or a symbolic link")),
        }
        size = size.saturating_add(entry.size());
        paths.push(path);
        if size > MOST_BYTES || paths.len() > MOST_ENTRIES {
            return Err(over(if size > MOST_BYTES { "256 MiB unpacked" } else { "20,000 files" }));
        }
    }
    if let Some(path) = paths.iter().find(|path| path.ancestors().skip(1).any(|above| links.contains_key(above))) {
        return Err(refuse(path, "lies behind a symbolic link"));
    }
    match links.keys().find(|link| !stays_inside(link, &links)) {
        Some(link) => Err(refuse(link, "is a symbolic link that leads outside the upload")
            .hint("upload from the top of the repository")),
        None => Ok(()),
    }
}

fn stays_inside(path: &Path, links: &BTreeMap<PathBuf, PathBuf>) -> bool {
    let (mut at, mut ahead, mut hops) = (PathBuf::new(), VecDeque::from_iter(path.components()), 0);
    while let Some(part) = ahead.pop_front() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if at.pop() => {}
            Component::Normal(name) if hops < MOST_HOPS => match links.get(&at.join(name)) {
                Some(target) => {
                    hops += 1;
                    target.components().rev().for_each(|part| ahead.push_front(part));
                }
                None => at.push(name),
            },
            _ => return false,
        }
    }
    true
}

/// The tree as it was checked out, for a later run that can no longer fetch it.
pub(crate) fn pack_tree(tree: &Tree) -> Result<Vec<u8>, Failure> {
    let archive = Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    bundle::finish_with_tree(archive, tree, &[]).map_err(|cause| Failure::internal("keep the code", cause))
}

pub(crate) fn unpack(bytes: &[u8], tree: &Tree) -> Result<(), Failure> {
    Archive::new(GzDecoder::new(bytes)).unpack(tree.root()).map_err(|cause| Failure::internal("unpack the code", cause))
}

#[cfg(test)]
mod tests {
    use std::{fs, os::unix::fs::symlink};

    use super::*;

    fn folder(links: &[(&str, &str)]) -> tempfile::TempDir {
        let dir = tempfile::tempdir().unwrap();
        for path in
            ["env/main.tf", "env/.terraform/big", "env/terraform.tfstate", ".git/config", "logs/a", "modules/x/main.tf"]
        {
            fs::create_dir_all(dir.path().join(path).parent().unwrap()).unwrap();
            fs::write(dir.path().join(path), path).unwrap();
        }
        fs::write(dir.path().join(IGNORE_FILE), "\u{feff}logs/\r\n# noise\r\n").unwrap();
        links.iter().for_each(|(link, target)| symlink(target, dir.path().join(link)).unwrap());
        dir
    }

    #[test]
    fn links_inside_are_kept_and_what_is_ignored_stays_at_home() {
        let packed = pack_folder(folder(&[("env/one", "two/main.tf"), ("env/two", "../modules/x")]).path()).unwrap();
        check_upload(&packed).unwrap();
        let out = tempfile::tempdir().unwrap();
        unpack(&packed, &Tree::new(out.path().to_owned())).unwrap();
        assert_eq!(fs::read_to_string(out.path().join("env/one")).unwrap(), "modules/x/main.tf");
        assert!(
            ["env/.terraform", "env/terraform.tfstate", ".git", "logs"]
                .iter()
                .all(|path| !out.path().join(path).exists())
        );
    }

    #[test]
    fn a_link_that_leaves_is_named() {
        for links in [&[("a", "/etc")][..], &[("a", "../x")], &[("a", "env/up/.."), ("env/up", "..")], &[("a", "a")]] {
            let error = check_upload(&pack_folder(folder(links).path()).unwrap()).unwrap_err();
            assert!(error.message.starts_with("\"a\" is a symbolic link that leads outside"), "{links:?}: {error}");
        }
    }

    #[test]
    fn an_entry_that_leaves_or_is_huge_is_refused_and_damage_never_panics() {
        let archive = |name: &[u8], size| {
            let (mut header, mut builder) =
                (tar::Header::new_old(), Builder::new(GzEncoder::new(Vec::new(), Compression::fast())));
            header.as_old_mut().name[..name.len()].copy_from_slice(name);
            header.set_size(size);
            header.set_cksum();
            builder.append(&header, io::empty()).unwrap();
            builder.into_inner().unwrap().finish().unwrap()
        };
        assert_eq!(
            check_upload(&archive(b"a/../../b", 0)).unwrap_err().message,
            "\"a/../../b\" would land outside the upload"
        );
        assert!(check_upload(&archive(b"a", 1 << 30)).unwrap_err().hint.unwrap().contains(IGNORE_FILE));
        let (whole, mut rng) = (pack_folder(folder(&[]).path()).unwrap(), fastrand::Rng::with_seed(6));
        for _ in 0..200 {
            assert!(check_upload(&whole[..rng.usize(..whole.len() / 2)]).is_err());
        }
    }
}
