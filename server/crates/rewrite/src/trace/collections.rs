//! Lists, objects and the loops that make them.

use super::{Candidates, Tier, Tracer, at_least, edits, path_of};
use crate::{
    eval::{Origin, Round, Scope},
    syntax::{Expr, For, Kind},
    value::{Change, Op, Step, Value, same},
};

/// An element that a loop's collection does not have yet, and what is known of it.
pub(super) struct Hole {
    pub id: usize,
    pair: Value,
}

impl Hole {
    pub fn origin<'p>(&self, part: Option<&str>) -> Origin<'p> {
        Origin::Hole { id: self.id, path: part.map(|part| Step::Key(part.to_owned())).into_iter().collect() }
    }

    /// Takes the first candidate that needs nothing but this element.
    pub fn fill(&mut self, candidates: Candidates) {
        let is_ours = |fills: &[(usize, Change)]| !fills.is_empty() && fills.iter().all(|(id, _)| *id == self.id);
        let chosen = candidates.into_iter().find(|it| it.edits.is_empty() && is_ours(&it.fills));
        for (_, Change { path, op }) in chosen.into_iter().flat_map(|it| it.fills) {
            self.pair = op.applied(&self.pair, &path).unwrap_or_else(|| self.pair.clone());
        }
    }
}

impl<'p> Tracer<'_, 'p> {
    fn whole(&self, expr: &'p Expr, scope: &Scope<'p>, new: &Value) -> Candidates {
        let old = self.world.value(expr, scope);
        let is_same_kind = (old.items().is_some() && new.items().is_some()) || old.fields().and(new.fields()).is_some();
        let parts =
            if is_same_kind && old.children().count() > 0 { self.set_in_parts(expr, scope, new) } else { Vec::new() };
        let tier = if expr.is_constant() { Tier::Written } else { Tier::Override };
        [parts, at_least(tier, edits([self.splicer(expr.span).replace(expr.span, new)]))].concat()
    }

    pub(super) fn list(
        &self,
        expr: &'p Expr,
        items: &'p [Expr],
        scope: &Scope<'p>,
        path: &[Step],
        op: &Op,
    ) -> Option<Candidates> {
        let Some((step, rest)) = path.split_first() else {
            let new = op.value()?;
            let each = items.iter().zip(new.items().filter(|new| new.len() == items.len()).unwrap_or_default());
            let each = each.filter(|(item, new)| !same(&self.world.value(item, scope), new));
            let one_by_one = self.all_of(each.map(|(item, new)| self.set_in_parts(item, scope, new)));
            return Some([one_by_one, self.whole(expr, scope, new)].concat());
        };
        let (splicer, spans) = (self.splicer(expr.span), items.iter().map(|item| item.span).collect::<Vec<_>>());
        let index = if *step == Step::Anywhere { items.len() } else { step.index()? };
        match (op, rest) {
            (Op::Insert(new), []) if index <= items.len() => {
                let text = splicer.like(spans.last().copied(), expr.span, new);
                Some(edits(splicer.insert_item(expr.span, &spans, index, &text)))
            }
            (Op::Remove, []) if index < items.len() => {
                // `compact([var.x])` and `flatten([var.x])` drop what is empty.
                let emptied = at_least(Tier::Override, self.put(&items[index], scope, &[], op));
                Some([edits(splicer.remove_item(expr.span, &spans, index)), emptied].concat())
            }
            _ => Some(self.put_or_override(items.get(index)?, scope, rest, op)),
        }
    }

    pub(super) fn object(
        &self,
        expr: &'p Expr,
        fields: &'p [(Expr, Expr)],
        scope: &Scope<'p>,
        path: &[Step],
        op: &Op,
    ) -> Option<Candidates> {
        let Some((step, rest)) = path.split_first() else { return Some(self.whole(expr, scope, op.value()?)) };
        let (key, splicer) = (step.key()?, self.splicer(expr.span));
        let index = fields.iter().rposition(|(own, _)| self.world.value(own, scope).to_text().as_ref() == Some(&key));
        let Some(index) = index else {
            let value = op.value().and(op.applied(&Value::Null, rest))?;
            return Some(edits(splicer.insert_field(expr.span, fields, &key, &value)));
        };
        let value = &fields[index].1;
        if !rest.is_empty() || op.value().is_some_and(|new| *new != Value::Null) {
            return Some(self.put_or_override(value, scope, rest, op));
        }
        let spans: Vec<_> = fields.iter().map(|(key, value)| key.span.to(value.span)).collect();
        let nulled = at_least(Tier::Override, self.set(value, scope, Value::Null));
        Some([edits(splicer.remove_item(expr.span, &spans, index)), nulled].concat())
    }

    pub(super) fn comprehension(&self, each: &'p For, scope: &Scope<'p>, path: &[Step], op: &Op) -> Option<Candidates> {
        let rounds = self.world.rounds(each, scope).ok().and_then(Result::ok).unwrap_or_default();
        let Some((step, rest)) = path.split_first() else {
            let new = op.value()?;
            if new.is_empty() {
                return Some(self.set(&each.collection, scope, new.clone()));
            }
            let added = |(_, key, item): (Step, Value, Value)| self.add_round(each, scope, None, &key, &item);
            return Some(self.all_of(new.entries().filter(|_| rounds.is_empty())?.into_iter().map(added)));
        };
        let has_key = |round: &&Round<'p>| {
            each.key.as_ref().map(|it| self.world.value(it, &round.scope).to_text()) == Some(step.key())
        };
        let (round, rest) = match (&each.key, each.groups) {
            (None, _) => (step.index().and_then(|index| rounds.get(index)), rest),
            (Some(_), false) => (rounds.iter().find(has_key), rest),
            (Some(_), true) => (rounds.iter().filter(has_key).nth(rest.first()?.index()?), &rest[1..]),
        };
        match (round, op, rest) {
            (next, Op::Insert(item), []) => {
                Some(self.add_round(each, scope, next.and_then(|it| it.path.first()), &Value::Null, item))
            }
            (Some(round), Op::Remove, []) => {
                let filtered = each.condition.iter().flat_map(|it| self.set(it, &round.scope, Value::Bool(false)));
                Some(self.put(&each.collection, scope, &round.path, op).into_iter().chain(filtered).collect())
            }
            (Some(round), ..) => Some(self.put(&each.value, &round.scope, rest, op)),
            (None, ..) => {
                let item = op.value().and(op.applied(&Value::Null, rest))?;
                Some(self.add_round(each, scope, None, &Value::text(step.key()?), &item))
            }
        }
    }

    pub(super) fn hole(&self) -> Hole {
        Hole { id: self.steps.replace(self.steps.get() + 1), pair: Value::Null }
    }

    fn add_round(
        &self,
        each: &'p For,
        scope: &Scope<'p>,
        before: Option<&Step>,
        key: &Value,
        item: &Value,
    ) -> Candidates {
        let mut hole = self.hole();
        let inner = each
            .key_name
            .iter()
            .fold(scope.clone(), |it, name| it.with(name, Value::unknown(name), hole.origin(Some("key"))));
        let inner = inner.with(&each.name, Value::map([]), hole.origin(Some("value")));
        self.fill(&mut hole, &each.value, &inner, item);
        if let Some(expr) = &each.key {
            self.fill(&mut hole, expr, &inner, key);
        }
        let single = each.is_splat.then(|| self.set(&each.collection, scope, hole.pair.field("value").clone()));
        [self.add_element(&hole, &each.collection, scope, before), single.unwrap_or_default()].concat()
    }

    fn fill(&self, hole: &mut Hole, expr: &'p Expr, scope: &Scope<'p>, wanted: &Value) {
        match &expr.kind {
            Kind::Object(fields) => {
                for (key, value) in fields {
                    let key = self.world.value(key, scope).to_text().unwrap_or_default();
                    self.fill(hole, value, scope, wanted.field(&key));
                }
            }
            _ if *wanted == Value::Null || self.world.value(expr, scope) == *wanted => {}
            _ => hole.fill(self.set(expr, scope, wanted.clone())),
        }
    }

    pub(super) fn add_element(
        &self,
        hole: &Hole,
        collection: &'p Expr,
        scope: &Scope<'p>,
        before: Option<&Step>,
    ) -> Candidates {
        let (key, value, all) = (hole.pair.field("key"), hole.pair.field("value"), self.world.value(collection, scope));
        let item = [value, key].into_iter().find(|it| **it != Value::Null).cloned().unwrap_or_else(|| Value::map([]));
        let as_item =
            || self.put(collection, scope, &[before.cloned().unwrap_or(Step::Anywhere)], &Op::Insert(item.clone()));
        let as_field = || {
            let key = key.to_text().unwrap_or_else(|| invented_key(&item, &all));
            self.put(collection, scope, &path_of(&[Step::Key(key)], &[]), &Op::Set(item.clone()))
        };
        match all {
            Value::Map(_) => as_field(),
            Value::List(_) | Value::Set(_) => as_item(),
            _ if *key == Value::Null => [as_item(), as_field()].concat(),
            _ => [as_field(), as_item()].concat(),
        }
    }
}

/// A key for an element of a map whose keys the loop does not read.
fn invented_key(item: &Value, map: &Value) -> String {
    let named = ["name", "id", "description"].iter().map(|name| item.field(name)).chain([item]).chain(item.children());
    let words = named.filter_map(Value::to_text).find(|text| !text.is_empty()).unwrap_or_default().to_lowercase();
    let words: Vec<&str> =
        words.split(|c: char| !c.is_ascii_alphanumeric()).filter(|it| !it.is_empty()).take(4).collect();
    let stem = words.join("_");
    let stem = if stem.starts_with(char::is_alphabetic) { stem } else { format!("entry_{stem}") };
    let numbered = (2..).map(|n| format!("{stem}_{n}"));
    [stem.clone()].into_iter().chain(numbered).find(|key| *map.field(key) == Value::Null).unwrap_or_default()
}
