//! A notice in Block Kit. Only the link and the service's own mentions are markup.

use askama::Template;
use lockhouse_kernel::notices::{Mention, Occasion};
use serde_json::{Value, json};

use crate::Message;

const LONGEST_SECTION: usize = 3_000;
const LONGEST_TITLE: usize = 1_000;

#[derive(Template)]
#[template(path = "slack.txt")]
struct Headline<'a> {
    mentions: Vec<String>,
    url: &'a str,
    title: &'a str,
}

pub(super) fn payload(message: &Message, url: &str, has_buttons: bool) -> askama::Result<Value> {
    let (notice, title) = (&message.notice, escaped(&message.notice.title, LONGEST_TITLE));
    let headline =
        Headline { mentions: message.mentions.iter().filter_map(markup).collect(), url, title: &title }.render()?;
    let plain = |text: &str| json!({ "type": "plain_text", "text": escaped(text, LONGEST_SECTION), "emoji": false });
    let mut blocks =
        vec![json!({ "type": "section", "text": { "type": "mrkdwn", "text": headline, "verbatim": true } })];
    if !notice.quote.is_empty() {
        blocks.push(json!({ "type": "section", "text": plain(&notice.quote) }));
    }
    if !notice.facts.is_empty() {
        let facts: Vec<_> = notice.facts.iter().map(|(label, value)| plain(&format!("{label}: {value}"))).collect();
        blocks.push(json!({ "type": "context", "elements": facts }));
    }
    if has_buttons && matches!(notice.occasion, Occasion::AccessRequested | Occasion::OperationRequested) {
        let button = |id, label, style| json!({ "type": "button", "action_id": id, "text": plain(label), "style": style, "value": notice.subject });
        blocks.push(json!({ "type": "actions", "elements": [button("approve", "Approve", "primary"), button("deny", "Deny", "danger")] }));
    }
    Ok(json!({ "text": headline, "blocks": blocks, "unfurl_links": false }))
}

fn markup(mention: &Mention) -> Option<String> {
    match mention {
        Mention::SlackUser(id) => Some(format!("<@{id}>")),
        Mention::SlackGroup(id) => Some(format!("<!subteam^{id}>")),
        Mention::Everyone(word) => Some(format!("<!{word}>")),
        Mention::Address(_) => None,
    }
}

/// At most `limit` bytes, which is within Slack's limit however it counts characters.
pub(super) fn escaped(text: &str, limit: usize) -> String {
    const ROOM_TO_END: usize = "&amp;…".len();
    let mut escaped = String::new();
    for character in text.chars() {
        match character {
            _ if escaped.len() + ROOM_TO_END > limit => return escaped + "…",
            '&' => escaped.push_str("&amp;"),
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            other => escaped.push(other),
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_text_becomes_markup_or_outgrows_its_limit() {
        let mut rng = fastrand::Rng::with_seed(5);
        for _ in 0..5_000 {
            let text: String = (0..rng.usize(..30))
                .map(|_| rng.choice(["<!channel>", "&", "&lt;", ">", "é", "😀", "a"]).unwrap())
                .collect();
            let limit = rng.usize(10..200);
            let escaped = escaped(&text, limit);
            assert!(escaped.len() <= limit && !escaped.contains(['<', '>']), "{escaped}");
            let read = escaped.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&");
            assert!(
                read.strip_suffix('…').map_or(read == text, |start| text.starts_with(start)),
                "{text} became {read}"
            );
        }
    }
}
