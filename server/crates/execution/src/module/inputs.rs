//! Variables whose values depend on what the code asks for: the contracts that it reads.

use std::{io, path::Path};

use lockhouse_domain::{Secret, text::quoted};
use serde_json::{Map, Value, json};

use super::{RootModule, is_override, joined};
use crate::{Failure, class, folder::Tree};

/// The files of a run's code.
#[derive(Clone)]
pub struct CodeFiles {
    tree: Tree,
    /// The root module's folder, from the top of the repository.
    pub directory: String,
}

impl CodeFiles {
    /// `relative` as seen from the top of the repository; `None` if it leads out.
    pub fn path(&self, relative: &str) -> Option<String> {
        joined(&self.directory, relative)
    }

    /// `path` is from the top of the repository. It blocks.
    pub fn read(&self, path: &str, limit: u64) -> io::Result<Vec<u8>> {
        self.tree.read(Path::new(path), limit)
    }
}

#[derive(Clone)]
pub struct Input {
    pub variable: String,
    pub value: Value,
    pub is_sensitive: bool,
    /// What to mask of it.
    pub secrets: Vec<Secret>,
}

impl RootModule {
    pub fn files(&self) -> CodeFiles {
        CodeFiles { tree: self.tree.clone(), directory: self.directory.to_string_lossy().into_owned() }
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
