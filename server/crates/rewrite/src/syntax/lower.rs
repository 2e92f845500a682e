//! From the parser's tree to ours.

use std::ops::Range;

use hcl_edit::{
    Span as _,
    expr::{Expression, ObjectKey, TraversalOperator, UnaryOperator},
    parser, structure,
    template::{self, Directive, Element},
};

use super::{Attribute, Block, Body, Call, Expr, For, Kind, Part, Span, Template};
use crate::value::Value;

/// No identifier is spelled like this.
const SPLAT: &str = "*";
/// In one traversal. Each makes our tree deeper, and the parser's limit on nesting does not count them.
const MOST_SPLATS: usize = 8;

pub(crate) fn parse_body(text: &str, piece: usize) -> Option<Body> {
    let lower = Lower { piece, offset: 0 };
    Some(lower.body(&parser::parse_body(text).ok()?, lower.span(Some(0..text.len()))))
}

/// Cuts a file after the last line of each block. The parts are numbered from `first_piece`.
pub(crate) fn parse_blocks(text: &str, first_piece: usize) -> Option<Vec<(Range<usize>, Body)>> {
    let (parsed, mut parts, mut offset) = (parser::parse_body(text).ok()?, Vec::new(), 0);
    for block in parsed.blocks() {
        let closed = block.span()?.end;
        let end = text[closed..].find('\n').map_or(text.len(), |at| closed + at + 1);
        let lower = Lower { piece: first_piece + parts.len(), offset };
        let body = Body { span: lower.span(Some(offset..end)), blocks: vec![lower.block(block)], ..Body::default() };
        parts.push((offset..end, body));
        offset = end;
    }
    Some(parts)
}

pub(crate) fn parse_expression(text: &str, piece: usize) -> Option<Expr> {
    Some(Lower { piece, offset: 0 }.expr(&parser::parse_expr(text.trim_end()).ok()?))
}

pub(crate) fn parse_template(text: &str, piece: usize) -> Option<Expr> {
    let lower = Lower { piece, offset: 0 };
    Some(lower.template(&parser::parse_template(text).ok()?, Some(0), lower.span(Some(0..text.len()))))
}

struct Lower {
    piece: usize,
    offset: usize,
}

fn text(span: Span, text: &str) -> Expr {
    Expr { span, kind: Kind::Literal(Value::text(text)) }
}

impl Lower {
    fn span(&self, range: Option<Range<usize>>) -> Span {
        let range = range.unwrap_or(self.offset..self.offset);
        Span { piece: self.piece, start: range.start - self.offset, end: range.end - self.offset }
    }

    fn body(&self, body: &structure::Body, span: Span) -> Body {
        let attribute = |attribute: &structure::Attribute| {
            let value = self.expr(&attribute.value);
            Attribute { span: self.span(attribute.span()).to(value.span), name: attribute.key.to_string_plain(), value }
        };
        let blocks = body.blocks().map(|block| self.block(block)).collect();
        Body { span, attributes: body.attributes().map(attribute).collect(), blocks }
    }

    fn block(&self, block: &structure::Block) -> Block {
        Block {
            kind: block.ident.to_string_plain(),
            labels: block.labels.iter().map(|label| label.as_str().to_owned()).collect(),
            body: self.body(&block.body, self.span(block.span())),
        }
    }

    fn expr(&self, expr: &Expression) -> Expr {
        let mut span = self.span(expr.span());
        let kind = match expr {
            Expression::Null(_) => Kind::Literal(Value::Null),
            Expression::Bool(value) => Kind::Literal(Value::Bool(*value.value())),
            Expression::Number(number) => Kind::Literal(Value::Number(number.as_f64().unwrap_or_default())),
            Expression::String(value) => Kind::Literal(Value::text(value.as_str())),
            Expression::Array(items) => Kind::List(items.iter().map(|item| self.expr(item)).collect()),
            Expression::Object(fields) => {
                let key = |key: &ObjectKey| match key {
                    ObjectKey::Ident(name) => text(self.span(name.span()), name.as_str()),
                    ObjectKey::Expression(key) => self.expr(key),
                };
                Kind::Object(fields.iter().map(|(name, value)| (key(name), self.expr(value.expr()))).collect())
            }
            Expression::StringTemplate(template) => return self.template(template, None, span),
            Expression::HeredocTemplate(heredoc) => {
                return self.template(&heredoc.template, Some(heredoc.indent().unwrap_or(0)), span);
            }
            Expression::Parenthesis(inner) => Kind::Select(Box::new(self.expr(inner.inner())), Vec::new()),
            Expression::Variable(name) => Kind::Reference(name.to_string_plain(), Vec::new()),
            Expression::Conditional(it) => {
                let parts = [&it.cond_expr, &it.true_expr, &it.false_expr].map(|part| self.expr(part));
                span = parts[0].span.to(parts[2].span);
                Kind::Conditional(Box::new(parts))
            }
            Expression::FuncCall(call) => {
                let names = call.name.namespace.iter().chain([&call.name.name]).map(|name| name.as_str());
                Kind::Call(Call {
                    name: names.collect::<Vec<_>>().join("::"),
                    args: call.args.iter().map(|arg| self.expr(arg)).collect(),
                    spreads: call.args.expand_final(),
                })
            }
            Expression::Traversal(traversal) => {
                let operators: Vec<_> = traversal.operators.iter().map(|operator| operator.value()).collect();
                return self.traversal(self.expr(&traversal.expr), &operators, span);
            }
            Expression::UnaryOp(it) => {
                let operand = self.expr(&it.expr);
                span = span.to(operand.span);
                match (it.operator.value(), &operand.kind) {
                    (UnaryOperator::Neg, Kind::Literal(Value::Number(n))) => Kind::Literal(Value::Number(-n)),
                    (UnaryOperator::Neg, _) => Kind::Negate(Box::new(operand)),
                    (UnaryOperator::Not, _) => Kind::Not(Box::new(operand)),
                }
            }
            Expression::BinaryOp(it) => {
                let sides = [&it.lhs_expr, &it.rhs_expr].map(|side| self.expr(side));
                span = sides[0].span.to(sides[1].span);
                Kind::Binary(*it.operator.value(), Box::new(sides))
            }
            Expression::ForExpr(it) => Kind::For(Box::new(For {
                key_name: it.intro.key_var.as_ref().map(Plain::to_string_plain),
                name: it.intro.value_var.to_string_plain(),
                collection: self.expr(&it.intro.collection_expr),
                key: it.key_expr.as_ref().map(|key| self.expr(key)),
                value: self.expr(&it.value_expr),
                condition: it.cond.as_ref().map(|condition| self.expr(&condition.expr)),
                groups: it.grouping,
                is_splat: false,
            })),
        };
        Expr { span, kind }
    }

    /// The parts of a traversal all get its whole span, and none is edited alone.
    fn traversal(&self, base: Expr, operators: &[&TraversalOperator], span: Span) -> Expr {
        let key = |operator: &&TraversalOperator| match operator {
            TraversalOperator::GetAttr(name) => Some(text(self.span(name.span()), name.as_str())),
            TraversalOperator::Index(index) => Some(self.expr(index)),
            TraversalOperator::LegacyIndex(n) => Some(Expr { span, kind: Kind::Literal(Value::Number(**n as f64)) }),
            TraversalOperator::AttrSplat(_) | TraversalOperator::FullSplat(_) => None,
        };
        let is_splat = |operator: &&&TraversalOperator| {
            matches!(operator, TraversalOperator::AttrSplat(_) | TraversalOperator::FullSplat(_))
        };
        if operators.iter().filter(is_splat).count() > MOST_SPLATS {
            // No function has this name, so the value is unknown.
            let args = [base].into_iter().chain(operators.iter().filter_map(key)).collect();
            return Expr { span, kind: Kind::Call(Call { name: SPLAT.to_owned(), args, spreads: false }) };
        }
        let keys: Vec<Expr> = operators.iter().map_while(key).collect();
        let rest = &operators[keys.len()..];
        let kind = match base.kind {
            Kind::Reference(name, own) if own.is_empty() => Kind::Reference(name, keys),
            _ => Kind::Select(Box::new(base), keys),
        };
        let Some((splat, rest)) = rest.split_first() else { return Expr { span, kind } };
        // The older form takes only attributes into the loop.
        let is_inside = |operator: &&&TraversalOperator| {
            matches!(splat, TraversalOperator::FullSplat(_)) || !matches!(operator, TraversalOperator::Index(_))
        };
        let (inside, after) = rest.split_at(rest.iter().take_while(is_inside).count());
        let element = Expr { span, kind: Kind::Reference(SPLAT.to_owned(), Vec::new()) };
        let value = self.traversal(element, inside, span);
        let each = For { is_splat: true, ..For::over(Expr { span, kind }, SPLAT.to_owned(), value) };
        self.traversal(Expr { span, kind: Kind::For(Box::new(each)) }, after, span)
    }

    fn template(&self, template: &template::Template, indent: Option<usize>, span: Span) -> Expr {
        let inner = |template: &template::Template| self.template(template, indent, span);
        let mut parts = Vec::new();
        for element in template.iter() {
            let span = self.span(element.span());
            parts.push(match element {
                Element::Literal(literal) => Part::Text(span, literal.value().clone()),
                Element::Interpolation(it) => Part::Value(span, self.expr(&it.expr)),
                Element::Directive(directive) => {
                    let kind = match &**directive {
                        Directive::If(it) => {
                            let otherwise = it.else_expr.as_ref().map_or(text(span, ""), |it| inner(&it.template));
                            let (condition, then) = (self.expr(&it.if_expr.cond_expr), inner(&it.if_expr.template));
                            Kind::Conditional(Box::new([condition, then, otherwise]))
                        }
                        Directive::For(it) => {
                            let it = &it.for_expr;
                            let (collection, name) = (self.expr(&it.collection_expr), it.value_var.to_string_plain());
                            let key_name = it.key_var.as_ref().map(Plain::to_string_plain);
                            let each = For { key_name, ..For::over(collection, name, inner(&it.template)) };
                            let args = vec![text(span, ""), Expr { span, kind: Kind::For(Box::new(each)) }];
                            Kind::Call(Call { name: "join".to_owned(), args, spreads: false })
                        }
                    };
                    Part::Value(span, Expr { span, kind })
                }
            });
        }
        Expr { span, kind: Kind::Template(Template { parts, indent }) }
    }
}

impl For {
    fn over(collection: Expr, name: String, value: Expr) -> Self {
        Self { key_name: None, name, collection, key: None, value, condition: None, groups: false, is_splat: false }
    }
}

/// A name without the spaces and comments around it.
trait Plain {
    fn to_string_plain(&self) -> String;
}

impl Plain for hcl_edit::Decorated<hcl_edit::Ident> {
    fn to_string_plain(&self) -> String {
        self.as_str().to_owned()
    }
}
