//! What the fakes of GitHub and GitLab share: a real Git server, pull requests, webhooks and a rate limit.

use std::{
    path::PathBuf,
    process::Stdio,
    sync::{Arc, Mutex, MutexGuard},
};

use axum::{
    body::Bytes,
    extract::{DefaultBodyLimit, State},
    http::{HeaderMap, Method, StatusCode, Uri},
    response::{IntoResponse, Response},
};
use base64::prelude::*;
use lockhouse_domain::Time;
use lockhouse_kernel::Clock;
use serde_json::Value;
use tempfile::TempDir;
use tokio::{io::AsyncWriteExt, net::TcpListener, process::Command};
use tokio_util::task::AbortOnDropHandle;

use super::*;
use crate::harness::client;

pub(super) const TOKEN: &str = "token-of-the-forge";
pub(super) const ACCOUNTS: [&str; 4] = ["bot", "author", "maintainer", "stranger"];
/// Far below the real 100, so that every list has several pages.
const PAGE: usize = 2;

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    GitHub,
    GitLab,
}

pub(super) struct Pull {
    pub number: i64,
    pub branch: String,
    pub commit: String,
    pub description: String,
    pub is_open: bool,
    pub merged_as: Option<String>,
    pub approved: Option<String>,
    pub changed_at: Time,
}

pub(super) struct Comment {
    pub pull: i64,
    pub author: &'static str,
    pub text: String,
    pub created_at: Time,
    pub changed_at: Time,
}

pub(super) enum Event {
    Push,
    Pull(i64),
    Comment(i64),
}

pub struct Host {
    pub(super) dialect: Dialect,
    pub(super) url: String,
    root: PathBuf,
    /// Where merges are made.
    scratch: Repository,
    pub(super) pulls: Vec<Pull>,
    /// A comment's id is its place, from 1.
    pub(super) comments: Vec<Comment>,
    pub(super) statuses: BTreeMap<(String, String), String>,
    /// The URL and secret, by id.
    pub(super) hooks: BTreeMap<usize, (String, String)>,
    /// With this public key, only a GitHub App gets in.
    pub app_key: Option<String>,
    pub is_limited: bool,
    pub limited_calls: usize,
    /// Refuses every write with 500.
    pub is_read_only: bool,
}

pub(super) struct Request {
    pub method: String,
    pub uri: Uri,
    pub token: String,
    pub body: Value,
}

pub struct FakeForge {
    host: Arc<Mutex<Host>>,
    _folder: TempDir,
    _server: AbortOnDropHandle<()>,
}

pub(super) fn now() -> Time {
    Clock::default().now()
}

pub(super) fn account_id(login: &str) -> Option<usize> {
    ACCOUNTS.iter().position(|known| *known == login).map(|index| index + 1)
}

pub(super) fn reply(status: u16, body: Value) -> Response {
    (StatusCode::from_u16(status).unwrap(), axum::Json(body)).into_response()
}

impl Request {
    pub fn query(&self, name: &str) -> Option<String> {
        url::form_urlencoded::parse(self.uri.query()?.as_bytes())
            .find(|(key, _)| key == name)
            .map(|(_, value)| value.into_owned())
    }

    /// One page, and the number of the next.
    pub fn page_of(&self, all: Vec<Value>) -> (Value, Option<usize>) {
        let page = self.query("page").map_or(1, |page| page.parse().unwrap());
        let next = (all.len() > page * PAGE).then_some(page + 1);
        (all.into_iter().skip((page - 1) * PAGE).take(PAGE).collect(), next)
    }
}

impl Host {
    pub(super) fn path(&self) -> &'static str {
        if self.dialect == Dialect::GitLab { "company/payments/infra" } else { "payments/infra" }
    }

    fn bare(&self) -> String {
        format!("{}/{}.git", self.root.display(), self.path())
    }

    pub(super) fn pull(&mut self, number: i64) -> &mut Pull {
        &mut self.pulls[number as usize - 1]
    }

    pub(super) fn edit(&mut self, number: i64, change: impl FnOnce(&mut Pull)) {
        change(self.pull(number));
        self.pull(number).changed_at = now();
        self.announce(&Event::Pull(number));
    }

    /// Returns its id.
    pub(super) fn add_comment(&mut self, pull: i64, author: &'static str, text: String) -> usize {
        self.comments.push(Comment { pull, author, text, created_at: now(), changed_at: now() });
        self.pull(pull).changed_at = now();
        self.announce(&Event::Comment(pull));
        self.comments.len()
    }

    pub(super) fn add_hook(&mut self, url: &Value, secret: &Value) {
        let id = self.hooks.keys().max().unwrap_or(&0) + 1;
        self.hooks.insert(id, (url.as_str().unwrap().to_owned(), secret.as_str().unwrap().to_owned()));
    }

    /// Points a pull request's own reference at its branch, and returns that commit.
    fn publish(&self, number: i64, branch: &str) -> String {
        let folder = if self.dialect == Dialect::GitLab { "merge-requests" } else { "pull" };
        let commit = self.scratch.git(&["--git-dir", &self.bare(), "rev-parse", &reference(branch)]);
        self.scratch.git(&["--git-dir", &self.bare(), "update-ref", &format!("refs/{folder}/{number}/head"), &commit]);
        commit
    }

    fn follow_branches(&mut self) {
        let heads = self.scratch.git(&["--git-dir", &self.bare(), "for-each-ref", "--format=%(refname) %(objectname)"]);
        let has_moved = |pull: &&Pull| {
            let mut heads = heads.lines().filter_map(|line| line.split_once(' '));
            pull.is_open && heads.any(|(name, commit)| name == reference(&pull.branch) && commit != pull.commit)
        };
        for (number, branch) in
            self.pulls.iter().filter(has_moved).map(|it| (it.number, it.branch.clone())).collect::<Vec<_>>()
        {
            let commit = self.publish(number, &branch);
            self.edit(number, |pull| pull.commit = commit);
        }
    }

    pub(super) fn open(&mut self, branch: &str, description: &str) -> i64 {
        let number = self.pulls.len() as i64 + 1;
        let (commit, branch, description) = (self.publish(number, branch), branch.to_owned(), description.to_owned());
        self.pulls.push(Pull {
            number,
            branch,
            commit,
            description,
            is_open: true,
            merged_as: None,
            approved: None,
            changed_at: now(),
        });
        self.announce(&Event::Pull(number));
        number
    }

    pub(super) fn merge(&mut self, pull: i64) {
        let (bare, commit) = (self.bare(), self.pull(pull).commit.clone());
        self.scratch.git(&["fetch", "--quiet", &bare, "+refs/*:refs/remotes/all/*"]);
        self.scratch.git(&["checkout", "--quiet", "--detach", "refs/remotes/all/heads/main"]);
        self.scratch.git(&["merge", "--quiet", "--no-ff", "--no-edit", &commit]);
        self.scratch.git(&["push", "--quiet", &bare, "HEAD:refs/heads/main"]);
        self.announce(&Event::Push);
        let merged_as = Some(self.scratch.git(&["rev-parse", "HEAD"]));
        self.edit(pull, |pull| (pull.is_open, pull.merged_as) = (false, merged_as));
    }

    fn announce(&self, event: &Event) {
        for (url, secret) in self.hooks.values() {
            let request = client().build().unwrap().post(url).header("content-type", "application/json");
            let deliver = if self.dialect == Dialect::GitLab { gitlab::delivery } else { github::delivery };
            tokio::spawn(deliver(request, event, secret).send());
        }
    }
}

async fn serve(
    State(host): State<Arc<Mutex<Host>>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let authorization = headers.get("authorization").map_or("", |value| value.to_str().unwrap());
    if !uri.path().starts_with("/api/") {
        let login = authorization.strip_prefix("Basic ").map(|it| BASE64_STANDARD.decode(it).unwrap());
        if !login.is_some_and(|login| login.ends_with(format!(":{TOKEN}").as_bytes())) {
            return (StatusCode::UNAUTHORIZED, [("www-authenticate", "Basic realm=\"git\"")]).into_response();
        }
        let root = host.lock().unwrap().root.clone();
        let is_push = uri.path().ends_with("/git-receive-pack");
        let response = git(root, method, uri, headers, body).await;
        if is_push {
            host.lock().unwrap().follow_branches();
        }
        return response;
    }
    let token = authorization.trim_start_matches("Bearer ").to_owned();
    let request =
        Request { method: method.to_string(), uri, token, body: serde_json::from_slice(&body).unwrap_or_default() };
    let mut host = host.lock().unwrap();
    host.limited_calls += usize::from(host.is_limited);
    match host.dialect {
        _ if host.is_read_only && method != Method::GET => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
        Dialect::GitHub if !headers.contains_key("user-agent") => StatusCode::FORBIDDEN.into_response(),
        Dialect::GitHub => github::answer(&mut host, &request),
        Dialect::GitLab => gitlab::answer(&mut host, &request),
    }
}

/// Git's own HTTP server, as a CGI program.
async fn git(root: PathBuf, method: Method, uri: Uri, headers: HeaderMap, body: Bytes) -> Response {
    let mut backend = Command::new("git");
    backend.arg("http-backend").env("GIT_PROJECT_ROOT", root).env("GIT_HTTP_EXPORT_ALL", "1").env("REMOTE_USER", "bot");
    backend
        .env("REQUEST_METHOD", method.as_str())
        .env("PATH_INFO", uri.path())
        .env("QUERY_STRING", uri.query().unwrap_or_default());
    for (header, variable) in [
        ("content-type", "CONTENT_TYPE"),
        ("content-encoding", "HTTP_CONTENT_ENCODING"),
        ("git-protocol", "GIT_PROTOCOL"),
    ] {
        backend.envs(headers.get(header).map(|value| (variable, value.to_str().unwrap())));
    }
    let mut child = backend.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let _ = child.stdin.take().unwrap().write_all(&body).await;
    let output = child.wait_with_output().await.unwrap().stdout;
    let (head, rest) = output.split_at(output.windows(4).position(|bytes| bytes == b"\r\n\r\n").unwrap());
    let mut response = Response::builder();
    for (name, value) in str::from_utf8(head).unwrap().lines().filter_map(|line| line.split_once(": ")) {
        response = if name == "Status" { response.status(&value[..3]) } else { response.header(name, value) };
    }
    response.body(rest[4..].to_vec().into()).unwrap()
}

impl FakeForge {
    pub async fn start(dialect: Dialect) -> Self {
        let (folder, listener) = (tempfile::tempdir().unwrap(), TcpListener::bind("127.0.0.1:0").await.unwrap());
        let (url, root) = (format!("http://{}", listener.local_addr().unwrap()), folder.path().to_owned());
        let (pulls, comments, statuses, hooks) = Default::default();
        let host = Host {
            dialect,
            url,
            root,
            scratch: Repository::new(folder.path().join("scratch"), &[]),
            pulls,
            comments,
            statuses,
            hooks,
            app_key: None,
            is_limited: false,
            limited_calls: 0,
            is_read_only: false,
        };
        host.scratch.git(&["init", "--quiet", "--bare", "--initial-branch", "main", &host.bare()]);
        let host = Arc::new(Mutex::new(host));
        let router = axum::Router::new().fallback(serve).layer(DefaultBodyLimit::disable()).with_state(host.clone());
        let server = tokio::spawn(async move { axum::serve(listener, router).await.unwrap() });
        Self { host, _folder: folder, _server: AbortOnDropHandle::new(server) }
    }

    pub fn host(&self) -> MutexGuard<'_, Host> {
        self.host.lock().unwrap()
    }
}

fn reference(branch: &str) -> String {
    format!("refs/{}/{branch}", if is_fork(branch) { "forks" } else { "heads" })
}

#[async_trait]
impl Forge for FakeForge {
    fn config(&self) -> String {
        let host = self.host();
        let kind = if host.dialect == Dialect::GitLab { "gitlab" } else { "github" };
        let credential = if host.app_key.is_some() { String::new() } else { format!("token = '{TOKEN}'\n") };
        format!("[[forges]]\nkind = '{kind}'\nurl = '{}'\n{credential}", host.url)
    }

    fn repository_url(&self) -> String {
        let host = self.host();
        format!("{}/{}.git", host.url, host.path())
    }

    fn longest_text(&self) -> usize {
        if self.host().dialect == Dialect::GitLab { gitlab::LONGEST_TEXT } else { github::LONGEST_TEXT }
    }

    async fn push(&self, work: &Repository, branch: &str) {
        let mut host = self.host();
        work.git(&["push", "--quiet", "--force", &host.bare(), &format!("HEAD:{}", reference(branch))]);
        if !is_fork(branch) {
            host.announce(&Event::Push);
        }
        host.follow_branches();
    }

    async fn open(&self, branch: &str, description: &str) -> i64 {
        self.host().open(branch, description)
    }

    async fn description(&self, pull: i64) -> String {
        self.host().pull(pull).description.clone()
    }

    async fn describe(&self, pull: i64, description: &str) {
        self.host().edit(pull, |pull| description.clone_into(&mut pull.description));
    }

    async fn comments(&self, pull: i64) -> Vec<String> {
        self.host().comments.iter().filter(|comment| comment.pull == pull).map(|comment| comment.text.clone()).collect()
    }

    async fn comment(&self, pull: i64, who: &str, text: &str) {
        self.host().add_comment(pull, ACCOUNTS[account_id(who).unwrap() - 1], text.to_owned());
    }

    async fn statuses(&self, commit: &str) -> BTreeMap<String, String> {
        let host = self.host();
        let own = host.statuses.iter().filter(|((of, _), _)| of == commit);
        own.map(|((_, context), state)| (context.clone(), state.replace("failed", "failure"))).collect()
    }

    async fn approve(&self, pull: i64) {
        self.host().edit(pull, |pull| pull.approved = Some(pull.commit.clone()));
    }

    async fn merge(&self, pull: i64) {
        self.host().merge(pull);
    }

    async fn close(&self, pull: i64) {
        self.host().edit(pull, |pull| pull.is_open = false);
    }

    async fn hook_count(&self) -> usize {
        self.host().hooks.len()
    }
}
