//! The `lockhouse` target.

use lockhouse_domain::Period;
use lockhouse_kernel::{Permission, temporary_permissions};

use super::*;

async fn reads_state(person: &Person) -> bool {
    let service = person.get("/api/v1/services/payments").await.ok();
    service["permissions"].as_array().unwrap().contains(&json!("read-state"))
}

#[tokio::test]
async fn a_permission_lasts_until_the_last_grant_of_it_ends() {
    let scene = Scene::start().await;
    assert!(!reads_state(&scene.developer).await);
    let ids = [scene.active(&["read-state"], "1h").await, scene.active(&["read-state"], "1h").await];
    for id in &ids {
        assert!(reads_state(&scene.developer).await && !reads_state(&scene.reviewer).await);
        act(&scene.developer, id, "release").await.ok();
        until_status(&scene.developer, id, "released").await;
    }
    assert!(!reads_state(&scene.developer).await);
}

#[tokio::test]
async fn a_permission_ends_by_the_clock_even_if_no_job_runs() {
    let mut scene = Scene::start().await;
    let id = scene.active(&["read-state"], "1h").await;
    let (ctx, payments) = (scene.developer.ctx().await, "payments".parse().unwrap());
    scene.app.stop().await;
    assert!(ctx.can(Permission::ReadState, &payments));
    scene.app.clock.advance(Period::hours(1));
    assert!(!ctx.can(Permission::ReadState, &payments));

    scene.app.restart().await;
    until_status(&scene.developer, &id, "expired").await;
    assert!(temporary_permissions::all(scene.app.kernel().db()).await.unwrap().is_empty());
}
