//! A small tree of HCL in which every node knows its bytes.

mod lower;

pub(crate) use hcl_edit::expr::BinaryOperator as Operator;
pub(crate) use lower::{parse_blocks, parse_body, parse_expression, parse_template};

use crate::value::Value;

/// Bytes of one piece of a project.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Span {
    pub piece: usize,
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn to(self, last: Self) -> Self {
        Self { end: last.end, ..self }
    }

    pub fn with(self, start: usize, end: usize) -> Self {
        Self { start, end, ..self }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Body {
    /// Of the whole block, or of the whole file.
    pub span: Span,
    pub attributes: Vec<Attribute>,
    pub blocks: Vec<Block>,
}

impl Body {
    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|attribute| attribute.name == name)
    }

    pub fn value(&self, name: &str) -> Option<&Expr> {
        self.attribute(name).map(|attribute| &attribute.value)
    }

    pub fn block(&self, kind: &str) -> Option<&Block> {
        self.blocks.iter().find(|block| block.kind == kind)
    }
}

#[derive(Debug)]
pub(crate) struct Attribute {
    pub span: Span,
    pub name: String,
    pub value: Expr,
}

#[derive(Debug)]
pub(crate) struct Block {
    pub kind: String,
    pub labels: Vec<String>,
    pub body: Body,
}

impl Block {
    pub fn label(&self, index: usize) -> &str {
        self.labels.get(index).map_or("", String::as_str)
    }

    /// The name under which a nested block's values appear.
    pub fn name(&self) -> &str {
        if self.kind == "dynamic" { self.label(0) } else { &self.kind }
    }
}

#[derive(Debug)]
pub(crate) struct Expr {
    pub span: Span,
    pub kind: Kind,
}

#[derive(Debug)]
pub(crate) enum Kind {
    Literal(Value),
    List(Vec<Expr>),
    Object(Vec<(Expr, Expr)>),
    Template(Template),
    /// A name, and the attributes and indexes after it.
    Reference(String, Vec<Expr>),
    /// Any other expression, and the same.
    Select(Box<Expr>, Vec<Expr>),
    Conditional(Box<[Expr; 3]>),
    Call(Call),
    Not(Box<Expr>),
    Negate(Box<Expr>),
    Binary(Operator, Box<[Expr; 2]>),
    For(Box<For>),
}

#[derive(Debug)]
pub(crate) struct Call {
    pub name: String,
    pub args: Vec<Expr>,
    /// The last argument ends in `...`.
    pub spreads: bool,
}

#[derive(Debug)]
pub(crate) struct For {
    pub key_name: Option<String>,
    pub name: String,
    pub collection: Expr,
    pub key: Option<Expr>,
    pub value: Expr,
    pub condition: Option<Expr>,
    pub groups: bool,
    /// Written as `[*]`, which also takes null and a single value.
    pub is_splat: bool,
}

#[derive(Debug)]
pub(crate) struct Template {
    pub parts: Vec<Part>,
    /// For a heredoc or a file, which have no backslash escapes: how far the lines are indented.
    pub indent: Option<usize>,
}

#[derive(Debug)]
pub(crate) enum Part {
    Text(Span, String),
    /// The span includes `${` and `}`.
    Value(Span, Expr),
}

impl Expr {
    pub fn as_text(&self) -> Option<&str> {
        if let Kind::Literal(value) = &self.kind { value.as_str() } else { None }
    }

    pub fn is_constant(&self) -> bool {
        match &self.kind {
            Kind::Literal(_) => true,
            Kind::List(items) => items.iter().all(Self::is_constant),
            Kind::Object(fields) => fields.iter().all(|(key, value)| key.is_constant() && value.is_constant()),
            _ => false,
        }
    }
}

impl Template {
    /// `"${x}"` is `x`, whatever its type.
    pub fn only_value(&self) -> Option<&Expr> {
        if let [Part::Value(_, only)] = &self.parts[..] { Some(only) } else { None }
    }
}

impl Part {
    pub fn span(&self) -> Span {
        let (Self::Text(span, _) | Self::Value(span, _)) = self;
        *span
    }
}
