//! Operators, templates and loops.

use std::collections::BTreeMap;

use super::{Element, Failed, Origin, Outcome, Scope, World, size};
use crate::{
    syntax::{Expr, For, Kind, Operator, Part, Template},
    value::{Step, Value},
};

/// One turn of a loop that its condition let through.
pub(crate) struct Round<'p> {
    /// The way to its element in the collection.
    pub path: Vec<Step>,
    pub scope: Scope<'p>,
}

pub(super) fn select(mut value: Value, keys: &[Value]) -> Outcome {
    for key in keys {
        value = match value.is_unknown() || key.is_unknown() {
            true => Value::unknown((&value, key)),
            false => Step::of(key).and_then(|step| value.at(&step)).ok_or(Failed)?.clone(),
        };
    }
    Ok(value)
}

pub(crate) fn arithmetic(operator: Operator, a: f64, b: f64) -> Option<Value> {
    let number = match operator {
        Operator::Less => return Some(Value::Bool(a < b)),
        Operator::LessEq => return Some(Value::Bool(a <= b)),
        Operator::Greater => return Some(Value::Bool(a > b)),
        Operator::GreaterEq => return Some(Value::Bool(a >= b)),
        Operator::Plus => a + b,
        Operator::Minus => a - b,
        Operator::Mul => a * b,
        Operator::Div => a / b,
        Operator::Mod => a % b,
        _ => return None,
    };
    // The engine's numbers are far more exact, so there 0.1 + 0.2 is 0.3.
    let rounded = if number.fract() == 0.0 { number } else { format!("{number:.14e}").parse().ok()? };
    rounded.is_finite().then_some(Value::Number(rounded))
}

impl<'p> World<'p> {
    pub(super) fn expression(&self, expr: &'p Expr, scope: &Scope<'p>) -> Outcome {
        let unary = |operand: &'p Expr, apply: fn(&Value) -> Option<Value>| match self.eval(operand, scope)? {
            unknown @ Value::Unknown(_) => Ok(Value::unknown(("opposite", unknown))),
            value => apply(&value).ok_or(Failed),
        };
        match &expr.kind {
            Kind::Literal(value) => Ok(value.clone()),
            Kind::List(items) => self.all(items, scope).map(Value::list),
            Kind::Object(fields) => {
                let pair = |(key, value): &'p (Expr, Expr)| Ok((self.eval(key, scope)?, self.eval(value, scope)?));
                object(fields.iter().map(pair).collect::<Result<_, _>>()?, false)
            }
            Kind::Template(template) => self.template(template, scope),
            Kind::Reference(name, keys) => self.reference(name, &self.all(keys, scope)?, scope),
            Kind::Select(base, keys) => select(self.eval(base, scope)?, &self.all(keys, scope)?),
            Kind::Conditional(parts) => match self.eval(&parts[0], scope)? {
                Value::Unknown(_) => Ok(Value::unknown(parts.each_ref().map(|part| self.eval(part, scope)))),
                condition => self.eval(&parts[if condition.to_bool().ok_or(Failed)? { 1 } else { 2 }], scope),
            },
            Kind::Call(call) => self.call(call, scope),
            Kind::Not(operand) => unary(operand, |it| Some(Value::Bool(!it.to_bool()?))),
            Kind::Negate(operand) => unary(operand, |it| Some(Value::Number(-it.to_number()?))),
            Kind::Binary(operator, sides) => self.binary(*operator, sides, scope),
            Kind::For(each) => self.comprehension(each, scope),
        }
    }

    pub fn all(&self, exprs: &'p [Expr], scope: &Scope<'p>) -> Result<Vec<Value>, Failed> {
        exprs.iter().map(|expr| self.eval(expr, scope)).collect()
    }

    fn binary(&self, operator: Operator, sides: &'p [Expr; 2], scope: &Scope<'p>) -> Outcome {
        let [a, b] = sides.each_ref().map(|side| self.eval(side, scope));
        let decisive = Value::Bool(operator == Operator::Or);
        let is_logic = matches!(operator, Operator::And | Operator::Or);
        if is_logic && [&a, &b].iter().any(|side| side.as_ref().is_ok_and(|it| it.to_bool() == decisive.to_bool())) {
            return Ok(decisive);
        }
        let (a, b) = (a?, b?);
        let is_against_null = (a == Value::Null && !b.is_unknown()) || (b == Value::Null && !a.is_unknown());
        match operator {
            _ if (a.has_unknown() || b.has_unknown()) && !is_against_null => {
                Ok(Value::unknown((operator.as_str(), a, b)))
            }
            Operator::Eq => Ok(Value::Bool(a == b)),
            Operator::NotEq => Ok(Value::Bool(a != b)),
            _ if is_logic => a.to_bool().and(b.to_bool()).map(Value::Bool).ok_or(Failed),
            _ => a.to_number().zip(b.to_number()).and_then(|(a, b)| arithmetic(operator, a, b)).ok_or(Failed),
        }
    }

    fn template(&self, template: &'p Template, scope: &Scope<'p>) -> Outcome {
        if let Some(only) = template.only_value() {
            return self.eval(only, scope);
        }
        let part = |part: &'p Part| match part {
            Part::Text(_, text) => Ok(Value::text(text)),
            Part::Value(_, expr) => self.eval(expr, scope),
        };
        let parts = template.parts.iter().map(part).collect::<Result<Vec<_>, _>>()?;
        if size::of(&parts).is_none() {
            return Ok(size::too_much());
        }
        if parts.iter().any(Value::is_unknown) {
            return Ok(Value::unknown(parts));
        }
        parts.iter().map(Value::to_text).collect::<Option<String>>().map(Value::text).ok_or(Failed)
    }

    /// The inner error is the unknown value that hides which rounds there are.
    pub fn rounds(&self, each: &'p For, scope: &Scope<'p>) -> Result<Result<Vec<Round<'p>>, Value>, Failed> {
        let collection = self.eval(&each.collection, scope)?;
        let entries: Vec<_> = match &collection {
            Value::Unknown(_) => return Ok(Err(collection)),
            Value::Null if each.is_splat => Vec::new(),
            one if each.is_splat && one.items().is_none() => vec![(Vec::new(), Value::Null, one.clone())],
            _ => collection.entries().ok_or(Failed)?.into_iter().map(|(step, key, it)| (vec![step], key, it)).collect(),
        };
        let mut rounds = Vec::new();
        for (path, key, value) in entries {
            let origin =
                Origin::Element(Element { collection: &each.collection, scope: scope.clone(), path: path.clone() });
            let key_origin = if matches!(collection, Value::Set(_)) { origin.clone() } else { Origin::Nowhere };
            let inner = each.key_name.as_ref().map_or(scope.clone(), |name| scope.with(name, key, key_origin));
            let inner = inner.with(&each.name, value, origin);
            match each.condition.as_ref().map_or(Ok(Value::Bool(true)), |it| self.eval(it, &inner))? {
                unknown @ Value::Unknown(_) => return Ok(Err(Value::unknown((unknown, collection)))),
                keeps if keeps.to_bool().ok_or(Failed)? => rounds.push(Round { path, scope: inner }),
                _ => {}
            }
        }
        Ok(Ok(rounds))
    }

    fn comprehension(&self, each: &'p For, scope: &Scope<'p>) -> Outcome {
        let rounds = match self.rounds(each, scope)? {
            Ok(rounds) => rounds,
            Err(unknown) => {
                // One round on unknown elements picks up all else that the body reads.
                let names = each.key_name.iter().chain([&each.name]);
                let inner = names.fold(scope.clone(), |it, name| it.with(name, unknown.clone(), Origin::Nowhere));
                return Ok(Value::unknown((&unknown, self.eval(&each.value, &inner))));
            }
        };
        let values = rounds.iter().map(|round| self.eval(&each.value, &round.scope)).collect::<Result<Vec<_>, _>>()?;
        let Some(key) = &each.key else { return Ok(Value::list(values)) };
        let keys = rounds.iter().map(|round| self.eval(key, &round.scope)).collect::<Result<Vec<_>, _>>()?;
        object(keys.into_iter().zip(values).collect(), each.groups)
    }
}

fn object(pairs: Vec<(Value, Value)>, groups: bool) -> Outcome {
    if pairs.iter().any(|(key, _)| key.is_unknown()) {
        return Ok(Value::unknown(pairs));
    }
    let mut fields = BTreeMap::<String, Vec<Value>>::new();
    for (key, value) in pairs {
        fields.entry(key.to_text().ok_or(Failed)?).or_default().push(value);
    }
    let field = |mut all: Vec<Value>| if groups { Value::list(all) } else { all.pop().unwrap_or_default() };
    Ok(Value::map(fields.into_iter().map(|(key, all)| (key, field(all)))))
}
