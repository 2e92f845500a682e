use super::console::{Console, Outcome};

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub async fn run(self, _: Console) -> Outcome {
        todo!()
    }
}
