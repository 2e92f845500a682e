//! Follows a name to where its value is written.

use super::{Candidate, Candidates, Tier, Tracer, at_least, edits, path_of};
use crate::{
    eval::{Element, Instance, Origin, Scope},
    syntax::Expr,
    value::{Change, Op, Step, Value, same},
};

fn steps(keys: &[Value]) -> Option<Vec<Step>> {
    keys.iter().map(Step::of).collect()
}

impl<'p> Tracer<'_, 'p> {
    pub(super) fn reference(
        &self,
        name: &str,
        keys: &'p [Expr],
        scope: &Scope<'p>,
        path: &[Step],
        op: &Op,
    ) -> Option<Candidates> {
        let values = self.world.all(keys, scope).ok()?;
        let mut found = self.named(name, &values, scope, path, op).unwrap_or_default();
        for (index, key) in keys.iter().enumerate().filter(|(_, key)| !key.is_constant()) {
            let table = self.world.reference(name, &values[..index], scope).unwrap_or_default();
            found.extend(self.other_key(&table, key, scope, &path_of(&steps(&values[index + 1..])?, path), op));
        }
        Some(found)
    }

    pub(super) fn select(
        &self,
        base: &'p Expr,
        keys: &'p [Expr],
        scope: &Scope<'p>,
        path: &[Step],
        op: &Op,
    ) -> Option<Candidates> {
        let path = path_of(&steps(&self.world.all(keys, scope).ok()?)?, path);
        let chosen = keys.first().map(|key| self.other_key(&self.world.value(base, scope), key, scope, &path[1..], op));
        Some([self.put(base, scope, &path, op), chosen.unwrap_or_default()].concat())
    }

    /// Another row of a table may hold the value already, as when a size has gone from "small" to "large".
    pub(super) fn other_key(
        &self,
        table: &Value,
        key: &'p Expr,
        scope: &Scope<'p>,
        path: &[Step],
        op: &Op,
    ) -> Candidates {
        let (Op::Set(wanted), false) = (op, key.is_constant()) else { return Vec::new() };
        let rows = table.entries().into_iter().flatten().filter(|(.., row)| same(&row.get(path), wanted));
        at_least(Tier::Constant, rows.take(3).flat_map(|(_, other, _)| self.set(key, scope, other)).collect())
    }

    fn named(&self, name: &str, keys: &[Value], scope: &Scope<'p>, path: &[Step], op: &Op) -> Option<Candidates> {
        let path = path_of(&steps(keys)?, path);
        if let Some(binding) = scope.find(name) {
            return self.bound(&binding.origin, &path, op);
        }
        let (first, rest) = (keys.first()?.as_str()?, &path[1..]);
        let top = Scope::of(scope.module);
        match name {
            "var" => self.variable(scope.module, first, rest, op),
            "local" => {
                Some(self.put_or_override(self.world.module(scope.module).declared.locals.get(first)?, &top, rest, op))
            }
            "module" => {
                let all: Vec<Value> = path.iter().map_while(Step::key).map(Value::text).collect();
                let (child, output, rest) = self.world.output_named(name, &all, scope)?;
                let expr = *self.world.module(child).declared.outputs.get(output)?;
                // No override: it would change what the output means.
                Some(self.put(expr, &Scope::of(child), &path[all.len() - rest.len()..], op))
            }
            "data" => {
                let instances = self.world.instances(scope.module, &format!("data.{first}.{}", rest.first()?.key()?));
                let is_meant =
                    |it: &&Instance<'p>| it.key == Value::Null || it.key.to_text() == rest.get(1).and_then(Step::key);
                let source = instances.iter().find(is_meant).filter(|it| self.world.policy(it).is_some())?;
                self.policy(source, rest.get(if source.key == Value::Null { 2 } else { 3 }..)?, op)
            }
            _ => None,
        }
    }

    fn bound(&self, origin: &Origin<'p>, path: &[Step], op: &Op) -> Option<Candidates> {
        let into = |element: &Element<'p>, rest: &[Step]| {
            self.put(element.collection, &element.scope, &path_of(&element.path, rest), op)
        };
        match origin {
            Origin::Nowhere => None,
            Origin::Element(element) => Some(into(element, path)),
            Origin::Pair { element, is_set } => {
                let (first, rest) = path.split_first()?;
                (*is_set || first.key()? == "value").then(|| into(element, rest))
            }
            Origin::Hole { id, path: own } => {
                let fills = vec![(*id, Change { path: path_of(own, path), op: op.clone() })];
                Some(vec![Candidate { fills, ..Candidate::default() }])
            }
        }
    }

    fn variable(&self, module: usize, name: &str, path: &[Step], op: &Op) -> Option<Candidates> {
        let (own, given) = (self.world.module(module), self.world.given(module, name));
        let default = own.declared.variables.get(name)?.body.value("default");
        let default_value = default.map(|it| self.world.value(it, &Scope::of(module)));
        let Some(call) = &own.call else {
            let tier =
                if given.is_none() && default_value == Some(Value::Null) { Tier::Constant } else { Tier::Written };
            let (expr, scope) = given.or(default.map(|default| (default, Scope::of(module))))?;
            return Some(at_least(tier, self.put(expr, &scope, path, op)));
        };
        let (body, splicer) = (&call.block.body, self.splicer(call.block.body.span));
        let found = match given {
            Some((expr, scope)) => {
                let is_cleared = path.is_empty() && op.value().is_none_or(Value::is_empty);
                let argument =
                    body.attribute(name).filter(|_| is_cleared && default_value.is_some_and(|it| it.is_empty()));
                let removal = argument.map(|it| edits([splicer.remove_lines(it.span)])).unwrap_or_default();
                let removal = if expr.is_constant() { removal } else { at_least(Tier::Override, removal) };
                [removal, self.put_or_override(expr, &scope, path, op)].concat()
            }
            // The default stays: the module's other callers, known or not, rely on it.
            None => {
                let value = op.applied(&default_value?, path)?;
                edits([splicer
                    .add_attribute(body, |indent| format!("{name} = {}", splicer.printer().value(&value, indent)))])
            }
        };
        Some(found.into_iter().map(|it| it.risen(1)).collect())
    }
}
