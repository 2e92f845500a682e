//! Changes a value where it is used, for when its source must stay as it is.

use super::{Candidates, Tier, Tracer, at_least, edits};
use crate::{
    eval::Scope,
    splice::{Edit, print},
    syntax::{Expr, Kind},
    value::{Op, Step, Value},
};

/// More than this would be a copy that nobody keeps up to date.
const MOST_COPIED: usize = 24;
/// In a decoded file, an override of anything deeper would copy whole collections, and hide what is added to them later.
const DEEPEST_OVERRIDDEN: usize = 2;

impl<'p> Tracer<'_, 'p> {
    pub fn overrides(&self, expr: &'p Expr, scope: &Scope<'p>, path: &[Step], op: &Op) -> Candidates {
        let is_spelled_out = match &expr.kind {
            Kind::Literal(_) | Kind::List(_) | Kind::Object(_) => true,
            Kind::Template(template) => template.indent.is_some(),
            _ => false,
        };
        let (old, is_deep) = (self.world.value(expr, scope), path.len() > DEEPEST_OVERRIDDEN);
        let is_document = matches!(&expr.kind, Kind::Call(call) if call.name.ends_with("decode"));
        let Some(new) = op.applied(&old, path).filter(|_| !(is_spelled_out || is_deep && is_document)) else {
            return Vec::new();
        };
        let wrapped = self.wrapped(expr, &old, &new, path, op).unwrap_or_default();
        let can_copy = !new.has_unknown() && new.size() <= MOST_COPIED && old.as_document().is_none() && !is_document;
        let copy = if can_copy { edits([self.splicer(expr.span).replace(expr.span, &new)]) } else { Vec::new() };
        let copy_tier = if new.is_scalar() || wrapped.is_empty() { Tier::Override } else { Tier::LastResort };
        [at_least(Tier::Override, wrapped), at_least(copy_tier, copy)].concat()
    }

    fn wrapped(&self, expr: &'p Expr, old: &Value, new: &Value, path: &[Step], op: &Op) -> Option<Candidates> {
        let (splicer, source) = (self.splicer(expr.span), self.world.project.source(expr.span));
        let (function, addition, is_first) = match (path, op) {
            ([Step::Key(key)], Op::Remove) if old.fields().is_some() => {
                let key = print::scalar(&Value::text(key));
                let filter = format!("{{ for key, value in {source} : key => value if key != {key} }}");
                return Some(edits([Edit::replace(expr.span, filter)]));
            }
            ([Step::Key(key), ..], _) if old.fields().is_some() => {
                ("merge", Value::map([(key.clone(), new.field(key).clone())]), false)
            }
            ([step], Op::Insert(item)) => {
                let is_last = step.index().is_none_or(|index| index == old.children().count());
                let function = if matches!(old, Value::Set(_)) { "setunion" } else { "concat" };
                (is_last || step.index() == Some(0)).then_some((function, Value::list([item.clone()]), !is_last))?
            }
            _ => return None,
        };
        if addition.has_unknown() || *old == Value::Null {
            return None;
        }
        let text = splicer.printer().value(&addition, splicer.indent(expr.span));
        Some(match &expr.kind {
            Kind::Call(call) if call.name == function && !call.spreads => {
                let args: Vec<_> = call.args.iter().map(|arg| arg.span).collect();
                edits(splicer.insert_item(expr.span, &args, if is_first { 0 } else { args.len() }, &text))
            }
            _ if is_first => edits([Edit::replace(expr.span, format!("{function}({text}, {source})"))]),
            _ => edits([Edit::replace(expr.span, format!("{function}({source}, {text})"))]),
        })
    }
}
