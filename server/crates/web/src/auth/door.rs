//! The way in to every page: the session, then for a form its origin, size and CSRF token, and only then the handler.

use axum::{
    body::Body,
    extract::Request,
    http::{HeaderValue, Method, header, request::Parts},
    middleware::Next,
    response::{IntoResponse, Redirect, Response},
};
use lockhouse_app::{Section, pages::error};
use lockhouse_domain::{Error, Result, same_bytes};
use url::form_urlencoded::byte_serialize;

use super::{Guest, origin};
use crate::{App, Door, Fields, PageError, Posted, error::reword_rejection, observe::request_id};

pub async fn enter(app: &App, door: Door, form_limit: usize, request: Request, next: Next) -> Response {
    let (parts, body) = request.into_parts();
    let mut guest = Guest::arriving(app, &parts);
    let outcome = match guest.recognize(&parts).await {
        Ok(()) => pass(&guest, door, form_limit, parts, body, next).await,
        Err(error) => Err(error),
    };
    leave(&guest, outcome.map_err(PageError::from).into_response()).await
}

/// Draws a refusal that no handler made as a page.
pub async fn as_page(app: &App, request: Request, refusal: Response) -> Response {
    let (parts, _) = request.into_parts();
    let mut guest = Guest::arriving(app, &parts);
    // The refusal stands whether or not the session can be read.
    let _ = guest.recognize(&parts).await;
    leave(&guest, refusal).await
}

async fn pass(
    guest: &Guest,
    door: Door,
    form_limit: usize,
    mut parts: Parts,
    mut body: Body,
    next: Next,
) -> Result<Response> {
    let is_form = parts.method == Method::POST;
    if door == Door::Page && guest.signed_in().is_none() {
        if is_form {
            return Err(Error::unauthenticated("you are not signed in, so nothing was saved")
                .hint("to keep what you typed, go back and copy it before you sign in"));
        }
        return Ok(to_sign_in(guest.path()));
    }
    // A form that was refused here would lose its text.
    if let Some(ctx) = guest.signed_in().filter(|_| !is_form) {
        guest.app().rate_limit().admit(ctx)?;
    }
    if is_form {
        if !origin::is_same_origin(&parts.headers, &guest.app().public_url) {
            return Err(Error::forbidden("this form was sent from another site").hint("open it in Lockhouse itself"));
        }
        let fields = Fields::read(&parts.headers, std::mem::take(&mut body), form_limit).await?;
        if !same_bytes(fields.get("csrf").as_bytes(), guest.csrf().as_bytes()) {
            return Err(Error::forbidden("this form is out of date, so nothing was saved")
                .hint("go back, copy what you typed, reload the page and send it again; cookies must be allowed"));
        }
        parts.extensions.insert(Posted(fields.into()));
    }
    parts.extensions.insert(guest.clone());
    Ok(reword_rejection(next.run(Request::from_parts(parts, body)).await).await)
}

fn to_sign_in(next: &str) -> Response {
    let query = match origin::local_path(next) {
        "/" => String::new(),
        next => format!("?next={}", byte_serialize(next.as_bytes()).collect::<String>()),
    };
    Redirect::to(&format!("/sign-in{query}")).into_response()
}

async fn leave(guest: &Guest, mut response: Response) -> Response {
    if let Some(PageError { error, service }) = response.extensions_mut().remove() {
        let model = error::Model {
            status: response.status().as_u16(),
            message: error.message,
            hint: error.hint,
            request_id: request_id(),
            service: service.map(|service| service.to_string()),
        };
        let shell = guest.shell(Section::None).await.unwrap_or_else(|_| guest.bare_shell(Section::None));
        *response.body_mut() = error::render(&shell, &model).into();
        let headers = response.headers_mut();
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("text/html; charset=utf-8"));
        headers.remove(header::CONTENT_LENGTH);
        headers.remove(header::WWW_AUTHENTICATE);
    }
    guest.keep_csrf(&mut response);
    response
}
