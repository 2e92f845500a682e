//! One module for each screen, with its view model and the contract of its forms.

pub mod error;
pub mod inbox;
pub mod search;
pub mod sign_in;
pub mod sign_in_link;
