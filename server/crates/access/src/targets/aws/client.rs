//! Calls in AWS's JSON and query protocols.

use lockhouse_domain::Period;
use lockhouse_kernel::{
    aws::{self, Aws, Call, Trouble},
    config,
    outbound::Answer,
};
use reqwest::Method;
use serde_json::Value;

use crate::targets::Fault;

pub(super) struct Client {
    pub config: config::Target,
    aws: Aws,
}

/// A call that failed, with AWS's word for why if it gave one.
pub(super) struct Refusal {
    pub code: String,
    pub fault: Fault,
}

impl From<Fault> for Refusal {
    fn from(fault: Fault) -> Self {
        Self { code: String::new(), fault }
    }
}

impl From<Refusal> for Fault {
    fn from(refusal: Refusal) -> Self {
        refusal.fault
    }
}

impl Client {
    pub fn new(config: &config::Target) -> Self {
        Self { config: config.clone(), aws: Aws::new(config.aws_login()) }
    }

    /// `service` is `sso` or `identitystore`.
    pub async fn json(&self, service: &str, action: &str, body: &Value) -> Result<Value, Refusal> {
        let prefix = if service == "sso" { "SWBExternalService" } else { "AWSIdentityStore" };
        let headers = [("content-type", "application/x-amz-json-1.1"), ("x-amz-target", &format!("{prefix}.{action}"))];
        let url = self.aws.url(&format!("{service}.{}", self.aws.region()));
        let answer = self.post(service, &url, &headers, body.to_string()).await?;
        Some(answer.json())
            .filter(|said| answer.is_success() && said.is_object())
            .ok_or_else(|| self.refusal(action, &answer))
    }

    /// Returns the XML of the answer.
    pub async fn iam(&self, action: &str, parameters: &[(&str, &str)]) -> Result<String, Refusal> {
        let body = aws::form(action, "2010-05-08", parameters);
        let answer = self.post("iam", &self.aws.url("iam"), &[("content-type", aws::FORM)], body).await?;
        let xml = String::from_utf8_lossy(&answer.body).into_owned();
        if answer.is_success() && xml.contains(&format!("{action}Response")) {
            return Ok(xml);
        }
        Err(self.refusal(action, &answer))
    }

    fn refusal(&self, action: &str, answer: &Answer) -> Refusal {
        let (code, message) = aws::complaint(answer);
        let mut fault = Fault::refusal(&self.config.name, action, answer, &format!("{code} {message}"));
        if code.starts_with("Throttling") {
            fault.retry_after.get_or_insert(Period::seconds(2));
        }
        Refusal { code, fault }
    }

    async fn post(&self, service: &str, url: &str, headers: &[(&str, &str)], body: String) -> Result<Answer, Fault> {
        let name = &self.config.name;
        self.aws.send(Call { method: Method::POST, service, url, headers, body: body.into() }).await.map_err(
            |trouble| match trouble {
                Trouble::Silence(silence) => Fault::silence(name, silence),
                Trouble::NoSession(answer) => self.refusal(aws::ASSUME_ROLE, &answer).fault.harmless(),
                Trouble::Settings(cause) => Fault::new(format!("{name}: {cause}")),
            },
        )
    }
}
