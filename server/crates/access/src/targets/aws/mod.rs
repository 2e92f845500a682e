//! The two AWS targets, and the signed calls that they share.

mod assignments;
mod client;
mod iam;
mod identity_center;

pub(super) use iam::Iam;
pub(super) use identity_center::IdentityCenter;
