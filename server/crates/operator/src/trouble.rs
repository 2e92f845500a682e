//! Why a pass could not go on, in words for the resource's status.

use std::{error::Error, iter};

use lockhouse_api::Problem;

pub type Result<T, E = Trouble> = std::result::Result<T, E>;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Trouble {
    pub reason: &'static str,
    pub message: String,
}

impl Trouble {
    /// Someone else wrote first. It is not worth a report: the next pass reads their version.
    pub const OUTRUN: &str = "Outrun";
    /// Lockhouse or the cluster did not answer, so nothing is known.
    pub const UNAVAILABLE: &str = "Unavailable";
    pub const VALUE_MISSING: &str = "ValueMissing";

    pub fn new(reason: &'static str, message: impl Into<String>) -> Self {
        Self { reason, message: message.into() }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new("InvalidSpec", message)
    }

    #[must_use]
    pub fn about(self, subject: &str) -> Self {
        Self { message: format!("{subject}: {}", self.message), ..self }
    }
}

impl From<Problem> for Trouble {
    fn from(problem: Problem) -> Self {
        let reason = if problem.is_passing() { Self::UNAVAILABLE } else { "LockhouseRefused" };
        let hint = problem.hint.map(|hint| format!("; {hint}")).unwrap_or_default();
        Self::new(reason, format!("{}{hint}", problem.message))
    }
}

impl From<kube::Error> for Trouble {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) => {
                let reason = match status.code {
                    409 => Self::OUTRUN,
                    429 | 500.. => Self::UNAVAILABLE,
                    _ => "KubernetesRefused",
                };
                Self::new(reason, format!("Kubernetes answered {}: {}", status.code, status.message))
            }
            // Its text can quote the output of a credential program.
            kube::Error::Auth(_) => Self::new(Self::UNAVAILABLE, "the credential for Kubernetes could not be fetched"),
            other => {
                let cause = iter::successors(Some(&other as &dyn Error), |&error| error.source()).last();
                Self::new(Self::UNAVAILABLE, format!("cannot reach Kubernetes: {}", cause.unwrap_or(&other)))
            }
        }
    }
}
