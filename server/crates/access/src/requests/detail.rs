//! One request, with who can act on it.

use std::time::Duration;

use lockhouse_domain::{Error, Period, Principal, RequestId, Result, UserName, text::counted};
use lockhouse_kernel::{
    Ctx, Permission,
    catalogue::{self, Role},
    identity::user_by_id,
};
use tokio::time::{Instant, timeout_at};

use super::{Quorum, Request, Status, queries, quorum, rules, store, topic};

/// Each `may_` holds the refusal that the caller would get.
#[derive(Debug, Clone)]
pub struct Detail {
    pub request: Request,
    /// The reviewers of its roles, as the service's file names them.
    pub reviewers: Vec<Principal>,
    /// While it is pending: how far each role's approval has come.
    pub quorums: Vec<Quorum>,
    /// The limit on its whole life, as it is now.
    pub max_period: Period,
    pub is_own: bool,
    pub may_review: Result<()>,
    /// By how much at most.
    pub may_extend: Result<Period>,
    pub may_sign_off: Result<()>,
    pub may_release: Result<()>,
    pub may_revoke: Result<()>,
}

impl Detail {
    /// The reviewers whose approval would still help.
    pub fn approvers(&self) -> Vec<UserName> {
        let mut names: Vec<_> = self
            .quorums
            .iter()
            .filter(|quorum| !quorum.is_met())
            .flat_map(|quorum| quorum.candidates.clone())
            .collect();
        names.sort();
        names.dedup();
        names
    }

    /// Set while the request waits and too few named reviewers can approve it.
    pub fn warning(&self) -> Option<String> {
        let Request { service, requester, .. } = &self.request;
        let Quorum { role, needed, approved_by, candidates } =
            self.quorums.iter().find(|quorum| !quorum.is_within_reach())?;
        let why = match approved_by.len() + candidates.len() {
            _ if self.reviewers.is_empty() => format!("{service} names no reviewer"),
            0 => format!("no reviewer of {service} other than {requester} has a working account yet"),
            some => format!("{role} needs {needed} approvals, and has only {}", counted(some, "reviewer")),
        };
        let admins = match needed - approved_by.len() - candidates.len() {
            1 if approved_by.is_empty() => "an admin".to_owned(),
            1 => "one more admin".to_owned(),
            several => format!("{several} admins"),
        };
        Some(format!("{why}, so it takes {admins} other than {requester} to approve this request"))
    }
}

pub async fn get(ctx: &Ctx, id: &RequestId) -> Result<Detail> {
    let request = store::load(ctx.db(), id).await?;
    if !rules::is_own(ctx, &request) {
        ctx.authorize(Permission::Read, &request.service)?;
    }
    of(ctx, request.as_of(ctx.now())).await
}

/// [`get`], once the targets have confirmed, one has failed twice, or `limit` has passed.
pub async fn get_confirmed(ctx: &Ctx, id: &RequestId, limit: Duration) -> Result<Detail> {
    let mut changes = ctx.kernel().signals().subscribe(topic(id));
    let deadline = Instant::now() + limit;
    loop {
        let detail = get(ctx, id).await?;
        let mut failures = detail.request.grants.iter().filter_map(|grant| grant.failure.as_ref());
        let is_stuck = failures.any(|failure| failure.attempts > 1);
        if !detail.request.awaits_target() || is_stuck || timeout_at(deadline, changes.changed()).await.is_err() {
            return Ok(detail);
        }
    }
}

pub(super) async fn of(ctx: &Ctx, mut request: Request) -> Result<Detail> {
    let spec = catalogue::spec(ctx.db(), &request.service).await?;
    let requester = user_by_id(ctx.db(), &request.requester_id).await?;
    queries::note_overlaps(ctx, std::slice::from_mut(&mut request)).await?;
    let (mut quorums, mut approvers) = (Vec::new(), Vec::new());
    if request.status == Status::Pending {
        approvers = quorum::approvers(ctx.db().into(), &request).await?;
        quorums = quorum::tally(ctx.db().into(), &request, &spec, &requester, &approvers).await?;
    }
    for grant in &mut request.grants {
        // A grant stores no description. One from the service's file fits only while the role there is the same.
        let Role { name, target, role, scope, .. } = &grant.role;
        let is_same = |it: &&Role| (&it.name, &it.target, &it.role, &it.scope) == (name, target, role, scope);
        grant.role.description =
            spec.access.roles.iter().find(is_same).map(|it| it.description.clone()).unwrap_or_default();
    }
    let mut reviewers = Vec::new();
    for principal in rules::roles(&request, &spec).flat_map(|role| spec.access.reviewers_of(role)) {
        reviewers.extend(Some(principal.clone()).filter(|principal| !reviewers.contains(principal)));
    }
    let is_reviewer = rules::may_review(ctx, &request, &requester, &spec);
    let has_approved = approvers.iter().any(|approver| ctx.person().is_some_and(|user| user.is_same_person(approver)));
    let is_needed = match has_approved && !quorums.iter().all(Quorum::is_met) {
        true => Err(Error::conflict("you have approved this request").hint("it needs the approval of someone else")),
        false => Ok(()),
    };
    Ok(Detail {
        reviewers,
        quorums,
        max_period: rules::longest(&request, &spec),
        is_own: rules::is_own(ctx, &request),
        may_review: is_reviewer.clone().and(request.check_pending("review")).and(is_needed),
        may_extend: rules::may_extend(ctx, &request).and(rules::room_to_extend(&request, &spec)),
        may_sign_off: is_reviewer.and(request.check_unsigned()),
        may_release: rules::may_release(ctx, &request).and(request.check_open("release")),
        may_revoke: rules::may_revoke(ctx, &request).and(request.check_open("revoke")),
        request,
    })
}
