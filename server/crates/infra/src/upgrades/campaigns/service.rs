//! What people do with campaigns.

use std::collections::HashMap;

use lockhouse_domain::{CampaignId, Error, Result, ServiceId, WorkspaceName, text::quoted};
use lockhouse_execution::Release;
use lockhouse_kernel::{
    Ctx, Json, Permission,
    catalogue::{self, environments},
    sql,
};

use super::{
    Campaign, Member, Progress, Status,
    advancing::{Advance, settle},
    order, store,
};
use crate::{
    Infra,
    upgrades::{Standing, Wish, fleet},
    workspaces,
};

pub const DEFAULT_BATCH: usize = 5;
const LARGEST_BATCH: usize = 100;
const MOST_MEMBERS: usize = 2_000;
const MOST_LISTED: i64 = 50;

/// With no names, it takes every workspace that the caller manages, that the filters match and that is behind.
pub struct NewCampaign {
    pub wish: Wish,
    pub workspaces: Vec<WorkspaceName>,
    pub service: Option<ServiceId>,
    pub environment: Option<String>,
    /// A version, or its first numbers.
    pub from: Option<String>,
    pub batch: usize,
    pub merges: bool,
}

impl NewCampaign {
    fn matches(&self, it: &Standing) -> bool {
        let is_from = |from: &String| {
            let series = format!("{}.", from.trim().trim_start_matches('v'));
            it.origin().is_some_and(|own| format!("{}.", own.version).starts_with(&series))
        };
        (self.workspaces.is_empty() || self.workspaces.contains(&it.name))
            && self.service.as_ref().is_none_or(|service| *service == it.service)
            && self.environment.as_ref().is_none_or(|environment| *environment == it.environment)
            && self.from.as_ref().is_none_or(is_from)
    }

    async fn check(&self, ctx: &Ctx) -> Result<()> {
        if self.workspaces.len() > MOST_MEMBERS {
            return Err(too_many());
        }
        for name in &self.workspaces {
            if workspaces::authorized(ctx, ctx.db(), name, Permission::Manage).await?.sandbox.is_some() {
                return Err(Error::invalid("workspaces", format!("{name} is a sandbox, and is not upgraded")));
            }
        }
        if let Some(service) = &self.service {
            catalogue::spec(ctx.db(), service).await.map_err(|error| error.field("service"))?;
            ctx.authorize(Permission::Manage, service)?;
        }
        if let Some(environment) = &self.environment {
            environments::get(ctx.db(), environment).await?;
        }
        if let Some(from) = self
            .from
            .as_ref()
            .filter(|from| !from.trim().trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit()))
        {
            return Err(Error::invalid("from", format!("{} is not a version", quoted(from)))
                .hint("write it like 0.12 or 1.5.7"));
        }
        if !(1..=LARGEST_BATCH).contains(&self.batch) {
            return Err(Error::invalid("batch", format!("a batch has 1 to {LARGEST_BATCH} workspaces")));
        }
        Ok(())
    }
}

fn too_many() -> Error {
    Error::invalid("workspaces", format!("a campaign takes at most {MOST_MEMBERS} workspaces"))
        .hint("choose one service, environment or version")
}

fn check_behind(it: &Standing, to: &Release, engaged_in: Option<&CampaignId>) -> Result<()> {
    let why = match (engaged_in, it.origin()) {
        (Some(other), _) => format!("it is part of {other}"),
        _ if it.is_on(to) => format!("it is on {to} already"),
        (_, from) => match from.map_or(Ok(()), |from| to.check_follows(&from)) {
            Ok(()) => return Ok(()),
            Err(error) => error.message,
        },
    };
    Err(Error::invalid("workspaces", format!("{} cannot take part: {why}", it.name)))
}

pub async fn start(ctx: &Ctx, infra: &Infra, new: &NewCampaign) -> Result<Campaign> {
    new.check(ctx).await?;
    let (to, author, all) = (new.wish.release(infra, None).await?, ctx.user()?, fleet(ctx).await?);
    let mut tx = ctx.begin().await?;
    let engaged: HashMap<_, _> = store::engaged(&mut tx).await?.into_iter().collect();
    let (id, mut members) = (CampaignId::random(), Vec::new());
    for it in all.into_iter().filter(|it| new.matches(it) && ctx.can(Permission::Manage, &it.service)) {
        match check_behind(&it, &to, engaged.get(&it.id)) {
            Err(_) if new.workspaces.is_empty() => continue,
            checked => checked?,
        }
        ctx.authorize(Permission::Plan, &it.service)?;
        if new.merges {
            ctx.authorize(Permission::Apply, &it.service)?;
        }
        members.push(Member {
            campaign_id: id.clone(),
            workspace_id: it.id,
            workspace: it.name,
            service: it.service,
            environment: it.environment,
            batch: 0,
            is_test: it.class == environments::Class::Test,
            status: Progress::Queued,
            note: String::new(),
            proposal_id: None,
            attempts: 0,
            has_news: false,
        });
    }
    if members.is_empty() {
        return Err(Error::conflict(format!(
            "no such workspace that you manage is behind {to} and free for a campaign"
        ))
        .hint("see the versions in use: lockhouse fleet"));
    }
    if members.len() > MOST_MEMBERS {
        return Err(too_many());
    }
    order::into_batches(&mut members, new.batch);
    let campaign = Campaign {
        id,
        target: Json(to),
        merges: new.merges,
        status: Status::Running,
        author_id: author.id.clone(),
        author: ctx.actor_name().to_owned(),
        created_at: ctx.now(),
        look_at: ctx.now(),
        members,
    };
    store::save(&mut tx, &campaign).await?;
    for member in &campaign.members {
        store::save_member(&mut tx, member).await?;
    }
    tx.enqueue(&Advance { campaign: campaign.id.clone() }).await?;
    let entry = campaign.entry("campaign.started").with("workspaces", campaign.members.len());
    tx.commit(entry.with("batch", new.batch).with("merges", new.merges)).await?;
    Ok(campaign)
}

/// Others see a campaign through the workspaces that they may read.
fn shown(ctx: &Ctx, mut campaign: Campaign) -> Result<Campaign> {
    campaign.members.retain(|it| ctx.can(Permission::Read, &it.service));
    if campaign.members.is_empty() && may_cancel(ctx, &campaign).is_err() {
        return Err(store::not_found(&campaign.id));
    }
    Ok(campaign)
}

pub async fn get(ctx: &Ctx, id: &CampaignId) -> Result<Campaign> {
    shown(ctx, store::get(ctx.db().into(), id).await?)
}

/// Those that are under way first, and then the newest.
pub async fn list(ctx: &Ctx) -> Result<Vec<Campaign>> {
    let query = sql("SELECT * FROM campaigns WHERE id IN
                     (SELECT m.campaign_id FROM campaign_members m JOIN workspaces w ON w.id = m.workspace_id WHERE");
    let query = ctx.scope(Permission::Read).limit(query, "w.service");
    let query = query.push(") ORDER BY CASE WHEN status IN ('running', 'waiting') THEN 0 ELSE 1 END, created_at DESC");
    let all = store::with_members(ctx.db().into(), query.push_bind(" LIMIT ", MOST_LISTED)).await?;
    all.into_iter().map(|campaign| shown(ctx, campaign)).collect()
}

/// Says why not, without an entry in the audit trail.
pub fn may_cancel(ctx: &Ctx, campaign: &Campaign) -> Result<()> {
    if ctx.is_admin() || ctx.person().is_some_and(|user| user.id == campaign.author_id) {
        return Ok(());
    }
    Err(Error::forbidden(format!("only {} or an admin may cancel this campaign", campaign.author)))
}

fn check_live(campaign: &Campaign) -> Result<()> {
    if campaign.is_live() { Ok(()) } else { Err(Error::conflict(format!("{} is {}", campaign.id, campaign.status))) }
}

/// What is upgraded stays so, and open proposals stay open.
pub async fn cancel(ctx: &Ctx, id: &CampaignId) -> Result<Campaign> {
    let mut tx = ctx.begin().await?;
    let mut campaign = shown(ctx, store::get((&mut tx).into(), id).await?)?;
    may_cancel(ctx, &campaign).map_err(|error| ctx.refuse(error, campaign.entry("campaign.canceled")))?;
    check_live(&campaign)?;
    campaign.status = Status::Canceled;
    store::save(&mut tx, &campaign).await?;
    tx.commit(campaign.entry("campaign.canceled")).await?;
    Ok(campaign)
}

/// Queues a workspace again that needs a person, or was skipped.
pub async fn retry(ctx: &Ctx, id: &CampaignId, workspace: &WorkspaceName) -> Result<Campaign> {
    let from = [Progress::NeedsPerson, Progress::Skipped, Progress::Proposed];
    steer(ctx, id, workspace, "campaign.retried", &from, Progress::Queued).await
}

/// Goes on without a workspace. Its proposal stays open.
pub async fn skip(ctx: &Ctx, id: &CampaignId, workspace: &WorkspaceName) -> Result<Campaign> {
    let from = [
        Progress::NeedsPerson,
        Progress::Queued,
        Progress::Held,
        Progress::Proving,
        Progress::Proposed,
        Progress::Checking,
    ];
    steer(ctx, id, workspace, "campaign.skipped", &from, Progress::Skipped).await
}

async fn steer(
    ctx: &Ctx,
    id: &CampaignId,
    name: &WorkspaceName,
    action: &'static str,
    from: &[Progress],
    to: Progress,
) -> Result<Campaign> {
    let mut tx = ctx.begin().await?;
    let workspace = workspaces::authorized(ctx, &mut tx, name, Permission::Manage).await?;
    let mut campaign = store::get((&mut tx).into(), id).await?;
    check_live(&campaign)?;
    let member = campaign.members.iter_mut().find(|it| it.workspace_id == workspace.id);
    let member = member.ok_or_else(|| Error::invalid("workspace", format!("{name} is not part of {id}")))?;
    if !from.contains(&member.status) {
        return Err(Error::conflict(format!("{name} is {} already", member.status)));
    }
    member.attempts = 0;
    member.set(to, "");
    store::save_member(&mut tx, member).await?;
    settle(&mut tx, &mut campaign).await?;
    tx.enqueue(&Advance { campaign: id.clone() }).await?;
    tx.commit(campaign.entry(action).service(&workspace.service).with("workspace", name)).await?;
    shown(ctx, campaign)
}
