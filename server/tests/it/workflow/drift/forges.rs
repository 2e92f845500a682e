//! Proposals as pull requests.

use super::*;
use crate::workflow::forges::{Dialect, FakeForge, Forge, Gitea};

async fn it_opens_updates_closes_and_merges(forge: impl Forge) {
    let prefix = format!("d{}_", random_word(8));
    let scene =
        Scene::bare(&forge.config(), &[("versions.tf", VERSIONS), ("main.tf", &TWO_ROLES.replace('@', &prefix))]).await;
    let roles = Roles { scene, prefix };
    forge.push(&roles.repository, "main").await;
    roles.ok(&format!("workspace create app --service payments --repo {}", forge.repository_url())).await;
    roles.point_at_postgres("app").await;
    roles.run("apply app --yes", "applied").await;
    let propose = async |statement: &str| {
        roles.by_hand(statement).await;
        let proposal = roles.ok("drift fix app --to code").await;
        (text(&proposal["id"]), text(&proposal["url"]).rsplit('/').next().unwrap().parse::<i64>().unwrap())
    };

    let (id, pull) = propose("ALTER ROLE @app CONNECTION LIMIT 9").await;
    assert_says(
        &forge.description(pull).await,
        &["`connection_limit` of `postgresql_role.app`", "`main.tf:3`", "**Verified.**", "0 to change"],
    );
    assert_eq!(propose("ALTER ROLE @batch LOGIN").await, (id, pull));
    assert_says(&forge.description(pull).await, &["`login` of `postgresql_role.batch`"]);
    roles.by_hand("ALTER ROLE @app CONNECTION LIMIT 5; ALTER ROLE @batch NOLOGIN").await;
    roles.exits(0, "drift check app").await;
    roles.at_rest().await;
    eventually("the close", || async { roles.for_people("pr list").await.contains(" closed ").then_some(()) }).await;

    let (id, _) = propose("ALTER ROLE @app CONNECTION LIMIT 7").await;
    roles.run(&format!("proposal merge {id}"), "no_changes").await;
    let (id, pull) = propose("ALTER ROLE @app CONNECTION LIMIT 8").await;
    forge.merge(pull).await;
    roles.until(&format!("proposals/{id}"), "status", "merged").await;
    roles.exits(0, "drift check app").await;
}

#[tokio::test]
async fn on_gitea() {
    it_opens_updates_closes_and_merges(Gitea::start().await).await;
}

#[tokio::test]
async fn on_github() {
    it_opens_updates_closes_and_merges(FakeForge::start(Dialect::GitHub).await).await;
}

#[tokio::test]
async fn on_gitlab() {
    it_opens_updates_closes_and_merges(FakeForge::start(Dialect::GitLab).await).await;
}

#[tokio::test]
async fn a_lent_token_merges_no_change_into_the_code_of_another_service() {
    let (forge, prefix) = (Gitea::start().await, format!("d{}_", random_word(8)));
    let files = [("versions.tf", VERSIONS), ("main.tf", &TWO_ROLES.replace('@', &prefix))];
    let roles = Roles { scene: Scene::bare(&forge.config(), &files).await, prefix };
    forge.push(&roles.repository, "main").await;
    roles.app.service("id = 'other'\nowners = ['user:neighbour']").await;
    let create = |name: &str, service: &str| {
        format!("workspace create {name} --service {service} --repo {}", forge.repository_url())
    };
    assert_eq!(roles.by(&roles.app.user("neighbour", &[]).await, &create("theirs", "other")).await.code, 0);
    roles.ok(&create("app", "payments")).await;
    roles.point_at_postgres("app").await;
    roles.run("apply app --yes", "applied").await;
    roles.by_hand("ALTER ROLE @app CONNECTION LIMIT 9").await;
    let proposal = roles.ok("drift fix app --to code").await;
    assert_eq!(proposal["also_changes"], json!(["theirs"]));
    roles
        .refuses(&roles.owner, &format!("proposal merge {}", text(&proposal["id"])), "theirs runs the same code")
        .await;
}
