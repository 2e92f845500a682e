//! The person in front of a page, and the ways to answer them.

use std::{ops::Deref, sync::Arc};

use axum::{
    extract::FromRequestParts,
    http::{Method, request::Parts},
    response::{Html, IntoResponse, Redirect, Response},
};
use lockhouse_app::{DemoAccount, Flash, Section, Shell, Theme};
use lockhouse_domain::{Error, Result, random_word, text::shortened};
use lockhouse_kernel::{
    Ctx,
    identity::{User, sessions::SignedIn},
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tower_sessions::{Session, SessionStore};

use super::{cookies, origin, store::Store};
use crate::{App, PageError, PageResult, headers, observe, status_of};

const PERSON: &str = "person";
const CSRF: &str = "csrf";
const FLASH: &str = "flash";
const CSRF_LENGTH: usize = 32;
const LONGEST_FLASH: usize = 2_000;

#[derive(Serialize, Deserialize)]
#[serde(remote = "Flash")]
enum FlashShape {
    Success(String),
    Warning(String),
    Error(String),
}

#[derive(Serialize, Deserialize)]
struct StoredFlash(#[serde(with = "FlashShape")] Flash);

/// Anyone with a browser, signed in or not.
#[derive(Clone)]
pub struct Guest {
    app: App,
    session: Session,
    signed_in: Option<Ctx>,
    csrf: String,
    has_csrf_cookie: bool,
    path: String,
    theme: Theme,
    is_from_this_machine: bool,
}

/// Someone who is signed in.
#[derive(Clone)]
pub struct Visitor {
    pub ctx: Ctx,
    guest: Guest,
}

impl Guest {
    pub(super) fn arriving(app: &App, parts: &Parts) -> Self {
        let unsaved = || Session::new(None, Arc::new(Store(app.kernel.clone())), None);
        let csrf = cookies::GUEST.read(app, &parts.headers).filter(|token| token.len() == CSRF_LENGTH);
        Self {
            app: app.clone(),
            session: parts.extensions.get().cloned().unwrap_or_else(unsaved),
            signed_in: None,
            has_csrf_cookie: csrf.is_some(),
            csrf: csrf.unwrap_or_else(|| random_word(CSRF_LENGTH)),
            path: match parts.method {
                Method::POST => origin::referring_path(&parts.headers),
                _ => parts.uri.path_and_query().map_or("/", |target| target.as_str()).to_owned(),
            },
            theme: Theme::parse(&cookies::THEME.read(app, &parts.headers).unwrap_or_default()),
            is_from_this_machine: origin::is_from_this_machine(observe::peer(), &parts.headers),
        }
    }

    pub(super) async fn recognize(&mut self, parts: &Parts) -> Result<()> {
        let (Some(mut person), Some(csrf)) = (self.read::<SignedIn>(PERSON).await?, self.read(CSRF).await?) else {
            return Ok(());
        };
        let Some(ctx) = person.resume(&self.app.kernel).await? else { return self.sign_out().await };
        // A page left open reconnects its stream by itself, which is no sign of a person.
        let is_stream = headers::text(&parts.headers, "accept") == Some("text/event-stream");
        if !is_stream && person.touch(&self.app.kernel) {
            self.write(PERSON, person).await?;
        }
        (self.signed_in, self.csrf) = (Some(observe::act_as(ctx)), csrf);
        Ok(())
    }

    /// Ends any session and starts one with a new id, so that an id known beforehand is worth nothing.
    pub(crate) async fn sign_in(&self, user: &User) -> Result<()> {
        self.session.clear().await;
        self.session.cycle_id().await.map_err(Error::internal)?;
        self.write(PERSON, SignedIn::new(user, self.app.kernel.now())).await?;
        self.write(CSRF, random_word(CSRF_LENGTH)).await
    }

    pub(crate) async fn sign_out(&self) -> Result<()> {
        self.session.flush().await.map_err(Error::internal)
    }

    pub(super) fn keep_csrf(&self, response: &mut Response) {
        if self.signed_in.is_none() && !self.has_csrf_cookie {
            cookies::GUEST.set(&self.app, &self.csrf, response);
        }
    }

    pub(super) fn csrf(&self) -> &str {
        &self.csrf
    }

    pub(super) fn path(&self) -> &str {
        &self.path
    }

    pub(crate) fn signed_in(&self) -> Option<&Ctx> {
        self.signed_in.as_ref()
    }

    pub fn app(&self) -> &App {
        &self.app
    }

    /// The accounts that this guest may act as with no proof.
    pub(crate) fn demo_accounts(&self) -> &[DemoAccount] {
        if self.is_from_this_machine { &self.app.demo_accounts } else { &[] }
    }

    pub async fn show<M>(&self, section: Section, render: impl FnOnce(&Shell, &M) -> String, model: &M) -> PageResult {
        let mut shell = self.shell(section).await?;
        if let Some(StoredFlash(flash)) = self.read(FLASH).await? {
            self.session.remove_value(FLASH).await.map_err(Error::internal)?;
            shell.flash = Some(flash);
        }
        Ok(Html(render(&shell, model)).into_response())
    }

    /// Shows a form again, with the status of its refusal.
    pub async fn show_refused<M>(
        &self,
        error: &Error,
        section: Section,
        render: impl FnOnce(&Shell, &M) -> String,
        model: &M,
    ) -> PageResult {
        Ok((status_of(error), self.show(section, render, model).await?).into_response())
    }

    /// The frame without its flash notice, which only [`Guest::show`] uses up.
    pub async fn shell(&self, section: Section) -> Result<Shell> {
        let mut shell = self.bare_shell(section);
        if let Some(ctx) = &self.signed_in {
            shell.inbox_count = crate::pages::inbox::count(ctx).await?;
            let broken = lockhouse_access::requests::glass_broken_now(ctx).await?;
            shell.glass_broken = broken.iter().map(crate::pages::access::views::summary).collect();
        }
        Ok(shell)
    }

    /// The frame as far as it needs no database.
    pub fn bare_shell(&self, section: Section) -> Shell {
        Shell {
            user: self.signed_in().map(|ctx| ctx.actor_name().to_owned()),
            is_admin: self.signed_in().is_some_and(Ctx::is_admin),
            csrf: self.csrf.clone(),
            section,
            path: self.path.clone(),
            theme: self.theme,
            inbox_count: 0,
            flash: None,
            glass_broken: Vec::new(),
            demo_accounts: self.demo_accounts().to_vec(),
            now: self.app.kernel.now().as_millis(),
            asset_version: self.app.asset_version().to_owned(),
        }
    }

    async fn read<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        self.session.get(key).await.map_err(Error::internal)
    }

    async fn write(&self, key: &str, value: impl Serialize) -> Result<()> {
        self.session.insert(key, value).await.map_err(Error::internal)
    }
}

impl Visitor {
    /// Redirects to `path`, which then says `message` once.
    pub async fn done(&self, path: &str, message: impl Into<String>) -> PageResult {
        self.redirect(path, Flash::Success(message.into())).await
    }

    pub async fn redirect(&self, path: &str, mut flash: Flash) -> PageResult {
        let (Flash::Success(text) | Flash::Warning(text) | Flash::Error(text)) = &mut flash;
        *text = shortened(text, LONGEST_FLASH);
        self.write(FLASH, StoredFlash(flash)).await?;
        Ok(Redirect::to(origin::local_path(path)).into_response())
    }

    /// The person's rights as they are now, for a stream that stays open. Fails once the session has ended.
    pub async fn refreshed(&self) -> Result<Ctx> {
        let ended = || Error::unauthenticated("your session has ended");
        let (kernel, id) = (&self.app.kernel, self.session.id().ok_or_else(ended)?);
        let record = Store(kernel.clone()).load(&id).await.map_err(Error::internal)?;
        let person = record.and_then(|mut record| record.data.remove(PERSON)).ok_or_else(ended)?;
        let person: SignedIn = serde_json::from_value(person).map_err(Error::internal)?;
        Ok(person.resume(kernel).await?.ok_or_else(ended)?.with_request_id(self.ctx.request_id()))
    }
}

impl Deref for Visitor {
    type Target = Guest;

    fn deref(&self) -> &Guest {
        &self.guest
    }
}

impl FromRequestParts<App> for Guest {
    type Rejection = PageError;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self, PageError> {
        Ok(parts.extensions.get().cloned().ok_or_else(|| Error::internal("this route is not a page"))?)
    }
}

impl FromRequestParts<App> for Visitor {
    type Rejection = PageError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, PageError> {
        let guest = Guest::from_request_parts(parts, app).await?;
        let ctx = guest.signed_in.clone().ok_or_else(|| Error::unauthenticated("you are not signed in"))?;
        Ok(Self { ctx, guest })
    }
}
