//! The files of a root module and of all that it calls, cut into pieces that can be edited and parsed alone.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::{Arc, LazyLock},
};

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::{
    splice::{self, Edit, print},
    syntax::{self, Block, Body, Expr, Span},
    value::Value,
};

const MOST_MODULES: usize = 2_000;
const BOM: &str = "\u{feff}";

/// All that the code's values can come from.
#[derive(Debug, Clone, Default)]
pub struct Sources {
    /// By path from the top of the repository. It includes what `init` has put in `.terraform/modules`.
    pub files: BTreeMap<String, String>,
    /// Files and folders that a commit cannot change, such as links and submodules.
    pub fixed: Vec<String>,
    pub root: String,
    pub reads_tofu_files: bool,
    pub variables: Vec<HeldVariable>,
}

/// A variable's value that is kept in Lockhouse and not in a file.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct HeldVariable {
    /// Without `TF_VAR_`.
    pub name: String,
    pub value: String,
    pub is_hcl: bool,
    pub is_env: bool,
    pub is_sensitive: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    Line { file: String, line: usize },
    Variable { name: String },
}

pub(crate) struct File {
    pub path: String,
    pub held: Option<HeldVariable>,
    /// Why it must stay as it is.
    pub lock: Option<String>,
    pub uses_crlf: bool,
    pub pieces: std::ops::Range<usize>,
}

pub(crate) enum Content {
    Code(Body),
    Variables(Body),
    Json(Expr),
    Template(Expr),
    Text,
}

pub(crate) struct Piece {
    pub file: usize,
    pub text: String,
    pub content: Content,
}

#[derive(Default)]
pub(crate) struct Layout {
    pub root: String,
    pub files: Vec<File>,
    /// The files of code in each module's folder.
    pub modules: HashMap<String, Vec<usize>>,
    /// The folder of each call, by its names from the root: `network.subnets`.
    pub calls: HashMap<String, String>,
    /// From the weakest to the one that wins.
    pub variable_files: Vec<usize>,
    pub data_files: HashMap<String, usize>,
}

/// Cheap to clone: an edit shares every piece that it does not touch.
#[derive(Clone, Default)]
pub(crate) struct Project {
    pub layout: Arc<Layout>,
    pub pieces: Vec<Arc<Piece>>,
}

/// `None` if it leaves the repository.
pub(crate) fn joined(folder: &str, path: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

pub(crate) fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

impl Project {
    pub fn load(sources: &Sources) -> Self {
        let root = joined("", &sources.root).unwrap_or_default();
        let mut loader = Loader { sources, layout: Layout { root, ..Layout::default() }, pieces: Vec::new() };
        loader.modules();
        loader.variables();
        loader.data_files();
        Self { layout: Arc::new(loader.layout), pieces: loader.pieces }
    }

    pub fn of_json(text: &str) -> Self {
        let mut loader = Loader { sources: &Sources::default(), layout: Layout::default(), pieces: Vec::new() };
        loader.add("", text, Form::Json);
        Self { layout: Arc::new(loader.layout), pieces: loader.pieces }
    }

    pub fn file_of(&self, span: Span) -> &File {
        &self.layout.files[self.pieces[span.piece].file]
    }

    pub fn source(&self, span: Span) -> &str {
        self.pieces[span.piece].text.get(span.start..span.end).unwrap_or_default()
    }

    pub fn blocks(&self, folder: &str) -> impl Iterator<Item = &Block> {
        let files = self.layout.modules.get(folder).into_iter().flatten();
        files.flat_map(|file| blocks_in(&self.pieces[self.layout.files[*file].pieces.clone()]))
    }

    pub fn place(&self, span: Span) -> Place {
        let file = self.file_of(span);
        if let Some(held) = &file.held {
            return Place::Variable { name: held.name.clone() };
        }
        let before = self.pieces[file.pieces.start..span.piece].iter().map(|piece| piece.text.as_str());
        let before = before.chain([self.source(span.with(0, span.start))]);
        Place::Line { file: file.path.clone(), line: 1 + before.map(|text| text.matches('\n').count()).sum::<usize>() }
    }

    /// `None` if the edits overlap, or leave something that does not parse.
    pub fn edited(&self, edits: &[Edit]) -> Option<Self> {
        let mut next = self.clone();
        for index in edits.iter().map(|edit| edit.span.piece).collect::<BTreeSet<_>>() {
            let old = &self.pieces[index];
            let own = edits.iter().filter(|edit| edit.span.piece == index);
            let mut text = splice::applied(&old.text, own, self.layout.files[old.file].uses_crlf)?;
            if matches!(old.content, Content::Code(_) | Content::Variables(_)) && splice::aligned(&old.text) == old.text
            {
                text = splice::aligned(&text);
            }
            let content = match old.content {
                Content::Code(_) => Content::Code(syntax::parse_body(&text, index)?),
                Content::Variables(_) => Content::Variables(syntax::parse_body(&text, index)?),
                Content::Json(_) => Content::Json(syntax::parse_expression(&text, index)?),
                Content::Template(_) => Content::Template(syntax::parse_template(&text, index)?),
                Content::Text => Content::Text,
            };
            next.pieces[index] = Arc::new(Piece { file: old.file, text, content });
        }
        Some(next)
    }

    /// The text of a project that has a single file.
    pub fn edited_unchecked(&self, edits: &[Edit]) -> Option<String> {
        splice::applied(&self.pieces.last()?.text, edits.iter(), self.layout.files.last()?.uses_crlf)
    }

    pub fn text_of(&self, file: &File) -> String {
        self.pieces[file.pieces.clone()].iter().map(|piece| piece.text.as_str()).collect()
    }

    /// The new text of each file, and the new value of each held variable, that differs from `original`.
    pub fn changed_since(&self, original: &Self) -> (BTreeMap<String, String>, Vec<HeldVariable>) {
        let (mut files, mut variables) = (BTreeMap::new(), Vec::new());
        let has_changed = |file: &&File| file.pieces.clone().any(|n| self.pieces[n].text != original.pieces[n].text);
        for file in self.layout.files.iter().filter(has_changed) {
            match (&file.held, &self.pieces[file.pieces.start].content) {
                (Some(held), Content::Variables(body)) => variables.extend(body.attributes.iter().map(|attribute| {
                    let plain = attribute.value.as_text().filter(|_| !held.is_hcl);
                    let value = plain.unwrap_or_else(|| self.source(attribute.value.span)).to_owned();
                    HeldVariable { value, is_hcl: plain.is_none(), ..held.clone() }
                })),
                _ => {
                    let (old, new) = (original.text_of(file), self.text_of(file));
                    // The blank line that stood between a removed first block and the next.
                    let new = if old.starts_with(['\r', '\n']) { &new } else { new.trim_start_matches(['\r', '\n']) };
                    files.insert(file.path.clone(), new.to_owned());
                }
            }
        }
        (files, variables)
    }
}

fn blocks_in(pieces: &[Arc<Piece>]) -> impl Iterator<Item = &Block> {
    pieces.iter().flat_map(|piece| if let Content::Code(body) = &piece.content { &body.blocks[..] } else { &[] })
}

#[derive(Clone, Copy)]
enum Form {
    Code,
    Variables,
    Json,
    Template,
    Text,
}

struct Loader<'a> {
    sources: &'a Sources,
    layout: Layout,
    pieces: Vec<Arc<Piece>>,
}

impl<'a> Loader<'a> {
    fn add(&mut self, path: &str, whole: &str, form: Form) -> usize {
        let (file, first) = (self.layout.files.len(), self.pieces.len());
        let text = whole.strip_prefix(BOM).unwrap_or(whole);
        let mut parts = if text.len() < whole.len() { vec![(BOM, Content::Text)] } else { Vec::new() };
        let next = first + parts.len();
        let content = match form {
            Form::Code => {
                let blocks = syntax::parse_blocks(text, next).unwrap_or_default();
                let end = blocks.last().map_or(0, |(range, _)| range.end);
                parts.extend(blocks.into_iter().map(|(range, body)| (&text[range], Content::Code(body))));
                (&text[end..], None)
            }
            Form::Variables => (text, syntax::parse_body(text, next).map(Content::Variables)),
            Form::Json => (text, syntax::parse_expression(text, next).map(Content::Json)),
            Form::Template => (text, syntax::parse_template(text, next).map(Content::Template)),
            Form::Text => (text, None),
        };
        parts.push((content.0, content.1.unwrap_or(Content::Text)));
        self.pieces
            .extend(parts.into_iter().map(|(text, content)| Arc::new(Piece { file, text: text.into(), content })));

        let is_within =
            |fixed: &String| path.strip_prefix(fixed).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        let lock = match () {
            () if path.split('/').any(|part| part == ".terraform") => {
                Some("a module from a registry or another repository")
            }
            () if path.ends_with("_lockhouse.auto.tfvars.json") => Some("the data of a contract"),
            () if self.sources.fixed.iter().any(is_within) => Some("a link or a submodule"),
            () => None,
        };
        let (path, lock, pieces) = (path.to_owned(), lock.map(str::to_owned), first..self.pieces.len());
        self.layout.files.push(File { path, held: None, lock, uses_crlf: text.contains("\r\n"), pieces });
        file
    }

    fn files_in(&self, folder: &str) -> Vec<(&'a str, &'a str)> {
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let below = self.sources.files.range(prefix.clone()..).take_while(|(path, _)| path.starts_with(&prefix));
        let own =
            below.filter(|(path, _)| !path[prefix.len()..].contains('/') && !path[prefix.len()..].starts_with('.'));
        own.map(|(path, text)| (path.as_str(), text.as_str())).collect()
    }

    fn is_code(&self, path: &str) -> bool {
        let reads_tofu = self.sources.reads_tofu_files;
        let stem = match (path.strip_suffix(".tf"), path.strip_suffix(".tofu")) {
            (Some(stem), _) if !(reads_tofu && self.sources.files.contains_key(&format!("{stem}.tofu"))) => stem,
            (_, Some(stem)) if reads_tofu => stem,
            _ => return false,
        };
        !(stem.ends_with("_override") || stem.rsplit('/').next() == Some("override"))
    }

    fn modules(&mut self) {
        let installed = self.installed_modules();
        let mut waiting = std::collections::VecDeque::from([(String::new(), self.layout.root.clone())]);
        while let Some((key, folder)) = waiting.pop_front().filter(|_| self.layout.calls.len() < MOST_MODULES) {
            if !self.layout.modules.contains_key(&folder) {
                let code: Vec<_> = self.files_in(&folder).into_iter().filter(|(path, _)| self.is_code(path)).collect();
                let files = code.into_iter().map(|(path, text)| self.add(path, text, Form::Code)).collect();
                self.layout.modules.insert(folder.clone(), files);
            }
            let pieces =
                self.layout.modules[&folder].iter().map(|file| &self.pieces[self.layout.files[*file].pieces.clone()]);
            for call in pieces.flat_map(blocks_in).filter(|block| block.kind == "module") {
                let key = if key.is_empty() { call.label(0).to_owned() } else { format!("{key}.{}", call.label(0)) };
                let local = call.body.value("source").and_then(Expr::as_text).filter(|source| source.starts_with('.'));
                let found = local.map_or_else(|| installed.get(&key).cloned(), |source| joined(&folder, source));
                waiting.extend(found.map(|found| (key, found)));
            }
            self.layout.calls.insert(key, folder);
        }
        self.lock_shared_modules();
    }

    fn installed_modules(&self) -> HashMap<String, String> {
        let manifest = joined(&self.layout.root, ".terraform/modules/modules.json");
        let manifest = manifest.and_then(|path| self.sources.files.get(&path));
        let manifest: serde_json::Value = manifest.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
        let entry = |it: &serde_json::Value| {
            Some((it["Key"].as_str()?.to_owned(), joined(&self.layout.root, it["Dir"].as_str()?)?))
        };
        manifest["Modules"].as_array().into_iter().flatten().filter_map(entry).collect()
    }

    /// No plan of this workspace can show what an edit would do to another root module that calls the same folder.
    fn lock_shared_modules(&mut self) {
        static SOURCE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"(?m)^\s*source\s*=\s*"(\.[^"]*)""#).expect("it is a valid pattern"));
        let is_sample =
            |path: &str| path.split('/').any(|part| ["examples", "test", "tests", ".terraform"].contains(&part));
        let others = self.sources.files.iter().filter(|(path, _)| {
            self.is_code(path) && !self.layout.modules.contains_key(folder_of(path)) && !is_sample(path)
        });
        let mut callers: Vec<(&str, &str, &str)> = others.map(|(path, text)| (&**path, &**text, &**path)).collect();
        let mut locked = BTreeSet::from([self.layout.root.clone()]);
        while let Some((path, text, first_caller)) = callers.pop() {
            for folder in SOURCE.captures_iter(text).filter_map(|source| joined(folder_of(path), &source[1])) {
                let Some(files) = self.layout.modules.get(&folder).filter(|_| locked.insert(folder.clone())) else {
                    continue;
                };
                for file in files {
                    self.layout.files[*file].lock.get_or_insert(format!("a module that {first_caller} uses too"));
                }
                callers.extend(self.files_in(&folder).into_iter().map(|(path, text)| (path, text, first_caller)));
            }
        }
    }

    fn variables(&mut self) {
        self.held_variables(true);
        let files = self.files_in(&self.layout.root);
        let named = |name: &'static str| files.iter().filter(move |(path, _)| path.rsplit('/').next() == Some(name));
        let automatic = files.iter().filter(|(path, _)| path.trim_end_matches(".json").ends_with(".auto.tfvars"));
        for (path, text) in named("terraform.tfvars").chain(named("terraform.tfvars.json")).chain(automatic) {
            let file = self.add(path, text, if path.ends_with(".json") { Form::Json } else { Form::Variables });
            self.layout.variable_files.push(file);
        }
        self.held_variables(false);
    }

    fn held_variables(&mut self, is_env: bool) {
        for held in self.sources.variables.iter().filter(|held| held.is_env == is_env) {
            let own = self.layout.modules[&self.layout.root].iter();
            let declared = own
                .flat_map(|file| blocks_in(&self.pieces[self.layout.files[*file].pieces.clone()]))
                .find(|block| block.kind == "variable" && block.label(0) == held.name);
            let kind = declared.and_then(|block| block.body.value("type")).map(|kind| &kind.kind);
            let is_hcl = held.is_hcl || matches!(kind, Some(syntax::Kind::Call(_)));
            let value = if is_hcl { held.value.trim().to_owned() } else { print::scalar(&Value::text(&held.value)) };
            let file = self.add("", &format!("{} = {value}\n", held.name), Form::Variables);
            self.layout.files[file].held = Some(HeldVariable { is_hcl, ..held.clone() });
            self.layout.files[file].lock = held.is_sensitive.then(|| "a sensitive variable".to_owned());
            self.layout.variable_files.push(file);
        }
    }

    fn data_files(&mut self) {
        let is_data = |path: &str| ![".tf", ".tofu", ".tfvars", ".tfvars.json"].iter().any(|end| path.ends_with(end));
        for (path, text) in self.sources.files.iter().filter(|(path, _)| is_data(path)) {
            let form = if text.contains("${") || text.contains("%{") { Form::Template } else { Form::Text };
            let file = self.add(path, text, form);
            self.layout.data_files.insert(path.clone(), file);
        }
    }
}
