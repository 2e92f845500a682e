//! Inline text and plain containers.

use leptos::prelude::*;

use super::{Html, Part, each, url};

pub fn div(class: &'static str, body: impl Part) -> Html {
    let body = body.html();
    view! { <div class=class>{body}</div> }.into_any()
}

pub fn span(class: &'static str, body: impl Part) -> Html {
    let body = body.html();
    view! { <span class=class>{body}</span> }.into_any()
}

pub fn paragraph(body: impl Part) -> Html {
    let body = body.html();
    view! { <p>{body}</p> }.into_any()
}

pub fn strong(body: impl Part) -> Html {
    let body = body.html();
    view! { <strong>{body}</strong> }.into_any()
}

pub fn code(body: impl Part) -> Html {
    let body = body.html();
    view! { <code>{body}</code> }.into_any()
}

pub fn muted(body: impl Part) -> Html {
    span("muted", body)
}

/// A second, quieter line.
pub fn detail(body: impl Part) -> Html {
    div("detail", body)
}

pub fn tag(body: impl Part) -> Html {
    span("tag", body)
}

pub fn link(href: &str, body: impl Part) -> Html {
    classed_link("link", href, body)
}

/// The link that a row is about, where `j` and `k` stop.
pub fn row_link(href: &str, body: impl Part) -> Html {
    classed_link("row-link", href, body)
}

pub fn classed_link(class: &'static str, href: &str, body: impl Part) -> Html {
    let (href, body) = (url::local(href), body.html());
    view! { <a class=class href=href>{body}</a> }.into_any()
}

/// Text in which `backticks` mark code.
pub fn prose(text: &str) -> Html {
    if text.matches('`').count() % 2 == 1 {
        return text.html();
    }
    each(text.split('`').enumerate(), |(index, piece)| if index % 2 == 1 { code(piece) } else { piece.html() })
}

/// Names as tags, or `otherwise` when there are none.
pub fn tags(names: &[String], otherwise: &str) -> Html {
    if names.is_empty() { muted(otherwise) } else { span("tags", each(names, |name| parts![tag(name), " "].html())) }
}

/// `text`, unless it is empty.
pub fn filled(text: &str) -> Option<&str> {
    (!text.is_empty()).then_some(text)
}
