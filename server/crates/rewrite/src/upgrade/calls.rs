//! `list()` and `map()`, which Terraform 0.15 removed. Only their signs change, so calls can nest.

use hcl_edit::{
    expr::{Expression, FuncCall},
    structure::{Attribute, Block},
    visit::{Visit, visit_attr, visit_expr},
};

use super::file::{File, address, range};

pub(super) fn rewrite(file: &File, block: &Block) {
    let is_variable = block.has_ident("variable");
    Calls { file, address: address(block), attribute: String::new(), is_variable }.visit_block(block);
}

struct Calls<'a> {
    file: &'a File,
    address: String,
    attribute: String,
    is_variable: bool,
}

impl Visit for Calls<'_> {
    fn visit_attr(&mut self, node: &Attribute) {
        // In a type, the same words still stand.
        if !(self.is_variable && node.has_key("type")) {
            node.key.as_str().clone_into(&mut self.attribute);
            visit_attr(self, node);
        }
    }

    fn visit_expr(&mut self, node: &Expression) {
        if let Expression::FuncCall(call) = node
            && call.name.namespace.is_empty()
            && let name @ ("list" | "map") = call.name.name.as_str()
        {
            let (file, at) = (self.file, range(node).start);
            match self.edits(call, name, at) {
                Some(edits) => {
                    edits.into_iter().for_each(|(bytes, text)| file.replace(bytes, text));
                    file.say(&self.address, &self.attribute, at, format!("calls to{name}() in place of {name}()"));
                }
                None => {
                    let reason =
                        format!("{name}() is gone, and this call has no direct form. Write it with to{name}()");
                    file.leave_to_a_person(&self.address, &self.attribute, at, reason);
                }
            }
        }
        visit_expr(self, node);
    }
}

type Edits = Vec<(std::ops::Range<usize>, &'static str)>;

impl Calls<'_> {
    fn edits(&self, call: &FuncCall, name: &str, at: usize) -> Option<Edits> {
        let (file, args) = (self.file, call.args.iter().collect::<Vec<_>>());
        file.text.get(at..)?.strip_prefix(name)?;
        let open = file.find('(', at + name.len())?;
        let last = args.last().map_or(open + 1, |last| range(*last).end);
        let mut edits = vec![(at..at, "to")];
        if call.args.expand_final() {
            // `list(all...)` is `tolist(all)`.
            let dots = file.find('.', last).filter(|_| name == "list" && args.len() == 1)?;
            edits.push((dots..dots + 3, ""));
            return Some(edits);
        }
        let close = file.find(')', file.find(',', last).map_or(last, |comma| comma + 1))?;
        let is_padded = |at: usize| args.is_empty() || file.text.as_bytes()[at].is_ascii_whitespace();
        let (opening, closing) = match name {
            "list" => ("([", "])"),
            _ => (if is_padded(open + 1) { "({" } else { "({ " }, if is_padded(close - 1) { "})" } else { " })" }),
        };
        edits.push((open..open + 1, opening));
        if name == "map" {
            for pair in args.chunks(2) {
                let [key, value] = pair else { return None };
                let end = file.find(',', range(*value).end).unwrap_or(close);
                self.pair(key, value, end, end == close, &mut edits)?;
            }
        }
        edits.push((close..close + 1, closing));
        Some(edits)
    }

    /// `end` is the sign after the value. Between braces a line break ends an item, so parentheses keep those inside it.
    fn pair(&self, key: &Expression, value: &Expression, end: usize, is_last: bool, edits: &mut Edits) -> Option<()> {
        use Expression::{Array, FuncCall, Object, Parenthesis, String, StringTemplate};
        let (text, of_key, of_value) = (&self.file.text, range(key), range(value));
        let comma = self.file.find(',', of_key.end)?;
        let is_enclosed = matches!(value, Array(_) | Object(_) | FuncCall(_) | Parenthesis(_));
        let is_plain = text[of_key.end..of_value.start].trim() == ","
            && (is_enclosed || !text[of_value.clone()].contains('\n'))
            && (is_last || !text[of_value.end..end].contains('\n'));
        let is_text = matches!(key, String(_) | StringTemplate(_));
        if !(is_plain && is_text) {
            edits.push((of_key.start..of_key.start, "("));
        }
        match is_plain {
            true => edits.push((of_key.end..of_value.start, if is_text { " = " } else { ") = " })),
            false => edits.extend([(comma..comma + 1, ") = ("), (end..end, ")")]),
        }
        Some(())
    }
}
