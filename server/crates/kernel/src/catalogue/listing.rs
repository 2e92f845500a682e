//! Lists of services. Every account may see the whole catalogue.

use lockhouse_domain::{Error, Result, ServiceId, word_enum};

use super::{Service, ServiceSpec, store::Stored};
use crate::{
    Ctx, Json, Permission, Scope,
    db::{Order, Paged, Sql},
    sql,
};

pub async fn list(ctx: &Ctx) -> Result<Vec<Service>> {
    let mut stored: Vec<Stored> = sql("SELECT * FROM services").all(ctx.db()).await?;
    stored.sort_by(|a, b| a.spec.id.cmp(&b.spec.id));
    Ok(stored.into_iter().map(Service::from).collect())
}

pub async fn any(ctx: &Ctx) -> Result<bool> {
    sql("SELECT id FROM services").exists(ctx.db()).await
}

word_enum! {
    pub enum Sort {
        Id = "id",
        LastChanged = "changed",
    }
}

/// `text` is a part of the id, in any case.
pub async fn page(ctx: &Ctx, text: Option<&str>, sort: Sort, number: usize) -> Result<Paged<Service>> {
    let from = |select: Sql| select.push(" FROM services").push_holding_if(" WHERE LOWER(id)", text);
    let order: &[Order] = match sort {
        Sort::Id => &[Order::Text("id")],
        Sort::LastChanged => &[Order::Descending("updated_at"), Order::Text("id")],
    };
    Ok(Paged::<Stored>::load(ctx.db(), from, order, number).await?.map(Service::from))
}

/// Up to `most` of the services on which the caller holds `permission`, sorted.
pub async fn ids_with(ctx: &Ctx, permission: Permission, most: usize) -> Result<Vec<ServiceId>> {
    let mut ids = match ctx.scope(permission) {
        Scope::Only(ids) => ids,
        Scope::All => sql("SELECT id FROM services LIMIT $1").bind(most as i64).column(ctx.db()).await?,
    };
    ids.sort();
    ids.truncate(most);
    Ok(ids)
}

/// Up to `most` of the services on which the caller can break glass, sorted.
pub async fn ids_with_breakglass(ctx: &Ctx, most: usize) -> Result<Vec<ServiceId>> {
    // Only those files are parsed that may allow it, and only until there are enough.
    let query = sql(r#"SELECT spec FROM services WHERE spec LIKE '%"enable_breakglass":true%' AND"#);
    let files: Vec<String> = ctx.scope(Permission::Request).limit(query, "id").column(ctx.db()).await?;
    let mut ids = Vec::new();
    for file in files {
        let ServiceSpec { id, access, .. } = serde_json::from_str(&file).map_err(Error::internal)?;
        ids.extend(access.roles.iter().any(|role| access.allows_breakglass(role)).then_some(id));
        if ids.len() == most {
            break;
        }
    }
    ids.sort();
    Ok(ids)
}

/// The files of those services, by id.
pub async fn specs(ctx: &Ctx, scope: &Scope) -> Result<Vec<ServiceSpec>> {
    sorted(ctx, scope.limit(sql("SELECT spec FROM services WHERE"), "id")).await
}

/// The services whose id or description holds `text`, in any case.
pub async fn search(ctx: &Ctx, text: &str) -> Result<Vec<ServiceSpec>> {
    // The stored JSON narrows the search only for text that it spells as it is typed, and that SQLite can lower.
    let is_plain = text.chars().all(|c| matches!(c, ' '..='~') && !matches!(c, '"' | '\\'));
    let query = sql("SELECT spec FROM services").push_holding_if(" WHERE LOWER(spec)", is_plain.then_some(text));
    let (mut found, text) = (sorted(ctx, query).await?, text.to_lowercase());
    found.retain(|spec| [spec.id.as_str(), &spec.description].iter().any(|it| it.to_lowercase().contains(&text)));
    Ok(found)
}

async fn sorted(ctx: &Ctx, query: Sql) -> Result<Vec<ServiceSpec>> {
    let mut specs: Vec<Json<ServiceSpec>> = query.column(ctx.db()).await?;
    specs.sort_by(|a, b| a.id.cmp(&b.id));
    Ok(specs.into_iter().map(|spec| spec.0).collect())
}
