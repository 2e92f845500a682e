//! The pages of upgrades and campaigns.

use lockhouse_app::{
    Permit::Allowed,
    pages::upgrades::{CampaignSummary, campaign, campaign_new, fleet, upgrade},
    *,
};

use super::Gallery;
use crate::samples::{NOW, Samples};

pub fn pages(s: Samples) -> Gallery {
    let (mut gallery, shell) = (Gallery::new(), s.shell(Section::Infrastructure));
    let [name, service, environment, old, new, id] =
        ["ledger", "payments", "test", "Terraform 0.12.31", "OpenTofu 1.11.5", "prop-1"].map(|text| s.text(text));
    let installed = vec![Engine { name: s.text("tofu"), version: s.text("1.11.5"), path: String::new() }];
    let summary = CampaignSummary {
        id: s.text("camp-1"),
        to: new.clone(),
        author: s.text("developer"),
        created_at: NOW,
        total: 3,
        need_a_person: 1,
        ..Default::default()
    };
    let member = |progress| campaign::Member {
        workspace: name.clone(),
        service: service.clone(),
        environment: environment.clone(),
        batch: 1,
        progress,
        note: s.text("Its run failed."),
        proposal: Some(id.clone()),
        may_steer: true,
    };
    let members = [campaign::Progress::NeedsPerson, campaign::Progress::Held, campaign::Progress::Proposed].map(member);
    show!(gallery, &shell, campaign { campaign: summary.clone(), members: members.into(), cancel: Allowed });
    let form = s.refused(&[("to", "1"), ("workspaces", "ledger")], "to", "that is no version");
    show!(gallery, &shell, campaign_new { installed: installed.clone(), services: vec![service.clone()], form: form });

    let versions = vec![fleet::Version { name: old.clone(), can_run: false, test: 1, production: 2 }];
    let (version, set_to, proposal) = (Some(old.clone()), Some(new.clone()), Some(id.clone()));
    let workspaces = vec![fleet::Workspace { name, service, environment, version, set_to, proposal }];
    show!(
        gallery,
        &shell,
        fleet { versions: versions, version: old.clone(), workspaces: workspaces, campaigns: vec![summary] }
    );

    let past = upgrade::Past {
        proposal: id,
        from: old.clone(),
        to: new.clone(),
        by: s.text("developer"),
        ..Default::default()
    };
    let rollback =
        upgrade::Rollback { engine: old.clone(), state_version: Some(1), needs_force: true, permit: s.blocked() };
    show!(
        gallery,
        &shell,
        upgrade {
            head: s.head(),
            engine: Some(new),
            older_state: Some(old),
            installed: installed,
            history: vec![past],
            rollback: Some(rollback),
            plan: Allowed,
        }
    );
    gallery
}
