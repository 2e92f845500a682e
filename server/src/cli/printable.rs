//! Text from the server holds what other people typed, and must not be able to drive a terminal.

/// Control characters, and those that reorder the text around them.
fn steers_terminal(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Keeps line ends and tabs, and spells out the other control characters.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        match c {
            '\n' | '\t' => safe.push(c),
            _ if steers_terminal(c) => safe.extend(c.escape_default()),
            _ => safe.push(c),
        }
    }
    safe
}

/// The same JSON value. JSON itself lets DEL and the 8-bit controls stand unescaped in a string.
pub fn printable_json(json: &str) -> String {
    let mut safe = String::with_capacity(json.len());
    for c in json.replace("\r\n", "\n").chars() {
        match c {
            '\n' | '\t' => safe.push(c),
            _ if steers_terminal(c) => safe.push_str(&format!("\\u{:04x}", u32::from(c))),
            _ => safe.push(c),
        }
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_escape_is_spelled_out() {
        assert_eq!(printable("a\x1b[2J\rb\r\n\té"), "a\\u{1b}[2J\\rb\n\té");
    }

    #[test]
    fn nothing_that_steers_is_left_and_json_keeps_its_value() {
        let alphabet: Vec<char> = "a\"\\\r\n\t\0\x07\x1b\x7f\u{9b}\u{202e}é😀".chars().collect();
        let mut rng = fastrand::Rng::with_seed(7);
        for _ in 0..2_000 {
            let text: String = (0..rng.usize(..12)).map(|_| alphabet[rng.usize(..alphabet.len())]).collect();
            let json = printable_json(&serde_json::to_string(&text).unwrap());
            assert_eq!(serde_json::from_str::<String>(&json).unwrap(), text);
            assert!((json + &printable(&text)).chars().all(|c| "\n\t".contains(c) || !steers_terminal(c)), "{text:?}");
        }
    }
}
