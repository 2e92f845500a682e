//! The portal. A handler loads what its page shows, maps it to the view's model, and decides nothing by itself.

pub(crate) mod access;
mod account;
mod admin;
mod audit;
mod connections;
mod forges;
pub(crate) mod inbox;
mod infra;
mod insights;
mod issuer;
mod live;
mod mesh;
mod operations;
mod pools;
mod reports;
mod search;
mod services;
mod sign_in;
mod switch_over;
mod users;

use lockhouse_app::{Pages, Permit};
use lockhouse_domain::Result;
use lockhouse_kernel::{Ctx, Permission, catalogue, db::Paged};

use crate::Routes;

pub fn router() -> Routes {
    let areas = [
        sign_in::router(),
        inbox::router(),
        search::router(),
        services::router(),
        infra::router(),
        mesh::router(),
        access::router(),
        operations::router(),
        audit::router(),
        reports::router(),
        insights::router(),
        connections::router(),
        forges::router(),
        issuer::router(),
        pools::router(),
        account::router(),
        admin::router(),
        users::router(),
        switch_over::router(),
    ];
    areas.into_iter().fold(Routes::new(), Routes::merge)
}

/// The choices of a form's service field, or enough of them to make it a field to type in.
async fn services_with(ctx: &Ctx, permission: Permission) -> Result<Vec<String>> {
    let ids = catalogue::ids_with(ctx, permission, lockhouse_app::MOST_CHOICES + 1).await?;
    Ok(ids.iter().map(ToString::to_string).collect())
}

fn pages<T>(paged: &Paged<T>) -> Pages {
    Pages { number: paged.number, size: paged.size, total: paged.total }
}

/// Turns a check into what a page shows beside an action.
pub fn permit(check: Result<()>) -> Permit {
    match check {
        Ok(()) => Permit::Allowed,
        Err(error) => Permit::Blocked(in_words(&error)),
    }
}

/// An error and its next step as sentences, for a notice.
pub fn in_words(error: &lockhouse_domain::Error) -> String {
    let error = crate::error::shown(error);
    let sentences: Vec<_> = [Some(error.message), error.hint].iter().flatten().map(|text| sentence(text)).collect();
    sentences.join(" ")
}

fn sentence(text: &str) -> String {
    let mut characters = text.trim_end_matches('.').chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).chain(['.']).collect()
}
