//! An AWS account of a test's own in moto, behind a front that sees and can answer Lockhouse's calls.

use super::*;
use crate::harness::{Answer, Call, Fake, client};

pub struct Front {
    account: String,
    /// Answers in moto's place, where it returns something.
    pub intercept: fn(&str) -> Option<Answer>,
}

pub struct Moto {
    pub account: String,
    pub front: Fake<Front>,
    pub valve: Valve,
}

fn action(call: &Call) -> String {
    call.header("x-amz-target")
        .split_once('.')
        .map_or_else(|| call.fields("Action").concat(), |(_, action)| action.to_owned())
}

fn answer(front: &mut Front, call: &Call) -> Answer {
    (front.intercept)(&action(call))
        .unwrap_or_else(|| Answer::Forward(rig("LOCKHOUSE_TEST_AWS"), ("x-moto-account-id", front.account.clone())))
}

/// moto finds the service in the credential's scope, and by default checks no signature.
pub fn unsigned(url: &str, service: &str) -> reqwest::RequestBuilder {
    let authorization = format!(
        "AWS4-HMAC-SHA256 Credential=test/20300101/us-east-1/{service}/aws4_request, SignedHeaders=host, Signature=0"
    );
    client().build().unwrap().post(url).header("authorization", authorization)
}

pub fn iam_form<'a>(action: &'a str, parameters: &[(&'a str, &'a str)]) -> Vec<(&'a str, &'a str)> {
    [&[("Action", action), ("Version", "2010-05-08")], parameters].concat()
}

/// The text of every element with this name.
pub fn elements<'a>(xml: &'a str, name: &str) -> Vec<&'a str> {
    xml.split(&format!("<{name}>")).skip(1).map(|rest| rest.split('<').next().unwrap()).collect()
}

impl Moto {
    pub async fn start() -> Self {
        let account = fastrand::u64(100_000_000_000..=999_999_999_999).to_string();
        let front = Fake::start(Front { account: account.clone(), intercept: |_| None }, answer).await;
        Self { account, valve: Valve::to(&front.url).await, front }
    }

    pub fn keys(&self) -> String {
        format!(
            "endpoint = 'http://{}'\nregion = 'us-east-1'\naccess_key_id = 'test'\nsecret_access_key = 'test'",
            self.valve.address
        )
    }

    pub fn calls_of(&self, start: &str) -> usize {
        self.front.lock().calls.iter().filter(|call| action(call).starts_with(start)).count()
    }

    fn request(&self, service: &str) -> reqwest::RequestBuilder {
        unsigned(&rig("LOCKHOUSE_TEST_AWS"), service).header("x-moto-account-id", &self.account)
    }

    pub async fn iam(&self, action: &str, parameters: &[(&str, &str)]) -> String {
        Reply::of(self.request("iam").form(&iam_form(action, parameters))).await.shows(200, action).text.clone()
    }

    /// `target` is as in `SWBExternalService.ListPermissionSets`.
    pub async fn json(&self, service: &str, target: &str, body: Value) -> Value {
        let request =
            self.request(service).header("x-amz-target", target).header("content-type", "application/x-amz-json-1.1");
        Reply::of(request.body(body.to_string())).await.ok()
    }
}
