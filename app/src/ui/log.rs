//! A run's log: the lines so far, which `live.js` continues.

use leptos::prelude::*;

use super::{Html, detail, each, link, words};

const MOST_LINES: usize = 2_000;
const LONGEST_LINE: usize = 4_000;

/// `text` starts on the line after `skipped_lines`. An unfinished last line is marked, to be continued in place.
pub fn log(text: &str, skipped_lines: usize, download: &str) -> Html {
    let total = text.lines().count();
    let cut = total.saturating_sub(MOST_LINES);
    let hidden = skipped_lines + cut;
    let lines = each(text.lines().skip(cut).enumerate(), |(index, text)| line(hidden + index + 1, text));
    let is_unfinished = !text.is_empty() && !text.ends_with('\n');
    let earlier = (hidden > 0).then(|| {
        detail(parts![
            format!("{} not shown. ", words::count(hidden, "earlier line")),
            link(download, "Download the whole log")
        ])
    });
    let output = view! {
        <div class="log" role="region" aria-label="Log output" tabindex="0" data-lines=(skipped_lines + total).to_string() data-unfinished=is_unfinished.to_string()>
            {lines}
        </div>
    };
    super::div("log-frame", parts![earlier, output.into_any()])
}

fn line(number: usize, text: &str) -> Html {
    let (id, href) = (format!("L{number}"), format!("#L{number}"));
    let (class, text) = (class(text), super::span("text", words::clip(text, LONGEST_LINE)));
    view! { <div id=id class=class><a href=href tabindex="-1">{number.to_string()}</a>{text}</div> }.into_any()
}

fn class(line: &str) -> &'static str {
    let line = line.trim_start_matches(['│', ' ']);
    if line.starts_with("Error:") {
        "danger"
    } else if line.starts_with("Warning:") {
        "wait"
    } else {
        "plain"
    }
}
