//! Accepts connections, with or without TLS, and closes them in good order.

use std::{net::SocketAddr, pin::pin, time::Duration};

use axum::{Router, extract::ConnectInfo};
use hyper::{
    Request,
    body::Incoming,
    server::conn::http1,
    service::{Service, service_fn},
};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{
    io::{self, AsyncRead, AsyncWrite},
    net::{TcpListener, TcpStream},
    task::JoinSet,
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use crate::Tls;

const HANDSHAKE_LIMIT: Duration = Duration::from_secs(10);
/// Also how long an idle connection stays open: longer than the minute for which proxies keep theirs.
const HEADER_LIMIT: Duration = Duration::from_secs(75);
const LARGEST_HEAD: usize = 64 << 10;
const TIME_TO_FINISH_AT_SHUTDOWN: Duration = Duration::from_secs(10);
const LINGER: Duration = Duration::from_secs(2);

pub async fn serve(listener: TcpListener, tls: Option<Tls>, router: Router, stop: CancellationToken) {
    let mut connections = JoinSet::new();
    while let Some(accepted) = stop.run_until_cancelled(listener.accept()).await {
        match accepted {
            Ok((stream, peer)) => {
                drop(connections.spawn(greet(stream, peer, tls.clone(), router.clone(), stop.clone())))
            }
            Err(error) => {
                // Usually no file descriptor is left, and trying again at once would spin.
                tracing::warn!(%error, "cannot accept a connection");
                sleep(Duration::from_millis(100)).await;
            }
        }
        while connections.try_join_next().is_some() {}
    }
    drop(listener);
    if timeout(TIME_TO_FINISH_AT_SHUTDOWN, connections.join_all()).await.is_err() {
        tracing::warn!("closed connections that were still busy");
    }
}

async fn greet(stream: TcpStream, peer: SocketAddr, tls: Option<Tls>, router: Router, stop: CancellationToken) {
    let _ = stream.set_nodelay(true);
    let Some(acceptor) = tls.as_ref().map(Tls::acceptor) else { return converse(stream, peer, router, stop).await };
    match stop.run_until_cancelled(timeout(HANDSHAKE_LIMIT, acceptor.accept(stream))).await {
        Some(Ok(Ok(stream))) => converse(stream, peer, router, stop).await,
        Some(Ok(Err(error))) => tracing::debug!(%peer, %error, "a TLS handshake failed"),
        _ => {}
    }
}

async fn converse(
    mut stream: impl AsyncRead + AsyncWrite + Unpin,
    peer: SocketAddr,
    router: Router,
    stop: CancellationToken,
) {
    let router = TowerToHyperService::new(router);
    let service = service_fn(move |mut request: Request<Incoming>| {
        request.extensions_mut().insert(ConnectInfo(peer));
        router.call(request)
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(HEADER_LIMIT).max_buf_size(LARGEST_HEAD);
    {
        let mut connection = pin!(builder.serve_connection(TokioIo::new(&mut stream), service));
        if stop.run_until_cancelled(connection.as_mut()).await.is_none() {
            connection.as_mut().graceful_shutdown();
            let _ = connection.await;
        }
    }
    // Closing on unread bytes resets the connection, and a client still sending would never see its refusal.
    stop.run_until_cancelled(timeout(LINGER, io::copy(&mut stream, &mut io::sink()))).await;
}
