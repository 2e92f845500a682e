//! The linter on pull requests.

use super::*;
use crate::workflow::forges::{Forge, Gitea};

#[tokio::test]
async fn a_pull_request_fails_only_for_what_it_brings() {
    let (dir, forge, namespace) = (tempfile::tempdir().unwrap(), Gitea::start().await, Namespace::new().await);
    let ours = Manifests(&namespace.name);
    // The route is another team's, and only the cluster has it.
    apply(&namespace, &(ours.rule("api", &["v1"]) + &ours.route("api", &[("v1", 100)]))).await.ok();
    let old_fault = ours.object("DestinationRule", "old", "host: example.org");
    let work = Repository::new(
        dir.path().join("work"),
        &[("k8s/rule.yaml", &ours.rule("api", &["v1"])), ("k8s/old.yaml", &old_fault)],
    );
    forge.push(&work, "main").await;
    let server = Process::start_with(&format!(
        "{}\n[[meshes]]\nname = 'prod'\nservice = 'platform'\nkubeconfig = '{}'\nlint = [{{ repo = '{}', dir = 'k8s' }}]",
        forge.config(),
        rig("LOCKHOUSE_TEST_KUBECONFIG"),
        forge.repository_url()
    ))
    .await;
    eventually("the webhook", || async { (forge.hook_count().await == 1).then_some(()) }).await;
    let push = async |files: &[(&str, &str)]| {
        let commit = work.commit(files);
        forge.push(&work, "change").await;
        commit
    };
    let verdict = async |commit: String| {
        eventually("a status", || async { forge.statuses(&commit).await.remove("lockhouse/mesh/prod") }).await
    };

    let commit = push(&[("elsewhere/broken.yaml", "{")]).await;
    let pull = forge.open("change", "").await;
    assert_eq!((verdict(commit).await, forge.comments(pull).await), ("success".to_owned(), vec![]));
    for (text, expected, words) in [
        (
            ours.rule("api", &["v2"]),
            "failure",
            &["1 new error", "error[subset-in-use]", "--> k8s/rule.yaml:6", "1 finding that the base branch has too"][..],
        ),
        ("spec: {{ .Values.spec }}".to_owned(), "failure", &["k8s/rule.yaml:1: this is an unrendered template"]),
        (ours.rule("api", &["v1", "v2"]), "success", &["0 new errors and 0 new warnings in 2 objects"]),
    ] {
        assert_eq!(verdict(push(&[("k8s/rule.yaml", &text)]).await).await, expected);
        let comments = forge.comments(pull).await;
        assert_eq!(comments.len(), 1);
        assert_says(&comments[0], words);
    }
    let twin = push(&[("k8s/a.yaml", &ours.object("DestinationRule", "api", "host: example.com"))]).await;
    assert_eq!(verdict(twin).await, "failure");
    assert_says(&forge.comments(pull).await[0], &["k8s/a.yaml:4 is not checked"]);
    assert_eq!(verdict(push(&[("k8s/a.yaml", "")]).await).await, "success");
    let admin = server.admin();
    let listed = eventually("the stored review", || async {
        Some(mesh(&server, &admin, "reviews --json").await.ok().json()).filter(|it| it[0]["failed"] == false)
    })
    .await;
    admin
        .browser()
        .await
        .get(&format!("/mesh/prod/reviews/{}", text(&listed[0]["id"])))
        .await
        .shows(200, "It brings no finding");
}
