//! Commands in comments: approving a fork, and applying before the merge.

use super::*;

on_every_forge!(a_fork_runs_only_the_commit_that_a_maintainer_named, an_apply_before_the_merge_locks_the_workspace);

async fn a_fork_runs_only_the_commit_that_a_maintainer_named(team: Team<impl Forge>) {
    team.app.user("reader", &[]).await;
    team.as_admin("forge link maintainer owner").await;
    let (pull, first) = team.propose("fork-fix", B, &resource("from-outside")).await;
    team.until_description_says(pull, &format!("lockhouse plan {first}")).await;
    team.until_status(&first, "pending").await;

    team.command(pull, "stranger", &format!("lockhouse plan {first}"), "linked to no Lockhouse account").await;
    team.as_admin("forge link stranger reader").await;
    team.command(pull, "stranger", &format!("lockhouse plan {first}"), "Nothing was done").await;
    team.command(pull, "maintainer", "lockhouse plan", "name the commit that you have read").await;
    assert!(team.runs("b").await.is_empty());
    team.command(pull, "maintainer", &format!("lockhouse plan {first}"), "started for").await;
    assert_eq!(team.settled("b", 1, "planned").await["author"], "owner");

    let second = team.push("fork-fix", B, &resource("slipped-in")).await;
    team.until_description_says(pull, &format!("lockhouse plan {second}")).await;
    team.command(pull, "maintainer", &format!("lockhouse plan {first}"), "the newest commit").await;
    assert_eq!((team.runs("b").await.len(), team.audited("pull_request.approved").await.len()), (1, 1));
    let id = text(&team.ok("pr list").await[0]["id"]);
    team.ok(&format!("pr plan {id} --commit {second}")).await;
    team.until_description_says(pull, "slipped-in").await;
}

async fn an_apply_before_the_merge_locks_the_workspace(team: Team<impl Forge>) {
    team.as_admin("forge link author owner").await;
    let (first, _) = team.propose("first", B, &resource("of-the-first")).await;
    let (second, _) = team.propose("second", "envs/b/more.tf", "output \"more\" { value = 1 }").await;
    team.settled("b", 2, "planned").await;
    team.command(first, "author", "lockhouse apply", "applied only after a merge").await;
    team.ok("workspace update b --apply-before-merge on").await;
    team.command(first, "author", "lockhouse apply", "is not approved").await;
    team.forge.approve(first).await;
    team.forge.approve(second).await;
    team.command(first, "maintainer", "lockhouse apply", "linked to no Lockhouse account").await;

    team.add_policy("no", "--level mandatory", "package main\ndeny contains \"not today\" if input.resource_changes")
        .await;
    team.command(first, "author", "lockhouse apply", "started for").await;
    assert_eq!(team.settled("b", 3, "failed").await["failure"]["class"], "policy");
    team.as_admin("policy delete no").await;
    team.command(first, "author", "lockhouse plan", "started for").await;
    team.settled("b", 4, "planned").await;
    team.command(first, "author", "lockhouse apply -p b", "started for").await;
    team.settled("b", 5, "applied").await;
    team.until_description_says(first, "locked to this pull request").await;

    team.command(second, "author", "lockhouse apply", "is locked by").await;
    let undoing = team.run("apply b --yes", "needs_confirmation").await;
    team.refuses(&team.owner, &format!("run confirm {}", text(&undoing["id"])), "is locked by").await;

    team.forge.merge(first).await;
    team.settled("b", 7, "no_changes").await;
    team.command(second, "author", "lockhouse apply", "is behind its base branch").await;
    team.forge.close(second).await;
    eventually("its end", || async {
        team.get("pull-requests").await.as_array().unwrap().iter().all(|it| it["state"] != "open").then_some(())
    })
    .await;
}
