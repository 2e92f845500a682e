//! The rules that give an engine's error its class and next step.

use crate::{Engine, class, engines::platform};

/// Words in an error's summary, which the engine itself wrote.
const OF_THE_ENGINE: &[(&str, &[&str])] = &[
    (class::STATE_NOT_SAVED, &["failed to save state", "failed to persist state"]),
    (class::STALE_PLAN, &["saved plan is stale", "saved plan does not match"]),
    (class::STATE_LOCK, &["error acquiring the state lock", "error releasing the state lock"]),
    (class::ENGINE, &["core version", "incompatible module", "failed to read plan from plan file"]),
    (class::MISSING_VARIABLE, &["no value for required variable"]),
    (class::LOCK_FILE, &["lock file", "provider dependency changes"]),
    (class::PROVIDER_INSTALL, &["provider packages", "install provider", "incompatible provider version"]),
    (class::INTERNAL, &["error loading state", "error refreshing state", "failed to load state"]),
];
const LOCK_FILE_DETAILS: &[&str] = &["checksums", "locked provider"];

/// How the summaries of HCL's parser start.
const SYNTAX: &[&str] = &[
    "argument or block definition required",
    "extra characters",
    "invalid 'for'",
    "invalid argument name",
    "invalid attribute name",
    "invalid block definition",
    "invalid character",
    "invalid escape",
    "invalid expression",
    "invalid json",
    "invalid multi-line string",
    "invalid single-argument block",
    "missing argument separator",
    "missing attribute se",
    "missing attribute value",
    "missing close",
    "missing expression",
    "missing false expression",
    "missing item separator",
    "missing key/value separator",
    "missing newline",
    "missing value",
    "unbalanced parentheses",
    "unclosed ",
    "unsupported operator",
    "unterminated ",
];

/// Words anywhere in an error, which a provider passed on from its service. The more specific classes come first:
/// a refused quota is often a 403 too, and a missing credential often a failed connection.
const OF_A_SERVICE: &[(&str, &[&str])] = &[
    (
        class::ALREADY_EXISTS,
        &["already exists", "alreadyexists", "alreadyownedbyyou", ".duplicate", "resourceinuseexception"],
    ),
    (
        class::RATE_LIMIT,
        &[
            "too many requests",
            "toomanyrequests",
            "rate limit",
            "ratelimit",
            "rate_limit",
            "rate exceeded",
            "throttl",
            "requestlimitexceeded",
            "code: 429",
            "error 429",
            "code=429",
        ],
    ),
    (
        class::QUOTA,
        &[
            "quota exceeded",
            "quotaexceeded",
            "exceeded quota",
            "quota '",
            "approved quota",
            "limitexceeded",
            "limit exceeded",
            "too many connections",
            "no space left",
        ],
    ),
    (
        class::CREDENTIALS,
        &[
            "no valid credential",
            "invalidclienttokenid",
            "expiredtoken",
            "invalidaccesskeyid",
            "signaturedoesnotmatch",
            "invalididentitytoken",
            "authfailure",
            "could not find default credentials",
            "no credentials",
            "invalid_grant",
            "invalid_client",
            "aadsts",
            "unable to build authorizer",
            "authentication failed",
            "bad credentials",
            "401 unauthorized",
            ": unauthorized",
            "code: 401",
            "error 401",
            "code=401",
            "requires auth",
        ],
    ),
    (
        class::PERMISSION,
        &[
            "accessdenied",
            "access denied",
            "permission denied",
            "permission_denied",
            "not authorized",
            "unauthorizedoperation",
            "authorizationfailed",
            "is forbidden",
            "403 forbidden",
            "code: 403",
            "error 403",
            "code=403",
            "must be superuser",
            "must be owner",
        ],
    ),
    (
        class::NETWORK,
        &[
            "connection refused",
            "no such host",
            "network is unreachable",
            "no route to host",
            "connection reset",
            "i/o timeout",
            "tls handshake",
            "x509: ",
            "ssl is not enabled",
            "could not resolve host",
        ],
    ),
    (class::TIMEOUT, &["timeout while waiting", "context deadline exceeded", "timed out", "statement timeout"]),
];

/// `None` for an error that no rule knows.
pub(super) fn of(summary: &str, detail: &str) -> Option<&'static str> {
    let (summary, detail) = (summary.to_lowercase(), detail.to_lowercase());
    let first = |rules: &[(&'static str, &[&str])], text: &str| {
        rules.iter().find(|(_, signs)| signs.iter().any(|sign| text.contains(sign))).map(|(class, _)| *class)
    };
    match first(OF_THE_ENGINE, &summary) {
        Some(class::PROVIDER_INSTALL) if LOCK_FILE_DETAILS.iter().any(|sign| detail.contains(sign)) => {
            Some(class::LOCK_FILE)
        }
        None if SYNTAX.iter().any(|start| summary.starts_with(start)) => Some(class::SYNTAX),
        // The text after these is the author's own, or quotes their code.
        None if summary.ends_with("condition failed")
            || ["invalid value for", "duplicate ", "reference to "].iter().any(|start| summary.starts_with(start)) =>
        {
            None
        }
        // A provisioner's error quotes its command before its output.
        None if summary.contains("provisioner") => {
            first(OF_A_SERVICE, detail.split_once("output:").map_or(&detail, |it| it.1))
        }
        None if summary.contains("connecting to postgresql") && summary.contains("pq: role \"") => {
            Some(class::CREDENTIALS)
        }
        None => first(OF_A_SERVICE, &format!("{summary} {detail}")),
        known => known,
    }
}

/// Of several errors, the one with the lowest rank is the run's.
pub(super) fn rank(class: &str) -> usize {
    // Code that does not parse causes other errors, which may be printed first.
    let after = OF_THE_ENGINE.len() + usize::from(class != class::SYNTAX);
    OF_THE_ENGINE.iter().position(|(known, _)| *known == class).unwrap_or(after)
}

pub(super) fn next_step(class: &str, engine: &Engine, address: Option<&str>) -> String {
    let kind = engine.kind;
    match class {
        class::LOCK_FILE => {
            return format!(
                "Run `{kind} providers lock -platform={}` in the workspace's folder (after `{kind} init -upgrade` if a \
                 version constraint changed), commit .terraform.lock.hcl and start a new run.",
                platform(),
            );
        }
        class::SYNTAX => return format!("Correct that line. `{kind} validate` finds such errors before you push."),
        class::ALREADY_EXISTS => {
            return format!(
                "If it is the same object, import it: add `import {{ to = {}, id = \"ITS_ID\" }}` to the code, one setting on \
                 each line, and start a new run. Otherwise choose another name.",
                address.unwrap_or("ADDRESS"),
            );
        }
        class::STATE_NOT_SAVED => "The state lacks what this apply did. Import or delete that before you plan again.",
        class::STALE_PLAN => "The state has changed since this plan was made. Start a new run.",
        class::STATE_LOCK => "Wait for the lock's holder to finish, or force-unlock the state, then start a new run.",
        class::ENGINE => "Choose an engine version that the code accepts in the workspace's settings.",
        class::MISSING_VARIABLE => "Set each one as a Terraform variable of the workspace or of a variable set, then start a new run.",
        class::PROVIDER_INSTALL => {
            "Check the provider's source and version in required_providers, and that the server's provider mirror \
             or the registry has it."
        }
        class::CREDENTIALS => "The provider's credentials are missing, wrong or expired. The workspace's Variables page shows what a run gets.",
        class::PERMISSION => "Give the provider's account the permission that the message names. A plan and an apply may use different roles.",
        class::QUOTA => "Free some of what is used up, or have its limit raised, then start a new run.",
        class::RATE_LIMIT => "Wait a few minutes, then start a new run. If it keeps happening, raise the provider's retries or split the workspace.",
        class::NETWORK => "Check the address in the message, and that the server can reach it and trusts its certificate, then start a new run.",
        class::TIMEOUT => "The service did not finish in time. Look at the object there, raise the resource's timeouts if it is only slow, then start a new run.",
        class::INTERNAL => "Unless the message says what to do, ask an admin to check that runs can reach the server's own address, then start a new run.",
        class::CONFIGURATION => "Correct the code or the variable that the message names, then start a new run.",
        class::APPLY => "What was changed before the error is in the state. Fix the cause, then start a new run.",
        _ => "Nothing was changed. Fix the cause, then start a new run.",
    }
    .to_owned()
}

/// The provider's name, from the address of a resource or of a provider's configuration.
pub(super) fn provider_of(address: &str) -> Option<String> {
    if let Some((_, source)) = address.split_once("provider[\"") {
        return Some(source.split('"').next()?.rsplit('/').next()?.to_owned());
    }
    let unquoted: String = address.split('"').step_by(2).collect();
    let kind = unquoted.rsplit('.').nth(1)?;
    Some(kind.split('_').next()?.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_more_specific_class_wins() {
        for (summary, detail, expected) in [
            ("creating IAM Role: StatusCode: 409, EntityAlreadyExists", "", Some("already_exists")),
            ("creating EC2 VPC: StatusCode: 400, VpcLimitExceeded", "", Some("quota")),
            ("reading EC2: StatusCode: 503, RequestLimitExceeded", "", Some("rate_limit")),
            ("googleapi: Error 403: Quota 'CPUS' exceeded", "", Some("quota")),
            ("googleapi: Error 403: Required 'compute.networks.create' permission", "", Some("permission")),
            ("No valid credential sources found", "dial tcp: i/o timeout", Some("credentials")),
            ("waiting for RDS: timeout while waiting for state to become 'available'", "", Some("timeout")),
            ("local-exec provisioner error", "Error running command 'x # access denied': Output: x: not found", None),
            ("Error connecting to PostgreSQL server: pq: role \"x\" does not exist", "", Some("credentials")),
            ("Error connecting to PostgreSQL server: pq: too many connections for role \"x\"", "", Some("quota")),
            (
                "Error connecting to PostgreSQL server: pq: role \"x\" is not permitted to log in",
                "",
                Some("credentials"),
            ),
            ("Resource precondition failed", "It already exists.", None),
            ("Reference to undeclared input variable", "\"rate_limit\" has not been declared", None),
        ] {
            assert_eq!(of(summary, detail), expected, "{summary}");
        }
    }

    #[test]
    fn a_provider_is_read_from_any_address() {
        for address in
            ["aws_vpc.a", "module.a[\"x.y\"].data.aws_vpc.a[\"b.c_d\"]", "provider[\"example.test/acme/aws\"].east"]
        {
            assert_eq!(provider_of(address).as_deref(), Some("aws"), "{address}");
        }
    }
}
