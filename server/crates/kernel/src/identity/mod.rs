//! Who people are: accounts, and the tokens, links and sessions that prove them.

mod bootstrap;
pub mod links;
pub mod login_codes;
pub mod managed;
mod model;
pub mod oidc;
pub mod sessions;
mod store;
pub mod tokens;
pub mod users;

pub use bootstrap::{FIRST_ADMIN, bootstrap, restore_admin};
pub(crate) use model::principal_key;
pub use model::{User, UserChanged};
pub(crate) use store::all as all_users;
pub use store::{user_by_address, user_by_id, user_by_name};
