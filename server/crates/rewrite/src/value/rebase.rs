//! Carries a difference that a provider reports over to the value that the code gives.

use std::collections::BTreeSet;

use super::{
    Value, alike,
    compare::{align, likeness},
};
use crate::schema::Shape;

/// The provider makes `planned` of `written` by adding defaults and sorting sets. This is what must be written
/// for it to make `real`, with nothing added that did not change.
pub(crate) fn rebase(written: &Value, planned: &Value, real: &Value, shape: &Shape) -> Value {
    if alike(planned, real) {
        return written.clone();
    }
    let is_absent = *written == Value::Null;
    match (planned, real) {
        (Value::Map(own), Value::Map(fields)) if is_absent || written.fields().is_some() => {
            let mut wanted = written.fields().cloned().unwrap_or_default();
            for key in own.keys().chain(fields.keys()).collect::<BTreeSet<_>>() {
                let (own, shape) = (written.field(key), shape.field(key));
                if alike(planned.field(key), real.field(key)) || (shape.computed && *own == Value::Null) {
                    continue;
                }
                match rebase(own, planned.field(key), real.field(key), shape) {
                    Value::Null => wanted.remove(key),
                    value => wanted.insert(key.clone(), value),
                };
            }
            Value::map(wanted)
        }
        (Value::List(_) | Value::Set(_), Value::List(_) | Value::Set(_)) if is_absent || written.items().is_some() => {
            rebase_items(written.items().unwrap_or_default(), planned, real, shape)
        }
        // Services store a list of one in a JSON document as that one.
        (_, Value::Text(_)) if written.items().is_some() => Value::set([real.clone()]),
        _ => match (written.as_document(), planned.as_document(), real.as_document()) {
            (Some(own), Some(planned), Some(real)) => {
                Value::text(rebase(&own, &planned, &real, Shape::any()).to_json().to_string())
            }
            _ => pruned(real, shape, &Value::Null),
        },
    }
}

fn rebase_items(written: &[Value], planned: &Value, real: &Value, shape: &Shape) -> Value {
    let is_set = matches!(real, Value::Set(_));
    let (planned, real) = (planned.items().unwrap_or_default(), real.items().unwrap_or_default());
    let mut free: Vec<usize> = (0..written.len()).collect();
    let mut source_of = |one: &Value| {
        let closeness = |at: &usize| (alike(&written[free[*at]], one), likeness(&written[free[*at]], one));
        let nearest =
            if is_set { (0..free.len()).rev().max_by_key(closeness) } else { (!free.is_empty()).then_some(0) };
        nearest.map(|at| free.remove(at))
    };
    let sources: Vec<Option<usize>> = planned.iter().map(&mut source_of).collect();
    let mut wanted = Vec::new();
    for (from, to) in align(planned, real, !is_set, alike) {
        let Some(to) = to else { continue };
        let source = from.and_then(|from| sources[from]);
        let value = match from.zip(source) {
            Some((from, source)) => rebase(&written[source], &planned[from], &real[to], shape.element()),
            None => {
                // An object, unlike a block, must have every field.
                let is_object = !shape.element().fields.values().any(Shape::is_described);
                pruned(&real[to], shape.element(), written.first().filter(|_| is_object).unwrap_or(&Value::Null))
            }
        };
        wanted.push((source.unwrap_or(usize::MAX), value));
    }
    if is_set {
        wanted.sort_by_key(|(source, _)| *source);
    }
    let wanted = wanted.into_iter().map(|(_, value)| value);
    if is_set { Value::set(wanted) } else { Value::list(wanted) }
}

/// A real value without what nobody writes: computed fields, and empty ones that neither the schema nor a
/// `sibling` in the code asks for.
pub(crate) fn pruned(real: &Value, shape: &Shape, sibling: &Value) -> Value {
    let each = || real.children().map(|item| pruned(item, shape.element(), &Value::Null));
    match real {
        Value::List(_) => Value::list(each()),
        Value::Set(_) => Value::set(each()),
        Value::Map(fields) if !shape.fields.is_empty() => {
            let is_kept = |key: &str, value: &Value| {
                let field = shape.field(key);
                // The type of an attribute does not say which of its fields are required, and a port may be 0.
                let may_be_required = !field.is_described() && matches!(value, Value::Number(_));
                let is_written = *sibling.field(key) != Value::Null && *value != Value::Null;
                field.required || may_be_required || is_written || !(value.is_zero() || field.is_read_only())
            };
            let kept = fields.iter().filter(|(key, value)| is_kept(key, value));
            Value::map(kept.map(|(key, value)| (key.clone(), pruned(value, shape.field(key), &Value::Null))))
        }
        _ => real.clone(),
    }
}
