//! One exchange with the source: its token, redirects, rate limit and size limit.
//!
//! A download's address is a secret, so messages name only its host.

use std::{error::Error as _, time::Duration};

use lockhouse_api::{Problem, Result, tls_config};
use lockhouse_domain::{Error, ErrorKind};
use reqwest::{
    Response, StatusCode,
    header::{AUTHORIZATION, CONTENT_TYPE, HeaderValue, LOCATION},
    redirect::Policy,
};
use serde_json::Value;
use url::Url;

use super::{Address, Token};

const CONNECT_LIMIT: Duration = Duration::from_secs(10);
const SILENCE_LIMIT: Duration = Duration::from_secs(60);
const MOST_REDIRECTS: usize = 5;
const MOST_TRIES_WHEN_THROTTLED: u32 = 10;
const MOST_TRIES_WHEN_DOWN: u32 = 3;
const LONGEST_PAUSE_SECONDS: f64 = 60.0;

pub(super) struct Transport {
    pub address: Address,
    http: reqwest::Client,
    bearer: HeaderValue,
    token_place: String,
}

impl Transport {
    pub fn new(address: Address, Token { secret, place }: Token) -> Result<Self> {
        let mut bearer = HeaderValue::from_str(&format!("Bearer {}", secret.expose())).map_err(|_| {
            Error::unauthenticated(format!("the token in {place} has characters that no token has"))
                .hint("copy it again")
        })?;
        bearer.set_sensitive(true);
        let builder = reqwest::Client::builder()
            .user_agent(concat!("lockhouse/", env!("CARGO_PKG_VERSION")))
            .redirect(Policy::none())
            .connect_timeout(CONNECT_LIMIT)
            .read_timeout(SILENCE_LIMIT)
            .tls_backend_preconfigured(tls_config()?);
        let builder = if address.is_loopback() { builder.no_proxy() } else { builder };
        Ok(Self { address, http: builder.build().map_err(Error::internal)?, bearer, token_place: place })
    }

    /// A POST if there is a body, else a GET. `what` names the thing, as in "the variables".
    pub async fn exchange(&self, what: &str, mut url: Url, body: Option<&Value>, limit: usize) -> Result<Vec<u8>> {
        for _ in 0..=MOST_REDIRECTS {
            if !self.address.may_lead_to(&url) {
                return Err(self.bad_reply(what, "points to an address without TLS"));
            }
            let response = self.send_patiently(&url, body).await?;
            let status = response.status();
            if status.is_success() {
                return read(what, response, limit).await;
            }
            let location = response.headers().get(LOCATION).and_then(|target| url.join(target.to_str().ok()?).ok());
            url = location
                .filter(|_| status.is_redirection() && body.is_none())
                .ok_or_else(|| self.refusal(what, &url, status))?;
        }
        Err(self.bad_reply(what, &format!("redirects more than {MOST_REDIRECTS} times")))
    }

    pub fn bad_reply(&self, what: &str, fault: &str) -> Problem {
        Problem::new(Problem::BAD_REPLY, format!("asked for {what}, {} {fault}", self.address))
            .hint("check that --from names HCP Terraform or Terraform Enterprise, and no proxy's sign-in page")
    }

    async fn send_patiently(&self, url: &Url, body: Option<&Value>) -> Result<Response> {
        let mut tries = 0;
        loop {
            let mut request = match body {
                Some(body) => {
                    self.http.post(url.clone()).header(CONTENT_TYPE, "application/vnd.api+json").body(body.to_string())
                }
                None => self.http.get(url.clone()),
            };
            if self.address.is_origin_of(url) {
                request = request.header(AUTHORIZATION, self.bearer.clone());
            }
            let response = request.send().await.map_err(|error| broken(url, error))?;
            tries += 1;
            let most_tries = match response.status() {
                StatusCode::TOO_MANY_REQUESTS => MOST_TRIES_WHEN_THROTTLED,
                status if status.is_server_error() && body.is_none() => MOST_TRIES_WHEN_DOWN,
                _ => 1,
            };
            if tries >= most_tries {
                return Ok(response);
            }
            let asked = ["x-ratelimit-reset", "retry-after"].iter().find_map(|name| response.headers().get(*name));
            tokio::time::sleep(pause(asked.and_then(|value| value.to_str().ok()))).await;
        }
    }

    fn refusal(&self, what: &str, url: &Url, status: StatusCode) -> Problem {
        let (host, is_source) = (host(url), self.address.is_origin_of(url));
        let error = match status {
            StatusCode::UNAUTHORIZED if is_source => {
                Error::unauthenticated(format!("{host} does not accept the token in {}", self.token_place))
                    .hint(format!("it may have expired; get a new one: terraform login {host}"))
            }
            StatusCode::NOT_FOUND | StatusCode::FORBIDDEN if is_source => {
                Error::new(ErrorKind::NotFound, format!("{host} did not find {what}, or the token lacks the right"))
                    .hint("it answers the same to both: check the name, and use an owner's token")
            }
            StatusCode::CONFLICT => Error::conflict(format!("{host} refuses {what}: {status}")),
            StatusCode::TOO_MANY_REQUESTS => Error::new(ErrorKind::RateLimited, format!("{host} keeps throttling"))
                .hint("pause other programs that use this account, then migrate again"),
            _ => Error::unavailable(format!("asked for {what}, {host} answered {status}")).hint("migrate again later"),
        };
        error.into()
    }
}

async fn read(what: &str, mut response: Response, limit: usize) -> Result<Vec<u8>> {
    let (url, announced) = (response.url().clone(), response.content_length().unwrap_or(0));
    let mut body = Vec::new();
    while announced.max(body.len() as u64) <= limit as u64 {
        match response.chunk().await.map_err(|error| broken(&url, error))? {
            Some(piece) => body.extend_from_slice(&piece),
            None => return Ok(body),
        }
    }
    let message = format!("asked for {what}, {} sends more than the limit of {} MiB", host(&url), limit >> 20);
    Err(Error::new(ErrorKind::TooLarge, message).into())
}

/// The source counts in seconds, with fractions.
fn pause(asked: Option<&str>) -> Duration {
    let seconds = asked.and_then(|text| text.trim().parse::<f64>().ok()).filter(|seconds| seconds.is_finite());
    Duration::from_secs_f64(seconds.unwrap_or(1.0).clamp(0.05, LONGEST_PAUSE_SECONDS))
}

fn host(url: &Url) -> &str {
    &url[url::Position::BeforeHost..url::Position::AfterPort]
}

fn broken(url: &Url, error: reqwest::Error) -> Problem {
    let (host, error) = (host(url), error.without_url());
    let cause = std::iter::successors(error.source(), |cause| (*cause).source()).last();
    let cause = cause.map_or_else(|| error.to_string(), ToString::to_string);
    if cause.contains("certificate") {
        return Problem::new(Problem::TLS, format!("the certificate of {host} is not trusted: {cause}"))
            .hint("set SSL_CERT_FILE to the certificate that signed it");
    }
    Problem::new(Problem::UNREACHABLE, format!("cannot reach {host}: {cause}"))
        .hint("check --from and the network, then migrate again")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pause_is_bounded_whatever_is_asked() {
        for (asked, millis) in [("0.25", 250), ("-3", 50), ("1e300", 60_000), ("NaN", 1_000), ("soon", 1_000)] {
            assert_eq!(pause(Some(asked)).as_millis(), millis, "{asked}");
        }
    }
}
