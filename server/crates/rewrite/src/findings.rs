//! What a drift check tells people.

use std::collections::HashMap;

use lockhouse_domain::{text::shortened, word_enum};
use serde::{Deserialize, Serialize};

use crate::{
    eval::{Instance, World},
    plan::{Disagreement, Pending, Plan},
    project::{Place, Project, Sources},
    schema::Shape,
    splice::{
        aligned,
        print::{self, Printer},
    },
    syntax::Span,
    trace::{Tier, Tracer},
    value::{Change, Op, Step, Value},
};

const LONGEST_VALUE: usize = 2_000;
const MOST_DIFFERENCES: usize = 50;

word_enum! {
    pub enum FindingKind {
        /// Outside the code.
        Changed = "changed",
        Deleted = "deleted",
        /// The code has changed since the last apply, or the provider never stores what it says.
        NotApplied = "not_applied",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub address: String,
    pub kind: FindingKind,
    pub attributes: Vec<FoundAttribute>,
    pub place: Option<Place>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FoundAttribute {
    pub name: String,
    /// A secret in it differs. No difference shows that.
    pub is_sensitive: bool,
    pub differences: Vec<Difference>,
    /// Where its value is written.
    pub place: Option<Place>,
}

/// Values are HCL, and `None` where there is none.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Difference {
    pub path: String,
    pub code: Option<String>,
    pub real: Option<String>,
}

/// Without files in `sources`, the findings have no places.
pub fn findings(plan: &Plan, sources: &Sources) -> Vec<Finding> {
    let project = Project::load(sources);
    let world = World::new(&project, &plan.real);
    let declared: HashMap<_, _> = world.resources().into_iter().map(|it| (it.address.clone(), it)).collect();
    let mut found = Vec::new();
    for pending in &plan.pending {
        let instance = declared.get(&pending.address);
        let place = instance.map(|it| in_the_repository(&world, it, it.block.body.span));
        let finding =
            |kind, attributes| Finding { address: pending.address.clone(), kind, attributes, place: place.clone() };
        if pending.planned == Value::Null || pending.real == Value::Null {
            found.push(finding(
                if pending.was_deleted { FindingKind::Deleted } else { FindingKind::NotApplied },
                Vec::new(),
            ));
            continue;
        }
        let all = pending.disagreements();
        for (kind, is_outside) in [(FindingKind::Changed, true), (FindingKind::NotApplied, false)] {
            let attribute = |it: &Disagreement| {
                let is_in_both = it.conflicts && it.not_applied.is_empty();
                let parts = if is_outside || is_in_both { &it.outside } else { &it.not_applied };
                let is_sensitive = it.secret == Some(is_outside);
                (is_sensitive || !parts.is_empty()).then(|| FoundAttribute {
                    name: it.name.clone(),
                    is_sensitive,
                    differences: parts
                        .iter()
                        .take(MOST_DIFFERENCES)
                        .map(|part| difference(pending, &it.name, part))
                        .collect(),
                    place: instance.map(|instance| written_at(&world, instance, &it.name, parts.first())),
                })
            };
            let attributes: Vec<_> = all.iter().filter_map(attribute).collect();
            let is_found = !attributes.is_empty() || (pending.is_tainted && !is_outside);
            found.extend(is_found.then(|| finding(kind, attributes)));
        }
    }
    found
}

fn difference(pending: &Pending, name: &str, Change { path, op }: &Change) -> Difference {
    let step = |step: &Step| match step {
        Step::Key(key) if print::is_identifier(key) => format!(".{key}"),
        Step::Key(key) => format!("[{}]", print::scalar(&Value::text(key))),
        Step::Index(index) => format!("[{index}]"),
        Step::Anywhere | Step::Document => String::new(),
    };
    let code = if matches!(op, Op::Insert(_)) { Value::Null } else { pending.planned.field(name).get(path) };
    let path = name.to_owned() + &path.iter().map(step).collect::<String>();
    Difference { path, code: shown(&code), real: op.value().and_then(shown) }
}

fn shown(value: &Value) -> Option<String> {
    fn brief(value: &Value) -> Value {
        match value {
            Value::Unknown(_) => Value::text("(hidden)"),
            Value::Map(fields) => {
                Value::map(fields.iter().filter(|(_, it)| !it.is_zero()).map(|(key, it)| (key.clone(), brief(it))))
            }
            _ => value.items().map_or(value.clone(), |items| Value::list(items.iter().map(brief))),
        }
    }
    let text = aligned(&Printer::default().value(&brief(value), ""));
    (*value != Value::Null).then(|| shortened(&text, LONGEST_VALUE))
}

fn written_at<'p>(world: &World<'p>, instance: &Instance<'p>, name: &str, change: Option<&Change>) -> Place {
    let body = &instance.block.body;
    let own = body.attribute(name).map(|it| it.span).or(body
        .blocks
        .iter()
        .find(|it| it.name() == name)
        .map(|it| it.body.span));
    let traced = change.filter(|_| own.is_some()).and_then(|change| {
        let path = [&[Step::Key(name.to_owned())], &change.path[..]].concat();
        let tracer = Tracer::new(world);
        let found = tracer.ranked(tracer.put_in_body(body, &instance.scope, Shape::any(), &path, &change.op));
        let edits = found.iter().filter(|it| it.tier <= Tier::Constant).filter_map(|it| it.edits.last());
        // Bytes that would be replaced hold the value now. Failing that, it is missing from some collection.
        let spans: Vec<_> = edits.map(|edit| edit.span).collect();
        let is_addition = !matches!(change.op, Op::Set(_) | Op::Remove) || spans.iter().all(|it| it.start == it.end);
        let span = spans.iter().find(|it| is_addition || it.start < it.end)?;
        Some(if span.start == span.end { span.with(span.start.saturating_sub(1), span.end) } else { *span })
    });
    in_the_repository(world, instance, traced.or(own).unwrap_or(body.span))
}

/// For a line in a downloaded module, gives the call that leads there.
fn in_the_repository(world: &World, instance: &Instance, span: Span) -> Place {
    match &world.module(instance.scope.module).call {
        Some(call) if world.project.file_of(span).path.contains(".terraform/") => {
            in_the_repository(world, call, call.block.body.span)
        }
        _ => world.project.place(span),
    }
}
