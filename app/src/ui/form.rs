//! Forms that keep what was typed and show each error at its field.

use leptos::prelude::*;

use super::{Html, Part, Tone, announce, detail, div, each, muted, notice, paragraph, prose, raw, url, words};
use crate::{Form, Shell};

/// With more, a name is typed and not chosen.
pub const MOST_CHOICES: usize = 300;

pub fn hidden(name: &str, value: &str) -> Html {
    let (name, value) = (name.to_owned(), value.to_owned());
    view! { <input type="hidden" name=name value=value/> }.into_any()
}

fn form(class: &'static str, method: &'static str, action: &str, encoding: Option<&'static str>, body: Html) -> Html {
    let action = url::local(action);
    view! { <form class=class method=method action=action enctype=encoding>{body}</form> }.into_any()
}

/// A POST form with fields.
pub fn post(shell: &Shell, action: &str, body: impl Part) -> Html {
    form("form", "post", action, None, parts![hidden("csrf", &shell.csrf), body].html())
}

/// A POST form that is only buttons.
pub fn post_button(shell: &Shell, action: &str, body: impl Part) -> Html {
    form("buttons", "post", action, None, parts![hidden("csrf", &shell.csrf), body].html())
}

pub fn post_with_file(shell: &Shell, action: &str, body: impl Part) -> Html {
    form("form", "post", action, Some("multipart/form-data"), parts![hidden("csrf", &shell.csrf), body].html())
}

/// A GET form, whose fields end up in the URL.
pub fn filters(action: &str, body: impl Part) -> Html {
    form("filters", "get", action, None, body.html())
}

/// Fields side by side, where there is room.
pub fn side_by_side(fields: impl Part) -> Html {
    div("side-by-side", fields)
}

pub fn fieldset(legend: &'static str, body: impl Part) -> Html {
    let body = body.html();
    view! { <fieldset><legend>{legend}</legend>{body}</fieldset> }.into_any()
}

/// Every error of a form, for the top of the page.
pub fn refusal(form: &Form) -> Option<Html> {
    let (first, others) = form.errors.split_first()?;
    let line = |text: &String| paragraph(prose(&words::sentence(text)));
    let others = each(others, |error| parts![line(&error.message), error.hint.as_ref().map(line)].html());
    let body = parts![first.hint.as_ref().map(line), others];
    Some(announce("alert", notice(Tone::Danger, prose(&words::sentence(&first.message)), body)))
}

/// Makes the fields of one form. `scope` keeps their ids apart from those of the page's other forms.
pub struct Fields<'a> {
    form: &'a Form,
    scope: String,
}

enum Kind {
    Input(&'static str),
    Area(u8),
    Select(Vec<(String, String)>),
}

pub struct Field {
    kind: Kind,
    label: String,
    hint: Option<String>,
    error: Option<String>,
    optional: bool,
    control: Control,
}

/// The attributes that all controls share.
pub struct Control {
    pub id: String,
    pub name: &'static str,
    pub value: String,
    pub class: &'static str,
    pub required: bool,
    pub autofocus: bool,
    pub spellcheck: &'static str,
    pub placeholder: Option<&'static str>,
    pub invalid: Option<&'static str>,
    pub described_by: Option<String>,
}

impl<'a> Fields<'a> {
    pub fn new(scope: &str, form: &'a Form) -> Self {
        Self { form, scope: scope.into() }
    }

    fn error(&self, name: &str) -> Option<String> {
        let error = self.form.errors.iter().find(|error| error.field.as_deref() == Some(name))?;
        Some(words::sentence(&error.message))
    }

    fn field(&self, kind: Kind, name: &'static str, label: &str) -> Field {
        let error = self.error(name);
        let control = Control {
            id: format!("{}-{name}", self.scope),
            name,
            value: self.form.get(name).into(),
            class: "control",
            required: false,
            autofocus: false,
            spellcheck: "true",
            placeholder: None,
            invalid: error.is_some().then_some("true"),
            described_by: None,
        };
        Field { kind, label: label.into(), hint: None, error, optional: false, control }
    }

    pub fn text(&self, name: &'static str, label: &str) -> Field {
        self.field(Kind::Input("text"), name, label)
    }

    /// A date and a time, with no zone.
    pub fn moment(&self, name: &'static str, label: &str) -> Field {
        self.field(Kind::Input("datetime-local"), name, label)
    }

    pub fn number(&self, name: &'static str, label: &str) -> Field {
        self.field(Kind::Input("number"), name, label)
    }

    pub fn password(&self, name: &'static str, label: &str) -> Field {
        self.field(Kind::Input("password"), name, label).secret()
    }

    pub fn file(&self, name: &'static str, label: &str) -> Field {
        self.field(Kind::Input("file"), name, label).secret()
    }

    pub fn area(&self, name: &'static str, label: &str, rows: u8) -> Field {
        self.field(Kind::Area(rows), name, label)
    }

    /// Options are pairs of value and label.
    pub fn select(&self, name: &'static str, label: &str, options: Vec<(String, String)>) -> Field {
        self.field(Kind::Select(options), name, label)
    }

    /// The `service` of a filter.
    pub fn any_service(&self, services: &[String]) -> Field {
        self.one_of("service", "Service", Some("All services"), services)
    }

    /// A choice among names, where `blank` says what none means. Too many to choose from make it a field to type in.
    pub fn one_of(&self, name: &'static str, label: &str, blank: Option<&'static str>, names: &[String]) -> Field {
        match (names.len() > MOST_CHOICES, blank) {
            (true, Some(blank)) => self.text(name, label).example(blank),
            (true, None) => self.text(name, label).mono().required(),
            (false, _) => self.select(name, label, options(blank, names)),
        }
    }

    pub fn checkbox(&self, name: &'static str, label: &str, about: &str) -> Html {
        let control = choice("checkbox", name, "on", self.form.is_checked(name), label, about);
        parts![control, self.group_error(name)].html()
    }

    /// One of several checkboxes that share a name.
    pub fn tick(&self, name: &'static str, value: &str, label: &str, about: &str) -> Html {
        choice("checkbox", name, value, self.form.has(name, value), label, about)
    }

    /// Options are value, label and explanation. The first is the default.
    pub fn radios(&self, name: &'static str, options: &[(&str, &str, &str)]) -> Html {
        let chosen = options.iter().position(|(value, ..)| self.form.has(name, value)).unwrap_or(0);
        let radios = each(options.iter().enumerate(), |(index, (value, label, about))| {
            choice("radio", name, value, index == chosen, label, about)
        });
        parts![div("choices", radios), self.group_error(name)].html()
    }

    pub fn group_error(&self, name: &str) -> Option<Html> {
        self.error(name).map(|error| field_error(&error))
    }
}

/// Select options whose labels are their values, after `blank` for the empty value.
pub fn options(blank: Option<&str>, values: &[String]) -> Vec<(String, String)> {
    let blank = blank.map(|label| (String::new(), label.to_owned()));
    blank.into_iter().chain(values.iter().map(|value| (value.clone(), value.clone()))).collect()
}

pub fn labelled(pairs: &[(&str, &str)]) -> Vec<(String, String)> {
    pairs.iter().map(|(value, label)| ((*value).to_owned(), (*label).to_owned())).collect()
}

fn choice(kind: &'static str, name: &'static str, value: &str, checked: bool, label: &str, about: &str) -> Html {
    let about = (!about.is_empty()).then(|| parts![" ", super::span("detail", prose(about))]);
    let (value, text) = (value.to_owned(), super::span("choice-text", parts![label, about]));
    view! { <label class="choice"><input type=kind name=name value=value checked=checked/>{text}</label> }.into_any()
}

fn field_error(error: &str) -> Html {
    div("field-error", parts![Tone::Danger.icon(), super::span("message", prose(error))])
}

impl Field {
    pub fn hint(self, hint: &str) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    pub fn optional(self) -> Self {
        Self { optional: true, ..self }
    }

    pub fn required(mut self) -> Self {
        self.control.required = true;
        self
    }

    /// For a text area.
    pub fn focused(mut self, is_focused: bool) -> Self {
        self.control.autofocus = is_focused;
        self
    }

    /// Adds buttons that fill in common lengths up to `longest`, where JavaScript runs.
    pub fn with_periods(self, longest: i64) -> Html {
        let shorter = [15, 60, 240].map(|minutes| minutes * 60_000).into_iter().filter(|period| *period < longest);
        let (presets, id) =
            (shorter.chain([longest]).map(super::time::typed).collect::<Vec<_>>().join(" "), self.control.id.clone());
        let presets = view! { <div class="buttons" role="group" aria-label="Common lengths" data-presets=presets data-field=id></div> };
        div("with-presets", parts![self.mono().required(), presets.into_any()])
    }

    /// Shows the expected form inside the empty field.
    pub fn example(mut self, example: &'static str) -> Self {
        self.control.placeholder = Some(example);
        self
    }

    /// For names, addresses and code.
    pub fn mono(mut self) -> Self {
        self.control.class = "control mono";
        self.control.spellcheck = "false";
        self
    }

    /// Never writes the value back.
    pub fn secret(mut self) -> Self {
        self.control.value.clear();
        self.control.spellcheck = "false";
        self
    }

    /// The value while the form has none.
    pub fn or(mut self, value: &str) -> Self {
        if self.control.value.is_empty() {
            self.control.value = value.into();
        }
        self
    }
}

impl Part for Field {
    fn html(mut self) -> Html {
        let id = self.control.id.clone();
        let has_notes = self.hint.is_some() || self.error.is_some();
        self.control.described_by = has_notes.then(|| format!("{id}-notes"));
        let notes = self.control.described_by.clone().map(|id| {
            let notes =
                parts![self.error.as_deref().map(field_error), self.hint.map(|hint| detail(prose(&hint)))].html();
            view! { <div id=id>{notes}</div> }.into_any()
        });
        let text = parts![self.label, self.optional.then(|| muted(" (optional)"))].html();
        let control = match self.kind {
            Kind::Input(kind) => input(kind, self.control),
            Kind::Area(rows) => raw::text_area(self.control, rows),
            Kind::Select(options) => select(options, self.control),
        };
        div("field", parts![view! { <label for=id>{text}</label> }.into_any(), control, notes])
    }
}

fn input(kind: &'static str, control: Control) -> Html {
    let value = (!control.value.is_empty()).then_some(control.value);
    view! {
        <input
            type=kind
            id=control.id
            name=control.name
            class=control.class
            value=value
            placeholder=control.placeholder
            required=control.required
            spellcheck=control.spellcheck
            autocapitalize=(control.spellcheck == "false").then_some("none")
            autocomplete=if kind == "password" { "new-password" } else { "off" }
            aria-invalid=control.invalid
            aria-describedby=control.described_by
        />
    }
    .into_any()
}

fn select(mut options: Vec<(String, String)>, control: Control) -> Html {
    // A stored value that is no longer offered must not silently turn into the first option.
    if !control.value.is_empty() && options.iter().all(|(value, _)| *value != control.value) {
        options.push((control.value.clone(), control.value.clone()));
    }
    let options = each(options, |(value, label)| {
        let selected = value == control.value;
        view! { <option value=value selected=selected>{label}</option> }.into_any()
    });
    view! {
        <select id=control.id name=control.name class=control.class required=control.required aria-invalid=control.invalid aria-describedby=control.described_by>
            {options}
        </select>
    }
    .into_any()
}
