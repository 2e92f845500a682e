use std::net::SocketAddr;

use tokio::{
    net::{TcpListener, TcpStream},
    sync::watch,
    task::JoinSet,
};
use tokio_util::task::AbortOnDropHandle;

/// Passes TCP on to a server on loopback. While it is shut, it drops every connection.
pub struct Valve {
    pub address: String,
    is_open: watch::Sender<bool>,
    _listener: AbortOnDropHandle<()>,
}

impl Valve {
    /// `upstream` is a URL.
    pub async fn to(upstream: &str) -> Self {
        Self::to_any(&[upstream]).await
    }

    /// As a load balancer: each connection goes to the next server that is up.
    pub async fn to_any(upstreams: &[&str]) -> Self {
        let address = |url: &&str| SocketAddr::from(([127, 0, 0, 1], url::Url::parse(url).unwrap().port().unwrap()));
        let mut servers: Vec<_> = upstreams.iter().map(address).collect();
        let (listener, is_open) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), watch::Sender::new(true));
        let (address, shared) = (listener.local_addr().unwrap().to_string(), is_open.clone());
        let task = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((mut client, _)) = listener.accept().await {
                servers.rotate_left(1);
                let (mut is_open, servers) = (shared.subscribe(), servers.clone());
                connections.spawn(async move {
                    let Ok(mut server) = TcpStream::connect(&servers[..]).await else { return };
                    let _ = (client.set_nodelay(true), server.set_nodelay(true));
                    tokio::select! {
                        biased;
                        _ = is_open.wait_for(|is_open| !is_open) => {}
                        _ = tokio::io::copy_bidirectional(&mut client, &mut server) => {}
                    }
                });
            }
        });
        Self { address, is_open, _listener: AbortOnDropHandle::new(task) }
    }

    pub fn set_open(&self, is_open: bool) {
        self.is_open.send_replace(is_open);
    }
}
