use lockhouse_api::fabrics as wire;
use lockhouse_domain::WorkspaceName;
use lockhouse_infra::fabrics::{
    Counts, Definition, Detail, Doomed, Fabric, Member, MemberStatus, Outline, Review, Setting, Shown,
};

pub(super) fn fabric(fabric: &Fabric, counts: &Counts) -> wire::Fabric {
    let count = |status| counts.get(&status).copied().unwrap_or(0);
    wire::Fabric {
        name: fabric.name.to_string(),
        environment: fabric.environment.clone(),
        owner: fabric.owner.clone(),
        status: fabric.status.to_string(),
        aim: fabric.aim.to_string(),
        revision: fabric.revision,
        version: fabric.version,
        counts: wire::MemberCounts {
            total: counts.values().sum(),
            waiting: count(MemberStatus::Waiting),
            needs_owner: count(MemberStatus::NeedsOwner),
            running: count(MemberStatus::Running),
            needs_confirmation: count(MemberStatus::NeedsConfirmation),
            failed: count(MemberStatus::Failed),
            done: count(MemberStatus::Done),
        },
        started_at: fabric.started_at.into(),
        ended_at: fabric.ended_at.map(Into::into),
        expires_at: fabric.lifetime.as_ref().map(|lifetime| lifetime.expires_at.into()),
        destroy_at: fabric.lifetime.as_ref().map(|lifetime| lifetime.destroy_at.into()),
    }
}

pub(super) fn member(fabric: &Fabric, member: Member) -> wire::FabricMember {
    wire::FabricMember {
        workspace: fabric.workspace_of(&member),
        destroys: fabric.destroys(&member),
        name: member.name,
        service: member.service.to_string(),
        status: member.status.to_string(),
        removed: member.is_removed,
        run: member.run_id.map(|id| id.to_string()),
        problem: member.problem,
    }
}

pub(super) fn detail(detail: Detail) -> wire::FabricDetail {
    let shown = |shown: Shown| wire::FabricMemberDetail {
        wave: shown.wave,
        needs: shown.member.needs.0.clone(),
        waits_for: shown.waits_for,
        blocked_by: shown.blocked_by,
        awaits_approval: shown.awaits_approval,
        failure: shown.failure,
        took_ms: shown.member.took,
        member: member(&detail.fabric, shown.member),
    };
    wire::FabricDetail {
        fabric: fabric(&detail.fabric, &detail.counts),
        members: detail.members.into_iter().map(shown).collect(),
        critical_path: detail.critical_path,
    }
}

pub(super) fn outline(Outline { added, changed, removed, for_owners, waves }: Outline) -> wire::FabricOutline {
    wire::FabricOutline { added, changed, removed, for_owners, waves }
}

pub(super) fn definition(fabric: &Fabric, definition: Definition) -> wire::MemberDefinition {
    let variable = |setting: &Setting| wire::MemberVariable {
        key: setting.key.clone(),
        kind: setting.kind.to_string(),
        value: setting.shown().map(str::to_owned),
    };
    wire::MemberDefinition {
        revision: fabric.revision,
        repo: definition.repo(),
        variables: definition.settings.iter().map(variable).collect(),
        branch: definition.branch,
        dir: definition.dir,
        engine: definition.engine.map(|kind| kind.to_string()),
        engine_version: definition.engine_version,
    }
}

pub(super) fn review(name: &WorkspaceName, review: Review) -> wire::DestroyReview {
    let doomed =
        |Doomed { name, service, resources }| wire::DoomedMember { name, service: service.to_string(), resources };
    let members = review.members.into_iter().map(doomed).collect();
    wire::DestroyReview { name: name.to_string(), destroy_code: review.code, members }
}
