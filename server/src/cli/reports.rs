//! `report`.

use clap::{Args, builder::PossibleValue};
use lockhouse_api::reports::ReportQuery;
use lockhouse_domain::Time;
use serde_json::Value;

use super::{
    connection::connect,
    console::{Console, Exit, Outcome, wrong_usage},
    table::aligned,
};

#[derive(Args)]
pub struct Command {
    /// Which report
    #[arg(value_parser = [
        PossibleValue::new("access").help("Who could touch what at one moment"),
        PossibleValue::new("history").help("Each grant that was held in a span, and who approved it"),
        PossibleValue::new("grants").help("How many grants were given, and for how long"),
        PossibleValue::new("break-glass").help("Its use over time"),
        PossibleValue::new("approvals").help("How long requests waited for a person"),
    ])]
    report: String,
    /// Only this service
    #[arg(long, value_name = "ID")]
    service: Option<String>,
    /// Only this account
    #[arg(long, value_name = "NAME")]
    person: Option<String>,
    /// For access: the moment [default: now]
    #[arg(long, value_name = "TIME")]
    at: Option<Time>,
    /// For the others: from this time on [default: the last 90 days]
    #[arg(long, value_name = "TIME")]
    since: Option<Time>,
    /// And before this time
    #[arg(long, value_name = "TIME")]
    until: Option<Time>,
    /// What each row stands for
    #[arg(long, value_parser = ["service", "person", "role", "day", "week", "month"])]
    by: Option<String>,
    /// Export it as a file, which is audited
    #[arg(long, value_parser = ["csv", "json"])]
    format: Option<String>,
}

impl Command {
    pub async fn run(self, console: Console) -> Outcome {
        let Self { report, service, person, at, since, until, by, format } = self;
        if console.json && format.as_deref() == Some("csv") {
            return Err(wrong_usage("--json cannot go with --format csv"));
        }
        let [at, since, until] = [at, since, until].map(|time| time.map(|time| time.to_string()));
        let (client, query) = (connect()?, ReportQuery { service, person, at, since, until, by, format });
        if query.format.is_some() {
            return console.document(&client.export_report(&report, &query).await?).map(|()| Exit::Done);
        }
        let found = client.report(&report, &query).await?;
        let text = |value: &Value| {
            if value.is_null() {
                String::new()
            } else {
                value.as_str().map_or_else(|| value.to_string(), str::to_owned)
            }
        };
        let header = found.columns.iter().map(|column| column.replace('_', " ").to_uppercase()).collect();
        let rows = found
            .rows
            .iter()
            .map(|row| found.columns.iter().map(|column| row.get(column).map(text).unwrap_or_default()).collect());
        console.print(&found.rows, || {
            if found.rows.is_empty() {
                "Nothing matches.".to_owned()
            } else {
                aligned([header].into_iter().chain(rows).collect())
            }
        })
    }
}
