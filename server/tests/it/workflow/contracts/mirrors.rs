//! Mirrors in moto's SSM and S3, read and locked as an outside consumer would.

use super::*;
use crate::harness::{Reply, Valve, client};

struct Mirror {
    kind: &'static str,
    /// A bucket's name, and a path in it or in SSM.
    place: String,
    valve: Valve,
}

impl Mirror {
    async fn start(kind: &'static str) -> Self {
        let place = format!("m{}", random_word(10));
        let mirror = Self { kind, place, valve: Valve::to(&rig("LOCKHOUSE_TEST_AWS")).await };
        if kind == "s3" {
            Reply::of(mirror.request("PUT", &mirror.place)).await.shows(200, "");
        }
        mirror
    }

    fn config(&self) -> String {
        let Self { kind, place, valve } = self;
        let bucket = if *kind == "s3" { format!("bucket = '{place}'") } else { String::new() };
        format!(
            "[[contract_mirrors]]\nname = 'aws'\nkind = '{kind}'\nenvironment = 'production'\npath = '/{place}/'\n{bucket}
             endpoint = 'http://{}'\nregion = 'us-east-1'\naccess_key_id = 'test'\nsecret_access_key = 'test'\n",
            valve.address
        )
    }

    fn request(&self, method: &str, path: &str) -> reqwest::RequestBuilder {
        let scope = format!("Credential=test/20300101/us-east-1/{}/aws4_request", self.kind);
        let url = format!("{}/{path}", rig("LOCKHOUSE_TEST_AWS"));
        let request = client().build().unwrap().request(method.parse().unwrap(), url);
        request.header("authorization", format!("AWS4-HMAC-SHA256 {scope}, SignedHeaders=host, Signature=0"))
    }

    async fn call(&self, method: &str, action: &str, name: &str) -> Reply {
        let Self { place, .. } = self;
        if self.kind == "s3" {
            return Reply::of(self.request(method, &format!("{place}/{place}/{name}")).body("{}")).await;
        }
        let body = json!({ "Name": format!("/{place}/{name}"), "Value": "true", "Type": "String" });
        let request = self.request("POST", "").header("x-amz-target", format!("AmazonSSM.{action}"));
        Reply::of(request.header("content-type", "application/x-amz-json-1.1").body(body.to_string())).await
    }

    async fn read(&self, name: &str) -> Option<Value> {
        let reply = Some(self.call("GET", "GetParameter", name).await).filter(|reply| reply.status == 200)?;
        let text = if self.kind == "s3" { reply.text.clone() } else { text(&reply.json()["Parameter"]["Value"]) };
        Some(serde_json::from_str(&text).unwrap())
    }

    async fn lock(&self, holder: &str) {
        self.call("PUT", "PutParameter", &format!("foo_v1/{holder}.lock")).await.shows(200, "");
    }

    async fn unlock(&self, holder: &str) {
        assert!(self.call("DELETE", "DeleteParameter", &format!("foo_v1/{holder}.lock")).await.status < 300);
    }

    async fn until(&self, name: &str, wanted: Option<Value>) {
        eventually(name, || async { (self.read(name).await == wanted).then_some(()) }).await;
    }
}

async fn it_follows_the_contracts_and_its_locks_hold(mirror: Mirror, own_lock: Value) {
    let site = Site::with_a_reader(&mirror.config()).await;
    mirror.until("foo_v1", Some(json!({ "host": "db", "port": 5432 }))).await;
    mirror.until("foo_v1/billing.lock", Some(own_lock)).await;
    assert_eq!(site.contract("foo_v1").await["outside_locks"], json!([]));
    site.destroy("invoices").await;
    mirror.until("foo_v1/billing.lock", None).await;

    // While it is down, a value can change but nothing can be removed.
    mirror.valve.set_open(false);
    let others = "[[publish]]\nname = 'secret'\nreaders = ['*']\n[[publish]]\nname = 'ours'\nreaders = []";
    let code = foo("moved") + &output("secret", "1\n  sensitive = true") + &output("ours", "2");
    site.edit("foo", &[("main.tf", &code), ("lockhouse.toml", &format!("{FOO}{others}"))]);
    site.apply("foo").await;
    site.fails("destroy foo", &["the contract mirror aws cannot be used"]).await;
    mirror.valve.set_open(true);
    site.app.clock.advance(Period::minutes(1));
    mirror.until("foo_v1", Some(json!({ "host": "moved", "port": 5432 }))).await;
    site.app.jobs_idle().await;
    assert_eq!([mirror.read("secret").await, mirror.read("ours").await], [None, None]);

    // A lock that comes after the plan stops the apply. More than ten take SSM two pages.
    let planned = site.by(&site.app.admin(), "destroy foo").await.json();
    let holders: Vec<_> = (10..22).map(|number| format!("legacy-{number}")).collect();
    for holder in &holders {
        mirror.lock(holder).await;
    }
    site.fails(&format!("run confirm {}", text(&planned["id"])), &["legacy-21 (outside Lockhouse)"]).await;
    assert_eq!(site.contract("foo_v1").await["outside_locks"], json!(holders));
    for holder in &holders[1..] {
        mirror.unlock(holder).await;
    }
    site.fails("destroy foo", &["locked by legacy-10 (outside Lockhouse)"]).await;
    mirror.lock("latest").await;
    site.refuses(&site.app.admin(), "workspace delete foo --force", "latest (outside Lockhouse)").await;
    site.as_admin("contract override foo_v1 --reason gone").await;
    site.destroy("foo").await;
    mirror.until("foo_v1", None).await;
    site.app.jobs_idle().await;
    assert!(mirror.read("foo_v1/legacy-10.lock").await.is_some(), "another's entry stays");
}

#[tokio::test]
async fn in_ssm() {
    it_follows_the_contracts_and_its_locks_hold(Mirror::start("ssm").await, json!(true)).await;
}

#[tokio::test]
async fn in_s3() {
    it_follows_the_contracts_and_its_locks_hold(Mirror::start("s3").await, json!({ "lock": "billing" })).await;
}

#[tokio::test]
async fn ssm_gets_no_value_that_is_too_large_and_keeps_anothers_document() {
    let mirror = Mirror::start("ssm").await;
    let mut site = Site::start(&mirror.config()).await;
    let of_size = |bytes: usize| foo(&"x".repeat(bytes - r#"{"host":"","port":5432}"#.len()));
    site.add("foo", "payments", &of_size(8 * 1_024 + 1), FOO).await;
    site.fails("plan foo", &["8 KiB", "aws"]).await;

    mirror.call("PUT", "PutParameter", "foo_v1").await.shows(200, "");
    site.edit("foo", &[("main.tf", &of_size(8 * 1_024))]);
    site.apply("foo").await;
    let browser = site.app.admin().browser().await;
    let clash = "somebody else has written foo_v1";
    eventually(clash, || async { browser.get("/admin").await.text.contains(clash).then_some(()) }).await;
    assert_eq!(mirror.read("foo_v1").await, Some(json!(true)));
}
