use futures_util::{Stream, stream};
use lockhouse_domain::{Error, Result, word_enum};

use super::{
    Audit, AuditEvent, Filter, LARGEST_PAGE,
    query::{authorize, matching},
};
use crate::Ctx;

const CSV_HEADER: &str = "seq,at,actor,action,outcome,service,subject,details,request_id,hash\r\n";

word_enum! {
    pub enum Format {
        Csv = "csv",
        Json = "json",
    }
}

/// Every matching event, oldest first, as pieces of one file. The export is itself audited.
pub async fn export(ctx: &Ctx, filter: Filter, format: Format) -> Result<impl Stream<Item = Result<Vec<u8>>> + use<>> {
    authorize(ctx, &filter)?;
    let entry = Audit::new("audit.exported", format).with("service", &filter.service);
    ctx.begin().await?.commit(entry).await?;

    let (opening, closing) = match format {
        Format::Csv => (CSV_HEADER, ""),
        Format::Json => ("[", "\n]\n"),
    };
    let start = (ctx.clone(), filter, Some(0));
    Ok(stream::try_unfold(start, move |(ctx, filter, after): (Ctx, Filter, Option<i64>)| async move {
        let Some(after) = after else { return Ok(None) };
        let query =
            matching(&ctx, &filter).push_bind(" AND seq > ", after).push_bind(" ORDER BY seq LIMIT ", LARGEST_PAGE);
        let events: Vec<AuditEvent> = query.all(ctx.db()).await?;
        let mut piece = if after == 0 { opening.into() } else { Vec::new() };
        for (index, event) in events.iter().enumerate() {
            match format {
                Format::Csv => write_csv(event, &mut piece)?,
                Format::Json => write_json(event, after == 0 && index == 0, &mut piece),
            }
        }
        if events.is_empty() {
            piece.extend(closing.bytes());
        }
        Ok(Some((piece, (ctx, filter, events.last().map(|event| event.seq)))))
    }))
}

fn write_json(event: &AuditEvent, first: bool, into: &mut Vec<u8>) {
    let AuditEvent { seq, at, actor, action, outcome, service, subject, details: _, request_id, hash } = event;
    let object = serde_json::json!({
        "seq": seq, "at": at, "actor": actor, "action": action, "outcome": outcome, "service": service,
        "subject": subject, "details": event.details_json(), "request_id": request_id, "hash": hash,
    });
    into.extend(format!("{}\n{object}", if first { "" } else { "," }).bytes());
}

fn write_csv(event: &AuditEvent, into: &mut Vec<u8>) -> Result<()> {
    let AuditEvent { seq, at, actor, action, outcome, service, subject, details, request_id, hash } = event;
    let (seq, at, service) = (seq.to_string(), at.to_string(), service.clone().unwrap_or_default());
    let cells = [&seq, &at, actor, action, outcome, &service, subject, details, request_id, hash];
    csv_row(cells.map(String::as_str), into)
}

pub fn csv_row<'a>(cells: impl IntoIterator<Item = &'a str>, into: &mut Vec<u8>) -> Result<()> {
    let mut writer = csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(into);
    writer.write_record(cells.into_iter().map(as_text)).map_err(Error::internal)?;
    Ok(writer.flush()?)
}

/// A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
fn as_text(cell: &str) -> String {
    let formula = cell.starts_with(['\t', '\r']) || cell.trim_start().starts_with(['=', '+', '-', '@']);
    if formula { format!("'{cell}") } else { cell.to_owned() }
}

#[cfg(test)]
mod tests {
    use super::as_text;

    #[test]
    fn formulas_become_text() {
        assert_eq!(["=1+1", " @a", "-2", "a=b"].map(as_text), ["'=1+1", "' @a", "'-2", "a=b"]);
    }
}
