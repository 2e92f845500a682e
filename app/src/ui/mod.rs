//! The parts that pages are made of.
//!
//! Parts are plain functions that return one erased type, which keeps the crate quick to compile.

use leptos::prelude::*;

/// Makes a `Vec<Html>` of anything that is a [`Part`].
macro_rules! parts {
    ($($part:expr),* $(,)?) => { vec![$($crate::ui::Part::html($part)),*] };
}

/// The [`listing::Parameters`] of a list that shares its page with another.
macro_rules! parameters {
    ($list:literal) => {
        [concat!($list, "-q"), concat!($list, "-sort"), concat!($list, "-page")]
    };
}

pub mod access;
pub mod backend;
pub mod bars;
mod blocks;
mod button;
pub mod chart;
pub mod connection;
pub mod diff;
pub mod drift;
mod form;
mod frame;
pub mod graph;
pub mod listing;
pub mod log;
pub mod markdown;
pub mod mesh;
pub mod operation;
mod page;
pub mod paging;
mod raw;
pub mod run;
pub mod state;
mod status;
mod text;
pub mod time;
mod timeline;
pub mod url;
pub mod variables;
pub mod words;
pub mod workflow;
pub mod workspace;

pub use blocks::*;
pub use button::*;
pub use form::*;
pub use listing::{Listing, Window};
pub use page::*;
pub use status::*;
pub use text::*;
pub use timeline::*;

pub type Html = AnyView;

/// Anything that can stand in a page. Strings stay text.
pub trait Part {
    fn html(self) -> Html;
}

impl Part for Html {
    fn html(self) -> Html {
        self
    }
}

impl Part for String {
    fn html(self) -> Html {
        // Leptos would write a space for an empty string.
        if self.is_empty() { nothing() } else { self.into_any() }
    }
}

impl Part for &String {
    fn html(self) -> Html {
        self.clone().html()
    }
}

impl Part for &str {
    fn html(self) -> Html {
        self.to_owned().html()
    }
}

impl Part for Vec<Html> {
    fn html(self) -> Html {
        self.into_any()
    }
}

impl<T: Part> Part for Option<T> {
    fn html(self) -> Html {
        self.map_or_else(nothing, Part::html)
    }
}

pub fn nothing() -> Html {
    // `()` would leave a comment in the page.
    None::<String>.into_any()
}

/// One part for each item.
pub fn each<T>(items: impl IntoIterator<Item = T>, part: impl FnMut(T) -> Html) -> Html {
    items.into_iter().map(part).collect::<Vec<_>>().html()
}
