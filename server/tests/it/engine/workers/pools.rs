//! Who may use a pool, and what its token opens.

use super::*;

#[tokio::test]
async fn a_run_goes_to_a_worker_of_its_pool_and_no_other() {
    let scene = Scene::start(TWO_RESOURCES).await;
    scene.as_admin("pool add edge --environment test").await.ok();
    assert_says(&scene.refusal("workspace update app --pool edge").await, &["not open to payments in production"]);
    assert_says(&scene.refusal("workspace update app --pool egde").await, &["egde", "pool list"]);
    assert_says(&scene.as_admin("pool update edge --service paymnets").await.stderr, &["paymnets"]);
    scene.as_admin("pool update edge --service payments --environment production").await.ok();
    assert_eq!(scene.cli("workspace update app --pool edge").await.ok().json()["pool"], "edge");
    for in_the_way in ["pool delete edge", "pool update edge --environment test"] {
        assert_says(&scene.as_admin(in_the_way).await.stderr, &["the workspace app uses the pool edge"]);
    }

    let id = scene.in_background("apply app").await;
    assert_eq!(scene.show(&id).await["waiting"]["reason"], "no_worker");
    let browser = scene.developer.browser().await;
    for page in ["/queue".to_owned(), format!("/runs/{id}")] {
        browser.get(&page).await.shows(200, "the pool edge has none");
    }

    let token = scene.pool_token("edge").await;
    assert_eq!(scene.server.with_token("worker", &token).get("/api/v1/workspaces").await.status, 401);
    for (token, complaint) in [(&token, "is for the pool edge"), (&scene.developer.token, "is not that of a pool")] {
        let mut refused = spawn_worker(scene.server.dir(), &scene.server.url, token, "--pool default");
        refused.until_it_ends(1).await;
        assert_says(&refused.log(), &[complaint]);
    }

    let mut worker = spawn_worker(scene.server.dir(), &scene.server.url, &token, "--name rack-4");
    assert_eq!(scene.until_status(&id, "needs_confirmation").await["changes"], changes(2, 0, 0));
    scene.run(&format!("run confirm {id}"), 0, "applied").await;
    assert_says(&scene.log_of(&id).await, &["terraform_data.a: Creation complete"]);
    assert_eq!(scene.cli("output app size").await.json()["value"], "small");
    assert_eq!(scene.trail(&id).await.iter().filter(|action| *action == "run.assigned").count(), 2);
    browser.get("/queue").await.shows(200, "rack-4");

    let token_id = text(&scene.as_admin("pool tokens edge").await.ok().json()[0]["id"]);
    scene.as_admin(&format!("pool revoke edge {token_id}")).await.ok();
    scene.in_background("plan app").await;
    worker.until_it_ends(1).await;
    assert!(worker.log().contains("was revoked") && !(worker.log() + &scene.server.log()).contains(&token));
}

#[tokio::test]
async fn a_ticket_opens_one_phase_of_one_run_once() {
    let scene = Scene::remote(TWO_RESOURCES, "lease = '8s'\ncancel_grace = '1s'").await;
    scene.add_workspace("other", "").await;
    scene.cli("var set app size own-secret --sensitive").await.ok();
    scene.cli("var set other size foreign-secret --sensitive").await.ok();
    let id = scene.in_background("apply app").await;
    let call = async |secret: &str, call: &str, body: Value| {
        scene.server.with_token("worker", secret).post(&format!("/api/v1/worker/{call}"), body).await
    };
    let poll = json!({
        "version": env!("CARGO_PKG_VERSION"), "id": "one", "name": "one", "kind": "remote", "slots": 1,
        "wants_a_run": true, "is_draining": false, "starting": [], "waits": false,
    });
    let token = scene.pool_token("default").await;
    let ticket = text(&call(&token, "poll", poll.clone()).await.ok()["offer"]["ticket"]);
    assert_eq!(call(&token, "poll", poll.clone()).await.ok()["offer"], Value::Null);
    assert_eq!(call(&ticket, "poll", poll.clone()).await.status, 401);

    let [key, second_key] = ["a", "b"].map(|letter| format!("lhclaim_{}", letter.repeat(40)));
    for (key, run) in [(&key, json!(id)), (&key, json!(id)), (&second_key, Value::Null)] {
        assert_eq!(call(&ticket, "begin", json!({ "key": key })).await.ok()["run"], run);
    }
    let machine = json!({ "url": scene.server.url, "engines": [] });
    for stranger in [&token, &ticket, &second_key] {
        assert_eq!(call(stranger, "work", machine.clone()).await.status, 401);
    }
    let work = call(&key, "work", machine.clone()).await;
    assert!(!work.shows(200, "own-secret").text.contains("foreign-secret") && !work.text.contains(&key));
    let state = json!({ "version": 4, "serial": 1, "lineage": "a", "resources": [] });
    assert_eq!(
        [call(&key, "state", state.clone()).await.status, call(&key, "take-over", state).await.status],
        [409, 403]
    );

    let reports = |first: u8, logs: &[&str]| json!({ "first": first, "reports": logs.iter().map(|it| json!({ "Log": it })).collect::<Vec<_>>() });
    for batch in [reports(0, &["a\n"]), reports(0, &["a\n", "b\n"]), reports(1, &["b\n"])] {
        call(&key, "reports", batch).await.ok();
    }
    assert_eq!(scene.log_of(&id).await, "a\nb\n");
    call(&key, "end", json!("Unknown")).await.ok();
    assert_eq!(scene.show(&id).await["status"], "queued");
    assert_eq!(call(&key, "work", machine.clone()).await.status, 409);

    // A worker that ignores a cancel gets no more secrets, and no more time.
    let ticket = text(&call(&token, "poll", poll).await.ok()["offer"]["ticket"]);
    call(&ticket, "begin", json!({ "key": second_key })).await.ok();
    scene.developer.post(&format!("/api/v1/runs/{id}/cancel"), json!({})).await.ok();
    assert_eq!(call(&second_key, "work", machine).await.ok(), json!({ "Stopped": "Canceled" }));
    let renew = || async {
        call(&second_key, "renew", json!({ "secrets_known": 0, "is_stopping": true })).await.ok();
        (scene.show(&id).await["status"] == "canceled").then_some(())
    };
    eventually("the end of the lease", renew).await;
}
