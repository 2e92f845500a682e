//! Rate limits, outages, and a GitHub App.

use std::process::Command;

use super::*;

#[tokio::test]
async fn a_rate_limit_is_waited_out_and_a_failed_report_changes_no_run() {
    for dialect in [Dialect::GitHub, Dialect::GitLab] {
        let team = Team::on(FakeForge::start(dialect).await, "").await;
        team.forge.host().is_limited = true;
        let (pull, commit) = team.propose("grow", B, &resource("second")).await;
        eventually("the refusal", || async {
            team.get("repositories").await[0]["error"].as_str().map(|error| assert_says(error, &["limits the rate"]))
        })
        .await;
        team.forge.comment(pull, "author", "Anyone there?").await;
        team.app.pass(Period::minutes(5)).await;
        assert_eq!(team.forge.host().limited_calls, 1);

        team.forge.host().is_limited = false;
        team.forge.host().is_read_only = true;
        team.app.pass(Period::minutes(6)).await;
        team.settled("b", 1, "planned").await;
        team.app.jobs_idle().await;
        assert_says(&text(&team.get("pull-requests").await[0]["report_error"]), &["500"]);

        team.forge.host().is_read_only = false;
        team.app.pass(Period::minutes(2)).await;
        team.until_description_says(pull, "1 to add").await;
        team.until_status(&commit, "success").await;
    }
}

#[tokio::test]
async fn a_github_app_works_with_tokens_for_the_one_repository() {
    let (folder, forge) = (tempfile::tempdir().unwrap(), FakeForge::start(Dialect::GitHub).await);
    let openssl = |line: &str| {
        String::from_utf8(Command::new("openssl").args(line.split(' ')).current_dir(&folder).output().unwrap().stdout)
            .unwrap()
    };
    openssl("genrsa -traditional -out app.pem 2048");
    forge.host().app_key = Some(openssl("rsa -in app.pem -pubout"));
    let team = Team::on(
        forge,
        &format!("app_id = 42\nprivate_key_file = '{}/app.pem'\nsame_names = true\n", folder.path().display()),
    )
    .await;
    team.app.user("author", &["payments"]).await;
    let (pull, _) = team.propose("grow", B, &resource("second")).await;
    team.until_description_says(pull, "1 to add").await;
    team.command(pull, "author", "lockhouse plan", "started for").await;
    assert_eq!(team.settled("b", 2, "planned").await["author"], "author");
}

#[tokio::test]
async fn closing_a_pull_request_that_was_applied_offers_to_undo_it() {
    let team = Team::on(FakeForge::start(Dialect::GitHub).await, "").await;
    team.ok("workspace update b --apply-before-merge on --on-push apply").await;
    let (pull, commit) = team.propose("grow", B, &resource("second")).await;
    team.settled("b", 1, "planned").await;
    team.forge.approve(pull).await;
    team.ok(&format!("pr apply {} --commit {commit}", text(&team.ok("pr list").await[0]["id"]))).await;
    team.settled("b", 2, "applied").await;
    team.forge.close(pull).await;
    let undo = team.settled("b", 3, "needs_confirmation").await;
    team.run(&format!("run confirm {}", text(&undo["id"])), "applied").await;
}

#[tokio::test]
async fn a_merge_without_the_applied_change_takes_it_back() {
    let team = Team::on(FakeForge::start(Dialect::GitHub).await, "").await;
    team.ok("workspace update b --apply-before-merge on").await;
    let (pull, commit) = team.propose("grow", B, &resource("second")).await;
    team.settled("b", 1, "planned").await;
    team.forge.approve(pull).await;
    team.ok(&format!("pr apply {} --commit {commit}", text(&team.ok("pr list").await[0]["id"]))).await;
    team.settled("b", 2, "applied").await;
    team.push("grow", "README", "Nothing else.").await;
    team.forge.merge(pull).await;
    assert_eq!(team.settled("b", 3, "needs_confirmation").await["changes"]["change"], 1);
}

#[tokio::test]
async fn an_open_pull_request_is_planned_for_a_new_workspace_alone() {
    let team = Team::on(FakeForge::start(Dialect::GitHub).await, "").await;
    let (pull, _) = team.propose("grow", B, &resource("second")).await;
    team.settled("b", 1, "planned").await;
    team.ok(&format!("workspace create c --service payments --repo {} --dir envs/b", team.forge.repository_url()))
        .await;
    team.settled("c", 1, "planned").await;
    team.until_description_says(pull, "`c`").await;
    team.settled("b", 1, "planned").await;
}

#[tokio::test]
async fn a_description_with_a_gitlab_command_is_never_saved_again() {
    let team = Team::on(FakeForge::start(Dialect::GitLab).await, "").await;
    team.push("grow", B, &resource("second")).await;
    let pull = team.forge.open("grow", "Please.\n/approve").await;
    eventually("a comment", || async { team.forge.comments(pull).await.concat().contains("1 to add").then_some(()) })
        .await;
    assert_eq!(team.forge.description(pull).await, "Please.\n/approve");
}

#[tokio::test]
async fn a_token_that_is_not_lent_follows_only_what_the_workspace_can_read() {
    let forge = FakeForge::start(Dialect::GitHub).await;
    let scene = Scene::bare(&format!("{}lend_token = false", forge.config()), &[(B, &resource("first"))]).await;
    forge.push(&scene.repository, "main").await;
    let create = |repo: String| format!("workspace create b --service payments --repo {repo}");
    scene.refuses(&scene.owner, &create(forge.repository_url()), "could not be fetched").await;
    scene.ok(&create(forge.repository_url().replace("://", "://token-of-the-forge@"))).await;
}
