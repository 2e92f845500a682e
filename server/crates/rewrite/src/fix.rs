//! Writes drift back to code, in as few plans as it can.

use std::collections::{HashMap, HashSet};

use lockhouse_domain::word_enum;
use serde::{Deserialize, Serialize};

use crate::{
    Complaint, Draft, Edited, Place, Plan, Reviser, Revision, Schemas, Sources, Unresolved, Verdict, findings,
    plan::Pending,
    project::Project,
    search::{Search, Subject, Work},
    value::Value,
};

/// The first finds the drift, and the second usually proves the fix.
const MOST_PLANS: usize = 6;

word_enum! {
    pub enum Treatment {
        Keep = "keep",
        Ignore = "ignore",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    /// Of one object, of all the instances of a block, or of a module.
    pub address: String,
    /// `None` stands for all that has drifted.
    pub attribute: Option<String>,
    pub treatment: Treatment,
}

/// Whether an address is that one, an instance of it, or in that module.
pub fn is_within(address: &str, scope: &str) -> bool {
    address.strip_prefix(scope).is_some_and(|rest| rest.is_empty() || rest.starts_with(['[', '.']))
}

impl Choice {
    fn names(&self, (address, attribute): &Subject) -> bool {
        is_within(address, &self.address) && self.attribute.as_ref().is_none_or(|name| name == attribute)
    }
}

/// Its first verdict is the plan of the code as it is.
pub struct Fix {
    sources: Sources,
    original: Project,
    schemas: Schemas,
    /// With none, all drift is kept.
    choices: Vec<Choice>,
    plans: usize,
    /// Whether each subject that the first plan showed was drift.
    at_first: HashMap<Subject, bool>,
    banned: HashMap<u64, String>,
    /// The newest code whose plan was no step back, that plan, and its number.
    accepted: Option<(Work, Plan, usize)>,
    on_trial: Option<Work>,
}

type Blames = fn(&Complaint, &Edited) -> bool;

/// Each subject of a plan, and whether it is drift.
fn subjects(pending: &Pending) -> Vec<(Subject, bool)> {
    let subject = |name: &str| (pending.address.clone(), name.to_owned());
    let named: Vec<_> = pending.disagreements().iter().map(|it| (subject(&it.name), it.is_drift())).collect();
    if named.is_empty() { vec![(subject(""), pending.was_deleted)] } else { named }
}

impl Fix {
    pub fn new(sources: Sources, schemas: Schemas, choices: Vec<Choice>) -> Self {
        let (original, (at_first, banned)) = (Project::load(&sources), Default::default());
        Self { sources, original, schemas, choices, plans: 0, at_first, banned, accepted: None, on_trial: None }
    }

    fn treatment(&self, subject: &Subject) -> Option<Treatment> {
        let names = |it: &&Choice| it.names(subject);
        match self.at_first.get(subject) {
            Some(true) if !self.choices.is_empty() => self.choices.iter().rev().find(names).map(|it| it.treatment),
            Some(false) => None,
            // What is new in a later plan follows from an edit, and must stay as it really is.
            Some(true) | None => Some(Treatment::Keep),
        }
    }

    fn search(&self, work: Work, plan: &Plan) -> Work {
        let (mut search, mut shapes) = (Search::new(work, plan, &self.banned), HashMap::new());
        for pending in &plan.pending {
            let address = &pending.address;
            match self.treatment(&(address.clone(), String::new())).filter(|_| pending.was_deleted) {
                Some(Treatment::Keep) => search.want_gone(address),
                Some(Treatment::Ignore) => search.give_up(address, "", "A deletion cannot be ignored."),
                None => {}
            }
            for about in pending.disagreements() {
                let subject = (address.clone(), about.name.clone());
                let is_first = self.accepted.as_ref().is_some_and(|(.., number)| *number == 0);
                let shape = shapes
                    .entry(&pending.kind)
                    .or_insert_with(|| self.schemas.shape(&pending.kind).unwrap_or_default());
                match self.treatment(&subject) {
                    None => {}
                    Some(Treatment::Ignore) => search.ignore(address, &about.name),
                    Some(Treatment::Keep) if !self.at_first.contains_key(&subject) => {
                        search.want(pending, &about, pending.real.field(&about.name), shape);
                    }
                    Some(Treatment::Keep) if about.conflicts && is_first => {
                        search.give_up(
                            address,
                            &about.name,
                            "The code has changed it too, and that change is not applied yet.",
                        );
                    }
                    Some(Treatment::Keep) if is_first || !about.conflicts || self.has_edited(&subject) => {
                        search.want(pending, &about, &about.settled(pending), shape);
                    }
                    Some(Treatment::Keep) => {}
                }
            }
        }
        search.finish()
    }

    fn has_edited(&self, subject: &Subject) -> bool {
        let mut edits = self.accepted.iter().flat_map(|(work, ..)| &work.edits);
        edits.any(|(_, it)| (&it.address, &it.attribute) == (&subject.0, &subject.1))
    }

    /// The new edits that the verdict speaks against, with its words.
    fn objections(&self, trial: &Work, verdict: &Result<Plan, Vec<Complaint>>) -> Vec<(u64, String)> {
        let Some((before, old_plan, _)) = &self.accepted else { return Vec::new() };
        let new = trial.edits[before.edits.len()..].iter();
        let complaints = match verdict {
            Err(complaints) => complaints,
            Ok(plan) => {
                let planned = |plan: &Plan, it: &Edited| {
                    let pending = plan.pending.iter().find(|pending| pending.address == it.address)?;
                    let is_open = subjects(pending).iter().any(|(subject, _)| subject.1 == it.attribute);
                    is_open.then(|| pending.planned.field(&it.attribute).clone())
                };
                let idle = new
                    .filter(|(_, it)| planned(plan, it).is_some_and(|now: Value| Some(now) == planned(old_plan, it)));
                return idle
                    .map(|(key, _)| (*key, "It changed nothing: the value must be set elsewhere.".to_owned()))
                    .collect();
            }
        };
        let tests: [Blames; 4] = [
            |it, edit| it.address.as_ref() == Some(&edit.address) && it.text().contains(&edit.attribute),
            |it, edit| it.address.as_ref() == Some(&edit.address) || it.place.as_ref() == Some(&edit.place),
            |it, edit| match (&it.place, &edit.place) {
                (Some(Place::Line { file, .. }), Place::Line { file: own, .. }) => file == own,
                _ => false,
            },
            |_, _| true,
        ];
        let blamed = |complaint: &Complaint| {
            let by = |test: &Blames| {
                let found: Vec<_> = new
                    .clone()
                    .filter(|(_, it)| test(complaint, it))
                    .map(|(key, _)| (*key, complaint.text()))
                    .collect();
                Some(found).filter(|found| !found.is_empty())
            };
            tests.iter().find_map(by).unwrap_or_default()
        };
        complaints.iter().flat_map(blamed).collect()
    }

    fn draft(&self, work: &Work) -> Draft {
        let (files, variables) = work.project.changed_since(&self.original);
        Draft { files, variables, generates: false }
    }

    fn reason(&self, work: &Work, subject: &Subject) -> String {
        let words = match (self.at_first.get(subject), self.treatment(subject)) {
            (Some(false), _) => "It is no drift: the code has changed since the last apply.",
            (Some(true), None) => "It was not chosen, so the next apply undoes it.",
            (None, _) if !work.reasons.contains_key(subject) => "It would change as a result of the other edits.",
            _ => work.reasons.get(subject).map_or("The plan still shows a difference after the edit.", String::as_str),
        };
        words.to_owned()
    }
}

impl Reviser for Fix {
    fn next(&mut self, verdict: Verdict) -> Option<Draft> {
        self.plans += 1;
        let trial = self.on_trial.take().unwrap_or_else(|| Work::on(self.original.clone()));
        let objections = self.objections(&trial, &verdict.plan);
        if let (Ok(plan), true) = (verdict.plan, objections.is_empty()) {
            if self.accepted.is_none() {
                self.at_first = plan.pending.iter().flat_map(subjects).collect();
            }
            self.accepted = Some((trial, plan, self.plans - 1));
        }
        self.banned.extend(objections);

        let (work, plan, _) = self.accepted.as_ref()?;
        let next = self.search(work.clone(), plan);
        let is_new = next.edits.len() > work.edits.len();
        self.accepted.as_mut()?.0.reasons = next.reasons.clone();
        (is_new && self.plans < MOST_PLANS).then(|| {
            let draft = self.draft(&next);
            self.on_trial = Some(next);
            draft
        })
    }

    fn finish(&self) -> Revision {
        let Some((work, plan, number)) = &self.accepted else { return Revision::default() };
        let draft = self.draft(work);
        let mut sources = self.sources.clone();
        sources.files.extend(draft.files.clone());
        let mut places = HashMap::new();
        for finding in findings(plan, &sources) {
            places.extend(finding.attributes.into_iter().map(|it| ((finding.address.clone(), it.name), it.place)));
            places.insert((finding.address, String::new()), finding.place);
        }
        let unresolved = plan.pending.iter().flat_map(subjects).map(|(subject, _)| {
            let (reason, place) = (self.reason(work, &subject), places.get(&subject).cloned().flatten());
            Unresolved { address: subject.0, attribute: subject.1, reason, place }
        });
        let is_idle = |it: &&Choice| !self.at_first.keys().any(|subject| it.names(subject));
        let idle = self.choices.iter().filter(is_idle).filter(|_| !self.at_first.is_empty()).map(|it| Unresolved {
            address: it.address.clone(),
            attribute: it.attribute.clone().unwrap_or_default(),
            reason: "It was chosen, but nothing of that name has drifted.".to_owned(),
            place: None,
        });
        let unresolved = idle.chain(unresolved);
        let mut seen = HashSet::new();
        let edits = work.edits.iter().map(|(_, it)| it.clone()).filter(|it| seen.insert(format!("{it:?}"))).collect();
        let (is_verified, proof) = (plan.pending.is_empty() && !draft.is_empty(), Some(*number));
        Revision { draft, proof, is_verified, edits, unresolved: unresolved.collect(), imported: Vec::new() }
    }
}
