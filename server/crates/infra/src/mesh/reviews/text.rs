//! A review in words.

use lockhouse_domain::text::counted;
use lockhouse_mesh_rules::{diff, report};

use super::{Review, UNTOUCHED};
use crate::markdown::{Code, fenced};

impl Review {
    pub fn has_failed(&self) -> bool {
        !self.errors.is_empty() || self.lint.iter().flat_map(|it| &it.findings).any(|it| it.is_error())
    }

    /// `None` if nothing of the mesh is touched.
    pub fn headline(&self) -> Option<String> {
        let lint = self.lint.iter().map(|lint| {
            let errors = lint.findings.iter().filter(|it| it.is_error()).count();
            let [errors, warnings] = [(errors, "new error"), (lint.findings.len() - errors, "new warning")]
                .map(|(n, noun)| counted(n, noun));
            format!("{errors} and {warnings} in {}", counted(lint.objects, "object"))
        });
        let upgrade = self.upgrade.iter().map(|it| {
            let from = it
                .from_version
                .iter()
                .filter(|from| **from != it.version)
                .map(|from| format!("{from} to "))
                .collect::<String>();
            let [removed, changed, added] = diff::counts(&it.changes);
            format!("Istio {from}{}: {removed} removed, {changed} changed, {added} added", it.version)
        });
        let errors = self.errors.first().map(|_| "Could not be checked".to_owned());
        Some(errors.into_iter().chain(lint).chain(upgrade).collect::<Vec<_>>().join("; "))
            .filter(|text| !text.is_empty())
    }

    /// At most `most` bytes.
    pub(crate) fn markdown(&self, mesh: &str, commit: &str, page: &str, most: usize) -> String {
        let headline = self.headline().unwrap_or_else(|| UNTOUCHED.to_owned());
        let mut text =
            format!("**Mesh {}** at {commit:.10}: {headline}. [See it in Lockhouse]({page})\n\n", Code::of(mesh));
        if let Some(lint) = self.lint.as_ref().filter(|it| it.earlier_findings > 0) {
            text += &format!(
                "Not counted: {} that the base branch has too.\n\n",
                counted(lint.earlier_findings, "finding")
            );
        }
        let blocks = [
            ("text", [&self.errors[..], &self.notes].concat().join("\n")),
            ("text", self.lint.as_ref().map(|it| report::text(&it.findings)).unwrap_or_default()),
            ("diff", self.upgrade.as_ref().map(|it| diff::text(&it.changes)).unwrap_or_default()),
        ];
        let room =
            most.saturating_sub(text.len()) / blocks.iter().filter(|(_, block)| !block.is_empty()).count().max(1);
        text.extend(blocks.iter().map(|(language, block)| fenced(language, block, room)));
        text
    }
}
