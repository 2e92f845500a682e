//! The wizard that makes a workspace for each root module of a repository.

use lockhouse_app::{Form, Section, pages::onboarding as page};
use lockhouse_domain::{Error, Result, text::counted};
use lockhouse_infra::{
    vcs::onboarding::{self, Candidate, Survey},
    workspaces::{self, Edit, NewWorkspace},
};
use lockhouse_kernel::{Ctx, Permission};

use super::settings;
use crate::{Fields, PageResult, Posted, Routes, Visitor, pages::services_with};

pub fn router() -> Routes {
    Routes::new().page("/onboard", show).form("/onboard", find).form("/onboard/create", create)
}

async fn model(ctx: &Ctx, form: Form, found: Option<page::Found>) -> Result<page::Model> {
    Ok(page::Model {
        form,
        services: services_with(ctx, Permission::Manage).await?,
        environments: settings::environment_names(ctx).await?,
        found,
    })
}

async fn show(visitor: Visitor) -> PageResult {
    visitor.show(Section::Infrastructure, page::render, &model(&visitor.ctx, Form::default(), None).await?).await
}

async fn survey(visitor: &Visitor, form: &Fields) -> Result<Survey> {
    let (ctx, repo) = (&visitor.ctx, form.get("repo"));
    let credential =
        settings::credential_from(form).flatten().or_else(|| onboarding::credential_in(ctx, repo, form.get("ticket")));
    onboarding::survey(
        ctx,
        &visitor.app().infra,
        &form.parse("service")?,
        repo,
        form.filled("branch").map(str::to_owned),
        credential,
    )
    .await
}

/// The folder is part of it, so that a push between the two steps cannot shift a tick to another module.
fn key(index: usize, candidate: &Candidate) -> String {
    format!("{index} {}", candidate.dir)
}

/// `filled` gives each offer's own fields.
fn found(ctx: &Ctx, survey: &Survey, filled: impl Fn(usize, &Candidate) -> Form) -> Result<Option<page::Found>> {
    let offer = |(index, it): (usize, &Candidate)| page::Offer {
        dir: it.dir.clone(),
        notes: it.notes.clone(),
        existing: it.existing.clone(),
        key: key(index, it),
        form: filled(index, it),
    };
    Ok(Some(page::Found {
        ticket: survey.ticket(ctx)?,
        from_atlantis: survey.from_atlantis,
        offers: survey.candidates.iter().enumerate().map(offer).collect(),
    }))
}

async fn refused(visitor: &Visitor, form: &Fields, error: &Error, found: Option<page::Found>) -> PageResult {
    visitor
        .show_refused(
            error,
            Section::Infrastructure,
            page::render,
            &model(&visitor.ctx, settings::refused(form, error), found).await?,
        )
        .await
}

async fn find(visitor: Visitor, Posted(form): Posted) -> PageResult {
    let survey = match survey(&visitor, &form).await {
        Ok(survey) => survey,
        Err(error) => return refused(&visitor, &form, &error, None).await,
    };
    let suggested = |index, it: &Candidate| {
        Form::default()
            .with("name", &it.name)
            .with("environment", &it.environment)
            .with("chosen", it.existing.as_ref().map_or(key(index, it), |_| String::new()))
    };
    let carried = Form::default()
        .with("service", form.get("service"))
        .with("repo", &survey.repo)
        .with("branch", form.get("branch"));
    visitor
        .show(
            Section::Infrastructure,
            page::render,
            &model(&visitor.ctx, carried, found(&visitor.ctx, &survey, suggested)?).await?,
        )
        .await
}

async fn create(visitor: Visitor, Posted(form): Posted) -> PageResult {
    let (ctx, mut survey) = match survey(&visitor, &form).await {
        Ok(survey) => (&visitor.ctx, survey),
        Err(error) => return refused(&visitor, &form, &error, None).await,
    };
    let (names, environments, mut chosen) = (form.all("name"), form.all("environment"), form.all("chosen"));
    let typed = |values: &[&str], index: usize| values.get(index).map_or("", |value| value.trim()).to_owned();
    let (mut made, mut failure) = (0, None);
    for (index, candidate) in survey.candidates.clone().iter().enumerate() {
        let Some(at) = chosen.iter().position(|one| *one == key(index, candidate)).filter(|_| failure.is_none()) else {
            continue;
        };
        let settings = Edit { environment: Some(typed(&environments, index)), ..survey.settings(candidate) };
        let created = async {
            workspaces::create(
                ctx,
                &visitor.app().infra,
                NewWorkspace { name: typed(&names, index).parse()?, service: form.parse("service")?, settings },
            )
            .await
        };
        match created.await {
            Ok(workspace) => {
                (made, survey.candidates[index].existing) = (made + 1, Some(workspace.name.to_string()));
                chosen.remove(at);
            }
            Err(error) => failure = Some((index, error)),
        }
    }
    let error = match &failure {
        Some((_, error)) => error.clone(),
        None if !chosen.is_empty() => {
            Error::conflict("the repository changed meanwhile").hint("check the list, then go on")
        }
        None if made == 0 => Error::invalid("chosen", "choose at least one root module"),
        None => {
            return visitor
                .done(
                    &format!("/workspaces?service={}", form.get("service").trim()),
                    format!("Created {}.", counted(made, "workspace")),
                )
                .await;
        }
    };
    let again = |index, _: &Candidate| {
        let own = chosen.iter().fold(
            Form::default().with("name", typed(&names, index)).with("environment", typed(&environments, index)),
            |own, key| own.with("chosen", *key),
        );
        if failure.as_ref().is_some_and(|(at, _)| *at == index) {
            own.with_error(Some("name"), &error.message, None)
        } else {
            own
        }
    };
    refused(&visitor, &form, &error, found(ctx, &survey, again)?).await
}
