//! `/operations?service=&before=`.

use crate::ui::*;
use crate::{Form, OperationPlace, OperationSummary, Paging, Shell, Workflow};

#[derive(Clone, Debug, Default)]
pub struct Model {
    /// Those in which the viewer may operate.
    pub services: Vec<String>,
    /// The one asked for, if any.
    pub service: String,
    /// What can be started: on the service asked for, or else on the first.
    pub places: Vec<OperationPlace>,
    pub workflows: Vec<Workflow>,
    /// Newest first.
    pub operations: Vec<OperationSummary>,
    pub requests_to_review: usize,
    pub paging: Paging,
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let history = model.operations.iter().map(|it| {
        parts![
            parts![row_link(&url::operation(&it.id, ""), &it.title), detail(words::clip(&it.reason, 120))],
            parts![&it.service, detail(format!("{} on {}", it.namespace, it.target))],
            parts![&it.requester, detail(time::relative(shell.now, it.created_at))],
            operation::badge(it.status),
        ]
    });
    let history = if model.operations.is_empty() {
        none("No operation has been run.")
    } else {
        table(&["Operation", "Service", "Asked by", "Status"], history)
    };
    Page::new(shell, "Access")
        .lead("Routine work needs no access: Lockhouse does it with its own account, and records why.")
        .tabs(&super::requests::tabs(None, model.requests_to_review))
        .render(parts![
            workflows(model),
            section("History", history),
            paging::by_cursor("/operations", &[("service", &model.service)], &model.paging)
        ])
}

fn workflows(model: &Model) -> Html {
    let choice = (model.services.len() > 1).then(|| {
        let form = Form::default().with("service", &model.service);
        filters(
            "/operations",
            parts![Fields::new("filter", &form).one_of("service", "Service", None, &model.services), button("Show")],
        )
    });
    let Some(first) = model.places.first() else {
        let text = "An admin lists a service's namespaces under `[operations]` in its file. Whoever may ask for its roles can then restart and scale what runs there.";
        return parts![
            choice,
            empty(
                "No namespace to operate in",
                text,
                button_link("/services", "See the services"),
                Some("lockhouse operation workflows")
            )
        ]
        .html();
    };
    let rows = model.workflows.iter().map(|workflow| {
        let start = |place: &OperationPlace| {
            let label = if model.places.len() > 1 {
                format!("{} on {}", place.namespace, place.target)
            } else {
                "Start".to_owned()
            };
            classed_link(
                "button",
                &operation::start_url(place, &workflow.name, ""),
                parts![label, span("unseen", format!(": {}", workflow.title))],
            )
        };
        let (tone, review) = if workflow.needs_review { (Tone::Gate, " It needs a review.") } else { (Tone::Idle, "") };
        row(tone, strong(&workflow.title), parts![&workflow.about, review], buttons(each(&model.places, start)))
    });
    parts![choice, section(&format!("On {}", first.service), list("rows", rows))].html()
}
