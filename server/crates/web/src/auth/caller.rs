use axum::{
    extract::FromRequestParts,
    http::{HeaderMap, request::Parts},
};
use lockhouse_domain::{Error, Secret};
use lockhouse_kernel::{Ctx, identity::tokens};

use crate::{ApiError, App, headers, observe};

/// The holder of an API token. Cookies do not count, so another site cannot make a browser call the API.
pub struct Caller(pub Ctx);

impl FromRequestParts<App> for Caller {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, ApiError> {
        let Some(token) = bearer(&parts.headers) else {
            let hint = "send \"Authorization: Bearer TOKEN\"; make a token on your account page";
            return Err(Error::unauthenticated("this needs an API token").hint(hint).into());
        };
        Self::with_token(app, &token, parts.extensions.get::<Via>().map(|via| via.0)).await
    }
}

pub fn bearer(headers: &HeaderMap) -> Option<Secret> {
    let (scheme, token) = headers::text(headers, "authorization")?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| Secret::new(token.trim()))
}

/// In a request's extensions: the protocol that it came by, for the audit trail.
#[derive(Clone, Copy)]
pub struct Via(pub &'static str);

impl Caller {
    pub(crate) async fn with_token(app: &App, token: &Secret, via: Option<&str>) -> Result<Self, ApiError> {
        match tokens::authenticate(&app.kernel, token).await {
            Ok(ctx) => {
                let ctx = observe::act_as(via.into_iter().fold(ctx, Ctx::through));
                app.rate_limit().admit(&ctx)?;
                Ok(Self(ctx))
            }
            Err(error) => Err(app.throttle().failed(app.kernel.now(), error).into()),
        }
    }
}
