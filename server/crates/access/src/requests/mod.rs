//! Requests for access: asking, reviewing, holding and ending.

mod acts;
mod asking;
mod detail;
mod effects;
mod jobs;
mod model;
mod notices;
mod on_call;
mod queries;
mod quorum;
mod rules;
mod store;
#[cfg(test)]
mod tests;
mod totals;

pub use acts::{Approval, approve, deny, extend, password, release, revoke, sign_off};
pub use asking::{LONGEST_TEXT, NewRequest, create, requestable};
pub(crate) use asking::{create_as, required_reason};
pub use detail::{Detail, get, get_confirmed};
pub use effects::topic;
pub(crate) use effects::{ANY_REQUEST, advance};
pub use jobs::ended_by_change;
pub(crate) use jobs::{end_lapsed_on, register};
pub(crate) use model::Event;
pub use model::{Decision, End, Request, Review, Status};
pub(crate) use notices::alert_of_failure;
pub use queries::{Filter, LARGEST_PAGE, failing, glass_broken_now, list, mine_open, search, to_review, to_sign_off};
pub use quorum::Quorum;
pub(crate) use store::{all_open, load, matching, select};
pub use totals::{DayOfRequests, by_day};
