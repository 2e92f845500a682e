//! A fake of GitHub Enterprise Server's REST API and webhooks, built from GitHub's API description and documentation.

use axum::response::{IntoResponse, Response};
use hmac::{Hmac, KeyInit, Mac};
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use lockhouse_domain::{Time, random_word};
use reqwest::RequestBuilder;
use serde_json::{Value, json};
use sha2::Sha256;

use super::{
    author_of,
    fake::{Comment, Event, Host, Pull, Request, TOKEN, account_id, now, reply},
    is_fork,
};
use crate::harness::text;

pub(super) const LONGEST_TEXT: usize = 65_536;

fn stamp(at: Time) -> String {
    at.timestamp().strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
}

fn user(login: &str) -> Value {
    json!({ "id": account_id(login), "login": login })
}

/// A list has the short form, with no word on whether it can be merged.
fn pull(host: &Host, it: &Pull, is_whole: bool) -> Value {
    let mut pull = json!({
        "number": it.number,
        "title": it.branch,
        "html_url": format!("{}/{}/pull/{}", host.url, host.path(), it.number),
        "user": user(author_of(&it.branch)),
        "state": if it.is_open { "open" } else { "closed" },
        "draft": false,
        "body": Some(&it.description).filter(|text| !text.is_empty()),
        "head": { "sha": it.commit, "ref": it.branch, "repo": { "id": if is_fork(&it.branch) { 2 } else { 1 } } },
        "base": { "ref": "main", "repo": { "id": 1 } },
        // While it is open, this is the commit of a trial merge.
        "merge_commit_sha": it.merged_as.clone().unwrap_or_else(|| "f".repeat(40)),
        "merged_at": it.merged_as.as_ref().map(|_| stamp(it.changed_at)),
        "updated_at": stamp(it.changed_at),
    });
    if is_whole {
        (pull["merged"], pull["mergeable"]) = (json!(it.merged_as.is_some()), json!(it.is_open.then_some(true)));
    }
    pull
}

fn comment(id: usize, it: &Comment) -> Value {
    json!({ "id": id, "user": user(it.author), "body": it.text, "created_at": stamp(it.created_at), "updated_at": stamp(it.changed_at) })
}

fn list(request: &Request, all: Vec<Value>) -> Response {
    let (page, next) = request.page_of(all);
    let link = next.map(|next| [("link", format!("<{}?page={next}>; rel=\"next\"", request.uri.path()))]);
    (link, reply(200, page)).into_response()
}

fn refusal(status: u16, message: &str) -> Response {
    reply(status, json!({ "message": message }))
}

/// An app proves itself with a token that it signed, which ends within ten minutes.
fn is_the_app(host: &Host, token: &str) -> bool {
    let Some(key) = &host.app_key else { return false };
    let claims = jsonwebtoken::decode::<Value>(
        token,
        &DecodingKey::from_rsa_pem(key.as_bytes()).unwrap(),
        &Validation::new(Algorithm::RS256),
    );
    let seconds = now().as_millis() / 1_000;
    claims.is_ok_and(|it| {
        it.claims["iss"] == "42"
            && it.claims["iat"].as_i64() <= Some(seconds)
            && it.claims["exp"].as_i64() <= Some(seconds + 600)
    })
}

pub(super) fn answer(host: &mut Host, request: &Request) -> Response {
    let path = request.uri.path().trim_start_matches("/api/v3/").replace(&format!("repos/{}", host.path()), "repo");
    let (parts, body): (Vec<_>, _) = (path.split('/').collect(), &request.body);
    let number = |text: &str| text.parse::<i64>().unwrap();
    let is_longer = |key: &str, most: usize| body[key].as_str().is_some_and(|text| text.chars().count() > most);
    match (request.method.as_str(), &parts[..]) {
        _ if host.is_limited => {
            let headers = [
                ("x-ratelimit-remaining", "0".to_owned()),
                ("x-ratelimit-reset", (now().as_millis() / 1_000 + 600).to_string()),
            ];
            (headers, refusal(403, "API rate limit exceeded")).into_response()
        }
        ("GET", ["repo", "installation"]) if is_the_app(host, &request.token) => reply(200, json!({ "id": 7 })),
        ("POST", ["app", "installations", "7", "access_tokens"])
            if is_the_app(host, &request.token) && body["repositories"] == json!(["infra"]) =>
        {
            reply(201, json!({ "token": TOKEN }))
        }
        ("GET", ["users", login]) if account_id(login).is_some() => reply(200, user(login)),
        _ if request.token != TOKEN => refusal(401, "Bad credentials"),
        _ if is_longer("body", LONGEST_TEXT) || is_longer("description", 140) || is_longer("context", 255) => {
            refusal(422, "Validation Failed")
        }
        ("GET", ["repo", "pulls"]) => {
            list(request, host.pulls.iter().rev().filter(|it| it.is_open).map(|it| pull(host, it, false)).collect())
        }
        ("GET", ["repo", "pulls", at]) => reply(200, pull(host, &host.pulls[number(at) as usize - 1], true)),
        ("GET", ["repo"]) => reply(200, json!({ "allow_merge_commit": true })),
        ("POST", ["repo", "pulls"]) if body["base"] == "main" && body["title"].is_string() => {
            let number = host.open(&text(&body["head"]), &text(&body["body"]));
            reply(201, pull(host, &host.pulls[number as usize - 1], true))
        }
        ("PUT", ["repo", "pulls", at, "merge"]) if body["sha"] != host.pull(number(at)).commit => {
            refusal(409, "Head branch was modified.")
        }
        ("PUT", ["repo", "pulls", at, "merge"]) => {
            host.merge(number(at));
            reply(200, json!({ "merged": true }))
        }
        ("PATCH", ["repo", "pulls", at]) if body["state"] == "closed" => {
            host.edit(number(at), |it| it.is_open = false);
            reply(200, json!({ "number": number(at) }))
        }
        ("PATCH", ["repo", "pulls", at]) => {
            host.edit(number(at), |it| it.description = text(&body["body"]));
            reply(200, json!({ "number": number(at) }))
        }
        ("GET", ["repo", "pulls", at, "reviews"]) => {
            let review = |who, association, commit: &str| json!({ "user": user(who), "state": "APPROVED", "author_association": association, "commit_id": commit });
            let it = host.pull(number(at));
            // Anyone who can see a pull request can approve it.
            list(
                request,
                [review("stranger", "NONE", &it.commit), review("stranger", "MEMBER", &it.commit)]
                    .into_iter()
                    .chain(it.approved.iter().map(|commit| review("maintainer", "MEMBER", commit)))
                    .collect(),
            )
        }
        ("GET", ["repo", "collaborators", login, "permission"]) => {
            reply(200, json!({ "permission": if *login == "stranger" { "read" } else { "write" } }))
        }
        ("GET", ["repo", "issues", at, "comments"]) => list(
            request,
            (1..).zip(&host.comments).filter(|(_, it)| it.pull == number(at)).map(|(id, it)| comment(id, it)).collect(),
        ),
        ("POST", ["repo", "issues", at, "comments"]) => {
            reply(201, json!({ "id": host.add_comment(number(at), "bot", text(&body["body"])) }))
        }
        ("PATCH", ["repo", "issues", "comments", id]) => {
            let it = &mut host.comments[number(id) as usize - 1];
            (it.text, it.changed_at) = (text(&body["body"]), now());
            reply(200, comment(number(id) as usize, it))
        }
        ("POST", ["repo", "statuses", commit])
            if ["error", "failure", "pending", "success"].contains(&text(&body["state"]).as_str()) =>
        {
            host.statuses.insert((commit.to_string(), text(&body["context"])), text(&body["state"]));
            reply(201, body.clone())
        }
        ("GET", ["repo", "hooks"]) => list(
            request,
            host.hooks.iter().map(|(id, (url, _))| json!({ "id": id, "config": { "url": url } })).collect(),
        ),
        ("POST", ["repo", "hooks"])
            if body["events"] == json!(["push", "pull_request", "issue_comment"])
                && body["config"]["content_type"] == "json" =>
        {
            host.add_hook(&body["config"]["url"], &body["config"]["secret"]);
            reply(201, json!({}))
        }
        ("DELETE", ["repo", "hooks", id]) if host.hooks.remove(&(number(id) as usize)).is_some() => {
            reply(204, Value::Null)
        }
        _ => refusal(404, "Not Found"),
    }
}

pub(super) fn delivery(request: RequestBuilder, event: &Event, secret: &str) -> RequestBuilder {
    let (name, body) = match event {
        Event::Push => ("push", json!({ "ref": "refs/heads/main" })),
        Event::Pull(number) => ("pull_request", json!({ "number": number })),
        Event::Comment(number) => ("issue_comment", json!({ "action": "created", "issue": { "number": number } })),
    };
    let digest = Hmac::<Sha256>::new_from_slice(secret.as_bytes())
        .unwrap()
        .chain_update(body.to_string())
        .finalize()
        .into_bytes();
    let request = request.header("x-github-event", name).header("x-github-delivery", random_word(16));
    request.header("x-hub-signature-256", format!("sha256={}", hex::encode(digest))).body(body.to_string())
}
