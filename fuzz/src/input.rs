//! The shapes that an input takes, and checks that several targets share.

use std::{collections::BTreeMap, fmt::Display, str::FromStr};

use serde_json::Value;

pub fn text(input: &[u8]) -> Option<&str> {
    str::from_utf8(input).ok()
}

pub fn json(input: &[u8]) -> Option<Value> {
    serde_json::from_slice(input).ok()
}

/// Each file starts with a line `--- NAME`, where the name is one that Git could hold.
pub fn files(input: &[u8]) -> Option<BTreeMap<String, String>> {
    let all = text(input)?.strip_prefix("--- ")?.split("\n--- ").filter_map(|file| file.split_once('\n'));
    let named = all.filter(|(name, _)| name.split('/').all(|part| !matches!(part, "" | "." | "..")));
    Some(
        named.filter(|(name, _)| !name.contains('\0')).map(|(name, text)| (name.into(), format!("{text}\n"))).collect(),
    )
}

/// Tries every line, and says whether any was accepted.
pub fn each_line(input: &[u8], read: impl Fn(&str) -> bool) -> Option<()> {
    (text(input)?.split('\n').filter(|line| read(line)).count() > 0).then_some(())
}

/// Whatever is accepted must be written in a form that reads as the same.
pub fn round_trip<T: FromStr + Display + PartialEq>(text: &str) -> bool {
    let Ok(value) = text.parse::<T>() else { return false };
    assert!(value.to_string().parse().is_ok_and(|again: T| again == value), "{text:?} is written as {value}");
    true
}

pub fn assert_inside(path: &str) {
    assert!(!path.starts_with('/') && path.split('/').all(|part| part != ".."), "{path:?} leads outside");
}

pub fn is_hcl(text: &str) -> bool {
    hcl_edit::parser::parse_body(text.trim_start_matches('\u{feff}')).is_ok()
}
