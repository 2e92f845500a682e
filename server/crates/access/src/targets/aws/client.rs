//! Signed calls in AWS's JSON and query protocols.

use std::time::SystemTime;

use aws_credential_types::Credentials;
use aws_sigv4::{
    http_request::{SignableBody, SignableRequest, SigningSettings, sign},
    sign::v4,
};
use lockhouse_domain::{Period, Time};
use lockhouse_kernel::{
    config,
    outbound::{self, Answer},
};
use reqwest::Method;
use serde_json::Value;
use tokio::sync::Mutex;

use crate::targets::{Fault, real_time};

const FORM: &str = "application/x-www-form-urlencoded";
/// Half of the shortest session that a role can have.
const RENEW_AFTER: Period = Period::minutes(30);
const IAM_REGION: &str = "us-east-1";

pub(super) struct Client {
    pub config: config::Target,
    session: Mutex<Option<(Credentials, Time)>>,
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

/// The text of the first element with this name.
pub(super) fn text_of<'a>(node: roxmltree::Node<'a, '_>, name: &str) -> Option<&'a str> {
    node.descendants().find(|element| element.has_tag_name(name))?.text()
}

fn xml_text(xml: &str, name: &str) -> Option<String> {
    text_of(roxmltree::Document::parse(xml).ok()?.root(), name).map(str::to_owned)
}

/// Encoded as AWS's own clients do it, which leave only the unreserved characters of RFC 3986.
fn form(action: &str, version: &str, parameters: &[(&str, &str)]) -> String {
    let mut form = url::form_urlencoded::Serializer::new(String::new());
    form.extend_pairs([("Action", action), ("Version", version)])
        .extend_pairs(parameters)
        .finish()
        .replace('*', "%2A")
        .replace("%7E", "~")
}

impl Client {
    pub fn new(config: &config::Target) -> Self {
        Self { config: config.clone(), session: Mutex::default() }
    }

    /// `service` is `sso` or `identitystore`.
    pub async fn json(&self, service: &str, action: &str, body: &Value) -> Result<Value, Refusal> {
        let prefix = if service == "sso" { "SWBExternalService" } else { "AWSIdentityStore" };
        let headers = [("content-type", "application/x-amz-json-1.1"), ("x-amz-target", &format!("{prefix}.{action}"))];
        let url = self.url(&format!("{service}.{}", self.region()));
        let answer = self.signed(service, self.region(), &url, &headers, body.to_string()).await?;
        let said = answer.json();
        if answer.is_success() && said.is_object() {
            return Ok(said);
        }
        let code = said["__type"].as_str().and_then(|name| name.rsplit('#').next()).unwrap_or_default();
        Err(self.refusal(
            action,
            &answer,
            code,
            said["message"].as_str().or(said["Message"].as_str()).unwrap_or_default(),
        ))
    }

    /// Returns the XML of the answer.
    pub async fn iam(&self, action: &str, parameters: &[(&str, &str)]) -> Result<String, Refusal> {
        let body = form(action, "2010-05-08", parameters);
        self.xml(action, &self.signed("iam", IAM_REGION, &self.url("iam"), &[("content-type", FORM)], body).await?)
    }

    fn xml(&self, action: &str, answer: &Answer) -> Result<String, Refusal> {
        let xml = String::from_utf8_lossy(&answer.body).into_owned();
        if answer.is_success() && xml.contains(&format!("{action}Response")) {
            return Ok(xml);
        }
        let [code, message] = ["Code", "Message"].map(|name| xml_text(&xml, name).unwrap_or_default());
        Err(self.refusal(action, answer, &code, &message))
    }

    fn refusal(&self, action: &str, answer: &Answer, code: &str, message: &str) -> Refusal {
        // The rest of such a message repeats the signed request, with its session token.
        let message = message.lines().next().filter(|_| !code.contains("Signature")).unwrap_or_default();
        let mut fault = Fault::refusal(&self.config.name, action, answer, &format!("{code} {message}"));
        if code.starts_with("Throttling") {
            fault.retry_after.get_or_insert(Period::seconds(2));
        }
        Refusal { code: code.to_owned(), fault }
    }

    fn region(&self) -> &str {
        self.config.region.as_deref().unwrap_or(IAM_REGION)
    }

    fn url(&self, host: &str) -> String {
        let own = self.config.endpoint.as_ref().map(|endpoint| format!("{}/", endpoint.trim_end_matches('/')));
        own.unwrap_or_else(|| format!("https://{host}.amazonaws.com/"))
    }

    async fn signed(
        &self,
        service: &str,
        region: &str,
        url: &str,
        headers: &[(&str, &str)],
        body: String,
    ) -> Result<Answer, Fault> {
        let identity = self.credentials().await?.into();
        let unsigned =
            || Fault::new(format!("cannot sign a call to {}; an admin must check its settings", self.config.name));
        let parameters =
            v4::SigningParams::builder().identity(&identity).region(region).name(service).time(SystemTime::now());
        let parameters = parameters.settings(SigningSettings::default()).build().map_err(|_| unsigned())?.into();
        let request = SignableRequest::new("POST", url, headers.iter().copied(), SignableBody::Bytes(body.as_bytes()));
        let (instructions, _) =
            request.and_then(|request| sign(request, &parameters)).map_err(|_| unsigned())?.into_parts();
        let headers: Vec<_> = headers.iter().copied().chain(instructions.headers()).collect();
        self.post(url, &headers, body).await
    }

    async fn post(&self, url: &str, headers: &[(&str, &str)], body: String) -> Result<Answer, Fault> {
        let silence = |silence| Fault::silence(&self.config.name, silence);
        let request = outbound::request(Method::POST, url).map_err(silence)?;
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        outbound::send(request.body(body)).await.map_err(silence)
    }

    /// Never falls back on the environment or a metadata service: that could be another account.
    async fn credentials(&self) -> Result<Credentials, Fault> {
        if let Some((id, secret)) = self.config.access_key_id.as_ref().zip(self.config.secret_access_key.as_ref()) {
            return Ok(Credentials::new(id, secret.expose(), None, None, "configuration"));
        }
        let mut session = self.session.lock().await;
        if let Some((credentials, _)) = session.as_ref().filter(|(_, renew_at)| real_time() < *renew_at) {
            return Ok(credentials.clone());
        }
        let credentials = self.assume_role().await.map_err(Fault::harmless)?;
        *session = Some((credentials.clone(), real_time() + RENEW_AFTER));
        Ok(credentials)
    }

    async fn assume_role(&self) -> Result<Credentials, Fault> {
        const ACTION: &str = "AssumeRoleWithWebIdentity";
        let name = &self.config.name;
        let token = tokio::fs::read_to_string(self.config.web_identity_token_file.clone().unwrap_or_default()).await;
        let token =
            token.map_err(|cause| Fault::new(format!("cannot read the web identity token of {name}: {cause}")))?;
        let role = self.config.role_arn.as_deref().unwrap_or_default();
        let body = form(
            ACTION,
            "2011-06-15",
            &[("RoleArn", role), ("RoleSessionName", "lockhouse"), ("WebIdentityToken", token.trim())],
        );
        let answer = self.post(&self.url(&format!("sts.{}", self.region())), &[("content-type", FORM)], body).await?;
        let xml = self.xml(ACTION, &answer)?;
        match ["AccessKeyId", "SecretAccessKey", "SessionToken"].map(|name| xml_text(&xml, name)) {
            [Some(id), Some(secret), token] => Ok(Credentials::new(id, secret, token, None, "web identity")),
            _ => Err(Fault::new(format!("{name} gave no credentials for {role}"))),
        }
    }
}
