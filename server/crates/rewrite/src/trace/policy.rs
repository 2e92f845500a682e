//! From a place in an IAM policy to the argument of `aws_iam_policy_document` that gives it.

use super::{Candidates, Tracer, path_of};
use crate::{
    eval::{Instance, policy},
    schema::Shape,
    value::{Op, Step, Value, changes},
};

fn listed(value: &Value) -> Value {
    if value.items().is_some() { value.clone() } else { Value::set([value.clone()]) }
}

fn block<const N: usize>(fields: [(&str, Value); N]) -> Value {
    Value::map(fields.map(|(name, value)| (name.to_owned(), value)))
}

/// The arguments that give a statement.
fn arguments_of(statement: &Value) -> Value {
    let plain = policy::PLAIN.into_iter().filter(|(key, _)| !statement.field(key).is_zero()).map(|(key, argument)| {
        (argument, if argument.ends_with('s') { listed(statement.field(key)) } else { statement.field(key).clone() })
    });
    let principals = policy::PRINCIPALS.map(|(key, argument)| {
        let one = |kind: &str, names: &Value| block([("type", Value::text(kind)), ("identifiers", listed(names))]);
        let named = statement.field(key).fields().into_iter().flatten().map(|(kind, names)| one(kind, names));
        (argument, Value::set(named.chain(statement.field(key).as_str().map(|_| one("*", statement.field(key))))))
    });
    let conditions = statement.field("Condition").fields().into_iter().flatten().flat_map(|(test, all)| {
        let one = |(variable, values)| {
            block([
                ("test", Value::text(test.clone())),
                ("variable", Value::text(variable)),
                ("values", listed(values)),
            ])
        };
        all.fields().into_iter().flatten().map(one).collect::<Vec<_>>()
    });
    let all =
        plain.chain(principals).chain([("condition", Value::set(conditions))]).filter(|(_, value)| !value.is_empty());
    Value::map(all.map(|(name, value)| (name.to_owned(), value)))
}

fn shape() -> Shape {
    let nested = ["principals", "not_principals", "condition"].map(|name| (name, Shape::of_blocks([])));
    Shape::of_blocks([("statement", Shape::of_blocks(nested))]).element().clone()
}

impl<'p> Tracer<'_, 'p> {
    /// `path` begins after `json`.
    pub(super) fn policy(&self, source: &Instance<'p>, path: &[Step], op: &Op) -> Option<Candidates> {
        let [Step::Document, Step::Key(key), at, rest @ ..] = path else { return None };
        let (body, scope, shape) = (&source.block.body, &source.scope, shape());
        let arguments = self.world.arguments(body, scope, &[]);
        let inherited = policy::inherited(&arguments).filter(|_| key == "Statement")?.len();
        let own = at.index().map_or(Some(Step::Anywhere), |index| index.checked_sub(inherited).map(Step::Index))?;
        let place = [Step::Key("statement".to_owned()), own];
        if rest.is_empty() {
            let op = if let Op::Insert(statement) = op { Op::Insert(arguments_of(statement)) } else { op.clone() };
            return Some(self.put_in_body(body, scope, &shape, &place, &op));
        }
        let old = self.world.policy(source)?.get(&path[..3]);
        let (written, before, after) =
            (arguments.get(&place), arguments_of(&old), arguments_of(&op.applied(&old, rest)?));
        let names = before
            .fields()?
            .keys()
            .chain(after.fields()?.keys())
            .filter(|name| before.field(name) != after.field(name));
        let wanted = names.fold(written.clone(), |wanted, name| {
            Op::Set(after.field(name).clone()).applied(&wanted, &[Step::Key(name.clone())]).unwrap_or(wanted)
        });
        let each = changes(&written, &wanted)
            .into_iter()
            .map(|it| self.put_in_body(body, scope, &shape, &path_of(&place, &it.path), &it.op));
        Some(self.all_of(each))
    }
}
