//! Findings as a compiler would print them, as SARIF, and as GitHub's annotations.

use std::{collections::BTreeSet, fmt::Write};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::{Finding, Rule, Unreadable, source::Excerpt};

const UNREADABLE: &str = "unreadable-file";
const IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}

pub fn text(findings: &[Finding]) -> String {
    let mut text = String::new();
    for it in findings {
        let _ = writeln!(text, "{}[{}]: {}: {}", it.severity, it.rule, one_line(&it.object()), one_line(&it.message));
        let number = it.line.map(|line| line.to_string()).unwrap_or_default();
        let margin = " ".repeat(number.len().max(1));
        if let Some(file) = &it.file {
            let _ = writeln!(text, "{margin}--> {}:{number}:{}", one_line(file), it.column.unwrap_or(1));
        }
        if let Some(Excerpt { before, marked, after }) = &it.excerpt {
            let (indent, marks) = (" ".repeat(before.chars().count()), "^".repeat(marked.chars().count().max(1)));
            let line = one_line(&format!("{before}{marked}{after}"));
            let _ = writeln!(text, "{margin} |\n{number} | {line}\n{margin} | {indent}{marks}");
        }
        let related = it.related.iter().filter_map(|other| {
            Some((
                "see",
                format!("{}:{}, {} {}/{}", other.file.as_ref()?, other.line?, other.kind, other.namespace, other.name),
            ))
        });
        let notes = [("field", it.field.clone())].into_iter().chain(related).chain([("fix", it.fix.clone())]);
        for (label, note) in notes.filter(|(_, note)| !note.is_empty()) {
            let _ = writeln!(text, "{margin} = {label}: {}", one_line(&note));
        }
        text.push('\n');
    }
    text
}

/// One line, for places that have no source to show.
pub fn sentence(finding: &Finding) -> String {
    one_line(format!("{}: {}. {}", finding.object(), finding.message, finding.fix).trim_end())
}

pub fn github(findings: &[Finding], unreadable: &[Unreadable]) -> String {
    let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let line = |level: &str, rule: &str, file: Option<&str>, line: Option<u32>, message: &str| {
        let place = file.map(|file| format!("file={},line={},", property(file), line.unwrap_or(1))).unwrap_or_default();
        format!("::{level} {place}title={}::{}\n", property(rule), data(message))
    };
    let broken = unreadable.iter().map(|it| line("error", UNREADABLE, Some(&it.file), it.line, &it.message));
    let found =
        findings.iter().map(|it| line(it.severity.as_str(), &it.rule, it.file.as_deref(), it.line, &sentence(it)));
    broken.chain(found).collect()
}

/// Version 2.1.0.
pub fn sarif(findings: &[Finding], unreadable: &[Unreadable]) -> Value {
    fn locations(file: Option<&str>, line: Option<u32>, column: Option<u32>) -> Vec<Value> {
        let location = file.map(|file| {
            let uri = format!(
                "{}{}",
                if file.starts_with('/') { "file://" } else { "" },
                utf8_percent_encode(file, IN_A_PATH)
            );
            let region = json!({ "startLine": line.unwrap_or(1), "startColumn": column.unwrap_or(1) });
            json!({ "physicalLocation": { "artifactLocation": { "uri": uri }, "region": region } })
        });
        location.into_iter().collect()
    }
    let broken = unreadable.iter().map(|it| {
        let locations = locations(Some(&it.file), it.line, None);
        json!({ "ruleId": UNREADABLE, "level": "error", "message": { "text": it.message }, "locations": locations })
    });
    let found = findings.iter().map(|it| {
        let related: Vec<_> =
            it.related.iter().flat_map(|other| locations(other.file.as_deref(), other.line, None)).collect();
        let related: Vec<_> = (related.into_iter().zip(1..))
            .map(|(it, id)| json!({ "id": id, "physicalLocation": it["physicalLocation"] }))
            .collect();
        json!({
            "ruleId": it.rule,
            "level": it.severity,
            "message": { "text": sentence(it) },
            "locations": locations(it.file.as_deref(), it.line, it.column),
            "relatedLocations": related,
        })
    });
    let custom: BTreeSet<_> =
        findings.iter().map(|it| it.rule.as_str()).filter(|it| it.starts_with(Rule::REGO)).collect();
    let rules = (Rule::ALL.iter().map(|rule| (rule.as_str(), rule.summary())))
        .chain([(UNREADABLE, "Each file is valid YAML or JSON, within the limits")])
        .chain(custom.into_iter().map(|rule| (rule, "A rule of the policy's own")))
        .map(|(id, text)| json!({ "id": id, "shortDescription": { "text": text } }));
    let driver =
        json!({ "name": "lockhouse", "version": env!("CARGO_PKG_VERSION"), "rules": rules.collect::<Vec<_>>() });
    let results: Vec<_> = broken.chain(found).collect();
    json!({ "version": "2.1.0", "runs": [{ "tool": { "driver": driver }, "columnKind": "unicodeCodePoints", "results": results }] })
}
