//! Calls to the provider: bounded in time and size, and never redirected.

use std::time::Duration;

use futures_util::future::BoxFuture;
use lockhouse_domain::{Error, Result, text::shortened};
use oauth2::{AsyncHttpClient, HttpRequest, HttpResponse};

const TIME_LIMIT: Duration = Duration::from_secs(10);
const LARGEST_ANSWER: usize = 1 << 20;

#[derive(Clone)]
pub struct Http(reqwest::Client);

impl Http {
    pub fn new(issuer: &str) -> Result<Self> {
        let client = reqwest::Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .timeout(TIME_LIMIT)
            // Sign-ins are rare, and a kept connection may have died unnoticed.
            .pool_max_idle_per_host(0);
        // The configuration allows plain HTTP only on loopback, which no proxy can reach for us.
        let is_plain = issuer.get(..5).is_some_and(|scheme| scheme.eq_ignore_ascii_case("http:"));
        let client = if is_plain { client.no_proxy() } else { client.https_only(true) };
        client.build().map(Self).map_err(|cause| {
            Error::unavailable(format!("cannot set up TLS for the identity provider: {}", causes(&cause)))
                .hint("install the system's root certificates, or set SSL_CERT_FILE")
        })
    }

    async fn send(&self, request: HttpRequest) -> Result<HttpResponse> {
        let failed = |cause: reqwest::Error| Error::unavailable(causes(&cause.without_url()));
        let mut answer = self.0.execute(request.try_into().map_err(failed)?).await.map_err(failed)?;
        let mut response = HttpResponse::default();
        *response.status_mut() = answer.status();
        *response.headers_mut() = answer.headers().clone();
        while let Some(piece) = answer.chunk().await.map_err(failed)? {
            response.body_mut().extend_from_slice(&piece);
            if response.body().len() > LARGEST_ANSWER {
                return Err(Error::unavailable("the answer is larger than the limit of 1 MiB"));
            }
        }
        Ok(response)
    }
}

impl<'c> AsyncHttpClient<'c> for Http {
    type Error = Error;
    type Future = BoxFuture<'c, Result<HttpResponse>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        Box::pin(self.send(request))
    }
}

/// An error with its sources, which is where these libraries keep the useful part.
pub fn causes(error: &dyn std::error::Error) -> String {
    let chain: Vec<_> = std::iter::successors(Some(error), |error| error.source()).map(ToString::to_string).collect();
    shortened(&chain.join(": "), 400)
}
