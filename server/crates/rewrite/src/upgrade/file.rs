//! One file of code, and the edits that are noted for it. No edit covers more bytes than it must.

use std::{cell::RefCell, ops::Range};

use hcl_edit::{
    Span,
    parser::parse_body,
    structure::{Attribute, Block, Body},
};

use crate::{Edited, Place, Revision, Unresolved, splice::aligned};

const BOM: &str = "\u{feff}";

pub(super) struct File {
    pub path: String,
    /// Without its BOM.
    pub text: String,
    /// Empty if the text does not parse. The engine then says why.
    pub body: Body,
    pub is_editable: bool,
    pub uses_crlf: bool,
    has_bom: bool,
    notes: RefCell<Notes>,
}

#[derive(Default)]
struct Notes {
    splices: Vec<(Range<usize>, String)>,
    edits: Vec<Edited>,
    unresolved: Vec<Unresolved>,
}

pub(super) fn range(node: &impl Span) -> Range<usize> {
    node.span().unwrap_or_default()
}

pub(super) fn label(block: &Block, index: usize) -> &str {
    block.labels.get(index).map_or("", |label| label.as_str())
}

/// What the language calls a block at the top of a file.
pub(super) fn address(block: &Block) -> String {
    let kind = match block.ident.as_str() {
        "resource" => None,
        "variable" => Some("var"),
        other => Some(other),
    };
    kind.into_iter().chain(block.labels.iter().map(|label| label.as_str())).collect::<Vec<_>>().join(".")
}

impl File {
    pub fn new(path: &str, whole: &str, is_fixed: bool) -> Self {
        let text = whole.strip_prefix(BOM).unwrap_or(whole);
        let body = parse_body(text).ok();
        Self {
            path: path.to_owned(),
            text: text.to_owned(),
            is_editable: !is_fixed && body.is_some(),
            body: body.unwrap_or_default(),
            uses_crlf: text.contains("\r\n"),
            has_bom: text.len() < whole.len(),
            notes: RefCell::default(),
        }
    }

    pub fn is_override(&self) -> bool {
        let name = self.path.rsplit('/').next().and_then(|name| name.rsplit_once('.'));
        name.is_some_and(|(stem, _)| stem == "override" || stem.ends_with("_override"))
    }

    pub fn place(&self, node: &impl Span) -> Place {
        self.place_at(range(node).start)
    }

    fn place_at(&self, at: usize) -> Place {
        Place::Line { file: self.path.clone(), line: 1 + self.text[..at].matches('\n').count() }
    }

    pub fn replace(&self, bytes: Range<usize>, text: impl Into<String>) {
        self.notes.borrow_mut().splices.push((bytes, text.into()));
    }

    /// Tells people of an edit. `what` completes "It …".
    pub fn say(&self, address: &str, attribute: &str, at: usize, what: impl Into<String>) {
        let (address, attribute) = (address.to_owned(), attribute.to_owned());
        self.notes.borrow_mut().edits.push(Edited { address, attribute, what: what.into(), place: self.place_at(at) });
    }

    pub fn leave_to_a_person(&self, address: &str, attribute: &str, at: usize, reason: impl Into<String>) {
        let (address, attribute, place) = (address.to_owned(), attribute.to_owned(), Some(self.place_at(at)));
        self.notes.borrow_mut().unresolved.push(Unresolved { address, attribute, reason: reason.into(), place });
    }

    /// Where `sign` first stands from `from` on, outside comments. Only for the gaps between nodes.
    pub fn find(&self, sign: char, from: usize) -> Option<usize> {
        let mut at = from;
        loop {
            let rest = self.text.get(at..)?;
            at += match rest.chars().next()? {
                first if first == sign => return Some(at),
                _ if rest.starts_with("/*") => rest[2..].find("*/")? + 4,
                _ if rest.starts_with('#') || rest.starts_with("//") => rest.find('\n')?,
                first if first.is_whitespace() => first.len_utf8(),
                _ => return None,
            };
        }
    }

    fn line_start(&self, at: usize) -> usize {
        self.text[..at].rfind('\n').map_or(0, |newline| newline + 1)
    }

    pub fn indent(&self, at: usize) -> &str {
        let line = &self.text[self.line_start(at)..];
        &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
    }

    /// Takes the lines away too, unless something else is on them.
    pub fn remove(&self, bytes: Range<usize>) {
        let (start, rest) = (self.line_start(bytes.start), &self.text[bytes.end..]);
        let (before, after) = (&self.text[start..bytes.start], rest.split_inclusive('\n').next().unwrap_or_default());
        let end = bytes.end + after.len() - after.trim_start().len();
        let bytes = match (before.trim().is_empty(), after.trim().is_empty()) {
            (true, true) => start..end,
            _ if after.trim_start().starts_with('}') => start + before.trim_end().len()..end,
            _ => bytes.start..end,
        };
        self.replace(bytes, "");
    }

    pub fn remove_attribute(&self, attribute: &Attribute) {
        self.remove(range(&attribute.key).start..range(&attribute.value).end);
    }

    /// Adds lines at the end of a block. A block on one line is opened up for them.
    pub fn append(&self, block: &Block, lines: &str) {
        let (Range { start, end }, indent) = (range(block), self.indent(range(block).start));
        let lines: String =
            lines.lines().map(|line| format!("{indent}  {line}").trim_end().to_owned() + "\n").collect();
        let (close, last_line) = (end - 1, self.line_start(end - 1));
        if last_line > start && self.text[last_line..close].trim().is_empty() {
            return self.replace(last_line..last_line, lines);
        }
        if let Some(only) = block.body.attributes().next().filter(|_| last_line <= start) {
            let key = range(&only.key).start;
            self.replace(self.text[..key].trim_end().len()..key, format!("\n{indent}  "));
        }
        self.replace(self.text[..close].trim_end().len()..close, format!("\n{lines}{indent}"));
    }

    /// `None` if the edits overlap, or leave something that does not parse.
    pub fn edited(&self) -> Option<String> {
        let mut splices = self.notes.borrow().splices.clone();
        splices.sort_by_key(|(bytes, _)| (bytes.start, bytes.end));
        let (mut text, mut done) = (String::new(), 0);
        for (bytes, new) in splices {
            text += self.text.get(done..bytes.start)?;
            text += &if self.uses_crlf { new.replace('\n', "\r\n") } else { new };
            done = bytes.end;
        }
        text += self.text.get(done..)?;
        if aligned(&self.text) == self.text {
            text = aligned(&text);
        }
        parse_body(&text).ok().map(|_| format!("{}{text}", if self.has_bom { BOM } else { "" }))
    }

    pub fn add_to(&self, revision: &mut Revision) {
        let notes = self.notes.borrow();
        revision.unresolved.extend(notes.unresolved.iter().cloned());
        if notes.splices.is_empty() {
            return;
        }
        if let Some(text) = self.edited().filter(|_| self.is_editable) {
            revision.draft.files.insert(self.path.clone(), text);
            return revision.edits.extend(notes.edits.iter().cloned());
        }
        let why = if self.is_editable { "could not edit this file" } else { "does not edit a link or a submodule" };
        revision.unresolved.extend(notes.edits.iter().cloned().map(|it| Unresolved {
            reason: format!("Lockhouse {why}. Change it so that it {}", it.what),
            address: it.address,
            attribute: it.attribute,
            place: Some(it.place),
        }));
    }
}
