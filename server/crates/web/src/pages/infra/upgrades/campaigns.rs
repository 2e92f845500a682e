//! Starting a campaign, and following one.

use std::collections::BTreeSet;

use axum::{
    extract::State,
    response::{IntoResponse, Redirect},
};
use lockhouse_app::{
    Form, Section,
    pages::upgrades::{CampaignStatus, CampaignSummary, campaign as page, campaign_new},
};
use lockhouse_domain::{CampaignId, Error, Result};
use lockhouse_infra::upgrades::{
    self,
    campaigns::{self, Campaign, Member, NewCampaign, Progress, Status},
};
use lockhouse_kernel::{Ctx, Permission, catalogue::environments};

use super::{installed, wish};
use crate::{
    App, Fields, PageResult, Param, Posted, Routes, Visitor,
    pages::{live, permit},
};

pub fn router() -> Routes {
    Routes::new()
        .page("/campaigns/new", form)
        .form("/campaigns/new", start)
        .page("/campaigns/{campaign}", show)
        .page("/campaigns/{campaign}/events", events)
        .form("/campaigns/{campaign}/retry", retry)
        .form("/campaigns/{campaign}/skip", skip)
        .form("/campaigns/{campaign}/cancel", cancel)
}

pub(super) fn summary(it: &Campaign) -> CampaignSummary {
    CampaignSummary {
        id: it.id.to_string(),
        to: it.target.to_string(),
        status: match it.status {
            Status::Running => CampaignStatus::Running,
            Status::Waiting => CampaignStatus::Waiting,
            Status::Done => CampaignStatus::Done,
            Status::Canceled => CampaignStatus::Canceled,
        },
        author: it.author.clone(),
        created_at: it.created_at.as_millis(),
        total: it.members.len(),
        upgraded: it.count(Progress::Upgraded),
        need_a_person: it.count(Progress::NeedsPerson),
    }
}

async fn form_model(visitor: &Visitor, form: Form) -> Result<campaign_new::Model> {
    let ctx = &visitor.ctx;
    let managed = upgrades::fleet(ctx).await?.into_iter().filter(|it| ctx.can(Permission::Manage, &it.service));
    Ok(campaign_new::Model {
        installed: installed(visitor.app()).await,
        services: managed.map(|it| it.service.to_string()).collect::<BTreeSet<_>>().into_iter().collect(),
        environments: environments::list(ctx).await?.into_iter().map(|it| it.name).collect(),
        default_batch: campaigns::DEFAULT_BATCH,
        form,
    })
}

async fn form(visitor: Visitor) -> PageResult {
    visitor.show(Section::Infrastructure, campaign_new::render, &form_model(&visitor, Form::default()).await?).await
}

fn new_campaign(form: &Fields) -> Result<NewCampaign> {
    let names = form.get("workspaces").split(|c: char| c.is_whitespace() || c == ',').filter(|it| !it.is_empty());
    let batch = form.filled("batch").map_or(Ok(campaigns::DEFAULT_BATCH), str::parse);
    Ok(NewCampaign {
        wish: wish(form)?,
        workspaces: names.map(str::parse).collect::<Result<_>>().map_err(|error| error.field("workspaces"))?,
        service: form.optional("service")?,
        environment: form.filled("environment").map(str::to_owned),
        from: form.filled("from").map(str::to_owned),
        batch: batch.map_err(|_| Error::invalid("batch", "the size of a batch is a whole number"))?,
        merges: form.is_checked("merge"),
    })
}

fn onwards(campaign: &Campaign) -> PageResult {
    Ok(Redirect::to(&format!("/campaigns/{}", campaign.id)).into_response())
}

async fn start(visitor: Visitor, State(app): State<App>, Posted(form): Posted) -> PageResult {
    match async { campaigns::start(&visitor.ctx, &app.infra, &new_campaign(&form)?).await }.await {
        Ok(campaign) => onwards(&campaign),
        Err(error) => {
            let model = form_model(&visitor, form.refused(&error)).await?;
            visitor.show_refused(&error, Section::Infrastructure, campaign_new::render, &model).await
        }
    }
}

async fn model(ctx: &Ctx, id: &CampaignId, form: Form) -> Result<page::Model> {
    let found = campaigns::get(ctx, id).await?;
    let member = |it: Member| page::Member {
        workspace: it.workspace.to_string(),
        service: it.service.to_string(),
        environment: it.environment,
        batch: it.batch,
        progress: match it.status {
            Progress::Queued => page::Progress::Queued,
            Progress::Held => page::Progress::Held,
            Progress::Proving => page::Progress::Proving,
            Progress::Proposed => page::Progress::Proposed,
            Progress::Checking => page::Progress::Checking,
            Progress::Upgraded => page::Progress::Upgraded,
            Progress::NeedsPerson => page::Progress::NeedsPerson,
            Progress::Skipped => page::Progress::Skipped,
        },
        note: it.note,
        proposal: it.proposal_id.map(|id| id.to_string()),
        may_steer: ctx.can(Permission::Manage, &it.service),
    };
    Ok(page::Model {
        campaign: summary(&found),
        merges: found.merges,
        cancel: permit(campaigns::may_cancel(ctx, &found)),
        members: found.members.into_iter().map(member).collect(),
        form,
    })
}

async fn show(visitor: Visitor, Param(id): Param<CampaignId>) -> PageResult {
    let model = model(&visitor.ctx, &id, Form::default()).await?;
    visitor.show(Section::Infrastructure, page::render, &model).await
}

async fn events(visitor: Visitor, Param(id): Param<CampaignId>) -> PageResult {
    live::statuses(visitor, campaigns::topic(&id), move |ctx| {
        let id = id.clone();
        async move { Ok(model(&ctx, &id, Form::default()).await?.live_status()) }
    })
    .await
}

async fn answer(visitor: &Visitor, id: &CampaignId, outcome: Result<Campaign>) -> PageResult {
    match outcome {
        Ok(campaign) => onwards(&campaign),
        Err(error) => {
            let model = model(&visitor.ctx, id, Fields::default().refused(&error)).await?;
            visitor.show_refused(&error, Section::Infrastructure, page::render, &model).await
        }
    }
}

async fn retry(visitor: Visitor, Param(id): Param<CampaignId>, Posted(form): Posted) -> PageResult {
    answer(&visitor, &id, campaigns::retry(&visitor.ctx, &id, &form.parse("workspace")?).await).await
}

async fn skip(visitor: Visitor, Param(id): Param<CampaignId>, Posted(form): Posted) -> PageResult {
    answer(&visitor, &id, campaigns::skip(&visitor.ctx, &id, &form.parse("workspace")?).await).await
}

async fn cancel(visitor: Visitor, Param(id): Param<CampaignId>, _: Posted) -> PageResult {
    answer(&visitor, &id, campaigns::cancel(&visitor.ctx, &id).await).await
}
