//! The ConfigMaps and the Secret that a resource owns.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use kube::{
    Api, ResourceExt,
    api::{ApiResource, DeleteParams, DynamicObject, GroupVersionKind, PostParams, Preconditions},
};
use lockhouse_api::{
    state::{self, OutputQuery},
    workspaces::Workspace,
};
use lockhouse_domain::{sha256_hex, text::shortened};
use serde_json::{Value, json};

use crate::{
    code::{self, SENSITIVE_OUTPUTS},
    pass::Pass,
    status::Output,
    trouble::{Result, Trouble},
};

/// On the Secret: the state that it was filled from. Each reading of sensitive outputs is audited, so there is one.
const STATE: &str = "lockhouse.dev/state";
const LONGEST_IN_STATUS: usize = 1_000;

type Data = BTreeMap<String, String>;

/// A name in the namespace, with what is there now.
struct Slot {
    api: Api<DynamicObject>,
    kind: ApiResource,
    name: String,
    found: Option<DynamicObject>,
    owner: Value,
}

impl Pass<'_> {
    pub async fn publish_code(&self) -> Result<()> {
        let Some(started) = &self.resource.status.ledger.started else { return Ok(()) };
        let data = Data::from([("terraform".to_owned(), code::generate(&started.spec))]);
        self.slot("ConfigMap", self.resource.name.clone()).await?.fill(data, None).await
    }

    pub async fn publish_outputs(&mut self, workspace: &Workspace, version: Option<i64>) -> Result<()> {
        let outputs = self.client.outputs(&workspace.name, &OutputQuery { version, reveal: None }).await?;
        let plain = texts(outputs.iter().filter(|(_, it)| !it.sensitive).map(|(key, it)| (key, &it.value)));
        self.resource.status.outputs = for_status(&plain);
        let name = format!("{}-outputs", self.resource.name);
        let published = self.slot("ConfigMap", name.clone()).await?.fill(plain, None).await;

        let secret = self.slot("Secret", name).await?;
        if !outputs.values().any(|output| output.sensitive) {
            return secret.clear().await.and(published);
        }
        secret.check_owner()?;
        // A new sensitive variable can make an output of the same state sensitive.
        let keys: Vec<_> = outputs.iter().filter(|(_, it)| it.sensitive).map(|(key, _)| key.as_str()).collect();
        let keys = sha256_hex(keys.join(" ").as_bytes());
        let state = format!("{}/{}/{}", workspace.id, version.unwrap_or_default(), &keys[..8]);
        if secret.found.as_ref().and_then(|it| it.annotations().get(STATE)) != Some(&state) {
            let revealed = self.client.outputs(&workspace.name, &OutputQuery { version, reveal: Some(true) }).await?;
            secret.fill(sensitive(&revealed, &workspace.service)?, Some(state)).await?;
        }
        published
    }

    async fn slot(&self, kind: &str, name: String) -> Result<Slot> {
        let kind = ApiResource::from_gvk(&GroupVersionKind::gvk("", "v1", kind));
        let api = Api::<DynamicObject>::namespaced_with(self.operator.cluster.clone(), &self.resource.namespace, &kind);
        Ok(Slot { found: api.get_opt(&name).await?, api, kind, name, owner: self.resource.reference() })
    }
}

/// A string as it is, and anything else as JSON.
fn texts<'a>(outputs: impl Iterator<Item = (&'a String, &'a Value)>) -> Data {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    outputs.filter(|(_, value)| !value.is_null()).map(|(key, value)| (key.clone(), text(value))).collect()
}

fn for_status(plain: &Data) -> Vec<Output> {
    plain.iter().map(|(key, value)| Output { key: key.clone(), value: shortened(value, LONGEST_IN_STATUS) }).collect()
}

/// In base64. Besides those that the code set apart, they are the ones in which the server found a secret.
fn sensitive(outputs: &BTreeMap<String, state::Output>, service: &str) -> Result<Data> {
    let mut data = Data::new();
    for (key, state::Output { value, .. }) in outputs.iter().filter(|(_, output)| output.sensitive) {
        match value {
            Value::Null => {
                let message = format!("to fill the Secret, the operator's account needs read-state on {service}");
                return Err(Trouble::new("LockhouseRefused", message));
            }
            Value::Object(set_apart) if key == SENSITIVE_OUTPUTS => data.extend(texts(set_apart.iter())),
            value => data.extend(texts([(key, value)].into_iter())),
        }
    }
    Ok(data.into_iter().map(|(key, text)| (key, BASE64_STANDARD.encode(text))).collect())
}

impl Slot {
    fn check_owner(&self) -> Result<()> {
        let is_own = |found: &DynamicObject| found.owner_references().iter().any(|it| self.owner["uid"] == it.uid);
        if self.found.as_ref().is_none_or(is_own) {
            return Ok(());
        }
        let (kind, name) = (&self.kind.kind, &self.name);
        let message = format!("the {kind} {name} is not this resource's, so it is left alone: delete or rename it");
        Err(Trouble::new("NameTaken", message))
    }

    async fn fill(self, data: Data, state: Option<String>) -> Result<()> {
        self.check_owner()?;
        let mut object =
            self.found.clone().unwrap_or_else(|| DynamicObject::new(&self.name, &self.kind).data(json!({})));
        object.annotations_mut().extend(state.clone().map(|state| (STATE.to_owned(), state)));
        let present: Data = serde_json::from_value(object.data["data"].clone()).unwrap_or_default();
        object.data["data"] = json!(data);
        if self.found.is_none() {
            let mut owner = self.owner;
            owner["controller"] = json!(true);
            object.owner_references_mut().push(serde_json::from_value(owner).expect("that is an OwnerReference"));
            self.api.create(&PostParams::default(), &object).await?;
        } else if present != data || state.is_some() {
            self.api.replace(&self.name, &PostParams::default(), &object).await?;
        }
        Ok(())
    }

    async fn clear(self) -> Result<()> {
        if let Some(found) = self.found.as_ref().filter(|_| self.check_owner().is_ok()) {
            let preconditions = Some(Preconditions { uid: found.uid(), resource_version: None });
            self.api.delete(&self.name, &DeleteParams { preconditions, ..DeleteParams::default() }).await?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_output_in_the_status_has_1000_characters() {
        let whole = "é".repeat(1_000);
        let outputs = for_status(&Data::from([("a".into(), whole.clone()), ("b".into(), format!("{whole}x"))]));
        assert_eq!([&outputs[0].value, &outputs[1].value], [&whole, &format!("{whole}…")]);
    }
}
