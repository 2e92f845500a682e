//! Takes out of the code what somebody has deleted.

use super::Search;
use crate::{
    eval::{Instance, Scope},
    splice::Splicer,
    syntax::Block,
    trace::{Candidates, Tier, Tracer, at_least, edits},
    value::{Op, Value},
};

impl Search<'_> {
    /// What refers to another must go first, so it goes round until nothing more can.
    pub(super) fn remove_deleted(&mut self) {
        let mut before = usize::MAX;
        while std::mem::replace(&mut before, self.work.edits.len()) != before {
            // From the last index down, since only the last of a count can go.
            let mut addresses: Vec<String> = self.deleted.iter().cloned().collect();
            addresses.sort_by_key(|address| std::cmp::Reverse(address.len()));
            for address in addresses {
                let subject = (address, String::new());
                if !self.snapshot.values.contains_key(&subject.0) {
                    continue;
                }
                let found = self.trace(&subject.0, removals);
                if let Err(reason) = found.and_then(|found| self.take_best(&subject, found, true, "is removed")) {
                    self.give_up(&subject.0, "", reason);
                }
            }
        }
        self.remove_imports();
    }

    /// The engine refuses an `import` block whose resource has left the code.
    fn remove_imports(&mut self) {
        for address in
            self.deleted.clone().into_iter().filter(|it| !self.snapshot.values.contains_key(it)).collect::<Vec<_>>()
        {
            let project = &self.work.project;
            let is_its = |block: &&Block| {
                block.kind == "import" && block.body.value("to").is_some_and(|to| project.source(to.span) == address)
            };
            let Some(span) = project.blocks(&project.layout.root).find(is_its).map(|it| it.body.span) else { continue };
            let (subject, found) = ((address, String::new()), edits([Splicer::at(project, span).remove_lines(span)]));
            if let Ok(project) = self.edited(&subject, &found[0]) {
                self.note(&subject, &found[0], "loses its import block");
                self.work.project = project;
            }
        }
    }
}

/// The outermost first: a module of which nothing is left goes as a whole.
fn removals<'p>(tracer: &Tracer<'_, 'p>, instance: &Instance<'p>) -> Candidates {
    let (body, top) = (&instance.block.body, Scope::of(instance.scope.module));
    let outer = tracer.world.module(top.module).call.as_ref().map(|call| removals(tracer, call)).unwrap_or_default();
    let block = edits([tracer.splicer(body.span).remove_lines(body.span)]);
    let own = match (body.value("count"), body.value("for_each").zip(instance.step.clone())) {
        (Some(count), _) => {
            let fewer = tracer.world.value(count, &top).to_number().map_or(Value::Null, |n| Value::Number(n - 1.0));
            let fewer = tracer.put(count, &top, &[], &Op::Set(fewer));
            if count.is_constant() { [block, fewer] } else { [fewer, at_least(Tier::Constant, block)] }.concat()
        }
        (_, Some((collection, step))) => {
            let path = [step];
            let (entry, filter) = (
                tracer.put(collection, &top, &path, &Op::Remove),
                tracer.overrides(collection, &top, &path, &Op::Remove),
            );
            [entry, at_least(Tier::Constant, block), filter].concat()
        }
        _ => block,
    };
    [outer.into_iter().map(|it| it.risen(2)).collect(), own].concat()
}
