//! `/workspaces/WS/import`. With `?run=ID`, fill `objects` with what that interrupted apply created, and with `?proposal=ID`
//! with what that import asked for.
//!
//! - `POST /workspaces/WS/import {type, objects, upload, distinct}`, as multipart. With `list_types`, it only has the
//!   types read, and shows the form again.

use crate::ui::*;
use crate::{Form, Permit, Shell, WorkspaceHead};

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub head: WorkspaceHead,
    /// Empty until they have been read.
    pub types: Vec<String>,
    pub most_objects: usize,
    pub form: Form,
    pub plan: Permit,
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let (head, fields) = (&model.head, Fields::new("import", &model.form));
    let (kind, read) = match model.types.is_empty() {
        true => (fields.text("type", "Resource type").mono().example("aws_s3_bucket"), "List the providers' types"),
        false => (
            fields.select("type", "Resource type", options(Some("Choose a type"), &model.types)),
            "List the types again",
        ),
    };
    let hint = format!(
        "One on each line, up to {}. Write `name id` to choose its name, or `type.name id` for another type.",
        model.most_objects
    );
    let form = parts![
        kind,
        fields.area("objects", "Ids", 6).mono().hint(&hint),
        fields.file("upload", "Or a text file of them").optional(),
        fields.checkbox(
            "distinct",
            "Another workspace has other objects with these ids",
            "As when two servers each have a role of the same name."
        ),
        buttons(parts![
            button("Preview the code").primary().permit(&model.plan),
            button(read).sends("list_types", "on").disabled_unless(&model.plan)
        ]),
    ];
    let guide = Facts::default()
        .with("Then", "You see the code and its plan, and can propose it.")
        .with("State", "It changes only after the merge.")
        .with("From a terminal", command(&workspace::cli("import", head, "ADDRESS ID")));
    workspace::subpage(shell, head, "Import")
        .lead("Bring objects that exist already under this workspace's code.")
        .errors(&model.form)
        .facts(guide)
        .render(post_with_file(shell, &url::workspace(&head.name, "/import"), form))
}
