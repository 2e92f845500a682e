//! Calls to other systems over HTTP: bounded in time and size, never redirected, and with no URL in an error.

use std::{sync::OnceLock, time::Duration};

use lockhouse_domain::{Period, text::shortened};
use reqwest::{
    Client, Method, RequestBuilder,
    header::{HeaderMap, RETRY_AFTER},
};

const TIME_LIMIT: Duration = Duration::from_secs(5);
const LARGEST_ANSWER: usize = 8 << 20;
const LONGEST_RETRY_AFTER: i64 = 3_600;

pub struct Answer {
    pub status: u16,
    pub retry_after: Option<Period>,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

/// A call that got no whole answer.
#[derive(Debug)]
pub struct Silence {
    pub cause: String,
    pub timed_out: bool,
    /// The other side may have acted on it.
    pub was_sent: bool,
}

impl Answer {
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// Empty if it is absent.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    /// Null if the body is not JSON.
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }
}

pub fn request(method: Method, url: &str) -> Result<RequestBuilder, Silence> {
    static CLIENTS: [OnceLock<Client>; 2] = [const { OnceLock::new() }; 2];
    // Plain HTTP is for this machine and its own network, which no proxy can reach for us.
    let is_plain = url.get(..5).is_some_and(|scheme| scheme.eq_ignore_ascii_case("http:"));
    let slot = &CLIENTS[usize::from(is_plain)];
    if let Some(client) = slot.get() {
        return Ok(client.request(method, url));
    }
    // Calls are rare, and a kept connection may have died unnoticed.
    let builder =
        Client::builder().redirect(reqwest::redirect::Policy::none()).timeout(TIME_LIMIT).pool_max_idle_per_host(0);
    let builder = builder.user_agent(concat!("lockhouse/", env!("CARGO_PKG_VERSION")));
    let client = if is_plain { builder.no_proxy().tls_certs_only([]) } else { builder }.build()?;
    Ok(slot.get_or_init(|| client).request(method, url))
}

pub async fn send(request: RequestBuilder) -> Result<Answer, Silence> {
    let mut response = request.send().await?;
    let seconds = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.trim().parse::<i64>().ok());
    let retry_after = seconds.map(|seconds| Period::seconds(seconds.clamp(1, LONGEST_RETRY_AFTER)));
    let mut answer = Answer {
        status: response.status().as_u16(),
        retry_after,
        headers: response.headers().clone(),
        body: Vec::new(),
    };
    while let Some(piece) = response.chunk().await? {
        answer.body.extend_from_slice(&piece);
        if answer.body.len() > LARGEST_ANSWER {
            return Err(Silence {
                cause: "the answer is larger than the limit of 8 MiB".to_owned(),
                timed_out: false,
                was_sent: true,
            });
        }
    }
    Ok(answer)
}

impl From<reqwest::Error> for Silence {
    fn from(error: reqwest::Error) -> Self {
        let (timed_out, was_sent, error) =
            (error.is_timeout(), !error.is_connect() && !error.is_builder(), error.without_url());
        let root = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source()).last();
        let cause = match root {
            Some(root) if !timed_out => shortened(&root.to_string(), 200),
            _ => format!("no answer in {} seconds", TIME_LIMIT.as_secs()),
        };
        Self { cause, timed_out, was_sent }
    }
}
