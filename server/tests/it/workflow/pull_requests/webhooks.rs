//! Webhooks that are repeated, late, unsigned or lost.

use super::*;
use crate::harness::{Reply, client};

on_every_forge!(each_commit_gets_one_run_whatever_becomes_of_the_webhooks);

async fn deliver(team: &Team<impl Forge>, call: &Call) -> u16 {
    let request = client().build().unwrap().post(format!("{}{}", team.app.url, call.uri));
    Reply::of(request.headers(call.headers.clone()).body(call.body.clone())).await.status
}

async fn each_commit_gets_one_run_whatever_becomes_of_the_webhooks(mut team: Team<impl Forge>) {
    team.relay.lock().state = None;
    team.app.jobs_idle().await;
    let calls = || team.relay.lock().calls.clone();
    let (pull, first) = team.propose("grow", B, &resource("second")).await;
    // More than a page of others, which touch nothing.
    for branch in ["one", "two"] {
        team.propose(branch, "README", branch).await;
    }
    let call = eventually("a webhook", || async { calls().pop() }).await;
    team.app.jobs_idle().await;
    let earlier = team.runs("b").await.len();

    let proofs = ["x-hub-signature-256", "x-gitea-signature", "x-gitlab-token"];
    let (mut unsigned, mut forged) = (call.clone(), call);
    for name in proofs {
        unsigned.headers.remove(name);
        forged.headers.insert(name, "sha256=00".parse().unwrap());
    }
    assert_eq!([deliver(&team, &unsigned).await, deliver(&team, &forged).await], [401; 2]);
    team.app.jobs_idle().await;
    assert_eq!((earlier, team.runs("b").await.len()), (0, 0));

    let held_back = calls();
    for call in held_back.iter().rev().chain(&held_back) {
        assert_eq!(deliver(&team, call).await, 200);
    }
    team.app.jobs_idle().await;
    assert_eq!(team.settled("b", 1, "planned").await["commit"]["sha"], first);

    // Lost: the next poll finds the commit. Late: the first commit's webhooks do not bring it back.
    let second = team.push("grow", B, &resource("third")).await;
    let polled = || async {
        team.app.pass(Period::minutes(6)).await;
        (team.get("pull-requests").await[0]["commit"] == second).then_some(())
    };
    eventually("a poll", polled).await;
    team.settled("b", 2, "planned").await;
    for call in &calls() {
        deliver(&team, call).await;
    }
    team.app.jobs_idle().await;
    assert_eq!(team.settled("b", 2, "planned").await["commit"]["sha"], second);

    team.scene.app.stop().await;
    team.forge.merge(pull).await;
    team.scene.app.restart().await;
    team.settled("b", 3, "needs_confirmation").await;
    let all = team.relay.lock().calls.clone();
    for call in &all {
        deliver(&team, call).await;
    }
    team.app.pass(Period::minutes(6)).await;
    team.settled("b", 3, "needs_confirmation").await;
    assert_eq!((team.runs("a").await.len(), team.forge.hook_count().await), (0, 1));

    team.ok("workspace delete a").await;
    team.ok(&format!("run discard {}", text(&team.runs("b").await[0]["id"]))).await;
    team.ok("workspace delete b").await;
    team.app.pass(Period::minutes(6)).await;
    assert_eq!(team.forge.hook_count().await, 0);
}
