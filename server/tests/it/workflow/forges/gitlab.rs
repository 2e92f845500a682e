//! A fake of GitLab's REST API and webhooks, built from GitLab's documentation.

use axum::response::{IntoResponse, Response};
use reqwest::RequestBuilder;
use serde_json::{Value, json};

use super::{
    author_of,
    fake::{Event, Host, Pull, Request, TOKEN, account_id, now, reply},
    is_fork,
};
use crate::harness::text;

pub(super) const LONGEST_TEXT: usize = 1_000_000;

fn user(login: &str) -> Value {
    json!({ "id": account_id(login), "username": login })
}

fn merge_request(host: &Host, it: &Pull) -> Value {
    json!({
        "id": 1_000 + it.number,
        "iid": it.number,
        "title": it.branch,
        "web_url": format!("{}/{}/-/merge_requests/{}", host.url, host.path(), it.number),
        "author": user(author_of(&it.branch)),
        "state": if it.is_open { "opened" } else if it.merged_as.is_some() { "merged" } else { "closed" },
        "draft": false,
        "description": it.description,
        "sha": it.commit,
        "source_branch": it.branch,
        "target_branch": "main",
        "source_project_id": if is_fork(&it.branch) { 2 } else { 1 },
        "target_project_id": 1,
        "merge_commit_sha": it.merged_as,
        "squash_commit_sha": null,
        "has_conflicts": false,
        "detailed_merge_status": if it.is_open { "mergeable" } else { "not_open" },
        "updated_at": it.changed_at,
    })
}

fn list(request: &Request, all: Vec<Value>) -> Response {
    let (page, next) = request.page_of(all);
    ([("x-next-page", next.map(|next| next.to_string()).unwrap_or_default())], reply(200, page)).into_response()
}

fn refusal(status: u16, message: &str) -> Response {
    reply(status, json!({ "message": message }))
}

pub(super) fn answer(host: &mut Host, request: &Request) -> Response {
    let path = request
        .uri
        .path()
        .trim_start_matches("/api/v4/")
        .replace(&format!("projects/{}", host.path().replace('/', "%2F")), "project");
    let (parts, body): (Vec<_>, _) = (path.split('/').collect(), &request.body);
    let number = |text: &str| text.parse::<i64>().unwrap();
    let is_longer = |key: &str, most: usize| body[key].as_str().is_some_and(|text| text.chars().count() > most);
    match (request.method.as_str(), &parts[..]) {
        _ if host.is_limited => (
            axum::http::StatusCode::TOO_MANY_REQUESTS,
            [("retry-after", "600"), ("ratelimit-remaining", "0")],
            "Retry later",
        )
            .into_response(),
        _ if request.token != TOKEN => refusal(401, "401 Unauthorized"),
        _ if is_longer("body", LONGEST_TEXT) || is_longer("description", LONGEST_TEXT) => refusal(400, "is too long"),
        ("GET", ["users"]) => list(
            request,
            request
                .query("username")
                .iter()
                .filter(|login| account_id(login).is_some())
                .map(|login| user(login))
                .collect(),
        ),
        ("GET", ["project", "merge_requests"]) => {
            list(request, host.pulls.iter().rev().filter(|it| it.is_open).map(|it| merge_request(host, it)).collect())
        }
        ("GET", ["project", "merge_requests", at]) => {
            reply(200, merge_request(host, &host.pulls[number(at) as usize - 1]))
        }
        ("POST", ["project", "merge_requests"]) if body["target_branch"] == "main" && body["title"].is_string() => {
            let number = host.open(&text(&body["source_branch"]), &text(&body["description"]));
            reply(201, merge_request(host, &host.pulls[number as usize - 1]))
        }
        ("PUT", ["project", "merge_requests", at, "merge"]) if body["sha"] != host.pull(number(at)).commit => {
            refusal(409, "SHA does not match HEAD of source branch")
        }
        ("PUT", ["project", "merge_requests", at, "merge"]) => {
            host.merge(number(at));
            reply(200, merge_request(host, &host.pulls[number(at) as usize - 1]))
        }
        ("PUT", ["project", "merge_requests", at]) if body["state_event"] == "close" => {
            host.edit(number(at), |it| it.is_open = false);
            reply(200, json!({ "iid": number(at) }))
        }
        ("PUT", ["project", "merge_requests", at]) => {
            host.edit(number(at), |it| it.description = text(&body["description"]));
            reply(200, json!({ "iid": number(at) }))
        }
        ("GET", ["project", "merge_requests", at, "approvals"]) => {
            let by: Vec<_> =
                host.pull(number(at)).approved.iter().map(|_| json!({ "user": user("maintainer") })).collect();
            // With no approval rule, it is approved from the start.
            reply(200, json!({ "approved": true, "approvals_left": 0, "approved_by": by }))
        }
        ("GET", ["project", "merge_requests", at, "notes"]) => {
            let own = (1..).zip(&host.comments).filter(|(_, it)| it.pull == number(at));
            let notes = own.map(|(id, it)| json!({ "id": id, "author": user(it.author), "body": it.text, "system": false, "created_at": it.created_at, "updated_at": it.changed_at }));
            list(request, notes.collect())
        }
        ("POST", ["project", "merge_requests", at, "notes"]) => {
            reply(201, json!({ "id": host.add_comment(number(at), "bot", text(&body["body"])) }))
        }
        ("PUT", ["project", "merge_requests", _, "notes", id]) => {
            let it = &mut host.comments[number(id) as usize - 1];
            (it.text, it.changed_at) = (text(&body["body"]), now());
            reply(200, json!({ "id": number(id) }))
        }
        ("POST", ["project", "statuses", _])
            if is_longer("description", 255)
                || !["pending", "running", "success", "failed"].contains(&text(&body["state"]).as_str()) =>
        {
            refusal(400, "400 Bad request")
        }
        ("POST", ["project", "statuses", commit]) => {
            match host.statuses.insert((commit.to_string(), text(&body["name"])), text(&body["state"])) {
                Some(before) if before == "pending" && body["state"] == before => {
                    refusal(400, "Cannot transition status via :enqueue from :pending")
                }
                _ => reply(201, body.clone()),
            }
        }
        ("GET", ["project", "hooks"]) => {
            list(request, host.hooks.iter().map(|(id, (url, _))| json!({ "id": id, "url": url })).collect())
        }
        ("POST", ["project", "hooks"])
            if ["push_events", "merge_requests_events", "note_events"].iter().all(|key| body[key] == true) =>
        {
            host.add_hook(&body["url"], &body["token"]);
            reply(201, json!({}))
        }
        ("DELETE", ["project", "hooks", id]) if host.hooks.remove(&(number(id) as usize)).is_some() => {
            reply(204, Value::Null)
        }
        _ => refusal(404, "404 Not found"),
    }
}

pub(super) fn delivery(request: RequestBuilder, event: &Event, secret: &str) -> RequestBuilder {
    let (name, body) = match event {
        Event::Push => ("Push Hook", json!({ "object_kind": "push" })),
        Event::Pull(number) => {
            ("Merge Request Hook", json!({ "object_kind": "merge_request", "object_attributes": { "iid": number } }))
        }
        Event::Comment(number) => ("Note Hook", json!({ "object_kind": "note", "merge_request": { "iid": number } })),
    };
    request.header("x-gitlab-event", name).header("x-gitlab-token", secret).body(body.to_string())
}
