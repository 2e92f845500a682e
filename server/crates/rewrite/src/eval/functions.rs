//! Calls, and the functions on collections and numbers. A function that is not here gives an unknown value.

use super::{Element, Failed, Origin, Outcome, Scope, World, size, text_functions};
use crate::{
    project::{Content, File, joined},
    syntax::{Call, Expr},
    value::{Step, Value},
};

/// These move elements about without looking into them.
const BLIND: [&str; 16] = [
    "lookup",
    "merge",
    "concat",
    "coalesce",
    "coalescelist",
    "element",
    "length",
    "keys",
    "values",
    "slice",
    "reverse",
    "tolist",
    "tomap",
    "one",
    "zipmap",
    "flatten",
];
/// These build nothing, and are often given a large collection once for each of its elements.
const PICKING: [&str; 3] = ["lookup", "element", "length"];
const LONGEST_LIST: usize = 100_000;

impl<'p> World<'p> {
    pub(super) fn call(&self, call: &'p Call, scope: &Scope<'p>) -> Outcome {
        let mut outcomes = call.args.iter().map(|arg| self.eval(arg, scope));
        match call.name.as_str() {
            "try" => return outcomes.find(Result::is_ok).unwrap_or(Err(Failed)),
            "can" => {
                return Ok(match outcomes.next().ok_or(Failed)? {
                    Ok(unknown @ Value::Unknown(_)) => Value::unknown(("can", unknown)),
                    outcome => Value::Bool(outcome.is_ok()),
                });
            }
            _ => {}
        }
        let mut args = outcomes.collect::<Result<Vec<_>, _>>()?;
        if let Some(last) = args.pop_if(|last| call.spreads && !last.is_unknown()) {
            args.extend_from_slice(last.items().ok_or(Failed)?);
        }
        let name = call.name.as_str();
        let unknown = || Value::unknown((name, &args));
        let is_hidden = if BLIND.contains(&name) { Value::is_unknown } else { Value::has_unknown };
        match name {
            _ if !PICKING.contains(&name) && size::of(&args).is_none() => Ok(size::too_much()),
            _ if args.iter().any(is_hidden) => Ok(unknown()),
            "file" => Ok(self.file(&args).map_or_else(unknown, |file| Value::text(self.project.text_of(file)))),
            "templatefile" => match (self.template_file(call, scope), self.file(&args)) {
                (Some((template, inner)), _) => self.eval(template, &inner),
                (None, file) => Ok(file.map_or_else(unknown, |file| Value::text(self.project.text_of(file)))),
            },
            _ => match collections(name, &args).or_else(|| numbers(name, &args)) {
                Some(result) => result.ok_or(Failed),
                None => text_functions::call(name, &args).map_or(Ok(unknown()), |result| result.ok_or(Failed)),
            },
        }
    }

    pub fn file(&self, args: &[Value]) -> Option<&'p File> {
        let layout = &self.project.layout;
        Some(&layout.files[*layout.data_files.get(&joined(&layout.root, args.first()?.as_str()?)?)?])
    }

    pub fn template_file(&self, call: &'p Call, scope: &Scope<'p>) -> Option<(&'p Expr, Scope<'p>)> {
        let args = self.all(&call.args, scope).ok()?;
        let Content::Template(template) = &self.project.pieces[self.file(&args)?.pieces.end - 1].content else {
            return None;
        };
        let collection = call.args.get(1)?;
        let inner = args[1].fields()?.iter().fold(Scope::of(scope.module), |inner, (name, value)| {
            let element = Element { collection, scope: scope.clone(), path: vec![Step::Key(name.clone())] };
            inner.with(name, value.clone(), Origin::Element(element))
        });
        Some((template, inner))
    }
}

/// A list's elements, or a set's in the engine's order.
pub(super) fn ordered(value: &Value) -> Option<Vec<Value>> {
    value.items().and(value.entries()).map(|entries| entries.into_iter().map(|(_, _, item)| item).collect())
}

fn flattened(value: &Value) -> Vec<Value> {
    ordered(value).map_or_else(|| vec![value.clone()], |items| items.iter().flat_map(flattened).collect())
}

/// The outer `None` is for a name that is not ours, and the inner one for an error.
fn collections(name: &str, args: &[Value]) -> Option<Option<Value>> {
    let function: fn(&[Value]) -> Option<Value> = match name {
        "sensitive" | "nonsensitive" | "tomap" => |args| args.first().cloned(),
        "lookup" => |args| args.first()?.fields()?.get(&args.get(1)?.to_text()?).or(args.get(2)).cloned(),
        "merge" => |args| {
            let maps: Option<Vec<_>> = args.iter().filter(|it| **it != Value::Null).map(Value::fields).collect();
            Some(Value::map(maps?.into_iter().flat_map(Clone::clone)))
        },
        "concat" => |args| Some(Value::list(args.iter().map(ordered).collect::<Option<Vec<_>>>()?.concat())),
        "coalesce" => |args| args.iter().find(|it| **it != Value::Null && it.as_str() != Some("")).cloned(),
        "coalescelist" => |args| args.iter().find(|it| !it.is_empty()).cloned(),
        "compact" => |args| {
            Some(Value::list(
                ordered(args.first()?)?.into_iter().filter(|it| it.to_text().is_some_and(|it| !it.is_empty())),
            ))
        },
        "distinct" => |args| Some(Value::list(Value::set(ordered(args.first()?)?).items()?.to_vec())),
        "flatten" => |args| args.first().filter(|it| it.items().is_some()).map(|it| Value::list(flattened(it))),
        "element" => |args| {
            let items = ordered(args.first()?).filter(|items| !items.is_empty())?;
            items.get(args.get(1)?.to_number()?.rem_euclid(items.len() as f64) as usize).cloned()
        },
        "length" => |args| {
            let of = args.first()?;
            let length = of.as_str().map(|it| it.chars().count()).or((!of.is_scalar()).then(|| of.children().count()));
            Some(Value::Number(length? as f64))
        },
        "keys" => |args| Some(Value::list(args.first()?.fields()?.keys().map(Value::text))),
        "values" => |args| Some(Value::list(args.first()?.fields()?.values().cloned())),
        "zipmap" => |args| {
            let keys: Option<Vec<_>> = ordered(args.first()?)?.iter().map(Value::to_text).collect();
            Some(Value::map(keys?.into_iter().zip(ordered(args.get(1)?)?)))
        },
        "contains" => |args| Some(Value::Bool(args.first()?.items()?.contains(args.get(1)?))),
        "index" => {
            |args| Some(Value::Number(args.first()?.items()?.iter().position(|it| Some(it) == args.get(1))? as f64))
        }
        "slice" => |args| {
            let range = args.get(1)?.to_number()? as usize..args.get(2)?.to_number()? as usize;
            Some(Value::list(ordered(args.first()?)?.get(range)?.to_vec()))
        },
        "reverse" => |args| Some(Value::list(ordered(args.first()?)?.into_iter().rev())),
        "sort" => |args| {
            let mut texts = args.first()?.items()?.iter().map(Value::to_text).collect::<Option<Vec<_>>>()?;
            texts.sort();
            Some(Value::list(texts.into_iter().map(Value::text)))
        },
        "toset" => |args| or_null(args, |it| Some(Value::set(it.items()?.to_vec()))),
        "tolist" => |args| or_null(args, |it| ordered(it).map(Value::list)),
        "tostring" => |args| or_null(args, |it| it.to_text().map(Value::text)),
        "tonumber" => |args| or_null(args, |it| it.to_number().map(Value::Number)),
        "tobool" => |args| or_null(args, |it| it.to_bool().map(Value::Bool)),
        "one" => {
            |args| args.first()?.items().filter(|it| it.len() < 2).map(|it| it.first().cloned().unwrap_or_default())
        }
        "setunion" => |args| Some(Value::set(args.iter().map(Value::items).collect::<Option<Vec<_>>>()?.concat())),
        "setsubtract" => |args| {
            let (all, without) = (args.first()?.items()?, args.get(1)?.items()?);
            Some(Value::set(all.iter().filter(|it| !without.contains(it)).cloned()))
        },
        "setintersection" => |args| {
            let is_in_all = |it: &&Value| args.iter().all(|set| set.children().any(|other| other == *it));
            Some(Value::set(args.first()?.items()?.iter().filter(is_in_all).cloned()))
        },
        "setproduct" => |args| {
            let mut rows = vec![Vec::new()];
            for items in args.iter().map(ordered) {
                let items = items.filter(|items| items.len() * rows.len() <= LONGEST_LIST)?;
                rows = rows
                    .iter()
                    .flat_map(|row| items.iter().map(|it| [&row[..], std::slice::from_ref(it)].concat()))
                    .collect();
            }
            Some(Value::list(rows.into_iter().map(Value::list)))
        },
        "alltrue" => |args| Some(Value::Bool(args.first()?.items()?.iter().all(|it| it.to_bool() == Some(true)))),
        "anytrue" => |args| Some(Value::Bool(args.first()?.items()?.iter().any(|it| it.to_bool() == Some(true)))),
        _ => return None,
    };
    Some(function(args))
}

fn or_null(args: &[Value], convert: fn(&Value) -> Option<Value>) -> Option<Value> {
    args.first().and_then(|it| if *it == Value::Null { Some(Value::Null) } else { convert(it) })
}

fn numbers(name: &str, args: &[Value]) -> Option<Option<Value>> {
    let function: fn(&[f64]) -> Option<f64> = match name {
        "min" => |all| all.iter().copied().reduce(f64::min),
        "max" => |all| all.iter().copied().reduce(f64::max),
        "sum" => |all| Some(all.iter().sum()),
        "abs" => |all| Some(all.first()?.abs()),
        "ceil" => |all| Some(all.first()?.ceil()),
        "floor" => |all| Some(all.first()?.floor()),
        "pow" => |all| Some(all.first()?.powf(*all.get(1)?)),
        "range" => return Some(range(args)),
        _ => return None,
    };
    let all: Option<Vec<f64>> = args.iter().flat_map(flattened).map(|it| it.to_number()).collect();
    Some(all.and_then(|all| function(&all)).map(Value::Number))
}

fn range(args: &[Value]) -> Option<Value> {
    let (start, end, step) = match args.iter().map(Value::to_number).collect::<Option<Vec<_>>>()?[..] {
        [end] => (0.0, end, 1.0_f64.copysign(end)),
        [start, end] => (start, end, 1.0_f64.copysign(end - start)),
        [start, end, step] if step != 0.0 => (start, end, step),
        _ => return None,
    };
    // The engine allows 1,024.
    let count = Some(((end - start) / step).ceil().max(0.0)).filter(|count| *count <= 1024.0)?;
    Some(Value::list((0..count as u32).map(|n| Value::Number(start + f64::from(n) * step))))
}
