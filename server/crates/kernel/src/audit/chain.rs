use lockhouse_domain::{Error, Result, sha256_hex};
use serde::{Deserialize, Serialize};

use super::{Audit, AuditEvent};
use crate::{
    Ctx, Vault,
    db::{Conn, RawTx},
    sql,
};

const HEAD_CONTEXT: &str = "audit head";

/// The newest event. It is sealed, so whoever edits the database without the master key cannot make it fit.
#[derive(Default, Serialize, Deserialize)]
struct Head {
    seq: i64,
    hash: String,
}

#[derive(Debug, Clone)]
pub struct Verification {
    /// How many events were found intact.
    pub events: i64,
    /// The hash of the last of them. Keep it elsewhere to notice a return to an older copy of the whole database.
    pub head: String,
    /// What is wrong, if anything is.
    pub problem: Option<String>,
}

fn hash(previous: &str, event: &AuditEvent) -> String {
    let AuditEvent { seq, at, actor, action, outcome, service, subject, details, request_id, hash: _ } = event;
    let fields = serde_json::json!([previous, seq, at, actor, action, outcome, service, subject, details, request_id]);
    sha256_hex(fields.to_string().as_bytes())
}

async fn head<'a>(conn: impl Into<Conn<'a>>, vault: &Vault) -> Result<Option<Head>> {
    let sealed: Vec<Vec<u8>> = sql("SELECT sealed FROM audit_head WHERE id = 1").column(conn).await?;
    Ok(sealed.first().and_then(|sealed| vault.open_json(HEAD_CONTEXT, sealed).ok()))
}

pub(crate) async fn start_trail(tx: &mut RawTx, vault: &Vault) -> Result<()> {
    let sealed = vault.seal_json(HEAD_CONTEXT, &Head::default())?;
    sql("INSERT INTO audit_head (id, sealed) VALUES (1, $1)").bind(sealed).execute(tx).await.map(drop)
}

pub(crate) async fn append(tx: &mut RawTx, ctx: &Ctx, entries: Vec<Audit>) -> Result<()> {
    if entries.is_empty() {
        return Ok(());
    }
    let vault = ctx.kernel().vault();
    let mut head = head(&mut *tx, vault).await?.ok_or_else(|| {
        Error::unavailable("the audit trail's head is damaged, so nothing can be changed")
            .hint("restore the database from a backup")
    })?;
    for entry in entries {
        let entry = entry.with("caused_by", ctx.caused_by()).with("via", ctx.via());
        let entry = entry.with("emergency_admin", ctx.person().map(|user| user.emergency).filter(|is_it| *is_it));
        let event = AuditEvent {
            seq: head.seq + 1,
            at: ctx.now(),
            actor: ctx.actor_name().to_owned(),
            action: entry.action.to_owned(),
            outcome: entry.outcome.to_string(),
            service: entry.service.map(|service| service.to_string()),
            // The database would change a NUL, and with it the hash.
            subject: entry.subject.replace('\0', "\u{fffd}"),
            details: serde_json::Value::Object(entry.details).to_string(),
            request_id: ctx.request_id().to_owned(),
            hash: String::new(),
        };
        head = Head { seq: event.seq, hash: hash(&head.hash, &event) };
        sql("INSERT INTO audit_events (seq, at, actor, action, outcome, service, subject, details, request_id, hash)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)")
        .bind(event.seq)
        .bind(event.at)
        .bind(event.actor)
        .bind(event.action)
        .bind(event.outcome)
        .bind(event.service)
        .bind(event.subject)
        .bind(event.details)
        .bind(event.request_id)
        .bind(&head.hash)
        .execute(&mut *tx)
        .await?;
    }
    sql("UPDATE audit_head SET sealed = $1 WHERE id = 1")
        .bind(vault.seal_json(HEAD_CONTEXT, &head)?)
        .execute(tx)
        .await
        .map(drop)
}

/// Recomputes every hash, and compares the last with the sealed head.
pub async fn verify(ctx: &Ctx) -> Result<Verification> {
    ctx.authorize_admin("verify the audit trail")?;
    let mut tx = ctx.db().write().await?;
    let sealed = head(&mut tx, ctx.kernel().vault()).await?;
    let newest: Option<i64> = sql("SELECT MAX(seq) FROM audit_events").scalar(&mut tx).await?;
    drop(tx);

    let mut walked = Head::default();
    let problem = match (walk(ctx, newest.unwrap_or(0), &mut walked).await?, sealed) {
        (Some(problem), _) => Some(problem),
        (None, None) => Some("the sealed head of the trail is missing or damaged".to_owned()),
        (None, Some(sealed)) if sealed.seq > walked.seq => {
            Some(format!("events {} to {} are missing from the end", walked.seq + 1, sealed.seq))
        }
        (None, Some(sealed)) if sealed.hash != walked.hash => {
            Some("the trail was rewritten: it does not lead to the sealed head".to_owned())
        }
        (None, Some(_)) => None,
    };
    Ok(Verification { events: walked.seq, head: walked.hash, problem })
}

async fn walk(ctx: &Ctx, newest: i64, walked: &mut Head) -> Result<Option<String>> {
    let mut after = i64::MIN;
    loop {
        let query = sql("SELECT * FROM audit_events WHERE seq > $1 AND seq <= $2 ORDER BY seq LIMIT 2000");
        let events: Vec<AuditEvent> = query.bind(after).bind(newest).all(ctx.db()).await?;
        if events.is_empty() {
            return Ok(None);
        }
        for event in events {
            if event.seq != walked.seq + 1 {
                return Ok(Some(format!(
                    "event {} is missing: event {} stands in its place",
                    walked.seq + 1,
                    event.seq
                )));
            }
            if hash(&walked.hash, &event) != event.hash {
                return Ok(Some(format!("event {} was changed after it was written", event.seq)));
            }
            after = event.seq;
            *walked = Head { seq: event.seq, hash: event.hash };
        }
    }
}
