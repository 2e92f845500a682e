//! What the code asks of each resource.

use std::collections::BTreeMap;

use super::{Element, Instance, Origin, Scope, World};
use crate::{
    syntax::{Block, Body, Expr, Kind},
    value::{Step, Value},
};

const META: [&str; 8] =
    ["count", "for_each", "provider", "providers", "depends_on", "lifecycle", "provisioner", "connection"];

/// All that an edit could change.
#[derive(Default)]
pub(crate) struct Snapshot {
    /// The arguments of each resource, data source and provider, by address.
    pub values: BTreeMap<String, Value>,
    /// How many locals, outputs and dependencies have an error.
    pub failures: usize,
}

/// A nested block, or one round of a dynamic one.
pub(crate) struct Nested<'p> {
    pub block: &'p Block,
    pub body: &'p Body,
    pub scope: Scope<'p>,
    pub step: Option<Step>,
}

impl Block {
    /// For a dynamic block: what it loops over, the name of its iterator, and its content.
    pub fn as_loop(&self) -> Option<(&Expr, &str, &Body)> {
        let named = self.body.value("iterator").map(|it| &it.kind);
        let name = if let Some(Kind::Reference(name, _)) = named { name } else { self.label(0) };
        Some((self.body.value("for_each").filter(|_| self.kind == "dynamic")?, name, &self.body.block("content")?.body))
    }
}

impl<'p> World<'p> {
    /// Also the calls of modules whose code is not at hand.
    pub fn resources(&self) -> Vec<Instance<'p>> {
        let (mut waiting, mut found) = (vec![0], Vec::new());
        while let Some(module) = waiting.pop() {
            for name in self.module(module).declared.blocks.keys() {
                for instance in self.instances(module, name).iter() {
                    match (instance.block.kind == "module").then(|| self.child(instance)).flatten() {
                        Some(child) => waiting.push(child),
                        None => found.push(instance.clone()),
                    }
                }
            }
        }
        found
    }

    pub fn resource(&self, address: &str) -> Option<Instance<'p>> {
        self.resource_in(0, address)
    }

    fn resource_in(&self, module: usize, address: &str) -> Option<Instance<'p>> {
        let own = self.module(module);
        let rest = address.strip_prefix(&own.prefix)?;
        own.declared.blocks.keys().filter(|name| rest.starts_with(*name)).find_map(|name| {
            self.instances(module, name).iter().find_map(|it| match it.block.kind.as_str() {
                "module" => self.resource_in(self.child(it)?, address),
                _ => (it.address == address).then(|| it.clone()),
            })
        })
    }

    pub fn snapshot(&self) -> Snapshot {
        let arguments = |it: &Instance<'p>| (it.address.clone(), self.arguments(&it.block.body, &it.scope, &META));
        // A change to a policy document shows in whatever reads it.
        let is_watched = |it: &&Instance<'p>| self.policy(it).is_none();
        let mut snapshot =
            Snapshot { values: self.resources().iter().filter(is_watched).map(arguments).collect(), failures: 0 };
        let modules = self.modules.borrow().clone();
        for (id, module) in modules.iter().enumerate() {
            let (declared, top) = (&module.declared, Scope::of(id));
            for (index, provider) in declared.providers.iter().enumerate() {
                let name = format!("the provider {} ({}{index})", provider.label(0), module.prefix);
                snapshot.values.insert(name, self.arguments(&provider.body, &top, &[]));
            }
            let lists = declared.blocks.values().filter_map(|block| block.body.value("depends_on"));
            let others = lists.chain(declared.locals.values().copied()).chain(declared.outputs.values().copied());
            snapshot.failures += others.filter(|expr| self.eval(expr, &top).is_err()).count();
        }
        snapshot
    }

    /// Nested blocks appear as lists.
    pub fn arguments(&self, body: &'p Body, scope: &Scope<'p>, without: &[&str]) -> Value {
        let attributes = body.attributes.iter().filter(|it| !without.contains(&it.name.as_str()));
        let mut fields: BTreeMap<_, _> = attributes.map(|it| (it.name.clone(), self.value(&it.value, scope))).collect();
        for name in body.blocks.iter().map(Block::name).filter(|name| !without.contains(name)) {
            fields.entry(name.to_owned()).or_insert_with(|| match self.nested(body, name, scope) {
                Ok(blocks) => Value::list(blocks.iter().map(|it| self.arguments(it.body, &it.scope, &[]))),
                Err(unknown) => unknown,
            });
        }
        Value::map(fields)
    }

    /// The error is the unknown value that hides which blocks there are.
    pub fn nested(&self, body: &'p Body, name: &str, scope: &Scope<'p>) -> Result<Vec<Nested<'p>>, Value> {
        let mut found = Vec::new();
        for block in body.blocks.iter().filter(|block| block.name() == name) {
            let Some((collection, iterator, content)) = block.as_loop() else {
                found.push(Nested { block, body: &block.body, scope: scope.clone(), step: None });
                continue;
            };
            let all = self.value(collection, scope);
            for (step, key, value) in all.entries().ok_or_else(|| Value::unknown(&all))? {
                let element = Element { collection, scope: scope.clone(), path: vec![step.clone()] };
                let origin = Origin::Pair { element, is_set: matches!(all, Value::Set(_)) };
                let scope = scope.with_pair(iterator, key, value, origin);
                found.push(Nested { block, body: content, scope, step: Some(step) });
            }
        }
        Ok(found)
    }
}
