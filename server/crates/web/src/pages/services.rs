//! The service catalogue.

use lockhouse_app::{
    Form, Permit, Section,
    pages::{service as detail_view, service_edit as edit_view, services as list_view},
};
use lockhouse_domain::{Error, Principal, Result, ServiceId, text::without_bom};
use lockhouse_infra::workspaces;
use lockhouse_kernel::{
    Ctx, Permission,
    catalogue::{self, Applied, BUILT_IN_TARGET, Settings},
};

use super::{
    access::views::{millis, offered},
    pages, permit,
};
use crate::{Asked, Fields, PageResult, Param, Posted, Routes, Visitor};

/// The form's only field, and what its messages call the file.
const DEFINITION: &str = "definition";

pub fn router() -> Routes {
    Routes::new()
        .page("/services", list)
        .page("/services/new", new_page)
        .form("/services/new", create)
        .page("/services/{id}", detail)
        .page("/services/{id}/edit", edit_page)
        .form("/services/{id}/edit", update)
        .form("/services/{id}/settings", configure)
        .form("/services/{id}/destroy-code", set_destroy_code)
}

fn may_add(ctx: &Ctx) -> Permit {
    if ctx.is_admin() { Permit::Allowed } else { Permit::Blocked("Only an admin can add a service.".to_owned()) }
}

fn names(principals: &[Principal]) -> Vec<String> {
    principals.iter().map(Principal::to_string).collect()
}

async fn list(visitor: Visitor, Asked(query): Asked) -> PageResult {
    let ctx = &visitor.ctx;
    let sort = query.optional("sort")?.unwrap_or(catalogue::Sort::Id);
    let found = catalogue::page(ctx, query.filled("q"), sort, query.page()).await?.map(|service| service.spec);
    let ids: Vec<_> = found.items.iter().map(|spec| spec.id.clone()).collect();
    let counts = workspaces::count_by_service(ctx, &ids).await?;
    let rows = found.map(|spec| list_view::Row {
        workspaces: counts.get(&spec.id).map_or(0, |count| *count as usize),
        id: spec.id.to_string(),
        owners: names(&spec.owners),
        roles: spec.access.roles.into_iter().map(|role| role.name).collect(),
        description: spec.description,
    });
    let model = list_view::Model { pages: pages(&rows), services: rows.items, create: may_add(ctx) };
    visitor.show(Section::Services, list_view::render, &model).await
}

async fn detail(visitor: Visitor, Param(id): Param<ServiceId>) -> PageResult {
    visitor.show(Section::Services, detail_view::render, &detail_model(&visitor.ctx, id).await?).await
}

async fn configure(visitor: Visitor, Param(id): Param<ServiceId>, Posted(form): Posted) -> PageResult {
    let outcome = async {
        let mention = form
            .get("mention")
            .split([',', ' '])
            .filter(|word| !word.is_empty())
            .map(str::parse)
            .collect::<Result<_>>()?;
        let settings = Settings {
            service: None,
            enable_breakglass: Some(form.is_checked("enable_breakglass")),
            max_period: form.optional("max_period")?,
            mention: Some(mention),
        };
        catalogue::configure(&visitor.ctx, &id, settings).await
    };
    match outcome.await {
        Ok(applied) => {
            visitor
                .done(
                    &format!("/services/{id}"),
                    if applied.changed { "The settings are saved." } else { "Nothing was changed." },
                )
                .await
        }
        Err(error) => {
            let model = detail_view::Model { settings: form.refused(&error), ..detail_model(&visitor.ctx, id).await? };
            visitor.show_refused(&error, Section::Services, detail_view::render, &model).await
        }
    }
}

async fn detail_model(ctx: &Ctx, id: ServiceId) -> Result<detail_view::Model> {
    let spec = catalogue::get(ctx, &id).await?.spec;
    let manage = permit(ctx.check(Permission::Manage, &id));
    let own = workspaces::Filter { service: Some(id.clone()), text: None };
    let listed = super::infra::workspace_rows(ctx, &own, workspaces::Sort::Name, 1).await?;
    let mention: Vec<_> = spec.access.mention.iter().map(ToString::to_string).collect();
    let settings = Form::default()
        .with_checked("enable_breakglass", spec.access.enable_breakglass)
        .with("max_period", spec.access.max_period.to_string())
        .with("mention", mention.join(" "));
    let model = detail_view::Model {
        id: id.to_string(),
        description: spec.description.clone(),
        owners: names(&spec.owners),
        reviewers: names(&spec.access.reviewers),
        requesters: names(spec.requesters()),
        readers: names(&spec.readers),
        roles: offered(&spec.access),
        max_period: millis(spec.access.max_period),
        longest_allowed: millis(catalogue::longest_period_allowed(ctx, &id).await?),
        settings_workspace: spec.access.settings_workspace.as_ref().map(ToString::to_string),
        settings,
        alerted: lockhouse_notify::alerted_of_break_glass(ctx.kernel().config(), &id),
        namespaces: spec.operations.namespaces.iter().map(|it| format!("{} on {}", it.name, it.target)).collect(),
        all_workspaces: listed.total,
        workspaces: listed.items,
        destroy_code: spec.runs.destroy_code,
        edit: manage.clone(),
        switch_destroy_code: manage.clone(),
        create_workspace: manage,
        request_access: permit(ctx.check(Permission::Request, &id)),
    };
    Ok(model)
}

fn editor(ctx: &Ctx, id: Option<&ServiceId>, form: Form) -> edit_view::Model {
    let configured = ctx.kernel().config().targets.iter().map(|target| target.name.clone());
    edit_view::Model {
        id: id.map(ServiceId::to_string),
        form,
        error_line: None,
        targets: [BUILT_IN_TARGET.to_owned()].into_iter().chain(configured).collect(),
        save: id.map_or_else(|| may_add(ctx), |id| permit(ctx.check(Permission::Manage, id))),
    }
}

async fn new_page(visitor: Visitor) -> PageResult {
    visitor.show(Section::Services, edit_view::render, &editor(&visitor.ctx, None, Form::default())).await
}

async fn edit_page(visitor: Visitor, Param(id): Param<ServiceId>) -> PageResult {
    let form = Form::default().with(DEFINITION, catalogue::get(&visitor.ctx, &id).await?.spec.to_toml());
    visitor.show(Section::Services, edit_view::render, &editor(&visitor.ctx, Some(&id), form)).await
}

async fn create(visitor: Visitor, Posted(form): Posted) -> PageResult {
    save(&visitor, None, &form).await
}

async fn update(visitor: Visitor, Param(id): Param<ServiceId>, Posted(form): Posted) -> PageResult {
    save(&visitor, Some(&id), &form).await
}

async fn save(visitor: &Visitor, editing: Option<&ServiceId>, form: &Fields) -> PageResult {
    match apply(&visitor.ctx, editing, form.get(DEFINITION)).await {
        Ok(Applied { service, created, changed, .. }) => {
            let id = service.spec.id;
            let message = match (created, changed) {
                (true, _) => format!("Added {id}."),
                (false, true) => format!("Saved {id}."),
                (false, false) => "Nothing was changed.".to_owned(),
            };
            visitor.done(&format!("/services/{id}"), message).await
        }
        Err(error) => {
            let model = editor(&visitor.ctx, editing, form.refused(&error.clone().field(DEFINITION)));
            let model = edit_view::Model { error_line: line_of(&error), ..model };
            visitor.show_refused(&error, Section::Services, edit_view::render, &model).await
        }
    }
}

/// A file applies to whichever service it names. A page must change only the one that it shows.
async fn apply(ctx: &Ctx, editing: Option<&ServiceId>, text: &str) -> Result<Applied> {
    match editing {
        Some(id) => ctx.authorize(Permission::Manage, id)?,
        None => ctx.authorize_admin("add a service")?,
    }
    let table = without_bom(text).parse::<toml::Table>().unwrap_or_default();
    let named = table.get("id").and_then(|id| id.as_str()?.parse::<ServiceId>().ok());
    match (editing, named) {
        (Some(id), Some(named)) if *id != named => {
            Err(Error::invalid("id", format!("the id must stay \"{id}\"")).hint("add a new service to use another id"))
        }
        (None, Some(named)) if catalogue::get(ctx, &named).await.is_ok() => {
            Err(Error::conflict(format!("there is already a service {named}")).hint("edit it, or choose another id"))
        }
        _ => catalogue::apply(ctx, DEFINITION, text).await,
    }
}

fn line_of(error: &Error) -> Option<usize> {
    error.message.strip_prefix(DEFINITION)?.strip_prefix(", line ")?.split(':').next()?.parse().ok()
}

async fn set_destroy_code(visitor: Visitor, Param(id): Param<ServiceId>, Posted(form): Posted) -> PageResult {
    // Only the very word turns a safeguard off.
    let required = form.get("enabled") != "false";
    catalogue::set_destroy_code(&visitor.ctx, &id, required).await?;
    let message =
        format!("A plan that destroys {} a one-time code.", if required { "needs" } else { "no longer needs" });
    visitor.done(&format!("/services/{id}"), message).await
}
