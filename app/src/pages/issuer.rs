//! `/admin/issuer`.
//!
//! - `POST /admin/issuer/rotate {revoke}`

use crate::ui::*;
use crate::{Form, Shell};

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub issuer: String,
    /// Each key's id, when it was made, and when it was retired.
    pub keys: Vec<(String, i64, Option<i64>)>,
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let rows = model.keys.iter().map(|(id, made, retired)| {
        let state = retired.map_or_else(
            || status(Tone::Ok, "Signs"),
            |at| {
                parts![status(Tone::Closed, "Only verifies"), detail(parts!["Retired ", time::relative(shell.now, at)])]
                    .html()
            },
        );
        parts![code(id), time::relative(shell.now, *made), state]
    });
    let rotate = parts![
        Fields::new("rotate", &Form::default()).checkbox(
            "revoke",
            "Withdraw the older keys at once",
            "For a key that has leaked. Runs that are under way may fail."
        ),
        buttons(button("Rotate the key")),
    ];
    let not_https = (!model.issuer.starts_with("https://")).then(|| {
        notice(
            Tone::Warning,
            "Clouds trust only an issuer on HTTPS",
            paragraph(prose("Set `public_url` to an address that they can reach.")),
        )
    });
    let facts = Facts::default()
        .with("Issuer", copyable(&model.issuer))
        .with("Subject", code("service:S:environment:E:workspace:W:phase:plan"));
    super::admin::page(shell, "/admin/issuer")
        .lead("Each plan and apply gets a signed token, which clouds exchange for credentials.")
        .facts(facts)
        .render(parts![not_https, table(&["Key", "Made", "Use"], rows), post(shell, "/admin/issuer/rotate", rotate)])
}
