//! Reports on access, for the services whose audit trail the caller may read.

use std::collections::{BTreeMap, BTreeSet};

use lockhouse_domain::{Error, ErrorKind, Period, Result, ServiceId, Time, word_enum};
use lockhouse_kernel::{
    Audit, Ctx, Permission,
    audit::{Format, csv_row},
    catalogue::{self, BUILT_IN_TARGET},
    db::Sql,
    identity, standing,
};
use serde_json::{Map, Value, json};

use crate::{
    grants::Grant,
    requests::{self, Decision, Request, Status},
};

const USUAL_SPAN: Period = Period::days(90);
const MOST_REQUESTS: usize = 100_000;

word_enum! {
    pub enum Report {
        /// Who could touch what at one moment.
        Access = "access",
        /// Each grant of a span.
        History = "history",
        Grants = "grants",
        BreakGlass = "break-glass",
        Approvals = "approvals",
    }
}

word_enum! {
    pub enum Grouping {
        Service = "service",
        Person = "person",
        Role = "role",
        Day = "day",
        Week = "week",
        Month = "month",
    }
}

#[derive(Debug, Clone, Default)]
pub struct Query {
    pub service: Option<ServiceId>,
    pub person: Option<String>,
    /// For the access report. By default, now.
    pub at: Option<Time>,
    /// For the others. By default, the last 90 days.
    pub since: Option<Time>,
    pub until: Option<Time>,
    pub by: Option<Grouping>,
}

pub struct Table {
    pub columns: Vec<&'static str>,
    pub rows: Vec<Vec<Value>>,
}

impl Table {
    pub fn objects(&self) -> Vec<Map<String, Value>> {
        self.rows
            .iter()
            .map(|row| self.columns.iter().map(|name| (*name).to_owned()).zip(row.iter().cloned()).collect())
            .collect()
    }

    pub fn texts(&self) -> impl Iterator<Item = Vec<String>> {
        let text = |cell: &Value| {
            if cell.is_null() { String::new() } else { cell.as_str().map_or_else(|| cell.to_string(), str::to_owned) }
        };
        self.rows.iter().map(move |row| row.iter().map(text).collect())
    }
}

pub async fn run(ctx: &Ctx, report: Report, query: &Query) -> Result<Table> {
    if let Some(service) = &query.service {
        ctx.authorize(Permission::ReadAudit, service)?;
        catalogue::spec(ctx.db(), service).await?;
    }
    let has_span = query.since.is_some() || query.until.is_some() || query.by.is_some();
    match report {
        Report::Access if has_span => {
            Err(Error::invalid("at", "the access report is of one moment, so it takes a time and no span or grouping")
                .hint("for a span, use the history report"))
        }
        Report::Access => access_at(ctx, query, query.at.unwrap_or(ctx.now())).await,
        _ if query.at.is_some() => {
            Err(Error::invalid("at", format!("the {report} report is of a span: give since and until, not at")))
        }
        Report::History if query.by.is_some() => {
            Err(Error::invalid("by", "the history report has a row for each grant, and no grouping"))
        }
        Report::History => history(ctx, query).await,
        Report::Grants => {
            Ok(grants(&made_in_span(ctx, query).await?, query.by.unwrap_or(Grouping::Service), ctx.now()))
        }
        Report::BreakGlass => Ok(break_glass(&made_in_span(ctx, query).await?, query.by.unwrap_or(Grouping::Week))),
        Report::Approvals => Ok(approvals(&made_in_span(ctx, query).await?, query.by.unwrap_or(Grouping::Service))),
    }
}

/// The report as a file. That is audited.
pub async fn export(ctx: &Ctx, report: Report, query: &Query, format: Format) -> Result<Vec<u8>> {
    let (table, mut file) = (run(ctx, report, query).await?, Vec::new());
    match format {
        Format::Json => file.extend(format!("{:#}\n", json!(table.objects())).bytes()),
        Format::Csv => {
            csv_row(table.columns.iter().copied(), &mut file)?;
            table.texts().try_for_each(|row| csv_row(row.iter().map(String::as_str), &mut file))?;
        }
    }
    ctx.begin()
        .await?
        .commit(Audit::new("report.exported", report).with("format", format).with("service", &query.service))
        .await?;
    Ok(file)
}

async fn load(ctx: &Ctx, query: &Query, condition: Sql) -> Result<Vec<Request>> {
    let visible = ctx
        .scope(Permission::ReadAudit)
        .limit(condition.push(" AND"), "service_id")
        .push_if(" AND service_id = ", query.service.as_ref());
    let mut found =
        requests::matching(ctx.db(), visible.push_bind(" ORDER BY seq LIMIT ", MOST_REQUESTS as i64 + 1)).await?;
    if found.len() > MOST_REQUESTS {
        return Err(Error::new(ErrorKind::TooLarge, format!("the report covers more than {MOST_REQUESTS} requests"))
            .hint("choose a shorter span, or one service"));
    }
    // Someone may have asked under an earlier name.
    let account = match query.person.as_deref().map(str::parse) {
        Some(Ok(name)) => identity::user_by_name(ctx.db(), &name).await.ok().map(|user| user.id),
        _ => None,
    };
    found.retain(|it| is_asked_about(query, it.requester.as_str()) || account.as_ref() == Some(&it.requester_id));
    Ok(found)
}

fn is_asked_about(query: &Query, person: &str) -> bool {
    query.person.as_ref().is_none_or(|asked| asked.to_lowercase() == person.to_lowercase())
}

fn start_of_span(ctx: &Ctx, query: &Query) -> Result<Time> {
    let since = query.since.unwrap_or(query.until.unwrap_or(ctx.now()) - USUAL_SPAN);
    if query.until.is_some_and(|until| until <= since) {
        return Err(Error::invalid("until", "until must be later than since"));
    }
    Ok(since)
}

async fn made_in_span(ctx: &Ctx, query: &Query) -> Result<Vec<Request>> {
    let since = start_of_span(ctx, query)?;
    load(ctx, query, requests::select().push_bind(" created_at >= ", since).push_if(" AND created_at < ", query.until))
        .await
}

/// A grant counts from the moment that it may have reached its target until its removal was confirmed.
fn held_from(request: &Request, grant: &Grant) -> Option<Time> {
    if grant.unanswered_writes > 0 { request.starts_at } else { grant.granted_at }
}

const HOLDING: [&str; 10] =
    ["person", "service", "target", "role", "scope", "basis", "from", "until", "request", "reason"];

/// The cells of [`HOLDING`].
fn holding(request: &Request, grant: &Grant) -> Vec<Value> {
    let (role, from, until) = (&grant.role, held_from(request, grant), grant.removed_at.or(request.expires_at));
    let Request { requester, service, id, reason, .. } = request;
    let row = json!([requester, service, role.target, role.role, role.scope, basis(request), from, until, id, reason]);
    row.as_array().cloned().unwrap_or_default()
}

/// The grants that were held at any time of the span, the newest first.
async fn history(ctx: &Ctx, query: &Query) -> Result<Table> {
    let since = start_of_span(ctx, query)?;
    let open_then = requests::select()
        .push_bind(" starts_at IS NOT NULL AND (ended_at IS NULL OR ended_at > ", since)
        .push(")")
        .push_if(" AND starts_at < ", query.until);
    let mut rows = Vec::new();
    for request in load(ctx, query, open_then).await?.iter().rev() {
        let approvals = request.reviews.iter().filter(|review| review.decision == Decision::Approved);
        let approvers = json!(approvals.map(|review| review.reviewer.as_str()).collect::<Vec<_>>().join(" "));
        let was_held = |grant: &&Grant| {
            held_from(request, grant).is_some_and(|from| query.until.is_none_or(|until| from < until))
                && grant.removed_at.is_none_or(|removed| since < removed)
        };
        let held = request.grants.iter().filter(was_held);
        rows.extend(held.map(|grant| [holding(request, grant), vec![approvers.clone()]].concat()));
    }
    Ok(Table { columns: [&HOLDING[..], &["approved_by"]].concat(), rows })
}

async fn access_at(ctx: &Ctx, query: &Query, at: Time) -> Result<Table> {
    if at > ctx.now() {
        return Err(Error::invalid("at", format!("{at} has yet to come")));
    }
    let open_then = requests::select()
        .push_bind(" starts_at <= ", at)
        .push_bind(" AND (ended_at IS NULL OR ended_at > ", at)
        .push(")");
    let mut rows = Vec::new();
    for request in load(ctx, query, open_then).await? {
        for grant in &request.grants {
            let is_held = held_from(&request, grant).is_some_and(|from| from <= at);
            if is_held && grant.removed_at.is_none_or(|removed| at < removed) {
                rows.push(holding(&request, grant));
            }
        }
    }
    for held in standing::at(ctx, at).await? {
        if query.service.as_ref().is_none_or(|asked| *asked == held.service)
            && is_asked_about(query, held.person.as_str())
        {
            let permissions: Vec<_> = held.permissions.iter().map(|permission| permission.as_str()).collect();
            let basis = if held.is_admin { "admin" } else { "standing" };
            rows.extend(
                json!([
                    held.person,
                    held.service,
                    BUILT_IN_TARGET,
                    permissions.join(" "),
                    null,
                    basis,
                    null,
                    null,
                    null,
                    null
                ])
                .as_array()
                .cloned(),
            );
        }
    }
    Ok(Table { columns: HOLDING.into(), rows })
}

fn basis(request: &Request) -> &'static str {
    match request.review(Decision::OnCall) {
        _ if request.break_glass => "break-glass",
        Some(_) => "on call",
        None => "reviewed",
    }
}

fn key(by: Grouping, request: &Request, role: &str) -> String {
    let day = request.created_at.timestamp();
    match by {
        Grouping::Service => request.service.to_string(),
        Grouping::Person => request.requester.to_string(),
        Grouping::Role => format!("{}/{role}", request.service),
        Grouping::Day => day.strftime("%Y-%m-%d").to_string(),
        Grouping::Week => day.strftime("%G-W%V").to_string(),
        Grouping::Month => day.strftime("%Y-%m").to_string(),
    }
}

/// One row for each group. By role, a request counts once for each of its roles.
fn grouped<'a>(
    requests: impl Iterator<Item = &'a Request>,
    by: Grouping,
    columns: &[&'static str],
    row: impl Fn(&str, &[&Request]) -> Value,
) -> Table {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for request in requests {
        for key in request.grants.iter().map(|grant| key(by, request, &grant.role.name)).collect::<BTreeSet<_>>() {
            groups.entry(key).or_default().push(request);
        }
    }
    let row = |(key, group): (String, Vec<_>)| {
        [vec![json!(key)], row(&key, &group).as_array().cloned().unwrap_or_default()].concat()
    };
    Table { columns: [&[by.as_str()], columns].concat(), rows: groups.into_iter().map(row).collect() }
}

fn count(group: &[&Request], counts: impl Fn(&Request) -> bool) -> usize {
    group.iter().filter(|request| counts(request)).count()
}

fn people(group: &[&Request]) -> usize {
    group.iter().map(|request| &request.requester_id).collect::<BTreeSet<_>>().len()
}

fn grants(requests: &[Request], by: Grouping, now: Time) -> Table {
    let granted = requests.iter().filter(|request| request.grants.iter().any(|grant| grant.granted_at.is_some()));
    grouped(granted, by, &["grants", "people", "hours_held", "extended", "break_glass"], |name, group| {
        let grants = group
            .iter()
            .flat_map(|request| request.grants.iter().filter(move |grant| key(by, request, &grant.role.name) == name));
        let held: Vec<_> = grants
            .filter_map(|grant| Some(grant.removed_at.unwrap_or(now).since(grant.granted_at?).as_secs_f64()))
            .collect();
        let hours = (held.iter().sum::<f64>() / 36.0).round() / 100.0;
        json!([
            held.len(),
            people(group),
            hours,
            count(group, |it| it.review(Decision::Extended).is_some()),
            count(group, |it| it.break_glass)
        ])
    })
}

fn break_glass(requests: &[Request], by: Grouping) -> Table {
    grouped(
        requests.iter().filter(|request| request.break_glass),
        by,
        &["uses", "people", "not_signed_off"],
        |_, group| json!([group.len(), people(group), count(group, |it| it.review(Decision::SignedOff).is_none())]),
    )
}

/// Only requests that waited for a person count.
fn approvals(requests: &[Request], by: Grouping) -> Table {
    let columns = ["requests", "approved", "denied", "unreviewed", "median_seconds", "p90_seconds", "longest_seconds"];
    grouped(requests.iter().filter(|request| basis(request) == "reviewed"), by, &columns, |_, group| {
        let wait = |request: &&Request| {
            Some(request.starts_at.and(request.review(Decision::Approved))?.at.since(request.created_at).as_secs())
        };
        let mut waits: Vec<_> = group.iter().filter_map(wait).collect();
        waits.sort_unstable();
        let percentile = |percent: usize| waits.get((waits.len() * percent).div_ceil(100).saturating_sub(1));
        let unreviewed = count(group, |it| it.status == Status::Expired && it.starts_at.is_none());
        json!([
            group.len(),
            waits.len(),
            count(group, |it| it.status == Status::Denied),
            unreviewed,
            percentile(50),
            percentile(90),
            percentile(100)
        ])
    })
}
