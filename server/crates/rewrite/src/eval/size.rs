//! Bounds what code can make the evaluator build. Forty locals that each double the last would fill any memory.

use crate::value::Value;

/// In bytes, with each shared part written out.
pub(super) const LARGEST: usize = 8 << 20;
const OF_A_VALUE: usize = size_of::<Value>();

/// `None` if together they are over the limit. It looks no further than that.
pub(super) fn of(values: &[Value]) -> Option<usize> {
    values.iter().try_fold(0, add)
}

fn add(sum: usize, value: &Value) -> Option<usize> {
    let keys: usize = value.fields().map_or(0, |fields| fields.keys().map(String::len).sum());
    let sum = Some(sum + OF_A_VALUE + keys + value.as_str().map_or(0, str::len)).filter(|sum| *sum <= LARGEST)?;
    value.children().try_fold(sum, add)
}

/// Whether so many copies of so many bytes are within the limit.
pub(super) fn allows(copies: usize, bytes: usize) -> bool {
    copies.saturating_mul(bytes) <= LARGEST
}

pub(super) fn too_much() -> Value {
    Value::unknown("too much")
}

#[cfg(test)]
mod tests {
    use crate::{
        Sources,
        eval::{Real, Scope, World},
        project::Project,
        syntax::parse_expression,
        value::Value,
    };

    /// `local.l0` is `first`, and each further one is `next` with `@` for the one before.
    fn value_of(expression: &str, first: &str, next: &str) -> Value {
        let local = |n: usize| format!("l{} = {}\n", n + 1, next.replace('@', &format!("local.l{n}")));
        let code = format!("locals {{\nl0 = {first}\n{}}}\n", (0..36).map(local).collect::<String>());
        let project = Project::load(&Sources { files: [("main.tf".to_owned(), code)].into(), ..Sources::default() });
        let (real, expression) = (Real::new(), parse_expression(expression, 0).unwrap());
        World::new(&project, &real).value(&expression, &Scope::default())
    }

    #[test]
    fn a_value_that_keeps_doubling_becomes_unknown() {
        for (first, next) in [(r#""ab""#, r#""${@}${@}""#), ("[1]", "[@, @]"), ("[1]", "concat(@, @)")] {
            assert!(!value_of("local.l10", first, next).has_unknown(), "{next}");
            assert!(value_of("local.l36", first, next).has_unknown(), "{next}");
        }
    }

    #[test]
    fn no_function_multiplies_two_large_values() {
        for call in [
            r#"replace(@, "a", @)"#,
            r#"replace(@, "/a/", @)"#,
            r#"join(@, split("a", @))"#,
            r#"formatlist("%s%s", @, split("a", @))"#,
        ] {
            let with = |local: &str| value_of(&call.replace('@', local), r#""ab""#, r#""${@}${@}""#);
            assert!(!with("local.l2").is_unknown() && with("local.l17").is_unknown(), "{call}");
        }
    }

    #[test]
    fn a_long_chain_of_splats_is_unknown_and_leaves_the_stack_alone() {
        assert_eq!(value_of("local.l0[*].a[*]", "[{ a = [1] }]", "@"), value_of("[[1]]", "1", "@"));
        for splat in ["[*]", ".*[0]"] {
            assert!(value_of(&format!("local.l0{}", splat.repeat(20_000)), "[1]", "@").is_unknown());
        }
    }
}
