use std::sync::{Arc, Mutex};

use lockhouse_kernel::{
    Ctx, Kernel,
    identity::{self, links},
};
use reqwest::{Client, RequestBuilder};
use serde_json::Value;

use super::{Browser, Reply, cli, client};

/// The kernel of the server that runs now, if it is in this process.
#[derive(Clone, Default)]
pub(super) struct Reach(Arc<Mutex<Option<Kernel>>>);

impl Reach {
    pub fn set(&self, kernel: Option<Kernel>) {
        *self.0.lock().unwrap() = kernel;
    }

    fn get(&self) -> Option<Kernel> {
        self.0.lock().unwrap().clone()
    }
}

/// Someone with an API token.
#[derive(Clone)]
pub struct Person {
    pub name: String,
    /// Empty for an anonymous caller.
    pub token: String,
    pub url: String,
    client: Client,
    reach: Reach,
}

impl Person {
    pub(super) fn new(url: &str, name: &str, token: &str, reach: Reach) -> Self {
        Self { name: name.into(), token: token.into(), url: url.into(), client: client().build().unwrap(), reach }
    }

    /// A request to finish by hand and give to [`Reply::of`].
    pub fn request(&self, method: impl AsRef<str>, path: &str) -> RequestBuilder {
        let request = self.client.request(method.as_ref().parse().unwrap(), format!("{}{path}", self.url));
        if self.token.is_empty() { request } else { request.bearer_auth(&self.token) }
    }

    pub async fn get(&self, path: &str) -> Reply {
        Reply::of(self.request("GET", path)).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Reply {
        Reply::of(self.request("POST", path).json(&body)).await
    }

    pub async fn put(&self, path: &str, body: Value) -> Reply {
        Reply::of(self.request("PUT", path).json(&body)).await
    }

    pub async fn patch(&self, path: &str, body: Value) -> Reply {
        Reply::of(self.request("PATCH", path).json(&body)).await
    }

    pub async fn delete(&self, path: &str) -> Reply {
        Reply::of(self.request("DELETE", path)).await
    }

    /// For calling a service directly, with the rights that this person has now.
    pub async fn ctx(&self) -> Ctx {
        let kernel = self.reach.get().expect("the server runs in this process");
        let user = identity::user_by_name(kernel.db(), &self.name.parse().unwrap()).await.unwrap();
        Ctx::for_user(&kernel, user).await.unwrap()
    }

    /// The path of a new one-time sign-in link.
    pub async fn link(&self) -> String {
        let token = if self.reach.get().is_some() {
            links::create(&self.ctx().await, &self.name.parse().unwrap()).await.unwrap().expose().to_owned()
        } else {
            let dir = tempfile::tempdir().unwrap();
            std::fs::write(dir.path().join("trusted.pem"), &super::tls::LOOPBACK[0]).unwrap();
            let printed = cli(dir.path(), self, &["user", "link", &self.name]).await.stdout;
            let (_, rest) = printed.split_once("/auth/link/").expect("the command prints a link");
            rest.chars().take_while(char::is_ascii_alphanumeric).collect()
        };
        format!("/auth/link/{token}")
    }

    /// A browser that has signed in as this person.
    pub async fn browser(&self) -> Browser {
        let (browser, link) = (Browser::new(&self.url), self.link().await);
        let reply = browser.submit(&link, &[]).await;
        assert_eq!((reply.status, reply.location()), (303, "/"), "{}", reply.text);
        browser
    }
}
