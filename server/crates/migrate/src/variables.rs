//! The values that a run gets at the source become the workspace's own variables.

use std::collections::BTreeMap;

use lockhouse_api::{
    Result, SecretText,
    workspaces::{self, NewVariable},
};
use lockhouse_domain::{
    Error, ErrorKind,
    text::{quoted, shell_word},
};
use lockhouse_execution::{check_env_name, check_hcl_value};

use crate::{
    Migration, Omission, WorkspaceReport,
    leftovers::unchecked,
    source::{
        Source,
        documents::{Original, Resource, Set, Variable},
        unless_absent,
    },
};

const LONGEST_KEY: usize = 128;
const LARGEST_VALUE: usize = 120 << 10;

/// A variable, and the set that gives it.
pub struct Offer {
    variable: Variable,
    set: Option<String>,
}

/// The first wins. Of sets with the same rank, the first by name does.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    /// The widest reach wins.
    Priority(Reach),
    Own,
    /// The narrowest reach wins.
    Ordinary(std::cmp::Reverse<Reach>),
}

/// From wide to narrow. Who owns a set counts before what it is applied to.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Reach {
    is_scoped: bool,
    is_owned_by_project: bool,
    names_workspace: bool,
}

fn rank(set: &Resource<Set>, workspace: &str) -> Rank {
    let is_scoped = set.attributes.global != Some(true);
    let reach = Reach {
        is_scoped,
        is_owned_by_project: set.related_type("parent") == Some("projects"),
        names_workspace: is_scoped && set.lists("workspaces", Some(workspace)),
    };
    if set.attributes.priority == Some(true) { Rank::Priority(reach) } else { Rank::Ordinary(std::cmp::Reverse(reach)) }
}

/// One for each kind and key. A sensitive one wins like any other, so that the value that it hides is not copied.
pub async fn in_force(source: &Source, original: &Original, omissions: &mut Vec<Omission>) -> Result<Vec<Offer>> {
    let mut layers = vec![(Rank::Own, None, source.variables(&original.id).await?)];
    let sets = unless_absent(source.variable_sets(&original.id).await)?;
    if sets.is_none() {
        omissions.push(unchecked(&["variable sets"]));
    }
    for set in sets.into_iter().flatten() {
        let variables = source.variables_of(&set).await?;
        layers.push((rank(&set, &original.id), Some(set.attributes.name), variables));
    }
    layers.sort_by(|a, b| (&a.0, &a.1).cmp(&(&b.0, &b.1)));
    let mut winners = BTreeMap::new();
    for (_, set, variables) in layers {
        for Resource { attributes: variable, .. } in variables {
            let key = (variable.key.clone(), variable.category.clone());
            winners.entry(key).or_insert_with(|| Offer { variable, set: set.clone() });
        }
    }
    Ok(winners.into_values().collect())
}

/// Adds those that `present` lacks. It replaces none, since a person may have adapted it to Lockhouse.
pub async fn copy(
    migration: &Migration<'_>,
    offers: &[Offer],
    present: &[workspaces::Variable],
    report: &mut WorkspaceReport,
) -> Result<()> {
    let name = &report.name;
    for offer in offers {
        let new = offer.as_new();
        let there = present.iter().find(|there| there.key == new.key && Some(&there.kind) == new.kind.as_ref());
        let omission = match (check(&new), there) {
            (Err(error), _) => offer.refused(&error.message),
            (_, Some(there)) if there.sensitive => continue,
            // Also where Lockhouse has a plain value, which was perhaps copied before the source replaced it.
            _ if new.sensitive => Omission::new(
                "sensitive_variable",
                offer.in_words(),
                format!(
                    "lockhouse var set {name} {}{} --sensitive",
                    offer.arguments(),
                    if new.hcl { " --hcl" } else { "" }
                ),
            ),
            (_, Some(there)) if there.value.as_deref() == Some(new.value.expose()) && there.hcl == new.hcl => continue,
            (_, Some(_)) => Omission::new(
                "changed_variable",
                format!("{}, which has another value in Lockhouse", offer.in_words()),
                format!("to take the source's, migrate again after: lockhouse var delete {name} {}", offer.arguments()),
            ),
            (_, None) => {
                let set = async { migration.client.set_variable(name, &new).await.map(drop) };
                match if migration.request.dry_run { Ok(()) } else { set.await } {
                    Err(problem) if problem.is(ErrorKind::Invalid) => offer.refused(&problem.message),
                    outcome => {
                        outcome?;
                        report.variables.push(new.key.clone());
                        continue;
                    }
                }
            }
        };
        report.not_copied.push(omission);
    }
    let mut keys = offers.iter().map(|offer| offer.variable.key.as_str());
    if keys.any(|key| key.starts_with("TFC_") && (key.contains("_PROVIDER_AUTH") || key.contains("_IDENTITY_AUDIENCE")))
    {
        report.not_copied.push(Omission::new(
            "dynamic_credentials",
            "dynamic credentials: the TFC_ variables do nothing here",
            "have the cloud trust Lockhouse's issuer, and set a variable such as LOCKHOUSE_AWS_ROLE_ARN (docs/variables.md)",
        ));
    }
    Ok(())
}

/// The server's rules, which a dry run cannot ask it to apply.
fn check(new: &NewVariable) -> lockhouse_domain::Result<()> {
    let (key, value) = (&new.key, new.value.expose());
    let is_identifier = key.len() <= LONGEST_KEY
        && key.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && key.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
    match new.kind.as_deref() {
        _ if !is_identifier => Err(Error::invalid("key", "Lockhouse takes no such name")),
        _ if value.len() > LARGEST_VALUE => Err(Error::invalid("value", "its value is larger than 120 KiB")),
        Some("env") => check_env_name(key),
        _ if new.hcl && !new.sensitive => check_hcl_value(value),
        _ => Ok(()),
    }
}

impl Offer {
    fn is_env(&self) -> bool {
        self.variable.category == "env"
    }

    fn as_new(&self) -> NewVariable {
        let Variable { key, value, category, hcl, sensitive } = self.variable.clone();
        let hcl = hcl == Some(true) && !self.is_env();
        NewVariable { key, value: SecretText::new(value.unwrap_or_default()), kind: Some(category), hcl, sensitive }
    }

    fn in_words(&self) -> String {
        let secrecy = if self.variable.sensitive { "sensitive " } else { "" };
        let sort = if self.is_env() { "environment " } else { "" };
        let from = self.set.as_ref().map(|set| format!(" of the set {}", quoted(set))).unwrap_or_default();
        format!("the {secrecy}{sort}variable {}{from}", quoted(&self.variable.key))
    }

    /// What names it to `lockhouse var`.
    fn arguments(&self) -> String {
        format!("{}{}", shell_word(&self.variable.key), if self.is_env() { " --env" } else { "" })
    }

    fn refused(&self, why: &str) -> Omission {
        let what = format!("{}: {why}", self.in_words());
        Omission::new("refused_variable", what, "do without it, or set it in a form that Lockhouse takes")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn sets_rank_as_the_source_documents_it() {
        let set = |priority: bool, owner: &str, scope: &str| {
            let applied = if scope == "workspace" { "ws-1" } else { "ws-2" };
            let set = json!({
                "id": "varset-1",
                "attributes": { "name": "a", "global": scope == "global", "priority": priority },
                "relationships": { "parent": { "data": { "type": owner } }, "workspaces": { "data": [{ "id": applied }] } },
            });
            rank(&serde_json::from_value(set).unwrap(), "ws-1")
        };
        let documented = [
            set(true, "organizations", "global"),
            set(true, "organizations", "project"),
            set(true, "organizations", "workspace"),
            set(true, "projects", "project"),
            set(true, "projects", "workspace"),
            Rank::Own,
            set(false, "projects", "workspace"),
            set(false, "projects", "project"),
            set(false, "organizations", "workspace"),
            set(false, "organizations", "project"),
            set(false, "organizations", "global"),
        ];
        assert!(documented.is_sorted_by(|a, b| a < b), "{documented:#?}");
    }
}
