//! `/mesh/NAME?service=&q=&page=`, and `POST /mesh/NAME/audit`.

use std::collections::BTreeMap;

use super::{Finding, Head, finding_rows};
use crate::ui::*;
use crate::{Permit, Shell};

const MOST_SERVICES: usize = 30;
const MOST_REFUSALS: usize = 25;

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub head: Head,
    pub audited_at: Option<i64>,
    pub audit_error: Option<String>,
    pub objects: usize,
    /// The one that the lists are narrowed to.
    pub service: Option<String>,
    pub findings: Vec<Finding>,
    /// Newest first.
    pub refusals: Vec<Refusal>,
    pub audit: Permit,
}

#[derive(Clone, Debug, Default)]
pub struct Refusal {
    pub object: String,
    pub service: String,
    pub at: i64,
    pub user: String,
    pub operation: String,
    pub message: String,
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let (head, path) = (&model.head, url::mesh(&model.head.name, ""));
    let errors = model.findings.iter().filter(|it| it.is_error).count();
    let lead = match model.audited_at {
        Some(at) => {
            let scope = match &model.service {
                Some(service) => format!(" for {service}"),
                None if head.sees_all => format!(" in {}", words::count(model.objects, "object")),
                None => " in your services' namespaces".to_owned(),
            };
            let found =
                [(errors, "error"), (model.findings.len() - errors, "warning")].map(|(n, noun)| words::count(n, noun));
            parts![format!("{}{scope}. Audited ", found.join(" and ")), time::relative(shell.now, at), "."]
        }
        None => parts!["No audit has finished yet."],
    };
    let audit =
        model.audit.is_allowed().then(|| post_button(shell, &url::mesh(&head.name, "/audit"), button("Audit now")));
    let trouble = model.audit_error.as_ref().map(|cause| {
        notice(
            Tone::Warning,
            "The last audit did not finish, so this may be out of date",
            paragraph(prose(&words::sentence(cause))),
        )
    });
    let keep = [("service", model.service.as_deref().unwrap_or_default())];
    let place = paging::Place { path: path.clone(), keep: &keep, anchor: "findings" };
    let window = Listing::new(shell, &model.findings, "As audited")
        .filter("object or rule", |it| [&it.object, &it.rule])
        .sort("Errors first", |it| !it.is_error)
        .sort("Object", |it| &it.object)
        .sort("Rule", |it| &it.rule)
        .at(&place);
    let findings = match model.audited_at {
        _ if !model.findings.is_empty() => window.around(finding_rows),
        Some(_) => none("No VirtualService or DestinationRule breaks a rule."),
        None => none("Unknown until an audit has finished."),
    };
    head.page(shell, "")
        .lead(lead)
        .actions(parts![model.service.as_ref().map(|_| button_link(&path, "All services")), audit])
        .render(parts![
            head.others(),
            trouble,
            by_service(model, &path),
            section("Findings", findings),
            section("Recent refusals", refusals(shell.now, &model.refusals)),
        ])
}

fn by_service(model: &Model, path: &str) -> Option<Html> {
    let mut counts = BTreeMap::<&str, [usize; 3]>::new();
    model.findings.iter().for_each(|it| counts.entry(&it.service).or_default()[usize::from(!it.is_error)] += 1);
    model.refusals.iter().for_each(|it| counts.entry(&it.service).or_default()[2] += 1);
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|(_, numbers)| std::cmp::Reverse(*numbers));
    let rows = counts.iter().take(MOST_SERVICES).map(|(service, numbers)| {
        let [errors, warnings, refusals] = numbers.map(words::number);
        parts![row_link(&url::query(path, &[("service", service)]), *service), errors, warnings, refusals]
    });
    let rest = (counts.len() > MOST_SERVICES)
        .then(|| detail(format!("And {}.", words::count(counts.len() - MOST_SERVICES, "more service"))));
    (model.service.is_none() && !counts.is_empty()).then(|| {
        section("By service", parts![table(&["Service", "Errors", "Warnings", "Recent refusals"], rows), rest])
    })
}

fn refusals(now: i64, refusals: &[Refusal]) -> Html {
    if refusals.is_empty() {
        return none("Changes that `lockhouse mesh webhook` refuses appear here after the next audit.");
    }
    let rows = refusals.iter().take(MOST_REFUSALS).map(|it| {
        let title = parts![strong(&it.object), " ", tag(it.operation.to_lowercase())];
        let about = parts![div("finding-text", &it.message), format!("By {} · ", it.user), time::relative(now, it.at)];
        row(Tone::Closed, title, about, muted(&it.service))
    });
    let rest = (refusals.len() > MOST_REFUSALS).then(|| detail(prose("`lockhouse mesh refusals` lists more.")));
    parts![list("rows findings", rows), rest].html()
}
