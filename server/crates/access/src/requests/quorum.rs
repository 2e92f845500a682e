//! Whose approvals count for each role of a request, by the service's file and the accounts as they are now.

use lockhouse_domain::{Result, UserName};
use lockhouse_kernel::{
    Permission,
    catalogue::ServiceSpec,
    db::Conn,
    identity::{User, user_by_id, users},
};

use super::{Decision, Request, rules};

#[derive(Debug, Clone)]
pub struct Quorum {
    pub role: String,
    pub needed: usize,
    /// Different people, each of whom may review this role.
    pub approved_by: Vec<UserName>,
    /// The role's other reviewers, less the requester. Admins can approve as well.
    pub candidates: Vec<UserName>,
}

impl Quorum {
    pub fn is_met(&self) -> bool {
        self.approved_by.len() >= self.needed
    }

    pub fn is_within_reach(&self) -> bool {
        self.approved_by.len() + self.candidates.len() >= self.needed
    }
}

/// The accounts that have approved so far.
pub(super) async fn approvers(mut conn: Conn<'_>, request: &Request) -> Result<Vec<User>> {
    let mut approvers = Vec::new();
    for review in request.reviews.iter().filter(|review| review.decision == Decision::Approved) {
        approvers.push(user_by_id(conn.lend(), &review.user_id).await?);
    }
    Ok(approvers)
}

pub(super) async fn tally(
    conn: Conn<'_>,
    request: &Request,
    spec: &ServiceSpec,
    requester: &User,
    approvers: &[User],
) -> Result<Vec<Quorum>> {
    let reviewers = users::holding(conn, Permission::Review, spec).await?;
    let quorum = |role| {
        let mut counted = vec![requester];
        let mut count = |people, admins_count| {
            let may_review = |user: &&User| {
                !user.disabled && (admins_count && user.admin || user.is_any_of(spec.access.reviewers_of(role)))
            };
            distinct(people, may_review, &mut counted)
        };
        let (approved_by, candidates) = (count(approvers, true), count(&reviewers, false));
        Quorum { role: role.name.clone(), needed: spec.access.quorum_of(role).into(), approved_by, candidates }
    };
    Ok(rules::roles(request, spec).map(quorum).collect())
}

fn distinct<'a>(people: &'a [User], counts: impl Fn(&&User) -> bool, counted: &mut Vec<&'a User>) -> Vec<UserName> {
    let mut names = Vec::new();
    for user in people.iter().filter(counts) {
        if !counted.iter().any(|other| other.is_same_person(user)) {
            counted.push(user);
            names.push(user.name.clone());
        }
    }
    names
}
