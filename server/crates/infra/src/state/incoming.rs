//! A state as it arrives. A large one is sealed piece by piece, and is never whole in memory.

use std::io::{self, Cursor, Read};

use futures_util::{StreamExt, TryStreamExt, stream::BoxStream};
use lockhouse_domain::{BlobId, Error, ErrorKind, Result};
use lockhouse_execution::{StateHeader, state_header_from};
use lockhouse_kernel::{
    Kernel,
    blobs::{self, Reader, Writer},
};
use tokio::runtime::Handle;

use super::{Draft, LARGEST_STATE};

/// Up to this size a state is checked before any of it is stored.
pub(super) const SMALL: usize = 4 << 20;
const BOM: &[u8] = "\u{feff}".as_bytes();

pub struct Incoming {
    /// One that does not say is gathered in memory.
    pub size: Option<usize>,
    pub pieces: BoxStream<'static, Result<Vec<u8>>>,
}

impl From<Vec<u8>> for Incoming {
    fn from(bytes: Vec<u8>) -> Self {
        Self { size: Some(bytes.len()), pieces: futures_util::stream::iter([Ok(bytes)]).boxed() }
    }
}

pub(super) fn check_size(size: usize) -> Result<()> {
    if size <= LARGEST_STATE {
        return Ok(());
    }
    let message = format!("the state is larger than the limit of {} MiB", LARGEST_STATE >> 20);
    Err(Error::new(ErrorKind::TooLarge, message).hint("split the workspace"))
}

impl Draft {
    /// Leaves out a BOM, which engines refuse.
    pub async fn receive(kernel: &Kernel, Incoming { size, mut pieces }: Incoming) -> Result<Self> {
        check_size(size.unwrap_or_default())?;
        let (large, mut start) = (size.filter(|size| *size > SMALL), Vec::new());
        while (large.is_none() || start.len() < BOM.len())
            && let Some(piece) = pieces.try_next().await?
        {
            check_size(start.len() + piece.len())?;
            start.extend_from_slice(&piece);
        }
        let skipped = if start.starts_with(BOM) { BOM.len() } else { 0 };
        let Some(size) = large else { return Self::write(kernel, &start[skipped..]).await };

        let mut writer = Writer::start(kernel, size - skipped).await?;
        let id = writer.id().clone();
        let draft = async {
            writer.add(&start[skipped..]).await?;
            while let Some(piece) = pieces.try_next().await? {
                writer.add(&piece).await?;
            }
            Ok(Self { blob: writer.finish().await?, header: header_of(kernel, &id).await? })
        };
        let draft = draft.await;
        if draft.is_err() {
            blobs::discard(kernel, &id).await;
        }
        draft
    }
}

pub(super) async fn header_of(kernel: &Kernel, id: &BlobId) -> Result<StateHeader> {
    let reader = Reader::open(kernel, id).await?;
    let mut stored = Stored { reader, runtime: Handle::current(), chunk: Cursor::default(), failure: None };
    let read = move || state_header_from(&mut stored).map_err(|refusal| stored.failure.unwrap_or(refusal));
    tokio::task::spawn_blocking(read).await.map_err(Error::internal)?
}

struct Stored {
    reader: Reader,
    runtime: Handle,
    chunk: Cursor<Vec<u8>>,
    /// The parser would blame the state for it.
    failure: Option<Error>,
}

impl Read for Stored {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.chunk.position() == self.chunk.get_ref().len() as u64 {
            let next = self.runtime.block_on(self.reader.next_chunk());
            let next = next.map_err(|error| io::Error::other(self.failure.insert(error).clone()))?;
            self.chunk = Cursor::new(next.unwrap_or_default());
        }
        self.chunk.read(buffer)
    }
}
