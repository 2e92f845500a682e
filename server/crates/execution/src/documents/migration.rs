//! What an upgrade changes in a state. Every other byte stays, so no number loses a digit.

use std::collections::{BTreeMap, BTreeSet};

use lockhouse_domain::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};

use super::header::parse_state;

/// It holds nothing of a state, so it also fits one that has changed since the proof.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Migration {
    pub engine_version: String,
    /// The addresses that the new code needs. Each other one in the state moves to its namesake among them.
    pub providers: Vec<String>,
    pub sensitive_outputs: Vec<String>,
}

#[derive(Deserialize)]
struct Places<'a> {
    #[serde(borrow)]
    terraform_version: Option<&'a RawValue>,
    #[serde(borrow)]
    outputs: Option<BTreeMap<String, &'a RawValue>>,
    #[serde(borrow)]
    resources: Option<Vec<Resource<'a>>>,
}

#[derive(Deserialize)]
struct Resource<'a> {
    #[serde(borrow)]
    provider: Option<&'a RawValue>,
}

/// The module, the provider's address and the alias, in `module.a.provider["ADDRESS"].b` or `module.a.provider.TYPE.b`.
fn parts(configuration: &str) -> Option<(&str, &str, &str)> {
    let mut rest = configuration;
    while let Some(within) = rest.strip_prefix("module.") {
        rest = within.split_once('.')?.1;
    }
    let (module, rest) = (&configuration[..configuration.len() - rest.len()], rest.strip_prefix("provider")?);
    let (address, alias) = match rest.strip_prefix("[\"") {
        Some(rest) => rest.split_once("\"]")?,
        None => rest.strip_prefix('.').map(|rest| rest.split_at(rest.find('.').unwrap_or(rest.len())))?,
    };
    Some((module, address, alias))
}

fn configurations<'a>(places: &Places<'a>) -> Vec<(&'a RawValue, String)> {
    let all = places.resources.iter().flatten().filter_map(|resource| resource.provider);
    all.filter_map(|raw| Some((raw, serde_json::from_str(raw.get()).ok()?))).collect()
}

/// The address of each provider that has a resource in the state.
pub(crate) fn providers_in(state: &[u8]) -> Result<Vec<String>> {
    let all = configurations(&parse_state(state)?);
    let addresses: BTreeSet<_> = all.iter().filter_map(|(_, text)| Some(parts(text)?.1.to_owned())).collect();
    Ok(addresses.into_iter().collect())
}

/// Pairs each provider of the state that the code does not need by that address with the one that it has become.
fn moves(in_state: &[String], needed: &[String]) -> BTreeMap<String, String> {
    let tail = |address: &str, count| address.rsplit('/').take(count).map(str::to_lowercase).collect::<Vec<_>>();
    let only = |old: &str, count| {
        let mut alike = needed.iter().filter(|new| tail(new, count) == tail(old, count));
        alike.next().filter(|_| alike.next().is_none()).cloned()
    };
    let strays = in_state.iter().filter(|old| !needed.contains(old));
    strays.filter_map(|old| Some((old.clone(), only(old, 2).or_else(|| only(old, 1))?))).collect()
}

impl Migration {
    pub fn apply(&self, state: &[u8]) -> Result<Vec<u8>> {
        let state = state.strip_prefix("\u{feff}".as_bytes()).unwrap_or(state);
        let (places, moves): (Places, _) = (parse_state(state)?, moves(&providers_in(state)?, &self.providers));
        let start = |raw: &RawValue| raw.get().as_ptr().addr() - state.as_ptr().addr();
        let whole = |raw: &RawValue, value: Value| (start(raw)..start(raw) + raw.get().len(), value.to_string());
        let mut edits =
            Vec::from_iter(places.terraform_version.map(|raw| whole(raw, self.engine_version.as_str().into())));
        for (raw, text) in configurations(&places) {
            if let Some((module, old, alias)) = parts(&text)
                && let Some(new) = moves.get(old)
            {
                edits.push(whole(raw, format!("{module}provider[\"{new}\"]{alias}").into()));
            }
        }
        for (_, raw) in places.outputs.iter().flatten().filter(|(name, _)| self.sensitive_outputs.contains(name)) {
            let end = start(raw) + raw.get().len() - 1;
            let fields: BTreeMap<String, &RawValue> = parse_state(raw.get().as_bytes())?;
            edits.push(match fields.get("sensitive") {
                Some(mark) => whole(mark, true.into()),
                None if fields.is_empty() => (end..end, "\"sensitive\": true".to_owned()),
                None => (end..end, ", \"sensitive\": true".to_owned()),
            });
        }
        edits.sort_by_key(|(bytes, _)| bytes.start);
        let (mut copy, mut done) = (Vec::with_capacity(state.len()), 0);
        for (bytes, text) in edits {
            copy.extend([&state[done..bytes.start], text.as_bytes()].concat());
            done = bytes.end;
        }
        copy.extend(&state[done..]);
        Ok(copy)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_addresses_marks_and_the_version_change() {
        let state = r#"{"terraform_version": "0.12.31", "outputs": {"a": {"value": 1}, "b": {"value": 2, "sensitive": false}},
            "resources": [{"provider": "module.provider.provider.null.east", "instances": [{"provider": "provider.null",
            "n": 123456789012345678901234567890.10}]}, {"provider": "provider[\"old.example/-/pg\"]"},
            {"provider": "provider[\"old.example/b/dns\"].x"}, {"provider": "provider.terraform"}]}"#;
        let needed =
            ["new.example/a/null", "new.example/a/pg", "new.example/a/dns", "new.example/b/dns"].map(String::from);
        let migration = Migration {
            engine_version: "1.11.5".into(),
            providers: needed.into(),
            sensitive_outputs: vec!["a".into(), "b".into()],
        };
        let wanted = (state.replace("0.12.31", "1.11.5").replace("false", "true"))
            .replace("1}", "1, \"sensitive\": true}")
            .replace(".null.east", r#"[\"new.example/a/null\"].east"#)
            .replace("old.example/-", "new.example/a")
            .replace("old.example/b", "new.example/b");
        assert_eq!(String::from_utf8(migration.apply(state.as_bytes()).unwrap()).unwrap(), wanted);
        assert_eq!(migration.apply(wanted.as_bytes()).unwrap(), wanted.as_bytes());
    }

    #[test]
    fn an_odd_output_is_marked_or_refused_and_never_spoilt() {
        let migration = Migration { sensitive_outputs: vec!["a".into()], ..Migration::default() };
        let apply = |output: &str| migration.apply(format!(r#"{{"outputs": {{"a": {output}}}}}"#).as_bytes());
        for output in ["{}", r#"{"sensitive": null}"#] {
            assert_eq!(apply(output).unwrap(), br#"{"outputs": {"a": {"sensitive": true}}}"#);
        }
        assert!(apply("[null]").is_err());
    }
}
