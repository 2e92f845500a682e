//! Reads bodies and queries. An error names the field at fault and never repeats a value, which may be a secret.

use std::{str::FromStr, time::Duration};

use axum::{
    body::Body,
    extract::{FromRequest, FromRequestParts, Request},
    http::{HeaderMap, header::CONTENT_LENGTH, request::Parts},
};
use futures_util::StreamExt;
use lockhouse_domain::{Error, ErrorKind, Period, Result, text::shortened};
use serde::de::DeserializeOwned;

use crate::ApiError;

const LARGEST_BODY: usize = 1 << 20;
const DEFAULT_PAGE: u32 = 100;
const LONGEST_WAIT: Period = Period::seconds(30);

/// A JSON body, whatever its `Content-Type` says. An empty one reads as `{}`.
pub struct Input<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequest<S> for Input<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> Result<Self, ApiError> {
        let (parts, body) = request.into_parts();
        Ok(Self(from_json(&read_body(&parts.headers, body, LARGEST_BODY).await?)?))
    }
}

/// The query string.
pub struct Query<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        Ok(Self(from_query(parts.uri.query().unwrap_or_default())?))
    }
}

/// Parses a field's text into the type that a service takes.
pub fn field<T: FromStr<Err = Error>>(name: &str, text: &str) -> Result<T> {
    text.parse().map_err(|error: Error| Error { message: format!("{name}: {}", error.message), ..error }.field(name))
}

pub fn optional<T: FromStr<Err = Error>>(name: &str, text: Option<String>) -> Result<Option<T>> {
    text.map(|text| field(name, &text)).transpose()
}

pub fn page_size(limit: Option<u32>) -> i64 {
    limit.unwrap_or(DEFAULT_PAGE).into()
}

/// How long a long poll may hold its reply.
pub fn wait(text: Option<String>) -> Result<Option<Duration>> {
    match optional::<Period>("wait", text)? {
        Some(wait) if wait > LONGEST_WAIT => Err(Error::invalid("wait", format!("wait: the most is {LONGEST_WAIT}"))),
        wait => Ok(wait.map(Period::to_duration)),
    }
}

/// `limit` is a whole number of MiB.
pub async fn read_body(headers: &HeaderMap, body: Body, limit: usize) -> Result<Vec<u8>> {
    let too_large =
        || Error::new(ErrorKind::TooLarge, format!("the body is larger than the limit of {} MiB", limit >> 20));
    let declared = headers.get(CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse::<usize>().ok());
    if declared.is_some_and(|declared| declared > limit) {
        return Err(too_large());
    }
    let (mut pieces, mut bytes) = (body.into_data_stream(), Vec::new());
    while let Some(piece) = pieces.next().await {
        let piece = piece.map_err(|_| broke_off())?;
        if bytes.len() + piece.len() > limit {
            return Err(too_large());
        }
        bytes.extend_from_slice(&piece);
    }
    Ok(bytes)
}

pub fn broke_off() -> Error {
    Error::invalid("body", "the body broke off").hint("send the request again")
}

pub fn from_json<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let bytes = match bytes.trim_ascii_start() {
        [] => b"{}",
        [b'{', ..] => bytes,
        _ => return Err(Error::invalid("body", "the body must be a JSON object")),
    };
    let malformed = |cause: &serde_json::Error| Error::invalid("body", format!("the body is not valid JSON: {cause}"));
    let mut reader = serde_json::Deserializer::from_slice(bytes);
    let value = serde_path_to_error::deserialize(&mut reader).map_err(|error| match error.inner() {
        cause if cause.is_data() => {
            let cause = cause.to_string();
            misfit(&error.path().to_string(), cause.rsplit_once(" at line ").map_or(&cause, |(cause, _)| cause))
        }
        cause => malformed(cause),
    })?;
    reader.end().map_err(|cause| malformed(&cause))?;
    Ok(value)
}

fn from_query<T: DeserializeOwned>(query: &str) -> Result<T> {
    let pairs = || url::form_urlencoded::parse(query.as_bytes());
    // PostgreSQL cannot compare such text.
    if let Some((name, _)) = pairs().find(|(_, value)| value.contains('\0')) {
        return Err(misfit(&name, "holds a NUL character"));
    }
    serde_path_to_error::deserialize(serde_urlencoded::Deserializer::new(pairs()))
        .map_err(|error| misfit(&error.path().to_string(), &error.inner().to_string()))
}

/// Rewords serde's complaint about the field at `path`, leaving out the value that it quotes.
fn misfit(path: &str, cause: &str) -> Error {
    let named = |prefix: &str| {
        let name = cause.strip_prefix(prefix)?.trim_matches('`');
        Some(if path == "." { name.to_owned() } else { format!("{path}.{name}") })
    };
    let expected = cause.rsplit_once(", expected ").map(|(_, expected)| expected.replace('`', ""));
    let (field, complaint) = if let Some(field) = named("missing field ") {
        (field, "is missing".to_owned())
    } else if let Some(field) = named("duplicate field ") {
        (field, "is given twice".to_owned())
    } else if cause.starts_with("unknown field") {
        // A lost quote makes a value part of a key.
        let is_name = path.chars().all(|c| c.is_alphanumeric() || "_-.[]".contains(c));
        (
            if is_name { path } else { "a key" }.to_owned(),
            format!("is not a field here{}", expected.map(|e| format!("; expected {e}")).unwrap_or_default()),
        )
    } else {
        (
            path.to_owned(),
            expected.map_or_else(|| cause.to_owned(), |expected| format!("expected {}", plain(&expected))),
        )
    };
    let field = shortened(&field.replace(char::is_control, " "), 80);
    Error::invalid(&field, format!("{field}: {complaint}")).hint("/api/v1/openapi.json describes every field")
}

fn plain(rust_type: &str) -> &str {
    match rust_type {
        "a sequence" => "an array",
        "u32" | "u64" | "i64" => "a whole number",
        _ if rust_type.starts_with("struct ") => "an object",
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use lockhouse_api::{audit::AuditQuery, people::NewUser};

    use super::*;

    #[test]
    fn a_complaint_names_the_field() {
        for (body, field, message) in [
            ("", "name", "name: is missing"),
            (r#"{"name": "a", "name": "b"}"#, "name", "name: is given twice"),
            (r#"{"name": "a", "groups": ["b", 7]}"#, "groups[1]", "groups[1]: expected a string"),
            (r#"{"name": "a", "groups": "b"}"#, "groups", "groups: expected an array"),
            (r#"{"nmae": "a"}"#, "nmae", "nmae: is not a field here; expected one of name, groups, admin"),
            (r#"["a"]"#, "body", "the body must be a JSON object"),
            (r#"{"name": "a"} x"#, "body", "the body is not valid JSON: trailing characters at line 1 column 15"),
        ] {
            let error = from_json::<NewUser>(body.as_bytes()).unwrap_err();
            assert_eq!((error.field.as_deref(), error.message.as_str()), (Some(field), message));
        }
        assert_eq!(from_json::<NewUser>("\u{feff}{\r\n\"name\": \"a\"}\r\n".as_bytes()).unwrap().name, "a");
        for (query, field) in [("limit=many", "limit"), ("servce=a", "servce"), ("actor=%00", "actor")] {
            assert_eq!(from_query::<AuditQuery>(query).unwrap_err().field.as_deref(), Some(field));
        }
    }

    #[test]
    fn a_damaged_body_is_never_quoted() {
        let body = br#"{"name": "hunter2", "groups": ["hunter2"], "admin": "a, expected hunter2 at line 1"}"#;
        let mut rng = fastrand::Rng::with_seed(3);
        for _ in 0..3_000 {
            let mut damaged = body.to_vec();
            for _ in 0..rng.usize(..3) {
                damaged.remove(rng.usize(..damaged.len()));
            }
            if let Err(error) = from_json::<NewUser>(&damaged) {
                assert!(!format!("{error:?}").contains("hunter2"), "{error:?}");
            }
        }
    }
}
