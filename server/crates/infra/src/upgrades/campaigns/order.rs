//! Whose turn it is. No I/O.

use std::collections::BTreeMap;

use super::{Member, Progress, Status};

/// Numbers the batches: test environments first, and never in one batch with production.
pub(super) fn into_batches(members: &mut [Member], size: usize) {
    members.sort_by(|a, b| (!a.is_test, &a.workspace).cmp(&(!b.is_test, &b.workspace)));
    let batches = members.chunk_by_mut(|a, b| a.is_test == b.is_test).flat_map(|class| class.chunks_mut(size));
    for (number, batch) in (1..).zip(batches) {
        batch.iter_mut().for_each(|member| member.batch = number);
    }
}

/// Holds and releases production workspaces by how their service's test workspaces fare. Returns those that changed.
pub(super) fn hold(members: &mut [Member]) -> Vec<usize> {
    let troubled = members.iter().rev().filter(|it| it.is_test && it.status == Progress::NeedsPerson);
    let troubled: BTreeMap<_, _> = troubled.map(|it| (it.service.clone(), it.workspace.clone())).collect();
    let mut changed = Vec::new();
    for (index, member) in members.iter_mut().enumerate().filter(|(_, it)| !it.is_test) {
        let (status, note) = match troubled.get(&member.service) {
            Some(test) => (Progress::Held, format!("It waits for {test}, a test workspace of its service.")),
            None => (Progress::Queued, String::new()),
        };
        let is_unmerged = matches!(member.status, Progress::Proving | Progress::Proposed);
        if (matches!(member.status, Progress::Queued | Progress::Held) || is_unmerged && status == Progress::Held)
            && (member.status, &member.note) != (status, &note)
        {
            member.set(status, note);
            changed.push(index);
        }
    }
    changed
}

/// The members of the first batch that still has work. One that needs a person holds up no batch.
fn current(members: &[Member]) -> impl Iterator<Item = &Member> {
    use Progress::{Checking, Proposed, Proving, Queued};
    let at_work = members.iter().filter(|it| matches!(it.status, Queued | Proving | Proposed | Checking));
    let batch = at_work.map(|it| it.batch).min();
    members.iter().filter(move |it| Some(it.batch) == batch)
}

/// A member to propose for, or with `merges` one to merge.
pub(super) fn next(members: &[Member], merges: bool) -> Option<&Member> {
    let first = |status| current(members).find(|it| it.status == status);
    first(Progress::Queued).or_else(|| first(Progress::Proposed).filter(|_| merges))
}

pub(super) fn status(members: &[Member], merges: bool) -> Status {
    if members.iter().all(|it| matches!(it.status, Progress::Upgraded | Progress::Skipped)) {
        return Status::Done;
    }
    let is_moving = members.iter().any(|it| matches!(it.status, Progress::Proving | Progress::Checking));
    if is_moving || next(members, merges).is_some() { Status::Running } else { Status::Waiting }
}

#[cfg(test)]
mod tests {
    use lockhouse_domain::{CampaignId, WorkspaceId};

    use super::*;

    fn member(number: u8, service: u8, is_test: bool) -> Member {
        Member {
            campaign_id: CampaignId::random(),
            workspace_id: WorkspaceId::random(),
            workspace: format!("w{number}").parse().unwrap(),
            service: format!("s{service}").parse().unwrap(),
            environment: String::new(),
            batch: 0,
            is_test,
            status: Progress::Queued,
            note: String::new(),
            proposal_id: None,
            attempts: 0,
            has_news: false,
        }
    }

    #[test]
    fn a_test_that_is_rolled_back_keeps_its_production_from_being_merged() {
        let mut members = [
            Member { status: Progress::NeedsPerson, ..member(0, 0, true) },
            Member { status: Progress::Proposed, ..member(1, 0, false) },
        ];
        assert_eq!(hold(&mut members), [1]);
        assert!(next(&members, true).is_none());
    }

    #[test]
    fn production_never_starts_before_its_tests_however_they_end() {
        let mut rng = fastrand::Rng::with_seed(6);
        for _ in 0..300 {
            let member = |number| member(number, rng.u8(..3), rng.bool());
            let (mut members, size): (Vec<_>, _) = ((0..12).map(member).collect(), rng.usize(1..5));
            into_batches(&mut members, size);
            while status(&members, true) == Status::Running {
                let proving: Vec<_> = (0..12).filter(|index| members[*index].status == Progress::Proving).collect();
                assert!(proving.len() <= size);
                if let Some(it) = next(&members, true).cloned() {
                    let is_in_the_way = |test: &Member| match test.status {
                        Progress::NeedsPerson => test.service == it.service,
                        other => other != Progress::Upgraded,
                    };
                    assert!(it.is_test || !members.iter().any(|other| other.is_test && is_in_the_way(other)));
                    members.iter_mut().find(|own| own.workspace == it.workspace).unwrap().status = Progress::Proving;
                } else {
                    let outcome = if rng.u8(..5) == 0 { Progress::NeedsPerson } else { Progress::Upgraded };
                    members[rng.choice(proving).unwrap()].status = outcome;
                }
                hold(&mut members);
            }
            assert!(members.iter().all(|it| !matches!(it.status, Progress::Queued | Progress::Proving)));
        }
    }
}
