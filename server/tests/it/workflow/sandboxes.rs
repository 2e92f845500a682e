//! Sandboxes that make a real PostgreSQL role, and take it with them.

use super::*;
use crate::notices::slack::Slack;

async fn exists(role: &str) -> bool {
    in_postgres(format!("SELECT 1 FROM pg_roles WHERE rolname = '{role}'")).await == 1
}

async fn until_phase(scene: &Scene, name: &str, phase: &str) {
    eventually(phase, || async {
        (scene.get(&format!("workspaces/{name}")).await["sandbox"]["phase"] == phase).then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_sandbox_expires_and_removes_its_role_across_a_restart() {
    let (role, slack) = (format!("s{}", random_word(8)), Slack::start().await);
    let mut scene = Scene::start(&slack.webhook("all", "events = ['sandbox']"), &resource("first")).await;
    scene.repository.git(&["checkout", "--quiet", "-b", "try"]);
    scene.repository.commit(&[("main.tf", &postgres_role(&role))]);
    scene.repository.git(&["checkout", "--quiet", "main"]);
    scene.as_admin("workspace update app --require-other-confirmer").await;
    scene.ok("var set app PGUSER of-production --env").await;

    let name = text(&scene.ok("sandbox create app --branch try --ttl 2h --grace 2h").await["name"]);
    assert_eq!(scene.ok(&format!("var list {name}")).await, json!([]));
    scene.run(&format!("apply {name} --yes"), "applied").await;
    assert!(exists(&role).await);
    let colleague = scene.app.user("colleague", &["payments"]).await;
    scene.refuses(&colleague, &format!("apply {name}"), "is the sandbox of owner").await;
    scene.repository.git(&["branch", "--delete", "--force", "try"]);

    scene.app.pass(Period::minutes(61)).await;
    scene.ok(&format!("output {name}")).await;
    scene.app.pass(Period::hours(1)).await;
    for line in ["plan", "apply", "output", "state pull", "state list"] {
        scene.refuses(&scene.owner, &format!("{line} {name}"), "has expired").await;
    }
    scene.app.pass(Period::hours(1)).await;
    assert!(exists(&role).await);

    scene.app.stop().await;
    scene.app.clock.advance(Period::hours(1));
    scene.app.restart().await;
    until_phase(&scene, &name, "destroyed").await;
    assert!(!exists(&role).await);
    scene.app.jobs_idle().await;
    let told = json!(slack.messages()).to_string();
    assert_says(&told, &["is about to expire", "has expired", "is about to destroy itself", "is destroyed"]);
    assert_eq!(slack.messages().len(), 4, "{told}");
}

#[tokio::test]
async fn a_clean_up_that_fails_is_alerted_and_retried_with_the_uploaded_code() {
    let (role, slack) = (format!("s{}", random_word(8)), Slack::start().await);
    let scene = Scene::start(&slack.webhook("all", "events = ['sandbox.stuck']"), &resource("first")).await;
    in_postgres(format!("CREATE ROLE {role}_maker LOGIN SUPERUSER")).await;
    scene.ok("workspace update app --environment test").await;
    scene.ok(&format!("var set app PGUSER {role}_maker --env")).await;
    scene.ok("sandbox create app --name mine --ttl 1h --grace 1h").await;
    scene.write("work-copy/main.tf", &postgres_role(&role));
    scene.write("work-copy/broken.tf", "{{");
    scene.write("work-copy/.terraformignore", "broken.tf\n");
    scene.refuses(&scene.owner, "apply app --upload work-copy", "applies only what is in Git").await;
    scene.run("apply mine --yes --upload work-copy", "applied").await;
    let colleague = scene.app.user("colleague", &["payments"]).await;
    scene.refuses(&colleague, "destroy mine --upload work-copy", "is the sandbox of owner").await;

    in_postgres(format!("ALTER ROLE {role}_maker NOLOGIN")).await;
    scene.app.pass(Period::hours(3)).await;
    until_phase(&scene, "mine", "stuck").await;
    scene.app.pass(Period::days(30)).await;
    scene.settled("mine", 3, "failed").await;
    scene.app.jobs_idle().await;
    assert_eq!(slack.messages().len(), 1);
    assert_says(&scene.as_admin("state pull mine").await.to_string(), &[&role]);

    in_postgres(format!("ALTER ROLE {role}_maker LOGIN")).await;
    scene.app.pass(Period::minutes(5)).await;
    until_phase(&scene, "mine", "destroyed").await;
    assert!(!exists(&role).await);
    scene.app.pass(Period::days(8)).await;
    assert_eq!(scene.as_admin("sandbox list").await, json!([]));
}

#[tokio::test]
async fn admins_cap_sandboxes_and_none_leaves_its_test_environment() {
    let scene = Scene::start("[sandboxes]\nmax_ttl = '1d'\nmax_per_person = 1", &resource("first")).await;
    scene.refuses(&scene.owner, "sandbox create app --environment production", "needs a test environment").await;
    scene.refuses(&scene.owner, "sandbox create app --ttl 2d", "at most 1d").await;
    scene.refuses(&scene.app.user("reader", &[]).await, "sandbox create app", "payments").await;
    scene.ok("sandbox create app --name mine").await;
    scene.refuses(&scene.owner, "sandbox create app", "at most 1 sandbox").await;
    scene.refuses(&scene.owner, "workspace update mine --environment production", "sandbox").await;
    scene.run("apply mine --yes", "applied").await;
    scene.refuses(&scene.owner, "workspace delete mine --force", "").await;

    scene.app.pass(Period::hours(25)).await;
    let destroy = scene.by(&scene.owner, "destroy mine --yes").await.json();
    scene
        .run(&format!("run confirm {} --code {}", text(&destroy["id"]), text(&destroy["destroy_code"])), "applied")
        .await;
    scene.ok("workspace delete mine").await;
    scene.ok("sandbox create app").await;
}

#[tokio::test]
async fn a_sandbox_takes_in_no_object_that_it_did_not_make() {
    let code =
        "resource \"random_id\" \"it\" { byte_length = 4 }\nimport {\n  to = random_id.it\n  id = \"mdDqFg\"\n}\n";
    let scene = Scene::start("", code).await;
    scene.run("apply app --yes", "applied").await;
    let name = text(&scene.ok("sandbox create app --branch main").await["name"]);
    let run = scene.run(&format!("apply {name} --yes"), "failed").await;
    assert_says(&text(&run["failure"]["next_step"]), &["Remove the `import` blocks"]);
    assert_eq!(scene.ok(&format!("state list {name}")).await, json!([]));
}
