use lockhouse_app::pages::fabrics::{self as view, member as member_page};
use lockhouse_domain::Time;
use lockhouse_infra::fabrics::{Aim, Counts, Definition, Fabric, MemberStatus, Setting, Shown, Status};
use lockhouse_kernel::{Ctx, Permission};

pub(super) fn summary(fabric: &Fabric, counts: &Counts) -> view::Summary {
    view::Summary {
        name: fabric.name.to_string(),
        environment: fabric.environment.clone(),
        owner: fabric.owner.clone(),
        status: match fabric.status {
            Status::Building => view::Status::Building,
            Status::TearingDown => view::Status::TearingDown,
            Status::Waiting => view::Status::Waiting,
            Status::Failed => view::Status::Failed,
            Status::Stopped => view::Status::Stopped,
            Status::Built => view::Status::Built,
            Status::Destroyed => view::Status::Destroyed,
        },
        is_teardown: fabric.aim != Aim::Build,
        revision: fabric.revision,
        done: counts.get(&MemberStatus::Done).copied().unwrap_or(0),
        total: counts.values().sum(),
        started_at: fabric.started_at.as_millis(),
        ended_at: fabric.ended_at.map(Time::as_millis),
        lifetime: fabric.lifetime.as_ref().map(|lifetime| view::Lifetime {
            since: lifetime.since.as_millis(),
            expires_at: lifetime.expires_at.as_millis(),
            destroy_at: lifetime.destroy_at.as_millis(),
            retry_at: lifetime.retry_at.map(Time::as_millis),
        }),
    }
}

pub(super) fn member(ctx: &Ctx, fabric: &Fabric, shown: Shown) -> view::Member {
    let Shown { member, wave, waits_for, blocked_by, awaits_approval, may_read, failure } = shown;
    view::Member {
        workspace: fabric.workspace_of(&member).filter(|_| may_read),
        destroys: fabric.destroys(&member),
        is_yours: ctx.can(Permission::Manage, &member.service),
        name: member.name,
        service: member.service.to_string(),
        run: member.run_id.map(|id| id.to_string()),
        status: match member.status {
            MemberStatus::Waiting => view::MemberStatus::Waiting,
            MemberStatus::NeedsOwner => view::MemberStatus::NeedsOwner,
            MemberStatus::Running => view::MemberStatus::Running,
            MemberStatus::NeedsConfirmation => view::MemberStatus::NeedsConfirmation,
            MemberStatus::Failed => view::MemberStatus::Failed,
            MemberStatus::Done => view::MemberStatus::Done,
        },
        is_removed: member.is_removed,
        wave,
        needs: member.needs.0,
        waits_for,
        blocked_by,
        awaits_approval,
        problem: member.problem,
        failure,
        took: member.took,
    }
}

pub(super) fn definition(definition: Definition) -> member_page::Definition {
    let variable = |it: &Setting| (it.key.clone(), it.kind.to_string(), it.shown().map(str::to_owned));
    let engine = [definition.engine.map(|kind| kind.to_string()), definition.engine_version.clone()];
    member_page::Definition {
        repo: definition.repo(),
        engine: engine.into_iter().flatten().reduce(|kind, version| format!("{kind} {version}")),
        variables: definition.settings.iter().map(variable).collect(),
        branch: definition.branch,
        dir: definition.dir,
    }
}
