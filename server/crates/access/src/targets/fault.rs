use lockhouse_domain::{Error, Period, text::shortened};
use lockhouse_kernel::outbound::{Answer, Silence};

const LONGEST_CAUSE: usize = 600;

/// A call that did not succeed. The cause is shown to the requester, so it holds no secret.
#[derive(Debug, Clone, Default)]
pub(crate) struct Fault {
    pub cause: String,
    pub may_have_written: bool,
    pub timed_out: bool,
    /// The target is still at work on it, which is no failure.
    pub is_unfinished: bool,
    /// The target wants no call for this long.
    pub retry_after: Option<Period>,
}

impl Fault {
    /// A failure that certainly gave no access.
    pub fn new(cause: impl AsRef<str>) -> Self {
        Self { cause: shortened(&cause.as_ref().replace(char::is_control, " "), LONGEST_CAUSE), ..Self::default() }
    }

    pub fn unfinished(cause: impl AsRef<str>) -> Self {
        Self { is_unfinished: true, ..Self::new(cause).in_doubt() }
    }

    pub fn in_doubt(self) -> Self {
        Self { may_have_written: true, ..self }
    }

    /// For a call that only read.
    pub fn harmless(self) -> Self {
        Self { may_have_written: false, ..self }
    }

    pub fn silence(target: &str, silence: Silence) -> Self {
        let fault = Self::new(format!("cannot reach {target}: {}", silence.cause));
        Self { timed_out: silence.timed_out, may_have_written: silence.was_sent, ..fault }
    }

    /// `deed` completes "refused to …".
    pub fn refusal(target: &str, deed: &str, answer: &Answer, said: &str) -> Self {
        let next_step = if matches!(answer.status, 401 | 403) { "; an admin must check its credentials" } else { "" };
        let fault = Self::new(format!(
            "{target} refused to {deed} ({}): {}{next_step}",
            answer.status,
            shortened(said.trim(), 350)
        ));
        let retry_after = answer.retry_after.or((answer.status == 429).then_some(Period::seconds(5)));
        Self { may_have_written: !(400..500).contains(&answer.status) || answer.status == 408, retry_after, ..fault }
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        tracing::error!(%error, "a target could not use the database");
        Self::new("Lockhouse could not use its database; the server's log has the cause")
    }
}
