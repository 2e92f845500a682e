//! Entries in SSM Parameter Store or S3. A path starts below the mirror's own: `foo_v1`, `foo_v1/payments.lock`.

use std::collections::BTreeSet;

use lockhouse_domain::{Error, Result};
use lockhouse_kernel::{
    aws::{self, Aws, Call, Trouble},
    config::{ContractMirror, MirrorKind},
    outbound::Answer,
};
use reqwest::Method;
use serde_json::{Value, json};

/// SSM lists ten entries at a time.
const MOST_PAGES: usize = 5_000;

pub(super) struct Remote<'a> {
    pub config: &'a ContractMirror,
    aws: Aws,
}

type Page = (Vec<String>, Option<String>);

impl<'a> Remote<'a> {
    pub fn new(config: &'a ContractMirror) -> Self {
        Self { config, aws: Aws::new(config.aws_login()) }
    }

    /// Changes with the place, so that what was written to one place is never removed from another.
    pub fn identity(&self) -> String {
        let ContractMirror { name, kind, region, bucket, path, .. } = self.config;
        format!("{name} {kind} {region} {} {path}", bucket.as_deref().unwrap_or("-"))
    }

    pub fn lock_text(&self, holder: &str) -> String {
        match self.config.kind {
            MirrorKind::Ssm => "true".to_owned(),
            MirrorKind::S3 => json!({ "lock": holder }).to_string(),
        }
    }

    /// All entries, or those below one contract.
    pub async fn list(&self, below: Option<&str>) -> Result<BTreeSet<String>> {
        let top = format!("{}/", self.config.path);
        let folder = below.map_or_else(|| top.clone(), |name| format!("{top}{name}/"));
        let (mut found, mut next) = (BTreeSet::new(), None);
        for _ in 0..MOST_PAGES {
            let paths;
            (paths, next) = match self.config.kind {
                MirrorKind::Ssm => self.parameters(&folder, next).await?,
                MirrorKind::S3 => self.objects(&folder, next).await?,
            };
            found
                .extend(paths.iter().filter_map(|it| it.trim_start_matches('/').strip_prefix(&top)).map(str::to_owned));
            if next.is_none() {
                return Ok(found);
            }
        }
        Err(self.problem(&format!("its list has more than {MOST_PAGES} pages")))
    }

    pub async fn put(&self, path: &str, text: String) -> Result<()> {
        let path = format!("{}/{path}", self.config.path);
        match self.config.kind {
            MirrorKind::Ssm => {
                let body = json!({ "Name": format!("/{path}"), "Value": text, "Type": "String", "Overwrite": true,
                    "Tier": "Intelligent-Tiering" });
                self.checked("PutParameter", self.ssm("PutParameter", &body).await?).map(drop)
            }
            MirrorKind::S3 => self.checked("PutObject", self.s3(Method::PUT, &path, text).await?).map(drop),
        }
    }

    pub async fn remove(&self, path: &str) -> Result<()> {
        let path = format!("{}/{path}", self.config.path);
        let (action, answer) = match self.config.kind {
            MirrorKind::Ssm => {
                ("DeleteParameter", self.ssm("DeleteParameter", &json!({ "Name": format!("/{path}") })).await?)
            }
            MirrorKind::S3 => ("DeleteObject", self.s3(Method::DELETE, &path, String::new()).await?),
        };
        if aws::complaint(&answer).0 == "ParameterNotFound" { Ok(()) } else { self.checked(action, answer).map(drop) }
    }

    async fn parameters(&self, folder: &str, token: Option<String>) -> Result<Page> {
        const ACTION: &str = "GetParametersByPath";
        let mut body = json!({ "Path": format!("/{}", folder.trim_end_matches('/')), "Recursive": true });
        if let Some(token) = token {
            body["NextToken"] = token.into();
        }
        let said = self.checked(ACTION, self.ssm(ACTION, &body).await?)?.json();
        let all = said["Parameters"].as_array().ok_or_else(|| self.problem("its answer is no list of parameters"))?;
        let text = |value: &Value| value.as_str().filter(|text| !text.is_empty()).map(str::to_owned);
        Ok((all.iter().filter_map(|it| text(&it["Name"])).collect(), text(&said["NextToken"])))
    }

    async fn objects(&self, folder: &str, token: Option<String>) -> Result<Page> {
        let mut query = vec![("list-type", "2"), ("prefix", folder)];
        query.extend(token.as_deref().map(|token| ("continuation-token", token)));
        let answer = self.s3(Method::GET, &format!("?{}", aws::encoded(&query)), String::new()).await?;
        let xml = String::from_utf8_lossy(&self.checked("ListObjectsV2", answer)?.body).into_owned();
        let page =
            roxmltree::Document::parse(&xml).ok().filter(|it| it.root_element().has_tag_name("ListBucketResult"));
        let page = page.ok_or_else(|| self.problem("its answer is no list of objects"))?;
        let keys = page.descendants().filter(|it| it.has_tag_name("Key")).filter_map(|it| it.text());
        Ok((keys.map(str::to_owned).collect(), aws::text_of(page.root(), "NextContinuationToken").map(str::to_owned)))
    }

    async fn ssm(&self, action: &str, body: &Value) -> Result<Answer> {
        let headers =
            [("content-type", "application/x-amz-json-1.1"), ("x-amz-target", &format!("AmazonSSM.{action}"))];
        let url = self.aws.url(&format!("ssm.{}", self.config.region));
        self.send(Call {
            method: Method::POST,
            service: "ssm",
            url: &url,
            headers: &headers,
            body: body.to_string().into(),
        })
        .await
    }

    async fn s3(&self, method: Method, rest: &str, body: String) -> Result<Answer> {
        let (url, body) = (self.aws.bucket_url(self.config.bucket.as_deref().unwrap_or_default()) + rest, body.into());
        self.send(Call { method, service: "s3", url: &url, headers: &[("content-type", "application/json")], body })
            .await
    }

    async fn send(&self, call: Call<'_>) -> Result<Answer> {
        self.aws.send(call).await.map_err(|trouble| match trouble {
            Trouble::Silence(silence) => self.problem(&silence.cause),
            Trouble::NoSession(answer) => self.refusal(aws::ASSUME_ROLE, &answer),
            Trouble::Settings(cause) => self.problem(&cause),
        })
    }

    fn checked(&self, action: &str, answer: Answer) -> Result<Answer> {
        if answer.is_success() { Ok(answer) } else { Err(self.refusal(action, &answer)) }
    }

    fn refusal(&self, action: &str, answer: &Answer) -> Error {
        self.problem(&aws::refusal(action, answer))
    }

    pub fn problem(&self, cause: &str) -> Error {
        Error::unavailable(format!("the contract mirror {} cannot be used: {cause}", self.config.name))
            .hint("try again, or ask an admin to check contract_mirrors in the server's configuration")
    }
}
