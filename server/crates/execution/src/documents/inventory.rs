//! The managed resources of a state, counted and named as they pass, so that a state of any size takes little memory.

use std::{collections::BTreeSet, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{IgnoredAny, SeqAccess, Visitor},
};
use serde_json::value::RawValue;

const MOST_ADDRESSES: usize = 2_000;
const LONGEST_ADDRESS: usize = 300;

#[derive(Default)]
pub(super) struct Inventory {
    pub instances: usize,
    pub addresses: BTreeSet<String>,
}

/// A name that is no text does not make the state unreadable.
#[derive(Deserialize)]
struct Resource {
    mode: String,
    module: Option<Box<RawValue>>,
    #[serde(rename = "type")]
    kind: Option<Box<RawValue>>,
    name: Option<Box<RawValue>>,
    instances: Option<Vec<IgnoredAny>>,
}

/// An address without the keys of its instances, which can hold secrets.
pub fn without_keys(address: &str) -> String {
    let (mut plain, mut in_key, mut in_quotes, mut characters) = (String::new(), false, false, address.chars());
    while let Some(character) = characters.next() {
        match character {
            '\\' if in_quotes => _ = characters.next(),
            '"' if in_key => in_quotes = !in_quotes,
            '[' | ']' if !in_quotes => in_key = character == '[',
            _ if !in_key => plain.push(character),
            _ => {}
        }
    }
    plain
}

impl Inventory {
    fn add(&mut self, Resource { mode, module, kind, name, instances }: Resource) {
        let instances = instances.map_or(0, |all| all.len());
        if mode != "managed" || instances == 0 {
            return;
        }
        self.instances += instances;
        if self.addresses.len() < MOST_ADDRESSES {
            let text = |raw: Box<RawValue>| serde_json::from_str::<String>(raw.get()).ok();
            let parts: Vec<_> = [module, kind, name].into_iter().flatten().filter_map(text).collect();
            let address = without_keys(&parts.join("."));
            self.addresses.extend((1..=LONGEST_ADDRESS).contains(&address.len()).then_some(address));
        }
    }
}

impl<'de> Visitor<'de> for Inventory {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of resources")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut resources: A) -> Result<Self, A::Error> {
        while let Some(resource) = resources.next_element()? {
            self.add(resource);
        }
        Ok(self)
    }
}

impl<'de> Deserialize<'de> for Inventory {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self::default())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn no_key_is_left_in_an_address() {
        let mut rng = fastrand::Rng::with_seed(10);
        for _ in 0..1_000 {
            let key: String =
                (0..rng.usize(..8)).map(|_| rng.choice(['[', ']', '"', '\\', '.', 'é', '\n']).unwrap()).collect();
            let address = format!("module.a[{key}].module.b[3].aws_vpc.main[{key}]", key = json!(key));
            assert_eq!(without_keys(&address), "module.a.module.b.aws_vpc.main", "{address}");
        }
    }

    #[test]
    fn resources_above_the_limits_are_counted_but_not_named() {
        let resource = |name: Value| json!({ "mode": "managed", "type": "t", "name": name, "instances": [{}, {}] });
        let read = |names: Vec<Value>| {
            serde_json::from_str::<Inventory>(&Value::from_iter(names.into_iter().map(resource)).to_string()).unwrap()
        };
        let many = read((0..2_001).map(|number| json!(format!("n{number}"))).collect());
        assert_eq!((many.instances, many.addresses.len()), (4_002, 2_000));
        let odd = read(vec![json!("a".repeat(298)), json!("b".repeat(299)), json!(7)]);
        assert_eq!(Vec::from_iter(odd.addresses), ["t".to_owned(), format!("t.{}", "a".repeat(298))]);
    }
}
