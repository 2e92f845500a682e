//! `/admin/channels`.
//!
//! - `POST /admin/channels/NAME/test`; answer it with this page and [`Model::test`].

use crate::ui::*;
use crate::{ConnectionTest, Shell};

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub channels: Vec<Channel>,
    /// Services that allow break-glass, and whose alerts no channel takes.
    pub unheard: Vec<String>,
    pub test: Option<ConnectionTest>,
}

#[derive(Clone, Debug, Default)]
pub struct Channel {
    pub name: String,
    pub kind: String,
    /// Each is empty for all.
    pub events: Vec<String>,
    pub services: Vec<String>,
    pub waiting: usize,
    pub given_up: usize,
    pub delivered_at: Option<i64>,
    pub error: Option<String>,
}

const PATH: &str = "/admin/channels";

pub fn render(shell: &Shell, model: &Model) -> String {
    let unheard = (!model.unheard.is_empty()).then(|| {
        let title = format!("Break-glass on {} alerts no channel", words::join(&model.unheard, "and"));
        notice(
            Tone::Warning,
            title,
            paragraph(prose("Give a channel the events `break_glass`. Until then, only the portal shows it.")),
        )
    });
    let rows = model.channels.iter().map(|channel| {
        let delivered = channel.delivered_at.map_or_else(
            || status(Tone::Idle, "No notice yet"),
            |at| parts![status(Tone::Ok, "Delivered"), detail(time::relative(shell.now, at))].html(),
        );
        let given_up =
            (channel.given_up > 0).then(|| div("danger", format!("{} given up", words::number(channel.given_up))));
        parts![
            parts![strong(&channel.name), detail(&channel.kind)],
            parts![
                tags(&channel.events, "Every event"),
                (!channel.services.is_empty()).then(|| detail(format!("Of {}", words::join(&channel.services, "and"))))
            ],
            parts![format!("{} waiting", words::number(channel.waiting)), given_up],
            connection::health(channel.error.as_ref(), delivered),
            connection::test_button(shell, PATH, &channel.name, "Send a test"),
        ]
    });
    let listed = match model.channels.is_empty() {
        true => empty(
            "No channel yet",
            "Add a `[[channels]]` table to the server's configuration, for Slack, e-mail or a webhook.",
            nothing(),
            Some("lockhouse channel list"),
        ),
        false => table(&["Channel", "Takes", "Notices", "Health", ""], rows),
    };
    super::admin::page(shell, PATH)
        .lead("Notices wait for a channel that is down, and never hold up a grant or a run.")
        .render(parts![model.test.as_ref().map(connection::outcome), unheard, listed])
}
