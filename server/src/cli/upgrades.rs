use super::console::{Console, Outcome};

#[derive(clap::Args)]
pub struct Upgrade {}

impl Upgrade {
    pub async fn run(self, _: Console) -> Outcome {
        todo!()
    }
}

#[derive(clap::Args)]
pub struct Fleet {}

impl Fleet {
    pub async fn run(self, _: Console) -> Outcome {
        todo!()
    }
}

#[derive(clap::Subcommand)]
pub enum CampaignCommand {}

impl CampaignCommand {
    pub async fn run(self, _: Console) -> Outcome {
        todo!()
    }
}
