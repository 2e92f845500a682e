//! What newer engines reject, and no edit can replace without changing what the code does.

use hcl_edit::{
    expr::{Expression, ForExpr},
    structure::Block,
    visit::{Visit, visit_expr, visit_for_expr},
};

use super::file::{File, address, label, range};

const VENDOR_PROVISIONERS: [&str; 4] = ["chef", "habitat", "puppet", "salt-masterless"];
/// All that a provisioner may read while its resource is destroyed.
const KNOWN_AT_DESTROY: [&str; 5] = ["self", "count", "each", "path", "terraform"];

pub(super) fn note(file: &File, block: &Block) {
    for provisioner in block.body.get_blocks("provisioner").filter(|_| block.has_ident("resource")) {
        let (address, kind) = (address(block), label(provisioner, 0));
        if VENDOR_PROVISIONERS.contains(&kind) {
            let reason = format!("The {kind} provisioner is gone. Start that tool with remote-exec or local-exec");
            file.leave_to_a_person(&address, "provisioner", range(provisioner).start, reason);
        }
        let when = provisioner.body.get_attribute("when").map(|when| file.text[range(&when.value)].trim_matches('"'));
        if when == Some("destroy") {
            let mut references = References::default();
            for attribute in provisioner.body.attributes().filter(|it| !it.has_key("when") && !it.has_key("on_failure"))
            {
                references.visit_attr(attribute);
            }
            provisioner
                .body
                .blocks()
                .chain(block.body.get_blocks("connection"))
                .for_each(|it| references.visit_block(it));
            for at in references.outside {
                let reason = "A provisioner that runs on destroy may read only self, count.index and each.key. \
                              Keep the value in the resource, apply that, and read it through self";
                file.leave_to_a_person(&address, "provisioner", at, reason);
            }
        }
    }
}

#[derive(Default)]
struct References {
    /// The names that `for` expressions bring in.
    bound: Vec<String>,
    outside: Vec<usize>,
}

impl Visit for References {
    fn visit_for_expr(&mut self, node: &ForExpr) {
        let names = node.intro.key_var.iter().chain([&node.intro.value_var]);
        self.bound.extend(names.map(|name| name.as_str().to_owned()));
        visit_for_expr(self, node);
    }

    fn visit_expr(&mut self, node: &Expression) {
        if let Expression::Traversal(traversal) = node
            && let Some(root) = traversal.expr.as_variable().map(|name| name.as_str())
            && !KNOWN_AT_DESTROY.contains(&root)
            && !self.bound.iter().any(|name| name == root)
        {
            self.outside.push(range(node).start);
        }
        visit_expr(self, node);
    }
}
