//! Carries a run's files from its plan to its apply, as a gzipped tar archive.

use std::{
    fs,
    io::{self, Read},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use serde::{Deserialize, Serialize};
use tar::{Archive, Builder, EntryType, Header};
use walkdir::WalkDir;

use super::Tree;
use crate::{Failure, class};

const MOST_BYTES: u64 = 1 << 30;
const MOST_FILES: usize = 200_000;
const LARGEST_PLAN: u64 = 1 << 30;

pub(crate) const PLAN_FILE: &str = "plan";

/// The archive holds this, then the plan file, then the tree.
#[derive(Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub directory: PathBuf,
    /// Values that the plan marks sensitive, to mask in the apply's log.
    pub secrets: Vec<String>,
    #[serde(default)]
    pub has_cloud_block: bool,
}

pub(crate) fn pack(tree: &Tree, out: &Tree, manifest: &Manifest) -> Result<Vec<u8>, Failure> {
    write_archive(tree, out, manifest).map_err(|cause| match cause.kind() {
        io::ErrorKind::FileTooLarge => Failure::new(
            class::PLAN,
            format!(
                "The repository and its modules are over the limit of 1 GiB or {MOST_FILES} files and folders for a saved plan."
            ),
            "Move large files out of the repository, or give this workspace a repository of its own.",
        ),
        _ => Failure::internal("save the plan", cause),
    })
}

fn header(kind: EntryType, mode: u32, size: u64) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(kind);
    header.set_mode(mode);
    header.set_size(size);
    header
}

fn write_archive(tree: &Tree, out: &Tree, manifest: &Manifest) -> io::Result<Vec<u8>> {
    let mut archive = Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    let plan = out.read(Path::new(PLAN_FILE), LARGEST_PLAN)?;
    for (name, bytes) in [("manifest", serde_json::to_vec(manifest)?), (PLAN_FILE, plan)] {
        archive.append_data(&mut header(EntryType::Regular, 0o600, bytes.len() as u64), name, bytes.as_slice())?;
    }

    // The apply installs providers again, as the lock file says, and sets up the backend again.
    let data = tree.root().join(&manifest.directory).join(".terraform");
    finish_with_tree(archive, tree, &[data.join("providers"), data.join("terraform.tfstate")])
}

pub(super) fn finish_with_tree(
    mut archive: Builder<GzEncoder<Vec<u8>>>,
    tree: &Tree,
    left_out: &[PathBuf],
) -> io::Result<Vec<u8>> {
    let is_kept =
        |entry: &walkdir::DirEntry| entry.file_name() != ".git" && !left_out.iter().any(|p| p == entry.path());
    let mut bytes = 0;
    for (count, entry) in (1..).zip(WalkDir::new(tree.root()).min_depth(1).into_iter().filter_entry(is_kept)) {
        check_room(count, bytes)?;
        let entry = entry?;
        let path = entry.path().strip_prefix(tree.root()).map_err(io::Error::other)?;
        if entry.file_type().is_dir() {
            archive.append_data(&mut header(EntryType::Directory, 0o755, 0), path, io::empty())?;
        } else if entry.file_type().is_symlink() {
            let folder = path.parent().unwrap_or(Path::new(""));
            let target = tree.with_entry(folder, entry.file_name(), |link| fs::read_link(link))?;
            archive.append_link(&mut header(EntryType::Symlink, 0o777, 0), path, target)?;
        } else if entry.file_type().is_file() {
            let file = tree.open_file(path)?;
            let metadata = file.metadata()?;
            bytes += metadata.len();
            check_room(count, bytes)?;
            let mut header = header(EntryType::Regular, metadata.permissions().mode() & 0o777, metadata.len());
            header.set_mtime(std::os::unix::fs::MetadataExt::mtime(&metadata).unsigned_abs());
            // Padded, so that a file that shrinks meanwhile cannot shift the entries after it.
            archive.append_data(&mut header, path, file.chain(io::repeat(0)).take(metadata.len()))?;
        }
    }
    archive.into_inner()?.finish()
}

fn check_room(entries: usize, bytes: u64) -> io::Result<()> {
    if entries > MOST_FILES || bytes > MOST_BYTES { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(()) }
}

/// Both folders are new and no process runs in them yet.
pub(crate) fn unpack(bundle: &[u8], tree: &Tree, out: &Tree) -> Result<Manifest, Failure> {
    read_archive(bundle, tree, out).map_err(|cause| Failure::internal("unpack the saved plan", cause))
}

fn read_archive(bundle: &[u8], tree: &Tree, out: &Tree) -> io::Result<Manifest> {
    let mut archive = Archive::new(GzDecoder::new(bundle));
    let mut entries = archive.entries()?;
    let mut next_file = || -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        entries.next().ok_or(io::ErrorKind::UnexpectedEof)??.read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    let manifest = serde_json::from_slice(&next_file()?).map_err(|_| io::ErrorKind::InvalidData)?;
    out.create(Path::new(""), PLAN_FILE, &next_file()?)?;
    for entry in entries {
        // This refuses an entry that would land outside, also by way of a link.
        entry?.unpack_in(tree.root())?;
    }
    Ok(manifest)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_bundle_keeps_modes_and_links_and_leaves_out_providers_and_git() {
        let dir = tempfile::tempdir().unwrap();
        let [tree, out, new_tree, new_out] = ["a", "b", "c", "d"].map(|name| {
            fs::create_dir(dir.path().join(name)).unwrap();
            Tree::new(dir.path().join(name).canonicalize().unwrap())
        });
        let long_name = "n".repeat(200);
        let kept = ["run.sh", "env/.terraform/modules/m/main.tf", &long_name];
        let left_out = ["env/.terraform/providers/p", "env/.terraform/modules/m/.git/config"];
        for path in kept.iter().chain(&left_out).map(|path| tree.root().join(path)) {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(&path, "text").unwrap();
            fs::set_permissions(&path, fs::Permissions::from_mode(0o750)).unwrap();
        }
        symlink("../b/plan", tree.root().join("link")).unwrap();
        fs::write(out.root().join(PLAN_FILE), "the plan").unwrap();

        let bundle =
            pack(&tree, &out, &Manifest { has_cloud_block: false, directory: "env".into(), secrets: vec!["s".into()] })
                .unwrap();
        assert_eq!(unpack(&bundle, &new_tree, &new_out).unwrap().secrets, ["s"]);
        assert!(kept.iter().all(|path| new_tree.read(Path::new(path), 9).unwrap() == b"text"));
        assert!(left_out.iter().all(|path| !new_tree.root().join(path).exists()));
        assert_eq!(fs::metadata(new_tree.root().join("run.sh")).unwrap().permissions().mode() & 0o777, 0o750);
        assert_eq!(fs::read_link(new_tree.root().join("link")).unwrap(), Path::new("../b/plan"));
        assert_eq!(new_out.read(Path::new(PLAN_FILE), 9).unwrap(), b"the plan");
        assert!(unpack(&bundle[..20], &new_tree, &new_out).is_err());
    }

    #[test]
    fn a_bundle_holds_1_gib_and_200000_files() {
        let fits =
            [(200_000, 1 << 30), (200_001, 0), (1, (1 << 30) + 1)].map(|(n, bytes)| check_room(n, bytes).is_ok());
        assert_eq!(fits, [true, false, false]);

        let dirs = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let [tree, out] = dirs.each_ref().map(|dir| Tree::new(dir.path().canonicalize().unwrap()));
        fs::write(out.root().join(PLAN_FILE), "the plan").unwrap();
        fs::File::create(tree.root().join("sparse")).unwrap().set_len((1 << 30) + 1).unwrap();
        let manifest = Manifest { has_cloud_block: false, directory: ".".into(), secrets: Vec::new() };
        let message = pack(&tree, &out, &manifest).unwrap_err().message;
        assert!(message.contains("the limit of 1 GiB or 200000 files"), "{message}");
    }
}
