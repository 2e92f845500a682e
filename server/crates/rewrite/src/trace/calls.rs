//! Runs functions backwards.

use base64::{Engine as _, engine::general_purpose::STANDARD};

use super::{Candidates, Tier, Tracer, at_least, documents, edits, path_of};
use crate::{
    eval::{Scope, arithmetic},
    splice::Edit,
    syntax::{Call, Expr, Kind, Operator, Span},
    value::{Op, Step, Value, same},
};

const MOST_PLACES: usize = 8;

/// An argument, or one element of a last argument that ends in `...`.
struct Argument<'p> {
    expr: &'p Expr,
    path: Vec<Step>,
    value: Value,
}

impl<'p> Tracer<'_, 'p> {
    pub(super) fn call(
        &self,
        expr: &'p Expr,
        call: &'p Call,
        scope: &Scope<'p>,
        path: &[Step],
        op: &Op,
    ) -> Option<Candidates> {
        let (first, old) = (call.args.first()?, self.world.value(expr, scope));
        let arg = |index: usize| Some(self.world.value(call.args.get(index)?, scope));
        let text = || self.new_text(expr, scope, path, op);
        let set_text = |target: &'p Expr, text: String| self.set(target, scope, Value::text(text));
        match (call.name.as_str(), path) {
            ("try" | "coalesce" | "coalescelist", _) => Some(self.fallbacks(call, scope, &old, path, op)),
            ("lookup", _) => {
                let (table, key) = (arg(0)?, [Step::Key(arg(1)?.to_text()?)]);
                let mut found = match table.at(&key[0]) {
                    Some(_) => self.put(first, scope, &path_of(&key, path), op),
                    None => [
                        self.put(first, scope, &key, &Op::Set(op.applied(&old, path)?)),
                        self.put_or_override(call.args.get(2)?, scope, path, op),
                    ]
                    .concat(),
                };
                found.extend(self.other_key(&table, &call.args[1], scope, path, op));
                Some(found)
            }
            ("merge", [step, ..]) => Some(self.merge(call, scope, &op.applied(&old, path)?, step, path, op)),
            ("concat", [_, ..]) => Some(self.concat(call, scope, path, op)),
            ("element", _) => {
                let index = arg(1)?.to_number()?.rem_euclid(arg(0)?.children().count().max(1) as f64) as usize;
                Some(self.put(first, scope, &path_of(&[Step::Index(index)], path), op))
            }
            ("length", []) => {
                let (all, wanted) = (arg(0)?, op.value()?.to_number()? as usize);
                let empty = if all.fields().is_some() { Value::map([]) } else { Value::list([]) };
                let last = (wanted + 1 == all.items().map_or(0, <[Value]>::len))
                    .then(|| self.put(first, scope, &[Step::Index(wanted)], &Op::Remove));
                Some(
                    [(wanted == 0).then(|| self.set(first, scope, empty)), last]
                        .into_iter()
                        .flatten()
                        .flatten()
                        .collect(),
                )
            }
            ("contains", []) => {
                let (all, item) = (arg(0)?, arg(1)?);
                match op.value()?.to_bool()? {
                    true => Some(self.put(first, scope, &[Step::Anywhere], &Op::Insert(item))),
                    false => {
                        let (step, ..) = all.entries()?.into_iter().find(|(.., it)| *it == item)?;
                        Some(self.put(first, scope, &[step], &Op::Remove))
                    }
                }
            }
            ("sum", []) => {
                let more = op.value()?.to_number()? - old.to_number()?;
                let adjusted = |(step, _, part): (Step, Value, Value)| {
                    let new = arithmetic(Operator::Plus, part.to_number()?, more)?;
                    Some(self.put(first, scope, &[step], &Op::Set(new)))
                };
                Some(arg(0)?.entries()?.into_iter().rev().take(MOST_PLACES).filter_map(adjusted).flatten().collect())
            }
            ("formatlist", [_]) if call.args.len() == 2 => {
                let pattern = arg(0)?.to_text()?;
                let (before, after) = pattern.split_once("%s")?;
                let bare = |it: &Value| Some(Value::text(it.as_str()?.strip_prefix(before)?.strip_suffix(after)?));
                let op = match op {
                    Op::Set(new) => Op::Set(bare(new)?),
                    Op::Insert(new) => Op::Insert(bare(new)?),
                    Op::Remove => Op::Remove,
                };
                Some(self.put(&call.args[1], scope, path, &op))
            }
            ("keys", []) if op.value()?.is_empty() => Some(self.set(first, scope, Value::map([]))),
            ("keys", [step]) if *op == Op::Remove => Some(self.put(first, scope, &[Step::of(old.at(step)?)?], op)),
            ("toset" | "tomap" | "tostring" | "tonumber" | "tobool" | "nonsensitive", _)
                if !self.has_twins(first, scope, &old) =>
            {
                Some(self.put(first, scope, path, op))
            }
            ("jsonencode", [Step::Document, rest @ ..]) => Some(self.put(first, scope, rest, op)),
            ("jsonencode", []) => Some(self.set_in_parts(first, scope, &op.value()?.as_document()?)),
            ("jsondecode", [_, ..]) => Some(self.put(first, scope, &path_of(&[Step::Document], path), op)),
            ("yamldecode", _) => Some(set_text(first, documents::edited_yaml(arg(0)?.as_str()?, path, op)?)),
            ("csvdecode", _) => Some(set_text(first, documents::edited_csv(arg(0)?.as_str()?, path, op)?)),
            ("file" | "templatefile", _) => match self.world.template_file(call, scope) {
                Some((template, inner)) => Some(self.put(template, &inner, path, op)),
                None => {
                    let piece = self.world.file(&[arg(0)?])?.pieces.end - 1;
                    let span = Span { piece, start: 0, end: self.world.project.pieces[piece].text.len() };
                    Some(edits([Edit::replace(span, text()?.trim_start_matches('\u{feff}'))]))
                }
            },
            ("format", _) => self.format(call, scope, &text()?),
            ("join", []) => {
                let between = arg(0)?.to_text().filter(|between| !between.is_empty())?;
                Some(self.set_in_parts(
                    call.args.get(1)?,
                    scope,
                    &Value::list(text()?.split(&between).map(Value::text)),
                ))
            }
            ("split", _) => {
                let new = op.applied(&if old.is_unknown() { Value::Null } else { old }, path)?;
                let texts: Option<Vec<String>> = new.items()?.iter().map(Value::to_text).collect();
                // Splitting empty text gives one empty element.
                let texts = texts.map(|all| all.into_iter().filter(|it| !it.is_empty()).collect::<Vec<_>>());
                Some(set_text(call.args.get(1)?, texts?.join(arg(0)?.as_str()?)))
            }
            ("base64encode", []) => Some(set_text(first, String::from_utf8(STANDARD.decode(text()?).ok()?).ok()?)),
            ("upper", []) => Some([set_text(first, text()?.to_lowercase()), set_text(first, text()?)].concat()),
            ("replace", []) => {
                let undone =
                    text()?.replace(arg(2)?.as_str().filter(|it| !it.is_empty()).unwrap_or("\0"), arg(1)?.as_str()?);
                Some([set_text(first, undone), set_text(first, text()?)].concat())
            }
            ("trimprefix", []) => {
                Some(set_text(first, arg(0)?.as_str()?.strip_suffix(old.as_str()?)?.to_owned() + &text()?))
            }
            ("trimsuffix", []) => Some(set_text(first, text()? + arg(0)?.as_str()?.strip_prefix(old.as_str()?)?)),
            ("trimspace" | "chomp", _) => {
                Some(set_text(first, arg(0)?.to_text()?.replacen(old.as_str()?, &text()?, 1)))
            }
            ("sensitive" | "length", _) => None,
            _ => Some(self.by_likeness(call, scope, &old, path, op)),
        }
    }

    /// A set has dropped an element of its list, so that positions differ.
    fn has_twins(&self, list: &'p Expr, scope: &Scope<'p>, set: &Value) -> bool {
        self.world.value(list, scope).items().is_some_and(|items| items.len() != set.children().count())
    }

    fn arguments(&self, call: &'p Call, scope: &Scope<'p>) -> Vec<Argument<'p>> {
        let mut all: Vec<_> = call
            .args
            .iter()
            .map(|expr| Argument { expr, path: Vec::new(), value: self.world.value(expr, scope) })
            .collect();
        if let Some(Argument { expr, value, .. }) = all.pop_if(|_| call.spreads) {
            all.extend(value.entries().into_iter().flatten().map(|(step, _, value)| Argument {
                expr,
                path: vec![step],
                value,
            }));
        }
        all
    }

    fn put_into(&self, arg: &Argument<'p>, scope: &Scope<'p>, path: &[Step], op: &Op) -> Candidates {
        self.put(arg.expr, scope, &path_of(&arg.path, path), op)
    }

    /// An argument that was passed over can be given the value, or the one in force can be changed.
    fn fallbacks(&self, call: &'p Call, scope: &Scope<'p>, old: &Value, path: &[Step], op: &Op) -> Candidates {
        let (new, mut found) = (op.applied(old, path), Vec::new());
        for arg in &call.args {
            if self.world.eval(arg, scope).is_ok_and(|value| value == *old) {
                found.extend(self.put_or_override(arg, scope, path, op));
                break;
            }
            found.extend(new.iter().flat_map(|new| self.set(arg, scope, new.clone())));
        }
        found
    }

    fn merge(&self, call: &'p Call, scope: &Scope<'p>, new: &Value, step: &Step, path: &[Step], op: &Op) -> Candidates {
        let args = self.arguments(call, scope);
        let Some(field) = new.at(step) else {
            let holders = args.iter().filter(|arg| arg.value.at(step).is_some());
            return self.all_of(holders.map(|arg| self.put_into(arg, scope, path, op)));
        };
        let winner = args.iter().rposition(|arg| arg.value.at(step).is_some());
        let in_place = winner.map(|index| self.put_into(&args[index], scope, path, op)).unwrap_or_default();
        let later = args[winner.map_or(0, |index| index + 1)..].iter().rev().filter(|_| !field.has_unknown());
        let add = |arg: &Argument<'p>| self.put_into(arg, scope, &path[..1], &Op::Set(field.clone()));
        let is_element =
            |arg: &&Argument<'p>| matches!(&arg.expr.kind, Kind::Reference(name, _) if scope.find(name).is_some());
        let (own, others): (Vec<_>, Vec<_>) = later.partition(is_element);
        let [own, others] = [own, others].map(|args| args.into_iter().flat_map(add).collect::<Candidates>());
        match winner {
            None => [own, others].concat(),
            // Defaults under a loop's element hold for the elements to come too.
            Some(index) if !own.is_empty() && !is_element(&&args[index]) && field.is_scalar() => {
                [own, at_least(Tier::Constant, [in_place, others].concat())].concat()
            }
            Some(_) => [in_place, at_least(Tier::Constant, [own, others].concat())].concat(),
        }
    }

    fn concat(&self, call: &'p Call, scope: &Scope<'p>, path: &[Step], op: &Op) -> Candidates {
        let is_insertion = path.len() == 1 && matches!(op, Op::Insert(_));
        let (mut start, mut found) = (0, Vec::new());
        for arg in self.arguments(call, scope) {
            let length = arg.value.children().count();
            let own = match path[0].index().map(|index| index.checked_sub(start)) {
                None => Some(Step::Anywhere),
                Some(index) => index.filter(|index| *index < length + usize::from(is_insertion)).map(Step::Index),
            };
            start += length;
            let Some(own) = own.map(|own| path_of(&[own], &path[1..])) else { continue };
            let overrides = if is_insertion || !arg.path.is_empty() {
                Vec::new()
            } else {
                self.overrides(arg.expr, scope, &own, op)
            };
            found = [self.put_into(&arg, scope, &own, op), overrides, found].concat();
        }
        found
    }

    /// For any other function: guesses that a part of the result came from an equal part of an argument.
    fn by_likeness(&self, call: &'p Call, scope: &Scope<'p>, old: &Value, path: &[Step], op: &Op) -> Candidates {
        let is_insertion = matches!(op, Op::Insert(_));
        let mut found = Vec::new();
        for arg in self.arguments(call, scope).iter().rev() {
            for length in 0..=path.len() {
                let part = old.get(&path[..length]);
                let is_source =
                    |it: &Value| part != Value::Null && same(it, &part) && !(is_insertion && length == path.len());
                for place in arg.value.places(&is_source).iter().take(MOST_PLACES) {
                    found.extend(self.put_into(arg, scope, &path_of(place, &path[length..]), op));
                }
            }
            match (path, op) {
                ([step], Op::Insert(item)) => {
                    // Before the element that will follow it, or else at the end of any list.
                    let next = old.at(step).map(|next| arg.value.places(&|it| it == next)).unwrap_or_default();
                    let lists = arg.value.places(&|it| it.items().is_some()).into_iter().rev();
                    for place in
                        next.into_iter().chain(lists.map(|it| path_of(&it, &[Step::Anywhere]))).take(MOST_PLACES * 4)
                    {
                        found.extend(self.put_into(arg, scope, &place, op));
                    }
                    for place in arg.value.places(&|it| it.is_empty() && it.items().is_none()).iter().take(MOST_PLACES)
                    {
                        found.extend(self.put_into(arg, scope, place, &Op::Set(item.clone())));
                    }
                }
                ([], _)
                    if !arg.expr.is_constant()
                        && (arg.value.is_scalar() || arg.value.is_unknown() || !old.is_scalar()) =>
                {
                    found.extend(self.put_into(arg, scope, path, op))
                }
                _ => {}
            }
        }
        found
    }
}
