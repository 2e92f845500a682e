//! Seeded mixtures of everything that can happen, on every kind of target at once.

use lockhouse_domain::{Period, Time};

use super::{targets::*, *};

/// What the test itself knows of an approved request, from the answers to its own calls.
struct Held {
    id: String,
    roles: Vec<&'static str>,
    end: Time,
    was_ended: bool,
}

#[tokio::test]
async fn once_jobs_drain_each_target_holds_exactly_the_unexpired_grants() {
    let seeds = std::env::var("LOCKHOUSE_TEST_SEEDS").map_or(3, |count| count.parse().unwrap());
    for seed in 0..seeds {
        println!("seed {seed}");
        mix(fastrand::Rng::with_seed(seed)).await;
    }
}

async fn mix(mut rng: fastrand::Rng) {
    let (a, b, c) = (kubernetes::start().await, gcp::start().await, config_connector::start().await);
    let (d, e, f) = (aws_iam::start().await, identity_center::start().await, postgres::start().await);
    let worlds: [(&'static str, &dyn World); 6] =
        [("cluster", &a), ("gcp", &b), ("connector", &c), ("iam", &d), ("sso", &e), ("database", &f)];
    let mut before = Vec::new();
    for (_, world) in worlds {
        if rng.bool() {
            world.give_standing_access().await;
        }
        before.push((world.gives_access().await, world.contents().await));
    }
    let (mut scene, mut held) = (stage(&worlds).await, Vec::new());
    for _ in 0..3 {
        for _ in 0..25 {
            step(&mut rng, &mut scene, &worlds, &mut held).await;
        }
        drain(&scene, &worlds).await;
        // No end may come while the targets are being read.
        while held.iter().any(|it| {
            (1..=120).contains(
                &it.end.since(scene.app.clock.now()).as_secs().saturating_add((it.end > scene.app.clock.now()).into()),
            )
        }) {
            drain(&scene, &worlds).await;
        }
        for ((name, world), (had_standing, _)) in worlds.iter().zip(&before) {
            let in_force =
                held.iter().filter(|it| !it.was_ended && it.end > scene.app.clock.now() && it.roles.contains(name));
            let mut ends: Vec<_> = in_force.map(|it| it.end).collect();
            ends.sort();
            assert_ends(*world, &ends).await;
            assert_eq!(world.gives_access().await, *had_standing || !ends.is_empty(), "on {name}");
        }
    }
    scene.app.clock.advance(Period::days(1));
    drain(&scene, &worlds).await;
    for ((name, world), before) in worlds.iter().zip(before) {
        assert_eq!((world.gives_access().await, world.contents().await), before, "on {name}");
    }
    assert_eq!(scene.app.admin().get("/api/v1/audit/verify").await.ok()["ok"], true);
}

/// Nothing here waits for jobs, so each step lands in the middle of the work of earlier ones.
async fn step(rng: &mut fastrand::Rng, scene: &mut Scene, worlds: &[(&'static str, &dyn World)], held: &mut Vec<Held>) {
    let recent = held.len().saturating_sub(rng.usize(1..=4));
    match (rng.u8(..20), held.get_mut(recent)) {
        (0..=2, _) => rng.choice(worlds).unwrap().1.valve().set_open(false),
        (3..=4, _) => worlds.iter().for_each(|(_, world)| world.valve().set_open(true)),
        (5..=7, _) => scene.app.clock.advance(Period::seconds(rng.choice([1, 30, 200, 1_500, 3_700]).unwrap())),
        (8, _) => scene.app.restart().await,
        (9, _) => scene.app.crash_and_restart().await,
        (10..=12, Some(it)) => {
            let by = Period::minutes(rng.i64(5..90));
            match extend(&scene.developer, &it.id, &by.to_string()).await.status {
                200 => it.end = it.end + by,
                status => assert!([409, 422].contains(&status), "{status}"),
            }
        }
        (13..=14, Some(it)) => {
            let (person, verb) = if rng.bool() { (&scene.developer, "release") } else { (&scene.reviewer, "revoke") };
            assert!([200, 409].contains(&act(person, &it.id, verb).await.status));
            it.was_ended = true;
        }
        _ => {
            let count = rng.usize(1..=3);
            let roles = rng.choose_multiple(worlds.iter().map(|(name, _)| *name), count);
            let more = json!({ "period": format!("{}m", rng.u8(10..180)), "break_glass": rng.bool() });
            let mut request = try_with(&scene.developer, &roles, more).await.ok();
            if request["status"] == "pending" {
                request = act(&scene.reviewer, &text(&request["id"]), "approve").await.ok();
            }
            held.push(Held { id: text(&request["id"]), roles, end: time(&request["expires_at"]), was_ended: false });
        }
    }
    tokio::time::sleep(std::time::Duration::from_millis(rng.u64(..60))).await;
}

async fn drain(scene: &Scene, worlds: &[(&str, &dyn World)]) {
    worlds.iter().for_each(|(_, world)| world.valve().set_open(true));
    scene.app.pass(Period::seconds(30)).await;
    eventually("every target to confirm", || async {
        scene.app.pass(Period::seconds(10)).await;
        let all = scene.developer.get(REQUESTS).await.ok().to_string();
        ["\"granting\"", "\"removing\""].iter().all(|state| !all.contains(state)).then_some(())
    })
    .await;
}
