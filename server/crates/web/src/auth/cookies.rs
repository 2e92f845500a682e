//! The portal's cookies, all `HttpOnly` and `SameSite=Lax`. `Strict` would lose them on the way back from OIDC.

use axum::{
    http::{HeaderMap, HeaderValue, header},
    response::Response,
};
use lockhouse_domain::Period;
use lockhouse_kernel::identity::oidc::ATTEMPT_LIFE;
use tower_sessions::cookie::{Cookie, SameSite};

use crate::App;

pub struct Kind {
    name: &'static str,
    /// Without one, until the browser closes.
    life: Option<Period>,
}

pub const SESSION: Kind = Kind { name: "lockhouse_session", life: None };
/// The CSRF token of someone who is not signed in, so that a visit stores nothing on the server.
pub const GUEST: Kind = Kind { name: "lockhouse_guest", life: None };
pub const OIDC_ATTEMPT: Kind = Kind { name: "lockhouse_attempt", life: Some(ATTEMPT_LIFE) };
pub const THEME: Kind = Kind { name: "lockhouse_theme", life: Some(Period::days(365)) };

impl Kind {
    /// The prefix keeps a neighbouring subdomain from planting the cookie.
    pub fn name(&self, app: &App) -> String {
        format!("{}{}", if app.is_https() { "__Host-" } else { "" }, self.name)
    }

    pub fn read(&self, app: &App, headers: &HeaderMap) -> Option<String> {
        let name = self.name(app);
        let lines = headers.get_all(header::COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
        let found = lines.flat_map(Cookie::split_parse).flatten().find(|cookie| cookie.name() == name);
        found.map(|cookie| cookie.value().to_owned())
    }

    pub fn set(&self, app: &App, value: &str, response: &mut Response) {
        self.write(app, value, self.life, response);
    }

    pub fn remove(&self, app: &App, response: &mut Response) {
        self.write(app, "", Some(Period::seconds(0)), response);
    }

    fn write(&self, app: &App, value: &str, life: Option<Period>, response: &mut Response) {
        let cookie = Cookie::build((self.name(app), value)).path("/").http_only(true).same_site(SameSite::Lax);
        let mut cookie = cookie.secure(app.is_https()).build();
        cookie.set_max_age(life.map(|life| time::Duration::seconds(life.as_secs())));
        if let Ok(line) = HeaderValue::from_str(&cookie.to_string()) {
            response.headers_mut().append(header::SET_COOKIE, line);
        }
    }
}
