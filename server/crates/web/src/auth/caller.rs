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
        match tokens::authenticate(&app.kernel, &Secret::new(token.trim())).await {
            Ok(ctx) => Ok(Self(observe::act_as(ctx))),
            Err(error) => Err(app.throttle().failed(app.kernel.now(), error).into()),
        }
    }
}
