//! Reads a root module, and adds the files that give it Lockhouse's backend and the workspace's variables.

mod declarations;
mod graph;
mod inputs;
mod interface;
mod package;
mod variables;

use std::{
    io,
    path::{Path, PathBuf},
};

use declarations::Declarations;
pub use graph::{ModuleGraph, is_code_file, joined};
pub use inputs::{CodeFiles, Input, SentFile};
pub use interface::{Declared, Interface};
use lockhouse_domain::text::{quoted, without_bom};
pub use package::Package;
pub(crate) use variables::hcl_texts;
pub use variables::{check_hcl_value, hcl_escaped};

use crate::{
    Failure, Gateway, StateDocument, Variable, class,
    folder::{Tree, leads_outside},
};

const LARGEST_FILE: u64 = 16 << 20;
const LOCAL_STATE: &str = "terraform.tfstate";
const CODE_ENDINGS: &[&str] = &[".tf", ".tofu", ".tf.json", ".tofu.json"];

/// The backend's settings come from the environment, so neither the plan file nor the bundle holds them.
const BACKEND_OVERRIDE: &str = "terraform {\n  backend \"http\" {}\n}\n";

/// Where the code says that its state is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Backend {
    pub kind: String,
    /// The file and line of the block; `None` for a state file that was committed without one.
    pub declared_at: Option<String>,
    /// Its settings that say where the state is, such as `bucket`.
    pub location: Vec<(String, String)>,
}

impl Backend {
    pub fn describe(&self) -> String {
        let Some(place) = &self.declared_at else { return format!("the committed file {LOCAL_STATE}") };
        let settings: String = self.location.iter().map(|(key, value)| format!(", {key} {}", quoted(value))).collect();
        format!("the {} backend ({place}{settings})", quoted(&self.kind))
    }
}

#[derive(Clone)]
pub(crate) struct RootModule {
    tree: Tree,
    /// Within the tree, with symbolic links resolved.
    pub directory: PathBuf,
    names: Vec<String>,
    declarations: Declarations,
}

impl RootModule {
    pub fn read(tree: &Tree, directory: &str, reads_tofu_files: bool) -> Result<Self, Failure> {
        let missing = |why: &str| {
            Failure::new(
                class::MISSING_FOLDER,
                format!("The folder {} {why}.", quoted(directory)),
                "Set the workspace's folder and branch to where its .tf files are, or push them there.",
            )
        };
        let resolved = tree.resolve(Path::new(directory)).map_err(|cause| {
            missing(if leads_outside(&cause) { "leads out of the repository" } else { "is not in the repository" })
        })?;
        let names = tree.list(&resolved).map_err(|_| missing("is a file, not a folder"))?;
        let files = code_files(&names, reads_tofu_files);
        if files.is_empty() {
            return Err(missing("holds no .tf files that this engine reads"));
        }
        let mut declarations = Declarations::default();
        for name in files {
            let bytes = tree.read(&resolved.join(name), LARGEST_FILE).map_err(|cause| {
                Failure::new(
                    class::CONFIGURATION,
                    format!("{} cannot be read: {cause}.", quoted(name)),
                    "Make it a file of at most 16 MiB inside the repository, then start a new run.",
                )
            })?;
            declarations.read(name, without_bom(&String::from_utf8_lossy(&bytes)));
        }
        Ok(Self { tree: tree.clone(), directory: resolved, names, declarations })
    }

    /// Where the code keeps its state, unless that is nowhere or at `own_address`.
    pub fn foreign_backend(&self, own_address: &str) -> Option<Backend> {
        if let Some(backend) = &self.declarations.backend {
            let is_own = backend.location.iter().any(|(key, value)| key == "address" && value == own_address);
            return (!is_own).then(|| backend.clone());
        }
        let is_blank = |bytes: &[u8]| {
            bytes.trim_ascii().is_empty() || StateDocument::parse(bytes, &[]).is_ok_and(|state| state.is_empty())
        };
        let has_state = match self.tree.read(&self.directory.join(LOCAL_STATE), LARGEST_FILE) {
            Ok(bytes) => !is_blank(&bytes),
            Err(cause) => cause.kind() != io::ErrorKind::NotFound,
        };
        has_state.then(|| Backend { kind: "local".to_owned(), declared_at: None, location: Vec::new() })
    }

    /// Whether the code is written for the stock CLI, with this Lockhouse as its backend.
    pub fn names_lockhouse(&self, gateway: &Gateway) -> bool {
        let is_own = |(key, value): &(String, String)| {
            key == "hostname"
                && gateway.hosts.iter().any(|host| host.eq_ignore_ascii_case(value.trim_end_matches(":443")))
        };
        self.declarations.backend.as_ref().is_some_and(|backend| {
            matches!(&*backend.kind, "cloud" | "remote")
                && (gateway.is_addressed || backend.location.iter().any(is_own))
        })
    }

    /// Writes the variables to a file that the engine loads last. Returns the keys that the code does not declare.
    pub fn set_variables(&self, variables: &[Variable]) -> Result<Vec<String>, Failure> {
        let (text, undeclared) = variables::tfvars(variables, &self.declarations)?;
        if !text.is_empty() {
            self.add_last("lockhouse.auto.tfvars", |name| name.contains(".auto.tfvars"), &text)?;
        }
        Ok(undeclared)
    }

    /// The last override file wins over every `backend` and `cloud` block, and the user's files stay as they are.
    pub fn use_http_backend(&self) -> Result<(), Failure> {
        self.override_backend(BACKEND_OVERRIDE)
    }

    /// Under the `http` backend `terraform.workspace` is always "default". Code with a `cloud` block expects its name.
    pub fn use_cloud_block(&self, host: &str, gateway: &Gateway) -> Result<(), Failure> {
        let [organization, name] = [&gateway.organization, &gateway.workspace].map(|text| hcl_escaped(text));
        self.override_backend(&format!(
            "terraform {{\n  cloud {{\n    hostname = \"{host}\"\n    organization = \"{organization}\"\n    \
             workspaces {{ name = \"{name}\" }}\n  }}\n}}\n"
        ))
    }

    /// `path` is `WORKSPACES/NAME/terraform.tfstate`, and so is the state of both the default workspace and that one.
    pub fn use_state_file(&self, path: &Path, workspaces: &Path) -> Result<(), Failure> {
        let [path, workspaces] = [path, workspaces].map(|path| hcl_escaped(&path.to_string_lossy()));
        self.override_backend(&format!(
            "terraform {{\n  backend \"local\" {{\n    path = \"{path}\"\n    workspace_dir = \"{workspaces}\"\n  }}\n}}\n"
        ))
    }

    fn override_backend(&self, text: &str) -> Result<(), Failure> {
        self.remove(&[".terraform"])?;
        self.remove_local_state()?;
        self.add_last("lockhouse_override.tf", is_override, text)
    }

    /// The engine would offer to copy it to the backend.
    pub fn remove_local_state(&self) -> Result<(), Failure> {
        self.remove(&[LOCAL_STATE, "terraform.tfstate.d"])
    }

    fn remove(&self, names: &[&str]) -> Result<(), Failure> {
        let removed = names.iter().try_for_each(|name| self.tree.remove(&self.directory, name));
        removed.map_err(|cause| Failure::internal("prepare the run's folder", cause))
    }

    /// Creates a file whose name ends in `ending` and sorts after those of its kind.
    fn add_last(&self, ending: &str, is_of_kind: impl Fn(&str) -> bool, text: &str) -> Result<(), Failure> {
        let name = match self.names.iter().filter(|name| is_of_kind(name)).max() {
            Some(last) if last.as_str() >= "zz" => format!("{last}_{ending}"),
            _ => format!("zz_{ending}"),
        };
        let created = self.tree.create(&self.directory, &name, text.as_bytes());
        created.map_err(|cause| Failure::internal(&format!("write {name}"), cause))
    }
}

fn stem(name: &str) -> Option<&str> {
    CODE_ENDINGS.iter().find_map(|ending| name.strip_suffix(ending))
}

fn is_override(name: &str) -> bool {
    stem(name).is_some_and(|stem| stem == "override" || stem.ends_with("_override"))
}

/// The files that the engine loads, in its order. For OpenTofu, `a.tofu` takes the place of `a.tf`.
fn code_files(sorted_names: &[String], reads_tofu_files: bool) -> Vec<&str> {
    let is_loaded = |name: &&str| match stem(name).map(|stem| (stem, name[stem.len()..].strip_prefix(".tf"))) {
        Some((stem, Some(json))) => {
            !reads_tofu_files || sorted_names.binary_search(&format!("{stem}.tofu{json}")).is_err()
        }
        Some((_, None)) => reads_tofu_files,
        None => false,
    };
    let mut files: Vec<&str> =
        sorted_names.iter().map(String::as_str).filter(|name| !name.starts_with('.')).filter(is_loaded).collect();
    files.sort_by_key(|name| is_override(name));
    files
}

/// The HCL parser bounds its nesting, but an unoptimised build needs more than a task's stack to reach the bound.
pub(crate) fn with_deep_stack<T: Send>(parse: impl FnOnce() -> Option<T> + Send) -> Option<T> {
    std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(64 << 20).spawn_scoped(scope, parse).ok()?.join().ok()?
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_are_chosen_and_ordered_as_the_engine_does() {
        let names = [".x.tf", "a_override.tf", "b.tf", "b.tf.json", "b.tofu", "notes.md", "x.tfvars"].map(String::from);
        assert_eq!(code_files(&names, true), ["b.tf.json", "b.tofu", "a_override.tf"]);
        assert_eq!(code_files(&names, false), ["b.tf", "b.tf.json", "a_override.tf"]);
    }
}
