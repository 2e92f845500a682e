//! The outline that every page shares: trail, title, lead sentence, actions, tabs, body and margin.

use leptos::prelude::*;

use super::{Facts, Html, Part, Tone, announce, div, each, frame, link, nav, nav_link, notice, prose, refusal, words};
use crate::{Flash, Form, Shell};

pub struct Page<'a> {
    shell: &'a Shell,
    title: String,
    trail: Vec<(String, String)>,
    badge: Option<Html>,
    lead: Option<Html>,
    actions: Option<Html>,
    tabs: Option<Html>,
    refusals: Vec<Html>,
    margin: Option<Html>,
    live: Option<(String, &'a str)>,
}

impl<'a> Page<'a> {
    pub fn new(shell: &'a Shell, title: &str) -> Self {
        Self {
            shell,
            title: title.into(),
            trail: Vec::new(),
            badge: None,
            lead: None,
            actions: None,
            tabs: None,
            refusals: Vec::new(),
            margin: None,
            live: None,
        }
    }

    /// Adds a step to the trail of pages above this one.
    pub fn under(mut self, label: &str, href: &str) -> Self {
        self.trail.push((label.into(), href.into()));
        self
    }

    pub fn badge(self, badge: impl Part) -> Self {
        Self { badge: Some(badge.html()), ..self }
    }

    pub fn lead(self, lead: impl Part) -> Self {
        Self { lead: Some(super::paragraph(lead)), ..self }
    }

    pub fn actions(self, actions: impl Part) -> Self {
        Self { actions: Some(div("buttons page-actions", actions)), ..self }
    }

    /// Tabs are label, address and whether it is the current one.
    pub fn tabs(self, tabs: &[(impl AsRef<str>, String, bool)]) -> Self {
        let links = each(tabs, |(label, href, is_current)| nav_link(href, *is_current, label.as_ref()));
        Self { tabs: Some(nav("tabs", "Views", links)), ..self }
    }

    /// Shows the form's errors above the body, wherever the form itself is.
    pub fn errors(mut self, form: &Form) -> Self {
        self.refusals.extend(refusal(form));
        self
    }

    pub fn facts(self, facts: Facts) -> Self {
        self.margin(facts)
    }

    pub fn margin(self, margin: impl Part) -> Self {
        Self { margin: Some(margin.html()), ..self }
    }

    /// Follows the event stream at `events` until it reports a status other than `status`.
    pub fn live(self, events: Option<String>, status: &'a str) -> Self {
        Self { live: events.map(|events| (events, status)), ..self }
    }

    pub fn render(self, body: impl Part) -> String {
        self.finish(body.html())
    }

    fn finish(self, body: Html) -> String {
        let Self { shell, title, trail, badge, lead, actions, tabs, refusals, margin, live } = self;
        let prefix = if refusals.is_empty() { "" } else { "Error: " };
        let place = trail.last().map(|(label, _)| format!(" · {label}")).unwrap_or_default();
        let window_title = format!("{prefix}{title}{place} · Lockhouse");
        let trail =
            (!trail.is_empty()).then(|| nav("trail", "Breadcrumb", each(&trail, |(label, href)| link(href, label))));
        let heading = div("page-title", parts![view! { <h1>{title}</h1> }.into_any(), badge]);
        let lead = div("lead", parts![lead, live.map(|(events, status)| live_line(shell, events, status))]);
        let head = div("page-head", parts![div("page-intro", parts![trail, heading, lead]), actions]);
        let body = div("flow", parts![refusals, body]);
        let columns = match margin {
            Some(margin) => div("with-margin", parts![body, div("margin", margin)]),
            None => body,
        };
        frame::document(shell, window_title, parts![shell.flash.as_ref().map(flash), head, tabs, columns].html())
    }
}

fn flash(flash: &Flash) -> Html {
    let (tone, role, text) = match flash {
        Flash::Success(text) => (Tone::Ok, "status", text),
        Flash::Warning(text) => (Tone::Warning, "status", text),
        Flash::Error(text) => (Tone::Danger, "alert", text),
    };
    div("flash", announce(role, notice(tone, prose(&words::sentence(text)), "")))
}

fn live_line(shell: &Shell, events: String, status: &str) -> Html {
    let refresh = link(&shell.path, "Refresh");
    view! {
        <div class="live" data-events=events data-status=status><span role="status"></span>{refresh}</div>
    }
    .into_any()
}
