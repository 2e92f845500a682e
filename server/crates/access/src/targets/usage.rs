//! How a holder uses a grant, and what of it outlives the grant.

use lockhouse_domain::{UserName, text::shell_word};
use lockhouse_kernel::{Config, config::TargetKind};

use super::postgres;
use crate::{grants::Grant, requests::Request};

#[derive(Debug, Clone)]
pub struct Usage {
    pub command: String,
    /// What the target cannot cut at the end, or does not give at once.
    pub caveat: Option<&'static str>,
    pub has_password: bool,
}

const GOOGLE_DELAY: &str = "Google takes about 2 minutes, and sometimes 7 or more, to apply a grant or an early end. The end time itself is exact.";

pub fn usage(config: &Config, request: &Request, grant: &Grant) -> Usage {
    let (role, scope) = (&grant.role.role, shell_word(grant.role.scope.as_deref().unwrap_or_default()));
    let plain = |command, caveat| Usage { command, caveat, has_password: false };
    let Some(target) = config.target(&grant.role.target) else { return plain(in_lockhouse(role, request), None) };
    match target.kind {
        TargetKind::Kubernetes => plain(
            format!("kubectl auth can-i --list --namespace {scope}"),
            Some("An exec, attach or port-forward that is open at the end stays open."),
        ),
        TargetKind::Gcp | TargetKind::ConfigConnector => {
            plain(format!("gcloud config set project {scope}"), Some(GOOGLE_DELAY))
        }
        TargetKind::AwsIdentityCenter => plain(
            format!(
                "aws configure set sso_account_id {scope} && aws configure set sso_role_name {} && aws sso login",
                shell_word(role)
            ),
            Some(
                "Credentials that were already issued work until the permission set's session ends, an hour by default.",
            ),
        ),
        TargetKind::AwsIam => plain(
            format!(
                "aws iam list-user-policies --user-name {}",
                shell_word(&target.subject(request.requester.as_str()))
            ),
            Some(
                "AWS takes a few seconds to apply a change. A session of a role that the policy let you assume runs to its own end.",
            ),
        ),
        TargetKind::Postgres => Usage {
            command: psql(target, &request.requester, request, grant),
            caveat: Some("A session on a read replica is not closed at the end."),
            has_password: true,
        },
    }
}

fn in_lockhouse(role: &str, request: &Request) -> String {
    match role {
        "plan" | "apply" => format!("lockhouse {role} WORKSPACE"),
        "read-state" => "lockhouse state pull WORKSPACE".to_owned(),
        "write-state" => "lockhouse state push WORKSPACE FILE".to_owned(),
        _ => format!("lockhouse workspace list --service {}", request.service),
    }
}

fn psql(target: &lockhouse_kernel::config::Target, holder: &UserName, request: &Request, grant: &Grant) -> String {
    let options = postgres::options(target).unwrap_or_default();
    // As a variable, since psql would read a database's name with "=" in it as settings.
    format!(
        "PGPASSWORD=$(lockhouse access password {} --role {}) PGDATABASE={} psql --host {} --port {} --username {}",
        request.id,
        grant.role.name,
        shell_word(grant.role.scope.as_deref().unwrap_or_default()),
        shell_word(options.get_host()),
        options.get_port(),
        postgres::login_name(holder, &grant.id),
    )
}
