//! Evaluates the code after each candidate.

use super::{Search, Subject};
use crate::{
    Edited,
    eval::{Snapshot, World},
    project::Project,
    trace::{Candidate, Candidates, Tier},
    value::{Op, Value, changes, digest, same},
};

/// Why a candidate will not do. The later kinds tell a reader more.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Refusal {
    NoEffect,
    Locked(String),
    Breaks,
    Shared(String),
    Secret,
    Banned(String),
}

impl Refusal {
    fn in_words(self) -> String {
        match self {
            Self::NoEffect => "Its value is computed in a way that Lockhouse cannot run backwards.".to_owned(),
            Self::Locked(lock) => format!("It is set in {lock}, and Lockhouse found no input that changes it alone."),
            Self::Breaks => "Other code refers to it.".to_owned(),
            Self::Shared(other) => {
                format!("The edit would also change {other}, and the code has no place to set it for this one alone.")
            }
            Self::Secret => "The edit would write a secret into the code.".to_owned(),
            Self::Banned(complaint) => format!("A plan refused the edit. {complaint}"),
        }
    }
}

fn distance(current: &Value, wanted: &Value) -> usize {
    let cost = |change: &crate::value::Change| match &change.op {
        Op::Set(value) => value.size(),
        // A block with wrong fields is nearer than no block.
        Op::Insert(value) => 8 + 2 * value.size(),
        Op::Remove => current.get(&change.path).size(),
    };
    changes(current, wanted).iter().map(cost).sum()
}

impl Search<'_> {
    /// Takes the first candidate that will do, or with `looks_further` the one that serves the most resources.
    pub(super) fn take_best(
        &mut self,
        subject: &Subject,
        candidates: Candidates,
        looks_further: bool,
        what: &str,
    ) -> Result<(), String> {
        let (mut best, mut refusal) = (None::<(usize, Candidate, Project, Snapshot)>, Refusal::NoEffect);
        for candidate in candidates {
            if best.is_some() && (!looks_further || candidate.tier > Tier::Constant) {
                break;
            }
            match self.judge(subject, &candidate) {
                Ok((served, ..)) if best.as_ref().is_some_and(|(most, ..)| served <= *most) => {}
                Ok((served, project, snapshot)) => best = Some((served, candidate, project, snapshot)),
                Err(why) => refusal = refusal.max(why),
            }
        }
        let (_, candidate, project, snapshot) = best.ok_or_else(|| refusal.in_words())?;
        self.note(subject, &candidate, what);
        (self.work.project, self.snapshot) = (project, snapshot);
        Ok(())
    }

    pub(super) fn note(&mut self, subject: &Subject, candidate: &Candidate, what: &str) {
        let (address, attribute) = subject.clone();
        let place = |edit: &crate::splice::Edit| self.work.project.place(edit.span);
        let edited =
            candidate.edits.last().map(|edit| Edited { address, attribute, what: what.to_owned(), place: place(edit) });
        let fingerprint = self.fingerprint(subject, candidate);
        self.work.edits.extend(edited.map(|edited| (fingerprint, edited)));
    }

    /// The same wherever other edits have moved its bytes.
    fn fingerprint(&self, subject: &Subject, candidate: &Candidate) -> u64 {
        let edits: Vec<_> =
            candidate.edits.iter().map(|it| (it.span.piece, self.work.project.source(it.span), &it.text)).collect();
        digest((subject, edits))
    }

    pub(super) fn edited(&self, subject: &Subject, candidate: &Candidate) -> Result<Project, String> {
        self.allowed(subject, candidate).map_err(Refusal::in_words)
    }

    fn allowed(&self, subject: &Subject, candidate: &Candidate) -> Result<Project, Refusal> {
        let project = &self.work.project;
        if let Some(lock) = candidate.edits.iter().find_map(|edit| project.file_of(edit.span).lock.clone()) {
            return Err(Refusal::Locked(lock));
        }
        if let Some(complaint) = self.banned.get(&self.fingerprint(subject, candidate)) {
            return Err(Refusal::Banned(complaint.clone()));
        }
        let is_secret = &self.plan.is_secret;
        if candidate.edits.iter().any(|edit| is_secret("", &edit.text) && !is_secret("", project.source(edit.span))) {
            return Err(Refusal::Secret);
        }
        project.edited(&candidate.edits).ok_or(Refusal::NoEffect)
    }

    /// On success, how many subjects it brings closer.
    fn judge(&self, subject: &Subject, candidate: &Candidate) -> Result<(usize, Project, Snapshot), Refusal> {
        let project = self.allowed(subject, candidate)?;
        let after = World::new(&project, &self.plan.real).snapshot();
        let (mut served, mut harmed) = (Vec::new(), None);
        for (address, old) in &self.snapshot.values {
            let Some(new) = after.values.get(address) else {
                match self.deleted.contains(address) {
                    true => served.push((address.clone(), String::new())),
                    false => harmed = harmed.or(Some(address.clone())),
                }
                continue;
            };
            let names =
                [old, new].into_iter().filter(|_| old != new).filter_map(Value::fields).flat_map(|it| it.keys());
            for name in names.filter(|name| !same(old.field(name), new.field(name))) {
                let key = (address.clone(), name.clone());
                match self.goals.get(&key) {
                    Some((goal, _)) if distance(new.field(name), goal) < distance(old.field(name), goal) => {
                        served.push(key)
                    }
                    // It is about to go too.
                    None if self.deleted.contains(address) && subject.1.is_empty() && !new.has_unknown() => {}
                    _ => harmed = harmed.or(Some(format!("{name} of {address}"))),
                }
            }
        }
        let added = after.values.keys().find(|address| !self.snapshot.values.contains_key(*address));
        served.sort();
        served.dedup();
        match harmed.or(added.cloned()) {
            _ if !served.contains(subject) => Err(Refusal::NoEffect),
            Some(other) => Err(Refusal::Shared(other)),
            None if after.failures > self.snapshot.failures => Err(Refusal::Breaks),
            None => Ok((served.len(), project, after)),
        }
    }
}
