//! `access`.

pub(super) mod describe;

use clap::{Args, Subcommand};
use lockhouse_api::{
    Client,
    access::{
        AccessApproval, AccessComment, AccessDetail, AccessExtension, AccessQuery, AccessRequest, AccessWait,
        NewAccessRequest, PasswordChoice,
    },
};
use lockhouse_domain::{Period, Time};

use self::describe::{describe, failures, lead, request_table, usage};
use super::{
    connection::connect,
    console::{Console, Exit, Outcome},
    paging::Limit,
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
        #[command(flatten)]
        manner: Manner,
    },
    /// Ask for what an earlier request asked for
    Again {
        /// The request's id
        id: String,
        /// Another period
        #[arg(long = "for", value_name = "D")]
        period: Option<Period>,
        /// Another reason
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = crate::cli::input::not_a_flag)]
        reason: Option<String>,
        #[command(flatten)]
        manner: Manner,
    },
    /// Move the end of your active access, with no new review
    Extend {
        #[command(flatten)]
        act: Act,
        /// How much longer: 30m, 1h
        #[arg(long, value_name = "D")]
        by: Period,
    },
    /// Say that you have looked into someone's use of break-glass
    SignOff {
        /// The request's id
        id: String,
        /// What you found; kept in the audit trail
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = crate::cli::input::not_a_flag)]
        comment: Option<String>,
    },
    /// Print the password of your database login
    Password {
        /// The request's id
        id: String,
        /// Which one, if the request has several
        #[arg(long, value_name = "NAME")]
        role: Option<String>,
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
        /// The request's id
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
    Show {
        /// The request's id
        id: String,
    },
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
        /// Only requests that wait for a review or a sign-off that you can give
        #[arg(long, conflicts_with = "mine")]
        to_review: bool,
        /// Only uses of break-glass
        #[arg(long)]
        break_glass: bool,
        /// Only uses of break-glass that nobody has signed off
        #[arg(long)]
        unsigned: bool,
        #[command(flatten)]
        limit: Limit,
    },
}

#[derive(Args)]
pub struct Manner {
    /// In an emergency: take the access at once, with no review. This alerts, and is looked into afterwards
    #[arg(long)]
    break_glass: bool,
    /// Start at this time rather than at approval: 2030-01-31T09:00:00Z
    #[arg(long, value_name = "TIME", conflicts_with = "break_glass")]
    start: Option<Time>,
    /// Where no review is needed, do not wait for the targets to confirm
    #[arg(long)]
    no_wait: bool,
}

#[derive(Args)]
pub struct Act {
    /// The request's id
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
            Self::Request { service, roles, period, reason, manner } => {
                ask(&client, service, roles, period.to_string(), reason, manner, console).await
            }
            Self::Again { id, period, reason, mut manner } => {
                let old = client.access_request(&id, &AccessWait::default()).await?.request;
                let ahead = old.starts_at.map(|at| at.0).filter(|at| *at > lockhouse_kernel::Clock::default().now());
                manner.start = manner.start.or(ahead.filter(|_| !manner.break_glass && old.active_at.is_none()));
                let period = period.map_or(old.asked_period, |period| period.to_string());
                ask(&client, old.service, old.roles, period, reason.unwrap_or(old.reason), manner, console).await
            }
            Self::Extend { act, by } => {
                let extension = AccessExtension { by: by.to_string(), comment: act.comment };
                report(&client, client.extend_access(&act.id, &extension).await?, act.no_wait, console).await
            }
            Self::SignOff { id, comment } => {
                let signed = client.sign_off_access(&id, &AccessComment { comment }).await?;
                console.print(&signed, || format!("{id} is signed off."))
            }
            Self::Password { id, role } => {
                let found = client.access_password(&id, &PasswordChoice { role }).await?;
                console.print(&found, || found.password.expose().to_owned())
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
            Self::List { service, status, mine, to_review, break_glass, unsigned, limit } => {
                let (mine, to_review) = (Some(mine), Some(to_review));
                let query = AccessQuery {
                    service,
                    status,
                    mine,
                    to_review,
                    break_glass: Some(break_glass),
                    signed_off: unsigned.then_some(false),
                    ..AccessQuery::default()
                };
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

async fn ask(
    client: &Client,
    service: String,
    roles: Vec<String>,
    period: String,
    reason: String,
    manner: Manner,
    console: Console,
) -> Outcome {
    let new = NewAccessRequest {
        service,
        roles,
        period,
        reason,
        break_glass: manner.break_glass,
        start: manner.start.map(|at| at.to_string()),
    };
    let made = client.request_access(&new).await?;
    made.warning.iter().for_each(|warning| console.note(&format!("warning: {warning}")));
    made.note.iter().for_each(|note| console.note(&format!("note: {note}")));
    if made.request.status != "pending" {
        return report(client, made, manner.no_wait, console).await;
    }
    let id = &made.request.id;
    console.print(&made, || {
        format!("{}\nTo approve: lockhouse access approve {id}\nor {}/access/{id}", lead(&made), client.url())
    })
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
    console.print(&detail, || lead(&detail) + &usage(&detail))?;
    let request = &detail.request;
    if request.awaits_target() && !no_wait {
        console.alarm(match request.ending {
            Some(_) => "warning: the removal is not confirmed, so the access may still work",
            None if request.status == "active" => {
                "warning: a target has not confirmed the new end, so the access may stop at the old one"
            }
            None if !detail.usage.is_empty() => "warning: only some of the roles are in force",
            None => "warning: the access is not in force yet",
        });
        failures(request).iter().for_each(|failure| console.note(&format!("  {failure}")));
        console.note(&format!("  Lockhouse keeps trying. Follow it: lockhouse access show {id}"));
    }
    Ok(if request.status == "failed" { Exit::Failed } else { Exit::Done })
}
