use std::{collections::BTreeMap, sync::Mutex};

use reqwest::{Client, RequestBuilder};
use url::Url;

use super::{Reply, client};

/// Keeps cookies and fills in forms. Like a real browser, it sends a host's cookies to all of its ports.
pub struct Browser {
    url: Url,
    client: Client,
    cookies: Mutex<BTreeMap<String, String>>,
}

impl Browser {
    pub fn new(url: &str) -> Self {
        Self::with_client(url, client().build().unwrap())
    }

    pub fn with_client(url: &str, client: Client) -> Self {
        Self { url: url.parse().unwrap(), client, cookies: Mutex::default() }
    }

    /// Another browser with a copy of this one's cookies.
    pub fn copy(&self) -> Self {
        let cookies = self.cookies.lock().unwrap().clone().into();
        Self { url: self.url.clone(), client: self.client.clone(), cookies }
    }

    pub fn cookie(&self, name: &str) -> Option<String> {
        self.cookies.lock().unwrap().get(name).cloned()
    }

    /// A request with the cookies, to finish by hand and give to [`Browser::send`].
    pub fn request(&self, method: impl AsRef<str>, target: &str) -> RequestBuilder {
        let url = self.url.join(target).unwrap();
        assert_eq!(url.host(), self.url.host(), "a test stays on loopback");
        let pairs: Vec<_> =
            self.cookies.lock().unwrap().iter().map(|(name, value)| format!("{name}={value}")).collect();
        self.client.request(method.as_ref().parse().unwrap(), url).header("cookie", pairs.join("; "))
    }

    pub async fn send(&self, request: RequestBuilder) -> Reply {
        let reply = Reply::of(request).await;
        let mut cookies = self.cookies.lock().unwrap();
        for line in reply.headers.get_all("set-cookie") {
            let pair = line.to_str().unwrap().split(';').next().unwrap();
            match pair.split_once('=').unwrap() {
                (name, "") => cookies.remove(name),
                (name, value) => cookies.insert(name.to_owned(), value.to_owned()),
            };
        }
        reply
    }

    /// Follows no redirect.
    pub async fn get(&self, target: &str) -> Reply {
        self.send(self.request("GET", target)).await
    }

    /// Follows redirects.
    pub async fn open(&self, target: &str) -> Reply {
        self.follow(self.get(target).await).await
    }

    pub async fn follow(&self, mut reply: Reply) -> Reply {
        for _ in 0..10 {
            if reply.location().is_empty() {
                return reply;
            }
            reply = self.get(reply.location()).await;
        }
        panic!("too many redirects: {reply:?}");
    }

    /// The token that this browser's forms carry now.
    pub async fn csrf(&self) -> String {
        // The error page has the frame and its forms, and uses up no flash notice.
        let page = self.get("/no-such-page").await;
        match page.text.split_once("name=\"csrf\"") {
            Some(_) => page.word_after("name=\"csrf\" value=\""),
            None => self.cookie("lockhouse_guest").or(self.cookie("__Host-lockhouse_guest")).unwrap(),
        }
    }

    /// Posts a form with its CSRF token. Follows no redirect.
    pub async fn submit(&self, action: &str, fields: &[(&str, &str)]) -> Reply {
        let csrf = self.csrf().await;
        self.send(self.request("POST", action).form(&[fields, &[("csrf", &csrf)]].concat())).await
    }

    /// Posts a multipart form with its CSRF token and one file.
    pub async fn upload(&self, action: &str, fields: &[(&str, &str)], file_field: &str, bytes: &[u8]) -> Reply {
        const BOUNDARY: &str = "boundary-of-the-test-suite";
        let opening = |name: &str| format!("--{BOUNDARY}\r\nContent-Disposition: form-data; name=\"{name}\"");
        let (csrf, mut body) = (self.csrf().await, Vec::new());
        for (name, value) in [fields, &[("csrf", &csrf)]].concat() {
            body.extend(format!("{}\r\n\r\n{value}\r\n", opening(name)).bytes());
        }
        body.extend(format!("{}; filename=\"upload.json\"\r\n\r\n", opening(file_field)).bytes());
        body.extend(bytes);
        body.extend(format!("\r\n--{BOUNDARY}--\r\n").bytes());
        let content_type = format!("multipart/form-data; boundary={BOUNDARY}");
        self.send(self.request("POST", action).header("content-type", content_type).body(body)).await
    }
}
