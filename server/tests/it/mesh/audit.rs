//! The audit, under the chart's own account, and who sees what of it.

use super::{admission::Guarded, *};

#[tokio::test]
async fn findings_and_refusals_reach_the_service_that_owns_the_namespace() {
    let (guarded, unguarded) = (Guarded::start("").await, Namespace::new().await);
    let (theirs, dir) = (Manifests(&unguarded.name), guarded.dir.path());
    write(dir, "audit.toml", "rego = ['house.rego']\nrules.unknown-host = 'off'");
    let config = format!(
        "[[meshes]]\nname = 'prod'\nservice = 'platform'\nkubeconfig = '{0}/audit.kubeconfig'\npolicy = '{0}/audit.toml'",
        dir.display()
    );
    let server = Process::start_with(&config).await;
    server.service(PLATFORM).await;
    for id in [&guarded.namespace.name, &unguarded.name] {
        server.service(&format!("id = '{id}'\nowners = ['group:{id}']")).await;
    }
    let (operator, refused) =
        (server.user("operator", &["platform"]).await, server.user("refused", &[&guarded.namespace.name]).await);
    let developer = server.user("developer", &[&unguarded.name]).await;

    apply(&unguarded, &(theirs.rule("api", &["v1", "old"]) + &theirs.route("api", &[("v1", 75), ("v2", 25)])))
        .await
        .ok();
    unguarded.kubectl(&["create", "service", "clusterip", "api", "--tcp=80"]).await.ok();
    guarded.refuses(&guarded.ours().route("web", &[("v1", 100)]), &["missing-subset"]).await;
    let refusals = eventually("the refusal", || async {
        mesh(&server, &operator, "audit").await.ok();
        Some(mesh(&server, &refused, "refusals --json").await.ok().json()).filter(|it| it[0].is_object())
    })
    .await;
    assert_eq!(
        (refusals.as_array().unwrap().len(), &refusals[0]["user"], &refusals[0]["rules"]),
        (1, &json!("rig-admin"), &json!(["missing-subset"]))
    );
    assert_eq!(mesh(&server, &developer, "refusals --json").await.ok().json(), json!([]));
    assert_eq!(mesh(&server, &refused, "findings --json").await.ok().json(), json!([]));

    let found = mesh(&server, &developer, "findings --json").await;
    assert_eq!(
        (found.code, rules(&found.json())),
        (1, ["missing-subset", "empty-subset", "rego/house"].map(String::from).into())
    );
    assert_eq!(
        mesh(&server, &operator, &format!("findings --service {} --json", unguarded.name)).await.json(),
        found.json()
    );
    let show = format!("host {} --namespace {}", theirs.host("api"), unguarded.name);
    assert_says(&mesh(&server, &developer, &show).await.ok().stdout, &["75% v1, 25% v2 (missing)", "version=old"]);
    assert_says(&mesh(&server, &refused, &show).await.stderr, &["you may not"]);
    let browser = developer.browser().await;
    browser.open("/mesh").await.shows(200, "has no subset v2");
    let picture = browser.get(&format!("/mesh/prod/hosts/{}/{}", unguarded.name, theirs.host("api"))).await;
    picture.shows(200, "<svg role=\"group\"").shows(200, "missing: gets 503").shows(200, "subset, not in use");
    refused.browser().await.get("/mesh/prod").await.shows(200, "By rig-admin");

    unguarded.kubectl(&["delete", "virtualservice,destinationrule", "api"]).await.ok();
    mesh(&server, &operator, "audit").await.ok();
    assert_eq!(mesh(&server, &developer, "hosts --json").await.ok().json(), json!([]));

    // An audit that cannot finish leaves the last one standing, and says so.
    assert_says(&mesh(&server, &server.admin(), "findings --service misspelt").await.stderr, &["misspelt"]);
    write(dir, "audit.toml", "rego = 1");
    assert_says(&mesh(&server, &operator, "audit").await.stderr, &["audit.toml, line 1"]);
    assert_says(&mesh(&server, &developer, "findings").await.stderr, &["the last audit did not finish"]);
    guarded.end().await;
}
