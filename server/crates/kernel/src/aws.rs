//! Signed calls to AWS, with the credentials that the configuration gives and no others.

use std::time::SystemTime;

use aws_credential_types::Credentials;
use aws_sigv4::{
    http_request::{
        PayloadChecksumKind, PercentEncodingMode, SignableBody, SignableRequest, SigningSettings,
        UriPathNormalizationMode, sign,
    },
    sign::v4,
};
use lockhouse_domain::{Period, Time, text::shortened};
use reqwest::Method;
use tokio::sync::Mutex;

use crate::{
    Clock,
    config::AwsLogin,
    outbound::{self, Answer, Silence},
};

pub const FORM: &str = "application/x-www-form-urlencoded";
pub const ASSUME_ROLE: &str = "AssumeRoleWithWebIdentity";
/// Where IAM is, and where any other service is looked for unless a region is given.
pub const FIRST_REGION: &str = "us-east-1";
/// Half of the shortest session that a role can have.
const RENEW_AFTER: Period = Period::minutes(30);

pub struct Aws {
    login: AwsLogin,
    session: Mutex<Option<(Credentials, Time)>>,
}

pub struct Call<'a> {
    pub method: Method,
    pub service: &'a str,
    pub url: &'a str,
    pub headers: &'a [(&'a str, &'a str)],
    pub body: Vec<u8>,
}

/// Why a call has no answer.
pub enum Trouble {
    Silence(Silence),
    /// STS refused the role, so the call was not made.
    NoSession(Box<Answer>),
    /// Something that an admin must correct.
    Settings(String),
}

impl Trouble {
    pub fn in_words(self) -> String {
        match self {
            Self::Silence(silence) => silence.cause,
            Self::NoSession(answer) => refusal(ASSUME_ROLE, &answer),
            Self::Settings(cause) => cause,
        }
    }
}

/// The text of the first element with this name.
pub fn text_of<'a>(node: roxmltree::Node<'a, '_>, name: &str) -> Option<&'a str> {
    node.descendants().find(|element| element.has_tag_name(name))?.text()
}

fn xml_text(answer: &Answer, name: &str) -> Option<String> {
    let xml = String::from_utf8_lossy(&answer.body);
    text_of(roxmltree::Document::parse(&xml).ok()?.root(), name).map(str::to_owned)
}

/// The code and the message of an error, in any of AWS's protocols.
pub fn complaint(answer: &Answer) -> (String, String) {
    let said = answer.json();
    let (code, message) = match said["__type"].as_str().and_then(|name| name.rsplit('#').next()) {
        Some(code) => {
            (code.to_owned(), said["message"].as_str().or(said["Message"].as_str()).unwrap_or_default().to_owned())
        }
        None => ["Code", "Message"].map(|name| xml_text(answer, name).unwrap_or_default()).into(),
    };
    // The rest of such a message repeats the signed request, with its session token.
    let message = message.lines().next().filter(|_| !code.contains("Signature")).unwrap_or_default().to_owned();
    (code, message)
}

pub fn refusal(action: &str, answer: &Answer) -> String {
    let (code, message) = complaint(answer);
    format!("it refused {action} ({}): {code} {}", answer.status, shortened(&message, 300)).trim_end().to_owned()
}

/// Encoded as AWS's own clients do it, which leave only the unreserved characters of RFC 3986.
pub fn encoded<'a>(parameters: impl IntoIterator<Item = &'a (&'a str, &'a str)>) -> String {
    let mut form = url::form_urlencoded::Serializer::new(String::new());
    form.extend_pairs(parameters).finish().replace('*', "%2A").replace("%7E", "~")
}

/// The body of a call in the query protocol.
pub fn form(action: &str, version: &str, parameters: &[(&str, &str)]) -> String {
    encoded([("Action", action), ("Version", version)].iter().chain(parameters))
}

impl Aws {
    pub fn new(login: AwsLogin) -> Self {
        Self { login, session: Mutex::default() }
    }

    pub fn region(&self) -> &str {
        self.login.region.as_deref().unwrap_or(FIRST_REGION)
    }

    /// It ends in a slash. `host` is what comes before `.amazonaws.com`.
    pub fn url(&self, host: &str) -> String {
        let own = self.login.endpoint.as_ref().map(|endpoint| format!("{}/", endpoint.trim_end_matches('/')));
        own.unwrap_or_else(|| format!("https://{host}.amazonaws.com/"))
    }

    /// It ends in a slash.
    pub fn bucket_url(&self, bucket: &str) -> String {
        // No certificate covers a bucket with a dot as a host name.
        if self.login.endpoint.is_some() || bucket.contains('.') {
            format!("{}{bucket}/", self.url(&format!("s3.{}", self.region())))
        } else {
            self.url(&format!("{bucket}.s3.{}", self.region()))
        }
    }

    pub async fn send(&self, call: Call<'_>) -> Result<Answer, Trouble> {
        let identity = self.credentials().await?.into();
        let mut settings = SigningSettings::default();
        if call.service == "s3" {
            settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
            settings.percent_encoding_mode = PercentEncodingMode::Single;
            settings.uri_path_normalization_mode = UriPathNormalizationMode::Disabled;
        }
        let unsigned = || Trouble::Settings("a call cannot be signed; an admin must check the settings".to_owned());
        let region = if call.service == "iam" { FIRST_REGION } else { self.region() };
        let parameters = v4::SigningParams::builder().identity(&identity).region(region).name(call.service);
        let parameters = parameters.time(SystemTime::now()).settings(settings).build().map_err(|_| unsigned())?.into();
        let body = SignableBody::Bytes(&call.body);
        let request = SignableRequest::new(call.method.as_str(), call.url, call.headers.iter().copied(), body);
        let (signature, _) =
            request.and_then(|request| sign(request, &parameters)).map_err(|_| unsigned())?.into_parts();
        let headers: Vec<_> = call.headers.iter().copied().chain(signature.headers()).collect();
        send_as_it_is(Call { headers: &headers, ..call }).await.map_err(Trouble::Silence)
    }

    /// Never falls back on the environment or a metadata service: that could be another account.
    async fn credentials(&self) -> Result<Credentials, Trouble> {
        if let Some((id, secret)) = self.login.access_key_id.as_ref().zip(self.login.secret_access_key.as_ref()) {
            return Ok(Credentials::new(id, secret.expose(), None, None, "configuration"));
        }
        let (mut session, now) = (self.session.lock().await, Clock::default().now());
        if let Some((credentials, _)) = session.as_ref().filter(|(_, renew_at)| now < *renew_at) {
            return Ok(credentials.clone());
        }
        let credentials = self.assume_role().await?;
        *session = Some((credentials.clone(), now + RENEW_AFTER));
        Ok(credentials)
    }

    async fn assume_role(&self) -> Result<Credentials, Trouble> {
        let token = tokio::fs::read_to_string(self.login.web_identity_token_file.clone().unwrap_or_default()).await;
        let token = token.map_err(|cause| Trouble::Settings(format!("cannot read the web identity token: {cause}")))?;
        let role = self.login.role_arn.as_deref().unwrap_or_default();
        let parameters = [("RoleArn", role), ("RoleSessionName", "lockhouse"), ("WebIdentityToken", token.trim())];
        let (url, body) = (self.url(&format!("sts.{}", self.region())), form(ASSUME_ROLE, "2011-06-15", &parameters));
        let call = Call {
            method: Method::POST,
            service: "sts",
            url: &url,
            headers: &[("content-type", FORM)],
            body: body.into(),
        };
        // The call that wanted the session has not been sent.
        let answer =
            send_as_it_is(call).await.map_err(|silence| Trouble::Silence(Silence { was_sent: false, ..silence }))?;
        match ["AccessKeyId", "SecretAccessKey", "SessionToken"].map(|name| xml_text(&answer, name)) {
            _ if !answer.is_success() => Err(Trouble::NoSession(Box::new(answer))),
            [Some(id), Some(secret), token] => Ok(Credentials::new(id, secret, token, None, "web identity")),
            _ => Err(Trouble::Settings(format!("STS gave no credentials for {role}"))),
        }
    }
}

async fn send_as_it_is(call: Call<'_>) -> Result<Answer, Silence> {
    let request = outbound::request(call.method, call.url)?;
    let request = call.headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
    outbound::send(request.body(call.body)).await
}
