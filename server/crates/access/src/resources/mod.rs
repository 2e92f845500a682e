//! `RoleBindingRequest` and `RoleBindingRequestReview`: `kubectl` as one more door to the same requests and checks.
//!
//! The admission webhook learns from the API server who made an object, and seals that into an annotation. The
//! controller acts only on objects whose seal opens, so nothing that a caller writes can name someone else.

mod admission;
mod controller;
mod objects;
mod stamp;

pub use admission::admit;
pub use controller::control;

pub const DEFINITIONS: &str = include_str!("definitions.yaml");

/// The same, as one `List`.
pub fn definitions() -> serde_json::Value {
    let items: Vec<serde_json::Value> =
        DEFINITIONS.split("\n---\n").map(|text| serde_saphyr::from_str(text).expect("a test applies them")).collect();
    serde_json::json!({ "apiVersion": "v1", "kind": "List", "items": items })
}

const REQUEST: &str = "RoleBindingRequest";
const REVIEW: &str = "RoleBindingRequestReview";
