//! A service's file, and an account's tokens.

use super::*;

const HEAD: &str = "id = 'search'\nowners = ['group:search']\n";

#[tokio::test]
async fn a_service_file() {
    type File = fn(usize) -> String;
    let scene = Scene::start("").await;
    let cases: [(usize, File, u16, &str); 9] = [
        (63, |n| HEAD.replacen("search", &"a".repeat(n), 1), 422, "up to 63 letters"),
        (500, |n| format!("{HEAD}description = '{}'", "é".repeat(n)), 422, "has 501 characters; the limit is 500"),
        (10, |n| format!("{HEAD}[access]\nquorum = {n}"), 422, "access.quorum: must be from 1 to 10"),
        (
            20,
            |n| format!("{HEAD}[access]\nmention = {:?}", numbered(n, |n| format!("{n}@example.com"))),
            422,
            "at most 20 can be mentioned",
        ),
        (
            100,
            |n| {
                let role = |n| format!("[[access.roles]]\nname = 'r{n}'\ntarget = 'lockhouse'\nrole = 'read'\n");
                format!("{HEAD}{}", numbered(n, role).concat())
            },
            422,
            "at most 100 roles",
        ),
        (256 * KIB, |n| padded(HEAD, n), 413, "the limit of 256 KiB"),
        // Owners are the requesters too, and still count once.
        (
            500,
            |n| format!("id = 'search'\nowners = {:?}", numbered(n, |n| format!("group:g{n}"))),
            422,
            "at most 500 users and groups",
        ),
        (
            500,
            |n| format!("{HEAD}readers = {:?}", numbered(n - 1, |n| format!("user:u{n}"))),
            422,
            "at most 500 users and groups",
        ),
        (
            500,
            |n| format!("{HEAD}[access]\nreviewers = {:?}", numbered(n - 1, |n| format!("user:u{n}"))),
            422,
            "at most 500 users and groups",
        ),
    ];
    for (most, file, status, words) in cases {
        scene.post("services", json!({ "toml": file(most + 1) })).await.shows(status, words);
        scene.post("services", json!({ "toml": file(most) })).await.ok();
    }
}

#[tokio::test]
async fn an_account_has_100_live_tokens() {
    let scene = Scene::start("").await;
    let create = async |number: usize| scene.post("tokens", json!({ "name": format!("t{number}") })).await;
    // The first is the one that makes these calls.
    for number in 2..=100 {
        create(number).await.ok();
    }
    create(101).await.shows(409, "you already have 100 tokens");
}
