//! Instances of modules, and what a name means in one.

use std::{
    cell::RefCell,
    collections::{BTreeMap, HashMap},
    rc::Rc,
};

use super::{Element, Failed, Origin, Outcome, Scope, World, expression::select, policy};
use crate::{
    project::Content,
    splice::print,
    syntax::{Block, Expr, Kind},
    value::{Step, Value},
};

const MOST_INSTANCES: f64 = 100_000.0;

#[derive(Default)]
pub(crate) struct Declarations<'p> {
    pub variables: HashMap<&'p str, &'p Block>,
    pub locals: HashMap<&'p str, &'p Expr>,
    pub outputs: BTreeMap<&'p str, &'p Expr>,
    /// Resources, data sources and module calls, by address within the module.
    pub blocks: BTreeMap<String, &'p Block>,
    pub providers: Vec<&'p Block>,
}

pub(crate) struct Module<'p> {
    /// Empty for the root. Otherwise it ends in a dot.
    pub prefix: String,
    key: String,
    folder: &'p str,
    pub declared: Rc<Declarations<'p>>,
    pub call: Option<Instance<'p>>,
    values: RefCell<HashMap<String, Outcome>>,
    instances: RefCell<HashMap<String, Rc<Vec<Instance<'p>>>>>,
    children: RefCell<HashMap<String, Option<usize>>>,
}

/// One of the things that a block makes.
#[derive(Clone)]
pub(crate) struct Instance<'p> {
    pub address: String,
    pub block: &'p Block,
    pub scope: Scope<'p>,
    /// Null without `count` or `for_each`.
    pub key: Value,
    /// Its place in `for_each`.
    pub step: Option<Step>,
}

impl<'p> World<'p> {
    pub fn module(&self, id: usize) -> Rc<Module<'p>> {
        self.modules.borrow()[id].clone()
    }

    pub(super) fn add_module(&self, prefix: String, key: String, folder: &'p str, call: Option<Instance<'p>>) -> usize {
        let declared = self.declared.borrow_mut().entry(folder).or_insert_with(|| self.declarations(folder)).clone();
        let (values, instances, children) = Default::default();
        let mut modules = self.modules.borrow_mut();
        modules.push(Rc::new(Module { prefix, key, folder, declared, call, values, instances, children }));
        modules.len() - 1
    }

    fn declarations(&self, folder: &str) -> Rc<Declarations<'p>> {
        let mut found = Declarations::default();
        for block in self.project.blocks(folder) {
            let (name, labels) = (block.label(0), block.labels.join("."));
            match block.kind.as_str() {
                "variable" => found.variables.extend([(name, block)]),
                "locals" => found.locals.extend(block.body.attributes.iter().map(|it| (it.name.as_str(), &it.value))),
                "output" => found.outputs.extend(block.body.value("value").map(|value| (name, value))),
                "resource" => found.blocks.extend([(labels, block)]),
                kind @ ("data" | "module" | "ephemeral") => found.blocks.extend([(format!("{kind}.{labels}"), block)]),
                "provider" => found.providers.push(block),
                _ => {}
            }
        }
        Rc::new(found)
    }

    /// `None` if the module's code is not at hand.
    pub fn child(&self, call: &Instance<'p>) -> Option<usize> {
        let parent = self.module(call.scope.module);
        *parent.children.borrow_mut().entry(call.address.clone()).or_insert_with(|| {
            let name = call.block.label(0);
            let key = if parent.key.is_empty() { name.to_owned() } else { format!("{}.{name}", parent.key) };
            let folder = self.project.layout.calls.get(&key)?;
            Some(self.add_module(format!("{}.", call.address), key, folder, Some(call.clone())))
        })
    }

    fn cached(&self, module: &Module<'p>, name: String, compute: impl FnOnce() -> Outcome) -> Outcome {
        if let Some(known) = module.values.borrow().get(&name) {
            return known.clone();
        }
        // What a cycle finds.
        module.values.borrow_mut().insert(name.clone(), Ok(Value::unknown(&name)));
        let outcome = compute();
        module.values.borrow_mut().insert(name, outcome.clone());
        outcome
    }

    pub fn reference(&self, name: &str, keys: &[Value], scope: &Scope<'p>) -> Outcome {
        if let Some(binding) = scope.find(name) {
            return select(binding.value.clone(), keys);
        }
        let (module, top) = (self.module(scope.module), Scope::of(scope.module));
        let word = |index: usize| keys.get(index).and_then(Value::as_str).ok_or(Failed);
        let used = if matches!(name, "data" | "ephemeral") { 2 } else { 1 };
        let full = (0..used).try_fold(name.to_owned(), |full, index| Ok(format!("{full}.{}", word(index)?)))?;
        if let Some((child, output, rest)) = self.output_named(name, keys, scope) {
            return select(self.output(child, output)?, rest);
        }
        let value = self.cached(&module, full.clone(), || match (name, word(0)?) {
            ("var", variable) => self.variable(scope.module, variable),
            ("local", local) => self.eval(module.declared.locals.get(local).ok_or(Failed)?, &top),
            ("path", "module") => Ok(Value::text(relative(&self.project.layout.root, module.folder))),
            ("path", "root") => Ok(Value::text(".")),
            ("terraform" | "tofu", "workspace") => Ok(Value::text("default")),
            ("path" | "terraform" | "tofu" | "self", _) => Ok(Value::unknown(&full)),
            _ => self.block_value(scope.module, &full),
        })?;
        select(value, &keys[used..])
    }

    /// Splits `module.name[key].output.rest`. One output is read alone, because another may lead back to the reader.
    pub fn output_named<'k>(
        &self,
        name: &str,
        keys: &'k [Value],
        scope: &Scope<'p>,
    ) -> Option<(usize, &'k str, &'k [Value])> {
        let (call, rest) = keys.split_first().filter(|_| name == "module")?;
        let instances = self.instances(scope.module, &format!("module.{}", call.as_str()?));
        let (instance, rest) = match instances.first()? {
            only if only.key == Value::Null => (only, rest),
            _ => (instances.iter().find(|it| it.key.to_text() == rest.first().and_then(Value::to_text))?, &rest[1..]),
        };
        Some((self.child(instance)?, rest.first()?.as_str()?, &rest[1..]))
    }

    pub(super) fn output(&self, module: usize, name: &str) -> Outcome {
        let own = self.module(module);
        let compute = || self.eval(own.declared.outputs.get(name).ok_or(Failed)?, &Scope::of(module));
        self.cached(&own, format!("output {name}"), compute)
    }

    fn block_value(&self, module: usize, name: &str) -> Outcome {
        let block = *self.module(module).declared.blocks.get(name).ok_or(Failed)?;
        let one = |it: &Instance<'p>| match (block.kind == "module").then(|| self.child(it)).flatten() {
            Some(child) => {
                let output = |name: &&str| (name.to_string(), self.output(child, name).unwrap_or_else(Value::unknown));
                Value::map(self.module(child).declared.outputs.keys().map(output))
            }
            None => {
                let real = self.real.get(&it.address).cloned();
                match self.policy(it) {
                    Some(json) => {
                        let own = ["json", "minified_json"].map(|name| (name.to_owned(), json.clone()));
                        Value::map(
                            real.unwrap_or_default().fields().cloned().unwrap_or_default().into_iter().chain(own),
                        )
                    }
                    None => real.unwrap_or_else(|| Value::unknown(&it.address)),
                }
            }
        };
        let instances = self.instances(module, name);
        match (block.body.value("count"), block.body.value("for_each")) {
            (Some(_), _) => Ok(Value::list(instances.iter().map(one))),
            (_, Some(_)) => Ok(Value::map(instances.iter().map(|it| (it.key.to_text().unwrap_or_default(), one(it))))),
            _ => instances.first().map(one).ok_or(Failed),
        }
    }

    /// The JSON that this instance gives, if it is a policy document that we can work out.
    pub fn policy(&self, it: &Instance<'p>) -> Option<Value> {
        let is_policy = it.block.kind == "data" && it.block.label(0) == policy::KIND;
        policy::document(
            &is_policy
                .then(|| self.arguments(&it.block.body, &it.scope, &["count", "for_each", "provider", "depends_on"]))?,
        )
    }

    /// What a caller or a file gives a variable, if anything.
    pub fn given(&self, module: usize, name: &str) -> Option<(&'p Expr, Scope<'p>)> {
        if let Some(call) = &self.module(module).call {
            return Some((call.block.body.value(name)?, call.scope.clone()));
        }
        let files = self.project.layout.variable_files.iter().rev();
        let mut pieces = files.flat_map(|file| &self.project.pieces[self.project.layout.files[*file].pieces.clone()]);
        let found = pieces.find_map(|piece| match &piece.content {
            Content::Variables(body) => body.value(name),
            Content::Json(Expr { kind: Kind::Object(fields), .. }) => {
                fields.iter().find(|(key, _)| key.as_text() == Some(name)).map(|(_, value)| value)
            }
            _ => None,
        });
        Some((found?, Scope::of(module)))
    }

    fn variable(&self, module: usize, name: &str) -> Outcome {
        let body = &self.module(module).declared.variables.get(name).copied().ok_or(Failed)?.body;
        let top = Scope::of(module);
        let refuses_null = body.value("nullable").is_some_and(|it| self.value(it, &top) == Value::Bool(false));
        let given = self.given(module, name).map(|(expr, scope)| self.eval(expr, &scope)).transpose()?;
        let value = match (given.filter(|it| !(refuses_null && *it == Value::Null)), body.value("default")) {
            (Some(given), _) => given,
            (None, Some(default)) => self.eval(default, &top)?,
            (None, None) => Value::unknown(name),
        };
        body.value("type").map_or(Ok(value.clone()), |kind| self.converted(&value, kind))
    }

    pub fn instances(&self, module: usize, name: &str) -> Rc<Vec<Instance<'p>>> {
        let own = self.module(module);
        if let Some(known) = own.instances.borrow().get(name) {
            return known.clone();
        }
        own.instances.borrow_mut().insert(name.to_owned(), Rc::default());
        let address = format!("{}{name}", own.prefix);
        let found = own.declared.blocks.get(name).map(|block| self.expand(block, &address, &Scope::of(module)));
        let found = Rc::new(found.unwrap_or_default());
        own.instances.borrow_mut().insert(name.to_owned(), found.clone());
        found
    }

    fn expand(&self, block: &'p Block, address: &str, top: &Scope<'p>) -> Vec<Instance<'p>> {
        let instance = |key: Value, step: Option<Step>, scope: Scope<'p>| {
            let index = if key == Value::Null { String::new() } else { format!("[{}]", print::scalar(&key)) };
            Instance { address: format!("{address}{index}"), block, scope, key, step }
        };
        if let Some(count) = block.body.value("count") {
            let count = self.value(count, top).to_number().unwrap_or_else(|| self.real_keys(address).len() as f64);
            let numbered = |index: Value| {
                let binding = Value::map([("index".to_owned(), index.clone())]);
                instance(index, None, top.with("count", binding, Origin::Nowhere))
            };
            return (0..count.min(MOST_INSTANCES) as u32).map(|n| numbered(Value::Number(n.into()))).collect();
        }
        let Some(collection) = block.body.value("for_each") else {
            return vec![instance(Value::Null, None, top.clone())];
        };
        let value = self.value(collection, top);
        let Some(entries) = value.entries() else {
            let unknown =
                |key: Value| top.with_pair("each", key.clone(), Value::unknown((&value, key)), Origin::Nowhere);
            return self.real_keys(address).into_iter().map(|key| instance(key.clone(), None, unknown(key))).collect();
        };
        let is_set = value.items().is_some();
        let keyed = |(step, key, value): (Step, Value, Value)| {
            let key = Value::text(if is_set { &value } else { &key }.to_text().unwrap_or_default());
            let element = Element { collection, scope: top.clone(), path: vec![step.clone()] };
            instance(key.clone(), Some(step), top.with_pair("each", key, value, Origin::Pair { element, is_set }))
        };
        entries.into_iter().map(keyed).collect()
    }

    /// The keys that a block has in the state, for when its own expression is beyond us.
    fn real_keys(&self, address: &str) -> Vec<Value> {
        let start = format!("{address}[");
        let rests = self.real.range(start.clone()..).map_while(|(address, _)| address.strip_prefix(&start));
        let first = |rest: &str| serde_json::Deserializer::from_str(rest).into_iter::<serde_json::Value>().next()?.ok();
        let mut keys: Vec<Value> = rests.filter_map(first).map(|key| Value::from(&key)).collect();
        keys.dedup();
        keys
    }
}

fn relative(from: &str, to: &str) -> String {
    let [from, to] = [from, to].map(|path| path.split('/').filter(|part| !part.is_empty()).collect::<Vec<_>>());
    let common = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
    let parts: Vec<&str> = from[common..].iter().map(|_| "..").chain(to[common..].iter().copied()).collect();
    if parts.is_empty() { ".".to_owned() } else { parts.join("/") }
}
