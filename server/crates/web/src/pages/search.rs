//! The results of the search in the top bar.

use lockhouse_api::search::SearchHit;
use lockhouse_app::{
    Section,
    pages::search::{self as page, Hit},
};

use crate::{Asked, PageResult, Routes, Visitor, search};

pub fn router() -> Routes {
    Routes::new().page("/search", show)
}

async fn show(visitor: Visitor, Asked(fields): Asked) -> PageResult {
    let query = search::query(fields.get("q"));
    let found = search::find(&visitor.ctx, &query).await?;
    let hit = |it: SearchHit| Hit { kind: it.kind, title: it.name, detail: it.detail, href: it.path };
    let model = page::Model { query, hits: found.hits.into_iter().map(hit).collect(), truncated: found.cut_short };
    visitor.show(Section::None, page::render, &model).await
}
