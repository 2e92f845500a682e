//! Reads the TOML files that people write, with errors that name the key and the line.

use serde::de::DeserializeOwned;
use toml::de::{DeTable, DeValue};

use crate::{Error, ErrorKind, Result, text::without_bom};

pub const LARGEST: usize = 256 * 1024;

pub struct TomlFile<'a> {
    name: &'a str,
    text: &'a str,
    largest: usize,
}

impl<'a> TomlFile<'a> {
    pub fn new(name: &'a str, text: &'a str) -> Self {
        Self { name, text: without_bom(text), largest: LARGEST }
    }

    /// For a kind of file that may be larger than the others.
    #[must_use]
    pub fn up_to(self, largest: usize) -> Self {
        Self { largest, ..self }
    }

    /// Errors never quote the file's lines, which may hold secrets.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        if self.text.len() > self.largest {
            let message = format!("{} is larger than the limit of {} KiB", self.name, self.largest / 1024);
            return Err(Error::new(ErrorKind::TooLarge, message));
        }
        let document = toml::Deserializer::parse(self.text).map_err(|cause| {
            let offset = cause.span().map(|span| span.start);
            if offset.is_some_and(|offset| self.line_at(offset).contains('\u{a0}')) {
                return self.error(offset, "", "this line has a no-break space; type a plain one in its place");
            }
            self.error(offset, offset.and_then(|offset| self.key_on_line(offset)).unwrap_or(""), cause.message())
        })?;
        serde_path_to_error::deserialize(document).map_err(|cause| {
            let key = cause.path().to_string();
            let message =
                cause.inner().message().replace("unknown field", "unknown key").replace("missing field", "missing key");
            let message = ["u8", "u16"].iter().fold(message, |message, kind| {
                message.replace(&format!("expected {kind}"), "expected a whole number, without quotes")
            });
            self.error(cause.inner().span().map(|span| span.start), key.trim_matches('.'), &message)
        })
    }

    /// Adds the file and line to an error whose field is a key path such as `access.roles[1].target`.
    pub fn locate(&self, error: Error) -> Error {
        let Some(key) = &error.field else { return error };
        Error { message: self.error(self.offset_of(key), key, &error.message).message, ..error }
    }

    fn error(&self, offset: Option<usize>, key: &str, message: &str) -> Error {
        let line = offset.map(|offset| format!(", line {}", self.before(offset).matches('\n').count() + 1));
        let place = format!("{}{}", self.name, line.unwrap_or_default());
        match key {
            "" => Error::new(ErrorKind::Invalid, format!("{place}: {}", message.trim())),
            key => Error::invalid(key, format!("{place}: {key}: {}", message.trim())),
        }
        .hint("correct the file and try again; nothing was changed")
    }

    fn before(&self, offset: usize) -> &str {
        &self.text[..self.text.floor_char_boundary(offset)]
    }

    fn line_at(&self, offset: usize) -> &str {
        let start = self.before(offset).rfind('\n').map_or(0, |newline| newline + 1);
        self.text[start..].lines().next().unwrap_or_default()
    }

    /// The bare key that starts the line of a syntax error.
    fn key_on_line(&self, offset: usize) -> Option<&str> {
        let key = self.line_at(offset).split_once('=')?.0.trim();
        (key.len() <= 40 && key.chars().all(|c| c.is_ascii_lowercase() || "_.".contains(c))).then_some(key)
    }

    /// Where the key is; for a missing one, where the nearest table around it is.
    fn offset_of(&self, key: &str) -> Option<usize> {
        let root = DeValue::Table(DeTable::parse(self.text).ok()?.into_inner());
        let (mut value, mut offset) = (&root, None);
        for step in key.split(['.', '[', ']']).filter(|step| !step.is_empty()) {
            let Some(next) = step.parse::<usize>().map_or_else(|_| value.get(step), |index| value.get(index)) else {
                break;
            };
            (value, offset) = (next.get_ref(), Some(next.span().start));
        }
        offset
    }
}

/// Makes an error about a key of a table into one about that key in the whole file.
pub fn within(table: &str, error: Error) -> Error {
    let key = format!("{table}.{}", error.field.as_deref().unwrap_or_default());
    error.field(key)
}
