//! A loopback relay between Lockhouse and the real API server, which a test can stop or make lose things.

use std::{fs, io, process::Stdio};

use serde_json::json;
use tempfile::NamedTempFile;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
    process::{Child, Command},
    sync::watch,
    task::JoinSet,
};
use tokio_util::task::AbortOnDropHandle;

use crate::harness::PATIENCE;

/// A `&str` names an HTTP method.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Pass,
    /// Closes every connection.
    Down,
    /// Never passes such a call on, and never answers it.
    Swallow(&'static str),
    /// Passes such a call on, and keeps its answer.
    LoseAnswer(&'static str),
    /// Keeps such a call until the mode changes, and then passes it on, even if the caller has left.
    Delay(&'static str),
}

pub struct Relay {
    mode: watch::Sender<Mode>,
    caught: watch::Sender<bool>,
    kubeconfig: NamedTempFile,
    _listener: AbortOnDropHandle<()>,
    _proxy: Child,
}

impl Relay {
    pub async fn start() -> Self {
        // `kubectl proxy` adds TLS and the least-privilege token, so that the relay can read each call's method.
        let mut command = Command::new("kubectl");
        command.args(["--kubeconfig", &super::least_privilege(), "proxy", "--address", "127.0.0.1", "--port", "0"]);
        let mut proxy = command.stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(true).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(proxy.stdout.as_mut().unwrap()).read_line(&mut line).await.unwrap();
        let upstream = line.trim().strip_prefix("Starting to serve on ").expect("kubectl proxy starts").to_owned();

        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let config = json!({
            "current-context": "relay",
            "contexts": [{ "name": "relay", "context": { "cluster": "relay", "user": "relay" } }],
            "clusters": [{ "name": "relay", "cluster": { "server": format!("http://{}", listener.local_addr().unwrap()) } }],
            "users": [{ "name": "relay", "user": {} }],
        });
        let kubeconfig = NamedTempFile::new().unwrap();
        fs::write(&kubeconfig, config.to_string()).unwrap();

        let (mode, caught) = (watch::Sender::new(Mode::Pass), watch::Sender::new(false));
        let shared = (mode.clone(), caught.clone());
        let task = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((client, _)) = listener.accept().await {
                connections.spawn(carry(client, upstream.clone(), shared.0.subscribe(), shared.1.clone()));
            }
        });
        Self { mode, caught, kubeconfig, _listener: AbortOnDropHandle::new(task), _proxy: proxy }
    }

    /// The configuration of a target that is reached through this relay.
    pub fn target(&self, name: &str) -> String {
        super::target(name, self.kubeconfig.path().to_str().unwrap())
    }

    pub fn set(&self, mode: Mode) {
        self.caught.send_replace(false);
        self.mode.send_replace(mode);
    }

    /// Waits until the mode has met a call of its method.
    pub async fn caught(&self) {
        let mut caught = self.caught.subscribe();
        tokio::time::timeout(PATIENCE, caught.wait_for(|caught| *caught)).await.expect("the call comes").unwrap();
    }
}

async fn carry(
    mut client: TcpStream,
    upstream: String,
    mut mode: watch::Receiver<Mode>,
    caught: watch::Sender<bool>,
) -> io::Result<()> {
    let mut server = TcpStream::connect(upstream).await?;
    let (mut call, mut answer) = (vec![0; 16_384], vec![0; 16_384]);
    while *mode.borrow() != Mode::Down {
        tokio::select! {
            _ = mode.changed() => {}
            read = server.read(&mut answer) => match read? {
                0 => break,
                length => client.write_all(&answer[..length]).await?,
            },
            read = client.read(&mut call) => {
                let (call, now) = (&call[..read?], *mode.borrow());
                match now {
                    _ if call.is_empty() => break,
                    Mode::Down => break,
                    Mode::Swallow(method) | Mode::LoseAnswer(method) | Mode::Delay(method)
                        if call.starts_with(method.as_bytes()) =>
                    {
                        return mishandle(client, server, call, now, mode, caught).await;
                    }
                    _ => server.write_all(call).await?,
                }
            }
        }
    }
    Ok(())
}

async fn mishandle(
    client: TcpStream,
    mut server: TcpStream,
    call: &[u8],
    how: Mode,
    mut mode: watch::Receiver<Mode>,
    caught: watch::Sender<bool>,
) -> io::Result<()> {
    if !matches!(how, Mode::LoseAnswer(_)) {
        caught.send_replace(true);
        let _ = mode.wait_for(|mode| *mode != how).await;
    }
    if matches!(how, Mode::Swallow(_)) {
        return Ok(());
    }
    let (mut answers, mut calls) = server.split();
    let mut whole_call = call.chain(client);
    let send = async {
        let _ = tokio::io::copy(&mut whole_call, &mut calls).await;
        std::future::pending::<()>().await;
    };
    tokio::select! {
        () = send => {}
        first_byte = answers.read_u8() => drop(first_byte?),
    }
    if matches!(how, Mode::LoseAnswer(_)) {
        caught.send_replace(true);
        let _ = mode.wait_for(|mode| *mode != how).await;
    }
    Ok(())
}
