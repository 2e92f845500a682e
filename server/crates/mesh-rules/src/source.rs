//! A file's text, and places in it.

use std::fmt;

use lockhouse_domain::text::without_bom;
use serde::{Deserialize, Serialize};

/// How much of a long line is shown on each side of a place.
const REACH: usize = 160;

#[derive(Debug)]
pub struct Source {
    pub name: String,
    /// Without its byte order mark.
    pub(crate) text: String,
    pub(crate) encoding: Encoding,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Encoding {
    Utf8,
    Utf8WithMark,
    Utf16,
}

/// All zero in an object that came from a cluster.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Spot {
    pub line: u32,
    pub column: u32,
    /// In bytes.
    pub start: u32,
    pub end: u32,
}

/// A line, in three parts around what is meant.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Excerpt {
    pub before: String,
    pub marked: String,
    pub after: String,
}

/// A file that fails the whole run, since what it holds is unknown.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unreadable {
    pub file: String,
    pub line: Option<u32>,
    pub message: String,
}

impl fmt::Display for Unreadable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}: {}", self.file, self.message),
            None => write!(f, "{}: {}", self.file, self.message),
        }
    }
}

impl Source {
    pub fn new(name: impl Into<String>, text: String) -> Self {
        match text.starts_with('\u{feff}') {
            true => Self { name: name.into(), text: without_bom(&text).to_owned(), encoding: Encoding::Utf8WithMark },
            false => Self { name: name.into(), text, encoding: Encoding::Utf8 },
        }
    }

    /// PowerShell writes UTF-16, and kubectl reads it.
    pub fn decode(name: String, bytes: Vec<u8>) -> Result<Self, Unreadable> {
        let unit: fn([u8; 2]) -> u16 = match bytes[..] {
            [0xff, 0xfe, ..] => u16::from_le_bytes,
            [0xfe, 0xff, ..] => u16::from_be_bytes,
            _ => {
                return String::from_utf8(bytes).map(|text| Self::new(&name, text)).map_err(|cause| {
                    let sound = &cause.as_bytes()[..cause.utf8_error().valid_up_to()];
                    let line = sound.iter().filter(|byte| **byte == b'\n').count() as u32 + 1;
                    Unreadable {
                        file: name,
                        line: Some(line),
                        message: "this is not UTF-8; save the file as that".into(),
                    }
                });
            }
        };
        let units: Vec<u16> = bytes[2..].as_chunks().0.iter().copied().map(unit).collect();
        Ok(Self { name, text: String::from_utf16_lossy(&units), encoding: Encoding::Utf16 })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub(crate) fn unreadable(&self, line: u32, message: impl Into<String>) -> Unreadable {
        Unreadable { file: self.name.clone(), line: Some(line.max(1)), message: message.into() }
    }

    pub(crate) fn excerpt(&self, spot: Spot) -> Excerpt {
        let floor = |at: usize| self.text.floor_char_boundary(at);
        let start = floor(spot.start as usize);
        let before = self.text[floor(start.saturating_sub(REACH))..start].rsplit('\n').next().unwrap_or_default();
        let rest = self.text[start..floor(start + REACH)].split(['\r', '\n']).next().unwrap_or_default();
        let (marked, after) = rest.split_at(rest.floor_char_boundary((spot.end as usize).saturating_sub(start)));
        Excerpt { before: before.to_owned(), marked: marked.to_owned(), after: after.to_owned() }
    }
}
