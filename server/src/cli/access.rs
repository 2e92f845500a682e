//! `access`.

use clap::{Args, Subcommand};
use lockhouse_api::{
    Client,
    access::{AccessApproval, AccessComment, AccessDetail, AccessQuery, AccessRequest, AccessWait, NewAccessRequest},
};
use lockhouse_domain::{Period, text::shortened};

use super::{
    connection::connect,
    console::{Console, Exit, Outcome},
    paging::Limit,
    table::{cell, facts, table},
};

const WAIT: Period = Period::seconds(10);
const STATUSES: [&str; 8] = ["pending", "approved", "active", "denied", "expired", "released", "revoked", "failed"];

#[derive(Subcommand)]
pub enum Command {
    /// Ask for one or more roles of a service
    Request {
        /// The service that offers the roles
        #[arg(long, value_name = "ID")]
        service: String,
        /// A role to ask for; repeat it, or give several names
        #[arg(long = "role", value_name = "NAME", required = true, num_args = 1.., value_delimiter = ',')]
        roles: Vec<String>,
        /// How long, counted from approval: 20s, 90m, 1h30m
        #[arg(long = "for", value_name = "D")]
        period: Period,
        /// What you will do; reviewers and auditors read this
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = crate::cli::input::not_a_flag)]
        reason: String,
    },
    /// Approve someone else's request
    Approve {
        #[command(flatten)]
        act: Act,
        /// A shorter period than the one asked for
        #[arg(long = "for", value_name = "D")]
        period: Option<Period>,
    },
    /// Deny someone else's request
    Deny {
        id: String,
        /// Shown to the requester, and kept in the audit trail
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = crate::cli::input::not_a_flag)]
        comment: Option<String>,
    },
    /// Give up your access, or cancel your pending request
    Release(Act),
    /// End someone's access
    Revoke(Act),
    /// Show a request, and how far each of its roles has come
    Show { id: String },
    /// List your requests and those of your services, newest first
    List {
        /// Only this service's requests
        #[arg(long, value_name = "ID")]
        service: Option<String>,
        /// Only requests with this status
        #[arg(long, value_parser = STATUSES)]
        status: Option<String>,
        /// Only your own requests
        #[arg(long)]
        mine: bool,
        /// Only requests that wait for a review that you can give
        #[arg(long, conflicts_with = "mine")]
        to_review: bool,
        #[command(flatten)]
        limit: Limit,
    },
}

#[derive(Args)]
pub struct Act {
    id: String,
    /// Shown on the request, and kept in the audit trail
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = crate::cli::input::not_a_flag)]
    comment: Option<String>,
    /// Do not wait for the targets to confirm
    #[arg(long)]
    no_wait: bool,
}

impl Command {
    pub async fn run(self, console: Console) -> Outcome {
        let client = connect()?;
        match self {
            Self::Request { service, roles, period, reason } => {
                let new = NewAccessRequest { service, roles, period: period.to_string(), reason };
                let made = client.request_access(&new).await?;
                if let Some(warning) = &made.warning {
                    console.note(&format!("warning: {warning}"));
                }
                let id = &made.request.id;
                console.print(&made, || {
                    format!(
                        "{}\nTo approve: lockhouse access approve {id}\nor {}/access/{id}",
                        lead(&made),
                        client.url()
                    )
                })
            }
            Self::Approve { act, period } => {
                let approval = AccessApproval { period: period.map(|period| period.to_string()), comment: act.comment };
                report(&client, client.approve_access(&act.id, &approval).await?, act.no_wait, console).await
            }
            Self::Deny { id, comment } => {
                let denied = client.deny_access(&id, &AccessComment { comment }).await?;
                console.print(&denied, || lead(&denied))
            }
            Self::Release(Act { id, comment, no_wait }) => {
                report(&client, client.release_access(&id, &AccessComment { comment }).await?, no_wait, console).await
            }
            Self::Revoke(Act { id, comment, no_wait }) => {
                report(&client, client.revoke_access(&id, &AccessComment { comment }).await?, no_wait, console).await
            }
            Self::Show { id } => {
                let found = client.access_request(&id, &AccessWait::default()).await?;
                console.print(&found, || describe(&found))
            }
            Self::List { service, status, mine, to_review, limit } => {
                let (mine, to_review) = (Some(mine), Some(to_review));
                let query = AccessQuery { service, status, mine, to_review, ..AccessQuery::default() };
                let page = async |last: Option<&AccessRequest>, limit| {
                    client
                        .access_requests(&AccessQuery {
                            before: last.map(|request| request.id.clone()),
                            limit: Some(limit),
                            ..query.clone()
                        })
                        .await
                };
                limit.print_newest(console, page, request_table).await
            }
        }
    }
}

/// The decision is stored by now, so a confirmation that does not come is a warning and not a failure.
async fn report(client: &Client, mut detail: AccessDetail, no_wait: bool, console: Console) -> Outcome {
    let id = detail.request.id.clone();
    if !no_wait && detail.request.awaits_target() {
        match client.access_request(&id, &AccessWait { wait: Some(WAIT.to_string()) }).await {
            Ok(later) => detail = later,
            Err(problem) => console.note(&format!("warning: could not wait for the targets: {}", problem.message)),
        }
    }
    console.print(&detail, || lead(&detail))?;
    let request = &detail.request;
    if request.awaits_target() && !no_wait {
        console.alarm(match request.ending {
            Some(_) => "warning: the removal is not confirmed, so the access may still work",
            None => "warning: the access is not in force yet",
        });
        failures(request).iter().for_each(|failure| console.note(&format!("  {failure}")));
        console.note(&format!("  Lockhouse keeps trying. Follow it: lockhouse access show {id}"));
    }
    Ok(if request.status == "failed" { Exit::Failed } else { Exit::Done })
}

fn lead(detail: &AccessDetail) -> String {
    let AccessRequest { id, status, requester, service, period, .. } = &detail.request;
    let what = format!("{} on {service}", detail.request.roles.join(", "));
    match (&detail.request.ending, status.as_str()) {
        (Some(ending), _) => format!("{id} is over, and will be {ending} once its targets confirm the removal."),
        (None, "pending") => format!("{id} waits for {} to approve {what} for {period}.", approvers(detail)),
        (None, "approved") => format!("{id} is approved, and will be active once its targets confirm."),
        (None, "active") => {
            format!("{id} is active: {requester} holds {what} until {}.", cell(detail.request.expires_at))
        }
        (None, "failed") => format!("{id} failed: it never came into force, and nothing of it is left."),
        _ if detail.request.expires_at.is_none() => format!("{id} is {status}. Nothing was granted."),
        _ => format!("{id} is {status}, and the access that it gave is gone."),
    }
}

fn approvers(detail: &AccessDetail) -> String {
    const NAMED: usize = 10;
    let mut names: Vec<_> = detail.approvers.iter().take(NAMED).cloned().collect();
    if detail.approvers.len() > NAMED {
        names.push(format!("{} more", detail.approvers.len() - NAMED));
    }
    if names.is_empty() { "an admin".to_owned() } else { format!("{} or an admin", names.join(", ")) }
}

fn failures(request: &AccessRequest) -> Vec<String> {
    let failing = request.grants.iter().filter_map(|grant| Some((&grant.name, grant.failure.as_ref()?)));
    failing
        .map(|(name, failure)| format!("{name}: {} (next try {})", failure.cause, cell(failure.next_retry)))
        .collect()
}

fn describe(detail: &AccessDetail) -> String {
    let request = &detail.request;
    let said = |comment: &str| if comment.is_empty() { String::new() } else { format!(": {comment}") };
    let review = request
        .reviews
        .last()
        .map(|review| format!("{} by {} at {}{}", review.decision, review.reviewer, review.at, said(&review.comment)));
    let end = request.end.as_ref().filter(|_| request.status != "denied").map(|end| {
        let by = end.by.as_ref().map(|by| format!(" by {by}"));
        format!("{}{}{}", end.at, cell(by), said(&end.comment))
    });
    let shortened = (request.period != request.asked_period).then(|| format!(" (asked for {})", request.asked_period));
    let about = facts([
        ("Service", request.service.clone()),
        ("Asked", format!("{} by {}", request.created_at, request.requester)),
        ("Reason", request.reason.clone()),
        ("Period", format!("{}{}", request.period, cell(shortened))),
        ("Review by", cell(request.review_by)),
        ("Warning", cell(detail.warning.as_ref())),
        ("Review", cell(review)),
        ("Expires", cell(request.expires_at.filter(|_| request.end.is_none()))),
        ("Ended", cell(end)),
    ]);
    let grants = request.grants.iter().map(|grant| {
        let state = grant.state.replace('_', " ");
        [grant.name.clone(), grant.target.clone(), grant.role.clone(), cell(grant.scope.as_ref()), state]
    });
    let grants = table(["ROLE", "TARGET", "GIVES", "SCOPE", "STATE"], grants, "");
    format!("{}\n\n{about}\n{grants}\n{}", lead(detail), failures(request).join("\n"))
}

fn request_table(requests: &[AccessRequest]) -> String {
    let rows = requests.iter().map(|request| {
        let status = match (&request.ending, failures(request).is_empty()) {
            (Some(_), _) => format!("{} (ending)", request.status),
            (None, false) => format!("{} (failing)", request.status),
            (None, true) => request.status.clone(),
        };
        let AccessRequest { id, service, requester, .. } = request.clone();
        let expires = cell(request.expires_at.filter(|_| request.end.is_none()));
        [id, status, service, requester, request.roles.join(", "), expires, shortened(&request.reason, 40)]
    });
    let empty =
        "No request matches. Ask for access: lockhouse access request --service ID --role NAME --for 1h --reason TEXT";
    table(["ID", "STATUS", "SERVICE", "REQUESTER", "ROLES", "EXPIRES", "REASON"], rows, empty)
}
