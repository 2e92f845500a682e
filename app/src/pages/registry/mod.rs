//! The module registry and the provider mirror.

pub mod catalogue;
pub mod module;
pub mod module_new;
pub mod providers;

use crate::ui::*;

#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// `SERVICE/NAME/SYSTEM`.
    pub address: String,
    pub latest: Option<String>,
    /// When the latest was published.
    pub published_at: i64,
    pub version_count: usize,
    pub workspace_count: usize,
    /// Why the repository cannot be read.
    pub error: Option<String>,
    /// Tags that are not published as they stand, each with the reason.
    pub problems: Vec<(String, String)>,
}

impl Summary {
    fn url(&self, tail: &str) -> String {
        format!("/modules/{}{tail}", self.address.split('/').map(url::encode).collect::<Vec<_>>().join("/"))
    }

    fn badge(&self) -> Option<Html> {
        match (&self.error, self.problems.len()) {
            (Some(_), _) => Some(status(Tone::Warning, "Repository unreadable")),
            (None, 0) => None,
            (None, count) => Some(status(Tone::Warning, &words::count(count, "bad tag"))),
        }
    }
}

/// The fields that say where a module's versions come from.
fn origin_fields(fields: &Fields, credentials: &[(&str, &str, &str)]) -> Html {
    let code = parts![
        fields.text("repo", "Repository").mono().required().hint("An HTTPS or SSH address that Git can clone."),
        side_by_side(parts![
            fields.text("dir", "Folder").mono().optional().hint("Where the module is. Empty for the top."),
            fields.text("tag_prefix", "Tag prefix").mono().optional().hint("`network/` for `network/v1.2.0`."),
        ]),
    ];
    parts![fieldset("Code", code), workspace::credential_fields(fields, credentials)].html()
}
