//! Plans one draft of the code after another, until the rewriting engine has its proof.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use lockhouse_domain::{Secret, text::quoted};
use lockhouse_rewrite::{
    Choice, Draft, Fix, Import, Reviser, Schemas, Settled, Sources, Verdict, Wanted, split_address,
};

use super::{
    Session,
    driver::Driver,
    plan::{Document, HAS_CHANGES, PLAN},
};
use crate::{
    Failure, Proposed, Stopped, blocking, class,
    documents::drift,
    folder::{Tree, sources},
    mask::Masker,
    module::{hcl_escaped, with_deep_stack},
    output::Step,
};

const GENERATED: &str = "lockhouse_generated.tf";
const DRAFT_VARIABLES: &str = "draft.tfvars";
const DRAFT_PLAN: &str = "draft.plan";

/// The rewriting engine recurses as deep as the code nests.
pub(super) async fn deep<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, Failure> {
    blocking(|| {
        with_deep_stack(|| Some(work())).ok_or_else(|| Failure::internal("analyse the code", "the analysis failed"))
    })
    .await
}

pub(super) async fn read_sources(session: &Session<'_>, directory: &Path) -> Result<Sources, Failure> {
    let (tree, directory, job) = (session.folder.tree(), directory.to_owned(), session.job.clone());
    blocking(move || Ok(sources::read(&tree, &directory, &job))).await
}

pub(super) async fn read_schemas(session: &mut Session<'_>, driver: &Driver) -> Result<Schemas, Stopped> {
    let json = driver.document(session, &["providers", "schema", "-json", "-no-color"]).await?;
    let parse = move || {
        Schemas::parse(&json).ok_or_else(|| Failure::internal("read the providers' schemas", "unexpected JSON"))
    };
    Ok(blocking(parse).await?)
}

pub(super) struct Rounds<'a> {
    driver: &'a Driver,
    directory: PathBuf,
    sources: Sources,
    settled: Settled,
    /// The files of the draft that is in the tree.
    written: Vec<String>,
    /// The plan of each verdict, where it succeeded.
    plans: Vec<Option<Document>>,
}

impl<'a> Rounds<'a> {
    pub async fn open(
        session: &Session<'_>,
        driver: &'a Driver,
        directory: &Path,
        settled: &Settled,
    ) -> Result<Self, Failure> {
        let (sources, (written, plans)) = (read_sources(session, directory).await?, Default::default());
        Ok(Self { driver, directory: directory.to_owned(), sources, settled: settled.clone(), written, plans })
    }

    /// `first` is the plan of the code as it is.
    pub async fn fix(
        mut self,
        session: &mut Session<'_>,
        first: Document,
        choices: &[Choice],
    ) -> Result<(Option<Document>, Proposed), Stopped> {
        let schemas = if first.has_changes { read_schemas(session, self.driver).await? } else { Schemas::default() };
        let (sources, choices) = (self.sources.clone(), choices.to_vec());
        let fix = deep(|| Fix::new(sources, schemas, choices)).await?;
        let verdict = Verdict { plan: Ok(self.keep(session, first).await?), generated: String::new() };
        self.run(session, fix, verdict).await
    }

    pub async fn import(
        mut self,
        session: &mut Session<'_>,
        wanted: &[Wanted],
    ) -> Result<(Option<Document>, Proposed), Stopped> {
        let (sources, all) = (self.sources.clone(), wanted.to_vec());
        let (mut import, draft) = deep(move || {
            let mut import = Import::new(sources, &all);
            let draft = import.first_draft();
            (import, draft)
        })
        .await?;
        let mut kinds = wanted.iter().filter_map(|it| Some(split_address(&it.address)?.0));
        let mut schemas = read_schemas(session, self.driver).await?;
        let is_unknown = |schemas: &Schemas, kind: &str| schemas.types().all(|known| known != kind);
        if kinds.clone().any(|kind| is_unknown(&schemas, kind)) {
            // The code may not use that provider yet.
            self.write(session, &draft).await?;
            self.driver.init(session, &[]).await?;
            schemas = read_schemas(session, self.driver).await?;
        }
        if let Some(kind) = kinds.find(|kind| is_unknown(&schemas, kind)) {
            return Err(unknown_type(kind, &schemas).into());
        }
        import.learn(schemas);
        let verdict = self.try_draft(session, &draft).await?;
        self.run(session, import, verdict).await
    }

    async fn run(
        mut self,
        session: &mut Session<'_>,
        mut reviser: impl Reviser + 'static,
        mut verdict: Verdict,
    ) -> Result<(Option<Document>, Proposed), Stopped> {
        loop {
            let draft;
            (draft, reviser) = deep(move || (reviser.next(verdict), reviser)).await?;
            let Some(draft) = draft else { break };
            verdict = self.try_draft(session, &draft).await?;
        }
        let mut revision = deep(move || reviser.finish()).await?;
        let masker = &session.log.masker;
        for it in &mut revision.unresolved {
            (it.address, it.reason) = (masker.mask_address(&it.address), masker.mask(&it.reason).into_owned());
        }
        revision.edits.iter_mut().for_each(|it| it.address = masker.mask_address(&it.address));
        let proof = revision.proof.and_then(|number| self.plans.get_mut(number)?.take());
        let diffs = diffs(&self.sources.files, &revision.draft, masker);
        Ok((proof, Proposed { revision, diffs, migration: None }))
    }

    async fn keep(
        &mut self,
        session: &mut Session<'_>,
        document: Document,
    ) -> Result<lockhouse_rewrite::Plan, Failure> {
        let (secrets, settled) = (session.secrets.clone(), self.settled.clone());
        let (document, read) = deep(move || {
            let read = drift::read(&document.json, &secrets, &settled);
            (document, read)
        })
        .await?;
        let (plan, marked) = read?;
        session.add_secrets(marked).await?;
        self.plans.push(Some(document));
        Ok(plan)
    }

    async fn try_draft(&mut self, session: &mut Session<'_>, draft: &Draft) -> Result<Verdict, Stopped> {
        let what =
            if draft.generates { "Asking the providers about the objects" } else { "Planning a draft of the code" };
        session.log.write(&format!("\n{what}. An error in this step only guides the next.")).await;
        self.write(session, draft).await?;
        let (tree, out) = (session.folder.tree(), session.folder.out());
        let [variables, plan_file] =
            [DRAFT_VARIABLES, DRAFT_PLAN].map(|name| out.root().join(name).to_string_lossy().into_owned());
        let mut options = vec![format!("-out={plan_file}"), format!("-var-file={variables}")];
        options.extend(draft.generates.then(|| format!("-generate-config-out={GENERATED}")));
        let args: Vec<&str> = PLAN.into_iter().chain(options.iter().map(String::as_str)).collect();
        let ended = self.driver.stream(session, Step::Plan, &args).await?;

        let generated = tree.read(&self.directory.join(GENERATED), 16 << 20).unwrap_or_default();
        tree.remove(&self.directory, GENERATED)
            .map_err(|cause| Failure::internal("remove the engine's draft", cause))?;
        let (generated, complaints) =
            (String::from_utf8_lossy(&generated).into_owned(), ended.complaints(session, &self.sources.root));
        let exit = match ended.into_result(session, &[0, HAS_CHANGES]) {
            Err(Stopped::Failed(failure)) if !complaints.is_empty() && !is_beyond_code(&failure) => {
                self.plans.push(None);
                return Ok(Verdict { plan: Err(complaints), generated });
            }
            exit => exit?,
        };
        let json = self.driver.document(session, &["show", "-json", "-no-color", &plan_file]).await?;
        let document = Document { json, has_changes: exit.status.code() == Some(HAS_CHANGES) };
        Ok(Verdict { plan: Ok(self.keep(session, document).await?), generated })
    }

    async fn write(&mut self, session: &mut Session<'_>, draft: &Draft) -> Result<(), Failure> {
        let secrets = draft.variables.iter().filter(|it| it.is_sensitive);
        session.add_secrets(secrets.map(|it| Secret::new(&it.value))).await?;
        let earlier = std::mem::replace(&mut self.written, draft.files.keys().cloned().collect());
        let restored = earlier.iter().filter_map(|path| self.sources.files.get_key_value(path));
        let (tree, out) = (session.folder.tree(), session.folder.out());
        let line = |it: &lockhouse_rewrite::HeldVariable| match it.is_hcl {
            true => format!("{} = {}\n", it.name, it.value),
            false => format!("{} = \"{}\"\n", it.name, hcl_escaped(&it.value)),
        };
        let variables: String = draft.variables.iter().map(line).collect();
        (restored.chain(&draft.files).try_for_each(|(path, text)| put(&tree, path, text)))
            .and_then(|()| put(&out, DRAFT_VARIABLES, &variables))
            .map_err(|cause| Failure::internal("write a draft of the code", cause))
    }
}

pub(super) fn put(tree: &Tree, path: &str, text: &str) -> std::io::Result<()> {
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    tree.create(Path::new(folder), name, text.as_bytes())
}

/// No other draft would fare better.
pub(super) fn is_beyond_code(failure: &Failure) -> bool {
    [class::TIMEOUT, class::CREDENTIALS, class::NETWORK, class::RATE_LIMIT, class::MISSING_VARIABLE, class::INTERNAL]
        .contains(&&*failure.class)
}

fn unknown_type(kind: &str, schemas: &Schemas) -> Failure {
    let near = similar::get_close_matches(kind, &schemas.types().collect::<Vec<_>>(), 3, 0.7).join(", ");
    let next_step = match near.is_empty() {
        true => "Check its spelling, and that required_providers in the code names its provider.".to_owned(),
        false => format!("These are spelled much like it: {near}."),
    };
    Failure::new(
        class::CONFIGURATION,
        format!("No provider of this workspace has the resource type {}.", quoted(kind)),
        next_step,
    )
}

/// Unified diffs for people, by path.
pub(super) fn diffs(before: &BTreeMap<String, String>, draft: &Draft, masker: &Masker) -> BTreeMap<String, String> {
    let diff = |(path, new): (&String, &String)| {
        let (old, new) =
            (before.get(path).map_or(String::new(), |it| it.replace("\r\n", "\n")), new.replace("\r\n", "\n"));
        let text = similar::TextDiff::from_lines(&old, &new).unified_diff().missing_newline_hint(false).to_string();
        (path.clone(), masker.mask(&text).into_owned())
    };
    draft.files.iter().map(diff).collect()
}
