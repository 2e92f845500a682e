//! Policy sets, and trying a draft.

use axum::extract::Path;
use lockhouse_app::{
    Findings, Form, Section,
    pages::{policies as page, policy_trial},
};
use lockhouse_domain::{Error, Result};
use lockhouse_infra::policies::{self, NewPolicySet, PolicySet, Tried};
use lockhouse_kernel::{Ctx, Permission};

use super::{reach, settings, views};
use crate::{Asked, Fields, PageResult, Posted, Routes, Visitor, pages::services_with};

const PATH: &str = "/policies";

pub fn router() -> Routes {
    Routes::new()
        .page(PATH, show)
        .form(PATH, save)
        .form("/policies/{set}/delete", delete)
        .page("/policies/try", draft)
        .form("/policies/try", try_draft)
}

async fn model(ctx: &Ctx, form: impl FnOnce(&[PolicySet]) -> Form) -> Result<page::Model> {
    let (sets, (reaches, create)) = (policies::list(ctx).await?, reach::choices(ctx).await?);
    let row = |set: PolicySet| page::Set {
        can_change: set.can_change(ctx),
        level: set.level.to_string(),
        reach: set.reach.to_string(),
        name: set.name,
        repo: set.repo,
        dir: set.dir,
    };
    Ok(page::Model { form: form(&sets), sets: sets.into_iter().map(row).collect(), reaches, create })
}

fn stored(set: &PolicySet) -> Form {
    Form::default()
        .with("name", &set.name)
        .with("level", set.level.as_str())
        .with("service", set.reach.service.as_ref().map_or("", |id| id.as_str()))
        .with("environment", set.reach.environment.clone().unwrap_or_default())
        .with("repo", &set.repo)
        .with("branch", set.branch.clone().unwrap_or_default())
        .with("dir", &set.dir)
        .with("overriders", set.overriders.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "))
}

async fn show(visitor: Visitor, Asked(query): Asked) -> PageResult {
    let to_edit =
        |sets: &[PolicySet]| sets.iter().find(|set| set.name == query.get("name")).map(stored).unwrap_or_default();
    visitor.show(Section::Infrastructure, page::render, &model(&visitor.ctx, to_edit).await?).await
}

fn new_set(form: &Fields) -> Result<NewPolicySet> {
    let overriders = form.get("overriders").split(',').map(str::trim).filter(|one| !one.is_empty());
    Ok(NewPolicySet {
        name: form.get("name").trim().to_owned(),
        level: form.parse("level")?,
        reach: reach::from(form)?,
        repo: form.get("repo").to_owned(),
        branch: form.filled("branch").map(str::to_owned),
        dir: form.get("dir").to_owned(),
        credential: settings::credential_from(form).flatten(),
        overriders: overriders
            .map(|one| one.parse().map_err(|error: Error| error.field("overriders")))
            .collect::<Result<_>>()?,
    })
}

async fn save(visitor: Visitor, Posted(form): Posted) -> PageResult {
    match async { policies::save(&visitor.ctx, &visitor.app().infra, new_set(&form)?).await }.await {
        Ok(set) => visitor.done(PATH, format!("Saved {}. It counts from the next plan.", set.name)).await,
        Err(error) => {
            visitor
                .show_refused(
                    &error,
                    Section::Infrastructure,
                    page::render,
                    &model(&visitor.ctx, |_| settings::refused(&form, &error)).await?,
                )
                .await
        }
    }
}

async fn delete(visitor: Visitor, Path(name): Path<String>) -> PageResult {
    policies::delete(&visitor.ctx, &name).await?;
    visitor.done(PATH, format!("Deleted {name}.")).await
}

async fn trial_model(ctx: &Ctx, form: Form) -> Result<policy_trial::Model> {
    Ok(policy_trial::Model { form, services: services_with(ctx, Permission::ReadState).await?, tried: None })
}

async fn draft(visitor: Visitor) -> PageResult {
    visitor
        .show(Section::Infrastructure, policy_trial::render, &trial_model(&visitor.ctx, Form::default()).await?)
        .await
}

async fn try_draft(visitor: Visitor, Posted(form): Posted) -> PageResult {
    let ctx = &visitor.ctx;
    match async {
        policies::trial(ctx, &visitor.app().infra, form.get("policy"), form.optional("service")?.as_ref()).await
    }
    .await
    {
        Ok(tried) => {
            let tried = tried.into_iter().map(|Tried { run, denials, warnings, error }| {
                (views::run(&run), Findings { denials, warnings, error })
            });
            let model = policy_trial::Model { tried: Some(tried.collect()), ..trial_model(ctx, form.typed()).await? };
            visitor.show(Section::Infrastructure, policy_trial::render, &model).await
        }
        Err(error) => {
            visitor
                .show_refused(
                    &error,
                    Section::Infrastructure,
                    policy_trial::render,
                    &trial_model(ctx, form.refused(&error)).await?,
                )
                .await
        }
    }
}
