//! The fields of a query string or a posted form. A name may repeat.

use std::{convert::Infallible, str::FromStr, sync::Arc};

use axum::{
    body::{Body, Bytes},
    extract::FromRequestParts,
    http::{HeaderMap, header, request::Parts},
};
use futures_util::{StreamExt, stream};
use lockhouse_app::Form;
use lockhouse_domain::{Error, ErrorKind, Result};

use crate::{
    PageError,
    error::{shown, too_large},
};

const MOST_FIELDS: usize = 2_000;

#[derive(Default)]
pub struct Fields {
    values: Vec<(String, String)>,
    files: Vec<(String, Upload)>,
}

pub struct Upload {
    pub name: String,
    pub bytes: Bytes,
}

impl Fields {
    /// The first value, or "".
    pub fn get(&self, name: &str) -> &str {
        self.values.iter().find(|(key, _)| key == name).map_or("", |(_, value)| value)
    }

    pub fn all(&self, name: &str) -> Vec<&str> {
        self.values.iter().filter(|(key, _)| key == name).map(|(_, value)| value.as_str()).collect()
    }

    pub fn is_checked(&self, name: &str) -> bool {
        matches!(self.get(name), "on" | "true")
    }

    /// The trimmed value, unless it is blank.
    pub fn filled(&self, name: &str) -> Option<&str> {
        Some(self.get(name).trim()).filter(|value| !value.is_empty())
    }

    pub fn parse<T: FromStr<Err = Error>>(&self, name: &str) -> Result<T> {
        self.optional(name)?.ok_or_else(|| Error::invalid(name, format!("{} is empty", name.replace('_', " "))))
    }

    pub fn optional<T: FromStr<Err = Error>>(&self, name: &str) -> Result<Option<T>> {
        self.filled(name).map(str::parse).transpose().map_err(|error: Error| error.field(name))
    }

    /// A time that names no zone is in UTC.
    pub fn time(&self, name: &str) -> Result<Option<lockhouse_domain::Time>> {
        self.optional(name).or_else(|error| format!("{}Z", self.get(name).trim()).parse().map(Some).map_err(|_| error))
    }

    /// The `page` of a list. What is not a number gives the first.
    pub fn page(&self) -> usize {
        self.get("page").parse().unwrap_or(1)
    }

    /// `None` if no file was chosen.
    pub fn file(&self, name: &str) -> Option<&Upload> {
        let upload = self.files.iter().find(|(key, _)| key == name).map(|(_, upload)| upload);
        upload.filter(|upload| !upload.name.is_empty() || !upload.bytes.is_empty())
    }

    /// What was typed, to show again.
    pub fn typed(&self) -> Form {
        Form::new(self.values.clone())
    }

    /// What was typed, with the reason why it was refused.
    pub fn refused(&self, error: &Error) -> Form {
        let error = shown(error);
        self.typed().with_error(error.field.as_deref(), error.message, error.hint.as_deref())
    }

    fn decode(encoded: &[u8]) -> Self {
        let values = url::form_urlencoded::parse(encoded).into_owned().take(MOST_FIELDS + 1).collect();
        Self { values, files: Vec::new() }
    }

    pub(crate) async fn read(headers: &HeaderMap, body: Body, limit: usize) -> Result<Self> {
        let text = |name| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
        if text(header::CONTENT_LENGTH).parse().is_ok_and(|length: u64| length > limit as u64) {
            return Err(too_large("the form", limit));
        }
        let bytes = read_up_to(body, limit).await?;
        let fields = match multer::parse_boundary(text(header::CONTENT_TYPE)) {
            Ok(boundary) => Self::decode_multipart(bytes, boundary).await.map_err(|_| incomplete())?,
            Err(_) => Self::decode(&bytes),
        };
        if fields.count() > MOST_FIELDS {
            return Err(Error::new(ErrorKind::TooLarge, format!("the form has more than {MOST_FIELDS} fields")));
        }
        Ok(fields)
    }

    async fn decode_multipart(bytes: Vec<u8>, boundary: String) -> multer::Result<Self> {
        let mut parts = multer::Multipart::new(stream::iter([Ok::<_, Infallible>(bytes)]), boundary);
        let mut fields = Self::default();
        while fields.count() <= MOST_FIELDS
            && let Some(part) = parts.next_field().await?
        {
            let key = part.name().unwrap_or_default().to_owned();
            match part.file_name().map(str::to_owned) {
                Some(name) => fields.files.push((key, Upload { name, bytes: part.bytes().await? })),
                None => fields.values.push((key, part.text().await?)),
            }
        }
        Ok(fields)
    }

    fn count(&self) -> usize {
        self.values.len() + self.files.len()
    }
}

async fn read_up_to(body: Body, limit: usize) -> Result<Vec<u8>> {
    let (mut pieces, mut bytes) = (body.into_data_stream(), Vec::new());
    while let Some(piece) = pieces.next().await {
        bytes.extend_from_slice(&piece.map_err(|_| incomplete())?);
        if bytes.len() > limit {
            return Err(too_large("the form", limit));
        }
    }
    Ok(bytes)
}

fn incomplete() -> Error {
    Error::new(ErrorKind::Invalid, "the form did not arrive whole").hint("go back and send it again")
}

/// The query string.
pub struct Asked(pub Fields);

impl<S: Sync> FromRequestParts<S> for Asked {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        Ok(Self(Fields::decode(parts.uri.query().unwrap_or_default().as_bytes())))
    }
}

/// A posted form, whose CSRF token the page's door has already checked.
#[derive(Clone)]
pub struct Posted(pub Arc<Fields>);

impl<S: Sync> FromRequestParts<S> for Posted {
    type Rejection = PageError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, PageError> {
        Ok(parts.extensions.get().cloned().ok_or_else(|| Error::internal("this route is not a form"))?)
    }
}

#[cfg(test)]
mod tests {
    use lockhouse_domain::Period;

    use super::*;

    #[test]
    fn names_repeat_and_errors_name_their_field() {
        let fields = Fields::decode(b"role=a&role=b+c&for=soon&blank=+");
        assert_eq!(fields.all("role"), ["a", "b c"]);
        assert_eq!(fields.parse::<Period>("for").unwrap_err().field.as_deref(), Some("for"));
        assert_eq!(fields.optional::<Period>("blank"), Ok(None));
        assert_eq!(fields.parse::<Period>("blank").unwrap_err().message, "blank is empty");
    }

    #[tokio::test]
    async fn a_multipart_form_is_read_whole_or_refused() {
        let whole = "--b\r\nContent-Disposition: form-data; name=\"csrf\"\r\n\r\ntoken\r\n\
                     --b\r\nContent-Disposition: form-data; name=\"state\"; filename=\"a.json\"\r\n\r\n{}\r\n--b--";
        let headers =
            [(header::CONTENT_TYPE, "multipart/form-data; boundary=b".parse().unwrap())].into_iter().collect();
        let fields = Fields::read(&headers, whole.into(), 1 << 20).await.unwrap();
        assert_eq!((fields.get("csrf"), &fields.file("state").unwrap().bytes[..]), ("token", &b"{}"[..]));
        for end in 0..whole.len() {
            assert!(Fields::read(&headers, whole[..end].into(), 1 << 20).await.is_err(), "cut at {end}");
        }
        let error = Fields::read(&headers, whole.into(), 10).await.err().unwrap();
        assert_eq!(error.kind, ErrorKind::TooLarge);
    }
}
