//! State as shape, word and colour together.

use leptos::prelude::*;

use super::{Html, Part, div, span, strong};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    /// Not started.
    Idle,
    Running,
    /// Waits for a person.
    Gate,
    Ok,
    Warning,
    Danger,
    /// Over, with nothing to act on.
    Closed,
    Info,
    /// Break-glass, and nothing else.
    Glass,
}

impl Tone {
    pub fn class(self) -> &'static str {
        match self {
            Self::Idle | Self::Closed => "quiet",
            Self::Running | Self::Info => "accent",
            Self::Gate | Self::Warning => "wait",
            Self::Ok => "ok",
            Self::Glass => "glass",
            Self::Danger => "danger",
        }
    }

    pub fn icon(self) -> Html {
        macro_rules! ring {
            ($inside:literal) => {
                concat!("M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 1 0 0-12.5z", $inside)
            };
        }
        match self {
            Self::Idle => icon("icon", ring!("")),
            Self::Running => {
                icon("icon turning", "M8 1.75a6.25 6.25 0 1 1-6.25 6.25M8 7.5a.5.5 0 1 0 0 1a.5.5 0 1 0 0-1z")
            }
            Self::Gate => icon("icon", "M2 2.5v11M14 2.5v11M2 10.5l4.75-4.5M14 10.5l-4.75-4.5"),
            Self::Ok => icon("icon", ring!("M5.25 8.25l2 2l3.5-4")),
            Self::Warning => icon("icon", "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.01"),
            Self::Danger => {
                icon("icon", "M5.4 1.75h5.2l3.65 3.65v5.2l-3.65 3.65h-5.2l-3.65-3.65v-5.2zM8 4.75v3.75M8 11v.01")
            }
            Self::Glass => icon(
                "icon",
                "M2.25 2.25h11.5v11.5h-11.5zM9.5 2.25l-3 5l3.5 1.5l-3 5M6.5 7.25l-4.25 1.25M10 8.75l3.75-2",
            ),
            Self::Closed => icon("icon", ring!("M5.25 8h5.5")),
            Self::Info => icon("icon", ring!("M8 7.5v3.5M8 5v.01")),
        }
    }
}

/// A decorative line drawing on a 16 by 16 grid.
pub fn icon(class: &'static str, drawing: &'static str) -> Html {
    view! { <svg class=class viewBox="0 0 16 16" aria-hidden="true"><path d=drawing></path></svg> }.into_any()
}

pub fn status(tone: Tone, word: &str) -> Html {
    span("status", span(tone.class(), parts![tone.icon(), word]))
}

/// A boxed message. `body` holds the cause and the next step.
pub fn notice(tone: Tone, title: impl Part, body: impl Part) -> Html {
    let text = div("notice-text", parts![div("notice-title", strong(title)), body]);
    view! { <div class=format!("notice tone-{}", tone.class())>{tone.icon()} {text}</div> }.into_any()
}

/// Wraps what a screen reader should say as the page opens.
pub fn announce(role: &'static str, body: Html) -> Html {
    view! { <div role=role>{body}</div> }.into_any()
}
