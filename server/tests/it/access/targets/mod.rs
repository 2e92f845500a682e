//! What must hold on every kind of target, and each kind's own cases.

pub mod aws_iam;
pub mod config_connector;
pub mod gcp;
pub mod identity_center;
pub mod kubernetes;
pub mod moto;
pub mod postgres;

use async_trait::async_trait;
use lockhouse_domain::{Period, Time};

use super::*;
use crate::harness::Valve;

/// One target, as its own administrator sees it. The person in question is `developer`.
#[async_trait(?Send)]
pub trait World {
    /// The keys of its `[[targets]]` table, less the name and the allowed roles.
    fn keys(&self) -> String;
    /// The role on the target, and its scope.
    fn role(&self) -> (String, Option<String>);
    /// Lockhouse reaches the target through this.
    fn valve(&self) -> &Valve;
    async fn gives_access(&self) -> bool;
    /// The end times that Lockhouse has written, in order. `None` if the target cannot hold any.
    async fn ends(&self) -> Option<Vec<Time>>;
    /// Changes if the access is taken away, even for a moment.
    async fn continuity(&self) -> Value;
    async fn give_standing_access(&self);
    /// Takes away all the access, as a careless administrator would.
    async fn wipe(&self);
    async fn contents(&self) -> Value;
}

/// Each world is a target and a role of that name.
pub async fn stage(worlds: &[(&str, &dyn World)]) -> Scene {
    let (mut config, mut file) = (String::new(), "id = 'payments'\nowners = ['group:payments']\n[access]\nreviewers = ['group:payments-leads']\nenable_breakglass = true\n".to_owned());
    for (name, world) in worlds {
        let (role, scope) = world.role();
        config += &format!("[[targets]]\nname = {name:?}\nallowed_roles = [{role:?}]\n{}\n", world.keys());
        file += &format!(
            "[[access.roles]]\nname = {name:?}\ntarget = {name:?}\nrole = {role:?}\n{}",
            scope.map(|it| format!("scope = {it:?}\n")).unwrap_or_default()
        );
    }
    Scene::of(Namespace::missing(), &config, &file).await
}

const ROLE: &[&str] = &["it"];

async fn alone(world: &dyn World) -> Scene {
    stage(&[("it", world)]).await
}

async fn end_of(scene: &Scene, id: &str) -> Time {
    time(&show(&scene.developer, id).await["expires_at"])
}

/// To the second, which is all that some targets keep.
pub async fn assert_ends(world: &dyn World, expected: &[Time]) {
    let seconds = |times: &[Time]| times.iter().map(|time| time.as_millis() / 1_000).collect::<Vec<_>>();
    if let Some(ends) = world.ends().await {
        assert_eq!(seconds(&ends), seconds(expected), "on {}", world.keys());
    }
}

async fn until_in_force(scene: &Scene, id: &str) {
    until(&scene.developer, id, "the target to confirm", |request| request["grants"][0]["state"] == "in_force").await;
}

async fn approved(scene: &Scene) -> String {
    let id = ask(&scene.developer, ROLE, "1h").await;
    act(&scene.reviewer, &id, "approve").await.ok();
    id
}

/// Returns its cause.
async fn failing_grant(scene: &Scene) -> (String, String) {
    let id = approved(scene).await;
    let cause = text(&until_failing(&scene.developer, &id, 1).await["grants"][0]["failure"]["cause"]);
    (id, cause)
}

async fn a_grant_comes_with_approval_and_goes_at_expiry(world: &dyn World) {
    let (scene, before) = (alone(world).await, world.contents().await);
    assert!(!world.gives_access().await);
    let id = scene.active(ROLE, "1h").await;
    assert!(world.gives_access().await);
    assert_ends(world, &[end_of(&scene, &id).await]).await;
    assert!(!text(&show(&scene.developer, &id).await["usage"][0]["command"]).is_empty());
    assert_eq!(show(&scene.reviewer, &id).await["usage"], json!([]));

    // Comparisons with the target come and go, and find nothing to repair.
    scene.app.pass(Period::minutes(59)).await;
    assert!(
        world.gives_access().await
            && !trail(&scene.app.admin(), &id).await.contains(&"access.binding_missing".to_owned())
    );
    scene.app.pass(Period::minutes(1)).await;
    until_status(&scene.developer, &id, "expired").await;
    assert_eq!((world.gives_access().await, world.contents().await), (false, before));
}

async fn an_extension_moves_the_end_with_no_gap(world: &dyn World) {
    let scene = alone(world).await;
    let id = scene.active(ROLE, "1h").await;
    let (end, continuity) = (end_of(&scene, &id).await, world.continuity().await);
    extend(&scene.developer, &id, "30m").await.ok();
    until_in_force(&scene, &id).await;
    assert_ends(world, &[end + Period::minutes(30)]).await;
    scene.app.pass(Period::minutes(75)).await;
    assert_eq!((world.gives_access().await, world.continuity().await), (true, continuity));
    scene.app.pass(Period::minutes(15)).await;
    until_status(&scene.developer, &id, "expired").await;
    assert!(!world.gives_access().await);
}

async fn overlapping_grants_end_on_their_own(world: &dyn World) {
    let scene = alone(world).await;
    let (short, long) = (scene.active(ROLE, "1h").await, scene.active(ROLE, "2h").await);
    assert_eq!(time(&show(&scene.developer, &short).await["access_until"]), end_of(&scene, &long).await);
    scene.app.pass(Period::hours(1)).await;
    until_status(&scene.developer, &short, "expired").await;
    assert!(world.gives_access().await);
    assert_ends(world, &[end_of(&scene, &long).await]).await;

    // Back to back: the next is approved while the last is being removed.
    act(&scene.developer, &long, "release").await.ok();
    let next = scene.active(ROLE, "1h").await;
    until_status(&scene.developer, &long, "released").await;
    assert!(world.gives_access().await);
    act(&scene.reviewer, &next, "revoke").await.ok();
    until_status(&scene.developer, &next, "revoked").await;
    assert!(!world.gives_access().await);
}

async fn standing_access_outlives_a_grant(world: &dyn World) {
    world.give_standing_access().await;
    let (scene, before) = (alone(world).await, world.contents().await);
    let ids = [scene.active(ROLE, "1h").await, scene.active(ROLE, "2h").await];
    scene.app.pass(Period::hours(2)).await;
    for id in &ids {
        until_status(&scene.developer, id, "expired").await;
    }
    assert_eq!((world.gives_access().await, world.contents().await), (true, before));
}

async fn an_outage_loses_no_grant_extension_or_removal(world: &dyn World) {
    let (scene, admin) = (alone(world).await, "/api/v1/targets/it/test");
    assert_eq!(scene.app.admin().post(admin, json!({})).await.shows(200, "\"ok\":true").json()["ok"], true);
    world.valve().set_open(false);
    let (id, cause) = failing_grant(&scene).await;
    assert!(cause.starts_with("cannot reach it: ") && !world.gives_access().await, "{cause}");
    scene.app.admin().post(admin, json!({})).await.shows(200, "\"ok\":false").shows(200, "cannot reach it");
    world.valve().set_open(true);
    until_status(&scene.developer, &id, "active").await;

    world.valve().set_open(false);
    extend(&scene.developer, &id, "1h").await.ok();
    assert_eq!(until_failing(&scene.developer, &id, 1).await["status"], "active");
    world.valve().set_open(true);
    until_in_force(&scene, &id).await;
    assert_ends(world, &[end_of(&scene, &id).await]).await;

    world.valve().set_open(false);
    scene.app.pass(Period::hours(2)).await;
    assert_eq!(
        (&until_failing(&scene.developer, &id, 1).await["ending"], world.gives_access().await),
        (&json!("expired"), true)
    );
    let health = scene.app.admin().get("/api/v1/targets").await.ok();
    assert!(health[0]["error"].is_string() && health[0]["grants_failing"] == 1, "{health:#}");
    world.valve().set_open(true);
    until_status(&scene.developer, &id, "expired").await;
    assert!(!world.gives_access().await);
}

async fn what_went_missing_is_put_back_at_start(world: &dyn World) {
    let mut scene = alone(world).await;
    let id = scene.active(ROLE, "1h").await;
    scene.app.stop().await;
    world.wipe().await;
    assert!(!world.gives_access().await);
    scene.app.restart().await;
    eventually("the repair", || async {
        trail(&scene.app.admin(), &id).await.contains(&"access.restored".to_owned()).then_some(())
    })
    .await;
    assert!(world.gives_access().await);
}

async fn the_sweeper_ends_it_while_the_server_is_down(world: &dyn World) {
    let mut scene = alone(world).await;
    let (short, long) = (scene.active(ROLE, "1h").await, scene.active(ROLE, "2h").await);
    let (first, last) = (end_of(&scene, &short).await, end_of(&scene, &long).await);
    scene.app.stop().await;
    let config = scene.app.settings().config;
    let db = match &config.database_url {
        Some(url) => lockhouse_kernel::db::Db::postgres(url).await,
        None => lockhouse_kernel::db::Db::sqlite(&scene.app.data_dir().join("lockhouse.db")).await,
    };
    let sweeper = lockhouse_access::sweeper::Sweeper::new(&config, Some(db.unwrap())).await.unwrap();
    for (now, left) in [(first, &[last][..]), (last, &[])] {
        eventually("the sweep", || async {
            assert_eq!(sweeper.sweep(now, &Default::default()).await.problems, [""; 0]);
            world.ends().await.is_none_or(|ends| ends.len() == left.len()).then_some(())
        })
        .await;
        assert_eq!(world.gives_access().await, !left.is_empty());
    }
    scene.app.clock.advance(Period::hours(2));
    scene.app.restart().await;
    until_status(&scene.developer, &long, "expired").await;
}

macro_rules! on_every_target {
    ($($test:ident),+) => {$(
        mod $test {
            on_every_target!(@each $test: aws_iam, config_connector, gcp, identity_center, kubernetes, postgres);
        }
    )+};
    (@each $test:ident: $($kind:ident),+) => {$(
        #[tokio::test]
        async fn $kind() {
            super::$test(&super::$kind::start().await).await;
        }
    )+};
}

on_every_target!(
    a_grant_comes_with_approval_and_goes_at_expiry,
    an_extension_moves_the_end_with_no_gap,
    overlapping_grants_end_on_their_own,
    standing_access_outlives_a_grant,
    an_outage_loses_no_grant_extension_or_removal,
    what_went_missing_is_put_back_at_start,
    the_sweeper_ends_it_while_the_server_is_down
);

fn sorted(mut times: Vec<Time>) -> Option<Vec<Time>> {
    times.sort();
    Some(times)
}

/// The time in a condition of Google's, `request.time < timestamp("…")`.
fn conditional_end(condition: &Value) -> Option<Time> {
    let expression = condition["expression"].as_str()?.strip_prefix("request.time < timestamp(\"")?;
    Some(expression.strip_suffix("\")").unwrap().parse().unwrap())
}
