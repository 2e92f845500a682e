//! What identifies a state file: its lineage and serial.

use std::{io::Read, ops::Range};

use lockhouse_domain::{Error, Result};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, error::Category, value::RawValue};

use super::inventory::Inventory;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StateHeader {
    pub lineage: String,
    pub serial: i64,
    pub engine_version: String,
    /// Instances of managed resources; data sources do not count.
    pub resource_count: i64,
    /// Of the first 2,000 managed resources, without the keys of instances.
    pub addresses: Vec<String>,
    /// OpenTofu has encrypted it, so its resources cannot be counted.
    pub opaque: bool,
}

#[derive(Deserialize)]
struct Header {
    version: Option<u64>,
    /// OpenTofu's own encryption leaves only the lineage and the serial readable.
    encryption_version: Option<IgnoredAny>,
    lineage: Option<String>,
    serial: Option<i64>,
    terraform_version: Option<String>,
    resources: Option<Inventory>,
}

fn refusal(message: impl Into<String>) -> Error {
    Error::invalid("state", message).hint("Use the file that `tofu state pull` or `terraform state pull` prints.")
}

pub(super) fn parse_state<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T> {
    let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    if json.trim_ascii().is_empty() {
        return Err(refusal("the state is empty"));
    }
    parse_from(serde_json::Deserializer::from_slice(json))
}

fn parse_from<'a, T: Deserialize<'a>>(
    mut reader: serde_json::Deserializer<impl serde_json::de::Read<'a>>,
) -> Result<T> {
    // Serde's own message may quote a value.
    let parsed =
        serde_path_to_error::deserialize(&mut reader).map_err(|error| (error.path().clone(), error.into_inner()));
    let parsed = parsed.map_err(|(path, cause)| (outline(&path), cause));
    parsed.and_then(|state| reader.end().map(|()| state).map_err(|cause| (String::new(), cause))).map_err(
        |(place, cause)| {
            let what = match cause.classify() {
                Category::Eof => "ends too early",
                Category::Data => "has a missing or unexpected value",
                Category::Syntax | Category::Io => "is not valid JSON",
            };
            refusal(format!("the state {what}{place} at line {}, column {}", cause.line(), cause.column()))
        },
    )
}

/// The first steps of a path, which are the format's own keys and never a user's.
fn outline(path: &serde_path_to_error::Path) -> String {
    let mut steps = path.iter().map(ToString::to_string);
    match steps.next().as_deref() {
        Some("resources") => {
            format!(" in resources{}", steps.next().filter(|step| step.starts_with('[')).unwrap_or_default())
        }
        Some(key @ ("version" | "serial" | "lineage" | "terraform_version" | "outputs")) => format!(" in {key}"),
        _ => String::new(),
    }
}

pub fn state_header(bytes: &[u8]) -> Result<StateHeader> {
    checked(parse_state(bytes)?)
}

/// For a state that is too large to hold, and has no BOM. It blocks.
pub fn state_header_from(state: impl Read) -> Result<StateHeader> {
    checked(parse_from(serde_json::Deserializer::from_reader(std::io::BufReader::new(state)))?)
}

fn checked(header: Header) -> Result<StateHeader> {
    match header.version {
        Some(4) => {}
        None if header.encryption_version.is_some() => {}
        None => return Err(refusal("the state has no format version")),
        Some(version) => {
            return Err(Error::invalid("state", format!("the state has format version {version}, not 4"))
                .hint("Apply it once with Terraform 0.12 or later, and use the state that this writes."));
        }
    }
    let is_word = |text: &String| (1..=200).contains(&text.len()) && !text.contains(char::is_control);
    let Inventory { instances, addresses } = header.resources.unwrap_or_default();
    Ok(StateHeader {
        lineage: header.lineage.filter(is_word).ok_or_else(|| refusal("the state has no valid lineage"))?,
        serial: header.serial.filter(|serial| *serial >= 0).ok_or_else(|| refusal("the state has no valid serial"))?,
        engine_version: header.terraform_version.filter(is_word).unwrap_or_default(),
        opaque: header.encryption_version.is_some(),
        resource_count: i64::try_from(instances).unwrap_or(i64::MAX),
        addresses: addresses.into_iter().collect(),
    })
}

/// The same state under another lineage and serial. Every other byte stays, but for a BOM, which engines refuse.
pub fn state_with(bytes: &[u8], lineage: &str, serial: i64) -> Result<Vec<u8>> {
    state_header(bytes)?;
    rewritten(bytes, lineage, serial)
}

fn rewritten(bytes: &[u8], lineage: &str, serial: i64) -> Result<Vec<u8>> {
    #[derive(Deserialize)]
    struct Places<'a> {
        #[serde(borrow)]
        lineage: &'a RawValue,
        #[serde(borrow)]
        serial: &'a RawValue,
    }

    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let places: Places = parse_state(bytes)?;
    let range = |raw: &RawValue| -> Range<usize> {
        let start = raw.get().as_ptr().addr() - bytes.as_ptr().addr();
        start..start + raw.get().len()
    };
    let mut edits = [(range(places.lineage), Value::from(lineage)), (range(places.serial), Value::from(serial))];
    edits.sort_by_key(|(range, _)| std::cmp::Reverse(range.start));
    let mut state = bytes.to_vec();
    for (range, value) in edits {
        state.splice(range, value.to_string().into_bytes());
    }
    Ok(state)
}

/// An engine that fails to save a workspace's very first state has not chosen a lineage yet, and leaves it blank.
pub(crate) fn with_a_lineage(bytes: Vec<u8>, lineage: &str) -> Vec<u8> {
    match parse_state(&bytes) {
        Ok(Header { lineage: Some(own), serial, .. }) if own.is_empty() => {
            rewritten(&bytes, lineage, serial.unwrap_or(0).max(1)).unwrap_or(bytes)
        }
        _ => bytes,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const STATE: &str = "{\"version\": 4, \"serial\" : 7 ,\r\n \"lineage\": \"old\", \"terraform_version\": \"1.9.1\",
        \"resources\": [{\"mode\": \"data\", \"instances\": [{}]}, {\"mode\": \"managed\", \"instances\":
        [{\"attributes\": {\"serial\": 123456789012345678901234567890.10, \"password\": \"hunter2\"}}, {}]}]}\n";

    #[test]
    fn only_lineage_and_serial_are_rewritten() {
        let with_bom = format!("\u{feff}{STATE}");
        let header = state_header(with_bom.as_bytes()).unwrap();
        assert_eq!((&*header.lineage, header.serial, &*header.engine_version), ("old", 7, "1.9.1"));
        assert_eq!(header.resource_count, 2);
        let rewritten = state_with(with_bom.as_bytes(), "a\"b", 1000).unwrap();
        assert_eq!(String::from_utf8(rewritten).unwrap(), STATE.replace(" 7 ", " 1000 ").replace("old", "a\\\"b"));
    }

    #[test]
    fn a_refusal_gives_the_place_and_no_content() {
        let message = |text: &str| state_header(text.as_bytes()).unwrap_err().message;
        assert_eq!(
            message("{\n\"serial\": \"hunter2\"}"),
            "the state has a missing or unexpected value in serial at line 2, column 19"
        );
        assert_eq!(message(r#"{"version": 3}"#), "the state has format version 3, not 4");
        assert_eq!(message(r#"{"version": 4, "serial": 1}"#), "the state has no valid lineage");
        assert_eq!(message(" \n"), "the state is empty");
    }

    #[test]
    fn damaged_state_is_refused_quietly_or_rewritten_rightly() {
        let mut rng = fastrand::Rng::with_seed(4);
        for _ in 0..2000 {
            let mut bytes = STATE.as_bytes().to_vec();
            let place = rng.usize(..bytes.len());
            bytes[place] = rng.u8(..);
            assert_eq!(state_header_from(&bytes[..]).ok(), state_header(&bytes).ok());
            match state_with(&bytes, "new", 9).and_then(|state| state_header(&state)) {
                Ok(header) => assert_eq!((&*header.lineage, header.serial), ("new", 9)),
                Err(error) => assert!(!error.message.contains("hunter")),
            }
        }
    }
}
