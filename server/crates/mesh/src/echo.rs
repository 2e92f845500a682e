//! The far end of the probes. It answers any HTTP request, and gRPC's standard health check.

use futures_util::{FutureExt, future::ready};
use http::{Request, StatusCode, header::CONTENT_TYPE};
use hyper::body::Incoming;
use tokio::net::TcpListener;
use tower::ServiceExt;

use crate::listen;

/// Never returns.
pub async fn serve(listener: TcpListener) {
    let (_reporter, health) = tonic_health::server::health_reporter();
    let answer = move |request: Request<Incoming>| {
        if request.headers().get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"application/grpc")) {
            return health.clone().oneshot(request).boxed();
        }
        let line = format!("{} {} {:?}\n", request.method(), request.uri().path(), request.version());
        ready(Ok(listen::text(StatusCode::OK, "text/plain; charset=utf-8", line))).boxed()
    };
    listen::serve(listener, answer).await;
}
