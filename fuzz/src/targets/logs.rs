//! Text on its way from a child process to a reader.

use lockhouse_domain::Secret;
use lockhouse_execution::{fuzzing as execution, masked};
use pulldown_cmark::{Event, Parser, Tag};
use serde_json::Value;

use crate::{
    borrowed::printable::{printable, printable_json},
    input::{json, text},
};

const MASK: &str = "(sensitive)";

fn assert_harmless(text: &str) {
    assert!(!text.contains(|c: char| c.is_control() && c != '\n' && c != '\t'), "{text:?} can drive a terminal");
}

/// The first line is a secret, and each `@` in the rest stands for it.
pub fn masking(input: &[u8]) -> Option<()> {
    let (secret, log) = text(input)?.split_once('\n')?;
    let log = log.splitn(8, '@').collect::<Vec<_>>().join(secret);
    execution::masked_address(secret, &log);
    let mut shown = execution::plain_text(&log);
    assert_harmless(&shown);
    masked(&[Secret::new(secret)], [&mut shown]);
    let plain = execution::plain_text(secret);
    let sought = Some(plain.trim()).filter(|it| it.chars().count() >= 4 && !MASK.contains(it))?;
    assert!(shown.split(MASK).all(|part| !part.contains(sought)), "{sought:?} shows in {shown:?}");
    Some(())
}

pub fn engine_output(input: &[u8]) -> Option<()> {
    let (shown, failure) = execution::engine_output(text(input)?);
    (!shown.is_empty() || failure.is_some()).then_some(())
}

/// Somebody's text in a terminal, a spreadsheet and Markdown, none of which may act on it.
pub fn quoting(input: &[u8]) -> Option<()> {
    let text = text(input)?;
    assert_harmless(&printable(text));
    let string = Value::from(text);
    assert_eq!(json(printable_json(&string.to_string()).as_bytes()), Some(string));

    let mut row = Vec::new();
    lockhouse_kernel::audit::csv_row(["first", text], &mut row).unwrap();
    let rows: Vec<_> =
        csv::ReaderBuilder::new().has_headers(false).from_reader(&*row).into_records().flatten().collect();
    assert!(rows.len() == 1 && rows[0].len() == 2 && rows[0][1].ends_with(text) && !rows[0][1].starts_with('='));

    let most = 40 + input.len() % 7 * 30;
    let (inline, block) = lockhouse_infra::vcs::fuzzing::in_markdown(text, most);
    assert!(block.len() <= most);
    for event in Parser::new(&format!("To {inline}:\n\n{block}")) {
        let is_inert = matches!(
            event,
            Event::Start(Tag::Paragraph | Tag::CodeBlock(_)) | Event::End(_) | Event::Text(_) | Event::Code(_)
        );
        assert!(is_inert, "{text:?} makes {event:?}");
    }
    Some(())
}
