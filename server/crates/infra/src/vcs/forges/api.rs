//! Calls to a forge's API: its address, its credentials, its pages and its rate limits.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use jsonwebtoken::{Algorithm, EncodingKey, Header};
use lockhouse_domain::{
    Error, ErrorKind, Period, Result, Secret, Time,
    text::{quoted, shortened},
};
use lockhouse_kernel::{
    Clock, Kernel,
    config::{self, ForgeKind},
    outbound::{self, Answer},
};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Method;
use serde_json::{Value, json};
use url::Url;

use super::Account;

const CALL_LIMIT: Duration = Duration::from_secs(15);
/// No more than any of the three gives at once.
const PAGE: usize = 50;
const MOST_PAGES: usize = 100;

pub(in crate::vcs) struct Forge {
    pub config: config::Forge,
    url: Url,
    clock: Clock,
    app_key: Option<EncodingKey>,
    /// An app's tokens by repository, each with the time to renew it.
    tokens: tokio::sync::Mutex<HashMap<String, (Secret, Time)>>,
    paused_until: Mutex<Option<Time>>,
}

pub(in crate::vcs) struct Repo {
    pub forge: Arc<Forge>,
    /// Its page, and with `.git` what Git clones.
    pub url: String,
    /// Such as `payments/infra`.
    pub path: String,
    api: String,
}

impl Forge {
    pub(super) fn new(kernel: &Kernel, config: &config::Forge) -> Result<Self> {
        let app_key =
            config.private_key.as_ref().map(|key| EncodingKey::from_rsa_pem(key.expose().as_bytes())).transpose();
        let app_key = app_key.map_err(|_| {
            Error::invalid(
                "forges",
                format!("the private_key of the forge {} is not an RSA key in PEM form", config.url),
            )
        })?;
        let (tokens, paused_until) = Default::default();
        Ok(Self {
            url: config.url.parse().map_err(Error::internal)?,
            config: config.clone(),
            clock: kernel.clock().clone(),
            app_key,
            tokens,
            paused_until,
        })
    }

    pub fn origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    /// How much of a repository's address is the forge's own.
    pub(super) fn address_length(&self) -> usize {
        self.origin().len() + self.url.path().trim_end_matches('/').len()
    }

    /// `root` is the forge's home page.
    fn api(&self, root: &str) -> String {
        self.config.api_url.clone().unwrap_or_else(|| match self.config.kind {
            ForgeKind::GitHub if root == "https://github.com" => "https://api.github.com".to_owned(),
            ForgeKind::GitHub => format!("{root}/api/v3"),
            ForgeKind::GitLab => format!("{root}/api/v4"),
            ForgeKind::Gitea => format!("{root}/api/v1"),
        })
    }

    /// While this is set, it has asked not to be called.
    pub fn paused_until(&self) -> Option<Time> {
        self.paused_until.lock().unwrap_or_else(PoisonError::into_inner).filter(|until| *until > self.clock.now())
    }

    async fn send(&self, method: Method, url: &str, token: Option<&Secret>, body: Option<&Value>) -> Result<Answer> {
        let name = self.origin();
        let limited =
            |until: Time| Error::new(ErrorKind::RateLimited, format!("{name} limits the rate of calls until {until}"));
        self.paused_until().map_or(Ok(()), |until| Err(limited(until)))?;
        let silent = |silence: outbound::Silence| Error::unavailable(format!("cannot reach {name}: {}", silence.cause));
        let mut request =
            outbound::request(method, url).map_err(silent)?.timeout(CALL_LIMIT).header("accept", "application/json");
        request = token.into_iter().fold(request, |request, token| request.bearer_auth(token.expose()));
        let answer =
            outbound::send(body.into_iter().fold(request, |request, body| request.json(body))).await.map_err(silent)?;
        if answer.is_success() {
            return Ok(answer);
        }
        let said = answer.json();
        let said = [&said["message"], &said["error"]]
            .into_iter()
            .find(|it| !it.is_null())
            .map(|it| it.as_str().map_or_else(|| it.to_string(), str::to_owned));
        let said = shortened(&said.unwrap_or_default().replace(char::is_control, " "), 300);
        if let Some(pause) = pause_asked_for(&answer, &said) {
            let until = self.clock.now() + pause;
            *self.paused_until.lock().unwrap_or_else(PoisonError::into_inner) = Some(until);
            return Err(limited(until));
        }
        let (kind, advice) = match answer.status {
            401 | 403 => (ErrorKind::Unavailable, "; an admin must check the forge's credentials"),
            404 => (ErrorKind::NotFound, "; check the address, and that the forge's credentials may see it"),
            300..400 => (ErrorKind::Unavailable, "; the repository may have been renamed"),
            400 | 422 => (ErrorKind::Invalid, ""),
            _ => (ErrorKind::Unavailable, ""),
        };
        Err(Error::new(kind, format!("{name} answered {}: {said}{advice}", answer.status)))
    }

    pub(super) async fn try_token(&self) -> Result<()> {
        self.send(Method::GET, &format!("{}/user", self.api(&self.origin())), self.config.token.as_ref(), None)
            .await
            .map(drop)
    }

    pub async fn account(&self, login: &str) -> Result<Account> {
        let (api, encoded) = (self.api(&self.origin()), utf8_percent_encode(login, NON_ALPHANUMERIC));
        let (url, key) = match self.config.kind {
            ForgeKind::GitLab => (format!("{api}/users?username={encoded}"), "username"),
            _ => (format!("{api}/users/{encoded}"), "login"),
        };
        let found = match self.send(Method::GET, &url, self.config.token.as_ref(), None).await {
            Err(error) if error.kind == ErrorKind::NotFound => Value::Null,
            answer => answer?.json(),
        };
        let account = Account::read(found.get(0).unwrap_or(&found), key);
        let unknown = || Error::invalid("login", format!("{} has no account {}", self.origin(), quoted(login)));
        Some(account).filter(|account| account.id > 0 && account.login.eq_ignore_ascii_case(login)).ok_or_else(unknown)
    }
}

fn pause_asked_for(answer: &Answer, said: &str) -> Option<Period> {
    let header = |name: &str| {
        [format!("x-{name}"), name.to_owned()].iter().find_map(|name| answer.header(name).parse::<i64>().ok())
    };
    let until_reset = header("ratelimit-reset").filter(|_| header("ratelimit-remaining") == Some(0));
    let until_reset = until_reset
        .map(|at| Period::seconds(at.saturating_sub(Clock::default().now().as_millis() / 1_000).clamp(1, 3_600)));
    // GitHub's secondary limit is a 403 that may have no header at all.
    let is_limit = answer.status == 429 || said.contains("rate limit");
    answer
        .retry_after
        .or(until_reset)
        .or(is_limit.then_some(Period::minutes(1)))
        .filter(|_| matches!(answer.status, 403 | 429 | 503))
}

impl Repo {
    /// An SSH address has a port of its own, so only its host's name must match.
    pub(super) fn under(forge: &Arc<Forge>, url: &Url, is_ssh: bool) -> Option<Self> {
        let is_there = if is_ssh {
            url.host_str()?.eq_ignore_ascii_case(forge.url.host_str()?)
        } else {
            url.origin() == forge.url.origin()
        };
        let whole = url.path().trim_end_matches('/');
        let whole = whole.strip_suffix(".git").unwrap_or(whole);
        let is_under = format!("{whole}/")
            .to_lowercase()
            .starts_with(&format!("{}/", forge.url.path().trim_end_matches('/').to_lowercase()));
        let is_plain = whole
            .split('/')
            .skip(1)
            .all(|part| !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c)));
        let (origin, is_gitlab) = (forge.origin(), forge.config.kind == ForgeKind::GitLab);
        let own_root = forge.config.api_url.as_ref().and_then(|api| api.strip_prefix(&origin)?.strip_suffix("/api/v4"));
        // Only GitLab nests groups. Elsewhere, whatever comes before the owner is the forge's own path.
        let root = if is_gitlab { own_root.unwrap_or_default() } else { whole.rsplitn(3, '/').nth(2)? };
        let path = whole
            .strip_prefix(root)?
            .strip_prefix('/')
            .filter(|path| path.contains('/') && is_there && is_under && is_plain)?;
        let api = forge.api(&format!("{origin}{root}"));
        Some(Self { forge: forge.clone(), url: format!("{origin}{whole}"), path: path.to_owned(), api })
    }

    pub(super) async fn token(&self) -> Result<Secret> {
        let forge = &self.forge;
        let Some(key) = &forge.app_key else {
            return forge.config.token.clone().ok_or_else(|| Error::internal("a forge has no token"));
        };
        let (mut tokens, now) = (forge.tokens.lock().await, Clock::default().now());
        if let Some((token, _)) = tokens.get(&self.url).filter(|(_, renew_at)| now < *renew_at) {
            return Ok(token.clone());
        }
        let seconds = now.as_millis() / 1_000;
        let claims =
            json!({ "iss": forge.config.app_id.map(|id| id.to_string()), "iat": seconds - 60, "exp": seconds + 480 });
        let proof =
            Secret::new(jsonwebtoken::encode(&Header::new(Algorithm::RS256), &claims, key).map_err(Error::internal)?);
        let installation = forge.send(Method::GET, &self.endpoint("/installation"), Some(&proof), None).await?.json();
        let url =
            format!("{}/app/installations/{}/access_tokens", self.api, installation["id"].as_i64().unwrap_or_default());
        let only_this = json!({ "repositories": [self.path.rsplit('/').next()] });
        let token = Secret::new(super::text(
            &forge.send(Method::POST, &url, Some(&proof), Some(&only_this)).await?.json()["token"],
        ));
        tokens.insert(self.url.clone(), (token.clone(), now + Period::minutes(30)));
        Ok(token)
    }

    fn endpoint(&self, tail: &str) -> String {
        match self.forge.config.kind {
            ForgeKind::GitLab => format!("{}/projects/{}{tail}", self.api, self.path.replace('/', "%2F")),
            _ => format!("{}/repos/{}{tail}", self.api, self.path),
        }
    }

    async fn answer(&self, method: Method, tail: &str, body: Option<&Value>) -> Result<Answer> {
        self.forge.send(method, &self.endpoint(tail), Some(&self.token().await?), body).await
    }

    /// `tail` follows the repository's own address in the API. A null body is none.
    pub(super) async fn call(&self, method: Method, tail: &str, body: Value) -> Result<Value> {
        Ok(self.answer(method, tail, Some(&body).filter(|body| !body.is_null())).await?.json())
    }

    /// Counts pages itself, so that no header can lead the token elsewhere.
    pub(super) async fn list(&self, tail: &str) -> Result<Vec<Value>> {
        let (mut all, joint) = (Vec::new(), if tail.contains('?') { '&' } else { '?' });
        for page in 1..=MOST_PAGES {
            let answer = self
                .answer(Method::GET, &format!("{tail}{joint}per_page={PAGE}&limit={PAGE}&page={page}"), None)
                .await?;
            let Value::Array(items) = answer.json() else {
                return Err(Error::unavailable(format!(
                    "{} answered with something other than a list",
                    self.forge.origin()
                )));
            };
            let is_empty = items.is_empty();
            all.extend(items);
            let is_short = answer.header("x-total-count").parse().is_ok_and(|total: usize| all.len() < total);
            if is_empty
                || !(is_short
                    || answer.header("link").contains("rel=\"next\"")
                    || !answer.header("x-next-page").is_empty())
            {
                return Ok(all);
            }
        }
        Err(Error::unavailable(format!("{} has a list of more than {MOST_PAGES} pages", self.path)))
    }
}
