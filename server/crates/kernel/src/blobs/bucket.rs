//! Sealed chunks in S3-compatible storage, each as the object `PATH/BLOB/POSITION`.

use lockhouse_domain::{BlobId, Error, Result};
use reqwest::Method;

use crate::{
    Kernel,
    aws::{self, Aws, Call},
    config::Storage,
    outbound::Answer,
};

pub(crate) struct Bucket {
    config: Storage,
    aws: Aws,
}

/// A chunk that the database does not have.
pub(super) async fn needed(kernel: &Kernel, id: &BlobId, position: i64) -> Result<Vec<u8>> {
    let Some(bucket) = kernel.bucket() else {
        return Err(Error::unavailable(format!("{id} is not in the database, and no bucket is configured"))
            .hint("an admin should put [storage] back in the server's configuration"));
    };
    bucket.get(id, position).await?.ok_or_else(|| bucket.problem(&format!("it lacks {}", bucket.key(id, position))))
}

impl Bucket {
    pub fn new(config: &Storage) -> Self {
        Self { config: config.clone(), aws: Aws::new(config.aws_login()) }
    }

    pub(super) async fn get(&self, id: &BlobId, position: i64) -> Result<Option<Vec<u8>>> {
        let answer = match self.send(Method::GET, id, position, Vec::new()).await {
            Ok(answer) if answer.status < 500 => answer,
            // A run may depend on this, and S3 asks its clients to expect a failure now and then.
            _ => self.send(Method::GET, id, position, Vec::new()).await?,
        };
        if answer.status == 404 && aws::complaint(&answer).0 == "NoSuchKey" {
            return Ok(None);
        }
        self.checked("GetObject", answer).map(|answer| Some(answer.body))
    }

    /// Returns once the object has been read back.
    pub(super) async fn put(&self, id: &BlobId, position: i64, sealed: Vec<u8>) -> Result<()> {
        self.checked("PutObject", self.send(Method::PUT, id, position, sealed.clone()).await?)?;
        match self.get(id, position).await? {
            Some(stored) if stored == sealed => Ok(()),
            _ => Err(self.problem("it does not give back what it was given")),
        }
    }

    pub(super) async fn remove(&self, id: &BlobId, position: i64) -> Result<()> {
        let answer = self.send(Method::DELETE, id, position, Vec::new()).await?;
        if aws::complaint(&answer).0 == "NoSuchKey" { Ok(()) } else { self.checked("DeleteObject", answer).map(drop) }
    }

    /// Does all that Lockhouse ever does, to an object of no use.
    pub async fn try_out(&self) -> Result<()> {
        let id = BlobId::random();
        self.put(&id, 0, b"a test".to_vec()).await?;
        self.remove(&id, 0).await?;
        self.get(&id, 0).await?.map_or(Ok(()), |_| Err(self.problem("it keeps an object that was deleted")))
    }

    fn key(&self, id: &BlobId, position: i64) -> String {
        format!("{}/{id}/{position}", self.config.path)
    }

    async fn send(&self, method: Method, id: &BlobId, position: i64, body: Vec<u8>) -> Result<Answer> {
        let url = self.aws.bucket_url(&self.config.bucket) + &self.key(id, position);
        let headers = [("content-type", "application/octet-stream")];
        let call = Call { method, service: "s3", url: &url, headers: &headers, body };
        self.aws.send(call).await.map_err(|trouble| self.problem(&trouble.in_words()))
    }

    fn checked(&self, action: &str, answer: Answer) -> Result<Answer> {
        if answer.is_success() { Ok(answer) } else { Err(self.refusal(action, &answer)) }
    }

    fn refusal(&self, action: &str, answer: &Answer) -> Error {
        self.problem(&aws::refusal(action, answer))
    }

    fn problem(&self, cause: &str) -> Error {
        Error::unavailable(format!("the bucket {} cannot be used: {cause}", self.config.bucket))
            .hint("try again, or ask an admin to check [storage] in the server's configuration")
    }
}
