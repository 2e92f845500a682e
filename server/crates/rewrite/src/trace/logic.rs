//! Conditions and arithmetic.

use super::{Candidates, Tier, Tracer, at_least};
use crate::{
    eval::{Scope, arithmetic},
    syntax::{Expr, Operator},
    value::{Op, Step, Value, same},
};

impl<'p> Tracer<'_, 'p> {
    pub(super) fn conditional(
        &self,
        parts: &'p [Expr; 3],
        scope: &Scope<'p>,
        path: &[Step],
        op: &Op,
    ) -> Option<Candidates> {
        let Some(holds) = self.world.value(&parts[0], scope).to_bool() else {
            return Some(parts[1..].iter().flat_map(|branch| self.put(branch, scope, path, op)).collect());
        };
        let (chosen, other) = if holds { (&parts[1], &parts[2]) } else { (&parts[2], &parts[1]) };
        let (old, in_place) = (self.world.value(chosen, scope), self.put_or_override(chosen, scope, path, op));
        let Some(new) = op.applied(&old, path) else { return Some(in_place) };
        let flip = || self.set(&parts[0], scope, Value::Bool(!holds));
        if same(&self.world.value(other, scope), &new) {
            // That a size now equals the one for test says nothing about whether this is production.
            let is_amount = |value: &Value| matches!(value, Value::Number(number) if *number != 0.0 && *number != 1.0);
            return Some(match is_amount(&old) || is_amount(&new) || !chosen.is_constant() {
                true => [in_place, at_least(Tier::Constant, flip())].concat(),
                false => [flip(), at_least(Tier::LastResort, in_place)].concat(),
            });
        }
        // An input that is not set often chooses the other branch by being set.
        let filled = match (path, op) {
            ([_, ..], _) if old.is_empty() => [self.set(other, scope, new), self.put(other, scope, path, op)].concat(),
            _ => self.set(other, scope, new),
        };
        let switched = [filled.clone(), self.all_of([flip(), filled])].concat();
        Some(match old.is_empty() && chosen.is_constant() {
            true => [switched, flip(), at_least(Tier::LastResort, in_place)].concat(),
            false => [
                in_place,
                at_least(Tier::Constant, switched.into_iter().filter(|it| it.rise > 0 || it.edits.len() < 2).collect()),
            ]
            .concat(),
        })
    }

    pub(super) fn binary(
        &self,
        operator: Operator,
        sides: &'p [Expr; 2],
        scope: &Scope<'p>,
        wanted: &Value,
    ) -> Option<Candidates> {
        let values = sides.each_ref().map(|side| self.world.value(side, scope));
        let set = |side: usize, value: Value| self.set(&sides[side], scope, value);
        let inputs = (0..2).filter(|side| !sides[*side].is_constant());
        match operator {
            Operator::And | Operator::Or => {
                let wanted = Value::Bool(wanted.to_bool()?);
                // The last test is usually the most specific: `var.create && var.create_logs`.
                let each: Vec<_> =
                    inputs.rev().filter(|side| values[*side] != wanted).map(|side| set(side, wanted.clone())).collect();
                Some(if wanted == Value::Bool(operator == Operator::Or) { each.concat() } else { self.all_of(each) })
            }
            Operator::Eq | Operator::NotEq => {
                let must_equal = wanted.to_bool()? == (operator == Operator::Eq);
                let value = |other: &Value| match other {
                    Value::Bool(other) => Some(Value::Bool(*other == must_equal)),
                    _ => (must_equal && !other.has_unknown()).then(|| other.clone()),
                };
                Some(inputs.filter_map(|side| Some(set(side, value(&values[1 - side])?))).flatten().collect())
            }
            Operator::Greater if wanted.to_bool() == Some(false) && values[1] == Value::Number(0.0) => {
                Some(set(0, Value::Number(0.0)))
            }
            _ => {
                let (wanted, mut found) = (wanted.to_number()?, Vec::new());
                for side in 0..2 {
                    let Some(value) =
                        values[1 - side].to_number().and_then(|other| solved(operator, side, other, wanted))
                    else {
                        continue;
                    };
                    let is_whole = |value: &Value| value.to_number().is_none_or(|number| number.fract() == 0.0);
                    let tier = match (sides[side].is_constant(), operator) {
                        _ if is_whole(&values[side]) && !is_whole(&value) => Tier::LastResort,
                        (false, _) => Tier::Written,
                        (true, Operator::Plus | Operator::Minus) => Tier::Constant,
                        // Probably a unit, like the 3600 in `var.hours * 3600`, unless both sides are constants.
                        (true, _) if side == 0 && sides[1].is_constant() => Tier::Constant,
                        (true, _) => Tier::LastResort,
                    };
                    found.extend(at_least(tier, set(side, value)));
                }
                Some(found)
            }
        }
    }
}

/// What one side must be for the result to be `wanted`.
fn solved(operator: Operator, side: usize, other: f64, wanted: f64) -> Option<Value> {
    match (operator, side) {
        (Operator::Plus, _) => arithmetic(Operator::Minus, wanted, other),
        (Operator::Mul, _) => arithmetic(Operator::Div, wanted, other),
        (Operator::Minus, 0) => arithmetic(Operator::Plus, wanted, other),
        (Operator::Div, 0) => arithmetic(Operator::Mul, wanted, other),
        (Operator::Minus | Operator::Div, _) => arithmetic(operator, other, wanted),
        _ => None,
    }
    // No endless fractions.
    .filter(|value| value.to_text().is_some_and(|text| text.split('.').nth(1).is_none_or(|digits| digits.len() <= 4)))
}
