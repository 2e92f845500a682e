//! Files that hold files. The targets add the checksums and the encryption, which a fuzzer would never get right.

use std::{fs, io::Write};

use chacha20poly1305::{
    KeyInit, XChaCha20Poly1305,
    aead::{Aead, Payload},
};
use flate2::{Compression, write::GzEncoder};
use lockhouse_execution::{check_upload, fuzzing as execution};
use lockhouse_kernel::backup;
use tar::{EntryType, Header};
use tempfile::{NamedTempFile, TempDir};
use walkdir::WalkDir;

use crate::{
    input::{assert_inside, text},
    server::{self, MASTER_KEY, MIGRATIONS},
};

/// Each line is an entry: a byte for its type, its name, a space, and its content or its target.
fn tar_of(input: &[u8]) -> Vec<u8> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::none()));
    for (kind, line) in input.split(|byte| *byte == b'\n').take(20).filter_map(<[u8]>::split_first) {
        let (name, rest) = line.split_at(line.iter().position(|byte| *byte == b' ').unwrap_or(line.len()));
        let (kind, rest, mut header) = (EntryType::new(*kind), rest.get(1..).unwrap_or_default(), Header::new_gnu());
        let (content, target) =
            if kind.is_symlink() || kind.is_hard_link() { (&[][..], rest) } else { (rest, &[][..]) };
        // The library's setters would refuse the very names that matter.
        let fields = header.as_old_mut();
        fields
            .name
            .iter_mut()
            .zip(name)
            .chain(fields.linkname.iter_mut().zip(target))
            .for_each(|(to, from)| *to = *from);
        header.set_entry_type(kind);
        header.set_mode(0o755);
        header.set_size(content.len() as u64);
        header.set_cksum();
        archive.append(&header, content).unwrap();
    }
    archive.into_inner().unwrap().finish().unwrap()
}

pub fn upload(input: &[u8]) -> Option<()> {
    let _ = check_upload(input);
    let archive = tar_of(input);
    check_upload(&archive).ok()?;
    let outer = TempDir::new().unwrap();
    let root = outer.path().canonicalize().unwrap().join("root");
    fs::create_dir(&root).unwrap();
    let unpacked = execution::unpack(&archive, &root);
    assert_eq!(fs::read_dir(&outer).unwrap().count(), 1, "something landed outside");
    for entry in WalkDir::new(&root).into_iter().flatten() {
        assert!(entry.path().canonicalize().ok().is_none_or(|real| real.starts_with(&root)), "{entry:?} leads outside");
    }
    unpacked.ok()
}

fn file_of(bytes: &[u8]) -> NamedTempFile {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    file
}

pub fn provider_zip(input: &[u8]) -> Option<()> {
    lockhouse_infra::registry::providers::fuzzing::names_in_zip(file_of(input).path()).ok().map(drop)
}

fn frame(context: &str, plain: &[u8]) -> Vec<u8> {
    let (nonce, payload) = ([0; 24], Payload { msg: plain, aad: context.as_bytes() });
    let sealed = XChaCha20Poly1305::new(&MASTER_KEY.into()).encrypt(&nonce.into(), payload).unwrap();
    [&(24 + sealed.len() as u32).to_be_bytes()[..], &nonce, &sealed].concat()
}

/// Each line is a part. One that starts with `!` goes into the file as it is, where a frame should be.
pub fn backup(input: &[u8]) -> Option<()> {
    let mut bytes = [&b"Lockhouse backup, format 0001\n"[..], &frame("backup key", &MASTER_KEY)].concat();
    for (line, position) in input.trim_ascii_end().split(|byte| *byte == b'\n').take(20).zip(1..) {
        bytes
            .extend(line.strip_prefix(b"!").map_or_else(|| frame(&format!("backup part {position}"), line), Vec::from));
    }
    let is_sound = |bytes: &[u8]| {
        let file = file_of(bytes);
        server::block_on(backup::check(&server::settings(file.path()), &MIGRATIONS, file.path())).is_ok()
    };
    assert!(!is_sound(input), "it was not sealed");
    is_sound(&bytes).then_some(())?;
    let at = input.iter().map(|byte| usize::from(*byte)).sum::<usize>() % bytes.len();
    assert!(!is_sound(&bytes[..at]), "it is cut at byte {at}");
    bytes[at] ^= 1;
    assert!(!is_sound(&bytes), "byte {at} is changed");
    Some(())
}

/// The module's folder, then lines of `git ls-tree`. That of a link ends in ` -> TARGET`.
pub fn git_tree(input: &[u8]) -> Option<()> {
    let (folder, listed) = text(input)?.split_once('\n')?;
    let lines: Vec<_> = listed.lines().filter_map(|line| line.split(" -> ").next()).collect();
    let links: Vec<_> = listed.lines().filter_map(|line| line.split_once('\t')?.1.split_once(" -> ")).collect();
    execution::module_paths(&lines, &links, folder).ok()?.iter().for_each(|path| assert_inside(path));
    Some(())
}
