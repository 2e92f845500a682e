//! Evaluates code well enough to see what an edit changes. The engine's own plan has the last word.

mod expression;
mod functions;
mod modules;
pub(crate) mod policy;
mod resources;
mod size;
mod text_functions;
mod types;

use std::{
    cell::{Cell, RefCell},
    collections::{BTreeMap, HashMap},
    rc::Rc,
};

pub(crate) use expression::{Round, arithmetic};
pub(crate) use modules::{Instance, Module};
pub(crate) use resources::{Nested, Snapshot};
pub(crate) use text_functions::format_parts;

use crate::{
    project::Project,
    syntax::{Expr, Kind},
    value::{Step, Value},
};

const DEEPEST: usize = 400;
const MOST_STEPS: usize = 20_000_000;
/// Building this many bytes counts as a step.
const BYTES_OF_A_STEP: usize = 32;

/// The engine would report an error, which `try` and `can` catch.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Failed;

pub(crate) type Outcome = Result<Value, Failed>;

/// Every object and data source as it is now, by address.
pub(crate) type Real = BTreeMap<String, Value>;

pub(crate) struct World<'p> {
    pub project: &'p Project,
    real: &'p Real,
    modules: RefCell<Vec<Rc<Module<'p>>>>,
    declared: RefCell<HashMap<&'p str, Rc<modules::Declarations<'p>>>>,
    depth: Cell<usize>,
    steps: Cell<usize>,
}

#[derive(Clone, Default)]
pub(crate) struct Scope<'p> {
    pub module: usize,
    bindings: Option<Rc<Binding<'p>>>,
}

pub(crate) struct Binding<'p> {
    name: String,
    pub value: Value,
    pub origin: Origin<'p>,
    outer: Option<Rc<Binding<'p>>>,
}

/// Where the value of a loop's variable is written.
#[derive(Clone)]
pub(crate) enum Origin<'p> {
    Nowhere,
    Element(Element<'p>),
    /// `each`, or a dynamic block's iterator. The key of a set's element is that element.
    Pair {
        element: Element<'p>,
        is_set: bool,
    },
    /// An element that does not exist yet. What is put into it says what it must hold.
    Hole {
        id: usize,
        path: Vec<Step>,
    },
}

#[derive(Clone)]
pub(crate) struct Element<'p> {
    pub collection: &'p Expr,
    pub scope: Scope<'p>,
    pub path: Vec<Step>,
}

impl<'p> Scope<'p> {
    pub fn of(module: usize) -> Self {
        Self { module, bindings: None }
    }

    pub fn with(&self, name: &str, value: Value, origin: Origin<'p>) -> Self {
        let binding = Binding { name: name.to_owned(), value, origin, outer: self.bindings.clone() };
        Self { module: self.module, bindings: Some(Rc::new(binding)) }
    }

    pub fn with_pair(&self, name: &str, key: Value, value: Value, origin: Origin<'p>) -> Self {
        self.with(name, Value::map([("key".to_owned(), key), ("value".to_owned(), value)]), origin)
    }

    pub fn find(&self, name: &str) -> Option<&Binding<'p>> {
        std::iter::successors(self.bindings.as_deref(), |it| it.outer.as_deref()).find(|it| it.name == name)
    }
}

impl<'p> World<'p> {
    pub fn new(project: &'p Project, real: &'p Real) -> Self {
        let (modules, declared, depth, steps) = Default::default();
        let world = Self { project, real, modules, declared, depth, steps };
        world.add_module(String::new(), String::new(), &project.layout.root, None);
        world
    }

    pub fn eval(&self, expr: &'p Expr, scope: &Scope<'p>) -> Outcome {
        if self.depth.get() > DEEPEST || self.steps.replace(self.steps.get() + 1) > MOST_STEPS {
            return Ok(size::too_much());
        }
        self.depth.set(self.depth.get() + 1);
        let outcome = self.expression(expr, scope);
        self.depth.set(self.depth.get() - 1);
        let builds =
            matches!(expr.kind, Kind::List(_) | Kind::Object(_) | Kind::Template(_) | Kind::Call(_) | Kind::For(_));
        if builds { outcome.map(|value| self.bounded(value)) } else { outcome }
    }

    fn bounded(&self, value: Value) -> Value {
        let size = size::of(std::slice::from_ref(&value));
        self.steps.set(self.steps.get() + size.unwrap_or(size::LARGEST) / BYTES_OF_A_STEP);
        if size.is_some() { value } else { size::too_much() }
    }

    pub fn value(&self, expr: &'p Expr, scope: &Scope<'p>) -> Value {
        self.eval(expr, scope).unwrap_or_else(Value::unknown)
    }
}
