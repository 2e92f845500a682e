//! Finds the managed resource that an id names.

use super::{Import, object::Object, split_address};
use crate::value::Value;

/// An id that is a plain word may be that word by chance, so the argument must suggest a reference.
const NAMING: [&str; 6] = ["owner", "role", "roles", "user", "group", "member"];

impl Import {
    pub(super) fn reference(&self, object: &Object, argument: &str, text: &str) -> Option<String> {
        let plan = self.plan.as_ref().filter(|_| !["name", "description", "tags", "labels"].contains(&argument))?;
        let is_opaque = text.starts_with("arn:") || (text.len() >= 10 && text.contains(|c: char| c.is_ascii_digit()));
        let own_id = plan.imports.get(&object.wanted.address).map(|own| own.field("id"));
        let stem = argument.trim_end_matches('s').trim_end_matches("_id").trim_end_matches("_name");

        let imports = plan.imports.iter().filter(|_| self.refers_to_imports);
        let managed = plan.real.iter().filter(|(address, _)| !plan.imports.contains_key(*address));
        let found = managed.chain(imports).filter_map(|(address, values): (&String, &Value)| {
            let (kind, _) = split_address(address)
                .filter(|_| !address.starts_with("module.") && *address != object.wanted.address)?;
            let attribute = ["id", "arn"].into_iter().find(|name| values.field(name).as_str() == Some(text))?;
            let is_suggested =
                kind.ends_with(stem) || (NAMING.contains(&argument) && NAMING.iter().any(|it| kind.ends_with(it)));
            // A bucket's settings share its id. They refer to it, and not it to them.
            let is_part_of_it = object.kind.starts_with(kind) && object.kind != kind;
            let fits = is_suggested || (is_opaque && (is_part_of_it || own_id.and_then(Value::as_str) != Some(text)));
            let attribute = if values.field("name").as_str() == Some(text) { "name" } else { attribute };
            (fits && !(kind == object.kind && !is_opaque && !NAMING.contains(&argument)))
                .then(|| (kind.len(), format!("{address}.{attribute}")))
        });
        found.min().map(|(_, reference)| reference)
    }
}
