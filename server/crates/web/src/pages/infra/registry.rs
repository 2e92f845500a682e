//! The pages of modules, and of the provider mirror.

use axum::extract::Path;
use lockhouse_app::{
    Flash, Form, Permit, Section,
    pages::registry::{Summary, catalogue, module as page, module_new, providers as mirror},
};
use lockhouse_domain::{Error, ErrorKind, Result, text::counted};
use lockhouse_execution::Declared;
use lockhouse_infra::registry::{self, Address, Contents, Detail, Listed, Origin, Synced, Version, providers};
use lockhouse_kernel::{Ctx, Permission};

use super::{settings, views};
use crate::{Asked, Fields, PageResult, Posted, Routes, Visitor, pages::services_with};

const MODULE: &str = "/modules/{service}/{module}/{system}";

type Named = Path<(String, String, String)>;

pub fn router() -> Routes {
    Routes::new()
        .page("/modules", list)
        .page("/modules/new", new)
        .form("/modules/new", add)
        .page(MODULE, show)
        .form(&format!("{MODULE}/sync"), sync)
        .form(&format!("{MODULE}/settings"), update)
        .form(&format!("{MODULE}/remove"), remove)
        .page("/providers", show_mirror)
}

fn address(Path((service, name, system)): Named) -> Result<Address> {
    Address::in_path(&service, &name, &system)
}

fn summary(listed: &Listed) -> Summary {
    Summary {
        address: listed.module.address.clone(),
        latest: listed.latest().map(|it| it.version.clone()),
        published_at: listed.latest().map_or(0, |it| it.published_at.as_millis()),
        version_count: listed.versions.len(),
        workspace_count: listed.workspace_count,
        error: listed.module.error.clone(),
        problems: listed.module.problems.iter().map(|it| (it.tag.clone(), it.message.clone())).collect(),
    }
}

async fn new_model(ctx: &Ctx, form: Form) -> Result<module_new::Model> {
    let services = services_with(ctx, Permission::Manage).await?;
    let add = match services.is_empty() {
        true => Permit::Blocked("A module belongs to a service, and you manage none.".to_owned()),
        false => Permit::Allowed,
    };
    Ok(module_new::Model { services, form, add })
}

async fn list(visitor: Visitor) -> PageResult {
    let modules = registry::list(&visitor.ctx).await?.iter().map(summary).collect();
    let add = new_model(&visitor.ctx, Form::default()).await?.add;
    visitor.show(Section::Infrastructure, catalogue::render, &catalogue::Model { modules, add }).await
}

async fn new(visitor: Visitor) -> PageResult {
    visitor.show(Section::Infrastructure, module_new::render, &new_model(&visitor.ctx, Form::default()).await?).await
}

fn origin(form: &Fields) -> Origin {
    let [repo, dir, tag_prefix] = ["repo", "dir", "tag_prefix"].map(|name| Some(form.get(name).to_owned()));
    Origin { repo, dir, tag_prefix, credential: settings::credential_from(form).flatten() }
}

async fn tell(visitor: &Visitor, address: &Address, Synced { published, left }: Synced) -> PageResult {
    let done = match &published[..] {
        [] => "There is no new version to publish.".to_owned(),
        [only] => format!("Published {only}."),
        many => format!("Published {}.", counted(many.len(), "version")),
    };
    let rest = if left == 0 { String::new() } else { format!(" {} will follow.", counted(left, "tag")) };
    visitor.done(&format!("/modules/{address}"), done + &rest).await
}

async fn add(visitor: Visitor, Posted(form): Posted) -> PageResult {
    let added = async {
        let address = Address::new(form.get("service"), form.get("name").trim(), form.get("system").trim())?;
        Ok::<_, Error>((registry::add(&visitor.ctx, &visitor.app().infra, &address, origin(&form)).await?, address))
    };
    match added.await {
        Ok((synced, address)) => tell(&visitor, &address, synced).await,
        Err(error) => {
            let model = new_model(&visitor.ctx, settings::refused(&form, &error)).await?;
            visitor.show_refused(&error, Section::Infrastructure, module_new::render, &model).await
        }
    }
}

fn version((version, Contents { readme, interface }): (Version, Contents)) -> page::Version {
    let declared = |Declared { name, description, kind, default, is_required, is_sensitive }| page::Declared {
        name,
        description,
        kind,
        default,
        is_required,
        is_sensitive,
    };
    page::Version {
        number: version.version,
        tag: version.tag,
        commit: version.commit,
        published_at: version.published_at.as_millis(),
        readme,
        inputs: interface.inputs.into_iter().map(declared).collect(),
        outputs: interface.outputs.into_iter().map(declared).collect(),
        unread: interface.unread,
    }
}

async fn model(visitor: &Visitor, address: &Address, wanted: Option<&str>) -> Result<page::Model> {
    let Detail { listed, shown, uses, hidden_workspaces } = registry::get(&visitor.ctx, address, wanted).await?;
    let (summary, Listed { module, versions, .. }) = (summary(&listed), listed);
    let uses = uses.into_iter().map(|it| page::Use {
        workspace: it.workspace.to_string(),
        environment: it.environment,
        version: it.version,
        run: it.run_id.to_string(),
        at: it.applied_at.as_millis(),
    });
    let manage = match visitor.ctx.can(Permission::Manage, &module.service) {
        true => Permit::Allowed,
        false => Permit::Blocked(format!("Only the owners of {} can do this.", module.service)),
    };
    Ok(page::Model {
        module: summary,
        service: module.service.to_string(),
        source: format!("{}/{}", registry::source_host(&visitor.app().infra), module.address),
        form: Form::default()
            .with("repo", &module.repo)
            .with("dir", &module.dir)
            .with("tag_prefix", &module.tag_prefix),
        repo: module.repo,
        dir: module.dir,
        tag_prefix: module.tag_prefix,
        synced_at: views::millis(module.synced_at),
        versions: versions.into_iter().map(|it| it.version).collect(),
        shown: shown.map(version),
        uses: uses.collect(),
        hidden_workspaces,
        manage,
    })
}

async fn show(visitor: Visitor, path: Named, Asked(query): Asked) -> PageResult {
    let model = model(&visitor, &address(path)?, query.filled("version")).await?;
    visitor.show(Section::Infrastructure, page::render, &model).await
}

async fn sync(visitor: Visitor, path: Named) -> PageResult {
    let address = address(path)?;
    match registry::sync(&visitor.ctx, &visitor.app().infra, &address).await {
        // The module's page gives the cause.
        Err(error) if error.kind == ErrorKind::Unavailable => {
            let flash = Flash::Error("The repository could not be read.".to_owned());
            visitor.redirect(&format!("/modules/{address}"), flash).await
        }
        synced => tell(&visitor, &address, synced?).await,
    }
}

async fn update(visitor: Visitor, path: Named, Posted(form): Posted) -> PageResult {
    let address = address(path)?;
    match registry::update(&visitor.ctx, &visitor.app().infra, &address, origin(&form)).await {
        Ok(synced) => tell(&visitor, &address, synced).await,
        Err(error) => {
            let model =
                page::Model { form: settings::refused(&form, &error), ..model(&visitor, &address, None).await? };
            visitor.show_refused(&error, Section::Infrastructure, page::render, &model).await
        }
    }
}

async fn remove(visitor: Visitor, path: Named, Posted(form): Posted) -> PageResult {
    let address = address(path)?;
    match registry::remove(&visitor.ctx, &address, form.is_checked("force")).await {
        Ok(()) => visitor.done("/modules", format!("Removed {address}.")).await,
        Err(error) => {
            let mut model = model(&visitor, &address, None).await?;
            model.form.errors = form.refused(&error).errors;
            visitor.show_refused(&error, Section::Infrastructure, page::render, &model).await
        }
    }
}

async fn show_mirror(visitor: Visitor) -> PageResult {
    let packages = providers::list(&visitor.ctx).await?;
    let releases =
        packages.chunk_by(|a, b| a.provider == b.provider && a.version == b.version).map(|all| mirror::Release {
            provider: all[0].provider.to_string(),
            version: all[0].version.clone(),
            platforms: all.iter().map(|it| it.platform.clone()).collect(),
        });
    let model = mirror::Model {
        is_configured: providers::is_configured(&visitor.ctx),
        url: format!("{}{}", visitor.app().public_url, providers::MIRROR_PATH),
        releases: releases.collect(),
    };
    visitor.show(Section::Infrastructure, mirror::render, &model).await
}
