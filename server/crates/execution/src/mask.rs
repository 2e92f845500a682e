//! Finds secrets in text by their value.

use std::{borrow::Cow, collections::HashSet, ops::Range};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use base64::{Engine as _, engine::general_purpose::STANDARD};
use serde_json::Value;

use crate::{module::hcl_escaped, output::plain_text};

pub(crate) const MASK: &str = "(sensitive)";

/// A shorter secret is not looked for inside text: it would match by chance, and the gaps would spell it out.
const SHORTEST_SEARCHED: usize = 4;
/// The same for pieces of a secret, which are often common words.
const SHORTEST_PIECE: usize = 8;
/// Keeps the automaton small when a whole file is marked sensitive.
const LONGEST_ENCODED: usize = 16 * 1024;

pub(crate) struct Masker {
    exact: HashSet<String>,
    /// `None` if there were too many secrets to index. Everything is masked then.
    search: Option<AhoCorasick>,
}

impl Masker {
    pub fn new<'a>(secrets: impl IntoIterator<Item = &'a str>) -> Self {
        let exact: HashSet<String> =
            secrets.into_iter().map(str::trim).filter(|secret| !secret.is_empty()).map(str::to_owned).collect();
        let patterns: HashSet<String> = exact
            .iter()
            .flat_map(|secret| forms(secret))
            .filter(|form| form.chars().count() >= SHORTEST_SEARCHED)
            .collect();
        let search = AhoCorasick::builder().kind(Some(AhoCorasickKind::NoncontiguousNFA)).build(patterns).ok();
        Self { exact, search }
    }

    /// Whether `value` is a secret of any length, or contains one.
    pub fn finds(&self, value: &str) -> bool {
        self.exact.contains(value.trim()) || self.search.as_ref().is_none_or(|search| search.is_match(value))
    }

    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let Some(search) = &self.search else { return MASK.into() };
        // Matches come in order of their end. Overlapping ones merge, so no part of either shows.
        let mut hidden: Vec<Range<usize>> = Vec::new();
        for found in search.find_overlapping_iter(text) {
            let mut range = found.range();
            while let Some(earlier) = hidden.pop_if(|earlier| earlier.end >= range.start) {
                range.start = range.start.min(earlier.start);
            }
            hidden.push(range);
        }
        if hidden.is_empty() {
            return text.into();
        }
        let (mut masked, mut shown_from) = (String::new(), 0);
        for range in hidden {
            masked.push_str(&text[shown_from..range.start]);
            masked.push_str(MASK);
            shown_from = range.end;
        }
        (masked + &text[shown_from..]).into()
    }

    /// Masks the instance keys of a resource address. The rest is names from the code, which stay readable.
    pub fn mask_address(&self, address: &str) -> String {
        let (mut masked, mut rest) = (String::new(), address);
        while let Some((name, key_onward)) = rest.split_once("[\"") {
            let mut escaped = false;
            let end = key_onward.find(|c| {
                let closes = c == '"' && !escaped;
                escaped = c == '\\' && !escaped;
                closes
            });
            let (key, after) = key_onward.split_at(end.unwrap_or(key_onward.len()));
            masked.extend([name, "[\"", &self.mask(key)]);
            rest = after;
        }
        masked + rest
    }
}

/// The ways in which tools commonly print `secret`.
fn forms(secret: &str) -> Vec<String> {
    let mut forms = vec![secret.to_owned()];
    if secret.chars().count() < SHORTEST_SEARCHED {
        return forms;
    }
    forms.extend(plain_text(secret).lines().map(|line| line.trim().to_owned()));
    if secret.len() > LONGEST_ENCODED {
        return forms;
    }
    let json = Value::from(secret).to_string();
    let json = &json[1..json.len() - 1];
    let go_json = json.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026");
    let in_query: String = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
    forms.extend([json.to_owned(), go_json, hcl_escaped(secret), in_query.replace('+', "%20"), in_query]);

    let encoded = STANDARD.encode(secret);
    // `base64` and `openssl base64` wrap their output at these widths.
    let wrapped = [76, 64].into_iter().flat_map(|width| encoded.as_bytes().chunks(width));
    let mut pieces: Vec<String> = wrapped.map(|line| String::from_utf8_lossy(line).into_owned()).collect();
    for offset in 0..3 {
        let inner = base64_at(secret, offset);
        pieces.extend([inner.replace('+', "-").replace('/', "_"), inner]);
    }
    if let Ok(document @ (Value::Object(_) | Value::Array(_))) = serde_json::from_str(secret) {
        collect_texts(&document, &mut pieces);
    }
    forms.extend(pieces.into_iter().filter(|piece| piece.len() >= SHORTEST_PIECE));
    forms.push(encoded);
    forms
}

/// The base64 characters that `secret` alone decides when `offset` other bytes come before it.
fn base64_at(secret: &str, offset: usize) -> String {
    let encoded = STANDARD.encode([&[0; 2][..offset], secret.as_bytes()].concat());
    encoded[(offset * 8).div_ceil(6)..(offset + secret.len()) * 8 / 6].to_owned()
}

/// Every string and number in `value`.
pub(crate) fn collect_texts(value: &Value, texts: &mut Vec<String>) {
    match value {
        Value::String(text) => texts.push(text.clone()),
        Value::Number(number) => texts.push(number.to_string()),
        Value::Array(items) => items.iter().for_each(|item| collect_texts(item, texts)),
        Value::Object(fields) => fields.values().for_each(|field| collect_texts(field, texts)),
        Value::Null | Value::Bool(_) => {}
    }
}

/// What to mask, for a value that is sensitive as a whole.
pub fn secrets_in(value: &Value) -> Vec<lockhouse_domain::Secret> {
    let mut texts = Vec::new();
    collect_texts(value, &mut texts);
    texts.into_iter().filter(|text| !text.is_empty()).map(lockhouse_domain::Secret::new).collect()
}

/// Hides the secrets in each of `texts`, as a run's log would.
pub fn masked<'a>(secrets: &[lockhouse_domain::Secret], texts: impl IntoIterator<Item = &'a mut String>) {
    let masker = Masker::new(secrets.iter().map(lockhouse_domain::Secret::expose));
    texts.into_iter().for_each(|text| *text = masker.mask(text).into_owned());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masks_overlapping_escaped_and_multi_line_secrets() {
        let masker = Masker::new(["abcdef", "defghi", "a\"b<c> d", "first line\r\nsecond line\n"]);
        assert_eq!(masker.mask("x abcdefghi y"), "x (sensitive) y");
        for form in [r#"a\"b<c> d"#, r#"a\"b\u003cc\u003e d"#, "a%22b%3Cc%3E%20d", "second line"] {
            assert_eq!(masker.mask(&format!("[{form}]")), "[(sensitive)]", "{form}");
        }
    }

    #[test]
    fn a_very_short_secret_counts_only_as_a_whole_value() {
        let masker = Masker::new(["ab", ""]);
        assert_eq!(masker.mask("about"), "about");
        assert!(masker.finds("ab") && !masker.finds("about") && !masker.finds(""));
    }

    #[test]
    fn an_address_keeps_its_names() {
        let masker = Masker::new(["postgres"]);
        assert_eq!(
            masker.mask_address(r#"module.a["x\"]postgres"].postgresql_role.b["postgres"]"#),
            r#"module.a["x\"](sensitive)"].postgresql_role.b["(sensitive)"]"#
        );
    }

    #[test]
    fn a_secret_is_found_at_any_place_plain_or_in_base64() {
        let mut rng = fastrand::Rng::with_seed(2);
        for _ in 0..200 {
            let mut text = |lengths: Range<usize>| -> String {
                (0..rng.usize(lengths)).map(|_| if rng.u8(..9) == 0 { 'é' } else { rng.char('!'..='~') }).collect()
            };
            let (secret, before, after) = (text(8..40), text(0..7), text(0..7));
            let (masker, line) = (Masker::new([secret.as_str()]), format!("{before}{secret}{after}"));
            assert!(!masker.mask(&line).contains(&secret), "{line}");
            assert!(masker.finds(&STANDARD.encode(&line)), "{line}");
            assert!(!masker.finds(&before));
        }
    }
}
