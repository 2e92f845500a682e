//! What is asked of the source. Only [`Source::lock`] changes anything there.

mod address;
mod api;
pub(crate) mod documents;
mod token;
mod transport;

pub use address::Address;
pub use api::Source;
pub(crate) use api::unless_absent;
use lockhouse_api::Result;
use lockhouse_domain::text::quoted;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
pub use token::Token;

use self::{
    api::Query,
    documents::{Named, Original, Resource, Set, StateVersion, TagBinding, Variable},
};

pub(crate) struct Organization {
    pub name: String,
    pub workspaces: Vec<Original>,
    pub projects: Vec<Resource<Named>>,
    pub policy_sets: Result<Vec<Resource<Set>>>,
}

impl Organization {
    pub fn project_of(&self, workspace: &Original) -> Option<&str> {
        let id = workspace.related("project")?;
        self.projects.iter().find(|project| project.id == id).map(|project| project.attributes.name.as_str())
    }
}

impl Source {
    pub(crate) async fn organization(&self, name: &str) -> Result<Organization> {
        let list = |what: &str| {
            self.query(format!("the {what} of the organization {}", quoted(name)), &["organizations", name, what])
        };
        let mut workspaces: Vec<Original> = self.all(list("workspaces")).await?;
        // One that is made meanwhile shifts the pages, and another then comes twice.
        workspaces.sort_by(|a, b| a.attributes.name.cmp(&b.attributes.name));
        workspaces.dedup_by(|a, b| a.id == b.id);
        let projects = unless_absent(self.all(list("projects")).await)?.unwrap_or_default();
        Ok(Organization {
            name: name.to_owned(),
            workspaces,
            projects,
            policy_sets: self.all(list("policy-sets")).await,
        })
    }

    pub(crate) async fn modules(&self, organization: &str) -> Result<Vec<Resource<Value>>> {
        self.all(self.query("the modules", &["organizations", organization, "registry-modules"])).await
    }

    pub(crate) async fn workspace(&self, id: &str) -> Result<Original> {
        self.one(self.query("the workspace", &["workspaces", id])).await
    }

    pub(crate) async fn lock(&self, id: &str, reason: &str) -> Result<()> {
        let query = self.query("the workspace's lock", &["workspaces", id, "actions", "lock"]);
        self.post(query, &json!({ "reason": reason })).await
    }

    /// Each is `name` or `key=value`. Those that it has from its project count.
    pub(crate) async fn tags(&self, workspace: &Original) -> Result<Vec<String>> {
        let bindings = self.list::<TagBinding>("the tags", &workspace.id, "effective-tag-bindings").await;
        let bindings = unless_absent(bindings)?.into_iter().flatten().map(|binding| match binding.attributes {
            TagBinding { key, value: Some(value) } if !value.is_empty() => format!("{key}={value}"),
            TagBinding { key, .. } => key,
        });
        Ok(workspace.attributes.tag_names.iter().flatten().cloned().chain(bindings).collect())
    }

    pub(crate) async fn variables(&self, id: &str) -> Result<Vec<Resource<Variable>>> {
        self.list("the variables", id, "vars").await
    }

    /// All that reach the workspace, also through its project or as global ones.
    pub(crate) async fn variable_sets(&self, id: &str) -> Result<Vec<Resource<Set>>> {
        self.list("the variable sets", id, "varsets").await
    }

    pub(crate) async fn variables_of(&self, set: &Resource<Set>) -> Result<Vec<Resource<Variable>>> {
        let what = format!("the variable set {}", quoted(&set.attributes.name));
        self.all(self.query(what, &["varsets", &set.id, "relationships", "vars"])).await
    }

    pub(crate) async fn state_consumers(&self, id: &str) -> Result<Vec<Resource<Named>>> {
        let path = ["workspaces", id, "relationships", "remote-state-consumers"];
        self.all(self.query("the readers of the state", &path)).await
    }

    pub(crate) async fn current_state(&self, id: &str) -> Result<Resource<StateVersion>> {
        self.one(self.query("the current state", &["workspaces", id, "current-state-version"])).await
    }

    pub(crate) async fn states(&self, organization: &str, workspace: &str) -> Result<Vec<Resource<StateVersion>>> {
        self.all(self.state_history(organization, workspace)).await
    }

    pub(crate) async fn state_count(&self, organization: &str, workspace: &str) -> Result<usize> {
        self.count(self.state_history(organization, workspace)).await
    }

    pub(crate) async fn run_count(&self, id: &str) -> Result<usize> {
        self.count(self.query("the runs", &["workspaces", id, "runs"])).await
    }

    pub(crate) async fn team_count(&self, id: &str) -> Result<usize> {
        self.count(self.query("the teams", &["team-workspaces"]).with("filter[workspace][id]", id)).await
    }

    pub(crate) async fn run_task_count(&self, id: &str) -> Result<usize> {
        self.count(self.query("the run tasks", &["workspaces", id, "tasks"])).await
    }

    pub(crate) async fn run_triggers(&self, id: &str) -> Result<Vec<Resource<Value>>> {
        let query = self.query("the run triggers", &["workspaces", id, "run-triggers"]);
        self.all(query.with("filter[run-trigger][type]", "inbound")).await
    }

    pub(crate) async fn notifications(&self, id: &str) -> Result<Vec<Resource<Named>>> {
        self.list("the notifications", id, "notification-configurations").await
    }

    async fn list<A: DeserializeOwned>(&self, what: &str, workspace: &str, list: &str) -> Result<Vec<Resource<A>>> {
        self.all(self.query(what, &["workspaces", workspace, list])).await
    }

    fn state_history(&self, organization: &str, workspace: &str) -> Query {
        let query = self.query("the state versions", &["state-versions"]);
        query.with("filter[organization][name]", organization).with("filter[workspace][name]", workspace)
    }
}
