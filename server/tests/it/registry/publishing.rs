//! From tags to versions.

use std::{fs, os::unix::fs::symlink};

use lockhouse_domain::Period;
use serde_json::{Value, json};

use super::{PLATFORM, by};
use crate::{
    harness::{Repository, TestApp, assert_says, closed_url, eventually, rig, text},
    workflow::forges::{Forge, Gitea},
};

const API: &str = "/api/v1/modules/platform/queue/aws";
const PAGE: &str = "/modules/platform/queue/aws";
const CODE: &str = "\u{feff}variable \"name\" {\r\n  type = string # any\r\n  description = \"<b>Its</b> name\"\r\n}\r\n\
    variable \"key\" {\r\n  default = \"hunter2\"\r\n  sensitive = true\r\n}\r\noutput \"url\" { value = 1 }\r\n";

fn problems(module: &Value) -> String {
    let all = module["problems"].as_array().unwrap().iter();
    all.map(|it| format!("{}: {}\n", text(&it["tag"]), text(&it["message"]))).collect()
}

#[tokio::test]
async fn good_tags_become_versions_that_never_change_and_bad_ones_are_explained() {
    let mut app = TestApp::start_with("[git]\npoll = true").await;
    app.service(PLATFORM).await;
    let (admin, owner, anyone) = (app.admin(), app.user("owner", &["platform"]).await, app.user("anyone", &[]).await);
    let readme = ("README.md", "# Queue\n<script>alert(1)</script>\n\n[run](javascript:alert(1))");
    let (repository, link) = (Repository::new(app.dir().join("queue"), &[readme]), app.dir().join("queue/host.tf"));
    let tag = |names: &[&str], files: &[(&str, &str)]| {
        repository.commit(files);
        names.iter().for_each(|name| drop(repository.git(&["tag", "--force", name])));
    };
    tag(&["v0.1.0"], &[]);
    tag(&["v0.2.0"], &[("main.tf", "module \"a\" { source = \"../a\" }")]);
    symlink("../../outside.tf", &link).unwrap();
    tag(&["v0.3.0"], &[("main.tf", CODE)]);
    fs::remove_file(link).unwrap();
    tag(&["v1.9.0", "1.9.0", "latest", "v1", "other/v3.0.0", "v1.9.0+build"], &[]);
    tag(&["1.10.0", "v2.0.0-beta"], &[("broken.tf", "\nvariable {{")]);

    let add = format!("module add platform/queue/aws --repo {}", repository.path());
    assert_says(&by(&app, &owner, &add).await.stderr, &["only an admin may name a repository by a local path"]);
    let module = by(&app, &admin, &add).await.ok().json();
    assert_eq!((&module["versions"], &module["latest"]), (&json!(["2.0.0-beta", "1.10.0", "1.9.0"]), &json!("1.10.0")));
    let expected = [
        "v0.1.0: the module's folder holds no .tf files",
        "v0.2.0: \"main.tf\" calls \"../a\", which is outside",
        "v0.3.0: \"host.tf\" is a symbolic link",
        "v1.9.0+build: ",
    ];
    assert_says(&problems(&module), &expected);
    assert_eq!(problems(&module).lines().count(), 4);
    assert_says(&by(&app, &admin, &add.replace("/queue/", "/QUEUE/")).await.stderr, &["exists already"]);

    let shown = anyone.get(API).await.ok()["shown"].clone();
    let name = json!({ "name": "name", "type": "string", "default": null, "required": true, "sensitive": false, "description": "<b>Its</b> name" });
    assert_eq!((&shown["inputs"][1], &shown["unread"]), (&name, &json!(["broken.tf line 2"])));
    let browser = anyone.browser().await;
    let page = browser.get(&format!("{PAGE}?version=1.9.0")).await;
    page.shows(200, "The latest is 1.10.0").shows(200, "&lt;script&gt;").shows(200, "name = var.name");
    assert!(!page.text.contains("hunter2") && !page.text.contains("javascript:"), "{}", page.text);
    browser.get("/search?q=QUEUE").await.shows(200, PAGE);

    // Nobody asks: the next look finds the new tag, and reports the one that has moved.
    tag(&["1.10.0", "v1.11.0"], &[("broken.tf", "")]);
    app.pass(Period::minutes(1)).await;
    let module = anyone.get(&format!("{API}?version=1.10.0")).await.ok();
    assert_eq!((&module["latest"], &module["shown"]), (&json!("1.11.0"), &shown));
    assert_says(&problems(&module), &[expected[0], "1.10.0: the tag has moved"]);
    tag(&["v0.1.0"], &[]);
    assert_eq!(by(&app, &owner, "module sync platform/queue/aws").await.ok().json()["published"], json!(["0.1.0"]));

    fs::rename(repository.path(), app.dir().join("moved")).unwrap();
    app.restart().await;
    app.jobs_idle().await;
    browser.get(PAGE).await.shows(200, "Published versions are still served");
    let download = anyone.get("/registry/modules/v1/Platform/queue/aws/1.10.0/download").await;
    let fetch = async || app.anonymous().request("GET", download.header("x-terraform-get")).send().await.unwrap();
    assert_eq!(lockhouse_domain::sha256_hex(&fetch().await.bytes().await.unwrap()), shown["sha256"]);
    app.pass(Period::minutes(16)).await;
    assert_eq!(fetch().await.status(), 403);
    for missing in ["queue/aws/9.9.9/download", "other/aws/versions", "queue/%00/versions"] {
        assert_eq!(anyone.get(&format!("/registry/modules/v1/platform/{missing}")).await.status, 404);
    }
    let moved = by(&app, &admin, "module update platform/queue/aws --repo ./moved").await.ok().json();
    assert_eq!((&moved["error"], moved["versions"].as_array().unwrap().len()), (&Value::Null, 5));

    let repo = closed_url().replace("://", "://hunter2@");
    let typed = [("service", "platform"), ("name", "typed-name"), ("system", "aws"), ("repo", &repo)];
    let refused = owner.browser().await.submit("/modules/new", &typed).await;
    assert!(!refused.shows(422, "could not be fetched").shows(422, "typed-name").text.contains("hunter2"));
    owner.delete(API).await.ok();
    assert_eq!(anyone.get("/api/v1/modules").await.ok(), json!([]));
    let trail = admin.get("/api/v1/audit?subject=platform/queue/aws").await.text;
    assert_says(&trail, &["module.added", "module.published", "module.synced", "module.updated", "module.removed"]);
}

#[tokio::test]
async fn a_tag_pushed_to_a_forge_is_published_at_once() {
    let forge = Gitea::start().await;
    let app = TestApp::start_with(&format!("[git]\npoll_interval = '1d'\n{}", forge.config())).await;
    app.service(PLATFORM).await;
    let (owner, repo) = (app.user("owner", &["platform"]).await, forge.repository_url());
    let repository = Repository::new(app.dir().join("queue"), &[("main.tf", "")]);
    forge.push(&repository, "main").await;
    by(&app, &owner, &format!("workspace create example --service platform --repo {repo}")).await.ok();
    assert_eq!(
        by(&app, &owner, &format!("module add platform/queue/aws --repo {repo}")).await.ok().json()["versions"],
        json!([])
    );
    app.jobs_idle().await;
    let remote = repo.replace("://", &format!("://bot:{}@", rig("LOCKHOUSE_TEST_GITEA_TOKEN")));
    repository.git(&["push", "--quiet", &remote, "HEAD:refs/tags/v1.0.0"]);
    eventually("the version", || async { (owner.get(API).await.ok()["latest"] == "1.0.0").then_some(()) }).await;
}
