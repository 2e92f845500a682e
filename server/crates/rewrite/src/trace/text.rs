//! Text that is put together from parts.

use super::{Candidates, Tier, Tracer, at_least, documents, edits};
use crate::{
    eval::{Scope, format_parts},
    splice::{Edit, print},
    syntax::{Call, Expr, Part, Span, Template},
    value::{Op, Step, Value},
};

struct Segment {
    /// `None` if it is not known.
    text: Option<String>,
    is_input: bool,
}

/// Ways to get `new`, each a list of segments with their new texts.
fn readings(segments: &[Segment], new: &str) -> Vec<Vec<(usize, String)>> {
    let alone = (0..segments.len()).filter_map(|only| spread(segments, new, &|index| index == only));
    let together = [true, false]
        .into_iter()
        .filter_map(|inputs| spread(segments, new, &|index| segments[index].is_input == inputs));
    let adds_no_line = |(index, text): &(usize, String)| {
        let segment = &segments[*index];
        !segment.is_input || !text.contains('\n') || segment.text.as_ref().is_none_or(|old| old.contains('\n'))
    };
    alone
        .chain(together.filter(|reading| reading.len() > 1))
        .filter(|reading| reading.iter().all(adds_no_line))
        .collect()
}

/// Finds the fixed segments in `new`, and gives what lies between them to the free ones.
fn spread(segments: &[Segment], new: &str, is_free: &dyn Fn(usize) -> bool) -> Option<Vec<(usize, String)>> {
    let (mut rest, mut index, mut changed) = (new, 0, Vec::new());
    while index < segments.len() {
        let free = is_free(index).then_some(index);
        let start = index + usize::from(free.is_some());
        index = (start..segments.len()).find(|next| is_free(*next)).unwrap_or(segments.len());
        let fixed: String = segments[start..index].iter().map(|it| it.text.as_deref()).collect::<Option<_>>()?;
        let Some(free) = free else {
            rest = rest.strip_prefix(&fixed)?;
            continue;
        };
        let old = segments[free].text.as_deref();
        let length = match old {
            _ if index == segments.len() => rest.strip_suffix(&fixed)?.len(),
            Some(old) if rest.strip_prefix(old).is_some_and(|after| after.starts_with(&fixed)) => old.len(),
            _ => rest.find(&fixed)?,
        };
        changed.extend((old != Some(&rest[..length])).then(|| (free, rest[..length].to_owned())));
        rest = &rest[length + fixed.len()..];
    }
    rest.is_empty().then_some(changed)
}

impl<'p> Tracer<'_, 'p> {
    /// The text that an expression must give.
    pub(super) fn new_text(&self, expr: &'p Expr, scope: &Scope<'p>, path: &[Step], op: &Op) -> Option<String> {
        if path.is_empty() {
            return op.value()?.to_text();
        }
        documents::edited_json(self.world.value(expr, scope).as_str()?, path, op)
    }

    pub(super) fn template(
        &self,
        expr: &'p Expr,
        template: &'p Template,
        scope: &Scope<'p>,
        path: &[Step],
        op: &Op,
    ) -> Option<Candidates> {
        if let Some(only) = template.only_value() {
            return Some(self.put(only, scope, path, op));
        }
        let new = self.new_text(expr, scope, path, op)?;
        let is_quoted = template.indent.is_none();
        // Text can also be added before a first interpolation and after a last one.
        let edge = |part: Option<&Part>, at: fn(Span) -> usize| match part {
            Some(Part::Value(span, _)) if is_quoted => Some(Part::Text(span.with(at(*span), at(*span)), String::new())),
            _ => None,
        };
        let edges = [edge(template.parts.first(), |span| span.start), edge(template.parts.last(), |span| span.end)];
        let parts: Vec<(Span, Result<&'p Expr, &str>)> = (edges[0].iter().map(|it| (it.span(), Err(""))))
            .chain(template.parts.iter().map(|part| match part {
                Part::Text(span, text) => (*span, Err(text.as_str())),
                Part::Value(span, expr) => (*span, Ok(expr)),
            }))
            .chain(edges[1].iter().map(|it| (it.span(), Err(""))))
            .collect();
        let segment = |(_, part): &(Span, Result<&'p Expr, &str>)| Segment {
            text: part.map_or_else(|text| Some(text.to_owned()), |expr| self.world.value(expr, scope).to_text()),
            is_input: part.is_ok(),
        };
        let change = |(index, text): (usize, String)| {
            let (span, part) = parts[index];
            let written =
                Edit::replace(span, if is_quoted { print::escaped(&text) } else { print::without_templates(&text) });
            match (part, template.indent) {
                (Ok(input), _) => {
                    [self.set(input, scope, Value::text(&text)), at_least(Tier::Override, edits([written]))].concat()
                }
                (Err(_), None) => at_least(Tier::Constant, edits([written])),
                (Err(old), Some(indent)) => {
                    at_least(Tier::Constant, edits([self.splicer(span).replace_lines(span, old, &text, indent)]))
                }
            }
        };
        let segments: Vec<Segment> = parts.iter().map(segment).collect();
        Some(
            readings(&segments, &new)
                .into_iter()
                .flat_map(|reading| self.all_of(reading.into_iter().map(change)))
                .collect(),
        )
    }

    pub(super) fn format(&self, call: &'p Call, scope: &Scope<'p>, new: &str) -> Option<Candidates> {
        let args: Vec<Value> = call.args.iter().map(|arg| self.world.value(arg, scope)).collect();
        let parts = format_parts(&args).filter(|_| !call.spreads)?;
        let change = |(index, text): (usize, String)| match &parts[index] {
            (_, Some(arg), _) => {
                let number = text.parse().ok().filter(|_| matches!(args[*arg], Value::Number(_))).map(Value::Number);
                self.put_or_override(
                    &call.args[*arg],
                    scope,
                    &[],
                    &Op::Set(number.unwrap_or_else(|| Value::text(text))),
                )
            }
            (range, None, _) => {
                let mut pattern = args[0].to_text().unwrap_or_default();
                pattern.replace_range(range.clone(), &text.replace('%', "%%"));
                at_least(Tier::Constant, self.set(&call.args[0], scope, Value::text(pattern)))
            }
        };
        let segments: Vec<_> =
            parts.iter().map(|(_, arg, text)| Segment { text: text.clone(), is_input: arg.is_some() }).collect();
        Some(
            readings(&segments, new)
                .into_iter()
                .flat_map(|reading| self.all_of(reading.into_iter().map(change)))
                .collect(),
        )
    }
}
