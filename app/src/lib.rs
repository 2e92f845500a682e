//! Lockhouse's pages: functions from a view model to HTML.
//!
//! Each module of [`pages`] has a `Model` and `render(&Shell, &Model) -> String`, and documents its forms.
//! Nothing here does I/O, reads a clock or decides a permission. Times are Unix milliseconds, and so are durations.
//! Every POST form also sends `csrf`. A ticked checkbox sends `on`; an unticked one sends nothing.
#![recursion_limit = "1024"]

#[macro_use]
mod ui;

pub mod assets;
#[doc(hidden)]
pub mod fuzzing;
mod model;
pub mod pages;

pub use model::*;
pub use ui::MOST_CHOICES;
