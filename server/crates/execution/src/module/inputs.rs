//! Variables whose values depend on what the code asks for: the contracts that it reads.

use std::{
    collections::BTreeMap,
    io,
    path::Path,
    sync::{Arc, OnceLock},
};

use lockhouse_domain::{Secret, text::quoted};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{RootModule, is_override, joined};
use crate::{Failure, class, folder::Tree, wire};

/// The files of a run's code.
#[derive(Clone)]
pub struct CodeFiles {
    source: FileSource,
    /// The root module's folder, from the top of the repository.
    pub directory: String,
}

#[derive(Clone)]
enum FileSource {
    Here(Tree),
    /// What a worker has sent so far, and the first file that was asked for besides.
    Sent(Arc<(BTreeMap<String, SentFile>, Lacking)>),
}

/// A path, and the limit on its size.
type Lacking = OnceLock<(String, u64)>;

#[derive(Clone, Serialize, Deserialize)]
pub enum SentFile {
    Content(#[serde(with = "wire::bytes")] Vec<u8>),
    Absent,
    Unreadable(String),
}

impl CodeFiles {
    pub fn sent(directory: String, files: BTreeMap<String, SentFile>) -> Self {
        Self { source: FileSource::Sent(Arc::new((files, OnceLock::new()))), directory }
    }

    /// If there is one, what was made of the files so far means nothing.
    pub fn lacking(&self) -> Option<(String, u64)> {
        match &self.source {
            FileSource::Here(_) => None,
            FileSource::Sent(sent) => sent.1.get().cloned(),
        }
    }

    /// It blocks.
    pub fn to_send(&self, path: &str, limit: u64) -> SentFile {
        match self.read(path, limit) {
            Ok(bytes) => SentFile::Content(bytes),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => SentFile::Absent,
            Err(cause) => SentFile::Unreadable(cause.to_string()),
        }
    }

    /// `relative` as seen from the top of the repository; `None` if it leads out.
    pub fn path(&self, relative: &str) -> Option<String> {
        joined(&self.directory, relative)
    }

    /// `path` is from the top of the repository. It blocks.
    pub fn read(&self, path: &str, limit: u64) -> io::Result<Vec<u8>> {
        let (files, lacking) = match &self.source {
            FileSource::Here(tree) => return tree.read(Path::new(path), limit),
            FileSource::Sent(sent) => &**sent,
        };
        match files.get(path) {
            Some(SentFile::Content(bytes)) if bytes.len() as u64 > limit => Err(io::ErrorKind::FileTooLarge.into()),
            Some(SentFile::Content(bytes)) => Ok(bytes.clone()),
            Some(SentFile::Absent) => Err(io::ErrorKind::NotFound.into()),
            Some(SentFile::Unreadable(cause)) => Err(io::Error::other(cause.clone())),
            None => {
                lacking.get_or_init(|| (path.to_owned(), limit));
                Err(io::Error::other("the worker has not sent it"))
            }
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Input {
    pub variable: String,
    pub value: Value,
    pub is_sensitive: bool,
    /// What to mask of it.
    #[serde(serialize_with = "wire::secrets")]
    pub secrets: Vec<Secret>,
}

impl RootModule {
    pub fn files(&self) -> CodeFiles {
        CodeFiles {
            source: FileSource::Here(self.tree.clone()),
            directory: self.directory.to_string_lossy().into_owned(),
        }
    }

    /// They win over the workspace's variables. In JSON, no text is taken for a template.
    pub fn set_inputs(&self, inputs: Vec<Input>) -> Result<(), Failure> {
        let (mut values, mut hidden) = (Map::new(), Map::new());
        for Input { variable, value, is_sensitive, .. } in inputs {
            if !self.declarations.variables.contains_key(&variable) && !self.declarations.incomplete {
                return Err(Failure::new(
                    class::CONFIGURATION,
                    format!(
                        "lockhouse.toml fills the variable {}, which the code does not declare.",
                        quoted(&variable)
                    ),
                    format!("Add this to the root module: variable \"{variable}\" {{ type = any }}"),
                ));
            }
            if is_sensitive {
                hidden.insert(variable.clone(), json!({ "sensitive": true }));
            }
            values.insert(variable, value);
        }
        if !values.is_empty() {
            let text = Value::Object(values).to_string();
            self.add_last("lockhouse.auto.tfvars.json", |name| name.contains(".auto.tfvars"), &text)?;
        }
        if !hidden.is_empty() {
            self.add_last("lockhouse_override.tf.json", is_override, &json!({ "variable": hidden }).to_string())?;
        }
        Ok(())
    }
}
