//! Runs an expression backwards: given a change to its value, it lists the edits that might make that change.
//!
//! A candidate is only a guess. The search evaluates each one, so a wrong guess costs time and nothing else.

mod blocks;
mod calls;
mod collections;
mod documents;
mod logic;
mod overrides;
mod policy;
mod references;
mod text;

use std::{cell::Cell, cmp::Reverse};

use crate::{
    eval::{Scope, World},
    splice::{Edit, Splicer, print},
    syntax::{Expr, Kind, Span},
    value::{Change, Op, Step, Value, changes},
};

const MOST_CANDIDATES: usize = 48;
const MOST_STEPS: usize = 50_000;
const DEEPEST: usize = 200;

/// How gladly a reviewer would see an edit.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Tier {
    /// The value, where it is written.
    #[default]
    Written,
    /// A constant that shapes the value.
    Constant,
    /// A value in place of an expression.
    Override,
    LastResort,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Candidate {
    pub edits: Vec<Edit>,
    /// What an element that does not exist yet must hold, with the id of its hole.
    fills: Vec<(usize, Change)>,
    pub tier: Tier,
    /// How many module calls it has climbed. An argument at a call beats an edit inside the module.
    rise: usize,
}

impl Candidate {
    pub fn risen(self, by: usize) -> Self {
        Self { rise: self.rise + by, ..self }
    }
}

pub(crate) type Candidates = Vec<Candidate>;

pub(crate) struct Tracer<'w, 'p> {
    pub world: &'w World<'p>,
    steps: Cell<usize>,
    depth: Cell<usize>,
}

pub(crate) fn edits(edits: impl IntoIterator<Item = Edit>) -> Candidates {
    vec![Candidate { edits: edits.into_iter().collect(), ..Candidate::default() }]
}

pub(crate) fn at_least(tier: Tier, candidates: Candidates) -> Candidates {
    candidates.into_iter().map(|it| Candidate { tier: it.tier.max(tier), ..it }).collect()
}

fn path_of(first: &[Step], rest: &[Step]) -> Vec<Step> {
    [first, rest].concat()
}

impl<'w, 'p> Tracer<'w, 'p> {
    pub fn new(world: &'w World<'p>) -> Self {
        Self { world, steps: Cell::new(0), depth: Cell::new(0) }
    }

    /// The best first, and last those in files that cannot be changed.
    pub fn ranked(&self, mut candidates: Candidates) -> Candidates {
        let is_locked =
            |it: &Candidate| it.edits.iter().any(|edit| self.world.project.file_of(edit.span).lock.is_some());
        candidates.sort_by_key(|it| (is_locked(it), it.tier == Tier::LastResort, Reverse(it.rise), it.tier));
        let mut seen = std::collections::HashSet::new();
        candidates.retain(|it| !it.fills.is_empty() || seen.insert(it.edits.clone()));
        candidates.truncate(MOST_CANDIDATES);
        candidates
    }

    /// Candidates that do one thing from each list.
    fn all_of(&self, lists: impl IntoIterator<Item = Candidates>) -> Candidates {
        let mut lists = lists.into_iter();
        let first = lists.next().unwrap_or_default();
        lists.fold(first, |so_far, list| {
            let (so_far, list) = (self.ranked(so_far), self.ranked(list));
            let both = |(a, b): (&Candidate, &Candidate)| Candidate {
                edits: a.edits.iter().chain(b.edits.iter().filter(|edit| !a.edits.contains(edit))).cloned().collect(),
                fills: [&a.fills[..], &b.fills[..]].concat(),
                tier: a.tier.max(b.tier),
                rise: a.rise.min(b.rise),
            };
            so_far.iter().take(4).flat_map(|a| list.iter().take(3).map(move |b| (a, b))).map(both).collect()
        })
    }

    pub fn splicer(&self, span: Span) -> Splicer<'p> {
        Splicer::at(self.world.project, span)
    }

    fn set(&self, expr: &'p Expr, scope: &Scope<'p>, value: Value) -> Candidates {
        self.put(expr, scope, &[], &Op::Set(value))
    }

    /// Makes each difference by itself, so that what stays the same keeps its bytes.
    fn set_in_parts(&self, expr: &'p Expr, scope: &Scope<'p>, value: &Value) -> Candidates {
        let old = self.world.value(expr, scope);
        if old.is_empty() {
            return self.set(expr, scope, value.clone());
        }
        let parts = changes(&old, value);
        self.all_of(parts.iter().map(|part| self.put(expr, scope, &part.path, &part.op)))
    }

    /// For an expression that stands alone, and so can also be wrapped or replaced.
    pub fn put_or_override(&self, expr: &'p Expr, scope: &Scope<'p>, path: &[Step], op: &Op) -> Candidates {
        [self.put(expr, scope, path, op), self.overrides(expr, scope, path, op)].concat()
    }

    pub fn put(&self, expr: &'p Expr, scope: &Scope<'p>, path: &[Step], op: &Op) -> Candidates {
        if self.depth.get() > DEEPEST || self.steps.replace(self.steps.get() + 1) > MOST_STEPS {
            return Vec::new();
        }
        self.depth.set(self.depth.get() + 1);
        let op = if path.is_empty() { &Op::Set(op.value().cloned().unwrap_or_default()) } else { op };
        let found = self.by_kind(expr, scope, path, op).unwrap_or_default();
        self.depth.set(self.depth.get() - 1);
        if found.len() > MOST_CANDIDATES { self.ranked(found) } else { found }
    }

    fn by_kind(&self, expr: &'p Expr, scope: &Scope<'p>, path: &[Step], op: &Op) -> Option<Candidates> {
        let whole = op.value().filter(|_| path.is_empty());
        match &expr.kind {
            Kind::Literal(old) => self.literal(expr.span, old, path, op),
            Kind::List(items) => self.list(expr, items, scope, path, op),
            Kind::Object(fields) => self.object(expr, fields, scope, path, op),
            Kind::Template(template) => self.template(expr, template, scope, path, op),
            Kind::Reference(name, keys) => self.reference(name, keys, scope, path, op),
            Kind::Select(base, keys) => self.select(base, keys, scope, path, op),
            Kind::Conditional(parts) => self.conditional(parts, scope, path, op),
            Kind::Call(call) => self.call(expr, call, scope, path, op),
            Kind::Not(operand) => Some(self.set(operand, scope, Value::Bool(!whole?.to_bool()?))),
            Kind::Negate(operand) => Some(self.set(operand, scope, Value::Number(-whole?.to_number()?))),
            Kind::Binary(operator, sides) => self.binary(*operator, sides, scope, whole?),
            Kind::For(each) => self.comprehension(each, scope, path, op),
        }
    }

    fn literal(&self, span: Span, old: &Value, path: &[Step], op: &Op) -> Option<Candidates> {
        let splicer = self.splicer(span);
        let new = match old.as_str() {
            Some(text) if !path.is_empty() => Value::text(documents::edited_json(text, path, op)?),
            _ => op.applied(old, path)?,
        };
        // Text that is JSON already stays text.
        let stays_text = old.as_document().is_some() && new.as_str().is_some() && !splicer.printer().is_json;
        Some(edits([if stays_text { Edit::replace(span, print::scalar(&new)) } else { splicer.replace(span, &new) }]))
    }
}
