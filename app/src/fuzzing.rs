//! Opens the reading of Markdown to `fuzz/`, and to nothing else.

use leptos::prelude::*;

pub fn readme(text: &str) -> String {
    crate::ui::markdown::markdown(text).to_html().replace("<!>", "")
}
