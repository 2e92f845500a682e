//! From a repository to a saved plan.

use lockhouse_domain::{EngineKind, Secret, text::quoted};

use super::{
    Session,
    cli_config::OWN_HOST,
    driver::{Backend, Driver},
    revise::{Rounds, deep, read_schemas, read_sources},
};
use crate::{
    Code, Failure, ForeignBackend, PlanJob, PlanMode, Planned, StateDocument, Stopped, Task, blocking, class,
    clean_directory,
    documents::{drift, read_plan},
    folder::{
        bundle::{self, Manifest, PLAN_FILE},
        upload,
    },
    git,
    mask::Masker,
    module::{self, RootModule},
    output::Step,
    rewrite::{Sources, findings},
};

pub(super) const PLAN: [&str; 5] = ["plan", "-json", "-input=false", "-lock=false", "-detailed-exitcode"];
/// With `-detailed-exitcode`.
pub(super) const HAS_CHANGES: i32 = 2;

/// The output of `show -json`.
pub(super) struct Document {
    pub json: Vec<u8>,
    pub has_changes: bool,
}

pub(super) async fn run(session: &mut Session<'_>, request: &PlanJob) -> Result<Planned, Stopped> {
    let code = fetch(session, request).await?;
    if let Task::Upgrade(upgrade) = &request.task {
        return super::upgrade::run(session, request, upgrade).await;
    }
    let given = session.secrets.len();
    let module = prepare(session, request).await?;
    let directory = module.directory.clone();
    let gateway = session.job.gateway.clone();
    let has_cloud_block = module.names_lockhouse(&gateway) && session.job.engine.knows_cloud_block();
    let mut driver = match &request.task {
        Task::PlanOn(copy) => {
            session.log.write("This is the plan of an upgrade: with the new engine, on a copy of the state.").await;
            super::upgrade::put_copy(session, copy.clone(), None).await?;
            super::upgrade::drive_on_copy(session, module).await?
        }
        _ if has_cloud_block => {
            blocking(move || module.use_cloud_block(OWN_HOST, &gateway)).await?;
            Driver::new(session, &directory, Backend::Cloud).await?
        }
        _ => {
            blocking(move || module.use_http_backend()).await?;
            Driver::new(session, &directory, Backend::Lockhouse).await?
        }
    };
    driver.hides_outline = request.show_plan;
    driver.init(session, &[]).await?;

    let (document, proposed) = match &request.task {
        Task::Plan | Task::Check | Task::PlanOn(_) | Task::Upgrade(_) => {
            (Some(plan(session, &driver, request).await?), None)
        }
        Task::ListTypes => {
            let types = read_schemas(session, &driver).await?.types().map(str::to_owned).collect();
            return Ok(Planned { types, ..Planned::default() });
        }
        Task::Fix(choices) => {
            let rounds = Rounds::open(session, &driver, &directory, &request.settled).await?;
            let first = plan(session, &driver, request).await?;
            rounds.fix(session, first, choices).await.map(|(proof, proposed)| (proof, Some(proposed)))?
        }
        Task::Import(wanted) => {
            let rounds = Rounds::open(session, &driver, &directory, &request.settled).await?;
            rounds.import(session, wanted).await.map(|(proof, proposed)| (proof, Some(proposed)))?
        }
    };
    let Some(Document { json, has_changes }) = document else { return Ok(Planned { proposed, ..Planned::default() }) };

    let learned: Vec<String> = session.secrets[given..].iter().map(|it| it.expose().to_owned()).collect();
    let is_check = request.task == Task::Check;
    let sources = if is_check && has_changes { read_sources(session, &directory).await? } else { Sources::default() };
    let (tree, out, known) = (session.folder.tree(), session.folder.out(), session.secrets.clone());
    let (keep_bundle, settled, is_normal) =
        (request.keep_bundle, request.settled.clone(), request.mode == PlanMode::Normal);
    let planned = deep(move || {
        let (summary, mut secrets) = read_plan(&json, &known, has_changes)?;
        let marked: Vec<_> = secrets.iter().map(Secret::new).collect();
        secrets.extend(learned);
        let mut planned = Planned { summary, code, proposed, ..Planned::default() };
        if is_normal && (is_check || !planned.summary.drift.is_empty() || !settled.is_empty()) {
            let (plan, marked) = drift::read(&json, &known, &settled)?;
            let masker = Masker::new(known.iter().chain(&marked).map(Secret::expose));
            planned.findings = findings(&plan, &sources);
            planned.findings.iter_mut().for_each(|it| it.address = masker.mask_address(&it.address));
            (planned.summary.undoes, planned.settled) = (drift::undone(&planned.findings), Some(plan.settled));
        }
        if keep_bundle {
            planned.bundle = bundle::pack(&tree, &out, &Manifest { directory, secrets, has_cloud_block })?;
        }
        Ok::<_, Failure>((Planned { json, ..planned }, marked))
    });
    let (planned, marked) = planned.await??;
    if request.show_plan {
        // The engine prints a copy of a sensitive value wherever a provider has left it unmarked.
        session.add_secrets(marked).await?;
        driver.print(session, &["show", "-no-color", &plan_file(session)]).await?;
    }
    Ok(planned)
}

fn plan_file(session: &Session<'_>) -> String {
    session.folder.out().root().join(PLAN_FILE).to_string_lossy().into_owned()
}

async fn plan(session: &mut Session<'_>, driver: &Driver, request: &PlanJob) -> Result<Document, Stopped> {
    let plan_file = plan_file(session);
    let options = options(request, &plan_file);
    let args: Vec<&str> = PLAN.into_iter().chain(options.iter().map(String::as_str)).collect();
    let exit = driver.stream(session, Step::Plan, &args).await?.into_result(session, &[0, HAS_CHANGES])?;
    let json = driver.document(session, &["show", "-json", "-no-color", &plan_file]).await?;
    Ok(Document { json, has_changes: exit.status.code() == Some(HAS_CHANGES) })
}

fn options(request: &PlanJob, plan_file: &str) -> Vec<String> {
    let mut options = vec![format!("-out={plan_file}")];
    match request.mode {
        PlanMode::Normal => {}
        PlanMode::Destroy => options.push("-destroy".to_owned()),
        PlanMode::RefreshOnly => options.push("-refresh-only".to_owned()),
    }
    options.extend(request.skip_refresh.then(|| "-refresh=false".to_owned()));
    options.extend(request.targets.iter().map(|address| format!("-target={address}")));
    options.extend(request.replace.iter().map(|address| format!("-replace={address}")));
    options
}

/// Fills the run's tree. Returns an archive of it, if one is wanted.
async fn fetch(session: &mut Session<'_>, request: &PlanJob) -> Result<Option<Vec<u8>>, Stopped> {
    let tree = session.folder.tree();
    let pin = match &request.code {
        Code::Branch => None,
        Code::Pinned(pin) => Some(pin),
        Code::Archive(archive) => {
            let archive = archive.clone();
            session.log.write("Using the code that is stored with this run.\n").await;
            return Ok(blocking(move || upload::unpack(&archive, &tree).map(|()| None)).await?);
        }
    };
    let commit = git::check_out(session, &request.source, pin).await?;
    session.reporter.checked_out(&commit).await;
    let keep_code = request.keep_code;
    Ok(blocking(move || keep_code.then(|| upload::pack_tree(&tree)).transpose()).await?)
}

pub(super) async fn root_module(session: &Session<'_>) -> Result<RootModule, Failure> {
    let directory = clean_directory(&session.job.directory)
        .map_err(|error| Failure::new(class::MISSING_FOLDER, error.message, error.hint.unwrap_or_default()))?;
    let (tree, is_tofu) = (session.folder.tree(), session.job.engine.kind == EngineKind::Tofu);
    blocking(move || RootModule::read(&tree, &directory, is_tofu)).await
}

/// Gives the code its variables, and deals with the state that it may keep elsewhere.
pub(super) async fn prepare(session: &mut Session<'_>, request: &PlanJob) -> Result<RootModule, Stopped> {
    let (module, job) = (root_module(session).await?, session.job.clone());
    let (module, undeclared, foreign) = blocking(move || {
        let undeclared = module.set_variables(&job.variables)?;
        let foreign = module.foreign_backend(&job.backend.address).filter(|_| !module.names_lockhouse(&job.gateway));
        Ok((module, undeclared, foreign))
    })
    .await?;
    for key in undeclared {
        session.log.write(&format!("The code declares no variable {}, so its value is not used.", quoted(&key))).await;
    }
    session.log.flush().await;
    let inputs = session.reporter.inputs(module.files()).await?;
    if !inputs.is_empty() {
        session.add_secrets(inputs.iter().flat_map(|input| input.secrets.clone()).collect::<Vec<_>>()).await?;
        let module = module.clone();
        blocking(move || module.set_inputs(inputs)).await?;
    }
    let Some(foreign) = foreign else { return Ok(module) };
    let place = foreign.describe();
    match request.foreign_backend {
        ForeignBackend::Ignore => session.log.write(&format!("Using the state in Lockhouse, not {place}.")).await,
        ForeignBackend::TakeOver => take_over(session, &module, &foreign).await?,
        ForeignBackend::Refuse => {
            return Err(Stopped::Failed(Failure::new(
                class::FOREIGN_BACKEND,
                format!("The code keeps its state in {place}, and Lockhouse holds none for this workspace."),
                "Take that state over first. Without it, a plan would create everything again.",
            )));
        }
    }
    Ok(module)
}

async fn take_over(session: &mut Session<'_>, module: &RootModule, foreign: &module::Backend) -> Result<(), Stopped> {
    let place = foreign.describe();
    session.log.write(&format!("Reading the state in {place}.")).await;
    if foreign.kind != "local" {
        let module = module.clone();
        blocking(move || module.remove_local_state()).await?;
    }
    let driver = Driver::new(session, &module.directory, Backend::Foreign).await?;
    let pulled = async {
        driver.init(session, &[]).await?;
        driver.document(session, &["state", "pull", "-no-color"]).await
    };
    let state = pulled.await.map_err(|stopped| match stopped {
        Stopped::Failed(failure)
            if ![class::SYNTAX, class::PROVIDER_INSTALL, class::LOCK_FILE, class::ENGINE, class::TIMEOUT]
                .contains(&&*failure.class) =>
        {
            Stopped::Failed(Failure::new(
                class::FOREIGN_BACKEND,
                format!("The state in {place} could not be read. {}", failure.message),
                "Give the workspace that backend's credentials as environment variables and try again, or pull the \
                 state yourself and push it to Lockhouse.",
            ))
        }
        other => other,
    })?;

    let (state, document) = blocking(move || {
        let document = StateDocument::parse(&state, &[]);
        Ok((state, document))
    })
    .await?;
    let Some(document) = document.ok().filter(|document| !document.is_empty()) else {
        return Err(Stopped::Failed(Failure::new(
            class::FOREIGN_BACKEND,
            format!("There is no state to take over in {place}."),
            "If nothing has been created yet, start with an empty state. Otherwise check the backend's settings, or \
             push the state to Lockhouse yourself.",
        )));
    };
    let secrets: Vec<Secret> = document.secrets();
    session.add_secrets(secrets).await?;
    session.reporter.found_state(state).await?;
    session.log.write("Lockhouse now holds that state. Do not apply against the old copy any more.").await;
    Ok(())
}
