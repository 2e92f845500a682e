//! Teams' own rules. They read the other objects where Gatekeeper's do: `data.inventory.namespace[NS][VERSION][KIND][NAME]`.

use std::sync::Arc;

use lockhouse_domain::{Error, Result};
use lockhouse_mesh_rules::{Finding, Inventory, Key, Kind, Object, Severity};
use lockhouse_policy::{Edit, Evaluator, Files, Session};

/// The time limit is for each call, so the work goes in portions.
const STORED_AT_ONCE: usize = 1_000;
const ASKED_AT_ONCE: usize = 20;

pub(crate) struct Custom(Session);

fn failed(why: String) -> Error {
    Error::invalid("rego", format!("the policy's own rules gave no answer: {why}"))
}

fn edit(key: &Key, object: Option<&Arc<Object>>) -> Option<Edit> {
    let path = ["inventory", "namespace", &key.namespace, key.kind.api_version(), key.kind.as_str(), &key.name];
    (key.kind != Kind::Pod)
        .then(|| Edit { path: path.map(str::to_owned).into(), json: object.and_then(|it| it.json.clone()) })
}

impl Custom {
    pub async fn start(evaluator: &Evaluator, files: Files) -> Result<Self> {
        Session::start(evaluator, files).await.map(Self).map_err(failed)
    }

    pub async fn store(&mut self, objects: Vec<(Key, Option<Arc<Object>>)>) -> Result<()> {
        for portion in objects.chunks(STORED_AT_ONCE) {
            let edits = portion.iter().filter_map(|(key, object)| edit(key, object.as_ref())).collect();
            self.0.store(edits).await.map_err(failed)?;
        }
        Ok(())
    }

    /// Judges objects as if the layers of `assuming` were stored too.
    pub async fn check(&mut self, judged: &Inventory, assuming: &[&Inventory]) -> Result<Vec<Finding>> {
        let objects: Vec<_> = judged.objects().filter(|it| it.key.kind.is_judged()).collect();
        let mut findings = Vec::new();
        for portion in objects.chunks(ASKED_AT_ONCE) {
            let edits =
                assuming.iter().flat_map(|layer| layer.entries()).filter_map(|(key, it)| edit(key, it)).collect();
            let inputs = portion.iter().map(|it| it.json.clone().unwrap_or_default()).collect();
            for (object, said) in portion.iter().zip(self.0.ask(edits, inputs).await.map_err(failed)?) {
                findings.extend(said.into_iter().map(|it| {
                    let severity = if it.is_warning { Severity::Warning } else { Severity::Error };
                    Finding::of_rego(object, &it.package, severity, it.message)
                }));
            }
        }
        Ok(findings)
    }
}
