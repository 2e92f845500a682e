//! Compares what a run would publish with what its workspace has published.

use lockhouse_domain::{Error, Result, ServiceId, text::quoted};
use lockhouse_execution::PlanMode;
use lockhouse_kernel::Kernel;

use super::{
    declared::{Break, Offer},
    model::{Change, Content, Contract, allowed},
    outputs::{Output, Outputs},
    schema, store,
};
use crate::runs::Run;

const LARGEST_VALUE: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Assessment {
    /// Why nothing can be published.
    pub faults: Vec<String>,
    pub breaks: Vec<Break>,
    pub updates: Vec<Update>,
    pub removed: Vec<Contract>,
}

impl Assessment {
    pub fn touched(&self) -> Vec<String> {
        let updated = self.updates.iter().map(|update| &update.offer.name);
        updated.chain(self.removed.iter().map(|contract| &contract.name)).cloned().collect()
    }
}

pub(super) struct Update {
    pub offer: Offer,
    pub output: Output,
    pub before: Option<Contract>,
    pub changes: Vec<Change>,
}

/// It applies all of the code, so what the code declares comes into force.
pub(super) fn is_complete(run: &Run) -> bool {
    run.options.targets.is_empty() && run.options.mode != PlanMode::RefreshOnly
}

/// With `only`, the workspace's other contracts are left out.
pub(super) async fn assess(
    kernel: &Kernel,
    run: &Run,
    offers: Vec<Offer>,
    outputs: Outputs,
    only: Option<&[String]>,
) -> Result<Assessment> {
    let (mut contracts, mut published) =
        (store::published_by(kernel.db().into(), &run.workspace_id).await?, Vec::new());
    contracts.retain(|contract| only.is_none_or(|names| names.contains(&contract.name)));
    for contract in contracts {
        let content = store::content(kernel, &contract, contract.version).await?;
        published.push((contract, content.ok_or_else(|| Error::internal("a contract has no current version"))?));
    }
    let (is_complete, is_destroy, service) =
        (is_complete(run), run.options.mode == PlanMode::Destroy, run.service.clone());
    let work = move || {
        if is_complete {
            return compare(&service, published, Some(offers), &outputs);
        }
        let mut found = compare(&service, published, None, &outputs);
        // The value comes from the new code, which may mean it for other readers.
        for Update { offer, .. } in found.updates.iter().filter(|it| !is_destroy && !offers.contains(&it.offer)) {
            found.faults.push(format!(
                "the code changes the terms of {}, so only a whole apply can change its value",
                offer.name
            ));
        }
        found
    };
    tokio::task::spawn_blocking(work).await.map_err(Error::internal)
}

/// Without `offers`, the run leaves the terms as they are, and only values can change.
fn compare(
    service: &ServiceId,
    mut published: Vec<(Contract, Content)>,
    offers: Option<Vec<Offer>>,
    outputs: &Outputs,
) -> Assessment {
    let offers = offers.unwrap_or_else(|| {
        published.retain(|(contract, _)| !outputs.says_nothing_of(&contract.output));
        published.iter().filter(|(contract, _)| outputs.get(&contract.output).is_some()).map(standing_offer).collect()
    });
    let mut found = Assessment::default();
    for offer in offers {
        let before = published.iter().position(|(it, _)| it.name == offer.name).map(|index| published.remove(index));
        let Some(output) = outputs.get(&offer.output).cloned() else {
            found.faults.push(format!(
                "{} needs the output {}, which is missing or null",
                offer.name,
                quoted(&offer.output)
            ));
            // Its readers are named too, since that is what the producer must know first.
            found.breaks.extend(before.map(|(contract, _)| removal(&contract)));
            continue;
        };
        if output.value.to_string().len() > LARGEST_VALUE {
            found.faults.push(format!("{} is larger than the limit of 1 MiB", offer.name));
        } else if let Some(schema) = &offer.schema {
            let faults = schema::faults(schema, &output.value, &output.unknown);
            found.faults.extend(faults.iter().map(|fault| format!("{} does not fit its schema {fault}", offer.name)));
        }
        let changes = match &before {
            Some((contract, content)) => {
                found.breaks.extend(breaks(service, contract, content, &offer, &output));
                changes(contract, content, &offer, &output, outputs.is_final)
            }
            None => vec![Change::Published],
        };
        if !changes.is_empty() {
            found.updates.push(Update { offer, output, before: before.map(|(contract, _)| contract), changes });
        }
    }
    found.removed = published.into_iter().map(|(contract, _)| contract).collect();
    found.breaks.extend(found.removed.iter().map(removal));
    found
}

fn standing_offer((contract, content): &(Contract, Content)) -> Offer {
    Offer {
        name: contract.name.clone(),
        output: contract.output.clone(),
        schema: content.schema.clone(),
        deprecated: contract.deprecated.clone(),
        readers: contract.readers.as_deref().cloned(),
    }
}

pub(super) fn removal(contract: &Contract) -> Break {
    Break { contract: contract.id.clone(), how: format!("removes the contract {}", contract.name), spared: Vec::new() }
}

fn changes(contract: &Contract, content: &Content, offer: &Offer, output: &Output, is_final: bool) -> Vec<Change> {
    // Only the state tells that a value holds a secret which the code does not mark.
    let is_sensitive = output.is_sensitive || contract.is_sensitive && !is_final;
    let all = [
        (Change::Value, !output.unknown.is_empty() || output.value != content.value || offer.output != contract.output),
        (Change::Schema, offer.schema != content.schema),
        (Change::Readers, offer.readers.as_ref() != contract.readers.as_deref()),
        (Change::Sensitivity, is_sensitive != contract.is_sensitive),
        (Change::Deprecation, offer.deprecated != contract.deprecated),
    ];
    all.into_iter().filter(|(_, has_changed)| *has_changed).map(|(change, _)| change).collect()
}

fn breaks(service: &ServiceId, contract: &Contract, content: &Content, offer: &Offer, output: &Output) -> Vec<Break> {
    let name = &contract.name;
    let mut found = Vec::new();
    let mut add = |how, spared| found.push(Break { contract: contract.id.clone(), how, spared });
    match (&content.schema, &offer.schema) {
        (Some(_), None) => add(format!("takes the schema from the contract {name}"), Vec::new()),
        (Some(old), Some(new)) => {
            if let Some(loss) = schema::lost_promise(old, new) {
                add(format!("changes the schema of {name} in a way that could break a reader ({loss})"), Vec::new());
            }
        }
        (None, _) => {}
    }
    if output.is_sensitive && !contract.is_sensitive {
        let why = "its output is marked so, or repeats text from a sensitive value";
        add(format!("makes the contract {name} sensitive ({why})"), Vec::new());
    } else if let Some(after) = allowed(service, offer.readers.as_deref(), output.is_sensitive)
        && contract.allowed().is_none_or(|before| before.iter().any(|reader| !after.contains(reader)))
    {
        add(format!("shuts readers out of the contract {name}"), after);
    }
    found
}
