//! The source's JSON:API: where it is, and its documents and pages.

use lockhouse_api::{Result, state::LARGEST_STATE};
use lockhouse_domain::ErrorKind;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use url::Url;

use super::{
    Address, Token,
    documents::{Document, Resource},
    transport::Transport,
};

const LARGEST_DOCUMENT: usize = 32 << 20;
const MOST_PAGES: usize = 500;

pub struct Source {
    transport: Transport,
    base: Url,
}

/// One thing to ask for.
pub(super) struct Query {
    /// Names it in a message, as in "the variables".
    what: String,
    url: Url,
}

impl Query {
    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.url.query_pairs_mut().append_pair(name, value);
        self
    }
}

impl Source {
    /// Asks the host where its API is.
    pub async fn connect(address: Address, token: Token) -> Result<Self> {
        let mut url = address.url().clone();
        url.set_path("/.well-known/terraform.json");
        let mut source = Self { transport: Transport::new(address, token)?, base: url.clone() };
        let query = Query { what: "its list of services".to_owned(), url };
        let services = unless_absent(source.read::<Value>(&query, None).await)?.unwrap_or_default();
        let base = services["tfe.v2"].as_str().and_then(|base| query.url.join(base).ok());
        let refuse = |fault| source.transport.bad_reply(&query.what, fault);
        let base = base.ok_or_else(|| refuse("offers no tfe.v2"))?;
        if !source.transport.address.is_origin_of(&base) {
            return Err(refuse("puts its API on another host, to which the token is not sent"));
        }
        source.base = base;
        Ok(source)
    }

    /// Each part of `path` stays one segment, whatever it holds.
    pub(super) fn query(&self, what: impl Into<String>, path: &[&str]) -> Query {
        let mut url = self.base.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(path);
        }
        Query { what: what.into(), url }
    }

    pub(super) async fn one<A: DeserializeOwned>(&self, query: Query) -> Result<Resource<A>> {
        Ok(self.read::<Document<_>>(&query, None).await?.data)
    }

    pub(super) async fn all<A: DeserializeOwned>(&self, query: Query) -> Result<Vec<Resource<A>>> {
        let mut all = Vec::new();
        for number in 1..=MOST_PAGES {
            let page = self.page(&query, number, 100).await?;
            let is_last = !page.has_next_page() || page.data.is_empty();
            all.extend(page.data);
            if is_last {
                return Ok(all);
            }
        }
        Err(self.transport.bad_reply(&query.what, &format!("has more than {MOST_PAGES} pages")))
    }

    pub(super) async fn count(&self, query: Query) -> Result<usize> {
        let page = self.page::<IgnoredAny>(&query, 1, 20).await?;
        Ok(page.total().unwrap_or(page.data.len()))
    }

    pub(super) async fn post(&self, query: Query, body: &Value) -> Result<()> {
        self.read::<IgnoredAny>(&query, Some(body)).await.map(drop)
    }

    pub(crate) async fn download_state(&self, address: &str) -> Result<Vec<u8>> {
        let what = "the state file";
        let url = self.base.join(address).map_err(|_| self.transport.bad_reply(what, "gives no valid address"))?;
        self.transport.exchange(what, url, None, LARGEST_STATE).await
    }

    async fn page<T: DeserializeOwned>(&self, query: &Query, number: usize, size: usize) -> Result<Document<Vec<T>>> {
        let query = Query { what: query.what.clone(), url: query.url.clone() };
        self.read(&query.with("page[number]", &number.to_string()).with("page[size]", &size.to_string()), None).await
    }

    async fn read<T: DeserializeOwned>(&self, Query { what, url }: &Query, body: Option<&Value>) -> Result<T> {
        let reply = self.transport.exchange(what, url.clone(), body, LARGEST_DOCUMENT).await?;
        // Serde's own message could quote a variable's value.
        serde_json::from_slice(&reply).map_err(|cause| {
            let place = format!("line {}, column {}", cause.line(), cause.column());
            self.transport.bad_reply(what, &format!("sends something other than the expected JSON ({place})"))
        })
    }
}

/// The source answers 404 for what its release, its price tier or the token does not have.
pub(crate) fn unless_absent<T>(reply: Result<T>) -> Result<Option<T>> {
    match reply {
        Err(problem) if problem.is(ErrorKind::NotFound) => Ok(None),
        reply => reply.map(Some),
    }
}
