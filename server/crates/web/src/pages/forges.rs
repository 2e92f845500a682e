//! The forges, and whose account on them is whose.

use lockhouse_app::{Form, Section, pages::forges as page};
use lockhouse_domain::Result;
use lockhouse_infra::vcs::accounts;

use crate::{PageResult, Posted, Routes, Visitor};

const PATH: &str = "/admin/forges";

pub fn router() -> Routes {
    Routes::new().page(PATH, show).form("/admin/forges/link", link).form("/admin/forges/unlink", unlink)
}

async fn model(visitor: &Visitor, form: Form) -> Result<page::Model> {
    let (forges, links) = accounts::list(&visitor.ctx, &visitor.app().infra).await?;
    let links = links.into_iter().map(|it| page::Link { forge: it.forge, login: it.login, user: it.name.to_string() });
    Ok(page::Model {
        forges: forges.into_iter().map(|(kind, url)| (kind.to_string(), url)).collect(),
        links: links.collect(),
        form,
    })
}

async fn show(visitor: Visitor) -> PageResult {
    visitor.show(Section::Admin, page::render, &model(&visitor, Form::default()).await?).await
}

async fn link(visitor: Visitor, Posted(form): Posted) -> PageResult {
    match async {
        accounts::link(
            &visitor.ctx,
            &visitor.app().infra,
            form.filled("forge"),
            form.get("login"),
            &form.parse("user")?,
        )
        .await
    }
    .await
    {
        Ok(link) => visitor.done(PATH, format!("{} now acts as {}.", link.login, link.name)).await,
        Err(error) => {
            visitor
                .show_refused(&error, Section::Admin, page::render, &model(&visitor, form.refused(&error)).await?)
                .await
        }
    }
}

async fn unlink(visitor: Visitor, Posted(form): Posted) -> PageResult {
    accounts::unlink(&visitor.ctx, &visitor.app().infra, form.filled("forge"), form.get("login")).await?;
    visitor.done(PATH, format!("Unlinked {}.", form.get("login"))).await
}
