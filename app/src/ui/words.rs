//! Numbers and lists in plain English.

/// 12345 as "12,345".
pub fn number(value: usize) -> String {
    let digits = value.to_string();
    let mut grouped = String::new();
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            grouped.push(',');
        }
        grouped.push(digit);
    }
    grouped
}

/// "1 run", "2 runs".
pub fn count(value: usize, noun: &str) -> String {
    format!("{} {noun}{}", number(value), if value == 1 { "" } else { "s" })
}

/// "a, b or c".
pub fn join(items: &[String], conjunction: &str) -> String {
    match items {
        [] => String::new(),
        [only] => only.clone(),
        [rest @ .., last] => format!("{} {conjunction} {last}", rest.join(", ")),
    }
}

/// `group:` and `user:` principals as alternatives in a sentence.
pub fn any_of(principals: &[String], otherwise: &str) -> String {
    let describe = |principal: &String| match principal.split_once(':') {
        Some(("group", group)) => format!("a member of {group}"),
        Some(("user", user)) => user.to_owned(),
        _ => principal.clone(),
    };
    if principals.is_empty() {
        otherwise.to_owned()
    } else {
        join(&principals.iter().map(describe).collect::<Vec<_>>(), "or")
    }
}

/// A message as a sentence. The first word keeps its case unless it is plainly a word and not a name.
pub fn sentence(message: &str) -> String {
    const OPENERS: &[&str] = &[
        "a", "an", "the", "this", "that", "there", "you", "your", "only", "no", "not", "nobody", "it", "ask", "use",
        "give", "choose", "check", "cannot", "could", "type", "set", "add", "try", "see", "sign", "wait", "start",
        "write", "line",
    ];
    let mut text = message.trim().to_owned();
    if text.split_once(' ').is_some_and(|(first, _)| OPENERS.contains(&first)) {
        text[..1].make_ascii_uppercase();
    }
    text
}

pub fn size(bytes: u64) -> String {
    match bytes {
        0..1024 => format!("{bytes} B"),
        1024..1_048_576 => format!("{:.1} KiB", bytes as f64 / 1024.0),
        _ => format!("{:.1} MiB", bytes as f64 / 1_048_576.0),
    }
}

/// The first `limit` characters, with an ellipsis if there were more.
pub fn clip(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// A word that is safe to paste into a shell.
pub fn shell_word(word: &str) -> String {
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:@".contains(c));
    if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_as_english() {
        assert_eq!([count(1, "run"), count(1_234_567, "run")], ["1 run", "1,234,567 runs"]);
        assert_eq!(any_of(&["group:sre".into(), "user:owner".into()], ""), "a member of sre or owner");
        assert_eq!(sentence("the plan is stale"), "The plan is stale");
        assert_eq!(sentence("payments-prod is locked"), "payments-prod is locked");
        assert_eq!(clip("ééé", 2), "éé…");
    }

    #[test]
    fn shell_words_are_quoted() {
        assert_eq!(shell_word("payments-prod"), "payments-prod");
        assert_eq!(shell_word("a'; $(b)"), r"'a'\''; $(b)'");
    }
}
