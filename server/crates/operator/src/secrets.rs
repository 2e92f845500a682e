//! Sensitive values, which are files in the folders that the operator was given and nowhere else.

use std::{
    fs::{self, File},
    io::{self, Read},
    os::unix::fs::MetadataExt,
    path::{self, Component, Path, PathBuf},
};

use lockhouse_domain::{
    Secret,
    text::{quoted, without_bom},
};

use crate::trouble::{Result, Trouble};

/// The server's limit on a value.
const LARGEST: u64 = 120 << 10;

pub struct Folders {
    open: Vec<PathBuf>,
    /// The operator's own credentials, which stay closed even inside an open folder.
    closed: Vec<PathBuf>,
}

impl Folders {
    pub fn new(open: &[PathBuf], closed: Vec<PathBuf>) -> Self {
        Self { open: open.iter().filter_map(|folder| path::absolute(folder).ok()).collect(), closed }
    }

    pub fn read(&self, mount_path: &str, key: &str) -> Result<Secret> {
        let folder = self.open.first().filter(|_| mount_path.is_empty()).map_or(Path::new(mount_path), |first| first);
        let named = folder.join(key);
        let shown = quoted(&named.to_string_lossy());
        let outside = || {
            let open: Vec<_> = self.open.iter().map(|folder| folder.to_string_lossy()).collect();
            let allowed = format!("the folders that --secrets-dir allows ({})", open.join(", "));
            Trouble::new("SecretRefused", format!("secretsMountPath leads to {shown}, which is outside {allowed}"))
        };
        // Before the disk is asked, so that the answer does not tell which files exist elsewhere.
        let climbs = named.components().any(|part| part == Component::ParentDir);
        if climbs || !self.open.iter().any(|open| named.starts_with(open)) {
            return Err(outside());
        }
        let unreadable =
            |cause: io::Error| Trouble::new(Trouble::VALUE_MISSING, format!("cannot read {shown} ({})", cause.kind()));
        let file = named.canonicalize().map_err(unreadable)?;
        if !self.open.iter().any(|open| is_within(&file, open)) {
            return Err(outside());
        }
        let facts = fs::metadata(&file).map_err(unreadable)?;
        let is_same = |other: fs::Metadata| (other.dev(), other.ino()) == (facts.dev(), facts.ino());
        if self.closed.iter().any(|closed| is_within(&file, closed) || fs::metadata(closed).is_ok_and(is_same)) {
            let message = format!("{shown} is one of the operator's own credentials, which no --secrets-dir opens");
            return Err(Trouble::new("SecretRefused", message));
        }
        if !facts.is_file() || facts.len() > LARGEST {
            return Err(Trouble::new("SecretRefused", format!("{shown} is not a file of at most 120 KiB")));
        }
        let mut text = String::new();
        File::open(&file).and_then(|file| file.take(LARGEST).read_to_string(&mut text)).map_err(unreadable)?;
        // An editor ends a password's line; a key of several lines needs its last line end.
        let (text, line) = (without_bom(&text), without_bom(&text).trim_end_matches(['\r', '\n']));
        Ok(Secret::new(if line.contains('\n') { text } else { line }))
    }
}

fn is_within(file: &Path, folder: &Path) -> bool {
    folder.canonicalize().is_ok_and(|folder| file.starts_with(folder))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn only_files_inside_the_folders_are_read() {
        let top = tempfile::tempdir().unwrap();
        let at = |path: &str| top.path().join(path);
        for (path, text) in [
            ("open/..2030_01_31/password", "\u{feff}hunter2\r\n"),
            ("open/team/pem", "a\nb\n"),
            ("open/account/token", "own"),
            ("open/large", &"a".repeat(LARGEST as usize + 1)),
            ("open-too/password", "beside"),
            ("credentials", "own"),
        ] {
            fs::create_dir_all(at(path).parent().unwrap()).unwrap();
            fs::write(at(path), text).unwrap();
        }
        // As Kubernetes mounts a Secret.
        symlink("..2030_01_31", at("open/..data")).unwrap();
        symlink("..data/password", at("open/password")).unwrap();
        symlink("../open-too/password", at("open/out")).unwrap();
        symlink("../open-too", at("open/door")).unwrap();
        fs::hard_link(at("credentials"), at("open/twin")).unwrap();
        let folders = Folders::new(&[at("open")], vec![at("credentials"), at("open/account")]);
        let read = |folder: &str, key: &str| folders.read(at(folder).to_str().unwrap(), key);

        assert_eq!(read("open/", "password").unwrap().expose(), "hunter2");
        assert_eq!(folders.read("", "password").unwrap().expose(), "hunter2");
        assert_eq!(read("open/team", "pem").unwrap().expose(), "a\nb\n");
        for (folder, key, expected) in [
            ("open-too", "password", "--secrets-dir allows"),
            ("nowhere", "password", "--secrets-dir allows"),
            ("open/../open-too", "password", "--secrets-dir allows"),
            ("open", "../credentials", "--secrets-dir allows"),
            ("open", at("credentials").to_str().unwrap(), "--secrets-dir allows"),
            ("open", "out", "--secrets-dir allows"),
            ("open/door", "password", "--secrets-dir allows"),
            ("open", "twin", "own credentials"),
            ("open/account", "token", "own credentials"),
            ("open", "team", "not a file"),
            ("open", "large", "120 KiB"),
            ("open", "absent", "not found"),
        ] {
            let message = read(folder, key).expect_err(key).message;
            assert!(message.contains(expected), "{folder} {key}: {message}");
        }
    }
}
