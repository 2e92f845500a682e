//! One line of the engine's `-json` output.

use serde::Deserialize;

use super::Diagnostic;
use crate::{ResourceEvent, ResourcePhase, mask::Masker};

#[derive(Deserialize)]
pub(crate) struct Message {
    #[serde(rename = "@message")]
    text: String,
    #[serde(rename = "type", default)]
    kind: String,
    diagnostic: Option<Diagnostic>,
    hook: Option<Hook>,
}

#[derive(Deserialize)]
struct Hook {
    resource: Option<Resource>,
    /// A word for a resource, an object for Terraform's `action` blocks.
    #[serde(default)]
    action: serde_json::Value,
    id_value: Option<String>,
}

#[derive(Deserialize)]
struct Resource {
    addr: String,
}

impl Message {
    pub fn parse(line: &str) -> Option<Self> {
        serde_json::from_str(line).ok()
    }

    /// What the log shows. Other fields, which may hold outputs or a dump of the state, stay out of it.
    pub fn readable(&self) -> String {
        match &self.diagnostic {
            Some(diagnostic) => format!("\n{}\n", diagnostic.in_full()),
            None => self.text.trim_end().to_owned(),
        }
    }

    /// It says in brief what the printed plan says in full.
    pub fn is_outline(&self) -> bool {
        matches!(&*self.kind, "planned_change" | "resource_drift" | "change_summary" | "outputs")
    }

    pub fn resource_event(&self, masker: &Masker) -> Option<ResourceEvent> {
        let phase = match self.kind.as_str() {
            "apply_start" => ResourcePhase::Started,
            "apply_complete" => ResourcePhase::Done,
            "apply_errored" => ResourcePhase::Failed,
            _ => return None,
        };
        let hook = self.hook.as_ref()?;
        Some(ResourceEvent {
            address: masker.mask_address(&hook.resource.as_ref()?.addr),
            action: hook.action.as_str()?.to_owned(),
            phase,
            id: hook.id_value.as_deref().filter(|id| !id.is_empty()).map(|id| masker.mask(id).into_owned()),
        })
    }

    pub fn into_error(self) -> Option<Diagnostic> {
        self.diagnostic.filter(Diagnostic::is_error)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_event_is_masked_and_a_state_dump_is_not_shown() {
        let line = r#"{"@message":"done","type":"apply_complete",
            "hook":{"resource":{"addr":"a.b[\"hunter2\"]"},"action":"create","id_value":"id-hunter2"}}"#;
        let event = Message::parse(line).unwrap().resource_event(&Masker::new(["hunter2"])).unwrap();
        assert_eq!((event.address.as_str(), event.phase), (r#"a.b["(sensitive)"]"#, ResourcePhase::Done));
        assert_eq!(event.id.as_deref(), Some("id-(sensitive)"));

        let dump = Message::parse(r#"{"@message":"Emergency state dump","state":{"password":"x"}}"#).unwrap();
        assert_eq!(dump.readable(), "Emergency state dump");
    }
}
