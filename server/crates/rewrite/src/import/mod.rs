//! Writes the shortest code with which objects can be imported unchanged.
//!
//! It starts from the required arguments alone. Whatever a plan then wants to change is not a default, and is added.

mod object;
mod references;
mod writing;

use std::collections::{BTreeMap, HashMap};

use object::Object;
use serde::{Deserialize, Serialize};

use crate::{
    Complaint, Draft, Edited, Imported, Place, Plan, Reviser, Revision, Schemas, Sources, Unresolved, Verdict,
    eval::{Real, Scope, World},
    project::{Project, joined},
    search::{Search, Work},
    splice::print::is_identifier,
    value::Value,
};

const MOST_PLANS: usize = 8;
const UNREVEALED: &str = "The provider does not reveal this secret. Set its variable before you merge.";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Wanted {
    pub address: String,
    pub id: String,
}

/// The type in a resource's address, and its name if the address is of the plain form `type.name`.
pub fn split_address(address: &str) -> Option<(&str, Option<&str>)> {
    static ADDRESS: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
        let (name, key) = (r"[\pL_][\pL\pN_-]*", r#"(?:\[(?:\d+|"[^"\\$%\pC]*")\])?"#);
        regex::Regex::new(&format!(r"^(?:module\.{name}{key}\.)*({name})\.{name}{key}$"))
            .expect("it is a valid pattern")
    });
    let kind = ADDRESS.captures(address)?.get(1)?.as_str();
    let name = address.split_once('.').map(|(_, name)| name).filter(|name| is_identifier(name));
    (!["data", "module", "var", "local"].contains(&kind)).then_some((kind, name))
}

/// [`Import::first_draft`] gives its first verdict.
pub struct Import {
    sources: Sources,
    original: Project,
    /// Edits to resources that the code declares already.
    work: Work,
    schemas: Schemas,
    path: String,
    objects: Vec<Object>,
    refused: Vec<Unresolved>,
    /// The newest plan that succeeded.
    plan: Option<Plan>,
    refers_to_imports: bool,
    plans: usize,
    on_trial: Draft,
    best: Option<Revision>,
}

impl Import {
    pub fn new(sources: Sources, wanted: &[Wanted]) -> Self {
        let (original, real) = (Project::load(&sources), Real::new());
        let world = World::new(&original, &real);
        let (mut objects, mut refused) = (Vec::new(), Vec::new());
        for wanted in wanted {
            match (world.resource(&wanted.address).is_some(), split_address(&wanted.address)) {
                (is_declared @ true, Some((kind, _))) | (is_declared, Some((kind, Some(_)))) => {
                    objects.push(Object::new(wanted.clone(), kind, is_declared));
                }
                _ => refused.push(refusal(
                    wanted,
                    "Lockhouse writes new code only for an address like type.name. Declare it first, or add its key to for_each.",
                )),
            }
        }
        let stem = objects
            .first()
            .map_or(String::new(), |it| it.wanted.address.replace(|c: char| !c.is_ascii_alphanumeric(), "_"));
        let stem = stem.trim_end_matches('_').trim_end_matches("_override");
        let names = [format!("{stem}.tf")].into_iter().chain((2..).map(|n| format!("{stem}_{n}.tf")));
        let path = names.filter_map(|name| joined(&sources.root, &name)).find(|path| !sources.files.contains_key(path));
        let (work, path, (schemas, plan, on_trial, best)) =
            (Work::on(original.clone()), path.unwrap_or_default(), Default::default());
        Self {
            sources,
            original,
            work,
            schemas,
            path,
            objects,
            refused,
            plan,
            refers_to_imports: true,
            plans: 0,
            on_trial,
            best,
        }
    }

    /// The engine must see it before `init`, to install a provider that the code does not use yet.
    pub fn first_draft(&mut self) -> Draft {
        self.on_trial = self.draft();
        self.on_trial.clone()
    }

    pub fn learn(&mut self, schemas: Schemas) {
        self.schemas = schemas;
    }

    fn take_generated(&mut self, text: &str) {
        let sources =
            Sources { files: BTreeMap::from([("generated.tf".to_owned(), text.to_owned())]), ..Sources::default() };
        let (project, real) = (Project::load(&sources), Real::new());
        let world = World::new(&project, &real);
        for object in &mut self.objects {
            if let Some(found) = world.resource(&object.wanted.address) {
                let all = world.arguments(&found.block.body, &Scope::default(), &["provider"]);
                object.start_from(all, self.schemas.shape(&object.kind).unwrap_or_default());
            }
        }
    }

    fn drop_objects(&mut self, reason: impl Fn(&Object) -> Option<String>) {
        self.objects.retain(|object| {
            let refusal = reason(object).map(|reason| refusal(&object.wanted, &reason));
            self.refused.extend(refusal.clone());
            refusal.is_none()
        });
    }

    fn answer(&mut self, complaints: &[Complaint]) {
        if self.on_trial.generates {
            // An error that names no object stops them all, unless the draft shows that the engine got past it.
            let has_any = self.objects.iter().any(Object::has_draft);
            let own = |object: &Object| complaints.iter().find(|it| object.is_named_in(it));
            let is_any_named = self.objects.iter().any(|it| !it.has_draft() && own(it).is_some());
            return self.drop_objects(|object| match own(object) {
                _ if object.has_draft() => None,
                Some(complaint) => Some(complaint.text()),
                None if is_any_named => None,
                None if has_any && object.is_declared => None,
                None => complaints.iter().min_by_key(|it| it.address.is_some()).map(Complaint::text),
            });
        }
        if complaints.iter().any(|it| it.summary.starts_with("Cycle")) && std::mem::take(&mut self.refers_to_imports) {
            return;
        }
        let text = self.on_trial.files.get(&self.path).cloned().unwrap_or_default();
        let mut hopeless = HashMap::new();
        for object in &mut self.objects {
            let own: Vec<_> =
                complaints.iter().filter(|it| object.is_named_in(it) || object.holds(it, &self.path, &text)).collect();
            if !own.is_empty() && !object.repair(&own) {
                hopeless
                    .insert(object.wanted.address.clone(), format!("The provider refuses its code. {}", own[0].text()));
            }
        }
        self.drop_objects(|object| hopeless.get(&object.wanted.address).cloned());
    }

    fn adopt(&mut self, plan: Plan) {
        self.drop_objects(|object| {
            (!plan.imports.contains_key(&object.wanted.address))
                .then(|| "The state has an object at this address already.".to_owned())
        });
        self.drop_objects(|object| {
            (plan.is_secret)("", &object.wanted.id)
                .then(|| "Its id is a secret, and an import block would put that in the repository.".to_owned())
        });
        let is_whole = self.refused.iter().all(|it| !plan.imports.contains_key(&it.address));
        self.best = (is_whole && !self.on_trial.generates).then(|| self.revision(&plan)).or(self.best.take());
        let banned = HashMap::new();
        let mut search = Search::new(self.work.clone(), &plan, &banned);
        for object in &mut self.objects {
            let pending = plan.pending.iter().find(|it| it.address == object.wanted.address);
            match pending.filter(|_| object.is_declared) {
                Some(pending) => {
                    let shape = self.schemas.shape(&pending.kind).unwrap_or_default();
                    pending
                        .disagreements()
                        .iter()
                        .for_each(|it| search.want(pending, it, pending.real.field(&it.name), &shape));
                }
                None => object.complete(&plan.imports[&object.wanted.address], pending),
            }
        }
        self.work = search.finish();
        self.plan = Some(plan);
    }

    fn revision(&self, plan: &Plan) -> Revision {
        let (mut draft, mut unresolved) = (self.on_trial.clone(), Vec::new());
        let unseen: Vec<_> = draft.variables.extract_if(.., |it| it.value == writing::PLACEHOLDER).collect();
        let place = |object: &Object| Place::Line {
            file: self.path.clone(),
            line: object.lines(&draft.files[&self.path]).start,
        };
        for pending in &plan.pending {
            let object = self.objects.iter().find(|it| it.wanted.address == pending.address);
            let all: Vec<_> = pending.disagreements().into_iter().map(|it| (it.name, it.secret.is_some())).collect();
            for (attribute, is_secret) in if all.is_empty() { vec![Default::default()] } else { all } {
                let known = self.work.reasons.get(&(pending.address.clone(), attribute.clone()));
                let reason = known.map(String::as_str).unwrap_or(match object {
                    None => "It has nothing to do with the import: it has drifted, or its code is not applied yet.",
                    Some(_) if is_secret => UNREVEALED,
                    Some(_) => "The provider does not read it back on import, so the first apply sets it.",
                });
                unresolved.push(Unresolved {
                    address: pending.address.clone(),
                    attribute,
                    reason: reason.to_owned(),
                    place: object.map(place),
                });
            }
        }
        unresolved.extend(unseen.iter().filter(|_| plan.pending.is_empty()).map(|it| Unresolved {
            address: format!("var.{}", it.name),
            attribute: String::new(),
            reason: UNREVEALED.to_owned(),
            place: None,
        }));
        let edited = |it: &Object| Edited {
            address: it.wanted.address.clone(),
            attribute: String::new(),
            what: "is imported".to_owned(),
            place: place(it),
        };
        let imported = |it: &Object| {
            let [id, arn] = ["id", "arn"].map(|name| plan.imports[&it.wanted.address].field(name).to_text());
            Imported { address: it.wanted.address.clone(), id, arn }
        };
        Revision {
            edits: self.objects.iter().map(edited).chain(self.work.edits.iter().map(|(_, it)| it.clone())).collect(),
            imported: self.objects.iter().map(imported).collect(),
            is_verified: unresolved.is_empty(),
            proof: Some(self.plans - 1),
            unresolved,
            draft,
        }
    }
}

fn refusal(wanted: &Wanted, reason: &str) -> Unresolved {
    Unresolved { address: wanted.address.clone(), attribute: String::new(), reason: reason.to_owned(), place: None }
}

impl Reviser for Import {
    fn next(&mut self, verdict: Verdict) -> Option<Draft> {
        self.plans += 1;
        self.take_generated(&verdict.generated);
        match &verdict.plan {
            Ok(plan) => self.adopt(plan.clone()),
            Err(complaints) => self.answer(complaints),
        }
        let draft = self.draft();
        if self.objects.is_empty() {
            self.best = None;
        } else if draft != self.on_trial && self.plans < MOST_PLANS {
            self.on_trial = draft.clone();
            return Some(draft);
        } else if self.best.is_none() {
            let complaint = verdict.plan.err().and_then(|all| all.first().map(Complaint::text));
            self.drop_objects(|_| {
                Some(complaint.clone().unwrap_or_else(|| "The engine wrote no code for it.".to_owned()))
            });
        }
        None
    }

    fn finish(&self) -> Revision {
        let mut revision = self.best.clone().unwrap_or_default();
        let is_in_it = |it: &&Unresolved| revision.imported.iter().any(|imported| imported.address == it.address);
        let refused: Vec<_> = self.refused.iter().filter(|it| !is_in_it(it)).cloned().collect();
        revision.unresolved.extend(refused);
        revision
    }
}

/// Stands for a secret that no plan has shown yet.
const UNSEEN: Value = Value::Unknown(2);
