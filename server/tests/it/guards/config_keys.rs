//! Reads every key of the configuration from the structs that declare it.

use std::{fs, path::Path};

use lockhouse_domain::Period;
use lockhouse_kernel::Config;

/// Every table with only the keys that it needs, so that the others take their defaults.
const EVERY_TABLE: &str = r#"
backups = { dir = "a" }
storage = { bucket = "a", region = "a" }
oidc = { issuer = "a", client_id = "a" }
pagerduty = {}
forges = [{ kind = "gitea", url = "a" }]
contract_mirrors = [{ name = "a", kind = "ssm", environment = "a", region = "a" }]
meshes = [{ name = "a", service = "a", lint = [{ repo = "a" }], install = { repo = "a", kubeconfig = "a" } }]
targets = [{ name = "a", kind = "gcp" }]
"#;

pub struct Table {
    /// Empty for the top.
    pub path: String,
    pub is_list: bool,
    pub about: String,
    pub keys: Vec<Key>,
}

pub struct Key {
    pub name: String,
    pub holds: String,
    pub default: String,
    pub about: String,
}

struct Source {
    code: String,
    /// [`EVERY_TABLE`] as it is read, in its `Debug` form.
    values: String,
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> Option<&'a str> {
    Some(text.split_once(start)?.1.split_once(end)?.0)
}

impl Source {
    fn holds(&self, kind: &str) -> String {
        if let Some(variants) = between(&self.code, &format!("pub enum {kind} {{"), "}") {
            let words: Vec<_> = variants.split('"').skip(1).step_by(2).map(|word| format!("`{word}`")).collect();
            return words.join(", ");
        }
        let word = match kind {
            "String" | "ServiceId" | "Principal" => "text",
            "Secret" => "secret",
            "PathBuf" => "path",
            "Period" => "period",
            "bool" => "boolean",
            "u16" | "u64" => "number",
            "NonZeroU16" | "NonZeroU32" => "number above 0",
            other => panic!("say what a key of the type {other} holds"),
        };
        word.to_owned()
    }

    fn default_of(&self, table: &str, key: &str) -> String {
        let fields = self.values.split_once(&format!("{table} {{")).expect("add its table to EVERY_TABLE").1;
        let value = fields.split_once(&format!(" {key}: ")).unwrap().1.split([',', '}']).next().unwrap().trim();
        match between(value, "Period(", ")") {
            Some(seconds) => format!("`{}`", Period::seconds(seconds.parse().unwrap())),
            None if ["[]", "\"\""].contains(&value) => String::new(),
            None => format!("`{}`", value.trim_matches('"')),
        }
    }

    /// Adds the table of this struct, and then those inside it.
    fn read(&self, name: &str, mut table: Table, all: &mut Vec<Table>) {
        let (before, rest) = self.code.split_once(&format!("pub struct {name} {{\n")).unwrap();
        let (mut inner, has_defaults) = (Vec::new(), before.lines().last().unwrap().contains("default"));
        let (mut about, mut attributes) = (Vec::new(), String::new());
        for line in rest.lines().take_while(|line| *line != "}").map(str::trim) {
            let Some((key, kind)) = line.strip_prefix("pub ").and_then(|field| field.split_once(": ")) else {
                about.extend(line.strip_prefix("/// "));
                attributes.extend(line.strip_prefix('#'));
                continue;
            };
            let (about, attributes) = (std::mem::take(&mut about).join(" "), std::mem::take(&mut attributes));
            let (is_list, item) =
                (kind.contains("Vec<"), kind.rsplit('<').next().unwrap().trim_end_matches(['>', ',']));
            let path = [&table.path, key].join(".").trim_start_matches('.').to_owned();
            if self.code.contains(&format!("pub struct {item} {{")) {
                inner.push((item, Table { path, is_list, about, keys: Vec::new() }));
            } else if !attributes.contains("skip") {
                let is_for_secret = |own: &&str| table.keys.iter().any(|it| it.name == *own && it.holds == "secret");
                let file_for = key.strip_suffix("_file").filter(is_for_secret);
                let about = file_for.map_or(about, |secret| format!("Holds `{secret}`, in place of that key."));
                assert!(!about.is_empty(), "{path} needs a doc comment");
                let default = match has_defaults || attributes.contains("default") {
                    _ if kind.starts_with("Option<") => String::new(),
                    true => self.default_of(name, key),
                    false => "required".to_owned(),
                };
                let holds = format!("{}{}", if is_list { "list of " } else { "" }, self.holds(item));
                table.keys.push(Key { name: key.to_owned(), holds, default, about });
            }
        }
        all.push(table);
        inner.into_iter().for_each(|(name, table)| self.read(name, table, all));
    }
}

pub fn tables() -> Vec<Table> {
    let files = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("server/crates/kernel/src/config")).unwrap();
    let code = files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    let source = Source { code, values: format!("{:?}", toml::from_str::<Config>(EVERY_TABLE).unwrap()) };
    let (top, mut all) =
        (Table { path: String::new(), is_list: false, about: String::new(), keys: Vec::new() }, Vec::new());
    source.read("Config", top, &mut all);
    all
}
