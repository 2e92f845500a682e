//! Finding the variables' values, and making the workspace's variables match.

use k8s_openapi::api::core::v1::ConfigMap;
use kube::Api;
use lockhouse_api::{
    SecretText,
    workspaces::{self, NewVariable, Workspace},
};
use lockhouse_domain::{Secret, text::quoted};

use crate::{
    pass::Pass,
    spec::{KeyRef, Spec, Variable},
    trouble::{Result, Trouble},
};

pub struct Valued {
    variable: Variable,
    value: Secret,
}

/// The spec as it is kept in the status: with its ConfigMap values, and with no sensitive one.
pub fn frozen(spec: &Spec, values: &[Valued]) -> Spec {
    let freeze = |Valued { variable, value }: &Valued| {
        let value = if variable.sensitive { "" } else { value.expose() };
        Variable { value: value.to_owned(), value_from: None, ..variable.clone() }
    };
    Spec { variables: values.iter().map(freeze).collect(), ..spec.clone() }
}

impl Pass<'_> {
    pub async fn values(&self, spec: &Spec) -> Result<Vec<Valued>> {
        let mut values = Vec::new();
        for variable in &spec.variables {
            values.push(self.value(spec, variable).await?);
        }
        Ok(values)
    }

    /// For a destroy. Where the source has gone, the workspace keeps the value that it has.
    pub async fn values_still_there(&self, spec: &Spec) -> Vec<Valued> {
        let mut values = Vec::new();
        for variable in &spec.variables {
            values.extend(self.value(spec, variable).await);
        }
        values
    }

    pub async fn may_destroy(&mut self) -> bool {
        let spec = &self.resource.spec;
        // The spec as a whole may not have passed its check.
        let is_given = match spec.variables.iter().find(|it| it.is_confirm_destroy() && it.check("").is_ok()) {
            None => false,
            Some(variable) => match self.value(spec, variable).await {
                Ok(found) => found.value.expose().trim() == "1",
                // Its ConfigMap is often deleted together with the resource.
                Err(trouble) if trouble.reason == Trouble::VALUE_MISSING && self.resource.is_deleted() => {
                    self.resource.status.ledger.confirm_destroy
                }
                Err(_) => return false,
            },
        };
        self.resource.status.ledger.confirm_destroy = is_given;
        is_given
    }

    async fn value(&self, spec: &Spec, variable: &Variable) -> Result<Valued> {
        let value = match &variable.value_from {
            _ if variable.sensitive => self.operator.secrets.read(&spec.secrets_mount_path, &variable.key),
            Some(from) => self.config_map_value(&from.config_map_key_ref).await,
            None => Ok(Secret::new(&variable.value)),
        };
        let value = value.map_err(|trouble| trouble.about(&format!("the variable {}", variable.key)))?;
        Ok(Valued { variable: variable.clone(), value })
    }

    async fn config_map_value(&self, KeyRef { name, key, .. }: &KeyRef) -> Result<Secret> {
        let maps = Api::<ConfigMap>::namespaced(self.operator.cluster.clone(), &self.resource.namespace);
        let missing = |what: &str| Trouble::new(Trouble::VALUE_MISSING, format!("the ConfigMap {name} {what}"));
        let map = maps.get_opt(name).await?.ok_or_else(|| missing("does not exist"))?;
        let value = map.data.unwrap_or_default().remove(key);
        value.map(Secret::new).ok_or_else(|| missing(&format!("has no key {}", quoted(key))))
    }

    /// Of the values that are not in the spec.
    pub async fn fingerprint_of(&self, values: &[Valued]) -> Result<String> {
        let is_outside = |it: &&Valued| !it.variable.is_inline() && !it.variable.is_confirm_destroy();
        let mut outside: Vec<_> = values.iter().filter(is_outside).map(|it| (it.variable.id(), &it.value)).collect();
        if outside.is_empty() {
            return Ok(String::new());
        }
        outside.sort_by(|a, b| a.0.cmp(&b.0));
        let parts: Vec<_> = outside.iter().flat_map(|(id, value)| [id.as_str(), value.expose()]).collect();
        self.operator.fingerprints.of(&self.resource.uid, &parts).await
    }

    /// Removes the operator's own that the spec no longer has. Those that people added stay.
    pub async fn remove_variables(&mut self, workspace: &Workspace, spec: &Spec) -> Result<()> {
        let is_wanted = |id: &String| spec.variables.iter().any(|variable| variable.id() == *id);
        for stored in self.client.variables(&workspace.name).await? {
            let id = id_of(&stored);
            if self.resource.status.ledger.variables.contains_key(&id) && !is_wanted(&id) {
                self.client.delete_variable(&workspace.name, &stored.kind, &stored.key).await?;
            }
        }
        self.resource.status.ledger.variables.retain(|id, _| is_wanted(id));
        Ok(())
    }

    pub async fn rotate_secrets(&mut self, workspace: &Workspace) -> Result<()> {
        let mut spec = self.resource.spec.clone();
        spec.variables.retain(|variable| variable.sensitive);
        let values = self.values(&spec).await?;
        self.write_variables(workspace, &values).await
    }

    /// Writes only what differs, since each write is audited and makes a waiting plan stale.
    pub async fn write_variables(&mut self, workspace: &Workspace, values: &[Valued]) -> Result<()> {
        let all = self.client.variables(&workspace.name).await?;
        for valued @ Valued { variable, value } in values {
            let (id, kind, key) = (variable.id(), variable.kind(), &variable.key);
            if let Some(stored) = all.iter().find(|stored| id_of(stored) == id) {
                let is_same = match variable.sensitive {
                    true => {
                        self.resource.status.ledger.variables.get(&id) == Some(&self.receipt(valued, stored).await?)
                    }
                    false => stored.value.as_deref() == Some(value.expose()),
                };
                if is_same && stored.hcl == variable.hcl {
                    continue;
                }
                // On the server, a variable stays sensitive until it is deleted.
                if stored.sensitive && !variable.sensitive {
                    self.client.delete_variable(&workspace.name, kind, key).await?;
                }
            }
            let new = NewVariable {
                key: key.clone(),
                value: SecretText(value.clone()),
                kind: Some(kind.to_owned()),
                hcl: variable.hcl,
                sensitive: variable.sensitive,
            };
            let stored = self.client.set_variable(&workspace.name, &new).await;
            let stored = stored.map_err(|problem| Trouble::from(problem).about(&format!("the variable {key}")))?;
            let receipt = self.receipt(valued, &stored).await?;
            self.resource.status.ledger.variables.insert(id, receipt);
        }
        Ok(())
    }

    /// The server never gives a sensitive value back. This moves when the file does, or when anyone writes it there.
    async fn receipt(&self, Valued { variable, value }: &Valued, stored: &workspaces::Variable) -> Result<String> {
        if !variable.sensitive {
            return Ok(String::new());
        }
        let parts = [&variable.id(), value.expose(), &stored.updated_at.0.to_string()];
        self.operator.fingerprints.of(&self.resource.uid, &parts).await
    }
}

fn id_of(stored: &workspaces::Variable) -> String {
    format!("{}/{}", stored.kind, stored.key)
}
