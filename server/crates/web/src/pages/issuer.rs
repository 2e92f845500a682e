//! The keys that sign runs' OIDC tokens.

use lockhouse_app::{Section, pages::issuer as page};
use lockhouse_domain::Time;
use lockhouse_infra::credentials;

use crate::{PageResult, Posted, Routes, Visitor};

const PATH: &str = "/admin/issuer";

pub fn router() -> Routes {
    Routes::new().page(PATH, show).form("/admin/issuer/rotate", rotate)
}

async fn show(visitor: Visitor) -> PageResult {
    let keys = credentials::list(&visitor.ctx)
        .await?
        .into_iter()
        .map(|key| (key.id, key.created_at.as_millis(), key.retired_at.map(Time::as_millis)));
    visitor
        .show(
            Section::Admin,
            page::render,
            &page::Model { issuer: visitor.app().public_url.clone(), keys: keys.collect() },
        )
        .await
}

async fn rotate(visitor: Visitor, Posted(form): Posted) -> PageResult {
    credentials::rotate(&visitor.ctx, form.is_checked("revoke")).await?;
    visitor.done(PATH, "Tokens are now signed with a new key.").await
}
