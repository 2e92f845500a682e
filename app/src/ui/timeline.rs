//! The steps of a run or a request.

use leptos::prelude::*;

use super::{Html, Part, Tone, detail, div, each, span};

pub struct Step {
    pub name: &'static str,
    pub tone: Tone,
    /// The step's state in a word or two, with its actor.
    pub outcome: String,
    /// When it happened or how long it took.
    pub timing: Option<Html>,
}

impl Step {
    pub fn new(name: &'static str, tone: Tone, outcome: impl Into<String>) -> Self {
        Self { name, tone, outcome: outcome.into(), timing: None }
    }

    pub fn timing(self, timing: impl Part) -> Self {
        Self { timing: Some(timing.html()), ..self }
    }
}

pub fn timeline(steps: Vec<Step>) -> Html {
    let steps = each(steps, |step| {
        let current = matches!(step.tone, Tone::Running | Tone::Gate).then_some("step");
        let class = format!("tone-{}", step.tone.class());
        let name = div("step-name", parts![span(step.tone.class(), step.tone.icon()), step.name]);
        let body = parts![name, div("step-outcome", step.outcome), step.timing.map(detail)].html();
        view! { <li class=class aria-current=current>{body}</li> }.into_any()
    });
    view! { <ol class="timeline" aria-label="Timeline">{steps}</ol> }.into_any()
}
