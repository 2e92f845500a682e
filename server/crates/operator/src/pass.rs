//! One look at one resource, and the steps that follow from it.

use std::time::Duration;

use lockhouse_api::{
    Client,
    runs::{Confirmation, RunComment},
    workspaces::{ManagedBy, NewWorkspace, Workspace, WorkspaceSettings},
};

use crate::{
    controller::Operator,
    decision::{Rest, Standing, Step, Wish, decide},
    key::Goal,
    observe::{Observed, observe},
    report::{Report, Tone},
    resource::{ABANDON, RUN, Resource},
    status::{Ledger, Status},
    trouble::{Result, Trouble},
};

const WHILE_RUNNING: Duration = Duration::from_millis(500);
const WHILE_WAITING: Duration = Duration::from_secs(2);
/// More than any one change needs. It bounds a pass against a server whose answers never settle.
const MOST_STEPS: usize = 6;

pub struct Pass<'a> {
    pub operator: &'a Operator,
    pub client: Client,
    pub resource: &'a mut Resource,
}

impl Pass<'_> {
    /// Returns when to look again, or `None` once the resource is released.
    pub async fn run(&mut self) -> Result<Option<Duration>> {
        for _ in 0..MOST_STEPS {
            let seen = observe(&self.client, self.resource).await?;
            let published = self.take_note(&seen).await?;
            let wish = self.wish(&seen).await;
            let step = decide(wish.as_ref().unwrap_or(&Wish::Nothing), &seen.standing, self.may_destroy().await);
            match step {
                Step::Rest(rest) => return self.rest(rest, &seen, wish.and(Ok(published))?).await.map(Some),
                Step::Release => return self.resource.set_finalizer(false).await.map(|()| None),
                Step::Create => self.create().await?,
                step => self.take(step, &seen).await?,
            }
        }
        Ok(Some(WHILE_WAITING))
    }

    /// Brings the status up to date. The inner result is that of publishing, whose failure holds no run back.
    async fn take_note(&mut self, seen: &Observed) -> Result<Result<()>> {
        let (Standing::Owned(_), Some(workspace)) = (&seen.standing, &seen.workspace) else { return Ok(Ok(())) };
        let (run, status) = (seen.run.as_ref().map(|it| &it.run), &mut self.resource.status);
        (status.workspace_id, status.workspace_name) = (workspace.id.clone(), workspace.name.clone());
        (status.run_id, status.run_status) = run.map(|run| (run.id.clone(), run.status.clone())).unwrap_or_default();
        if let (Some(run), Some(started)) = (run, &status.ledger.started)
            && run.key.as_ref() == Some(&started.key)
            && (run.apply_started_at.is_some() || run.status == "no_changes")
        {
            status.ledger.applied = Some(started.spec.clone());
        }
        if self.resource.is_deleted() {
            return Ok(Ok(()));
        }
        self.resource.set_finalizer(true).await?;
        let code = self.publish_code().await;
        Ok(match run {
            Some(run) if !run.is_moving() => self.publish_outputs(workspace, seen.state_version).await.and(code),
            _ => code,
        })
    }

    async fn wish(&mut self, seen: &Observed) -> Result<Wish> {
        let resource = &mut *self.resource;
        let spec = resource.spec.digest(resource.annotation(RUN));
        if resource.is_deleted() {
            resource.status.ledger.at_deletion.get_or_insert_with(|| resource.spec.digest_with_sources());
            return Ok(if resource.annotation(ABANDON) == "true" { Wish::Abandon } else { Wish::Destroy { spec } });
        }
        resource.spec.check()?;
        if let (Standing::Owned(_), Some(workspace)) = (&seen.standing, &seen.workspace) {
            check_unmoved(resource, workspace)?;
        }
        let values = match self.resource.spec.run_on_value_change {
            true => Some(self.fingerprint_of(&self.values(&self.resource.spec).await?).await?),
            false => None,
        };
        Ok(Wish::Apply { spec, values })
    }

    async fn rest(&mut self, rest: Rest, seen: &Observed, published: Result<()>) -> Result<Duration> {
        if let (Rest::Done | Rest::Failed | Rest::Stopped, Some(workspace)) = (rest, &seen.workspace)
            && !self.resource.is_deleted()
        {
            // Checks for drift, and people's runs, need a rotated credential too.
            let rotated = self.rotate_secrets(workspace).await;
            if rest == Rest::Done {
                published.and(rotated)?;
            }
        }
        let report = Report::of_rest(rest, self.resource, seen, self.client.url());
        self.resource.report(&report).await?;
        let resync = self.operator.settings.resync;
        Ok(resync.min(match rest {
            Rest::Following => WHILE_RUNNING,
            Rest::Busy | Rest::Held | Rest::Unconfirmed => WHILE_WAITING,
            Rest::RetryIn(pause) => pause,
            _ => resync,
        }))
    }

    async fn create(&mut self) -> Result<()> {
        // A resource whose values cannot be read leaves nothing behind.
        self.values(&self.resource.spec).await?;
        let resource = &mut *self.resource;
        resource.status = Status { conditions: resource.status.conditions.clone(), ..Status::default() };
        resource.set_finalizer(true).await?;
        let environment = Some(resource.spec.environment.clone()).filter(|name| !name.is_empty());
        let settings = WorkspaceSettings { environment, managed_by: Some(resource.mark()), ..Default::default() };
        let new =
            NewWorkspace { name: resource.workspace_name(), service: resource.spec.organization.clone(), settings };
        let made = self.client.create_workspace(&new).await?;
        self.announce("Created", format!("Created the workspace {} in {}.", made.name, made.service)).await;
        Ok(())
    }

    async fn take(&mut self, step: Step, seen: &Observed) -> Result<()> {
        let workspace = seen.workspace.as_ref().expect("every other step is about a workspace");
        let (name, run) = (&workspace.name, seen.run.as_ref().map(|it| &it.run));
        let id = run.map_or("", |run| &run.id);
        let whom = format!("the Kubernetes resource {}/{}", self.resource.namespace, self.resource.name);
        let deleted = RunComment { comment: Some(format!("{whom} was deleted")) };
        let marked = |mark| WorkspaceSettings { managed_by: Some(mark), ..Default::default() };
        match step {
            Step::Start { number, goal: Goal::Apply } => self.start_apply(workspace, number).await?,
            Step::Start { number, goal: Goal::Destroy } => self.start_destroy(workspace, number).await?,
            Step::Confirm => {
                let why = match run.is_some_and(|run| run.changes.destroy > 0) {
                    true => format!("{whom} has CONFIRM_DESTROY=1"),
                    false => format!("{whom} applies whatever destroys nothing"),
                };
                let code = run.and_then(|run| run.destroy_code.clone());
                self.client.confirm_run(id, &Confirmation { code, comment: Some(why.clone()) }).await?;
                self.announce("Confirmed", format!("Confirmed run {id}, since {why}.")).await;
            }
            Step::Cancel => drop(self.client.cancel_run(id, &deleted).await?),
            Step::Discard => drop(self.client.discard_run(id, &deleted).await?),
            Step::Adopt => {
                self.resource.status.ledger = Ledger::default();
                self.resource.set_finalizer(true).await?;
                self.client.update_workspace(name, &marked(self.resource.mark())).await?;
                self.announce("Adopted", format!("Took over the workspace {name}.")).await;
            }
            Step::Unmark => {
                let nobody = ManagedBy { uid: String::new(), ..self.resource.mark() };
                self.client.update_workspace(name, &marked(nobody)).await?;
                self.announce("Abandoned", format!("Left the workspace {name} and its resources to people.")).await;
            }
            Step::DeleteWorkspace => {
                self.client.delete_workspace(name, false).await?;
                self.announce("Deleted", format!("Deleted the workspace {name}, which had no resources left.")).await;
            }
            Step::Create | Step::Release | Step::Rest(_) => unreachable!("the pass takes {step:?} itself"),
        }
        Ok(())
    }

    pub async fn announce(&self, reason: &'static str, message: String) {
        self.resource.announce(&Report { tone: Tone::Progressing, reason, message }).await;
    }
}

/// A second workspace would leave the first one's resources with nobody to destroy them.
fn check_unmoved(resource: &Resource, Workspace { name, service, .. }: &Workspace) -> Result<()> {
    if *name == resource.workspace_name() && *service == resource.spec.organization {
        return Ok(());
    }
    let message = format!(
        "this resource has the workspace {name} in the organization {service}, which cannot move: change \
         spec.organization and spec.omitNamespacePrefix back, or delete the resource and create it again"
    );
    Err(Trouble::new("CannotMove", message))
}
