//! The JSON forms of secrets and bytes, between a server and its workers.

use lockhouse_domain::Secret;
use serde::Serializer;

pub(crate) fn secret<S: Serializer>(secret: &Secret, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(secret.expose())
}

pub(crate) fn secrets<S: Serializer>(all: &[Secret], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(all.iter().map(Secret::expose))
}

pub(crate) fn named_secrets<S: Serializer>(all: &[(String, Secret)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(all.iter().map(|(name, secret)| (name, secret.expose())))
}

pub(crate) mod bytes {
    use base64::{Engine, prelude::BASE64_STANDARD};
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub fn serialize<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(bytes))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
        BASE64_STANDARD.decode(String::deserialize(deserializer)?).map_err(|_| Error::custom("expected base64"))
    }
}

pub(crate) mod optional_bytes {
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(bytes: &Option<Vec<u8>>, serializer: S) -> Result<S::Ok, S::Error> {
        match bytes {
            Some(bytes) => super::bytes::serialize(bytes, serializer),
            None => serializer.serialize_none(),
        }
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Vec<u8>>, D::Error> {
        #[derive(Deserialize)]
        struct Present(#[serde(with = "super::bytes")] Vec<u8>);

        Ok(Option::<Present>::deserialize(deserializer)?.map(|present| present.0))
    }
}
