//! One HTTP call to the API, and a clear message for each way in which it can fail.

use std::{error::Error as _, time::Duration};

use lockhouse_domain::is_loopback;
use lockhouse_domain::{Error, ErrorKind, Secret, text::quoted};
use reqwest::{
    Method, RequestBuilder, Response, StatusCode,
    header::{AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE, HeaderMap, HeaderValue, LOCATION, RETRY_AFTER},
    redirect::Policy,
};
use serde::{Serialize, de::DeserializeOwned};
use url::Url;

use crate::{Problem, Refusal, Result, trust};

const CONNECT_LIMIT: Duration = Duration::from_secs(10);
/// Longer than the server's longest wait for a log.
const SILENCE_LIMIT: Duration = Duration::from_secs(180);
/// A call that meets the rate limit waits as it is told, for this many seconds in all.
const LONGEST_BACK_OFF: u64 = 20;
const CHECK_URL: &str = "check that LOCKHOUSE_URL, or the address given to `lockhouse login`, is that of the server";

#[derive(Debug, Clone)]
pub struct Client {
    http: reqwest::Client,
    base: Url,
}

/// A request that has not been sent yet.
#[must_use]
pub struct Call<'a> {
    client: &'a Client,
    request: Result<RequestBuilder>,
}

/// The body of a successful reply, to be read in pieces.
pub struct Download<'a> {
    client: &'a Client,
    response: Response,
}

impl Client {
    pub fn new(url: &str, token: &Secret) -> Result<Self> {
        let base = Self::server_url(url)?;
        let mut bearer = HeaderValue::from_str(&format!("Bearer {}", token.expose())).map_err(|_| {
            Error::unauthenticated("the API token has characters that no token has").hint("copy it again")
        })?;
        bearer.set_sensitive(true);
        let builder = reqwest::Client::builder()
            .default_headers(HeaderMap::from_iter([(AUTHORIZATION, bearer)]))
            .user_agent(concat!("lockhouse/", env!("CARGO_PKG_VERSION")))
            .redirect(Policy::none())
            .connect_timeout(CONNECT_LIMIT)
            .read_timeout(SILENCE_LIMIT);
        let builder = if is_loopback(&base) { builder.no_proxy() } else { builder };
        let builder = match base.scheme() {
            "https" => builder.tls_backend_preconfigured(trust::tls_config()?),
            _ => builder.tls_certs_only([]),
        };
        Ok(Self { http: builder.build().map_err(Error::internal)?, base })
    }

    /// The one spelling of a server's address, so that two can be compared.
    pub fn server_url(text: &str) -> Result<Url> {
        let refuse = |why: &str| Error::invalid("url", format!("the server's address {why}")).hint(CHECK_URL).into();
        let Some(mut url) = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https")) else {
            return Err(refuse("must be a URL that starts with https:// or http://"));
        };
        if !url.username().is_empty() || url.password().is_some() || url.query().is_some() {
            return Err(refuse("must have no user name, password or query"));
        }
        let path = url.path().trim_end_matches('/').trim_end_matches("/api/v1").to_owned();
        url.set_path(&path);
        url.set_fragment(None);
        Ok(url)
    }

    /// The server's address, without a trailing slash.
    pub fn url(&self) -> &str {
        self.base.as_str().trim_end_matches('/')
    }

    /// Whether the token would cross a network unencrypted.
    pub fn is_exposed(&self) -> bool {
        self.base.scheme() == "http" && !is_loopback(&self.base)
    }

    /// `path` is the segments after `/api/v1`. Each stays one segment, whatever it holds.
    pub fn call(&self, method: Method, path: &[&str]) -> Call<'_> {
        let request = match path.iter().find(|segment| matches!(**segment, "" | "." | "..")) {
            Some(segment) => Err(Error::invalid("name", format!("{} is not a name or an id", quoted(segment))).into()),
            None => {
                let mut url = self.base.clone();
                if let Ok(mut segments) = url.path_segments_mut() {
                    segments.pop_if_empty().extend(["api", "v1"]).extend(path);
                }
                Ok(self.http.request(method, url))
            }
        };
        Call { client: self, request }
    }

    pub fn get(&self, path: &[&str]) -> Call<'_> {
        self.call(Method::GET, path)
    }

    pub fn post(&self, path: &[&str]) -> Call<'_> {
        self.call(Method::POST, path)
    }

    pub fn put(&self, path: &[&str]) -> Call<'_> {
        self.call(Method::PUT, path)
    }

    pub fn patch(&self, path: &[&str]) -> Call<'_> {
        self.call(Method::PATCH, path)
    }

    pub fn delete(&self, path: &[&str]) -> Call<'_> {
        self.call(Method::DELETE, path)
    }

    fn failure(&self, error: &reqwest::Error) -> Problem {
        let url = self.url();
        let cause = std::iter::successors(error.source(), |cause| (*cause).source()).last();
        let cause = cause.map_or_else(|| error.to_string(), ToString::to_string);
        if cause.contains("certificate") {
            Problem::new(Problem::TLS, format!("the certificate of {url} is not trusted: {cause}"))
                .hint("set SSL_CERT_FILE to the certificate that signed it, and use a host name that it covers")
        } else if cause.contains("corrupt message") || cause.contains("fatal alert") {
            Problem::new(Problem::TLS, format!("{url} does not answer in TLS: {cause}"))
                .hint("if the server has no [tls] section, its address starts with http://")
        } else if cause.contains("invalid HTTP") {
            Problem::new(Problem::BAD_REPLY, format!("{url} does not answer in HTTP"))
                .hint("if the server has a [tls] section, its address starts with https://")
        } else if error.is_connect() {
            Problem::new(Problem::UNREACHABLE, format!("cannot reach Lockhouse at {url}: {cause}"))
                .hint(format!("check that the server is running, and {}", &CHECK_URL["check ".len()..]))
        } else {
            Problem::new(Problem::UNREACHABLE, format!("the connection to {url} broke: {cause}"))
                .hint("the server may have acted on the request; look before you repeat a change")
        }
    }

    async fn refusal(&self, response: Response) -> Problem {
        let (status, url) = (response.status(), self.url());
        if let Some(target) = response.headers().get(LOCATION).filter(|_| status.is_redirection()) {
            let target = quoted(&String::from_utf8_lossy(target.as_bytes()));
            return Problem::new(Problem::BAD_REPLY, format!("{url} redirects to {target}; no token is sent there"))
                .hint(CHECK_URL);
        }
        match (response.json::<Refusal>().await, status) {
            (Ok(refusal), _) => refusal.error,
            (_, StatusCode::BAD_GATEWAY | StatusCode::SERVICE_UNAVAILABLE | StatusCode::GATEWAY_TIMEOUT) => {
                Problem::new(Problem::UNREACHABLE, format!("{url} answered {status}"))
                    .hint("check that the server behind that address is running")
            }
            (_, StatusCode::PAYLOAD_TOO_LARGE) => {
                Problem::new(ErrorKind::TooLarge.as_str(), format!("{url} answered {status}"))
                    .hint("raise the limit on request bodies in the proxy before Lockhouse")
            }
            _ => self.not_lockhouse(status),
        }
    }

    fn not_lockhouse(&self, status: StatusCode) -> Problem {
        Problem::new(Problem::BAD_REPLY, format!("{} answered {status}, but not in Lockhouse's JSON", self.url()))
            .hint(CHECK_URL)
    }
}

impl<'a> Call<'a> {
    pub fn query(self, query: &impl Serialize) -> Self {
        Self { request: self.request.map(|request| request.query(query)), ..self }
    }

    pub fn json(self, body: &impl Serialize) -> Self {
        Self { request: self.request.map(|request| request.json(body)), ..self }
    }

    /// A body that is JSON already, sent byte for byte.
    pub fn document(self, body: Vec<u8>) -> Self {
        Self {
            request: self.request.map(|request| request.header(CONTENT_TYPE, "application/json").body(body)),
            ..self
        }
    }

    /// A body of `size` bytes that is read as it is sent.
    pub fn streamed(self, body: reqwest::Body, size: u64) -> Self {
        Self { request: self.request.map(|request| request.header(CONTENT_LENGTH, size).body(body)), ..self }
    }

    pub async fn send<T: DeserializeOwned>(self) -> Result<T> {
        let Download { client, response } = self.download().await?;
        let status = response.status();
        let body = response.bytes().await.map_err(|error| client.failure(&error))?;
        serde_json::from_slice(&body).map_err(|cause| match cause.is_data() {
            true => client.not_lockhouse(status).hint(format!("{CHECK_URL}, and that both have the same version")),
            false => client.not_lockhouse(status),
        })
    }

    /// For a call whose success has no body.
    pub async fn done(self) -> Result<()> {
        let Download { client, response } = self.download().await?;
        match response.status() {
            StatusCode::NO_CONTENT => Ok(()),
            status => Err(client.not_lockhouse(status)),
        }
    }

    pub async fn download(self) -> Result<Download<'a>> {
        let client = self.client;
        let response = within_the_rate_limit(self.request?).await.map_err(|error| client.failure(&error))?;
        if !response.status().is_success() {
            return Err(client.refusal(response).await);
        }
        // A proxy's sign-in page must not be saved as a state or an export.
        let kind = response.headers().get(CONTENT_TYPE).map_or(&[][..], HeaderValue::as_bytes);
        let expected = kind.starts_with(b"application/json") || kind.starts_with(b"text/csv");
        if !expected && response.status() != StatusCode::NO_CONTENT {
            return Err(client.not_lockhouse(response.status()));
        }
        Ok(Download { client, response })
    }
}

impl Download<'_> {
    pub async fn next_piece(&mut self) -> Result<Option<Vec<u8>>> {
        Ok(self.response.chunk().await.map_err(|error| self.client.failure(&error))?.map(Vec::from))
    }

    pub async fn whole(self) -> Result<Vec<u8>> {
        Ok(self.response.bytes().await.map_err(|error| self.client.failure(&error))?.into())
    }
}

async fn within_the_rate_limit(mut request: RequestBuilder) -> reqwest::Result<Response> {
    let mut waited: u64 = 0;
    loop {
        let (again, response) = (request.try_clone(), request.send().await?);
        let advice = response.headers().get(RETRY_AFTER).filter(|_| response.status() == StatusCode::TOO_MANY_REQUESTS);
        let seconds = advice.and_then(|it| it.to_str().ok()?.parse::<u64>().ok()).map(|seconds| seconds.max(1));
        let seconds = seconds.filter(|seconds| waited.saturating_add(*seconds) <= LONGEST_BACK_OFF);
        let Some((again, seconds)) = again.zip(seconds) else { return Ok(response) };
        tokio::time::sleep(Duration::from_secs(seconds)).await;
        (request, waited) = (again, waited + seconds);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_address_compare_equal() {
        let plain = Client::server_url("https://lockhouse.example.com").unwrap();
        for same in [" HTTPS://Lockhouse.example.com:443/\r\n", "https://lockhouse.example.com/api/v1/"] {
            assert_eq!(Client::server_url(same).unwrap(), plain);
        }
        for bad in ["localhost:8080", "", "ftp://a", "https://user:hunter2@a", "https://a/?token=hunter2"] {
            assert!(!Client::server_url(bad).unwrap_err().message.contains("hunter2"));
        }
    }

    #[test]
    fn a_name_cannot_leave_its_segment() {
        let client = Client::new("http://127.0.0.1:1", &Secret::new("token")).unwrap();
        let request = client.get(&["workspaces", "../users?a#b"]).request.unwrap().build().unwrap();
        assert_eq!(request.url().as_str(), "http://127.0.0.1:1/api/v1/workspaces/..%2Fusers%3Fa%23b");
        assert!(client.get(&["workspaces", ".."]).request.is_err());
    }
}
