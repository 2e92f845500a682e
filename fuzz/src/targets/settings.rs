//! Files of settings that people write.

use std::path::Path;

use lockhouse_infra::{contracts, fabrics::Definition};
use lockhouse_kernel::{Config, Ctx, catalogue};

use crate::{
    input::{assert_inside, text},
    server::{block_on, kernel},
};

pub fn config(input: &[u8]) -> Option<()> {
    // Such a key would have it read whatever file of this machine the fuzzer happens to name.
    let text = text(input).filter(|text| !text.contains("_file"))?;
    Config::parse("lockhouse.toml", text, Path::new(env!("CARGO_MANIFEST_DIR"))).ok().map(drop)
}

pub fn service(input: &[u8]) -> Option<()> {
    let (ctx, text) = (Ctx::system(&kernel(), None), text(input)?);
    let applied = block_on(catalogue::apply(&ctx, "service.toml", text));
    applied.inspect_err(|error| assert_ne!(error.kind, lockhouse_domain::ErrorKind::Internal, "{error}")).ok()?;
    assert!(!block_on(catalogue::apply(&ctx, "service.toml", text)).unwrap().changed, "it is stored as it was read");
    Some(())
}

pub fn fabric(input: &[u8]) -> Option<()> {
    let members = Definition::all_in(text(input)?, &"site".parse().unwrap()).ok()?;
    for (definition, after) in &members {
        assert_inside(&definition.dir);
        assert!(after.iter().all(|position| *position < members.len()));
    }
    Some(())
}

pub fn lockhouse_toml(input: &[u8]) -> Option<()> {
    contracts::fuzzing::manifest(text(input)?).ok().map(drop)
}

pub fn credentials(input: &[u8]) -> Option<()> {
    let text = text(input)?;
    let hosts = lockhouse_operator::fuzzing::hosts_in_credentials(text);
    hosts.inspect_err(|line| assert!(*line <= text.split('\n').count(), "there is no line {line}")).ok().map(drop)
}
