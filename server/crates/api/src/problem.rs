use std::fmt;

use lockhouse_domain::{Error, ErrorKind};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub type Result<T, E = Problem> = std::result::Result<T, E>;

/// The body of every reply that is not a success.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Refusal {
    pub error: Problem,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Problem {
    /// A fixed word for programs, such as `forbidden`, `not_found`, `conflict` or `invalid`.
    pub code: String,
    pub message: String,
    /// What to do next.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    /// The input field at fault.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    /// Finds the request in the server's log.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request_id: Option<String>,
}

impl Problem {
    /// The client's code when no answer came from Lockhouse.
    pub const UNREACHABLE: &str = "unreachable";
    /// The client's code when the connection could not be secured.
    pub const TLS: &str = "tls";
    /// The client's code when the answer is not one of Lockhouse's.
    pub const BAD_REPLY: &str = "bad_reply";

    pub fn new(code: &str, message: impl Into<String>) -> Self {
        Self { code: code.to_owned(), message: message.into(), hint: None, field: None, request_id: None }
    }

    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    pub fn is(&self, kind: ErrorKind) -> bool {
        self.code == kind.as_str()
    }

    /// Whether the same call may work in a moment, as after a restart of the server.
    pub fn is_passing(&self) -> bool {
        self.code == Self::UNREACHABLE
            || [ErrorKind::Unavailable, ErrorKind::RateLimited, ErrorKind::Internal].iter().any(|kind| self.is(*kind))
    }
}

/// Copies the message as it is, so a server must first replace that of an internal error.
impl From<Error> for Problem {
    fn from(Error { kind, message, hint, field }: Error) -> Self {
        Self { code: kind.to_string(), message, hint, field, request_id: None }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Problem {}
