//! How each channel is doing, and a test of it.

use lockhouse_domain::{Error, Result, ServiceId, Time, text::quoted};
use lockhouse_kernel::{
    Audit, Config, Ctx,
    config::ChannelKind,
    notices::{Audience, Notice, Occasion},
    sql,
};

use crate::{Message, Notifier};

#[derive(Debug, Clone)]
pub struct Health {
    pub name: String,
    pub kind: ChannelKind,
    /// Empty for all.
    pub events: Vec<String>,
    pub services: Vec<ServiceId>,
    pub waiting: i64,
    /// In the last 30 days.
    pub given_up: i64,
    pub delivered_at: Option<Time>,
    /// Why the oldest delivery that has failed is still waiting.
    pub error: Option<String>,
}

/// The channels that hear of this service's break-glass.
pub fn alerted_of_break_glass(config: &Config, service: &ServiceId) -> Vec<String> {
    let channels = config.channels.iter().filter(|channel| channel.takes(Occasion::BreakGlassUsed, Some(service)));
    channels.map(|channel| channel.name.clone()).collect()
}

pub async fn list(ctx: &Ctx) -> Result<Vec<Health>> {
    ctx.authorize_admin("see the channels")?;
    let mut all = Vec::new();
    for channel in &ctx.kernel().config().channels {
        let query = sql("SELECT COUNT(CASE WHEN status = 'waiting' THEN 1 END), COUNT(CASE WHEN status = 'given_up' THEN 1 END),
                    MAX(CASE WHEN status = 'delivered' THEN ended_at END),
                    (SELECT error FROM deliveries WHERE channel = $1 AND status = 'waiting' AND error IS NOT NULL ORDER BY seq LIMIT 1)
             FROM deliveries WHERE channel = $1");
        let (waiting, given_up, delivered_at, error) = query.bind(&channel.name).one(ctx.db()).await?;
        let (events, services) =
            (channel.events.clone().unwrap_or_default(), channel.services.clone().unwrap_or_default());
        all.push(Health {
            name: channel.name.clone(),
            kind: channel.kind,
            events,
            services,
            waiting,
            given_up,
            delivered_at,
            error,
        });
    }
    Ok(all)
}

/// Sends one message now, past the queue. Returns why that failed, if it did.
pub async fn test(ctx: &Ctx, notifier: &Notifier, name: &str) -> Result<Option<String>> {
    ctx.authorize_admin("test a channel")?;
    let channel = ctx.kernel().config().channels.iter().find(|channel| channel.name == name);
    let channel = channel.ok_or_else(|| {
        Error::not_found(format_args!("the channel {}", quoted(name))).hint("see them: lockhouse channel list")
    })?;
    let title = format!("{} is testing the channel {name}", ctx.actor_name());
    let notice = Notice::new(Occasion::ChannelTested, name, title, "/admin/channels".to_owned());
    let messages = Message::all_for(ctx, channel, &notice.to(Audience::Person(ctx.user()?.id.clone()))).await?;
    let problem = match messages.first() {
        Some(message) => notifier.send(channel, message).await.err().map(|failure| failure.cause),
        None => Some("the test goes to you, and your account has no e-mail address".to_owned()),
    };
    ctx.begin().await?.commit(Audit::new("channel.tested", name).with("problem", &problem)).await?;
    Ok(problem)
}
