//! A loopback server that a run calls, so that a test can count its steps and hold it at one.

use std::sync::{Arc, Mutex};

use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::TcpListener,
    sync::watch,
};
use tokio_util::task::AbortOnDropHandle;

use crate::harness::eventually;

const EMPTY_STATE: &str = r#"{"version":4,"serial":1,"lineage":"gate","outputs":{},"resources":[]}"#;

pub struct Gate {
    url: String,
    calls: Arc<Mutex<Vec<String>>>,
    is_open: watch::Sender<bool>,
    _server: AbortOnDropHandle<()>,
}

impl Gate {
    /// Calls to `/hold` wait until [`Gate::open`].
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (url, calls) = (format!("http://{}", listener.local_addr().unwrap()), Arc::<Mutex<Vec<_>>>::default());
        let (is_open, opening) = watch::channel(false);
        let seen = calls.clone();
        let server = tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let (seen, mut opening) = (seen.clone(), opening.clone());
                tokio::spawn(async move {
                    let mut lines = BufReader::new(stream).lines();
                    let step = lines.next_line().await.ok()??.split([' ', '/']).nth(2)?.to_owned();
                    while !lines.next_line().await.ok()??.is_empty() {}
                    seen.lock().unwrap().push(step.clone());
                    opening.wait_for(|is_open| *is_open || step != "hold").await.ok()?;
                    let answer =
                        format!("HTTP/1.0 200 OK\r\nContent-Length: {}\r\n\r\n{EMPTY_STATE}", EMPTY_STATE.len());
                    lines.into_inner().write_all(answer.as_bytes()).await.ok()
                });
            }
        });
        Self { url, calls, is_open, _server: AbortOnDropHandle::new(server) }
    }

    /// A resource that calls `/STEP` when it is created, after those in `after`.
    pub fn resource(&self, step: &str, after: &[&str]) -> String {
        let after: Vec<_> = after.iter().map(|name| format!("terraform_data.{name}")).collect();
        format!(
            "resource \"terraform_data\" \"{step}\" {{\n  depends_on = [{}]\n  provisioner \"local-exec\" {{\n    \
             command = \"{}\"\n  }}\n}}\n",
            after.join(", "),
            self.command(step)
        )
    }

    /// A shell command that calls `/STEP`.
    pub fn command(&self, step: &str) -> String {
        format!("curl -sf --noproxy '*' {}/{step}", self.url)
    }

    /// A data source that holds the plan.
    pub fn holding_plan(&self) -> String {
        format!(
            "data \"terraform_remote_state\" \"gate\" {{\n  backend = \"http\"\n  config = {{ address = \"{}/hold\" }}\n}}\n",
            self.url
        )
    }

    pub fn count(&self, step: &str) -> usize {
        self.calls.lock().unwrap().iter().filter(|called| *called == step).count()
    }

    pub async fn until_holding(&self, calls: usize) {
        eventually("a run at the gate", || async { (self.count("hold") >= calls).then_some(()) }).await;
    }

    pub fn open(&self) {
        self.is_open.send_replace(true);
    }
}
