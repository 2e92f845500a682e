//! Checks and small renderings of text that people typed.

use crate::{Error, Result};

/// Quotes input for an error message: escaped, and cut to a readable length.
pub fn quoted(text: &str) -> String {
    format!("{:?}", shortened(text, 80))
}

/// At most `limit` characters, and an ellipsis if any were cut.
pub fn shortened(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// "1 change", "3 changes".
pub fn counted(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

/// Free text such as a reason: trimmed, with LF line ends, no other control characters, and at most `limit` characters.
pub fn prose(field: &str, text: &str, limit: usize) -> Result<String> {
    let text = text.trim().replace("\r\n", "\n");
    let length = text.chars().count();
    if length > limit {
        return Err(Error::invalid(field, format!("{field} has {length} characters; the limit is {limit}")));
    }
    if let Some(control) = text.chars().find(|c| c.is_control() && !matches!(c, '\n' | '\t')) {
        return Err(Error::invalid(field, format!("{field} contains the control character {control:?}")));
    }
    Ok(text)
}

/// Like [`prose`], for text that must be there and must fit on one line.
pub fn line(field: &str, text: &str, limit: usize) -> Result<String> {
    let text = prose(field, text, limit)?;
    if text.is_empty() {
        return Err(Error::invalid(field, format!("{field} is empty")));
    }
    if text.contains('\n') {
        return Err(Error::invalid(field, format!("{field} must be one line")));
    }
    Ok(text)
}

/// A word that is safe to paste into a shell.
pub fn shell_word(word: &str) -> String {
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:@".contains(c));
    if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

pub fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prose_counts_characters_and_refuses_escapes() {
        assert_eq!(prose("reason", " é\r\né ", 3).unwrap(), "é\né");
        assert_eq!(prose("reason", "éééé", 3).unwrap_err().message, "reason has 4 characters; the limit is 3");
        assert!(prose("reason", "a\x1b[2J", 100).is_err());
    }
}
