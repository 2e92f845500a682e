//! The shortest secret that is looked for in text.

use lockhouse_domain::Secret;

#[test]
fn a_secret_of_4_characters_is_masked_in_a_log() {
    let mut log = "äbc wxyz".to_owned();
    lockhouse_execution::masked(&[Secret::new("äbc"), Secret::new("wxyz")], [&mut log]);
    assert_eq!(log, "äbc (sensitive)");
}
