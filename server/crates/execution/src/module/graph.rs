//! Which folders of a repository are modules, and which call which.

use std::collections::{BTreeMap, BTreeSet};

use super::{Declarations, stem};
use crate::Snapshot;

/// Folders whose modules are not meant to be run, unless they say where their state is.
const NOT_ROOTS: &[&str] = &["modules", "module", "examples", "example", "test", "tests", "fixtures", ".terraform"];

const MOST_REACHED: usize = 20_000;

/// The top of the repository is `.`.
#[derive(Debug, Default)]
pub struct ModuleGraph {
    modules: BTreeMap<String, Declarations>,
    links: BTreeMap<String, Option<String>>,
}

pub fn is_code_file(path: &str) -> bool {
    stem(path).is_some()
}

fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or(".", |(folder, _)| folder)
}

fn is_inside(path: &str, folder: &str) -> bool {
    folder == "." || path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// `relative` as seen from `folder`; `None` if it leads out of the repository.
pub fn joined(folder: &str, relative: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            name => parts.push(name),
        }
    }
    (!relative.starts_with('/')).then(|| if parts.is_empty() { ".".to_owned() } else { parts.join("/") })
}

impl ModuleGraph {
    /// `snapshot` holds the files for which [`is_code_file`] is true.
    pub fn new(snapshot: &Snapshot) -> Self {
        let links = snapshot.links.iter().map(|(path, target)| (path.clone(), joined(parent(path), target)));
        let mut graph = Self { modules: BTreeMap::new(), links: links.collect() };
        let paths = snapshot.files.keys().chain(snapshot.links.keys()).chain(&snapshot.left_out);
        for path in paths.filter(|path| is_code_file(path)) {
            let real = graph.links.get(path).map_or(Some(path), Option::as_ref);
            let module = graph.modules.entry(parent(path).to_owned()).or_default();
            match real.and_then(|real| snapshot.files.get(real)) {
                Some(text) => module.read(path, text),
                None => module.incomplete = true,
            }
        }
        graph
    }

    /// Whether a change to these paths can change the plan of `root`. In doubt, it can.
    pub fn touches(&self, root: &str, changed: &[String]) -> bool {
        let (mut reached, mut linked, mut open) = (BTreeSet::new(), Vec::new(), vec![root.to_owned()]);
        while let Some(folder) = open.pop() {
            if !reached.insert(folder.clone()) {
                continue;
            }
            // Links that lead to each other can double the folders at every step.
            if reached.len() + open.len() + linked.len() > MOST_REACHED {
                return !changed.is_empty();
            }
            for (link, target) in &self.links {
                let Some(target) = target else { continue };
                if is_inside(&folder, link) {
                    linked.push(link);
                    open.extend(
                        joined(target, folder[link.len()..].trim_start_matches('/')).filter(|path| path.len() < 1_000),
                    );
                } else if self.owner(link) == Some(&folder) && !self.modules.contains_key(target) {
                    linked.push(target);
                }
            }
            let Some(module) = self.modules.get(&folder) else { continue };
            if module.incomplete || module.has_unknown_call {
                return !changed.is_empty();
            }
            open.extend(module.calls.iter().filter_map(|source| joined(&folder, source)));
        }
        changed.iter().any(|path| {
            let owner = if is_code_file(path) { Some(parent(path)) } else { self.owner(path) };
            owner.is_some_and(|owner| reached.contains(owner))
                || linked.iter().any(|place| is_inside(path, place))
                // A submodule shows as one path, with the modules somewhere below it.
                || reached.iter().any(|folder| is_inside(folder, path))
        })
    }

    /// The nearest module above a file, such as a template.
    fn owner<'a>(&self, path: &'a str) -> Option<&'a str> {
        let mut folders = std::iter::successors(Some(parent(path)), |folder| (*folder != ".").then(|| parent(folder)));
        folders.find(|folder| self.modules.contains_key(*folder))
    }

    pub fn has_module(&self, folder: &str) -> bool {
        self.modules.contains_key(folder)
    }

    /// The modules that look as if they were meant to be run.
    pub fn roots(&self) -> Vec<&str> {
        let calls = self
            .modules
            .iter()
            .flat_map(|(folder, module)| module.calls.iter().filter_map(|source| joined(folder, source)));
        let shared =
            self.links.values().flatten().filter(|target| is_code_file(target)).map(|target| parent(target).to_owned());
        let used: BTreeSet<_> = calls.chain(shared).collect();
        let is_root = |folder: &str, module: &Declarations| {
            module.backend.is_some()
                || !used.contains(folder) && !folder.split('/').any(|part| NOT_ROOTS.contains(&part))
        };
        self.modules
            .iter()
            .filter(|(folder, module)| is_root(folder, module))
            .map(|(folder, _)| folder.as_str())
            .collect()
    }

    /// Where the module's code keeps its state, in words.
    pub fn backend(&self, folder: &str) -> Option<String> {
        Some(self.modules.get(folder)?.backend.as_ref()?.describe())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn call(source: &str) -> String {
        format!("module m {{ source = \"{source}\" }}\n")
    }

    fn graph(files: &[(&str, &str)], links: &[(&str, &str)]) -> ModuleGraph {
        let owned =
            |pairs: &[(&str, &str)]| pairs.iter().map(|(path, text)| (path.to_string(), text.to_string())).collect();
        ModuleGraph::new(&Snapshot { files: owned(files), links: owned(links), left_out: Vec::new() })
    }

    #[test]
    fn a_change_reaches_every_caller_and_nobody_else() {
        let graph = graph(
            &[
                ("main.tf", ""),
                ("envs/a/main.tf", &call("../../modules/outer")),
                ("envs/b/main.tf.json", r#"{"module": {"m": {"source": "../../vendor/sub/net"}}}"#),
                ("envs/c/main.tf", &(call("../../alias") + &call("example.test/acme/net/aws"))),
                ("modules/outer/main.tf", &call("../inner/")),
                ("modules/inner/main.tf", &call("../outer")),
                ("modules/unused/main.tf", ""),
                ("shared/provider.tf", ""),
            ],
            &[("envs/b/provider.tf", "../../shared/provider.tf"), ("alias", "modules/unused")],
        );
        for (path, touched) in [
            ("modules/inner/main.tf", "envs/a"),
            ("modules/inner/deleted.tf", "envs/a"),
            ("modules/outer/templates/init.sh", "envs/a"),
            ("modules/deleted/main.tf", ""),
            ("modules/unused/main.tf", "envs/c"),
            ("shared/provider.tf", "envs/b"),
            // The top module could read a file of that submodule.
            ("vendor/sub", ". envs/b"),
            ("envs/a/prod.auto.tfvars", "envs/a"),
            ("envs/ab/main.tf", ""),
            ("README.md", "."),
        ] {
            let found: Vec<_> = [".", "envs/a", "envs/b", "envs/c"]
                .into_iter()
                .filter(|root| graph.touches(root, &[path.to_owned()]))
                .collect();
            assert_eq!(found.join(" "), touched, "{path}");
        }
        assert_eq!(graph.roots(), [".", "envs/a", "envs/b", "envs/c"]);
    }

    #[test]
    fn code_that_cannot_be_followed_is_touched_by_anything() {
        for code in ["module m {", "module m { source = var.where }"] {
            let graph = graph(&[("a/main.tf", code), ("b/main.tf", "")], &[]);
            assert!(
                graph.touches("a", &["b/main.tf".into()])
                    && !graph.touches("a", &[])
                    && !graph.touches("b", &["a/main.tf".into()])
            );
        }
    }

    #[test]
    fn links_that_lead_on_for_ever_are_not_followed_for_ever() {
        let graph = graph(&[("a/main.tf", &call("../l"))], &[("l", "l/x"), ("l/x", "x/x/y"), ("l/x/x", "x/z")]);
        assert!(!graph.touches("a", &[]) && graph.touches("a", &["a/main.tf".into()]));
    }

    #[test]
    fn in_any_graph_a_root_is_touched_exactly_by_what_it_reaches() {
        const SIZE: usize = 7;
        let mut rng = fastrand::Rng::with_seed(4);
        for _ in 0..40 {
            let mut reaches: [[bool; SIZE]; SIZE] =
                std::array::from_fn(|a| std::array::from_fn(|b| a == b || rng.u8(..6) == 0));
            let code = |a: usize| (0..SIZE).filter(|b| reaches[a][*b]).map(|b| call(&format!("../m{b}"))).collect();
            let files = (0..SIZE).map(|a| (format!("m{a}/main.tf"), code(a))).collect();
            let graph = ModuleGraph::new(&Snapshot { files, ..Snapshot::default() });
            let pairs = || (0..SIZE).flat_map(|a| (0..SIZE).map(move |b| (a, b)));
            for via in 0..SIZE {
                pairs().for_each(|(a, b)| reaches[a][b] |= reaches[a][via] && reaches[via][b]);
            }
            for (a, b) in pairs() {
                assert_eq!(graph.touches(&format!("m{a}"), &[format!("m{b}/x.tf")]), reaches[a][b]);
            }
        }
    }
}
