//! Hashes and zips a provider's files, a piece at a time. All of it blocks.

use std::{
    fs::{File, Metadata},
    io::{self, BufReader, BufWriter, Read, Write},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use lockhouse_domain::sha256_hex;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;
use zip::{CompressionMethod, ZipArchive, ZipWriter, write::SimpleFileOptions};

const MOST_FILES: usize = 1_000;
const MOST_BYTES: u64 = 8 << 30;
const PIECE: usize = 1 << 16;

struct Member {
    name: String,
    path: PathBuf,
    metadata: Metadata,
}

fn over_the_limit() -> io::Error {
    io::Error::other("it is over the limit of 1,000 files or 8 GiB unpacked")
}

/// The files in a folder, with links followed. A file is its own only member.
fn members(root: &Path) -> io::Result<Vec<Member>> {
    let mut members = Vec::new();
    for entry in WalkDir::new(root).follow_links(true).sort_by_file_name() {
        let path = entry?.into_path();
        let metadata = path.metadata()?;
        if metadata.is_file() {
            let name = path.strip_prefix(root).unwrap_or(&path).to_string_lossy().into_owned();
            members.push(Member { name, path, metadata });
        }
        if members.len() > MOST_FILES {
            return Err(over_the_limit());
        }
    }
    Ok(members)
}

/// Changes when any of the files does, and reads none of them.
pub fn fingerprint(root: &Path) -> io::Result<String> {
    let line =
        |Member { name, metadata: it, .. }| format!("{name:?} {} {} {}\n", it.len(), it.ctime(), it.ctime_nsec());
    Ok(sha256_hex(members(root)?.into_iter().map(line).collect::<String>().as_bytes())[..32].to_owned())
}

/// Takes what it reads from `room`.
fn digest(mut reader: impl Read, room: &mut u64) -> io::Result<String> {
    let (mut hasher, mut piece) = (Sha256::new(), vec![0; PIECE]);
    loop {
        let length = reader.read(&mut piece)?;
        if length == 0 {
            return Ok(hex::encode(hasher.finalize()));
        }
        *room = room.checked_sub(length as u64).ok_or_else(over_the_limit)?;
        hasher.update(&piece[..length]);
    }
}

/// Go's hash of a tree, from each file's name and digest.
fn h1(mut files: Vec<(String, String)>) -> String {
    files.sort();
    let listing: String =
        files.iter().flat_map(|(name, digest)| [digest.as_str(), "  ", name.as_str(), "\n"]).collect();
    format!("h1:{}", BASE64_STANDARD.encode(Sha256::digest(listing.as_bytes())))
}

/// It has no `zh:`, since no lock file knows a zip file that was made here.
pub fn hashes_of_folder(root: &Path) -> io::Result<Vec<String>> {
    let mut room = MOST_BYTES;
    let files = members(root)?.into_iter().map(|it| Ok((it.name, digest(File::open(it.path)?, &mut room)?)));
    Ok(vec![h1(files.collect::<io::Result<_>>()?)])
}

pub fn zh(path: &Path) -> io::Result<String> {
    let mut room = MOST_BYTES;
    Ok(format!("zh:{}", digest(File::open(path)?, &mut room)?))
}

/// The name and digest of each entry. Reading them also checks their checksums.
pub fn entries_of_zip(path: &Path) -> io::Result<Vec<(String, String)>> {
    let (mut archive, mut room) = (ZipArchive::new(BufReader::new(File::open(path)?))?, MOST_BYTES);
    if archive.len() > MOST_FILES {
        return Err(over_the_limit());
    }
    let mut entries = Vec::new();
    for index in 0..archive.len() {
        let entry = archive.by_index(index)?;
        if entry.enclosed_name().is_none() {
            return Err(io::Error::other("an entry would land outside its folder"));
        }
        entries.push((String::from_utf8_lossy(entry.name_raw()).into_owned(), digest(entry, &mut room)?));
    }
    Ok(entries)
}

pub fn hashes_of_zip(path: &Path) -> io::Result<Vec<String>> {
    Ok(vec![h1(entries_of_zip(path)?), zh(path)?])
}

/// It writes no entries for folders, which would count in the zip file's `h1:` and not in the folder's.
pub fn write_zip(root: &Path, to: &mut File) -> io::Result<()> {
    let mut archive = ZipWriter::new(BufWriter::with_capacity(PIECE, to));
    for Member { name, path, metadata } in members(root)? {
        let options = SimpleFileOptions::default()
            .compression_method(CompressionMethod::Deflated)
            .compression_level(Some(1))
            .large_file(metadata.len() > 3 << 30)
            .unix_permissions(if metadata.mode() & 0o111 == 0 { 0o644 } else { 0o755 });
        archive.start_file(name, options)?;
        io::copy(&mut BufReader::with_capacity(PIECE, File::open(path)?), &mut archive)?;
    }
    archive.finish()?.flush()
}
