//! `/contracts/NAME?environment=&fabric=&version=`.
//!
//! - `POST /contracts/NAME/override {environment, fabric, reason}`

use super::{Holder, Summary};
use crate::ui::*;
use crate::{Act, Form, Permit, Shell};

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub contract: Summary,
    /// The services that may read it; `None` stands for all.
    pub readers: Option<Vec<String>>,
    /// The version that `value` and `schema` are of.
    pub shown: i64,
    /// As JSON; `None` if it is hidden.
    pub value: Option<String>,
    pub schema: Option<String>,
    /// Newest first.
    pub history: Vec<Version>,
    /// Its time is when it ends.
    pub waiver: Option<Act>,
    pub mirror_problem: Option<String>,
    pub may_override: Permit,
    pub form: Form,
}

#[derive(Clone, Debug, Default)]
pub struct Version {
    pub number: i64,
    pub changes: Vec<String>,
    pub run: String,
    pub by: String,
    pub at: i64,
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let it = &model.contract;
    let deprecation = it.deprecated.as_ref().map(|advice| {
        let title = match it.reader_count() {
            0 => "Deprecated. Nobody reads it, so its producer can remove it".to_owned(),
            left => format!("Deprecated, with {} yet to move", words::count(left, "reader")),
        };
        notice(Tone::Warning, title, div("written", advice))
    });
    let waiver = model.waiver.as_ref().map(|act| {
        let title = parts![format!("{} has overridden the locks, until ", act.by), time::dated(act.at)];
        notice(Tone::Danger, title, div("written", &act.comment))
    });
    let mirror = model.mirror_problem.as_ref().map(|problem| {
        notice(Tone::Warning, "Locks outside Lockhouse may be missing here", paragraph(words::sentence(problem)))
    });
    let of_version = |title: &str| {
        if model.shown == it.version { title.to_owned() } else { format!("{title} of version {}", model.shown) }
    };
    let why_hidden = if it.is_sensitive {
        "It is sensitive. Only its readers' runs get it."
    } else {
        "Only the producer's service sees this version."
    };
    Page::new(shell, &it.name)
        .under("Contracts", "/contracts")
        .badge(it.badge())
        .lead(format!("Published by {} in {}.", it.producer, it.place()))
        .errors(&model.form)
        .facts(facts(model))
        .render(parts![
            deprecation,
            waiver,
            mirror,
            section("Readers", readers(shell, it)),
            section(
                &of_version("Value"),
                model.value.as_ref().map_or_else(|| none(why_hidden), |text| listing("Value", text))
            ),
            section(
                &of_version("Schema"),
                model
                    .schema
                    .as_ref()
                    .map_or_else(|| none("It has none, so its form is not promised."), |text| listing("Schema", text))
            ),
            section("History", history(shell, model)),
            (it.reader_count() > 0).then(|| overriding(shell, model)),
        ])
}

fn facts(model: &Model) -> Facts {
    let it = &model.contract;
    Facts::default()
        .with("Producer", parts![link(&url::workspace(&it.producer, ""), &it.producer), " ", tag(&it.environment)])
        .with("Service", link(&url::service(&it.service, ""), &it.service))
        .maybe("Fabric", filled(&it.fabric).map(|fabric| link(&url::fabric(fabric, ""), fabric)))
        .with("May be read by", tags(model.readers.as_deref().unwrap_or_default(), "Every service"))
        .with(
            "Version",
            parts![
                it.version.to_string(),
                detail(link(&url::query("/audit", &[("subject", &it.name)]), "Audit trail"))
            ],
        )
}

fn readers(shell: &Shell, it: &Summary) -> Html {
    if it.reader_count() == 0 {
        return none(&format!(
            "Nobody reads it. To do so, add `[[consume]]` with `match = \"{}\"` to `lockhouse.toml`.",
            it.name
        ));
    }
    let standing = |holder: &Holder| match (&holder.run, holder.is_waking) {
        _ if !holder.is_behind => status(Tone::Ok, "Up to date"),
        (Some(run), _) => link(&url::run(run, ""), status(Tone::Gate, "Has a run")),
        (None, true) => status(Tone::Idle, "Waits for its turn"),
        (None, false) => status(Tone::Warning, "Behind"),
    };
    let keep = [("environment", &*it.environment), ("fabric", &it.fabric)];
    let place = paging::Place { path: format!("/contracts/{}", url::encode(&it.name)), keep: &keep, anchor: "readers" };
    let Window { items, filter, pager } = Listing::new(shell, &it.holders, "Reader")
        .filter("workspace or service", |holder| [&holder.workspace, &holder.service])
        .sort("Behind first", |holder| !holder.is_behind)
        .at(&place);
    let own = items.into_iter().map(|holder| {
        parts![
            parts![row_link(&url::workspace(&holder.workspace, ""), &holder.workspace), detail(&holder.service)],
            parts![standing(holder), detail(format!("applied version {}", holder.version))],
            time::relative(shell.now, holder.since),
        ]
    });
    let outside = it.outside_locks.iter().map(|name| {
        parts![parts![strong(name), detail("outside Lockhouse")], muted("Lock in a mirror"), muted("Unknown")]
    });
    div(
        "flow",
        parts![super::drawing(&[it]), filter, table(&["Reader", "Status", "Locked"], own.chain(outside)), pager],
    )
}

fn history(shell: &Shell, model: &Model) -> Html {
    let rows = model.history.iter().map(|it| {
        let number = it.number.to_string();
        parts![
            link(&model.contract.url(&number), format!("Version {number}")),
            it.changes.join(", "),
            parts![link(&url::run(&it.run, ""), &it.by), detail(time::relative(shell.now, it.at))],
        ]
    });
    table(&["Version", "Changed", "By"], rows)
}

fn overriding(shell: &Shell, model: &Model) -> Html {
    let it = &model.contract;
    let reason = model
        .may_override
        .is_allowed()
        .then(|| Fields::new("override", &model.form).text("reason", "Why may these readers be broken?").required());
    let form = parts![
        paragraph(
            "An override lets the producer remove this contract or break its promises, once and within a day. The readers' owners are told."
        ),
        hidden("environment", &it.environment),
        hidden("fabric", &it.fabric),
        reason,
        buttons(button("Override the locks").destructive().permit(&model.may_override)),
    ];
    let action = format!("/contracts/{}/override", url::encode(&it.name));
    fold("fold", !model.form.errors.is_empty(), "Break this contract", post(shell, &action, form))
}
