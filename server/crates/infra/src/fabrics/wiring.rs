//! The order of a file's members, from what they publish and consume, and from `after`.

use std::collections::{BTreeMap, BTreeSet};

use lockhouse_domain::{Error, Result, text::quoted};

use super::{file::File, order::Order};
use crate::contracts::Manifest;

const MOST_LINKS: usize = 100_000;
const LONGEST_CYCLE_SHOWN: usize = 20;

/// `outside` holds the contracts that the environment itself has.
pub(super) fn order(file: &File, manifests: &[Manifest], outside: &[String]) -> Result<Order> {
    let producers = producers(file, manifests)?;
    let known: BTreeSet<&str> = producers.keys().copied().chain(outside.iter().map(String::as_str)).collect();
    // For each member: its leaders, with the contract that it reads of each, if any.
    let (mut reasons, mut links) = (Vec::new(), 0);
    for (index, (entry, manifest)) in file.members.iter().zip(manifests).enumerate() {
        let mut own: BTreeMap<usize, Option<&str>> = entry.after.iter().map(|&leader| (leader, None)).collect();
        for consume in &manifest.consume {
            // Most patterns only list names. Trying each on every contract would take the square of the fabric's size.
            let candidates: Vec<&str> = match consume.is_spelled_out() {
                true => consume.named().filter_map(|name| known.get(name).copied()).collect(),
                false => known.iter().copied().collect(),
            };
            let read: Vec<&str> =
                candidates.into_iter().filter(|name| consume.matches(name) && !manifest.publishes(name)).collect();
            let is_own = |name: &&String| !read.is_empty() && manifest.publishes(name);
            if let Some(missing) = consume.missing(read.iter().copied()).iter().find(|name| !is_own(name)) {
                let (name, missing, environment) = (&entry.name, quoted(missing), &file.environment);
                let message = format!(
                    "{name} consumes the contract {missing}, which no other member and no workspace in {environment} publishes"
                );
                return Err(Error::invalid(format!("members[{index}]"), message));
            }
            own.extend(read.into_iter().filter_map(|name| Some((*producers.get(name)?, Some(name)))));
        }
        links += own.len();
        if links > MOST_LINKS {
            return Err(Error::invalid("members", format!("a fabric has at most {MOST_LINKS} dependencies")));
        }
        reasons.push(own);
    }
    Order::new(reasons.iter().map(|own| own.keys().copied().collect()).collect()).map_err(|cycle| {
        let step = |at: usize| {
            let (member, leader) = (cycle[at], cycle[(at + 1) % cycle.len()]);
            let (name, leader_name) = (&file.members[member].name, &file.members[leader].name);
            match reasons[member][&leader] {
                Some(contract) => format!("{name} reads {contract} from {leader_name}"),
                None => format!("{name} comes after {leader_name}"),
            }
        };
        let mut steps: Vec<_> = (0..cycle.len().min(LONGEST_CYCLE_SHOWN)).map(step).collect();
        steps.extend((cycle.len() > steps.len()).then(|| format!("and {} more", cycle.len() - LONGEST_CYCLE_SHOWN)));
        Error::invalid(format!("members[{}]", cycle[0]), format!("there is a cycle: {}", steps.join(", ")))
    })
}

fn producers<'a>(file: &File, manifests: &'a [Manifest]) -> Result<BTreeMap<&'a str, usize>> {
    let mut producers = BTreeMap::new();
    for (index, manifest) in manifests.iter().enumerate() {
        for publish in &manifest.publish {
            if let Some(earlier) = producers.insert(publish.name.as_str(), index) {
                let (one, other) = (&file.members[earlier].name, &file.members[index].name);
                let message = format!("both {one} and {other} publish the contract {}", publish.name);
                return Err(Error::invalid(format!("members[{index}]"), message));
            }
        }
    }
    Ok(producers)
}
