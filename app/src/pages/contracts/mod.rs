//! Contracts.

pub mod catalogue;
pub mod contract;

use crate::ui::{graph::Node, *};

#[derive(Clone, Debug, Default)]
pub struct Summary {
    pub name: String,
    pub environment: String,
    /// Empty outside a fabric.
    pub fabric: String,
    pub producer: String,
    pub service: String,
    pub version: i64,
    pub updated_at: i64,
    pub is_sensitive: bool,
    pub deprecated: Option<String>,
    pub holders: Vec<Holder>,
    pub outside_locks: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Holder {
    pub workspace: String,
    pub service: String,
    pub version: i64,
    pub since: i64,
    /// The value has changed since it was applied.
    pub is_behind: bool,
    /// A run will be queued for it, once those that it reads from are done.
    pub is_waking: bool,
    pub run: Option<String>,
}

impl Summary {
    /// With no `version`, the newest.
    fn url(&self, version: &str) -> String {
        let pairs = [("environment", &*self.environment), ("fabric", &self.fabric), ("version", version)];
        url::query(&format!("/contracts/{}", url::encode(&self.name)), &pairs)
    }

    fn place(&self) -> String {
        filled(&self.fabric).map_or_else(|| self.environment.clone(), |fabric| format!("fabric {fabric}"))
    }

    fn reader_count(&self) -> usize {
        self.holders.len() + self.outside_locks.len()
    }

    fn badge(&self) -> Html {
        match self.deprecated {
            Some(_) => status(Tone::Warning, "Deprecated"),
            None if self.reader_count() > 0 => status(Tone::Ok, "Locked"),
            None => status(Tone::Closed, "Unread"),
        }
    }
}

/// Producers, their contracts and their readers.
fn drawing(contracts: &[&Summary]) -> Html {
    let (mut nodes, mut edges, mut known) = (Vec::new(), Vec::new(), std::collections::HashMap::new());
    let mut workspace = |nodes: &mut Vec<Node>, name: &str, service: &str| {
        *known.entry(name.to_owned()).or_insert_with(|| {
            let href = Some(url::workspace(name, ""));
            nodes.push(Node {
                label: name.into(),
                note: format!("workspace of {service}"),
                href,
                tone: None,
                is_marked: false,
            });
            nodes.len() - 1
        })
    };
    for it in contracts {
        let (producer, own) = (workspace(&mut nodes, &it.producer, &it.service), nodes.len());
        let (tone, note) = match it.deprecated {
            Some(_) => (Tone::Warning, "deprecated contract".to_owned()),
            None => (Tone::Info, format!("contract, version {}", it.version)),
        };
        nodes.push(Node { label: it.name.clone(), note, href: Some(it.url("")), tone: Some(tone), is_marked: false });
        edges.push((producer, own));
        for holder in &it.holders {
            edges.push((own, workspace(&mut nodes, &holder.workspace, &holder.service)));
        }
        for name in &it.outside_locks {
            edges.push((own, nodes.len()));
            nodes.push(Node {
                label: name.clone(),
                note: "outside Lockhouse".into(),
                href: None,
                tone: None,
                is_marked: false,
            });
        }
    }
    graph::graph("Who reads what", &nodes, &edges)
}
