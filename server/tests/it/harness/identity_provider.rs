//! An independent OpenID Connect provider, from `end2end/support/idp.mjs`.

use std::{net::TcpListener, process::Stdio};

use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
};

use super::Browser;

pub struct IdentityProvider {
    port: String,
    child: Option<Child>,
}

impl IdentityProvider {
    pub fn stopped() -> Self {
        Self { port: TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string(), child: None }
    }

    /// The `[oidc]` table, without the client's secret.
    pub fn config(&self) -> String {
        let issuer = format!("http://127.0.0.1:{}", self.port);
        format!("[oidc]\nissuer = '{issuer}'\nclient_id = 'lockhouse'\nadmin_groups = ['platform']\n")
    }

    /// For the Lockhouse at `url`. Each start has a new signing key.
    pub async fn restart(&mut self, url: &str, flags: &[&str]) {
        if let Some(mut running) = self.child.take() {
            running.kill().await.unwrap();
        }
        let mut node = Command::new("node");
        node.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/end2end/support/idp.mjs")).args(flags);
        node.args(["--port", &self.port, "--callback", &format!("{url}/auth/callback")]);
        let mut child =
            node.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(true).spawn().unwrap();
        let ready = BufReader::new(child.stdout.take().unwrap()).lines().next_line().await.unwrap();
        assert_eq!(ready.as_deref(), Some("ready"));
        self.child = Some(child);
    }

    /// Goes through the provider's pages, and returns the callback's address without visiting it.
    pub async fn callback(&self, browser: &Browser, name: &str, next: &str) -> String {
        let mut address = browser.get(&format!("/auth/login?next={next}")).await.location().to_owned();
        assert!(address.contains("code_challenge_method=S256") && address.contains("nonce="), "{address}");
        while !address.contains("/auth/callback?") {
            let url =
                if address.starts_with('/') { format!("http://127.0.0.1:{}{address}", self.port) } else { address };
            let method = if url.contains("/interaction/") { "POST" } else { "GET" };
            let reply = browser.send(browser.request(method, &url).form(&[("login", name)])).await;
            assert!(!reply.location().is_empty(), "{reply:?}");
            address = reply.location().to_owned();
        }
        address
    }
}
