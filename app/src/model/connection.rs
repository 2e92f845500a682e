/// The outcome of a test of a target or a channel.
#[derive(Clone, Debug, Default)]
pub struct ConnectionTest {
    pub name: String,
    /// What was tried, and why it failed if it did.
    pub checks: Vec<(String, Option<String>)>,
}
