//! A run that reads another state's secrets is answered only once its worker masks them.

use std::time::Duration;

use lockhouse_domain::{Error, Result, Secret};
use lockhouse_kernel::{Ctx, Kernel, db::Conn, sql};

use super::Assignment;
use crate::runs::{Run, store};

const LONGEST_WAIT: Duration = Duration::from_secs(30);

impl Assignment {
    async fn of(conn: Conn<'_>, run: &Run) -> Result<Option<Self>> {
        let query = sql("SELECT * FROM assignments WHERE run_id = $1 AND claim = $2");
        query.bind(&run.id).bind(run.claim).optional(conn).await
    }

    fn context(&self) -> String {
        format!("{} secrets shown", self.run_id)
    }

    fn secrets(&self, kernel: &Kernel) -> Result<Vec<Secret>> {
        self.sealed_secrets.as_ref().map_or(Ok(Vec::new()), |sealed| kernel.vault().open_json(&self.context(), sealed))
    }
}

pub(crate) async fn hand_over(kernel: &Kernel, run: &Run, secrets: &[Secret]) -> Result<()> {
    let (mut changes, mut tx) =
        (kernel.signals().subscribe(store::topic(&run.id)), Ctx::system(kernel, None).begin().await?);
    let assignment = Assignment::of((&mut tx).into(), run).await?;
    let assignment = assignment.ok_or_else(|| Error::forbidden(format!("{} is at work on another server", run.id)))?;
    let earlier = assignment.secrets(kernel)?;
    let is_new = |secret: &&Secret| earlier.iter().all(|it| it.expose() != secret.expose());
    let all: Vec<&str> = earlier.iter().chain(secrets.iter().filter(is_new)).map(Secret::expose).collect();
    let update = sql("UPDATE assignments SET sealed_secrets = $1 WHERE run_id = $2");
    update.bind(kernel.vault().seal_json(&assignment.context(), &all)?).bind(&run.id).execute(&mut tx).await?;
    tx.signal(store::worker_topic(&run.id));
    tx.commit_bookkeeping().await?;

    let until_known = async {
        while Assignment::of(kernel.db().into(), run).await?.is_none_or(|it| it.secrets_known < all.len() as i64) {
            changes.changed().await;
        }
        Ok(())
    };
    let silent = |_| Err(Error::unavailable("the run's worker does not answer"));
    tokio::time::timeout(LONGEST_WAIT, until_known).await.unwrap_or_else(silent)
}

/// Notes how many the worker has, and returns the others.
pub(super) async fn exchange(kernel: &Kernel, key: &Secret, known: usize) -> Result<Vec<Secret>> {
    let assignment = Assignment::with_key(kernel.db().into(), key).await?;
    let mut all = assignment.secrets(kernel)?;
    let known = known.min(all.len());
    if known as i64 > assignment.secrets_known {
        let update = sql("UPDATE assignments SET secrets_known = $1 WHERE key_digest = $2 AND secrets_known < $1");
        update.bind(known as i64).bind(key.digest()).execute(kernel.db()).await?;
        kernel.signals().send(&store::topic(&assignment.run_id)).await?;
    }
    Ok(all.split_off(known))
}
