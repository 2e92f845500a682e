//! JSON:API: documents in and out, paging, errors, and addresses that work without a token.

use std::convert::Infallible;

use axum::{
    body::Body,
    extract::{FromRequest, FromRequestParts, Request},
    http::{HeaderName, HeaderValue, StatusCode, header, request::Parts, uri::Authority},
    middleware::Next,
    response::{IntoResponse, Response},
};
use lockhouse_domain::{Error, ErrorKind, Period, Result, UserId};
use lockhouse_kernel::{Ctx, identity, tickets};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{
    ApiError, App, PageError,
    auth::Via,
    error::reword_rejection,
    headers,
    json::extract::{from_json, read_body},
    observe,
};

pub const LARGEST_DOCUMENT: usize = 1 << 20;
const VIA: &str = "cloud API";
const DEFAULT_PAGE: usize = 20;
const LARGEST_PAGE: usize = 100;
const HEADERS: [(&str, &str); 3] = [
    ("tfp-api-version", "2.6"),
    ("tfp-appname", "Terraform Enterprise"),
    // Without it, an engine saves its state only when the apply ends.
    ("x-terraform-snapshot-interval", "20"),
];

pub type Reply = Result<Response, ApiError>;

/// Gives every reply this API's headers, and every refusal its shape.
pub async fn dialect(mut request: Request, next: Next) -> Response {
    request.extensions_mut().insert(Via(VIA));
    let mut response = reword_rejection(next.run(request).await).await;
    if let Some(PageError { error, .. }) = response.extensions_mut().remove() {
        let status = if error.kind == ErrorKind::Locked { StatusCode::CONFLICT } else { response.status() };
        // Given a detail, some clients show that alone.
        let title = [error.message].into_iter().chain(error.hint).collect::<Vec<_>>().join("\n\n");
        let error = json!({ "status": status.as_str(), "title": title });
        let advice = response.headers().get(header::RETRY_AFTER).cloned();
        response = reply(status, &json!({ "errors": [error] }));
        response.headers_mut().extend(advice.map(|wait| (header::RETRY_AFTER, wait)));
    }
    let always = HEADERS.map(|(name, value)| (HeaderName::from_static(name), HeaderValue::from_static(value)));
    response.headers_mut().extend(always);
    response
}

pub fn reply(status: StatusCode, document: &Value) -> Response {
    (status, [(header::CONTENT_TYPE, "application/vnd.api+json")], document.to_string()).into_response()
}

pub fn one(resource: Value) -> Reply {
    Ok(reply(StatusCode::OK, &json!({ "data": resource })))
}

pub fn created(resource: Value) -> Reply {
    Ok(reply(StatusCode::CREATED, &json!({ "data": resource })))
}

pub fn no_content() -> Reply {
    Ok(StatusCode::NO_CONTENT.into_response())
}

/// One page that holds everything, for lists of which the CLIs read no second page.
pub fn whole(resources: Vec<Value>) -> Reply {
    let page = Page { number: 1, size: resources.len().max(1), total: resources.len() };
    page.reply(resources)
}

pub fn link(kind: &str, id: Option<impl ToString>) -> Value {
    json!({ "data": id.map(|id| json!({ "type": kind, "id": id.to_string() })) })
}

/// A request's `data`.
pub struct Data<T>(pub T);

#[derive(Deserialize)]
struct Document<T> {
    data: T,
}

/// Attributes that `A` does not name are passed over: clients send many that mean nothing here.
#[derive(Deserialize)]
#[serde(bound = "A: Default + DeserializeOwned")]
pub struct Resource<A> {
    #[serde(default)]
    pub attributes: A,
    #[serde(default)]
    pub relationships: Value,
}

impl<A> Resource<A> {
    pub fn related(&self, name: &str) -> Option<&str> {
        self.relationships[name]["data"]["id"].as_str()
    }
}

pub fn data_of<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    from_json::<Document<T>>(bytes).map(|document| document.data).map_err(|error| Error { hint: None, ..error })
}

impl<S: Send + Sync, T: DeserializeOwned> FromRequest<S> for Data<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> Result<Self, ApiError> {
        let (parts, body) = request.into_parts();
        Ok(Self(data_of(&read_body(&parts.headers, body, LARGEST_DOCUMENT).await?)?))
    }
}

/// The comment or reason of an action. Clients send it bare, as an attribute, or not at all.
pub async fn remark(request: Request<Body>, name: &str) -> Result<String> {
    let (parts, body) = request.into_parts();
    let sent: Value =
        serde_json::from_slice(&read_body(&parts.headers, body, LARGEST_DOCUMENT).await?).unwrap_or_default();
    Ok(sent[name].as_str().or(sent["data"]["attributes"][name].as_str()).unwrap_or_default().to_owned())
}

/// The query string. An empty value counts as none.
pub struct Query(pub Vec<(String, String)>);

impl<S: Send + Sync> FromRequestParts<S> for Query {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        let pairs = url::form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes()).into_owned();
        Ok(Self(pairs.filter(|(_, value)| !value.is_empty()).collect()))
    }
}

impl Query {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// The items of a list that commas part.
    pub fn list(&self, name: &str) -> impl Iterator<Item = &str> {
        self.get(name).into_iter().flat_map(|list| list.split(',')).map(str::trim).filter(|item| !item.is_empty())
    }

    pub fn number(&self, name: &str) -> Result<Option<usize>> {
        let parse = |text: &str| {
            text.parse::<u32>().map_err(|_| Error::invalid(name, format!("{name}: expected a whole number")))
        };
        Ok(self.get(name).map(parse).transpose()?.map(|number| number as usize))
    }

    pub fn page<T>(&self, all: Vec<T>) -> Result<(Page, Vec<T>)> {
        let number = self.number("page[number]")?.unwrap_or(1).max(1);
        let size = self.number("page[size]")?.unwrap_or(DEFAULT_PAGE).clamp(1, LARGEST_PAGE);
        let page = Page { number, size, total: all.len() };
        Ok((page, all.into_iter().skip((number - 1) * size).take(size).collect()))
    }
}

pub struct Page {
    number: usize,
    size: usize,
    total: usize,
}

impl Page {
    pub fn reply(self, resources: Vec<Value>) -> Reply {
        let Self { number, size, total } = self;
        let pages = total.div_ceil(size).max(1);
        let pagination = json!({
            "current-page": number, "page-size": size, "total-pages": pages, "total-count": total,
            "prev-page": (number > 1).then(|| number - 1), "next-page": (number < pages).then(|| number + 1),
        });
        Ok(reply(StatusCode::OK, &json!({ "data": resources, "meta": { "pagination": pagination } })))
    }
}

/// Where the caller reaches this server. With no `public_url`, only the request says which name the certificate has.
pub struct Origin(pub String);

impl FromRequestParts<App> for Origin {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Infallible> {
        let host = headers::text(&parts.headers, "host").and_then(|host| host.parse::<Authority>().ok());
        Ok(Self(match host.filter(|_| app.kernel.config().public_url.is_none()) {
            Some(host) => format!("{}://{host}", if app.is_https() { "https" } else { "http" }),
            None => app.public_url.clone(),
        }))
    }
}

/// An address under `/api/v2/PLACE/` that stands for the caller, for one thing and for a time.
pub struct Signed {
    pub place: &'static str,
    pub life: Period,
}

impl Signed {
    pub fn url(&self, origin: &Origin, ctx: &Ctx, claims: impl Serialize) -> Result<String> {
        let ticket = tickets::issue(ctx.kernel(), self.place, &(&ctx.user()?.id, claims), self.life)?;
        Ok(format!("{}{}{}/{ticket}", origin.0, super::PATH, self.place))
    }

    /// The person, with the rights that they have now.
    pub async fn open<T: DeserializeOwned>(&self, app: &App, ticket: &str) -> Result<(Ctx, T)> {
        let (user, claims): (UserId, T) = tickets::redeem(&app.kernel, self.place, ticket)?;
        let ctx = Ctx::for_user(&app.kernel, identity::user_by_id(app.kernel.db(), &user).await?).await?;
        Ok((observe::act_as(ctx.through(VIA)), claims))
    }
}
