//! The contents of a state.

use super::*;
use crate::{Output, Permit, Shell, StateResource, StateVersion};

const MOST_ATTRIBUTES: usize = 300;

/// Says why values are hidden, and links to the request that would show them.
pub fn locked_out(read: &Permit, service: &str) -> Option<Html> {
    let reason = read.reason()?;
    let body =
        paragraph(parts![prose(&words::sentence(reason)), " ", link(&url::ask_for_access(service), "Request access")]);
    Some(notice(Tone::Info, "Attribute values are hidden", body))
}

pub fn outputs(outputs: &[Output]) -> Html {
    let rows = outputs.iter().map(|output| parts![code(&output.name), diff::value(&output.value)]);
    section(
        "Outputs",
        if outputs.is_empty() { none("The state has no outputs.") } else { table(&["Name", "Value"], rows) },
    )
}

pub fn resources(shell: &Shell, resources: &[StateResource], read: &Permit, path: String) -> Html {
    if resources.is_empty() {
        return section("Resources", none("The state records no resources."));
    }
    let window = Listing::new(shell, resources, "As in the state")
        .filter("address", |it| [&it.address])
        .sort("Address", |it| &it.address)
        .sort("Provider", |it| &it.provider)
        .at(&paging::Place::at(&path, "resources"));
    section("Resources", window.around(|items| div("changes", each(items, |one| resource(one, read.is_allowed())))))
}

fn resource(resource: &StateResource, may_read: bool) -> Html {
    let summary = parts![
        code(&resource.address),
        resource.tainted.then(|| status(Tone::Warning, "Tainted")),
        span("provider", parts![" ", &resource.provider]),
    ];
    if !may_read || resource.attributes.is_empty() {
        return div("change-line", summary);
    }
    let rows =
        resource.attributes.iter().take(MOST_ATTRIBUTES).map(|(path, value)| parts![code(path), diff::value(value)]);
    let rest = (resource.attributes.len() > MOST_ATTRIBUTES)
        .then(|| detail("Download the state to see the other attributes."));
    fold(
        "change",
        false,
        summary,
        div("change-body", parts![div("attributes", table(&["Attribute", "Value"], rows)), rest]),
    )
}

pub fn version_url(workspace: &str, number: u64, tail: &str) -> String {
    url::workspace(workspace, &format!("/state/versions/{number}{tail}"))
}

pub fn diff_url(workspace: &str, from: u64, to: u64) -> String {
    url::workspace(workspace, &format!("/state/diff?from={from}&to={to}"))
}

pub fn standing(version: &StateVersion) -> Option<Html> {
    if version.is_current {
        Some(status(Tone::Ok, "Current"))
    } else {
        version.is_recovery.then(|| status(Tone::Warning, "Recovery copy"))
    }
}

pub fn writer(version: &StateVersion) -> Html {
    match &version.run {
        Some(run) => {
            link(&url::run(run, ""), filled(&version.author).map_or("A run".into(), |by| format!("A run by {by}")))
        }
        None => (&version.author).html(),
    }
}

pub fn facts(version: &StateVersion) -> Facts {
    Facts::default()
        .with("Version", format!("{} (serial {})", version.number, version.serial))
        .with("Written by", writer(version))
        .with("Written", time::dated(version.created_at))
        .with("Size", words::size(version.size))
}
