use std::path::Path;

use super::*;

const FULL: &str = r#"database_url = "postgres://app:hunter2@db/lockhouse"
public_url = "https://lockhouse.example.com/"

[execution]
workers = 4
lease = "5s"

[oidc]
issuer = "https://id.example.com"
client_id = "lockhouse"
client_secret = "hunter2"

[[targets]]
name = "prod-cluster"
kind = "kubernetes"
allowed_roles = ["view"]
"#;

fn parse(text: &str) -> lockhouse_domain::Result<Config> {
    Config::parse("config.toml", text, Path::new("/nonexistent"))
}

#[test]
fn an_empty_file_gives_the_defaults() {
    assert_eq!(parse("").unwrap().execution.workers, 2);
}

#[test]
fn a_file_from_windows_reads_like_a_clean_one() {
    let config = parse(&format!("\u{feff}# comment\r\n{}", FULL.replace('\n', "\r\n"))).unwrap();
    assert_eq!(config.public_url.as_deref(), Some("https://lockhouse.example.com"));
    assert_eq!(config.execution.lease, Period::seconds(5));
    assert!(!format!("{config:?}").contains("hunter2"));
}

#[test]
fn each_mistake_names_its_key_and_line() {
    for (from, to, expected) in [
        ("workers", "wrokers", "line 5: execution.wrokers: unknown key `wrokers`"),
        ("4", "\"four\"", "line 5: execution.workers: invalid type"),
        ("\"5s\"", "\"soon\"", "line 6: execution.lease: \"soon\" is not a duration"),
        ("\"5s\"", "5s", "line 6: lease: "),
        ("https://id", "http://id", "line 9: oidc.issuer: must use https"),
        ("client_id = \"lockhouse\"", "", "line 8: oidc: missing key `client_id`"),
        ("\"kubernetes\"", "\"k8s\"", "line 15: targets[0].kind: \"k8s\" is not one of: kubernetes"),
        ("prod-cluster", "lockhouse", "line 14: targets[0].name: there is already a target"),
        (
            "allowed_roles = [\"view\"]",
            "kubeconfig = \"k\"",
            "line 16: targets[0].kubeconfig: cannot read /nonexistent/k",
        ),
        ("postgres://", "mysql://", "line 1: database_url: must start with postgres://"),
    ] {
        let message = parse(&FULL.replacen(from, to, 1)).unwrap_err().message;
        assert!(message.starts_with(&format!("config.toml, {expected}")), "{message}");
    }
}

#[test]
fn no_damage_to_a_file_makes_an_error_quote_a_secret() {
    let mut rng = fastrand::Rng::with_seed(3);
    let mut refused = 0;
    for _ in 0..3_000 {
        let mut text = FULL.to_owned();
        let at = rng.usize(..text.len());
        let end = (at + rng.usize(..3)).min(text.len());
        text.replace_range(at..end, rng.choice(["", "\"", "=", "[", "\n", "é", "\\"]).unwrap());
        if let Err(error) = parse(&text) {
            refused += 1;
            assert!(
                error.message.starts_with("config.toml") && !error.message.contains("hunter2"),
                "{}",
                error.message
            );
        }
    }
    assert!(refused > 1_000);
}

#[test]
fn a_target_or_channel_takes_only_the_keys_of_its_kind() {
    for (table, keys, expected) in [
        ("targets", "kind = 'postgres'", "line 1: targets[0].url: is missing"),
        (
            "targets",
            "kind = 'kubernetes'\nregion = 'x'",
            "line 4: targets[0].region: is not a key of the kind kubernetes",
        ),
        ("targets", "kind = 'gcp'", "line 3: targets[0].kind: give credentials; or metadata_url"),
        (
            "targets",
            "kind = 'aws-iam'\naccess_key_id = 'a'",
            "line 4: targets[0].access_key_id: give access_key_id and secret",
        ),
        (
            "targets",
            "kind = 'gcp'\ncredentials = 'hunter2'\nallowed_roles = ['roles/editor']",
            "line 5: targets[0].allowed_roles[0]: \"roles/editor\" is a basic role",
        ),
        (
            "targets",
            "kind = 'config-connector'\nallowed_roles = ['roles/owner']",
            "line 4: targets[0].allowed_roles[0]",
        ),
        (
            "targets",
            "kind = 'kubernetes'\nrequests_namespace = 'a'\nadmission_token = 'hunter2'",
            "line 5: targets[0].admission_token: must be 32",
        ),
        (
            "contract_mirrors",
            "kind = 's3'\nenvironment = 'test'\nregion = 'a'\naccess_key_id = 'a'\nsecret_access_key = 'hunter2'",
            "line 1: contract_mirrors[0].bucket: is missing",
        ),
        (
            "contract_mirrors",
            "kind = 'ssm'\npath = 'a/../b'\nenvironment = 'test'\nregion = 'a'\naccess_key_id = 'a'\nsecret_access_key = 'hunter2'",
            "line 4: contract_mirrors[0].path: must be like",
        ),
        ("channels", "kind = 'slack'\nurl = 'http://hooks.example/hunter2'", "line 4: channels[0].url: must use https"),
        (
            "channels",
            "kind = 'slack'\nurl = 'https://a.example'\nsigning_secret = 'hunter2'",
            "line 5: channels[0].signing_secret: give url; or token",
        ),
        (
            "channels",
            "kind = 'email'\nfrom = 'a@example.com'\nurl = 'smtp://a:hunter2@mail.example'",
            "line 5: channels[0].url: would send its password",
        ),
        (
            "channels",
            "kind = 'webhook'\nevents = ['run', 'acces']",
            "line 4: channels[0].events[1]: \"acces\" is no event",
        ),
    ] {
        let message = parse(&format!("[[{table}]]\nname = 'a'\n{keys}")).unwrap_err().message;
        assert!(message.starts_with(&format!("config.toml, {expected}")) && !message.contains("hunter2"), "{message}");
    }
}

#[test]
fn a_file_that_is_too_large_is_called_so_wherever_it_is_cut() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, format!("#{}", "é".repeat(200_000))).unwrap();
    assert!(Config::load(file.path()).unwrap_err().message.contains("limit of 256 KiB"));
}
