//! The file that an import adds.

use std::collections::HashMap;

use super::{Import, object::Object};
use crate::{
    Draft, HeldVariable,
    splice::{
        aligned,
        print::{self, Printer},
    },
    value::Value,
};

pub(super) const PLACEHOLDER: &str = "not-yet-known";

impl Import {
    pub(super) fn draft(&self) -> Draft {
        let (mut files, mut variables) = self.work.project.changed_since(&self.original);
        let mut blocks = Vec::new();
        for object in &self.objects {
            let id = print::scalar(&Value::text(&object.wanted.id));
            blocks.push(format!("import {{\n  to = {}\n  id = {id}\n}}", object.wanted.address));
            if object.has_draft() {
                blocks.extend(self.code(object, &mut variables));
            }
        }
        files.insert(self.path.clone(), aligned(&(blocks.join("\n\n") + "\n")));
        Draft { files, variables, generates: self.objects.iter().any(|it| !it.has_draft() && !it.is_declared) }
    }

    /// The resource, and a variable for each of its secrets.
    fn code(&self, object: &Object, variables: &mut Vec<HeldVariable>) -> Vec<String> {
        let name = object.wanted.address.rsplit('.').next().unwrap_or_default();
        let first = variables.len();
        let mut secrets = Secrets { import: self, prefix: name.replace('-', "_"), variables, markers: HashMap::new() };
        let body = secrets.replaced("", &Value::map(object.arguments.clone()));
        let markers = secrets.markers;
        let substitute =
            |argument: &str, text: &str| markers.get(text).cloned().or_else(|| self.reference(object, argument, text));
        let printer = Printer { is_tall: true, substitute: Some(&substitute), ..Printer::default() };
        let resource = printer.block(&format!("resource \"{}\" \"{name}\"", object.kind), &body, &object.shape, "");
        let declaration = |it: &HeldVariable| {
            format!(
                "variable \"{}\" {{\n  type = {}\n  sensitive = true\n}}",
                it.name,
                if it.is_hcl { "any" } else { "string" }
            )
        };
        [resource].into_iter().chain(variables[first..].iter().map(declaration)).collect()
    }

    fn is_taken(&self, name: &str) -> bool {
        let mut declared = self.original.blocks(&self.original.layout.root);
        declared.any(|it| it.kind == "variable" && it.label(0) == name)
            || self.sources.variables.iter().any(|it| it.name == name)
    }
}

struct Secrets<'a> {
    import: &'a Import,
    prefix: String,
    variables: &'a mut Vec<HeldVariable>,
    /// The texts that stand for secrets while the code is printed, and the reference for each.
    markers: HashMap<String, String>,
}

impl Secrets<'_> {
    fn replaced(&mut self, field: &str, value: &Value) -> Value {
        match value {
            Value::Unknown(key) => {
                let stem = format!("{}_{}", self.prefix, field.replace(|c: char| !c.is_ascii_alphanumeric(), "_"));
                let mut names = [stem.clone()].into_iter().chain((2..).map(|n| format!("{stem}_{n}")));
                let is_free =
                    |name: &String| !self.import.is_taken(name) && self.variables.iter().all(|it| it.name != *name);
                let name = names.find(is_free).unwrap_or_default();
                let secret = self.import.plan.as_ref().and_then(|plan| plan.secrets.get(key));
                let (value, is_hcl) = match secret {
                    None => (PLACEHOLDER.to_owned(), false),
                    Some(Value::Text(text)) => (text.to_string(), false),
                    Some(other) => (Printer { takes_no_calls: true, ..Printer::default() }.value(other, ""), true),
                };
                let marker = format!("\0{name}");
                self.markers.insert(marker.clone(), format!("var.{name}"));
                self.variables.push(HeldVariable { name, value, is_hcl, is_env: false, is_sensitive: true });
                Value::text(marker)
            }
            Value::Map(fields) => Value::map(fields.iter().map(|(name, it)| (name.clone(), self.replaced(name, it)))),
            _ => value
                .items()
                .map_or(value.clone(), |items| Value::list(items.iter().map(|it| self.replaced(field, it)))),
        }
    }
}
