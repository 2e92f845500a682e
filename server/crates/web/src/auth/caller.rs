use axum::{extract::FromRequestParts, http::request::Parts};
use lockhouse_domain::{Error, Secret};
use lockhouse_kernel::{Ctx, identity::tokens};

use crate::{ApiError, App, headers, observe};

/// The holder of an API token. Cookies do not count, so another site cannot make a browser call the API.
pub struct Caller(pub Ctx);

impl FromRequestParts<App> for Caller {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, ApiError> {
        let credentials = headers::text(&parts.headers, "authorization").and_then(|value| value.split_once(' '));
        let Some((_, token)) = credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) else {
            let hint = "send \"Authorization: Bearer TOKEN\"; make a token on your account page";
            return Err(Error::unauthenticated("this needs an API token").hint(hint).into());
        };
        Self::with_token(app, &Secret::new(token.trim()), parts.extensions.get::<Via>().map(|via| via.0)).await
    }
}

/// In a request's extensions: the protocol that it came by, for the audit trail.
#[derive(Clone, Copy)]
pub struct Via(pub &'static str);

impl Caller {
    pub(crate) async fn with_token(app: &App, token: &Secret, via: Option<&str>) -> Result<Self, ApiError> {
        match tokens::authenticate(&app.kernel, token).await {
            Ok(ctx) => Ok(Self(observe::act_as(via.into_iter().fold(ctx, Ctx::through)))),
            Err(error) => Err(app.throttle().failed(app.kernel.now(), error).into()),
        }
    }
}
