//! What happens around every request: its id, its own task, its refusals, headers, log line and metrics.

use std::{
    net::{IpAddr, SocketAddr},
    sync::{Arc, OnceLock},
    time::Instant,
};

use axum::{
    extract::{ConnectInfo, MatchedPath, Request, State},
    http::{HeaderValue, Method, header::RETRY_AFTER},
    middleware::Next,
    response::{IntoResponse, Response},
};
use lockhouse_domain::{Error, random_word};
use lockhouse_kernel::{Ctx, db};

use crate::{ApiError, App, headers};

const METHODS: [Method; 7] =
    [Method::GET, Method::HEAD, Method::POST, Method::PUT, Method::PATCH, Method::DELETE, Method::OPTIONS];
/// Asked for so often that they are logged only at the debug level, unless they fail.
const ROUTINE: [&str; 6] = [
    "/healthz",
    "/metrics",
    "/assets/{*path}",
    "/api/v1/worker/poll",
    "/api/v1/worker/renew",
    "/api/v1/worker/reports",
];

struct Current {
    id: String,
    peer: IpAddr,
    actor: OnceLock<Ctx>,
    retry_after: OnceLock<u64>,
}

tokio::task_local! {
    static CURRENT: Arc<Current>;
}

/// Empty outside a request.
pub fn request_id() -> String {
    CURRENT.try_with(|current| current.id.clone()).unwrap_or_default()
}

/// The other end of this request's connection, which may be a proxy.
pub fn peer() -> Option<IpAddr> {
    CURRENT.try_with(|current| current.peer).ok()
}

/// In seconds, for the reply to this request.
pub fn advise_retry_after(seconds: u64) {
    let _ = CURRENT.try_with(|current| current.retry_after.set(seconds));
}

/// Makes `ctx` this request's actor, whose refusals are recorded when the handler has ended.
pub fn act_as(ctx: Ctx) -> Ctx {
    let adopt = |current: &Arc<Current>| current.actor.get_or_init(|| ctx.clone().with_request_id(&current.id)).clone();
    CURRENT.try_with(adopt).unwrap_or(ctx)
}

pub async fn observe(
    State(app): State<App>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    request: Request,
    next: Next,
) -> Response {
    let current = Arc::new(Current {
        id: random_word(12),
        peer: peer.ip().to_canonical(),
        actor: OnceLock::new(),
        retry_after: OnceLock::new(),
    });
    // A task of its own, so that a client who hangs up cannot stop an operation halfway or dodge the audit trail.
    let task = app.requests().spawn(CURRENT.scope(current.clone(), answer(app.clone(), current, request, next)));
    task.await.unwrap_or_else(|cause| ApiError(Error::internal(cause)).into_response())
}

async fn answer(app: App, current: Arc<Current>, request: Request, next: Next) -> Response {
    let started = Instant::now();
    let method = METHODS.into_iter().find(|known| known == request.method());
    let method = method.as_ref().map_or("OTHER", Method::as_str);
    // The template, never the path or query: they can hold a sign-in link or an OIDC code.
    let route = request.extensions().get::<MatchedPath>().cloned();
    let route = route.as_ref().map_or("unknown", MatchedPath::as_str);

    let (mut response, queries) = db::counted(next.run(request)).await;
    if let Some(ctx) = current.actor.get()
        && let Err(error) = ctx.record_refusals().await
    {
        tracing::error!(request_id = current.id, %error, "cannot record a refusal in the audit trail");
    }
    if let Some(seconds) = current.retry_after.get() {
        response.headers_mut().insert(RETRY_AFTER, (*seconds).into());
    }
    headers::protect(response.headers_mut(), app.is_https());
    if let Ok(id) = HeaderValue::from_str(&current.id) {
        response.headers_mut().insert("x-request-id", id);
    }

    let (status, took) = (response.status(), started.elapsed());
    app.metrics().count_request(method, route, status, took, queries);
    let (request_id, peer, actor) = (&current.id, current.peer, current.actor.get().map(Ctx::actor_name));
    let (status, ms) = (status.as_u16(), took.as_millis() as u64);
    if status < 400 && ROUTINE.contains(&route) {
        tracing::debug!(request_id, method, route, status, ms, queries, %peer, "request");
    } else {
        tracing::info!(request_id, method, route, status, ms, queries, %peer, actor, "request");
    }
    response
}
