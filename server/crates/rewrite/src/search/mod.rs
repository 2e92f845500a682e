//! Chooses among the candidates: an edit must bring its own resource closer to reality and leave all others alone.

mod ignore;
mod judge;
mod removal;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use crate::{
    Edited, Plan,
    eval::{Instance, Snapshot, World},
    plan::{Disagreement, Pending},
    project::Project,
    schema::Shape,
    trace::{Candidates, Tracer},
    value::{Change, Step, Value, changes, rebase},
};

const MOST_CHANGES: usize = 500;

/// A resource's address and one of its arguments, or an empty name for the object as a whole.
pub(crate) type Subject = (String, String);

/// Code on its way to a draft.
#[derive(Clone)]
pub(crate) struct Work {
    pub project: Project,
    /// Each with the fingerprint by which it can be banned.
    pub edits: Vec<(u64, Edited)>,
    pub reasons: HashMap<Subject, String>,
}

pub(crate) struct Search<'a> {
    work: Work,
    plan: &'a Plan,
    /// Edits that a plan has refused, with its words.
    banned: &'a HashMap<u64, String>,
    snapshot: Snapshot,
    /// What the code must give.
    goals: BTreeMap<Subject, (Value, Shape)>,
    deleted: BTreeSet<String>,
}

impl Work {
    pub fn on(project: Project) -> Self {
        Self { project, edits: Vec::new(), reasons: HashMap::new() }
    }
}

const UNREAD: &str = "Its code is in a form that Lockhouse does not edit, such as JSON.";

impl<'a> Search<'a> {
    pub fn new(work: Work, plan: &'a Plan, banned: &'a HashMap<u64, String>) -> Self {
        let snapshot = World::new(&work.project, &plan.real).snapshot();
        Self { work, plan, banned, snapshot, goals: BTreeMap::new(), deleted: BTreeSet::new() }
    }

    pub fn give_up(&mut self, address: &str, attribute: &str, reason: impl Into<String>) {
        self.work.reasons.insert((address.to_owned(), attribute.to_owned()), reason.into());
    }

    /// `real` is the value that the provider must make of the argument.
    pub fn want(&mut self, pending: &Pending, about: &Disagreement, real: &Value, resource: &Shape) {
        let (name, shape) = (&about.name, resource.field(&about.name));
        let written = self.snapshot.values.get(&pending.address).map(|all| all.field(name).clone());
        let refusal = match &written {
            None => UNREAD,
            Some(_) if about.secret.is_some() => {
                "It is sensitive, and Lockhouse writes no secret into code. Set it where it is kept."
            }
            Some(Value::Null) if shape.is_read_only() || name == "tags_all" => {
                "The provider derives it from other settings, such as its own defaults."
            }
            Some(written) => {
                let wanted = rebase(
                    &shape.shaped(written),
                    &shape.shaped(pending.planned.field(name)),
                    &shape.shaped(real),
                    shape,
                );
                self.goals.insert((pending.address.clone(), name.clone()), (wanted, resource.only(name)));
                return;
            }
        };
        self.give_up(&pending.address, name, refusal);
    }

    pub fn want_gone(&mut self, address: &str) {
        self.deleted.insert(address.to_owned());
    }

    pub fn finish(mut self) -> Work {
        self.remove_deleted();
        let mut left: Vec<Subject> = self.goals.keys().cloned().collect();
        // One edit can clear the way for another.
        for _ in 0..2 {
            let before = self.work.edits.len();
            left.retain(|subject| !self.pursue(subject));
            if self.work.edits.len() == before {
                break;
            }
        }
        self.work
    }

    fn remaining(&self, subject: &Subject) -> Vec<Change> {
        let current = self.snapshot.values.get(&subject.0).map_or(&Value::Null, |all| all.field(&subject.1));
        changes(current, &self.goals[subject].0)
    }

    /// Whether it arrived. If not, only the edits stay that each made one whole change.
    fn pursue(&mut self, subject: &Subject) -> bool {
        let first = self.remaining(subject);
        let (mut whole, mut refused, mut reason) = (self.work.clone(), HashSet::new(), None);
        for _ in 0..MOST_CHANGES {
            let remaining = self.remaining(subject);
            if remaining.iter().all(|change| first.iter().any(|it| it.op == change.op)) {
                whole = self.work.clone();
            }
            if remaining.is_empty() {
                self.work.reasons.remove(subject);
                return true;
            }
            let Some(change) = remaining.iter().find(|it| !refused.contains(&format!("{it:?}"))) else { break };
            if let Err(why) = self.make(subject, change) {
                refused.insert(format!("{change:?}"));
                reason.get_or_insert(why);
            }
        }
        if whole.edits.len() != self.work.edits.len() {
            self.snapshot = World::new(&whole.project, &self.plan.real).snapshot();
            self.work = whole;
        }
        self.give_up(
            &subject.0,
            &subject.1,
            reason.unwrap_or(format!("It differs in more than {MOST_CHANGES} places.")),
        );
        false
    }

    fn make(&mut self, subject: &Subject, change: &Change) -> Result<(), String> {
        if change.op.value().is_some_and(Value::has_unknown) {
            return Err("Its new value holds a secret, and Lockhouse writes none into code.".to_owned());
        }
        let (path, shape) = ([&[Step::Key(subject.1.clone())], &change.path[..]].concat(), &self.goals[subject].1);
        let candidates = self
            .trace(&subject.0, |tracer, it| tracer.put_in_body(&it.block.body, &it.scope, shape, &path, &change.op))?;
        // Where others have drifted the same way, one edit may serve them all.
        let is_common = self
            .goals
            .keys()
            .any(|other| other != subject && self.remaining(other).iter().any(|it| it.op == change.op));
        self.take_best(subject, candidates, is_common, "takes the real value")
    }

    fn trace(
        &self,
        address: &str,
        find: impl for<'p> FnOnce(&Tracer<'_, 'p>, &Instance<'p>) -> Candidates,
    ) -> Result<Candidates, String> {
        let world = World::new(&self.work.project, &self.plan.real);
        let instance = world.resource(address).ok_or(UNREAD)?;
        let tracer = Tracer::new(&world);
        Ok(tracer.ranked(find(&tracer, &instance)))
    }
}
