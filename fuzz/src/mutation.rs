//! Changes a JSON input as a tree. A change of its bytes seldom leaves JSON, and so seldom gets past the library.

use fastrand::Rng;
use serde_json::{Value, json};

/// `None` leaves the turn to libFuzzer's own mutations.
pub fn of_json(input: &[u8], seed: u32) -> Option<Vec<u8>> {
    let mut random = Rng::with_seed(seed.into());
    let mut root = random.bool().then(|| serde_json::from_slice::<Value>(input).ok())??;
    let mut places = Vec::new();
    list_places(&root, String::new(), &mut places);
    let (from, to) = (random.choice(&places)?, random.choice(&places)?);
    let (other, value) = (root.pointer(from)?.clone(), root.pointer_mut(to)?);
    match (random.u8(..6), value) {
        (0, Value::Object(fields)) => drop(fields.insert(from.rsplit('/').next()?.to_owned(), other)),
        (0, Value::Array(items)) => items.push(other),
        (1, Value::Object(fields)) => fields.retain(|_, _| random.u8(..4) > 0),
        (1, Value::Array(items)) => drop(items.pop()),
        (2, value) => *value = json!([value.take()]),
        (3, value) => *value = other,
        (_, value) => *value = random.choice(oddities())?,
    }
    Some(root.to_string().into_bytes())
}

fn oddities() -> Vec<Value> {
    let plain = [Value::Null, json!(true), json!(false), json!([]), json!({}), json!(""), json!("é\n")];
    plain.into_iter().chain([json!(0), json!(-1), json!(0.5), json!(u64::MAX), json!(i64::MIN), json!(1e300)]).collect()
}

fn list_places(value: &Value, pointer: String, places: &mut Vec<String>) {
    for (key, field) in value.as_object().into_iter().flatten() {
        list_places(field, format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1")), places);
    }
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        list_places(item, format!("{pointer}/{index}"), places);
    }
    places.push(pointer);
}
