//! The engine's errors and warnings, and the failure that they amount to.

use lockhouse_domain::text::counted;
use serde::Deserialize;

use super::classes;
use crate::{Engine, Failure, Place, class, joined, rewrite};

const MOST_KEPT: usize = 100;
const LONGEST_DETAIL: usize = 64 * 1024;

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Diagnostic {
    severity: String,
    summary: String,
    detail: String,
    address: Option<String>,
    range: Option<SourceRange>,
    snippet: Option<Snippet>,
}

#[derive(Debug, Deserialize)]
struct SourceRange {
    filename: String,
    start: Position,
}

#[derive(Debug, Deserialize)]
struct Position {
    line: u64,
}

#[derive(Debug, Deserialize)]
struct Snippet {
    code: String,
    start_line: u64,
}

impl Diagnostic {
    pub fn is_error(&self) -> bool {
        self.severity == "error"
    }

    fn place(&self) -> Option<String> {
        let source = self.range.as_ref().map(|range| format!("{} line {}", range.filename, range.start.line));
        match (source, &self.address) {
            (Some(source), Some(address)) => Some(format!("{source}, {address}")),
            (source, address) => source.or_else(|| address.clone()),
        }
    }

    /// `root` is the root module's folder, from which the engine names files.
    pub fn as_complaint(&self, root: &str, safe: impl Fn(&str) -> String) -> rewrite::Complaint {
        let place = |it: &SourceRange| {
            Some(rewrite::Place::Line { file: joined(root, &it.filename)?, line: it.start.line as usize })
        };
        let (address, place) = (self.address.clone(), self.range.as_ref().and_then(place));
        rewrite::Complaint { address, place, summary: safe(&self.summary), detail: safe(&self.detail) }
    }

    /// For the log.
    pub fn in_full(&self) -> String {
        let mut lines = vec![format!("{}: {}", if self.is_error() { "Error" } else { "Warning" }, self.summary)];
        lines.extend(self.place().map(|place| format!("  on {place}")));
        // A line of a variables file is a value, and may be a secret that nobody has marked.
        let holds_values = self.range.as_ref().is_some_and(|range| range.filename.contains(".tfvars"));
        if let Some(snippet) = self.snippet.as_ref().filter(|_| !holds_values) {
            lines.extend(
                snippet.code.lines().zip(snippet.start_line..=u64::MAX).map(|(code, n)| format!("  {n:>4}: {code}")),
            );
        }
        lines.extend(self.detail.lines().map(|line| format!("  {line}")));
        lines.join("\n")
    }

    fn in_brief(&self) -> String {
        let place = self.place().map(|place| format!(" ({place})")).unwrap_or_default();
        let detail = self.detail.trim();
        format!("{}{place}{}{detail}", self.summary, if detail.is_empty() { "" } else { ": " })
    }
}

/// Collects errors from the commands that print them as text.
#[derive(Default)]
pub(crate) struct TextErrors {
    pub errors: Vec<Diagnostic>,
    inside_error: bool,
}

impl TextErrors {
    pub fn read(&mut self, line: &str) {
        let line = line.trim_start_matches(['│', '╷', '╵']).trim();
        // Older code in the engines prints errors such as "Error refreshing state: …" without the usual form.
        let is_bare_error = !self.inside_error && (line.starts_with("Error ") || line.starts_with("Failed to "));
        let summary = line.strip_prefix("Error: ").or(is_bare_error.then_some(line));
        let is_preamble = line.contains("encountered problems during initiali");
        if let Some(summary) = summary.filter(|_| !is_preamble && self.errors.len() < MOST_KEPT) {
            self.errors.push(Diagnostic { severity: "error".into(), summary: summary.into(), ..Diagnostic::default() });
            self.inside_error = true;
        } else if line.starts_with("Warning: ") || line.starts_with("Error: ") {
            self.inside_error = false;
        } else if let Some(error) = self.errors.last_mut().filter(|_| self.inside_error && !line.is_empty()) {
            let is_source = line.split_once(':').is_some_and(|(number, _)| number.parse::<u64>().is_ok());
            if let Some(range) = source_range(line).filter(|_| error.range.is_none()) {
                error.range = Some(range);
            } else if !is_source && error.detail.len() < LONGEST_DETAIL {
                error.detail.extend([" ", line]);
            }
        }
    }
}

/// Reads `on main.tf line 3, in resource "a" "b":`.
fn source_range(line: &str) -> Option<SourceRange> {
    let (filename, rest) = line.strip_prefix("on ")?.split_once(" line ")?;
    let line = rest.split([',', ':']).next()?.parse().ok()?;
    Some(SourceRange { filename: filename.to_owned(), start: Position { line } })
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Step {
    Init,
    Plan,
    Apply,
}

fn class_of(error: &Diagnostic, step: Step) -> &'static str {
    classes::of(&error.summary, &error.detail).unwrap_or(match step {
        Step::Apply => class::APPLY,
        Step::Init => class::CONFIGURATION,
        // An error that names a resource instance comes from a provider's work, not from reading the code.
        Step::Plan if error.range.is_some() && error.address.is_none() => class::CONFIGURATION,
        Step::Plan => class::PLAN,
    })
}

/// `None` if there are no errors. The failure is not masked yet.
pub(crate) fn failure_from(errors: &[Diagnostic], step: Step, engine: &Engine) -> Option<Failure> {
    let (class, error) =
        errors.iter().map(|error| (class_of(error, step), error)).min_by_key(|(class, _)| classes::rank(class))?;
    let mut message = error.in_brief();
    let mut others = errors.len() - 1;
    if class == class::MISSING_VARIABLE {
        let missing = errors.iter().filter(|error| class_of(error, step) == class);
        let names: Vec<&str> = missing.filter_map(|error| error.detail.split('"').nth(1)).collect();
        if !names.is_empty() {
            message = format!("No value for {}: {}.", counted(names.len(), "required variable"), names.join(", "));
            others = errors.len() - names.len();
        }
    }
    if others > 0 {
        message.push_str(&format!(" (The log has {}.)", counted(others, "more error")));
    }
    let address = error.address.as_deref();
    Some(Failure {
        place: error
            .range
            .as_ref()
            .map(|range| Box::new(Place { file: range.filename.clone(), line: range.start.line })),
        provider: address.and_then(classes::provider_of).map(Into::into),
        ..Failure::new(class, message, classes::next_step(class, engine, address))
    })
}

#[cfg(test)]
mod tests {
    use lockhouse_domain::EngineKind;

    use super::*;

    fn failure(text: &str, step: Step) -> Option<Failure> {
        let mut reader = TextErrors::default();
        text.lines().for_each(|line| reader.read(line));
        let engine = Engine { kind: EngineKind::Tofu, version: "1.11.5".into(), path: "tofu".into() };
        failure_from(&reader.errors, step, &engine)
    }

    #[test]
    fn a_text_error_keeps_its_place_and_detail() {
        let text = "intro\nError: Unclosed block\n\n  on a b.tf line 3, in x:\n   3: x {\n\nNo closing\nbrace.\n\
                    Warning: other\nignored\nError: second";
        let failure = failure(text, Step::Init).unwrap();
        assert_eq!(failure.class, "syntax");
        assert_eq!(failure.message, "Unclosed block (a b.tf line 3): No closing brace. (The log has 1 more error.)");
    }

    #[test]
    fn the_gravest_error_decides_the_class() {
        let class = |text, step| failure(text, step).map(|failure| failure.class);
        assert_eq!(class("Error: boom\nError: Failed to save state", Step::Apply).unwrap(), "state_not_saved");
        assert_eq!(class("Error: Failed to install provider\nno checksums match", Step::Init).unwrap(), "lock_file");
        assert_eq!(class("Error: Failed to install provider\ntimeout", Step::Init).unwrap(), "provider_install");
        assert_eq!(class("Error refreshing state: requires auth", Step::Init).unwrap(), "internal");
        assert_eq!(class("Error: boom", Step::Plan).unwrap(), "plan");
        assert_eq!(class("Warning: boom", Step::Plan), None);
    }

    #[test]
    fn the_numbers_of_a_snippet_cannot_overflow() {
        let snippet = Some(Snippet { code: "a\nb".to_owned(), start_line: u64::MAX });
        let text = Diagnostic { snippet, ..Diagnostic::default() }.in_full();
        assert!(text.ends_with("18446744073709551615: a"), "{text}");
    }
}
