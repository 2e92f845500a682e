//! The pages of a mesh.

use lockhouse_app::{
    Permit::Allowed,
    pages::mesh::{
        Finding, Head, Measure, Review, changes as mesh_changes, findings as mesh, health as mesh_health, host, hosts,
        none, review as mesh_review, upgrade as mesh_upgrade,
    },
    *,
};

use super::Gallery;
use crate::samples::{MINUTE, NOW, Samples};

pub fn pages(s: Samples) -> Gallery {
    let (mut gallery, shell) = (Gallery::new(), s.shell(Section::Mesh));
    gallery.push(("mesh-none".to_owned(), none::render(&shell, &none::Model {})));
    let head =
        Head { name: s.text("prod"), all: s.texts(&["prod", "test"]), service: s.text("platform"), sees_all: true };
    let (name, service) = (s.text("api.payments.svc.cluster.local"), s.text("payments"));
    let finding = Finding {
        rule: s.text("missing-subset"),
        is_error: true,
        service: service.clone(),
        object: s.text("VirtualService payments/api"),
        place: Some(s.text("api.yaml:12")),
        field: s.text("spec.http[0].route[1].destination.subset"),
        message: s.text("api has no subset v3"),
        fix: s.text("First add the subset."),
    };
    let refusal = mesh::Refusal {
        object: name.clone(),
        service: service.clone(),
        at: NOW,
        user: s.text("ci"),
        operation: s.text("DELETE"),
        message: s.text("in use"),
    };
    show!(
        gallery,
        &shell,
        mesh {
            head: head.clone(),
            audited_at: Some(NOW),
            audit_error: Some(s.text("no answer")),
            findings: vec![finding.clone()],
            refusals: vec![refusal],
            audit: Allowed
        }
    );
    let listed = hosts::Host {
        host: name.clone(),
        namespace: service.clone(),
        service: service.clone(),
        is_broken: true,
        ..Default::default()
    };
    show!(gallery, &shell, hosts { head: head.clone(), hosts: vec![listed] });
    let target = host::Target { host: name.clone(), subset: Some(s.text("v3")), percent: Some(100), is_missing: true };
    let route = host::Route {
        virtual_service: s.text("api"),
        gateways: s.texts(&["edge"]),
        name: s.text("all"),
        condition: s.text("uri.prefix /"),
        targets: vec![target],
    };
    let subset = host::Subset {
        destination_rule: s.text("api"),
        name: s.text("v1"),
        labels: s.text("version=v1"),
        is_used: false,
    };
    show!(
        gallery,
        &shell,
        host {
            host: name.clone(),
            namespace: service,
            routes: vec![route],
            subsets: vec![subset],
            findings: vec![finding.clone()]
        }
    );

    let upgrade = |status| MeshUpgrade {
        id: s.text("mesh-1"),
        mesh: s.text("prod"),
        title: s.text("Istio 1.26.0 to 1.27.0"),
        status,
        author: Some(s.text("operator")),
        counts: Some([1, 1, 0]),
        created_at: NOW,
        applied_at: Some(NOW - MINUTE),
    };
    let (regressed, measure) =
        (upgrade(MeshUpgradeStatus::Regressed), Some(Measure { requests: 300.0, success: 0.5, p99: None }));
    let chart = |is_heat_map| Chart {
        title: s.text("CPU"),
        unit: Unit::Cores,
        is_heat_map,
        series: vec![(name.clone(), vec![Some(0.0), None, Some(2.0)])],
    };
    show!(
        gallery,
        &shell,
        mesh_health {
            head: head.clone(),
            has_prometheus: true,
            start: NOW - 60 * MINUTE,
            length: 60 * MINUTE,
            scenarios: vec![mesh_health::Scenario { name: name.clone(), is_good: Some(false), measure }],
            probes: vec![chart(false)],
            sidecars: vec![chart(false), chart(true), Chart::default()],
            upgrades: vec![regressed.clone()],
            error: Some(s.text("Prometheus answered 503")),
        }
    );
    let review = Review {
        pull: s.text("pull-1"),
        title: s.text("#1 Upgrade"),
        commit: "4f9a1c".into(),
        headline: Some(s.text("1 new error")),
        has_failed: true,
        at: NOW,
    };
    show!(
        gallery,
        &shell,
        mesh_changes {
            head: head,
            is_installed_here: true,
            upgrades: vec![regressed.clone()],
            reviews: vec![review.clone()],
            unreadable: vec![(name.clone(), s.text("no answer"))]
        }
    );
    let changes = [ChangeAction::Delete, ChangeAction::Update].map(|action| ResourceChange {
        address: s.text("Service istiod"),
        action,
        ..Default::default()
    });
    show!(
        gallery,
        &shell,
        mesh_review {
            review: review,
            errors: s.texts(&["broken"]),
            notes: s.texts(&["note"]),
            findings: Some(vec![finding]),
            changes: Some(changes.to_vec())
        }
    );
    let compared = mesh_upgrade::Compared {
        scenario: name,
        is_good: Some(false),
        reason: s.text("more requests fail"),
        before: None,
        after: measure,
    };
    show!(
        gallery,
        &shell,
        mesh_upgrade {
            upgrade: regressed,
            probes: vec![compared],
            rollback_to: Some(s.text("1.26.0")),
            reason: Some(s.text("why")),
            log: s.text("$ helm")
        }
    );
    show!(
        gallery,
        &shell,
        mesh_upgrade {
            upgrade: upgrade(MeshUpgradeStatus::NeedsConfirmation),
            changes: changes.to_vec(),
            destroy_code: Some(s.text("ABC234")),
            form: s.refused(&[("code", "typed")], "code", "that is not the code"),
            act: Allowed,
        }
    );
    gallery
}
