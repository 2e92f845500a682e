//! Who is calling: a token for JSON, and a session with a CSRF token for pages.

mod caller;
pub mod cookies;
mod door;
pub mod origin;
mod rate_limit;
mod store;
mod throttle;
mod visitor;

pub use caller::{Caller, Via, bearer};
pub use door::{as_page, enter};
pub use rate_limit::RateLimit;
pub use store::session_layer;
pub use throttle::Throttle;
pub use visitor::{Guest, Visitor};
