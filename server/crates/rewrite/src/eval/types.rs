//! Converts a variable's value to its declared type.

use super::{Failed, Outcome, Scope, World};
use crate::{
    syntax::{Expr, Kind},
    value::Value,
};

impl<'p> World<'p> {
    pub(super) fn converted(&self, value: &Value, kind: &'p Expr) -> Outcome {
        if matches!(value, Value::Null | Value::Unknown(_)) {
            return Ok(value.clone());
        }
        let (name, inner) = match &kind.kind {
            Kind::Reference(name, _) => (name.as_str(), None),
            Kind::Call(call) => (call.name.as_str(), call.args.first()),
            _ => ("any", None),
        };
        let each = |inner| {
            value.items().ok_or(Failed)?.iter().map(|it| self.converted(it, inner)).collect::<Result<Vec<_>, _>>()
        };
        match (name, inner) {
            ("string", _) => value.to_text().map(Value::text).ok_or(Failed),
            ("number", _) => value.to_number().map(Value::Number).ok_or(Failed),
            ("bool", _) => value.to_bool().map(Value::Bool).ok_or(Failed),
            ("optional", Some(inner)) => self.converted(value, inner),
            ("list", Some(inner)) => each(inner).map(Value::list),
            ("set", Some(inner)) => each(inner).map(Value::set),
            ("map", Some(inner)) => {
                let field = |(key, it): (&String, &Value)| Ok((key.clone(), self.converted(it, inner)?));
                value.fields().ok_or(Failed)?.iter().map(field).collect::<Result<Vec<_>, _>>().map(Value::map)
            }
            ("object", Some(Expr { kind: Kind::Object(fields), .. })) => {
                let given = value.fields().ok_or(Failed)?;
                let field = |(key, kind): &'p (Expr, Expr)| {
                    let key = key.as_text().ok_or(Failed)?;
                    let own = match (&kind.kind, given.get(key)) {
                        (Kind::Call(call), None | Some(Value::Null)) if call.name == "optional" => {
                            call.args.get(1).map_or(Ok(Value::Null), |default| self.eval(default, &Scope::default()))?
                        }
                        (_, own) => own.ok_or(Failed)?.clone(),
                    };
                    Ok((key.to_owned(), self.converted(&own, kind)?))
                };
                fields.iter().map(field).collect::<Result<Vec<_>, _>>().map(Value::map)
            }
            _ => Ok(value.clone()),
        }
    }
}
