//! The `terraform` block's own arguments, and outputs that must be marked.

use hcl_edit::{expr::Expression, structure::Block};

use super::{
    Goal, Version, constraints,
    file::{File, address, label, range},
};

/// Each is part of the language from this version on, and then an error to ask for.
const CONCLUDED: [(&str, Version); 4] = [
    ("variable_validation", Version(0, 13, 0)),
    ("provider_sensitive_attrs", Version(0, 15, 0)),
    ("config_driven_move", Version(1, 1, 0)),
    ("module_variable_optional_attrs", Version(1, 3, 0)),
];

pub(super) fn rewrite(file: &File, block: &Block, goal: &Goal) {
    if !block.has_ident("terraform") {
        return;
    }
    if let Some(value) = block.body.get_attribute("required_version").map(|it| &it.value)
        && value.as_str().is_some_and(|constraint| !constraints::allows(constraint, goal.to))
    {
        let constraint = format!(">= {}", goal.oldest_allowed);
        file.replace(range(value), format!("\"{constraint}\""));
        file.say("terraform", "required_version", range(value).start, format!("allows {constraint}"));
    }
    for backend in block.body.get_blocks("backend").filter(|it| matches!(label(it, 0), "azure" | "azurerm")) {
        for key in backend.body.attributes().map(|it| &it.key) {
            let Some(bare) = key.as_str().strip_prefix("arm_").filter(|it| !backend.body.has_attribute(it)) else {
                continue;
            };
            file.replace(range(key), bare);
            file.say("terraform", "backend", range(key).start, format!("says {bare} in place of {}", key.as_str()));
        }
    }
    let Some(experiments) = block.body.get_attribute("experiments") else { return };
    let is_over = |item: &&Expression| {
        CONCLUDED
            .iter()
            .any(|(name, since)| item.as_variable().is_some_and(|it| it.as_str() == *name) && goal.to >= *since)
    };
    let items: Vec<_> = experiments.value.as_array().into_iter().flat_map(|items| items.iter()).collect();
    let (over, whole): (Vec<_>, _) = (items.iter().copied().filter(is_over).collect(), range(&experiments.value));
    if over.is_empty() {
        return;
    }
    if over.len() == items.len() && !file.text[whole.clone()].contains(['#', '/']) && !block.body.prefer_oneline() {
        file.remove_attribute(experiments);
    } else {
        for item in over.into_iter().map(range) {
            file.find(',', item.end).into_iter().for_each(|comma| file.replace(comma..comma + 1, ""));
            file.replace(item, "");
        }
    }
    file.say("terraform", "experiments", whole.start, "no longer asks for an experiment that has ended");
}

pub(super) fn mark_sensitive(file: &File, output: &Block) {
    match output.body.get_attribute("sensitive") {
        Some(mark) if mark.value.as_bool() == Some(true) => return,
        Some(mark) => file.replace(range(&mark.value), "true"),
        None => file.append(output, "sensitive = true"),
    }
    file.say(&address(output), "", range(output).start, "is marked as sensitive, because its value is");
}
