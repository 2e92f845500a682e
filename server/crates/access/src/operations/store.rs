use lockhouse_domain::{Error, OperationId, Result};
use lockhouse_kernel::{Tx, db::Conn, sql};

use super::{Operation, topic};

pub(super) async fn get<'a>(conn: impl Into<Conn<'a>>, id: &OperationId) -> Result<Operation> {
    let found = sql("SELECT * FROM operations WHERE id = $1").bind(id).optional(conn).await?;
    found.ok_or_else(|| Error::not_found(format_args!("operation {id}")))
}

pub(super) async fn save(tx: &mut Tx, operation: &Operation) -> Result<()> {
    tx.signal(topic(&operation.id));
    sql("INSERT INTO operations (id, service_id, workflow, target, namespace, name, uid, inputs, reason, requester_id,
                                 requester, created_at, status, deadline, review, started_at, seen_before, seen_after,
                                 message, ended_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20)
         ON CONFLICT (id) DO UPDATE SET status = $13, deadline = $14, review = $15, started_at = $16, seen_before = $17,
                                        seen_after = $18, message = $19, ended_at = $20")
    .bind(&operation.id)
    .bind(&operation.service)
    .bind(&operation.workflow)
    .bind(&operation.target)
    .bind(&operation.namespace)
    .bind(&operation.name)
    .bind(&operation.uid)
    .bind(&operation.inputs)
    .bind(&operation.reason)
    .bind(&operation.requester_id)
    .bind(&operation.requester)
    .bind(operation.created_at)
    .bind(operation.status)
    .bind(operation.deadline)
    .bind(&operation.review)
    .bind(operation.started_at)
    .bind(&operation.before)
    .bind(&operation.after)
    .bind(&operation.message)
    .bind(operation.ended_at)
    .execute(tx)
    .await
    .map(drop)
}
