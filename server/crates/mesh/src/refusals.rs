//! The webhook leaves each refusal as a Kubernetes Event, where the audit finds it. Neither needs a way to the other.

use std::collections::BTreeMap;

use jiff::Timestamp;
use k8s_openapi::{
    api::core::v1::{Event, EventSource, ObjectReference},
    apimachinery::pkg::apis::meta::v1::{ObjectMeta, Time},
};
use kube::{Api, api::ListParams};
use lockhouse_domain::{Error, Result, text::shortened};
use lockhouse_mesh_rules::{Key, Kind};

use crate::{
    Cluster,
    cluster::{cause_of, in_time},
};

const REASON: &str = "MeshChangeRefused";
const NOTES: [&str; 3] = ["lockhouse/user", "lockhouse/operation", "lockhouse/rules"];
const MOST: usize = 5_000;

#[derive(Debug, Clone)]
pub struct Refusal {
    /// The Event's. Empty until it is stored.
    pub id: String,
    pub at: Timestamp,
    pub object: Key,
    pub user: String,
    /// `CREATE`, `UPDATE` or `DELETE`.
    pub operation: String,
    /// With spaces between them.
    pub rules: String,
    pub message: String,
}

impl Cluster {
    pub(crate) async fn record(&self, refusal: Refusal) -> Result<(), String> {
        let Refusal { at, object: Key { namespace, kind, name }, user, operation, rules, message, .. } = refusal;
        let annotations = NOTES.map(str::to_owned).into_iter().zip([user, operation, rules]).collect();
        let event = Event {
            metadata: ObjectMeta {
                generate_name: Some("mesh-refusal.".to_owned()),
                annotations: Some(annotations),
                ..Default::default()
            },
            involved_object: ObjectReference {
                api_version: Some(kind.api_version().to_owned()),
                kind: Some(kind.to_string()),
                namespace: Some(namespace.clone()),
                name: Some(name),
                ..Default::default()
            },
            type_: Some("Warning".to_owned()),
            reason: Some(REASON.to_owned()),
            message: Some(shortened(&message, 2_000)),
            source: Some(EventSource { component: Some("lockhouse-mesh-webhook".to_owned()), host: None }),
            count: Some(1),
            first_timestamp: Some(Time(at)),
            last_timestamp: Some(Time(at)),
            ..Default::default()
        };
        let (events, how) = (Api::namespaced(self.0.clone(), &namespace), Default::default());
        in_time(events.create(&how, &event)).await.map(drop).map_err(|error| cause_of(&error))
    }

    /// Kubernetes keeps an Event for an hour, unless it is set otherwise.
    pub async fn refusals(&self) -> Result<Vec<Refusal>> {
        let (events, mut found) = (Api::<Event>::all(self.0.clone()), Vec::new());
        let mut page = ListParams::default().fields(&format!("reason={REASON}")).limit(500);
        loop {
            let list = in_time(events.list(&page)).await;
            let list = list.map_err(|error| Error::unavailable(format!("cannot list Events: {}", cause_of(&error))))?;
            found.extend(list.items.into_iter().filter_map(refusal));
            match list.metadata.continue_.filter(|token| !token.is_empty() && found.len() < MOST) {
                Some(token) => page = page.continue_token(&token),
                None => return Ok(found),
            }
        }
    }
}

/// Anyone who may write Events can write one of these, so it counts only for the namespace that holds it.
fn refusal(event: Event) -> Option<Refusal> {
    let (about, object) = (event.metadata, event.involved_object);
    let clean = |text: &str, most| shortened(&text.replace('\0', ""), most);
    let notes: BTreeMap<_, _> = about.annotations.unwrap_or_default();
    let [user, operation, rules] = NOTES.map(|key| clean(notes.get(key).map_or("", String::as_str), 300));
    let (kind, name) = (object.kind?.parse::<Kind>().ok()?, clean(&object.name?, 253));
    let (object, message) = (Key { namespace: about.namespace?, kind, name }, clean(&event.message?, 2_001));
    Some(Refusal { id: about.uid?, at: about.creation_timestamp?.0, object, user, operation, rules, message })
}
