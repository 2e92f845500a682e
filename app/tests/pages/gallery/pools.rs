//! The queue, and the administration of pools.

use lockhouse_app::{
    Section,
    pages::{pools, queue},
};

use super::Gallery;
use crate::samples::{MINUTE, NOW, Samples};

pub fn pages(s: Samples) -> Gallery {
    let (mut gallery, name) = (Gallery::new(), s.text("frankfurt"));
    let run = |about| queue::Run {
        id: s.text("run-1"),
        is_apply: false,
        workspace: s.text("ledger"),
        service: s.text("payments"),
        pool: name.clone(),
        about: s.text(about),
        since: NOW - MINUTE,
    };
    let worker =
        |status| queue::Worker { name: s.text("rack-4"), kind: "Remote", status, slots: 2, busy: 1, seen_at: NOW };
    let workers =
        [queue::WorkerStatus::Ready, queue::WorkerStatus::Draining, queue::WorkerStatus::Lost].map(worker).into();
    show!(
        gallery,
        &s.shell(Section::Infrastructure),
        queue {
            waiting: vec![run("Waiting for a free worker.")],
            running: vec![run("rack-4")],
            is_cut_short: true,
            pools: vec![
                queue::Pool { name: name.clone(), workers },
                queue::Pool { name: s.text("edge"), workers: Vec::new() }
            ],
        }
    );
    let token = pools::Token {
        id: s.text("tok-1"),
        pool: name.clone(),
        created_by: s.text("admin"),
        created_at: NOW,
        expires_at: NOW,
    };
    show!(
        gallery,
        &s.shell(Section::Admin),
        pools {
            pools: vec![pools::Pool { name: name.clone(), services: s.texts(&["payments"]), ..Default::default() }],
            tokens: vec![token],
            new_token: Some((name.clone(), s.text("lhpool_example"))),
            editing: Some(name.clone()),
            form: s.refused(&[("services", "paymnets")], "services", "there is no such service"),
            services: s.texts(&["payments"]),
            limits: vec![(s.text("payments"), 3)],
        }
    );
    gallery
}
