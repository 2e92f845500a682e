//! Starting a run: the ledger first, then the workspace's settings and variables, then the code.

use lockhouse_api::{
    runs::NewRun,
    sandboxes::Upload,
    workspaces::{Workspace, WorkspaceSettings},
};

use crate::{
    code,
    key::{Goal, RunKey},
    pass::Pass,
    resource::RUN,
    spec::Spec,
    status::Started,
    trouble::Result,
    variables::{Valued, frozen},
};

impl Pass<'_> {
    pub async fn start_apply(&mut self, workspace: &Workspace, number: u64) -> Result<()> {
        let spec = self.resource.spec.clone();
        let values = self.values(&spec).await?;
        let key = self.key(number, Goal::Apply, self.fingerprint_of(&values).await?);
        let started = Started { key: key.clone(), spec: frozen(&spec, &values) };
        started.spec.check_size()?;
        self.resource.status.ledger.started = Some(started);
        self.prepare(workspace, &spec, &values).await?;
        self.start(workspace, Goal::Apply, key, Some(&spec)).await
    }

    /// Destroys with what was last applied: a later spec may be broken, or may point at another account, where a
    /// destroy would find nothing. Only an edit made after the deletion is taken to be meant for the destroy.
    pub async fn start_destroy(&mut self, workspace: &Workspace, number: u64) -> Result<()> {
        let (present, ledger) = (&self.resource.spec, &self.resource.status.ledger);
        let chosen = match ledger.at_deletion == Some(present.digest_with_sources()) {
            true => ledger.applied.clone(),
            false => Some(present.check().map(|()| present.clone())?),
        };
        // An output that cannot be worked out must not stop a destroy.
        let chosen = chosen.map(|spec| Spec { outputs: Vec::new(), ..spec });
        if let Some(spec) = &chosen {
            let values = self.values_still_there(spec).await;
            self.prepare(workspace, spec, &values).await?;
        }
        self.start(workspace, Goal::Destroy, self.key(number, Goal::Destroy, String::new()), chosen.as_ref()).await
    }

    fn key(&self, number: u64, goal: Goal, values: String) -> String {
        let spec = self.resource.spec.digest(self.resource.annotation(RUN));
        RunKey { number, goal, spec, values }.text(&self.resource.uid)
    }

    async fn prepare(&mut self, workspace: &Workspace, spec: &Spec, values: &[Valued]) -> Result<()> {
        let ledger = &mut self.resource.status.ledger;
        let present = workspace.engine.clone().zip(workspace.engine_version.clone()).map(<[String; 2]>::from);
        let wanted = match spec.exact_terraform_version() {
            Some(version) => {
                ledger.engine_before = ledger.engine_before.take().or_else(|| present.clone());
                Some(["terraform".to_owned(), version.to_owned()])
            }
            None => ledger.engine_before.clone(),
        };
        for variable in &spec.variables {
            ledger.variables.entry(variable.id()).or_default();
        }
        self.resource.save().await?;

        let (engine, engine_version) = wanted.filter(|it| Some(it) != present.as_ref()).map(Into::into).unzip();
        let environment = Some(spec.environment.clone()).filter(|it| !it.is_empty() && *it != workspace.environment);
        if engine.is_some() || environment.is_some() {
            let settings = WorkspaceSettings { engine, engine_version, environment, ..Default::default() };
            self.client.update_workspace(&workspace.name, &settings).await?;
        }
        if spec.exact_terraform_version().is_none() {
            self.resource.status.ledger.engine_before = None;
        }
        self.remove_variables(workspace, spec).await?;
        self.write_variables(workspace, values).await
    }

    /// Without a spec, the server takes the code that it last applied.
    async fn start(&mut self, workspace: &Workspace, goal: Goal, key: String, spec: Option<&Spec>) -> Result<()> {
        self.resource.save().await?;
        // Where a service has turned the destroy code off, confirming in advance would destroy unasked.
        let auto_confirm = self.client.service(&workspace.service).await?.runs.destroy_code;
        let (mode, deed) = if goal == Goal::Apply { ("normal", "apply") } else { ("destroy", "destroy") };
        let message = format!("To {deed} the Kubernetes resource {}/{}", self.resource.namespace, self.resource.name);
        let run = NewRun { mode: Some(mode.to_owned()), message, auto_confirm, key: Some(key), ..NewRun::default() };
        let started = match spec.map(|spec| code::archive(&code::generate(spec))) {
            Some(archive) => self.client.upload(&workspace.name, &Upload { run, archive }).await?,
            None => self.client.create_run(&workspace.name, &run).await?,
        };
        self.announce("RunStarted", format!("Started run {} to {deed} {}.", started.run.id, workspace.name)).await;
        Ok(())
    }
}
