//! The Istio meshes.

pub mod changes;
pub mod findings;
pub mod health;
pub mod host;
pub mod hosts;
pub mod none;
pub mod review;
pub mod upgrade;

use crate::ui::*;
use crate::{ChangeAction, ResourceChange, Shell, Unit};

#[derive(Clone, Debug, Default)]
pub struct Head {
    pub name: String,
    /// The names of all meshes.
    pub all: Vec<String>,
    /// The mesh's own.
    pub service: String,
    /// The viewer is a reader of that service.
    pub sees_all: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Finding {
    pub rule: String,
    pub is_error: bool,
    /// Empty where the page is about one service, or none.
    pub service: String,
    pub object: String,
    /// `FILE:LINE`.
    pub place: Option<String>,
    pub field: String,
    pub message: String,
    pub fix: String,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Measure {
    pub requests: f64,
    pub success: f64,
    pub p99: Option<f64>,
}

#[derive(Clone, Debug, Default)]
pub struct Review {
    pub pull: String,
    pub title: String,
    pub commit: String,
    /// `None` if it touches nothing of the mesh.
    pub headline: Option<String>,
    pub has_failed: bool,
    pub at: i64,
}

impl Head {
    /// `tail` is the current tab's.
    fn page<'a>(&self, shell: &'a Shell, tail: &str) -> Page<'a> {
        let tabs = [("Findings", ""), ("Hosts", "/hosts"), ("Health", "/health"), ("Changes", "/changes")];
        let tabs = tabs.map(|(label, it)| (label, url::mesh(&self.name, it), it == tail));
        Page::new(shell, &format!("Mesh {}", self.name)).tabs(&tabs[..if self.sees_all { 4 } else { 2 }])
    }

    fn others(&self) -> Option<Html> {
        let links = || each(&self.all, |name| nav_link(&url::mesh(name, ""), *name == self.name, name));
        (self.all.len() > 1).then(|| nav("chips", "Meshes", links()))
    }
}

impl Review {
    fn badge(&self) -> Html {
        if self.has_failed { status(Tone::Danger, "Fails") } else { status(Tone::Ok, "Passes") }
    }
}

/// `None` is unknown.
fn verdict(is_good: Option<bool>, bad: &str) -> Html {
    match is_good {
        Some(true) => status(Tone::Ok, "Healthy"),
        Some(false) => status(Tone::Danger, bad),
        None => status(Tone::Warning, "Unknown"),
    }
}

fn latency(measure: &Measure) -> String {
    measure.p99.map_or_else(|| "unknown".to_owned(), |it| chart::amount(it, Unit::Seconds))
}

fn finding_rows<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Html {
    let row_of = |it: &Finding| {
        let (tone, word) = if it.is_error { (Tone::Danger, "Error: ") } else { (Tone::Warning, "Warning: ") };
        let title = parts![span("unseen", word), strong(&it.object), " ", tag(&it.rule)];
        let places = [it.place.as_deref(), filled(&it.field)].into_iter().flatten();
        let about = parts![
            div("finding-text", &it.message),
            filled(&it.fix).map(|fix| div("finding-fix", fix)),
            div("finding-place", each(places, code)),
        ];
        row(tone, title, about, filled(&it.service).map(muted))
    };
    list("rows findings", findings.into_iter().map(row_of))
}

/// In the order given, which has removals first.
fn object_changes(shell: &Shell, changes: &[ResourceChange], path: String) -> Html {
    if changes.is_empty() {
        return none("Both sides render the same objects.");
    }
    let place = paging::Place::at(&path, "objects");
    let window = Listing::new(shell, changes, "Removals first")
        .filter("object", |it| [&it.address])
        .sort("Object", |it| &it.address)
        .at(&place);
    let is_short = window.items.len() <= 20;
    let shown = |it: &ResourceChange| match it.action {
        ChangeAction::Delete => {
            div("change-line", parts![diff::action(it.action, diff::Tense::Planned), code(&it.address)])
        }
        action => diff::resource(it, diff::Tense::Planned, action == ChangeAction::Update && is_short),
    };
    window.around(|items| div("changes", each(items, shown)))
}
