use lockhouse_domain::{Error, Result, Secret};

use super::{User, links, store, tokens};
use crate::{Audit, Ctx, Kernel, sql};

pub const FIRST_ADMIN: &str = "admin";

/// Makes the first admin on an empty database, with `token` as their API token.
///
/// Without a token, returns that of a sign-in link, and a fresh one at each start until an admin has signed in.
pub async fn bootstrap(kernel: &Kernel, token: Option<Secret>) -> Result<Option<Secret>> {
    let mut tx = Ctx::system(kernel, None).begin().await?;
    let name = FIRST_ADMIN.parse()?;
    if !sql("SELECT id FROM users").exists(&mut tx).await? {
        let admin = User::local(name, Vec::new(), true, kernel.now());
        store::save(&mut tx, &admin).await?;
        tx.audit(Audit::new("user.added", &admin.name).with("admin", true));
        let link = match token {
            Some(token) => {
                check_token(&token)?;
                tokens::issue(&mut tx, &admin, "bootstrap", tokens::LONGEST_LIFE, Some(token)).await?;
                None
            }
            None => Some(links::issue(&mut tx, &admin).await?),
        };
        return tx.commit_bookkeeping().await.map(|()| link);
    }

    let reachable = sql(
        "SELECT id FROM users WHERE admin AND (signed_in_at IS NOT NULL OR id IN (SELECT user_id FROM api_tokens))",
    );
    if reachable.exists(&mut tx).await? {
        return Ok(None);
    }
    let admin = store::user_by_name(&mut tx, &name).await?;
    let link = links::issue(&mut tx, &admin).await?;
    tx.commit(Audit::new("user.link_created", &admin.name)).await?;
    Ok(Some(link))
}

/// Makes the first admin a working admin again, and returns a sign-in link's token. Only whoever starts the server,
/// and so holds its keys, can ask for this.
pub async fn restore_admin(kernel: &Kernel) -> Result<Secret> {
    let mut tx = Ctx::system(kernel, None).begin().await?;
    let admin = User { admin: true, disabled: false, ..store::user_by_name(&mut tx, &FIRST_ADMIN.parse()?).await? };
    store::save(&mut tx, &admin).await?;
    let link = links::issue(&mut tx, &admin).await?;
    tx.commit(Audit::new("user.admin_restored", &admin.name)).await?;
    Ok(link)
}

fn check_token(token: &Secret) -> Result<()> {
    if token.expose().is_empty() || !token.expose().bytes().all(|b| b.is_ascii_graphic()) {
        return Err(Error::invalid("token", "LOCKHOUSE_BOOTSTRAP_TOKEN must be printable ASCII with no spaces")
            .hint("make one with: openssl rand -hex 32"));
    }
    if token.expose().len() < 20 {
        tracing::warn!("LOCKHOUSE_BOOTSTRAP_TOKEN is short enough to guess: make another token and revoke this one");
    }
    Ok(())
}
