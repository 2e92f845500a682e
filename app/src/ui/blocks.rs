//! Sections, tables, lists and empty states.

use leptos::prelude::*;

use super::{Html, Part, Tone, classed_link, code, div, each, nothing, paragraph, prose, span, url};

pub fn section(title: &str, body: impl Part) -> Html {
    section_with(title, nothing(), body)
}

/// A section with `tools` at the end of its heading's line. Its anchor is the title in lower case, with hyphens.
pub fn section_with(title: &str, tools: impl Part, body: impl Part) -> Html {
    let (id, title) = (title.to_lowercase().replace(' ', "-"), title.to_owned());
    let (tools, body) = (div("tools", tools), body.html());
    view! {
        <section id=id>
            <div class="section-head"><h2>{title}</h2>{tools}</div>
            {body}
        </section>
    }
    .into_any()
}

/// A ruled table, which stacks on a phone. An empty heading marks a column of actions.
pub fn table(headings: &[&str], rows: impl IntoIterator<Item = Vec<Html>>) -> Html {
    fn heading(text: &str) -> Html {
        let text = if text.is_empty() { span("unseen", "Actions") } else { text.html() };
        view! { <th scope="col">{text}</th> }.into_any()
    }
    fn row(headings: &[&str], cells: Vec<Html>) -> Html {
        let cells = each(headings.iter().zip(cells), |(label, cell)| {
            let label = (*label).to_owned();
            view! { <td data-label=label><div>{cell}</div></td> }.into_any()
        });
        view! { <tr>{cells}</tr> }.into_any()
    }
    let (head, body) = (each(headings.iter().copied(), heading), each(rows, |cells| row(headings, cells)));
    view! { <table class="ledger"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table> }.into_any()
}

pub fn list(class: &'static str, items: impl IntoIterator<Item = Html>) -> Html {
    fn item(body: Html) -> Html {
        view! { <li>{body}</li> }.into_any()
    }
    let items = each(items, item);
    view! { <ul class=class>{items}</ul> }.into_any()
}

/// An entry of a `rows` list: what it is, a line about it, and at most one action.
pub fn row(tone: Tone, title: impl Part, about: impl Part, action: impl Part) -> Html {
    let text = div("row-text", parts![div("row-title", title), div("detail", about)]);
    div("row", parts![span(tone.class(), tone.icon()), text, div("row-action", action)])
}

/// Labelled values.
#[derive(Default)]
pub struct Facts(Vec<Html>);

impl Facts {
    pub fn with(mut self, label: &str, value: impl Part) -> Self {
        let (label, value) = (label.to_owned(), value.html());
        self.0.push(view! { <div><dt>{label}</dt><dd>{value}</dd></div> }.into_any());
        self
    }

    pub fn maybe(self, label: &'static str, value: Option<impl Part>) -> Self {
        match value {
            Some(value) => self.with(label, value),
            None => self,
        }
    }
}

impl Part for Facts {
    fn html(self) -> Html {
        view! { <dl class="facts">{self.0.html()}</dl> }.into_any()
    }
}

pub fn fold(class: &'static str, open: bool, summary: impl Part, body: impl Part) -> Html {
    let (summary, body) = (summary.html(), body.html());
    view! { <details class=class open=open><summary>{summary}</summary>{body}</details> }.into_any()
}

/// A part of a live page that `live.js` draws again in place.
pub fn swapped(name: &'static str, body: impl Part) -> Html {
    let body = body.html();
    view! { <div class="stack" data-swap=name>{body}</div> }.into_any()
}

/// Text to paste. `controls.js` adds a Copy button.
pub fn copyable(text: &str) -> Html {
    div("copyable", code(text))
}

/// A text of many lines, such as JSON, that scrolls in its own box.
pub fn listing(label: &'static str, text: &str) -> Html {
    let text = super::words::clip(text, 100_000);
    view! { <pre class="listing" role="region" aria-label=label tabindex="0">{text}</pre> }.into_any()
}

pub fn command(text: &str) -> Html {
    div("copyable command", code(text))
}

/// Says what belongs here, with one action and the command that does the same.
pub fn empty(title: &str, text: &str, action: impl Part, cli: Option<&str>) -> Html {
    div("empty", parts![div("empty-title", title), paragraph(prose(text)), action, cli.map(command)])
}

/// One quiet line where a list has no entries.
pub fn none(text: &str) -> Html {
    div("none", prose(text))
}

pub fn nav_link(href: &str, is_current: bool, body: impl Part) -> Html {
    let (href, body) = (url::local(href), body.html());
    view! { <a href=href aria-current=is_current.then_some("page")>{body}</a> }.into_any()
}

pub fn nav(class: &'static str, label: &str, links: impl Part) -> Html {
    let (label, links) = (label.to_owned(), links.html());
    view! { <nav class=class aria-label=label>{links}</nav> }.into_any()
}

pub fn button_link(href: &str, label: &str) -> Html {
    classed_link("button", href, label)
}

pub fn primary_link(href: &str, label: &str) -> Html {
    classed_link("button primary", href, label)
}
