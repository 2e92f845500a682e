//! One version of a module as the registry keeps it: the archive that engines fetch, and what its page shows.

use std::{borrow::Cow, collections::BTreeMap, io};

use flate2::{Compression, write::GzEncoder};
use lockhouse_domain::text::{quoted, shortened, without_bom};
use tar::{Builder, Header};

use super::{Declarations, Interface, code_files, is_code_file, joined};
use crate::ModuleFile;

const LARGEST_ARCHIVE: usize = 32 << 20;
const LARGEST_CODE_FILE: usize = 4 << 20;
const LONGEST_README: usize = 256_000;

pub struct Package {
    /// A gzipped tar archive. The same files always give the same bytes.
    pub archive: Vec<u8>,
    pub readme: String,
    pub interface: Interface,
}

impl Package {
    /// The error says why the files are no module. It blocks.
    pub fn of(files: &[ModuleFile]) -> Result<Self, String> {
        let code = files.iter().filter(|file| is_code_file(&file.path));
        if let Some(large) = code.clone().find(|file| file.bytes.len() > LARGEST_CODE_FILE) {
            return Err(format!("{} is over the limit of 4 MiB for a file of code", quoted(&large.path)));
        }
        let code: BTreeMap<&str, Cow<str>> =
            code.map(|file| (file.path.as_str(), String::from_utf8_lossy(&file.bytes))).collect();
        if code.is_empty() {
            return Err("the module's folder holds no .tf files".to_owned());
        }
        code.iter().try_for_each(|(path, text)| check_calls(path, without_bom(text)))?;
        let archive = pack(files).map_err(|cause| format!("the module cannot be packed: {cause}"))?;
        if archive.len() > LARGEST_ARCHIVE {
            return Err("the module is over the limit of 32 MiB packed".to_owned());
        }
        let top: Vec<String> = code.keys().filter(|path| !path.contains('/')).map(|path| (*path).to_owned()).collect();
        let readme = files.iter().find(|file| file.path.eq_ignore_ascii_case("README.md"));
        let readme = readme.map(|file| String::from_utf8_lossy(&file.bytes)).unwrap_or_default();
        Ok(Self {
            archive,
            readme: shortened(without_bom(&readme), LONGEST_README).replace("\r\n", "\n"),
            interface: Interface::read(code_files(&top, true).into_iter().map(|name| (name, without_bom(&code[name])))),
        })
    }
}

/// An engine would refuse such a call at each use. Examples and tests are never loaded, so they may make one.
fn check_calls(path: &str, text: &str) -> Result<(), String> {
    let folder = path.rsplit_once('/').map_or(".", |(folder, _)| folder);
    let mut declarations = Declarations::default();
    if text.contains("../") && (folder == "." || path.starts_with("modules/")) {
        declarations.read(path, text);
    }
    match declarations.calls.iter().find(|call| joined(folder, call).is_none()) {
        Some(call) => Err(format!("{} calls {}, which is outside the module's folder", quoted(path), quoted(call))),
        None => Ok(()),
    }
}

fn pack(files: &[ModuleFile]) -> io::Result<Vec<u8>> {
    let mut archive = Builder::new(GzEncoder::new(Vec::new(), Compression::default()));
    for file in files {
        let mut header = Header::new_gnu();
        header.set_entry_type(tar::EntryType::Regular);
        header.set_mode(if file.is_executable { 0o755 } else { 0o644 });
        header.set_size(file.bytes.len() as u64);
        archive.append_data(&mut header, &file.path, file.bytes.as_slice())?;
    }
    archive.into_inner()?.finish()
}
