//! Short texts, one on each line.

use std::path::{Component, Path};

use lockhouse_domain::{Period, Principal, RunId, ServiceId, Time, UserName, text};
use lockhouse_execution::{
    check_branch, check_env_name, check_repository_url, check_version, clean_directory, joined, rewrite::Version,
};
use lockhouse_infra::{
    registry::{self, providers::fuzzing as providers},
    vcs,
    workspaces::without_credential,
};
use lockhouse_kernel::notices::Mention;
use lockhouse_mesh::probe::Scenario;
use url::Url;

use crate::{
    input::{assert_inside, each_line, round_trip},
    server,
};

pub fn names(input: &[u8]) -> Option<()> {
    each_line(input, |line| {
        if let Ok(clean) = text::line("reason", line, 40) {
            assert_eq!(text::line("reason", &clean, 40).unwrap(), clean);
        }
        if let Ok(version) = check_version(line) {
            assert_eq!(check_version(&version).unwrap(), version);
        }
        if let Some(key) = lockhouse_operator::fuzzing::run_key(line, "uid") {
            assert_eq!(lockhouse_operator::fuzzing::run_key(&key, "uid"), Some(key));
        }
        [
            round_trip::<RunId>(line),
            round_trip::<ServiceId>(line),
            round_trip::<UserName>(line),
            round_trip::<Principal>(line),
            round_trip::<Mention>(line),
            round_trip::<registry::Address>(line),
            round_trip::<registry::providers::Provider>(line),
            check_branch(line).is_ok(),
            check_env_name(line).is_ok(),
            Version(1, 5, 7).meets(line) && Version::parse(line).is_some(),
            providers::version_of_tag(line, "network/").is_some(),
            lockhouse_access::fuzzing::marked_grant("ours", line).is_some(),
        ]
        .contains(&true)
    })
}

pub fn times(input: &[u8]) -> Option<()> {
    each_line(input, |line| round_trip::<Period>(line) || round_trip::<Time>(line))
}

pub fn addresses(input: &[u8]) -> Option<()> {
    each_line(input, |line| {
        if let Ok(folder) = clean_directory(line) {
            assert_inside(&folder);
            assert_eq!(clean_directory(&folder).unwrap(), folder);
        }
        joined("envs/test", line).inspect(|path| assert_inside(path));
        let [host, namespace, file] = line.splitn(3, ' ').collect::<Vec<_>>().try_into().unwrap_or_default();
        if let Ok(path) = providers::provider_path(Path::new("mirror"), host, namespace, file) {
            assert!(path.components().all(|part| matches!(part, Component::Normal(_))) && path.iter().count() == 5);
        }
        if let Some(address) = vcs::fuzzing::address_on_forge(&server::kernel(), line).unwrap() {
            assert!(
                ["https://hub.example.com/team/", "https://lab.example.com/"].iter().any(|it| address.starts_with(it))
            );
            assert_inside(&address);
        }
        if let Ok(url) = Url::parse(&without_credential(line)) {
            assert!(!matches!(url.scheme(), "http" | "https") || (url.username(), url.password()) == ("", None));
        }
        let is_repository = check_repository_url(line).is_ok();
        assert!(!is_repository || !line.starts_with('-') && !line.starts_with("ext::"));
        is_repository | line.parse::<Scenario>().is_ok() | lockhouse_migrate::Address::parse(line).is_ok()
    })
}
