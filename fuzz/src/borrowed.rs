//! Private files of the kernel and of the program, which are compiled here a second time.

#[path = "../../server/crates/kernel/src/identity/oidc/claims.rs"]
#[allow(dead_code, reason = "the rest needs a token that a provider has signed")]
pub mod claims;
#[path = "../../server/src/cli/encoding.rs"]
pub mod encoding;
#[path = "../../server/src/cli/printable.rs"]
pub mod printable;
