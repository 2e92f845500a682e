//! A folder, served over HTTP on loopback.

use std::{fs, path::PathBuf};

use axum::http::{StatusCode, Uri};
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

pub async fn serve_files(folder: PathBuf) -> (String, AbortOnDropHandle<()>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let answer =
        move |uri: Uri| std::future::ready(fs::read(folder.join(&uri.path()[1..])).or(Err(StatusCode::NOT_FOUND)));
    let server = async move { axum::serve(listener, axum::Router::new().fallback(answer)).await.unwrap() };
    (url, AbortOnDropHandle::new(tokio::spawn(server)))
}
