//! Lines up `=` signs and trailing comments as `fmt` does.

/// A line of code. A heredoc belongs to the line that opens it.
struct Line<'a> {
    text: &'a str,
    /// The first `=`, unless its value goes on to further lines.
    assign: Option<usize>,
    /// A comment that follows code.
    comment: Option<usize>,
}

pub(crate) fn aligned(text: &str) -> String {
    let once = line_up(text, |line| line.assign);
    line_up(&once, |line| line.comment)
}

fn line_up(text: &str, mark: impl Fn(&Line) -> Option<usize>) -> String {
    let mut result = String::with_capacity(text.len());
    for run in lines(text).chunk_by(|a, b| mark(a).is_some() && mark(b).is_some()) {
        let lead = |line: &Line| mark(line).map(|at| line.text[..at].trim_end().chars().count());
        let column = run.iter().filter_map(lead).max().unwrap_or(0) + 1;
        for line in run {
            match mark(line) {
                Some(at) => result += &format!("{:column$}{}", line.text[..at].trim_end(), &line.text[at..]),
                None => result += line.text,
            }
        }
    }
    result
}

fn lines(text: &str) -> Vec<Line<'_>> {
    let (bytes, mut found, mut start) = (text.as_bytes(), Vec::new(), 0);
    while start < bytes.len() {
        let (mut at, mut assign, mut comment, mut depth) = (start, None, None, 0);
        while at < bytes.len() && bytes[at] != b'\n' {
            let follows_code = || !text[start..at].trim().is_empty();
            at = match &bytes[at..] {
                [b'#', ..] | [b'/', b'/', ..] => {
                    comment = follows_code().then_some(at - start);
                    text[at..].find('\n').map_or(bytes.len(), |end| at + end)
                }
                [b'/', b'*', ..] => text[at..].find("*/").map_or(bytes.len(), |end| at + end + 2),
                [b'"', ..] => end_of_string(bytes, at + 1),
                [b'<', b'<', ..] => end_of_heredoc(text, at),
                [b'=' | b'!' | b'<' | b'>', b'=', ..] | [b'=', b'>', ..] => at + 2,
                [b'=', ..] if assign.is_none() && follows_code() => {
                    (assign, depth) = (Some(at - start), 0);
                    at + 1
                }
                [byte, ..] => {
                    depth += i32::from(b"{[(".contains(byte)) - i32::from(b"}])".contains(byte));
                    at + 1
                }
                [] => at,
            };
        }
        let end = (at + 1).min(bytes.len());
        found.push(Line { text: &text[start..end], assign: assign.filter(|_| depth == 0), comment });
        start = end;
    }
    found
}

fn end_of_string(bytes: &[u8], mut at: usize) -> usize {
    // For each interpolation that is open, or string within one: which of the two it is.
    let mut open = vec![b'"'];
    while let (Some(inside), true) = (open.last().copied(), at < bytes.len()) {
        match (inside, &bytes[at..]) {
            (b'"', [b'\\', ..]) => at += 1,
            (b'"', [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..]) => at += 2,
            (b'"', [b'$' | b'%', b'{', ..]) => {
                open.push(b'{');
                at += 1;
            }
            (b'"', [b'"', ..]) | (b'{', [b'}', ..]) => drop(open.pop()),
            (b'{', [sign @ (b'"' | b'{'), ..]) => open.push(*sign),
            _ => {}
        }
        at += 1;
    }
    at.min(bytes.len())
}

fn end_of_heredoc(text: &str, start: usize) -> usize {
    let mut lines = text[start..].split_inclusive('\n');
    let opening = lines.next().unwrap_or_default();
    let (word, mut at) = (opening.trim_start_matches(['<', '-']).trim(), start + opening.len());
    for line in lines {
        if line.trim() == word {
            return at + line.trim_end().len();
        }
        at += line.len();
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use super::aligned;

    #[test]
    fn a_run_of_lines_ends_at_a_comment_a_gap_or_a_value_of_several_lines() {
        let messy = "a = 1 # x\nlong = \"=#${f(\"}\")}\" # y\n# z\nbb   = 2\ntall = {\n  k = a == b\n  kk = <<-E\n  x   = 1\n  E\n}\n";
        let tidy = "a    = 1             # x\nlong = \"=#${f(\"}\")}\" # y\n# z\nbb = 2\ntall = {\n  k  = a == b\n  kk = <<-E\n  x   = 1\n  E\n}\n";
        assert_eq!(aligned(messy), tidy);
        assert_eq!(aligned(&messy.replace('\n', "\r\n")), tidy.replace('\n', "\r\n"));
    }
}
