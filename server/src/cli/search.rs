//! `search`.

use clap::Args;

use super::{
    connection::connect,
    console::{Console, Outcome},
    table::table,
};

#[derive(Args)]
pub struct Command {
    /// Part of a name, a description, a message or a reason, words of a resource's address, or an id
    #[arg(required = true, value_name = "TEXT")]
    words: Vec<String>,
}

impl Command {
    pub async fn run(self, console: Console) -> Outcome {
        let found = connect()?.search(&self.words.join(" ")).await?;
        console.print(&found, || {
            let rows = found.hits.iter().map(|hit| [hit.kind.clone(), hit.name.clone(), hit.detail.clone()]);
            let rest = if found.cut_short { "There may be more. Add a word to narrow the search.\n" } else { "" };
            table(
                ["KIND", "NAME", "ABOUT"],
                rows,
                "Nothing that you can see matches. Older runs and requests are found only by their whole id.\n",
            ) + rest
        })
    }
}
