//! Edits of bytes that keep the comments, the order and the layout around them.

mod align;
pub(crate) mod print;

pub(crate) use align::aligned;
use print::Printer;

use crate::{
    project::{Content, Project},
    syntax::{Body, Expr, Span},
    value::Value,
};

/// Arguments that people keep at the top or the bottom of a block.
const SET_APART: [&str; 6] = ["count", "for_each", "provider", "providers", "depends_on", "tags"];

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Edit {
    pub span: Span,
    /// Its lines end in `\n`, whatever the file's do.
    pub text: String,
}

impl Edit {
    pub fn replace(span: Span, text: impl Into<String>) -> Self {
        Self { span, text: text.into() }
    }

    pub fn insert(near: Span, at: usize, text: impl Into<String>) -> Self {
        Self::replace(near.with(at, at), text)
    }
}

pub(crate) fn applied<'a>(old: &str, edits: impl Iterator<Item = &'a Edit>, uses_crlf: bool) -> Option<String> {
    let mut edits: Vec<_> = edits.collect();
    edits.sort_by_key(|edit| (edit.span.start, edit.span.end));
    let (mut text, mut done) = (String::new(), 0);
    for edit in edits {
        text += old.get(done..edit.span.start)?;
        text += &if uses_crlf { edit.text.replace("\r\n", "\n").replace('\n', "\r\n") } else { edit.text.clone() };
        done = edit.span.end;
    }
    Some(text + old.get(done..)?)
}

/// The text around a node.
pub(crate) struct Splicer<'a> {
    text: &'a str,
    is_json: bool,
    takes_no_calls: bool,
}

impl<'a> Splicer<'a> {
    pub fn at(project: &'a Project, span: Span) -> Self {
        let piece = &project.pieces[span.piece];
        let takes_no_calls = match &piece.content {
            Content::Code(body) => body.block("variable").is_some(),
            _ => true,
        };
        Self { text: &piece.text, is_json: matches!(piece.content, Content::Json(_)), takes_no_calls }
    }

    fn line_start(&self, at: usize) -> usize {
        self.text[..at].rfind('\n').map_or(0, |newline| newline + 1)
    }

    fn next_line(&self, at: usize) -> usize {
        self.text[at..].find('\n').map_or(self.text.len(), |newline| at + newline + 1)
    }

    pub fn indent(&self, span: Span) -> &'a str {
        let line = &self.text[self.line_start(span.start)..];
        &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
    }

    /// Where the comma after an item ends.
    fn comma_after(&self, item: Span) -> Option<usize> {
        let rest = self.text[item.end..].trim_start_matches([' ', '\t']);
        rest.starts_with(',').then(|| self.text.len() - rest.len() + 1)
    }

    fn ends_its_line(&self, item: Span) -> bool {
        let rest = self.text[self.comma_after(item).unwrap_or(item.end)..self.next_line(item.end)].trim();
        rest.is_empty()
            || rest.starts_with('#')
            || rest.starts_with("//")
            || (rest.starts_with("/*") && rest.ends_with("*/"))
    }

    fn has_its_own_lines(&self, item: Span) -> bool {
        self.text[self.line_start(item.start)..item.start].trim().is_empty() && self.ends_its_line(item)
    }

    /// Where the comments begin that stand directly above an item.
    fn start_with_comments(&self, item: Span) -> usize {
        let mut start = self.line_start(item.start);
        while start > 0 {
            let above = self.line_start(start - 1);
            if !["#", "//"].iter().any(|sign| self.text[above..start].trim_start().starts_with(sign)) {
                break;
            }
            start = above;
        }
        start
    }

    fn is_tall(&self, span: Span) -> bool {
        self.text[span.start..span.end].contains('\n')
    }

    pub fn printer(&self) -> Printer<'static> {
        Printer { is_json: self.is_json, takes_no_calls: self.takes_no_calls, ..Printer::default() }
    }

    pub fn replace(&self, span: Span, value: &Value) -> Edit {
        Edit::replace(span, self.printer().value(value, self.indent(span)))
    }

    /// Prints a new neighbour of `sibling` in its manner.
    pub fn like(&self, sibling: Option<Span>, container: Span, value: &Value) -> String {
        let is_tall = sibling.is_some_and(|sibling| self.is_tall(sibling)) && value.fields().is_some();
        Printer { is_tall, ..self.printer() }.value(value, self.indent(sibling.unwrap_or(container)))
    }

    /// Puts `text` among the items of a list, an object or a call, before the one at `index`.
    pub fn insert_item(&self, container: Span, items: &[Span], index: usize, text: &str) -> Vec<Edit> {
        let is_object = self.text[container.start..].starts_with('{');
        let needs_commas = self.is_json || !is_object;
        let insert = |at: usize, text: String| Edit::insert(container, at, text);
        let Some(last) = items.last().copied() else {
            let (close, pad) = (container.end - 1, if is_object && !self.is_json { " " } else { "" });
            if !self.is_tall(container) {
                return vec![Edit::replace(container.with(container.start + 1, close), format!("{pad}{text}{pad}"))];
            }
            let comma = if needs_commas && !self.is_json { "," } else { "" };
            return vec![insert(self.line_start(close), format!("{}  {text}{comma}\n", self.indent(container)))];
        };
        let has_comma = self.comma_after(last).is_some();
        match items.get(index).copied() {
            Some(next) if self.has_its_own_lines(next) => {
                vec![insert(self.start_with_comments(next), format!("{}{text},\n", self.indent(next)))]
            }
            Some(next) => vec![insert(next.start, format!("{text}, "))],
            None if self.has_its_own_lines(last) => {
                let line = format!("{}{text}{}\n", self.indent(last), if has_comma { "," } else { "" });
                let comma = (needs_commas && !has_comma).then(|| insert(last.end, ",".to_owned()));
                comma.into_iter().chain([insert(self.next_line(last.end), line)]).collect()
            }
            None => vec![insert(last.end, format!(", {text}"))],
        }
    }

    pub fn insert_field(&self, object: Span, fields: &[(Expr, Expr)], key: &str, value: &Value) -> Vec<Edit> {
        let spans: Vec<Span> = fields.iter().map(|(key, value)| key.span.to(value.span)).collect();
        let is_quoted = !fields.is_empty() && spans.iter().all(|field| self.text[field.start..].starts_with('"'));
        let key = if is_quoted || self.is_json { self.printer().value(&Value::text(key), "") } else { print::key(key) };
        let sign = match fields.last().map(|(key, value)| &self.text[key.span.end..value.span.start]) {
            Some(between) if between.trim() == ":" => between,
            _ if self.is_json => ": ",
            _ => " = ",
        };
        let value = self.like(spans.last().copied(), object, value);
        self.insert_item(object, &spans, spans.len(), &format!("{key}{sign}{value}"))
    }

    pub fn remove_item(&self, container: Span, items: &[Span], index: usize) -> Vec<Edit> {
        let (item, previous) = (items[index], index.checked_sub(1).map(|index| items[index]));
        let remove = |start: usize, end: usize| Edit::replace(container.with(start, end), "");
        match (previous, items.get(index + 1)) {
            (_, next) if self.has_its_own_lines(item) => {
                let dangling = previous.filter(|_| self.is_json && next.is_none()).and_then(|it| self.comma_after(it));
                dangling.map(|end| remove(end - 1, end)).into_iter().chain([self.remove_lines(item)]).collect()
            }
            (_, Some(next)) => vec![remove(item.start, next.start)],
            (Some(previous), None) => vec![remove(previous.end, item.end)],
            (None, None) => vec![remove(container.start + 1, container.end - 1)],
        }
    }

    /// Takes an argument or a block away, and a blank line that would be left over.
    pub fn remove_lines(&self, item: Span) -> Edit {
        if !self.has_its_own_lines(item) {
            return Edit::replace(item, "");
        }
        let start = if self.is_tall(item) { self.start_with_comments(item) } else { self.line_start(item.start) };
        let end = self.next_line(item.end);
        let above = start.checked_sub(1).map(|at| self.line_start(at));
        let (line_above, line_below) =
            (above.map(|at| self.text[at..start].trim()), self.text[end..self.next_line(end)].trim());
        let (start, end) = match (line_above, line_below) {
            (Some(""), "" | "}" | "]") => (above.unwrap_or(start), end),
            (Some(line), "") if line.ends_with('{') => (start, self.next_line(end)),
            _ => (start, end),
        };
        Edit::replace(item.with(start, end), "")
    }

    /// `write` is given the indent of the new lines.
    pub fn add_attribute(&self, body: &Body, write: impl Fn(&str) -> String) -> Edit {
        let spans = |keeps: &dyn Fn(&str, Span) -> bool| {
            body.attributes.iter().rev().find(|it| keeps(&it.name, it.span) && self.has_its_own_lines(it.span))
        };
        let plain = spans(&|name, span| !SET_APART.contains(&name) && !self.is_tall(span));
        match plain.or_else(|| spans(&|_, _| true)).map(|it| it.span) {
            Some(last) => {
                let (indent, text) = (self.indent(last), write(self.indent(last)));
                let gap = if text.contains('\n') || self.is_tall(last) { "\n" } else { "" };
                Edit::insert(last, self.next_line(last.end), format!("{gap}{indent}{text}\n"))
            }
            None => self.add_block(body, body.blocks.first().map(|block| block.body.span), write),
        }
    }

    /// Adds lines before the block `next`, or else at the end of the body.
    pub fn add_block(&self, body: &Body, next: Option<Span>, write: impl Fn(&str) -> String) -> Edit {
        let (span, outer) = (body.span, self.indent(body.span));
        let own = body.attributes.iter().map(|it| it.span).chain(body.blocks.iter().map(|it| it.body.span));
        let last = own.max_by_key(|it| it.start);
        let indent = last.filter(|_| self.is_tall(span)).map_or(format!("{outer}  "), |it| self.indent(it).to_owned());
        let (text, gap) = (write(&indent), if last.is_some() { "\n" } else { "" });
        if let Some(next) = next {
            return Edit::insert(span, self.start_with_comments(next), format!("{indent}{text}\n\n"));
        }
        if self.is_tall(span) {
            return Edit::insert(span, self.line_start(span.end - 1), format!("{gap}{indent}{text}\n"));
        }
        // A block on one line holds at most one argument.
        let head = &self.text[span.start..last.map_or(span.end, |it| it.start)];
        let open = span.start + head.rfind('{').unwrap_or_default() + 1;
        let kept = last.map_or(String::new(), |it| format!("{indent}{}\n", &self.text[it.start..it.end]));
        let gap = if text.contains('\n') { gap } else { "" };
        Edit::replace(span.with(open, span.end - 1), format!("\n{kept}{gap}{indent}{text}\n{outer}"))
    }

    /// Rewrites the literal part of a heredoc or a file. The lines that stay the same keep their bytes.
    pub fn replace_lines(&self, span: Span, old: &str, new: &str, indent: usize) -> Edit {
        let lines = |text: &'_ str| text.split_inclusive('\n').map(str::to_owned).collect::<Vec<_>>();
        let (raw, old, new) = (lines(&self.text[span.start..span.end]), lines(old), lines(new));
        let starts_a_line = self.line_start(span.start) == span.start;
        let mut text = String::new();
        for (number, line) in new.iter().enumerate() {
            let from_the_end = (number + old.len()).checked_sub(new.len());
            let kept = [Some(number), from_the_end].into_iter().flatten().find(|at| old.get(*at) == Some(line));
            match kept.filter(|at| (*at == 0) == (number == 0) || starts_a_line).and_then(|at| raw.get(at)) {
                Some(raw) => text += raw,
                None => {
                    let is_indented = (number > 0 || starts_a_line) && !line.trim_matches(['\r', '\n']).is_empty();
                    text += &" ".repeat(if is_indented { indent } else { 0 });
                    text += &print::without_templates(line);
                }
            }
        }
        // The indent of an interpolation that follows.
        text.extend(raw.get(old.len()).map(String::as_str));
        Edit::replace(span, text)
    }
}
