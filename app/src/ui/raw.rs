//! The only uses of elements whose contents Leptos does not escape. A test keeps them out of every other file.

use leptos::prelude::*;

use super::{Html, form::Control};

pub fn text_area(control: Control, rows: u8) -> Html {
    // A browser drops the first line break, so one is added to keep a value's own.
    let escaped = format!("\n{}", control.value.replace('&', "&amp;").replace('<', "&lt;"));
    view! {
        <textarea
            id=control.id
            name=control.name
            class=control.class
            rows=rows.to_string()
            required=control.required
            autofocus=control.autofocus
            spellcheck=control.spellcheck
            autocomplete="off"
            aria-invalid=control.invalid
            aria-describedby=control.described_by
            inner_html=escaped
        ></textarea>
    }
    .into_any()
}

pub fn module(source: String) -> Html {
    view! { <script type="module" src=source></script> }.into_any()
}
