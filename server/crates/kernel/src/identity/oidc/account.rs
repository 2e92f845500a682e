//! Makes the account match what the provider has just said. A person is their issuer and subject, never their name.
//! The exception is the first sign-in to a local account that an admin has promised to that name.

use lockhouse_domain::{Error, Result};

use crate::{
    Audit, Ctx, Kernel,
    identity::{User, UserChanged, store},
};

/// `claimed` is the account as it would be made at a first sign-in.
pub async fn admit(kernel: &Kernel, claimed: User, request_id: &str) -> Result<User> {
    let mut tx = Ctx::for_user(kernel, claimed.clone()).await?.with_request_id(request_id).begin().await?;
    let before = store::find_by_subject(&mut tx, claimed.issuer.as_deref(), claimed.subject.as_deref()).await?;
    let before = match before {
        None => store::find_awaiting(&mut tx, &claimed.name).await?,
        known => known,
    };
    let user = match &before {
        Some(before) if before.disabled => {
            return Err(Error::forbidden(format!("the account {} is disabled", before.name)).hint("ask an admin"));
        }
        Some(before) => User {
            id: before.id.clone(),
            session_epoch: before.session_epoch,
            created_at: before.created_at,
            former_name: before.former_name.clone().or_else(|| before.is_local().then(|| before.name.folded())),
            ..claimed
        },
        None => claimed,
    };
    if store::find_by_name(&mut tx, &user.name).await?.is_some_and(|holder| holder.id != user.id) {
        return Err(Error::conflict(format!("the name {} belongs to another account", user.name))
            .hint("ask an admin to give you another name at the identity provider, or to change oidc.username_claim"));
    }
    store::save(&mut tx, &user).await?;

    let entry = |action| Audit::new(action, &user.name).with("groups", &*user.groups).with("admin", user.admin);
    match before {
        None => tx.audit(entry("user.added").with("issuer", &user.issuer).with("subject", &user.subject)),
        Some(before) if before.is_local() => {
            tx.publish(&UserChanged { user: user.id.clone() }).await?;
            let linked = entry("user.linked").with("issuer", &user.issuer).with("subject", &user.subject);
            tx.audit(linked.with("former_name", &before.name).with("former_groups", &*before.groups));
        }
        Some(before) if differ(&before, &user) => {
            tx.publish(&UserChanged { user: user.id.clone() }).await?;
            tx.audit(entry("user.changed").with("former_name", (before.name != user.name).then_some(before.name)));
        }
        Some(_) => {}
    }
    tx.commit(Audit::new("user.signed_in", &user.name).with("method", "oidc")).await?;
    Ok(user)
}

fn differ(a: &User, b: &User) -> bool {
    (&a.name, &a.email, &a.groups, a.admin) != (&b.name, &b.email, &b.groups, b.admin)
}
