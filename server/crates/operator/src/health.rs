//! The pod's probes: `/healthz` while the process runs, and `/readyz` while it reaches Kubernetes.

use std::{
    convert::Infallible,
    io,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
    time::{sleep, timeout},
};

const LONGEST_REQUEST: u64 = 8 << 10;

pub async fn serve(listener: Option<TcpListener>, is_ready: Arc<AtomicBool>) -> Infallible {
    let Some(listener) = listener else { return std::future::pending().await };
    loop {
        match listener.accept().await {
            Ok((stream, _)) => {
                tokio::spawn(timeout(Duration::from_secs(5), answer(stream, is_ready.load(Ordering::Relaxed))));
            }
            Err(_) => sleep(Duration::from_millis(100)).await,
        }
    }
}

async fn answer(mut stream: TcpStream, is_ready: bool) -> io::Result<()> {
    let mut lines = BufReader::new((&mut stream).take(LONGEST_REQUEST)).lines();
    let request = lines.next_line().await?.unwrap_or_default();
    // Closing with the headers unread would reset the connection.
    while lines.next_line().await?.is_some_and(|line| !line.is_empty()) {}
    let status = match request.split(' ').nth(1) {
        Some("/readyz") if !is_ready => "503 Service Unavailable",
        Some("/healthz" | "/readyz") => "200 OK",
        _ => "404 Not Found",
    };
    stream.write_all(format!("HTTP/1.1 {status}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n").as_bytes()).await
}
