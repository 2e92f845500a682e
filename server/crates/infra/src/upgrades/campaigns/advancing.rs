//! Moves a campaign on. Each visit takes in the news and then does one thing, so it may come late or twice.

use lockhouse_domain::{CampaignId, Error, ErrorKind, Period, Result, text::counted};
use lockhouse_kernel::{
    Ctx, Permission, Tx, identity,
    jobs::Job,
    notices::{Audience, Notice, Occasion},
};
use serde::{Deserialize, Serialize};

use super::{Campaign, Member, Progress, Status, order, store};
use crate::{
    Infra, proposals, runs,
    upgrades::{self, Standing, asking::step_to, fleet},
    workspaces,
};

/// Nothing wakes a campaign when one of its workspaces is deleted.
const LOOK_EVERY: Period = Period::minutes(5);
/// Workspaces that share code overtake each other's proposals.
const MOST_ATTEMPTS: i64 = 3;

#[derive(Serialize, Deserialize)]
pub(in crate::upgrades) struct Advance {
    pub campaign: CampaignId,
}

impl Job for Advance {
    const KIND: &'static str = "campaign.advance";

    fn lane(&self) -> Option<String> {
        Some(format!("campaign:{}", self.campaign))
    }
}

pub(in crate::upgrades) async fn advance(ctx: Ctx, infra: Infra, job: Advance) -> Result<()> {
    let ctx = Ctx::system(ctx.kernel(), None);
    let mut tx = ctx.begin().await?;
    let mut campaign = store::get((&mut tx).into(), &job.campaign).await?;
    if !campaign.is_live() {
        return Ok(());
    }
    for member in campaign.members.iter_mut().filter(|it| it.has_news) {
        take_news(&mut tx, member).await?;
        store::save_member(&mut tx, member).await?;
    }
    settle(&mut tx, &mut campaign).await?;
    tx.commit_bookkeeping().await?;

    let Some(member) = order::next(&campaign.members, campaign.merges) else { return Ok(()) };
    let outcome = async {
        let author = Ctx::for_user(ctx.kernel(), identity::user_by_id(ctx.db(), &campaign.author_id).await?).await?;
        let outcome = match (member.status, &member.proposal_id) {
            (Progress::Proposed, Some(id)) => merge(&author, &infra, id).await,
            _ => propose(&author, member).await,
        };
        author.record_refusals().await.and(outcome)
    };
    match outcome.await {
        Err(error) if error.kind != ErrorKind::Internal => stumble(&ctx, member, &error).await,
        outcome => outcome,
    }
}

/// Stores what follows from the members' statuses.
pub(super) async fn settle(tx: &mut Tx, campaign: &mut Campaign) -> Result<()> {
    for index in order::hold(&mut campaign.members) {
        store::save_member(tx, &campaign.members[index]).await?;
    }
    let before = std::mem::replace(&mut campaign.status, order::status(&campaign.members, campaign.merges));
    if campaign.is_live() && campaign.look_at <= tx.now() {
        campaign.look_at = tx.now() + LOOK_EVERY;
        tx.enqueue_at(&Advance { campaign: campaign.id.clone() }, campaign.look_at).await?;
    }
    let (upgraded, left) = (campaign.count(Progress::Upgraded), campaign.count(Progress::NeedsPerson));
    let news = match campaign.status {
        status if status == before => None,
        Status::Done => {
            tx.audit(campaign.entry("campaign.ended").with("upgraded", upgraded));
            Some("is done".to_owned())
        }
        Status::Waiting if campaign.count(Progress::Proposed) == 0 => {
            Some(format!("needs a person for {}", counted(left, "workspace")))
        }
        _ => None,
    };
    if let Some(news) = news {
        let (title, path) =
            (format!("The campaign for {} {news}", *campaign.target), format!("/campaigns/{}", campaign.id));
        let notice = Notice::new(Occasion::CampaignEnded, &campaign.id, title, path).fact("Upgraded", Some(upgraded));
        tx.notify(notice.to(Audience::Person(campaign.author_id.clone()))).await?;
    }
    store::save(tx, campaign).await
}

/// Reads a member's status from its proposal, and after the merge from the switch and the run that follows.
async fn take_news(tx: &mut Tx, member: &mut Member) -> Result<()> {
    use {Progress::*, proposals::Status as Proposal, upgrades::Status as Switch};
    member.has_news = false;
    let Some(id) = member.proposal_id.clone().filter(|_| !matches!(member.status, Queued | Held | Skipped)) else {
        return Ok(());
    };
    let proposal = proposals::store::get(&tx.ctx().clone(), &mut *tx, &id).await?;
    let switch = upgrades::store::of_proposal(&mut *tx, &id).await?.map(|it| it.status);
    let run = match &proposal.merge_run_id {
        Some(id) => runs::store::get(&mut *tx, id).await?.status,
        None => runs::Status::NoChanges,
    };
    let unresolved = proposal.content.as_ref().map_or(0, |it| it.revision.unresolved.len());
    match (proposal.status, switch) {
        (Proposal::Preparing, _) => member.set(Proving, ""),
        (Proposal::Open, _) if proposal.is_verified() => member.set(Proposed, ""),
        (_, Some(Switch::RolledBack)) => member.set(NeedsPerson, "Its upgrade was rolled back."),
        (_, Some(Switch::Pending)) => member.set(Checking, ""),
        (_, Some(Switch::Done)) => match run {
            runs::Status::NoChanges | runs::Status::Applied => member.set(Upgraded, ""),
            run if run.is_moving() => member.set(Checking, ""),
            run => member
                .set(NeedsPerson, format!("It has the new engine, but the run after the merge is {}.", run.in_words())),
        },
        (Proposal::Open | Proposal::Empty, _) if unresolved > 0 => member
            .set(NeedsPerson, format!("Its proposal is not verified, and lists {}.", counted(unresolved, "problem"))),
        (status, _) => member.set(NeedsPerson, format!("Its proposal is {status}. {}", proposal.note).trim()),
    }
    Ok(())
}

/// The campaign and the member as they are now, unless a person has acted on either since `seen`.
async fn reopen(ctx: &Ctx, seen: &Member) -> Result<Option<(Tx, Campaign, Member)>> {
    let mut tx = ctx.begin().await?;
    let campaign = store::get((&mut tx).into(), &seen.campaign_id).await?;
    let is_same = |it: &&Member| (&it.workspace_id, it.status) == (&seen.workspace_id, seen.status);
    let member = campaign.members.iter().find(is_same).filter(|_| campaign.is_live()).cloned();
    tx.enqueue(&Advance { campaign: campaign.id.clone() }).await?;
    match member {
        Some(member) => Ok(Some((tx, campaign, member))),
        None => tx.commit_bookkeeping().await.map(|()| None),
    }
}

async fn propose(author: &Ctx, seen: &Member) -> Result<()> {
    let Some((mut tx, campaign, mut member)) = reopen(author, seen).await? else { return Ok(()) };
    author.authorize(Permission::Manage, &member.service)?;
    let standing: Standing = fleet::select_where().push_bind(" w.id = ", &member.workspace_id).one(&mut tx).await?;
    if standing.is_on(&campaign.target) {
        let last = runs::store::select_where().push_bind(" run.workspace_id = ", &member.workspace_id);
        let last: Option<runs::Run> =
            last.push(" AND NOT run.plan_only ORDER BY run.seq DESC LIMIT 1").optional(&mut tx).await?;
        if campaign.merges
            && last.is_some_and(|it| !matches!(it.status, runs::Status::NoChanges | runs::Status::Applied))
        {
            return Err(Error::conflict("it has the new engine, but its last run has not ended well"));
        }
        member.proposal_id = None;
        member.set(Progress::Upgraded, "");
    } else {
        let workspace = workspaces::store::by_id(&mut tx, &member.workspace_id).await?;
        let step = step_to(&mut tx, &workspace, &campaign.target).await?;
        member.proposal_id = Some(proposals::upgrade::start(&mut tx, &workspace, step, !campaign.merges).await?.id);
        member.attempts += 1;
        member.set(Progress::Proving, "");
    }
    store::save_member(&mut tx, &member).await?;
    tx.commit_bookkeeping().await
}

async fn merge(author: &Ctx, infra: &Infra, id: &lockhouse_domain::ProposalId) -> Result<()> {
    let proposal = proposals::get(author, id).await?;
    // Otherwise it has changed a moment ago, and that news is on its way.
    if proposal.status == proposals::Status::Open && proposal.is_verified() {
        proposals::merge(author, infra, id, proposal.proved_by().cloned()).await?;
    }
    Ok(())
}

async fn stumble(ctx: &Ctx, seen: &Member, error: &Error) -> Result<()> {
    let Some((mut tx, _, mut member)) = reopen(ctx, seen).await? else { return Ok(()) };
    let shares_code = match member.proposal_id.as_ref().filter(|_| member.status == Progress::Proposed) {
        Some(id) => !proposals::store::get(ctx, &mut tx, id).await?.also_changes().is_empty(),
        None => false,
    };
    if shares_code && error.kind == ErrorKind::Conflict && member.attempts < MOST_ATTEMPTS {
        member.set(Progress::Queued, "");
    } else {
        member
            .set(Progress::NeedsPerson, format!("The campaign was refused: {}.", error.message.trim_end_matches('.')));
    }
    store::save_member(&mut tx, &member).await?;
    tx.commit_bookkeeping().await
}
