//! `/operations/new?service=&target=&namespace=&workflow=` to look up, then the same with `&name=` to review.
//!
//! - `POST /operations/new {service, target, namespace, workflow, name, uid, reason}`, and one field for each input

use crate::ui::*;
use crate::{Form, OperationPlace, Shell, Workflow};

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub place: OperationPlace,
    pub workflow: Workflow,
    /// To choose from, until one is chosen.
    pub objects: Vec<Object>,
    pub chosen: Option<Object>,
    /// Field names, with their labels.
    pub inputs: Vec<(&'static str, String)>,
    pub form: Form,
}

#[derive(Clone, Debug, Default)]
pub struct Object {
    pub name: String,
    pub uid: String,
    /// Labels with their values. Every object of one workflow has the same labels.
    pub facts: Vec<(String, String)>,
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let Model { place, workflow, .. } = model;
    let trail = |title: &str| {
        Page::new(shell, title)
            .under("Operations", &url::query("/operations", &[("service", &place.service)]))
            .errors(&model.form)
    };
    let Some(object) = &model.chosen else {
        let lead = format!("Choose one in {} on {}. Nothing changes until you confirm.", place.namespace, place.target);
        return trail(&workflow.title).lead(lead).render(parts![steps(model), look_up(model)]);
    };
    let title = format!("{} {}", workflow.verb, object.name);
    let facts = Facts::default().with("Cluster", &place.target).with("Namespace", &place.namespace);
    let now = object.facts.iter().fold(Facts::default(), |facts, (label, value)| facts.with(label, value));
    trail(&title)
        .under(&workflow.title, &operation::start_url(place, &workflow.name, ""))
        .lead(&workflow.about)
        .facts(facts)
        .render(
            parts![steps(model), section("As it is now", div("across", now)), review(shell, model, object, &title),],
        )
}

fn steps(model: &Model) -> Html {
    let (look_up, review) = match &model.chosen {
        Some(object) => {
            (Step::new("Look up", Tone::Ok, &object.name), Step::new("Review", Tone::Gate, "Check and confirm"))
        }
        None => (Step::new("Look up", Tone::Gate, "Choose one"), Step::new("Review", Tone::Idle, "Not yet")),
    };
    timeline(vec![look_up, review, Step::new("Result", Tone::Idle, "Not yet")])
}

fn look_up(model: &Model) -> Html {
    let by_name = parts![
        place_fields(model),
        Fields::new("find", &model.form).text("name", "Exact name").mono().required(),
        button("Look up")
    ];
    let by_name = (model.objects.len() > 20).then(|| filters("/operations/new", by_name));
    let Some(first) = model.objects.first() else {
        return if model.form.is_refused() {
            nothing()
        } else {
            none("This namespace has nothing that this workflow can act on.")
        };
    };
    let headings: Vec<_> = ["Name"].into_iter().chain(first.facts.iter().map(|(label, _)| label.as_str())).collect();
    let rows = model.objects.iter().map(|object| {
        let name = row_link(
            &operation::start_url(&model.place, &model.workflow.name, &object.name),
            span("accent", &object.name),
        );
        [name].into_iter().chain(object.facts.iter().map(|(_, value)| value.html())).collect()
    });
    parts![by_name, table(&headings, rows)].html()
}

fn place_fields(model: &Model) -> Vec<Html> {
    let OperationPlace { service, target, namespace } = &model.place;
    parts![
        hidden("service", service),
        hidden("target", target),
        hidden("namespace", namespace),
        hidden("workflow", &model.workflow.name)
    ]
}

fn review(shell: &Shell, model: &Model, object: &Object, title: &str) -> Html {
    let fields = Fields::new("operation", &model.form);
    let inputs = each(&model.inputs, |(name, label)| div("short", fields.number(name, label).required()));
    let label = if model.workflow.needs_review { "Ask for a review".to_owned() } else { words::clip(title, 60) };
    let form = parts![
        place_fields(model),
        hidden("name", &object.name),
        hidden("uid", &object.uid),
        inputs,
        fields.area("reason", "Reason", 2).required().hint("The ticket or incident. It goes into the audit trail."),
        buttons(parts![button(&label).primary(), link("/operations", "Cancel")]),
    ];
    div("gate", post(shell, "/operations/new", form))
}
