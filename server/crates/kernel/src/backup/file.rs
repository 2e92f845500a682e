//! The backup file: a first line that names the format, then frames of `length (4 bytes, big-endian) | nonce | text`.
//!
//! The first frame holds the file's own key, under the master key. Each later one holds a [`Part`] in JSON, under the
//! file's key and with its position as context, so none can be changed, moved or left out. The last is [`Part::End`].

use base64::{Engine, prelude::BASE64_STANDARD};
use lockhouse_domain::{Arg, Error, Result, Time, random_bytes};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use zeroize::Zeroizing;

use crate::{
    db::{Holds, Table},
    master_key::MasterKey,
    vault::Cipher,
};

pub(super) const MARK: &[u8] = b"Lockhouse backup, format ";
const FORMAT: &[u8] = b"0001\n";
const KEY_CONTEXT: &str = "backup key";
/// Far above any row, so a damaged length is refused before it fills the memory.
const LARGEST_FRAME: usize = 256 << 20;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Head {
    pub created_at: Time,
    /// Of the Lockhouse that wrote it.
    pub version: String,
    /// The newest that the database had.
    pub migration: i64,
    /// `SQLite` or `PostgreSQL`.
    pub database: String,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Part {
    Head(Head),
    Table(Table),
    /// Of the last table.
    Rows(Vec<Vec<Value>>),
    End,
}

pub(super) fn to_json(value: Arg) -> Value {
    match value {
        Arg::Text(text) => text.into(),
        Arg::Int(number) => number.into(),
        Arg::Bool(truth) => truth.into(),
        Arg::Bytes(bytes) => bytes.map(|it| BASE64_STANDARD.encode(it)).into(),
    }
}

pub(super) fn from_json(value: Value, holds: Holds) -> Option<Arg> {
    match holds {
        Holds::Text => serde_json::from_value(value).ok().map(Arg::Text),
        Holds::Int => serde_json::from_value(value).ok().map(Arg::Int),
        Holds::Bool => serde_json::from_value(value).ok().map(Arg::Bool),
        Holds::Bytes if value.is_null() => Some(Arg::Bytes(None)),
        Holds::Bytes => Some(Arg::Bytes(Some(BASE64_STANDARD.decode(value.as_str()?).ok()?))),
    }
}

fn context(position: u64) -> String {
    format!("backup part {position}")
}

pub(super) fn damaged(why: impl std::fmt::Display) -> Error {
    Error::invalid("file", format!("the backup is damaged: {why}")).hint("use another copy")
}

pub(super) fn unwritable(cause: std::io::Error) -> Error {
    Error::unavailable(format!("cannot write the backup: {cause}"))
}

pub(super) struct Writer<W> {
    output: W,
    cipher: Cipher,
    position: u64,
}

async fn write_frame(
    output: &mut (impl AsyncWrite + Unpin),
    cipher: &Cipher,
    context: &str,
    plain: &[u8],
) -> Result<()> {
    let mut sealed = Vec::new();
    cipher.encrypt(context, plain, &mut sealed);
    if sealed.len() > LARGEST_FRAME {
        return Err(Error::internal("a row is too large for a backup"));
    }
    output.write_u32(sealed.len() as u32).await.map_err(unwritable)?;
    output.write_all(&sealed).await.map_err(unwritable)
}

impl<W: AsyncWrite + Unpin> Writer<W> {
    pub async fn start(mut output: W, master: &MasterKey, head: Head) -> Result<Self> {
        let key = Zeroizing::new(random_bytes::<32>());
        output.write_all(&[MARK, FORMAT].concat()).await.map_err(unwritable)?;
        write_frame(&mut output, &Cipher::new(&master.bytes), KEY_CONTEXT, &*key).await?;
        let mut writer = Self { output, cipher: Cipher::new(&key), position: 0 };
        writer.add(&Part::Head(head)).await.map(|()| writer)
    }

    pub async fn add(&mut self, part: &Part) -> Result<()> {
        self.position += 1;
        let json = serde_json::to_vec(part).map_err(Error::internal)?;
        write_frame(&mut self.output, &self.cipher, &context(self.position), &json).await
    }

    pub async fn finish(mut self) -> Result<W> {
        self.add(&Part::End).await?;
        self.output.flush().await.map_err(unwritable).map(|()| self.output)
    }
}

pub(super) struct Reader<R> {
    input: R,
    cipher: Cipher,
    position: u64,
}

/// Up to `length` bytes.
async fn take(input: &mut (impl AsyncRead + Unpin), length: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = input.take(length as u64).read_to_end(&mut bytes).await;
    read.map_err(|cause| Error::invalid("file", format!("cannot read the backup: {cause}"))).map(|_| bytes)
}

async fn read_frame(input: &mut (impl AsyncRead + Unpin)) -> Result<Vec<u8>> {
    let cut_short = || damaged("it is cut short");
    let length = u32::from_be_bytes(take(input, 4).await?.try_into().map_err(|_| cut_short())?) as usize;
    if length > LARGEST_FRAME {
        return Err(damaged("a part has an impossible length"));
    }
    Some(take(input, length).await?).filter(|frame| frame.len() == length).ok_or_else(cut_short)
}

impl<R: AsyncRead + Unpin> Reader<R> {
    /// The key is asked for only once the file has proved to be a backup.
    pub async fn open(mut input: R, master: impl FnOnce() -> Result<MasterKey>) -> Result<(Self, Head)> {
        match take(&mut input, MARK.len() + FORMAT.len()).await?.strip_prefix(MARK) {
            Some(FORMAT) => {}
            Some(other) if other.len() == FORMAT.len() => {
                return Err(Error::invalid("file", "the backup has a format that this Lockhouse does not know")
                    .hint("use the newer Lockhouse that made it"));
            }
            _ => return Err(Error::invalid("file", "this file is not a Lockhouse backup")),
        }
        let (wrapped, master) = (read_frame(&mut input).await?, master()?);
        let key = Cipher::new(&master.bytes).decrypt(KEY_CONTEXT, &wrapped).map(Zeroizing::new).ok_or_else(|| {
            Error::invalid("master_key", format!("the master key in {} does not open this backup", master.origin))
                .hint("give the key that the server had when it made it, which after a rotation is a retired one; if this is that key, the file's start is damaged")
        })?;
        let cipher = Cipher::new(key.as_slice().try_into().map_err(damaged)?);
        let mut reader = Self { input, cipher, position: 0 };
        match reader.next().await? {
            Some(Part::Head(head)) => Ok((reader, head)),
            _ => Err(damaged("it has no head")),
        }
    }

    /// `None` once the whole file has proved sound.
    pub async fn next(&mut self) -> Result<Option<Part>> {
        self.position += 1;
        let opened = self.cipher.decrypt(&context(self.position), &read_frame(&mut self.input).await?);
        match opened.and_then(|json| serde_json::from_slice(&json).ok()) {
            None => Err(damaged(format_args!("part {} was changed", self.position))),
            Some(Part::End) if take(&mut self.input, 1).await?.is_empty() => Ok(None),
            Some(Part::End) => Err(damaged("something follows its end")),
            part => Ok(part),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(byte: u8) -> MasterKey {
        MasterKey { bytes: Zeroizing::new([byte; 32]), origin: "a test".to_owned() }
    }

    async fn read(bytes: &[u8], master: u8) -> Result<Vec<Part>> {
        let ((mut reader, _), mut parts) = (Reader::open(bytes, || Ok(key(master))).await?, Vec::new());
        while let Some(part) = reader.next().await? {
            parts.push(part);
        }
        Ok(parts)
    }

    #[tokio::test]
    async fn a_file_opens_only_whole_and_unchanged() {
        let mut rng = fastrand::Rng::with_seed(9);
        for _ in 0..300 {
            let head =
                Head { created_at: Time::from_millis(1), version: "1".into(), migration: 1, database: "SQLite".into() };
            let parts: Vec<_> = (0..rng.usize(..4)).map(|_| Part::Rows(vec![vec![rng.i64(..).into()]])).collect();
            let mut writer = Writer::start(Vec::new(), &key(1), head).await.unwrap();
            for part in &parts {
                writer.add(part).await.unwrap();
            }
            let mut bytes = writer.finish().await.unwrap();
            assert_eq!(read(&bytes, 1).await.unwrap(), parts);
            assert!(read(&bytes, 2).await.is_err());
            assert!(read(&bytes[..rng.usize(..bytes.len())], 1).await.is_err());
            assert!(read(&[&bytes[..], &[rng.u8(..)]].concat(), 1).await.is_err());
            let at = rng.usize(..bytes.len());
            bytes[at] ^= 1 << rng.u8(..8);
            assert!(read(&bytes, 1).await.is_err(), "byte {at}");
        }
    }
}
