//! An `http` backend in memory.

use std::sync::{Arc, Mutex, MutexGuard};

use lockhouse_execution::StateDocument;

use super::http::{Request, Response, respond, serve};

#[derive(Default)]
pub struct Stored {
    pub state: Vec<u8>,
    pub lock: Option<Vec<u8>>,
    pub refuses_writes: bool,
    /// Method, path and password.
    pub requests: Vec<(String, String, Option<String>)>,
}

#[derive(Clone)]
pub struct StateServer {
    pub address: String,
    stored: Arc<Mutex<Stored>>,
}

impl StateServer {
    pub fn start() -> Self {
        let stored = Arc::<Mutex<Stored>>::default();
        let shared = stored.clone();
        Self { address: serve(move |request| shared.lock().unwrap().answer(request)), stored }
    }

    pub fn stored(&self) -> MutexGuard<'_, Stored> {
        self.stored.lock().unwrap()
    }

    pub fn document(&self) -> StateDocument {
        StateDocument::parse(&self.stored().state, &[]).unwrap()
    }

    pub fn output(&self, name: &str) -> serde_json::Value {
        self.document().outputs().into_iter().find(|output| output.name == name).expect(name).value
    }

    pub fn only_saw_reads(&self) -> bool {
        self.stored().requests.iter().all(|(method, ..)| method == "GET")
    }
}

impl Stored {
    fn answer(&mut self, request: Request) -> Response {
        self.requests.push((request.method.clone(), request.path.clone(), request.password()));
        let operation = match (request.method.as_str(), request.path.split('?').next().unwrap().ends_with("/lock")) {
            ("POST", true) => "LOCK",
            ("DELETE", true) => "UNLOCK",
            (method, _) => method,
        };
        match (operation, &self.lock) {
            ("GET", _) if self.state.is_empty() => return respond(404, ""),
            ("GET", _) => return respond(200, self.state.clone()),
            ("POST", _) if self.refuses_writes => return respond(403, ""),
            ("POST", _) => self.state = request.body,
            ("LOCK", Some(holder)) => return respond(423, holder.clone()),
            ("LOCK", None) => self.lock = Some(request.body),
            ("UNLOCK", _) => self.lock = None,
            _ => return respond(405, ""),
        }
        respond(200, "")
    }
}
