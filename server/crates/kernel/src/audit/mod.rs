//! The audit trail: append-only, with each event's hash covering the one before it.

mod chain;
mod export;
mod query;

use std::fmt::Display;

pub use chain::{Verification, verify};
pub(crate) use chain::{append, start_trail};
pub use export::{Format, csv_row, export};
use lockhouse_domain::{Error, ServiceId, Time, word_enum};
pub use query::{Filter, LARGEST_PAGE, list};
use serde::Serialize;
use serde_json::{Map, Value};

word_enum! {
    pub enum Outcome {
        Done = "done",
        Refused = "refused",
    }
}

/// An entry on its way to the trail. It must hold no secret.
#[derive(Debug, Clone)]
#[must_use]
pub struct Audit {
    action: &'static str,
    outcome: Outcome,
    service: Option<ServiceId>,
    subject: String,
    details: Map<String, Value>,
}

impl Audit {
    /// `action` reads `thing.verb`, as in `run.confirmed`; `subject` is the thing's name or id.
    pub fn new(action: &'static str, subject: impl Display) -> Self {
        Self { action, outcome: Outcome::Done, service: None, subject: subject.to_string(), details: Map::new() }
    }

    pub fn service(mut self, service: &ServiceId) -> Self {
        self.service = Some(service.clone());
        self
    }

    /// A `None` adds nothing.
    pub fn with(mut self, key: &str, value: impl Serialize) -> Self {
        if let Some(value) = serde_json::to_value(value).ok().filter(|value| !value.is_null()) {
            self.details.insert(key.to_owned(), value);
        }
        self
    }

    pub fn refused(self, error: &Error) -> Self {
        Self { outcome: Outcome::Refused, ..self }.with("why", &error.message)
    }
}

/// An event as stored. Its fields are plain text, so that a tampered one can still be read and reported.
#[derive(Debug, Clone, PartialEq, sqlx::FromRow)]
pub struct AuditEvent {
    pub seq: i64,
    pub at: Time,
    pub actor: String,
    pub action: String,
    pub outcome: String,
    pub service: Option<String>,
    pub subject: String,
    /// A JSON object, in the exact text that was hashed.
    pub details: String,
    pub request_id: String,
    pub hash: String,
}

impl AuditEvent {
    pub fn details_json(&self) -> Value {
        serde_json::from_str(&self.details).unwrap_or_else(|_| Value::String(self.details.clone()))
    }
}
