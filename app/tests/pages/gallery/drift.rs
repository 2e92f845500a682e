//! The pages of drift, proposals and imports.

use lockhouse_app::{Permit::Allowed, pages::*, *};

use super::Gallery;
use crate::samples::{NOW, Samples};

pub fn pages(s: Samples) -> Gallery {
    let (mut gallery, shell) = (Gallery::new(), s.shell(Section::Infrastructure));
    let [workspace, service, environment] = ["ledger", "payments", "production"].map(|text| s.text(text));
    let summary = DriftSummary {
        workspace: workspace.clone(),
        service,
        environment,
        status: DriftStatus::Drifted,
        resources: 1,
        checked_at: Some(NOW),
        found_at: Some(NOW),
    };
    let open = ProposalSummary {
        id: s.text("prop-1"),
        title: s.text("Keep"),
        workspace,
        status: ProposalStatus::Open,
        author: s.text("developer"),
        ..Default::default()
    };
    let leads = vec![Lead {
        path: s.text("/access/1"),
        person: s.text("developer"),
        what: s.text("admin"),
        reason: s.text("Down"),
        ..Default::default()
    }];
    let differences = vec![(s.text("limit"), Value::Value(s.text("5")), Value::Value(s.text("9")))];
    let attribute = drift::Attribute { name: s.text("limit"), place: Some(s.text("main.tf:3")), differences };
    let changed = drift::Resource { address: s.text("a.b"), attributes: vec![attribute], ..Default::default() };
    let deleted = drift::Resource { address: s.text("a.c"), is_deleted: true, ..Default::default() };
    let failure = Some((s.text("refused"), s.text("try again")));
    show!(
        gallery,
        &shell,
        drift_list {
            has_workspaces: true,
            drifted: 1,
            to_look_at: 1,
            workspaces: vec![summary.clone()],
            proposals: vec![open.clone()]
        }
    );
    show!(
        gallery,
        &shell,
        drift {
            summary: summary,
            drifted: vec![changed.clone(), deleted],
            not_applied: vec![changed],
            leads: leads.clone(),
            failure: failure.clone(),
            plan: Allowed
        }
    );
    let items = vec![proposal::Item { subject: s.text("a.b"), text: s.text("why"), place: Some(s.text("main.tf:3")) }];
    show!(
        gallery,
        &shell,
        proposal {
            proposal: open,
            note: s.text("Its run failed"),
            failure: failure,
            proof: Some((s.text("run-1"), Counts::default())),
            files: vec![(s.text("main.tf"), format!("@@ -1 +1 @@\n-{}\n+{}\n", s.text("5"), s.text("9")))],
            variables: vec![(s.text("limit"), Some(s.text("9")))],
            edits: items.clone(),
            unresolved: items,
            leads: leads,
            branches: Some((s.text("fix"), s.text("main"))),
            also_changes: s.texts(&["billing"]),
            merge: Allowed,
        }
    );
    show!(gallery, &shell, import { types: s.texts(&["a_b"]), form: s.form(&[("objects", "id")]), plan: Allowed });
    show!(gallery, &shell, console { settings: vec![(s.text("workers"), s.text("4"))], change: Allowed });
    gallery
}
