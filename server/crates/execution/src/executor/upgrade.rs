//! Has the new engine plan rewritten code on a copy of the state, until it has no objection that an edit can answer.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use lockhouse_domain::{EngineKind, Secret};
use lockhouse_rewrite::{Complaint, Goal, LOCK_FILE, Unresolved, Upgrade, Version};

use super::{
    Session,
    driver::{Backend, Driver, Ended},
    plan::{Document, HAS_CHANGES, PLAN, prepare, root_module},
    revise::{deep, diffs, is_beyond_code, put, read_sources},
};
use crate::{
    ChangeAction, Failure, Migration, PlanJob, PlanSummary, Planned, Proposed, Release, StateCopy, Stopped, UpgradeJob,
    blocking,
    documents::{migration, read_plan},
    folder::bundle::PLAN_FILE,
    module::RootModule,
    output::Step,
};

const MOST_DRAFTS: usize = 10;
const LARGEST_LOCK_FILE: u64 = 4 << 20;
const COPIES: &str = "copies";
const STATE_COPY: &str = "terraform.tfstate";

type Attempt<T> = Result<T, Vec<Complaint>>;

/// The code is parsed at nearly every step, which takes a deep stack.
async fn with<T: Send + 'static>(
    mut upgrade: Upgrade,
    step: impl FnOnce(&mut Upgrade) -> T + Send + 'static,
) -> Result<(T, Upgrade), Failure> {
    deep(move || (step(&mut upgrade), upgrade)).await
}

pub(super) async fn run(session: &mut Session<'_>, request: &PlanJob, job: &UpgradeJob) -> Result<Planned, Stopped> {
    let directory = root_module(session).await?.directory;
    let sources = read_sources(session, &directory).await?;
    let (state, before) = (job.state.bytes.clone(), sources.files.clone());
    let in_state = blocking(move || state.map_or(Ok(Vec::new()), |it| migration::providers_in(&it)).map_err(bad_state));
    let in_state = in_state.await?;
    let (draft, mut upgrade) = with(Upgrade::new(sources, goal(session, job, &in_state)), |it| it.draft()).await?;
    // How a variable's value is read depends on its type, which may only now be one.
    write(session, &draft)?;
    let module = prepare(session, request).await?;
    let prover = Prover { driver: drive_on_copy(session, module).await?, directory: &directory, job };

    let mut drafts = 1;
    let outcome = loop {
        let (engine, outcome, has_learned);
        engine = Release::from(&session.job.engine);
        session.log.write(&format!("\nTrying draft {drafts} with {engine}, on a copy of the state.")).await;
        (outcome, upgrade) = prover.attempt(session, upgrade).await?;
        let Some(complaints) = outcome.as_ref().err().filter(|_| drafts < MOST_DRAFTS).cloned() else { break outcome };
        (has_learned, upgrade) = with(upgrade, move |it| it.learn(&complaints)).await?;
        if !has_learned {
            break outcome;
        }
        drafts += 1;
    };
    conclude(session, upgrade, outcome, &before).await
}

pub(super) async fn drive_on_copy(session: &Session<'_>, module: RootModule) -> Result<Driver, Failure> {
    let backend = if module.names_lockhouse(&session.job.gateway) { Backend::NamedCopy } else { Backend::Copy };
    let (directory, out, copy) = (module.directory.clone(), session.folder.out(), copy_folder(session));
    blocking(move || {
        let copy = out.root().join(copy);
        // The engine knows a workspace by its folder, even one that has no state.
        std::fs::create_dir_all(&copy).map_err(|cause| Failure::internal("copy the state", cause))?;
        module.use_state_file(&copy.join(STATE_COPY), &out.root().join(COPIES))
    })
    .await?;
    Driver::new(session, &directory, backend).await
}

fn copy_folder(session: &Session<'_>) -> PathBuf {
    Path::new(COPIES).join(&session.job.gateway.workspace)
}

pub(super) async fn put_copy(
    session: &Session<'_>,
    state: StateCopy,
    migration: Option<Migration>,
) -> Result<(), Failure> {
    let (out, Some(mut state)) = (session.folder.out(), state.bytes) else { return Ok(()) };
    let path = copy_folder(session);
    blocking(move || {
        if let Some(migration) = migration {
            state = migration.apply(&state).map_err(bad_state)?;
        }
        out.create(&path, STATE_COPY, &state).map_err(|cause| Failure::internal("copy the state", cause))
    })
    .await
}

fn goal(session: &Session<'_>, job: &UpgradeJob, in_state: &[String]) -> Goal {
    let [from, to] = [&job.from, &session.job.engine.version].map(|it| Version::parse(it).unwrap_or_default());
    // The old engine stays allowed if it can run here: for a rollback, and for other workspaces with this code.
    let still_runs = Release { kind: EngineKind::Terraform, version: job.from.clone() }.can_run();
    let oldest_allowed = if still_runs { from.min(to) } else { Version(to.0, to.1, 0) };
    Goal { from, to, oldest_allowed, in_state: in_state.to_vec() }
}

fn bad_state(error: lockhouse_domain::Error) -> Failure {
    Failure::internal("copy the state", error)
}

fn write(session: &Session<'_>, files: &BTreeMap<String, String>) -> Result<(), Failure> {
    let written = files.iter().try_for_each(|(path, text)| put(&session.folder.tree(), path, text));
    written.map_err(|cause| Failure::internal("write a draft of the code", cause))
}

struct Prover<'a> {
    driver: Driver,
    directory: &'a Path,
    job: &'a UpgradeJob,
}

impl Prover<'_> {
    async fn attempt(
        &self,
        session: &mut Session<'_>,
        mut upgrade: Upgrade,
    ) -> Result<(Attempt<(Document, Migration)>, Upgrade), Stopped> {
        let (tree, mut stands) = (session.folder.tree(), false);
        while !stands {
            let (draft, lock);
            ((draft, lock), upgrade) = with(upgrade, |it| (it.draft(), it.lock_file())).await?;
            write(session, &draft)?;
            lock.map_or_else(
                || tree.remove(self.directory, LOCK_FILE),
                |it| tree.create(self.directory, LOCK_FILE, it.as_bytes()),
            )
            .map_err(|cause| Failure::internal("write the lock file", cause))?;
            // Without a state, the lock file comes to list just what the code needs, by the new engine's addresses.
            let ended = self.driver.try_init(session, &["-backend=false"]).await?;
            if let Err(complaints) = self.judge(session, ended)? {
                return Ok((Err(complaints), upgrade));
            }
            let lock = tree.read(&self.directory.join(LOCK_FILE), LARGEST_LOCK_FILE).unwrap_or_default();
            (stands, upgrade) =
                with(upgrade, move |it| it.accept_lock_file(String::from_utf8_lossy(&lock).into())).await?;
        }
        let ((providers, sensitive_outputs), upgrade) =
            with(upgrade, |it| (it.providers(), it.sensitive_outputs())).await?;
        let migration = Migration { engine_version: session.job.engine.version.clone(), providers, sensitive_outputs };
        let planned = self.plan(session, migration.clone()).await?;
        Ok((planned.map(|document| (document, migration)), upgrade))
    }

    async fn plan(&self, session: &mut Session<'_>, migration: Migration) -> Result<Attempt<Document>, Stopped> {
        let plan_file = session.folder.out().root().join(PLAN_FILE).to_string_lossy().into_owned();
        put_copy(session, self.job.state.clone(), Some(migration)).await?;
        let ended = self.driver.try_init(session, &[]).await?;
        if let Err(complaints) = self.judge(session, ended)? {
            return Ok(Err(complaints));
        }
        let out = format!("-out={plan_file}");
        let ended = self.driver.stream(session, Step::Plan, &[&PLAN[..], &[&out]].concat()).await?;
        let has_changes = match self.judge(session, ended)? {
            Ok(code) => code == Some(HAS_CHANGES),
            Err(complaints) => return Ok(Err(complaints)),
        };
        let json = self.driver.document(session, &["show", "-json", "-no-color", &plan_file]).await?;
        Ok(Ok(Document { json, has_changes }))
    }

    /// The exit code, or what the engine has against the code. Any other trouble ends the run.
    fn judge(&self, session: &Session<'_>, ended: Ended) -> Result<Attempt<Option<i32>>, Stopped> {
        let complaints = ended.complaints(session, &self.directory.to_string_lossy());
        let good: &[i32] = if complaints.is_empty() { &[0, HAS_CHANGES] } else { &[0] };
        match ended.into_result(session, good) {
            Err(Stopped::Failed(failure)) if !complaints.is_empty() && !is_beyond_code(&failure) => Ok(Err(complaints)),
            exit => Ok(Ok(exit?.status.code())),
        }
    }
}

async fn conclude(
    session: &mut Session<'_>,
    upgrade: Upgrade,
    outcome: Attempt<(Document, Migration)>,
    before: &BTreeMap<String, String>,
) -> Result<Planned, Stopped> {
    let (mut planned, complaints, migration) = match outcome {
        Ok((Document { json, has_changes }, migration)) => {
            let known = session.secrets.clone();
            let (read, json) = deep(move || (read_plan(&json, &known, has_changes), json)).await?;
            let (summary, secrets) = read?;
            session.add_secrets(secrets.into_iter().map(Secret::new)).await?;
            (Planned { summary, json, ..Planned::default() }, Vec::new(), Some(migration))
        }
        Err(complaints) => (Planned::default(), complaints, None),
    };
    let changes = changes_in(&planned.summary);
    let (mut revision, _) = with(upgrade, move |it| it.finish(&complaints, changes)).await?;
    let masker = &session.log.masker;
    revision.unresolved.iter_mut().for_each(|it| it.address = masker.mask_address(&it.address));
    planned.proposed = Some(Proposed { diffs: diffs(before, &revision.draft, masker), revision, migration });
    Ok(planned)
}

fn changes_in(summary: &PlanSummary) -> Vec<Unresolved> {
    let mut found = Vec::new();
    for change in &summary.resources {
        if matches!(
            change.action,
            ChangeAction::Read | ChangeAction::Move | ChangeAction::Import | ChangeAction::Forget
        ) {
            continue;
        }
        let is_cause =
            |it: &&crate::AttributeChange| it.forces_replacement || it.changed && change.action == ChangeAction::Update;
        found.push(Unresolved {
            address: change.address.clone(),
            attribute: change.attributes.iter().find(is_cause).map(|it| it.path.clone()).unwrap_or_default(),
            reason: format!(
                "The plan would {} it. Make the code match the state, or apply that change first",
                change.action
            ),
            place: None,
        });
    }
    found
}
