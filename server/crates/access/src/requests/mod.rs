//! Requests for access: asking, reviewing, and ending.

mod effects;
mod jobs;
mod model;
mod queries;
mod rules;
mod service;
mod store;
#[cfg(test)]
mod tests;

pub(crate) use effects::advance;
pub use effects::topic;
pub(crate) use jobs::{end_lapsed_on, register};
pub(crate) use model::Event;
pub use model::{Decision, End, Request, Review, Status};
pub use queries::{
    Detail, Filter, LARGEST_PAGE, count_to_review, failing, get, get_confirmed, list, mine_open, to_review,
};
pub use service::{Approval, LONGEST_TEXT, MOST_OPEN, NewRequest, approve, create, deny, release, requestable, revoke};
pub(crate) use store::{all_open, load};
