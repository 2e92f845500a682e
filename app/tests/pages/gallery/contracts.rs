//! The pages of contracts.

use lockhouse_app::{
    Permit::Allowed,
    pages::contracts::{catalogue as contracts, *},
    *,
};

use super::Gallery;
use crate::samples::{NOW, Samples};

pub fn pages(s: Samples) -> Gallery {
    let (mut gallery, shell) = (Gallery::new(), s.shell(Section::Infrastructure));
    let holder = Holder {
        workspace: s.text("ledger"),
        service: s.text("payments"),
        is_behind: true,
        run: Some(s.text("run-1")),
        ..Default::default()
    };
    let old = Summary {
        name: s.text("network_v1"),
        environment: s.text("production"),
        producer: s.text("network"),
        service: s.text("platform"),
        version: 2,
        deprecated: Some(s.text("use network_v2")),
        holders: vec![holder],
        outside_locks: s.texts(&["billing"]),
        ..Default::default()
    };
    let in_fabric = Summary { fabric: s.text("east"), deprecated: None, ..old.clone() };
    show!(gallery, &shell, contracts { contracts: vec![old.clone(), in_fabric], place: s.text("production") });
    let version = contract::Version {
        number: 1,
        changes: s.texts(&["value"]),
        run: s.text("run-0"),
        by: s.text("admin"),
        at: NOW,
    };
    show!(
        gallery,
        &shell,
        contract {
            contract: old,
            readers: Some(s.texts(&["payments"])),
            value: Some(s.text("{}")),
            schema: Some(s.text("true")),
            history: vec![version],
            waiver: Some(s.act("admin", 1, "The ledger is gone.")),
            mirror_problem: Some(s.text("no answer")),
            may_override: Allowed,
            form: s.refused(&[("reason", "typed")], "reason", "say why"),
        }
    );
    gallery
}
