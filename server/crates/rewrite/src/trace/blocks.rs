//! The arguments and nested blocks of a resource.

use super::{Candidates, Tier, Tracer, at_least, edits};
use crate::{
    eval::{Nested, Scope},
    schema::Shape,
    syntax::{Block, Body},
    value::{Change, Op, Step, Value, changes},
};

impl<'p> Tracer<'_, 'p> {
    pub fn put_in_body(&self, body: &'p Body, scope: &Scope<'p>, shape: &Shape, path: &[Step], op: &Op) -> Candidates {
        self.member(body, scope, shape, path, op).unwrap_or_default()
    }

    fn member(&self, body: &'p Body, scope: &Scope<'p>, shape: &Shape, path: &[Step], op: &Op) -> Option<Candidates> {
        let (name, rest, splicer) = (path.first()?.key()?, &path[1..], self.splicer(body.span));
        let shape = shape.field(&name);
        if let Some(attribute) = body.attribute(&name) {
            if !rest.is_empty() || op.value().is_some() {
                return Some(self.put_or_override(&attribute.value, scope, rest, op));
            }
            let tier = if attribute.value.is_constant() { Tier::Written } else { Tier::Override };
            let removal = at_least(tier, edits([splicer.remove_lines(attribute.span)]));
            return Some([removal, self.put(&attribute.value, scope, rest, op)].concat());
        }
        if !shape.is_block && !body.blocks.iter().any(|block| block.name() == name) {
            let value = op.value().and(op.applied(&Value::Null, rest))?;
            return Some(edits([
                splicer.add_attribute(body, |indent| splicer.printer().member(&name, &value, shape, indent))
            ]));
        }
        let blocks = self.world.nested(body, &name, scope).unwrap_or_default();
        let add =
            |item: &Value, next: Option<&Nested<'p>>| self.add_block(body, scope, &name, shape.element(), item, next);
        let remove = |it: &Nested<'p>| match it.step.clone().zip(it.block.as_loop()) {
            Some((step, (collection, ..))) => self.put_or_override(collection, scope, &[step], &Op::Remove),
            None => edits([splicer.remove_lines(it.body.span)]),
        };
        let Some((step, rest)) = rest.split_first() else {
            let added = op.value().into_iter().flat_map(Value::children).map(|item| add(item, None));
            return Some(self.all_of(blocks.iter().map(remove).chain(added)));
        };
        match (step.index().and_then(|index| blocks.get(index)), op, rest) {
            (next, Op::Insert(item), []) => Some(add(item, next)),
            (Some(block), Op::Remove, []) => Some(remove(block)),
            (block, ..) => block.map(|block| self.put_in_body(block.body, &block.scope, shape.element(), rest, op)),
        }
    }

    fn add_block(
        &self,
        body: &'p Body,
        scope: &Scope<'p>,
        name: &str,
        shape: &Shape,
        item: &Value,
        next: Option<&Nested<'p>>,
    ) -> Candidates {
        let mut found = Vec::new();
        for block in body.blocks.iter().filter(|block| block.name() == name) {
            let Some((collection, iterator, content)) = block.as_loop() else { continue };
            let mut hole = self.hole();
            let inner = scope.with_pair(iterator, Value::unknown(iterator), Value::map([]), hole.origin(None));
            let unfilled = self.world.arguments(content, &inner, &[]);
            for Change { path, op } in changes(&unfilled, item) {
                // What the block leaves out must be given as empty where the code would fail or choose otherwise.
                let op = match (op, unfilled.get(&path)) {
                    (Op::Remove, Value::Bool(_)) => Op::Set(Value::Bool(false)),
                    (Op::Remove, _) => Op::Set(Value::Null),
                    (op, _) => op,
                };
                hole.fill(self.put_in_body(content, &inner, shape, &path, &op));
            }
            let before = next.filter(|next| std::ptr::eq(next.block, block)).and_then(|next| next.step.as_ref());
            found.extend(self.add_element(&hole, collection, scope, before));
        }
        let after_its_kind = body.blocks.iter().rposition(|block| block.name() == name).map(|last| last + 1);
        let lifecycle = body.blocks.iter().position(|block| block.kind == "lifecycle");
        let next: Option<&Block> = next.map(|it| it.block).or_else(|| body.blocks.get(after_its_kind.or(lifecycle)?));
        let splicer = self.splicer(body.span);
        let plain = splicer
            .add_block(body, next.map(|it| it.body.span), |indent| splicer.printer().block(name, item, shape, indent));
        [found, at_least(Tier::Constant, edits([plain]))].concat()
    }
}
