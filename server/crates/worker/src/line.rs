//! Calls to the server under one credential, and how long each kind is tried again.

use std::time::{Duration, Instant};

use lockhouse_api::{Client, Problem, Result};
use lockhouse_domain::{Error, ErrorKind, Secret};
use lockhouse_execution::remote::Settings;
use serde::{Serialize, de::DeserializeOwned};

pub const PAUSE: Duration = Duration::from_millis(500);
/// Longer than a restart of the database. A server that fails for longer will fail on that call for ever.
const LONGEST_FAULT: Duration = Duration::from_secs(120);

#[derive(Clone)]
pub struct Line(Client);

/// Whether Lockhouse itself has refused. What a proxy says in its place may pass.
pub fn is_refusal(problem: &Problem) -> bool {
    !problem.is_passing() && ![Problem::BAD_REPLY, Problem::TLS].contains(&problem.code.as_str())
}

impl Line {
    pub fn new(url: &str, secret: &Secret) -> Result<Self> {
        Client::new(url, secret).map(Self)
    }

    /// To the same server.
    pub fn with(&self, secret: &Secret) -> Result<Self> {
        Self::new(self.url(), secret)
    }

    pub fn url(&self) -> &str {
        self.0.url()
    }

    pub fn is_exposed(&self) -> bool {
        self.0.is_exposed()
    }

    /// Waits for a server that is not up yet, but not for one whose address or certificate is wrong.
    pub async fn settings(&self) -> Result<Settings> {
        repeat("settings", |problem, _| problem.is_passing(), || self.0.post(&["worker", "settings"]).send()).await
    }

    /// `limit` is for a connection that has gone silent.
    pub async fn once<T: DeserializeOwned>(&self, call: &str, body: &impl Serialize, limit: Duration) -> Result<T> {
        let answer = tokio::time::timeout(limit, self.0.post(&["worker", call]).json(body).send()).await;
        answer.unwrap_or_else(|_| Err(Problem::new(Problem::UNREACHABLE, format!("{} does not answer", self.url()))))
    }

    /// Outlasts any outage.
    pub async fn patiently<T: DeserializeOwned>(&self, call: &str, body: &impl Serialize) -> Result<T> {
        self.send_document(call, &serde_json::to_vec(body).map_err(Error::internal)?).await
    }

    pub async fn send_document<T: DeserializeOwned>(&self, call: &str, body: &[u8]) -> Result<T> {
        let goes_on = |problem: &Problem, faulty_for| !is_refusal(problem) && faulty_for < LONGEST_FAULT;
        repeat(call, goes_on, || self.0.post(&["worker", call]).document(body.to_vec()).send()).await
    }

    /// Ends only when the server has taken the state, or refused it.
    pub async fn deliver(&self, state: &[u8]) -> Result<()> {
        let send = || self.0.post(&["worker", "state"]).document(state.to_vec()).send();
        repeat("state", |problem, _| !is_refusal(problem), send).await
    }
}

/// `goes_on` is told for how long the server has answered with nothing but its own failure.
async fn repeat<T, F: Future<Output = Result<T>>>(
    call: &str,
    goes_on: impl Fn(&Problem, Duration) -> bool,
    send: impl Fn() -> F,
) -> Result<T> {
    let (mut faulty_since, mut attempts) = (None, 0_u32);
    loop {
        let problem = match send().await {
            Ok(answer) => return Ok(answer),
            Err(problem) => problem,
        };
        faulty_since = problem.is(ErrorKind::Internal).then(|| faulty_since.unwrap_or_else(Instant::now));
        if !goes_on(&problem, faulty_since.map_or(Duration::ZERO, |since: Instant| since.elapsed())) {
            return Err(problem);
        }
        if attempts % 30 == 0 {
            tracing::warn!(call, %problem, "trying again");
        }
        attempts += 1;
        tokio::time::sleep(PAUSE * (1 + attempts / 10).min(4)).await;
    }
}
