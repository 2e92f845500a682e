//! `aws_iam_policy_document`, the one data source that only reshapes its arguments. Many modules build on it.

use crate::value::Value;

pub(crate) const KIND: &str = "aws_iam_policy_document";
/// Each key of a statement in JSON, and the argument that gives it.
pub(crate) const PLAIN: [(&str, &str); 6] = [
    ("Sid", "sid"),
    ("Effect", "effect"),
    ("Action", "actions"),
    ("NotAction", "not_actions"),
    ("Resource", "resources"),
    ("NotResource", "not_resources"),
];
pub(crate) const PRINCIPALS: [(&str, &str); 2] = [("Principal", "principals"), ("NotPrincipal", "not_principals")];

/// The statements that come from other documents. `None` where they do more than add to the list.
pub(crate) fn inherited(arguments: &Value) -> Option<Vec<Value>> {
    let documents = arguments.field("source_policy_documents").children().filter(|it| !it.is_zero());
    let statements = documents.map(|it| Some(it.as_document()?.field("Statement").items()?.to_vec()));
    statements
        .collect::<Option<Vec<_>>>()
        .filter(|_| arguments.field("override_policy_documents").is_empty())
        .map(|all| all.concat())
}

pub(super) fn document(arguments: &Value) -> Option<Value> {
    let statements = inherited(arguments)?.into_iter().chain(arguments.field("statement").children().map(statement));
    let version = arguments.field("version").as_str().unwrap_or("2012-10-17");
    let fields = [
        ("Version", Value::text(version)),
        ("Id", arguments.field("policy_id").clone()),
        ("Statement", Value::list(statements)),
    ];
    (!arguments.has_unknown()).then(|| Value::text(object(fields).to_json().to_string().replace("&{", "${")))
}

fn object<'a>(fields: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    Value::map(fields.into_iter().filter(|(_, value)| !value.is_zero()).map(|(key, value)| (key.to_owned(), value)))
}

fn statement(block: &Value) -> Value {
    let name = |block: &Value, key: &str| block.field(key).to_text().unwrap_or_default();
    let principals = PRINCIPALS.map(|(key, argument)| {
        let all =
            Value::map(block.field(argument).children().map(|it| (name(it, "type"), it.field("identifiers").clone())));
        (key, if all.field("*").is_empty() { all } else { Value::text("*") })
    });
    let conditions = || block.field("condition").children();
    let test = |test: String| {
        let own = conditions()
            .filter(|it| name(it, "test") == test)
            .map(|it| (name(it, "variable"), it.field("values").clone()));
        (test.clone(), Value::map(own))
    };
    let condition = ("Condition", Value::map(conditions().map(|it| test(name(it, "test")))));
    let plain = PLAIN.map(|(key, argument)| (key, block.field(argument).clone()));
    object([("Effect", Value::text("Allow"))].into_iter().chain(plain).chain(principals).chain([condition]))
}
