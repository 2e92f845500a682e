//! A state as the body of a request or a reply. It passes through in pieces.

use axum::{
    body::Body,
    http::{
        HeaderMap,
        header::{CONTENT_LENGTH, CONTENT_TYPE},
    },
    response::{IntoResponse, Response},
};
use futures_util::{StreamExt, TryStreamExt, stream};
use lockhouse_domain::{Error, Result};
use lockhouse_infra::state::Incoming;
use lockhouse_kernel::blobs::Reader;
use md5::{Digest, Md5};

use crate::{headers, json::extract::broke_off};

pub fn incoming(headers: &HeaderMap, body: Body) -> Incoming {
    Incoming {
        size: headers::text(headers, "content-length").and_then(|length| length.parse().ok()),
        pieces: body.into_data_stream().map_ok(Vec::from).map_err(|_| broke_off()).boxed(),
    }
}

/// `check` is given the MD5 after the last piece, and so before the state counts.
pub fn checked(state: Incoming, check: impl FnOnce(&[u8]) -> Result<()> + Send + 'static) -> Incoming {
    let pieces = stream::try_unfold((state.pieces, Md5::new(), check), |(mut pieces, mut md5, check)| async move {
        let Some(piece) = pieces.try_next().await? else { return check(&md5.finalize()).map(|()| None) };
        md5.update(&piece);
        Ok(Some((piece, (pieces, md5, check))))
    });
    Incoming { size: state.size, pieces: pieces.boxed() }
}

/// A failure in the first piece is a refusal. A later one cuts the reply short of its length, which clients notice.
pub async fn outgoing(mut state: Reader) -> Result<Response> {
    let (size, first) = (state.size.to_string(), state.next_chunk().await?);
    let rest = stream::try_unfold(state, |mut state| async move {
        Ok::<_, Error>(state.next_chunk().await?.map(|chunk| (chunk, state)))
    });
    let rest = rest.inspect_err(|error| tracing::error!(%error, "cannot send the rest of a state"));
    let body = Body::from_stream(stream::iter(first.map(Ok)).chain(rest));
    Ok(([(CONTENT_TYPE, "application/json"), (CONTENT_LENGTH, &size)], body).into_response())
}
