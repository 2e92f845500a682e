//! `provider`.

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use lockhouse_api::{Client, Result, registry::ProviderPackage};
use lockhouse_domain::{Error, text::quoted};

use super::{
    connection::connect,
    console::{Console, Outcome, wrong_usage},
    table::table,
};

#[derive(Subcommand)]
pub enum Command {
    /// List the packages in the mirror
    List,
    /// Put releases' zip files in the mirror (admins)
    Add {
        /// Under the names that they were published with
        #[arg(required = true, value_name = "FILE.zip")]
        files: Vec<PathBuf>,
        #[command(flatten)]
        publisher: Publisher,
    },
    /// Take a zip file out of the mirror (admins)
    Remove {
        /// The name that it was added under
        #[arg(value_name = "FILE.zip")]
        file: String,
        #[command(flatten)]
        publisher: Publisher,
    },
}

#[derive(Args)]
pub struct Publisher {
    /// The start of the provider's full address, as `tofu providers` prints it
    #[arg(long, value_name = "HOST/NAMESPACE")]
    from: String,
}

impl Publisher {
    fn place_of<'a>(&'a self, file: &'a str) -> Result<[&'a str; 3]> {
        match self.from.split('/').collect::<Vec<_>>()[..] {
            // Without this, a source address such as hashicorp/null would pass.
            [host, namespace] if host.contains(['.', ':']) || host == "localhost" => Ok([host, namespace, file]),
            _ => Err(wrong_usage(format!("{} is not HOST/NAMESPACE", quoted(&self.from)))
                .hint("`tofu providers` or `terraform providers` prints the full address; leave out its last part")),
        }
    }
}

impl Command {
    pub async fn run(self, console: Console) -> Outcome {
        let client = connect()?;
        match self {
            Self::List => print(console, &client.providers().await?),
            Self::Add { files, publisher } => {
                let mut added = Vec::new();
                for file in &files {
                    console.note(&format!("Sending {}", file.display()));
                    added.push(send(&client, &publisher, file).await?);
                }
                print(console, &added)
            }
            Self::Remove { file, publisher } => {
                client.remove_provider(publisher.place_of(&file)?).await?;
                console.deleted(&file)
            }
        }
    }
}

async fn send(client: &Client, publisher: &Publisher, path: &Path) -> Result<ProviderPackage> {
    let unreadable = |cause: std::io::Error| Error::invalid("file", format!("cannot read {}: {cause}", path.display()));
    let file = tokio::fs::File::open(path).await.map_err(unreadable)?;
    let metadata = file.metadata().await.map_err(unreadable)?;
    if !metadata.is_file() {
        return Err(Error::invalid("file", format!("{} is not a file", path.display())).into());
    }
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    client.add_provider(publisher.place_of(&name)?, file.into(), metadata.len()).await
}

fn print(console: Console, packages: &[ProviderPackage]) -> Outcome {
    let rows = packages.iter().map(|it| {
        [it.provider.as_str(), &it.version, &it.platform, if it.packed { "zip" } else { "folder" }].map(str::to_owned)
    });
    let empty = "The mirror is empty. An admin can fill it: lockhouse provider add FILE.zip --from HOST/NAMESPACE";
    console.print(packages, || table(["PROVIDER", "VERSION", "PLATFORM", "KEPT AS"], rows, empty))
}
