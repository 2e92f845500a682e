use serde_json::json;

use super::*;

fn state(instances: &Value, outputs: &Value) -> StateDocument {
    let state = json!({"version": 4, "lineage": "l", "serial": 1, "outputs": outputs, "resources": [{
        "module": "module.m", "mode": "managed", "type": "thing", "name": "a",
        "provider": "provider[\"example.test/acme/thing\"].west", "instances": instances,
    }]});
    StateDocument::parse(state.to_string().as_bytes(), &[Secret::new("given-secret")]).unwrap()
}

#[test]
fn marked_copied_named_and_given_secrets_are_hidden() {
    let dynamic = json!({"value": {"pin": "marked-secret", "size": 3}, "type": ["object", {}]});
    let state = state(
        &json!([{
            "index_key": "given-secret", "status": "tainted",
            "attributes": {
                "input": dynamic, "output": dynamic, "users": [{"adminPassword": "named-secret"}],
                "url": "db://named-secret@host", "use_token": true,
            },
            "sensitive_attributes": [[
                {"type": "get_attr", "value": "input"}, {"type": "index", "value": {"value": "pin", "type": "string"}},
            ]],
        }]),
        &json!({"copy": {"value": ["marked-secret"]}, "plain": {"value": 1}}),
    );
    let resource = state.resources().remove(0);
    assert_eq!(resource.address, "module.m.thing.a[\"(sensitive)\"]");
    assert_eq!((&*resource.provider, resource.tainted), ("example.test/acme/thing", true));
    let hidden = resource.attributes.iter().filter(|(_, shown)| *shown == Shown::Sensitive).map(|(path, _)| &**path);
    assert_eq!(hidden.collect::<Vec<_>>(), ["input.pin", "output.pin", "url", "users[0].adminPassword"]);
    assert_eq!(resource.attributes.len(), 7);
    assert_eq!(state.outputs().iter().map(|output| output.sensitive).collect::<Vec<_>>(), [true, false]);
    assert_eq!(state.secrets().iter().map(Secret::expose).collect::<Vec<_>>(), ["marked-secret", "named-secret"]);
}

#[test]
fn a_diff_lists_what_changed_and_hides_the_secrets_of_both_versions() {
    let instance = |key: u8, value: &str| json!({"index_key": key, "attributes": {"value": value}});
    let before = state(
        &json!([instance(0, "same"), instance(1, "plain at first"), instance(2, "gone")]),
        &json!({"o": {"value": 1}, "same": {"value": 1}}),
    );
    let after = state(
        &json!([instance(0, "same"), instance(1, "other"), instance(3, "new")]),
        &json!({"o": {"value": "plain at first", "sensitive": true}, "same": {"value": 1}}),
    );
    let diff = StateDocument::diff(&before, &after);
    let changes: Vec<_> = diff.resources.iter().map(|change| (&change.address[16..], change.action.as_str())).collect();
    assert_eq!(changes, [("[2]", "delete"), ("[1]", "update"), ("[3]", "create")]);
    assert_eq!(diff.resources[1].attributes[0].before, Shown::Sensitive);
    assert_eq!(diff.outputs.iter().map(|output| &output.after).collect::<Vec<_>>(), [&Shown::Sensitive]);
    assert_eq!(StateDocument::diff(&after, &after), StateDiff::default());
}

#[test]
fn any_path_below_an_attribute_hides_something_and_breaks_nothing() {
    let mut rng = fastrand::Rng::with_seed(5);
    let steps = [json!("a"), json!("b"), json!(0), json!(1), json!(u64::MAX), json!(-1), json!({"x": 1}), json!(null)];
    for _ in 0..500 {
        let mut path = || -> Vec<Value> {
            let below = (0..rng.usize(..4)).map(|_| &steps[rng.usize(..steps.len())]);
            [&steps[0]].into_iter().chain(below).map(|step| json!({"value": step})).collect()
        };
        let attributes = json!({"a": [{"a": "one", "b": ["two"]}, "three"], "b": "four"});
        let instances = json!([{"attributes": attributes, "sensitive_attributes": [path(), path()]}]);
        let shown = state(&instances, &json!({})).resources().remove(0).attributes;
        assert!(shown.iter().any(|(_, shown)| *shown == Shown::Sensitive), "{instances}");
        assert_eq!(shown.last().unwrap().1, Shown::Value("\"four\"".into()));
    }
}
