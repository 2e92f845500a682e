//! Secret text, and the randomness and digests that tokens are made of.

use std::fmt;

use serde::{Deserialize, Deserializer};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use zeroize::Zeroizing;

/// Text that must not be logged or shown. It has no `Display` and no `Serialize`, so each use is deliberate.
#[derive(Clone)]
pub struct Secret(Zeroizing<String>);

impl Secret {
    pub fn new(text: impl Into<String>) -> Self {
        Self(Zeroizing::new(text.into()))
    }

    /// A new bearer token with 200 random bits. The prefix lets secret scanners find it.
    pub fn token(prefix: &str) -> Self {
        Self::new(format!("{prefix}{}", random_word(40)))
    }

    pub fn expose(&self) -> &str {
        &self.0
    }

    /// What is stored in place of a token.
    pub fn digest(&self) -> String {
        sha256_hex(self.0.as_bytes())
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(…)")
    }
}

impl<'de> Deserialize<'de> for Secret {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // Serde's own message would quote a value of the wrong type.
        String::deserialize(deserializer).map(Self::new).map_err(|_| serde::de::Error::custom("expected a string"))
    }
}

/// # Panics
/// If the operating system has no randomness to give, since nothing is safe to do then.
pub fn random_bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the operating system gives random bytes");
    bytes
}

/// Random lower-case letters and digits, five bits each, without the look-alikes i, l, o and u.
pub fn random_word(length: usize) -> String {
    const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
    std::iter::repeat_with(random_bytes::<64>)
        .flatten()
        .take(length)
        .map(|b| ALPHABET[usize::from(b % 32)] as char)
        .collect()
}

pub fn sha256_hex(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// Compares in constant time.
pub fn same_bytes(a: &[u8], b: &[u8]) -> bool {
    a.ct_eq(b).into()
}
