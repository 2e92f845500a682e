//! One request, on a connection of its own: a kept one would go on working through a proxy that accepts no new ones.

use std::{error::Error, net::SocketAddr};

use http::{Request, header};
use http_body_util::{BodyExt, Limited};
use hyper::client::conn::{http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::net::TcpStream;
use tokio_util::task::AbortOnDropHandle;
use tonic::body::Body;
use tonic_health::pb::{HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient};

use super::Scenario;

const LARGEST_ANSWER: usize = 1 << 20;

type Outcome = Result<(), Box<dyn Error + Send + Sync>>;

/// Goes to the first of the addresses that accepts a connection.
pub(super) async fn call(scenario: &Scenario, addresses: &[SocketAddr]) -> Outcome {
    let stream = TcpStream::connect(addresses).await?;
    stream.set_nodelay(true)?;
    if scenario.is_grpc { grpc(scenario, stream).await } else { http(scenario, stream).await }
}

async fn http(scenario: &Scenario, stream: TcpStream) -> Outcome {
    let (mut sender, connection) = http1::handshake(TokioIo::new(stream)).await?;
    let _connection = AbortOnDropHandle::new(tokio::spawn(connection));
    let request = Request::get(format!("/{}", scenario.path)).header(header::HOST, &scenario.authority);
    let response =
        sender.send_request(request.header(header::USER_AGENT, "lockhouse-probe").body(String::new())?).await?;
    if !response.status().is_success() {
        return Err(format!("the answer was {}", response.status()).into());
    }
    Limited::new(response.into_body(), LARGEST_ANSWER).collect().await.map(drop)
}

/// A failed call has the HTTP status 200 too, so only gRPC's own answer counts.
async fn grpc(scenario: &Scenario, stream: TcpStream) -> Outcome {
    let (mut sender, connection) = http2::handshake::<_, _, Body>(TokioExecutor::new(), TokioIo::new(stream)).await?;
    let _connection = AbortOnDropHandle::new(tokio::spawn(connection));
    let channel = tower::service_fn(move |request: Request<Body>| sender.send_request(request));
    let mut client = HealthClient::with_origin(channel, format!("http://{}", scenario.authority).parse()?);
    let answer = client.check(HealthCheckRequest { service: scenario.path.clone() }).await;
    match answer.map_err(|status| format!("gRPC said {:?}: {}", status.code(), status.message()))?.into_inner().status()
    {
        ServingStatus::Serving => Ok(()),
        other => Err(format!("the service is {}", other.as_str_name()).into()),
    }
}
