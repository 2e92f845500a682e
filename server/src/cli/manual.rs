//! `completions` and `man`.

use std::{fs, io, path::PathBuf};

use clap::Args;
use clap_complete::Shell;
use lockhouse_domain::Error;
use serde_json::json;

use super::{
    console::{Console, Outcome},
    definition,
};

#[derive(Args)]
pub struct Completions {
    /// The shell that will read it
    shell: Shell,
}

#[derive(Args)]
pub struct Man {
    /// Write lockhouse.1, and a page for each command, into this folder
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
}

impl Completions {
    pub fn run(self, console: Console) -> Outcome {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut definition(), "lockhouse", &mut script);
        let script = String::from_utf8_lossy(&script);
        console.print(&json!({ "script": script }), || &script)
    }
}

impl Man {
    pub fn run(self, console: Console) -> Outcome {
        let Some(dir) = self.dir else {
            let mut page = Vec::new();
            clap_mangen::Man::new(definition()).render(&mut page).map_err(Error::internal)?;
            let page = String::from_utf8_lossy(&page);
            return console.print(&json!({ "page": page }), || &page);
        };
        let refusal = |cause: io::Error| Error::invalid("dir", format!("cannot write to {}: {cause}", dir.display()));
        fs::create_dir_all(&dir).and_then(|()| clap_mangen::generate_to(definition(), &dir)).map_err(refusal)?;
        console.print(&json!({ "dir": dir.to_string_lossy() }), || format!("Wrote the pages to {}.", dir.display()))
    }
}
