//! Buttons, and what stands in for one that the viewer may not press.

use leptos::prelude::*;

use super::{Html, Part, classed_link, div, prose, span, words};
use crate::Permit;

/// A submit button.
pub struct Button {
    label: String,
    class: &'static str,
    about: Option<String>,
    field: Option<(&'static str, String)>,
    action: Option<String>,
    permit: Permit,
}

pub fn button(label: &str) -> Button {
    Button { label: label.into(), class: "button", about: None, field: None, action: None, permit: Permit::Allowed }
}

impl Button {
    pub fn primary(self) -> Self {
        Self { class: "button primary", ..self }
    }

    /// For the press that destroys something.
    pub fn destructive(self) -> Self {
        Self { class: "button destructive", ..self }
    }

    pub fn class(self, class: &'static str) -> Self {
        Self { class, ..self }
    }

    /// Tells a screen reader which row the button belongs to.
    pub fn about(self, subject: &str) -> Self {
        Self { about: Some(format!(" {subject}")), ..self }
    }

    pub fn sends(self, name: &'static str, value: &str) -> Self {
        Self { field: Some((name, value.into())), ..self }
    }

    /// Sends the form elsewhere, without the browser's checks of its fields.
    pub fn posts_to(self, action: String) -> Self {
        Self { action: Some(action), ..self }
    }

    pub fn permit(self, permit: &Permit) -> Self {
        Self { permit: permit.clone(), ..self }
    }

    /// Disables the button where its reason is already shown nearby.
    pub fn disabled_unless(self, permit: &Permit) -> Self {
        if permit.is_allowed() { self } else { Self { permit: Permit::Blocked(String::new()), ..self } }
    }
}

impl Part for Button {
    fn html(self) -> Html {
        let (name, value) = self.field.unzip();
        let skips_checks = self.action.is_some();
        let disabled = !self.permit.is_allowed();
        let label = parts![self.label, self.about.map(|about| span("unseen", about))].html();
        let control = view! {
            <button type="submit" class=self.class name=name value=value formaction=self.action formnovalidate=skips_checks disabled=disabled>
                {label}
            </button>
        }
        .into_any();
        match self.permit.reason().filter(|reason| !reason.is_empty()) {
            Some(reason) => div("blocked", parts![control, why_not(reason)]),
            None => control,
        }
    }
}

pub fn why_not(reason: &str) -> Html {
    span("why-not", prose(&words::sentence(reason)))
}

/// A link that looks like a button, or a disabled button and the reason.
pub fn action_link(class: &'static str, href: &str, label: &str, permit: &Permit) -> Html {
    if permit.is_allowed() { classed_link(class, href, label) } else { button(label).permit(permit).html() }
}

pub fn buttons(body: impl Part) -> Html {
    div("buttons", body)
}
