//! A loopback HTTP server that stands in for a service which cannot run here, or stands in front of one that can.

use std::sync::{Arc, Mutex, MutexGuard};

use axum::{
    http::{HeaderMap, StatusCode, Uri},
    response::{IntoResponse, Response},
};
use serde_json::Value;
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use super::{Reply, client};

#[derive(Debug, Clone)]
pub struct Call {
    pub uri: Uri,
    pub headers: HeaderMap,
    pub body: String,
}

pub enum Answer {
    Json(u16, Value),
    Text(u16, &'static str),
    /// Has a server on loopback answer, and gives it one more header.
    Forward(String, (&'static str, String)),
}

#[derive(Clone, Copy)]
pub enum Trouble {
    Status(u16),
    /// 429, with this `Retry-After`.
    Throttled(u32),
    /// Never answers.
    Silent,
}

pub struct Shared<S> {
    pub state: S,
    pub trouble: Option<Trouble>,
    /// Those that met no trouble.
    pub calls: Vec<Call>,
    pub troubled_calls: usize,
}

pub struct Fake<S> {
    pub url: String,
    shared: Arc<Mutex<Shared<S>>>,
    _server: AbortOnDropHandle<()>,
}

impl Call {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }

    /// The values of a field in the query or the form.
    pub fn fields(&self, name: &str) -> Vec<String> {
        let pairs =
            [self.uri.query().unwrap_or_default(), &self.body].map(|text| url::form_urlencoded::parse(text.as_bytes()));
        pairs.into_iter().flatten().filter(|(key, _)| key == name).map(|(_, value)| value.into_owned()).collect()
    }
}

impl<S: Send + 'static> Fake<S> {
    pub async fn start(state: S, answer: fn(&mut S, &Call) -> Answer) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let shared = Arc::new(Mutex::new(Shared { state, trouble: None, calls: Vec::new(), troubled_calls: 0 }));
        let held = shared.clone();
        let handler = move |uri, headers, body| {
            let (call, mut shared) = (Call { uri, headers, body }, held.lock().unwrap());
            let outcome = match shared.trouble {
                Some(trouble) => {
                    shared.troubled_calls += 1;
                    Err(trouble)
                }
                None => {
                    shared.calls.push(call.clone());
                    Ok(answer(&mut shared.state, &call))
                }
            };
            respond(call, outcome)
        };
        let server =
            tokio::spawn(async move { axum::serve(listener, axum::Router::new().fallback(handler)).await.unwrap() });
        Self { url, shared, _server: AbortOnDropHandle::new(server) }
    }

    pub fn lock(&self) -> MutexGuard<'_, Shared<S>> {
        self.shared.lock().unwrap()
    }

    pub fn set_trouble(&self, trouble: Option<Trouble>) {
        self.lock().trouble = trouble;
    }

    pub fn calls_to(&self, path: &str) -> Vec<Call> {
        self.lock().calls.iter().filter(|call| call.uri.path().ends_with(path)).cloned().collect()
    }
}

async fn respond(call: Call, outcome: Result<Answer, Trouble>) -> Response {
    let status = |code| StatusCode::from_u16(code).unwrap();
    match outcome {
        Ok(Answer::Json(code, body)) => (status(code), axum::Json(body)).into_response(),
        Ok(Answer::Text(code, body)) => (status(code), body).into_response(),
        Ok(Answer::Forward(url, (name, value))) => {
            let reply = Reply::of(
                client().build().unwrap().post(url).headers(call.headers).header(name, value).body(call.body),
            )
            .await;
            (status(reply.status), reply.text).into_response()
        }
        // Like many a proxy's error page, it repeats the address.
        Err(Trouble::Status(code)) => (status(code), format!("cannot serve {}", call.uri)).into_response(),
        Err(Trouble::Throttled(seconds)) => (status(429), [("retry-after", seconds.to_string())]).into_response(),
        Err(Trouble::Silent) => std::future::pending().await,
    }
}
