//! The targets and channels, and their tests.

use axum::extract::Path;
use lockhouse_access::health;
use lockhouse_app::{
    ConnectionTest, Section,
    pages::{channels, targets},
};
use lockhouse_domain::Time;
use lockhouse_kernel::catalogue;

use crate::{PageResult, Routes, Visitor};

pub fn router() -> Routes {
    Routes::new()
        .page("/admin/targets", async |visitor: Visitor| show_targets(&visitor, None).await)
        .form("/admin/targets/{target}/test", test_target)
        .page("/admin/channels", async |visitor: Visitor| show_channels(&visitor, None).await)
        .form("/admin/channels/{channel}/test", test_channel)
}

fn count(number: i64) -> usize {
    number.try_into().unwrap_or_default()
}

async fn test_target(visitor: Visitor, Path(name): Path<String>) -> PageResult {
    let probes = health::test(&visitor.ctx, &visitor.app().access, &name).await?;
    show_targets(
        &visitor,
        Some(ConnectionTest { name, checks: probes.into_iter().map(|it| (it.what, it.problem)).collect() }),
    )
    .await
}

async fn show_targets(visitor: &Visitor, test: Option<ConnectionTest>) -> PageResult {
    let all = health::list(&visitor.ctx, &visitor.app().access).await?.into_iter().map(|it| targets::Target {
        name: it.name,
        kind: it.kind.to_owned(),
        allowed_roles: it.allowed_roles,
        checked_at: it.checked_at.map(Time::as_millis),
        error: it.error,
        in_force: count(it.grants_in_force),
        failing: count(it.grants_failing),
    });
    visitor.show(Section::Admin, targets::render, &targets::Model { targets: all.collect(), test }).await
}

async fn test_channel(visitor: Visitor, Path(name): Path<String>) -> PageResult {
    let problem = lockhouse_notify::test(&visitor.ctx, &visitor.app().notifier, &name).await?;
    show_channels(&visitor, Some(ConnectionTest { name, checks: vec![("send a message".to_owned(), problem)] })).await
}

async fn show_channels(visitor: &Visitor, test: Option<ConnectionTest>) -> PageResult {
    let ctx = &visitor.ctx;
    let all = lockhouse_notify::list(ctx).await?.into_iter().map(|it| channels::Channel {
        name: it.name,
        kind: it.kind.to_string(),
        events: it.events,
        services: it.services.iter().map(ToString::to_string).collect(),
        waiting: count(it.waiting),
        given_up: count(it.given_up),
        delivered_at: it.delivered_at.map(Time::as_millis),
        error: it.error,
    });
    let mut unheard = catalogue::list(ctx).await?;
    unheard.retain(|it| {
        it.spec.access.enable_breakglass
            && lockhouse_notify::alerted_of_break_glass(ctx.kernel().config(), &it.spec.id).is_empty()
    });
    let model = channels::Model {
        channels: all.collect(),
        unheard: unheard.iter().map(|it| it.spec.id.to_string()).collect(),
        test,
    };
    visitor.show(Section::Admin, channels::render, &model).await
}
