//! Adds an argument to `ignore_changes`.

use super::Search;
use crate::{
    eval::Instance,
    splice::Edit,
    syntax::Kind,
    trace::{Candidates, Tracer, edits},
};

impl Search<'_> {
    pub fn ignore(&mut self, address: &str, attribute: &str) {
        let subject = (address.to_owned(), attribute.to_owned());
        let outcome = self.trace(address, |tracer, instance| ignoring(tracer, instance, attribute)).and_then(|found| {
            // There is no candidate if another instance has led to the same edit.
            for candidate in found {
                let project = self.edited(&subject, &candidate)?;
                self.note(&subject, &candidate, "is added to ignore_changes");
                self.work.project = project;
            }
            Ok(())
        });
        if let Err(reason) = outcome {
            self.give_up(address, attribute, reason);
        }
    }
}

fn ignoring<'p>(tracer: &Tracer<'_, 'p>, instance: &Instance<'p>, name: &str) -> Candidates {
    let body = &instance.block.body;
    let (splicer, line) = (tracer.splicer(body.span), format!("ignore_changes = [{name}]"));
    let Some(lifecycle) = body.block("lifecycle").map(|block| &block.body) else {
        return edits([splicer.add_block(body, None, |indent| format!("lifecycle {{\n{indent}  {line}\n{indent}}}"))]);
    };
    let found: Vec<Edit> = match lifecycle.value("ignore_changes").map(|list| (list.span, &list.kind)) {
        None => vec![splicer.add_attribute(lifecycle, |_| line.clone())],
        Some((span, Kind::List(items))) if items.iter().all(|it| tracer.world.project.source(it.span) != name) => {
            splicer.insert_item(span, &items.iter().map(|it| it.span).collect::<Vec<_>>(), items.len(), name)
        }
        Some(_) => return Vec::new(),
    };
    edits(found)
}
