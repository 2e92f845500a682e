//! A run is one plan, and perhaps the apply of that very plan file.

pub(crate) mod code;
mod decisions;
mod interrupted;
pub mod line;
mod logs;
mod model;
mod notices;
mod queue;
mod reading;
pub(crate) mod retention;
mod search;
mod status;
pub(crate) mod store;
mod summary;
mod totals;
pub mod uploads;
pub(crate) mod worker;

pub(crate) use decisions::new_code;
pub use decisions::{Actions, actions, cancel, confirm, discard};
pub use interrupted::{Interruption, TouchedResource, interruption, resolve};
pub(crate) use interrupted::{check_not_held, keep_its_work, release as release_hold};
pub use logs::{LARGEST_LOG_PIECE, LogPiece, LogTail, log, log_bytes, log_tail};
pub(crate) use model::Order;
pub use model::{Basis, Cause, Decision, Extras, NewRun, Options, Run};
pub use queue::{create, create_with, start_empty, take_over};
pub(crate) use queue::{enqueue, place, withdraw};
pub use reading::{
    LARGEST_PAGE, ahead, count_needing, counts_by_status, get, in_progress, latest_of, list, needing, plan, plan_json,
    recently_ended, subscribe, with_status,
};
pub(crate) use reading::{all_shown, failed, fill_in, shown, with_plan_json};
pub use search::search;
pub use status::Status;
pub use summary::summary;
pub use totals::{DayOfRuns, MOST_CLASSIFIED, by_day, failures_by_class};
pub use worker::remote;
