//! Equality that ignores spelling, and the single changes that turn one value into another.

use std::collections::BTreeSet;

use super::Value;

/// Beyond this, two lists are compared place by place.
const MOST_PAIRS: usize = 1_000_000;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Step {
    Key(String),
    Index(usize),
    /// A new element whose place does not matter.
    Anywhere,
    /// From a text into the JSON that it spells.
    Document,
}

impl Step {
    pub fn of(key: &Value) -> Option<Self> {
        match key {
            Value::Number(number) if *number >= 0.0 && number.fract() == 0.0 => Some(Self::Index(*number as usize)),
            _ => key.to_text().map(Self::Key),
        }
    }

    pub fn key(&self) -> Option<String> {
        match self {
            Self::Key(key) => Some(key.clone()),
            Self::Index(index) => Some(index.to_string()),
            Self::Anywhere | Self::Document => None,
        }
    }

    pub fn index(&self) -> Option<usize> {
        match self {
            Self::Key(key) => key.parse().ok(),
            Self::Index(index) => Some(*index),
            Self::Anywhere | Self::Document => None,
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Op {
    Set(Value),
    /// Into a list, before the place that the path names.
    Insert(Value),
    Remove,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Change {
    pub path: Vec<Step>,
    pub op: Op,
}

impl Op {
    pub fn value(&self) -> Option<&Value> {
        if let Self::Set(value) | Self::Insert(value) = self { Some(value) } else { None }
    }

    /// `old` after this change at `path`. Collections on the way that do not exist are made.
    pub fn applied(&self, old: &Value, path: &[Step]) -> Option<Value> {
        let Some((step, rest)) = path.split_first() else {
            return Some(self.value().map_or(Value::Null, |value| value.typed_like(old)));
        };
        if *step == Step::Document {
            return Some(Value::text(self.applied(&old.as_document()?, rest)?.to_json().to_string()));
        }
        if old.fields().is_some() || (*old == Value::Null && matches!(step, Step::Key(_))) {
            let (mut fields, key) = (old.fields().cloned().unwrap_or_default(), step.key()?);
            match (self, rest) {
                (Self::Remove, []) => fields.remove(&key),
                _ => fields.insert(key.clone(), self.applied(old.field(&key), rest)?),
            };
            return Some(Value::map(fields));
        }
        let mut items = if *old == Value::Null { Vec::new() } else { old.items()?.to_vec() };
        let index = step.index().unwrap_or(items.len());
        match (self, rest) {
            (Self::Insert(value), []) if index <= items.len() => items.insert(index, value.clone()),
            (Self::Remove, []) if index < items.len() => drop(items.remove(index)),
            _ if index == items.len() => items.push(self.applied(&Value::Null, rest)?),
            _ => *items.get_mut(index)? = self.applied(old.at(step)?, rest)?,
        }
        Some(Value::list(items))
    }
}

/// Whether code that gives `a` gives `b` too. `"5"` is 5, a set has no order, and JSON text has no layout.
pub(crate) fn same(a: &Value, b: &Value) -> bool {
    equal(a, b, false)
}

/// For values from a provider, where null is also `""`, 0 and false, and an unknown value may be anything.
pub(crate) fn alike(a: &Value, b: &Value) -> bool {
    equal(a, b, true)
}

fn equal(a: &Value, b: &Value, is_lenient: bool) -> bool {
    match (a, b) {
        _ if a == b => true,
        (Value::Unknown(_), _) | (_, Value::Unknown(_)) => is_lenient,
        (Value::Null, other) | (other, Value::Null) => other.is_empty() || (is_lenient && other.is_zero()),
        (Value::Map(one), Value::Map(other)) => {
            one.keys().chain(other.keys()).all(|key| equal(a.field(key), b.field(key), is_lenient))
        }
        (Value::List(one), Value::List(other)) => {
            one.len() == other.len() && one.iter().zip(other.iter()).all(|(a, b)| equal(a, b, is_lenient))
        }
        (Value::List(one) | Value::Set(one), Value::List(other) | Value::Set(other)) => {
            let holds = |all: &[Value], one: &Value| all.iter().any(|it| equal(it, one, is_lenient));
            one.iter().all(|it| holds(other, it)) && other.iter().all(|it| holds(one, it))
        }
        // A policy may spell a set of one as that one.
        (Value::Set(items), one @ Value::Text(_)) | (one @ Value::Text(_), Value::Set(items)) => {
            items[..] == *std::slice::from_ref(one)
        }
        (Value::Text(_), Value::Text(_)) => a.as_document().zip(b.as_document()).is_some_and(|(a, b)| same(&a, &b)),
        _ => a.to_text().is_some() && a.to_text() == b.to_text(),
    }
}

/// What separates `current` from `wanted`. Each path holds for `current` as it is, so make one and ask again.
pub(crate) fn changes(current: &Value, wanted: &Value) -> Vec<Change> {
    let mut found = Vec::new();
    collect(current, wanted, &mut Vec::new(), &mut found);
    found
}

fn collect(current: &Value, wanted: &Value, path: &mut Vec<Step>, found: &mut Vec<Change>) {
    if same(current, wanted) {
        return;
    }
    let mut below = |step: Step, visit: &mut dyn FnMut(&mut Vec<Step>)| {
        path.push(step);
        visit(path);
        path.pop();
    };
    let holds_objects = wanted.items().is_some_and(|items| items.iter().any(|item| item.fields().is_some()));
    let own_items = current.items().or((*current == Value::Null && holds_objects).then_some(&[]));
    if let (Some(own), Some(fields)) = (current.fields(), wanted.fields()) {
        for key in own.keys().chain(fields.keys()).collect::<BTreeSet<_>>() {
            below(Step::Key(key.clone()), &mut |path| match (current.field(key), wanted.field(key)) {
                (own, Value::Null) if own.is_zero() => {}
                (own, wanted) => collect(own, wanted, path, found),
            });
        }
    } else if let (Some(own), Some(items)) = (own_items, wanted.items()) {
        let is_ordered = matches!(wanted, Value::List(_));
        let mut next = 0;
        for pair in align(own, items, is_ordered, |a, b| same(a, b) || (!a.is_scalar() && changes(a, b).is_empty())) {
            let step = match pair {
                (Some(index), _) => Step::Index(index),
                (None, _) if is_ordered => Step::Index(next),
                (None, _) => Step::Anywhere,
            };
            next = pair.0.map_or(next, |index| index + 1);
            below(step, &mut |path| match pair {
                (Some(from), Some(to)) => collect(&own[from], &items[to], path, found),
                (None, Some(to)) => found.push(Change { path: path.clone(), op: Op::Insert(items[to].clone()) }),
                (_, None) => found.push(Change { path: path.clone(), op: Op::Remove }),
            });
        }
    } else if let (Some(own), Some(document)) = (current.as_document(), wanted.as_document()) {
        below(Step::Document, &mut |path| collect(&own, &document, path, found));
    } else {
        let op = if *wanted == Value::Null && !path.is_empty() { Op::Remove } else { Op::Set(wanted.clone()) };
        found.push(Change { path: path.clone(), op });
    }
}

pub(super) type Pair = (Option<usize>, Option<usize>);

/// Says which element of `old` became which of `new`. One without a partner has gone, or is new.
pub(super) fn align(
    old: &[Value],
    new: &[Value],
    is_ordered: bool,
    is_equal: impl Fn(&Value, &Value) -> bool,
) -> Vec<Pair> {
    if !is_ordered {
        let mut free: Vec<usize> = (0..new.len()).collect();
        let mut partners: Vec<Option<usize>> = (old.iter())
            .map(|one| free.iter().position(|to| is_equal(one, &new[*to])).map(|at| free.remove(at)))
            .collect();
        for (one, partner) in old.iter().zip(&mut partners).filter(|(_, partner)| partner.is_none()) {
            let nearest = (0..free.len()).rev().max_by_key(|at| likeness(one, &new[free[*at]]));
            *partner = nearest.map(|at| free.remove(at));
        }
        let kept = partners.into_iter().enumerate().map(|(from, to)| (Some(from), to));
        return kept.chain(free.into_iter().map(|to| (None, Some(to)))).collect();
    }
    if old.len() * new.len() > MOST_PAIRS {
        let within = |n: usize, of: &[Value]| (n < of.len()).then_some(n);
        return (0..old.len().max(new.len())).map(|n| (within(n, old), within(n, new))).collect();
    }
    // An equal pair outweighs any number of changed ones, which in turn beat a removal and an insertion.
    let worth = |from: usize, to: usize| match is_equal(&old[from], &new[to]) {
        true => 1 << 32,
        false => 1 + likeness(&old[from], &new[to]) as u64,
    };
    let mut best = vec![vec![0_u64; new.len() + 1]; old.len() + 1];
    for from in (0..old.len()).rev() {
        for to in (0..new.len()).rev() {
            best[from][to] = (worth(from, to) + best[from + 1][to + 1]).max(best[from + 1][to]).max(best[from][to + 1]);
        }
    }
    let (mut from, mut to, mut pairs) = (0, 0, Vec::new());
    while from < old.len() || to < new.len() {
        let is_pair = from < old.len() && to < new.len() && best[from][to] == worth(from, to) + best[from + 1][to + 1];
        let has_gone = !is_pair && from < old.len() && best[from][to] == best[from + 1][to];
        let pair = ((is_pair || has_gone).then_some(from), (!has_gone).then_some(to));
        (from, to) = (from + usize::from(pair.0.is_some()), to + usize::from(pair.1.is_some()));
        pairs.push(pair);
    }
    pairs
}

/// How many fields two objects have in common.
pub(super) fn likeness(a: &Value, b: &Value) -> usize {
    let is_common = |(key, value): &(&String, &Value)| !value.is_empty() && same(value, b.field(key));
    a.fields().map_or(0, |fields| fields.iter().filter(is_common).count())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn random(rng: &mut fastrand::Rng, depth: u32) -> Value {
        match rng.u8(..if depth == 0 { 2 } else { 5 }) {
            0 => Value::Number(rng.u8(1..4).into()),
            1 => Value::text(["a", "b", "c"][rng.usize(..3)]),
            2 | 3 => Value::list((0..rng.usize(1..5)).map(|_| random(rng, depth - 1)).collect::<Vec<_>>()),
            _ => {
                Value::map((0..rng.usize(1..4)).map(|n| (format!("k{n}"), random(rng, depth - 1))).collect::<Vec<_>>())
            }
        }
    }

    #[test]
    fn making_the_first_change_again_and_again_arrives() {
        let mut rng = fastrand::Rng::with_seed(5);
        for _ in 0..2_000 {
            let (start, wanted) = (random(&mut rng, 3), random(&mut rng, 3));
            let mut current = start.clone();
            for _ in 0..200 {
                let Some(Change { path, op }) = changes(&current, &wanted).into_iter().next() else { break };
                current = op.applied(&current, &path).unwrap();
            }
            assert!(same(&current, &wanted), "{start:?} to {wanted:?} ended at {current:?}");
        }
    }

    #[test]
    fn spelling_is_no_difference() {
        let texts = |texts: &[&str]| texts.iter().map(Value::text).collect::<Vec<_>>();
        assert!(same(&Value::text("5"), &Value::Number(5.0)) && same(&Value::Null, &Value::list([])));
        assert!(same(&Value::text(r#"{"a": 1, "b": [2]}"#), &Value::text("{\"b\":[2],\n\"a\":1}")));
        assert!(same(&Value::set(texts(&["a", "b"])), &Value::list(texts(&["b", "a"]))));
        assert!(!same(&Value::list(texts(&["a", "b"])), &Value::list(texts(&["b", "a"]))));
        assert!(!same(&Value::Null, &Value::Bool(false)) && alike(&Value::Null, &Value::Bool(false)));
    }
}
