//! One way through the mesh, as `NAME=URL`.

use std::str::FromStr;

use lockhouse_domain::{Error, Result, check_label, text::quoted};
use url::{Position, Url};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Scenario {
    pub name: String,
    pub(super) is_grpc: bool,
    /// Each of the host's addresses gets a request, and not only the first that answers.
    pub(super) is_headless: bool,
    pub(super) host: String,
    pub(super) port: u16,
    /// The host and port as they were written, which is what a sidecar routes by.
    pub(super) authority: String,
    /// For gRPC, the service whose health is asked.
    pub(super) path: String,
}

impl FromStr for Scenario {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let refuse = |why: &str| Error::invalid("scenario", format!("{} {why}", quoted(text)));
        let (name, address) = text.split_once('=').ok_or_else(|| refuse("is not NAME=URL"))?;
        check_label("scenario", name)?;
        let url = Url::parse(address).map_err(|cause| refuse(&format!("has no valid URL: {cause}")))?;
        let protocol = url.scheme().trim_start_matches("headless+");
        if !matches!(protocol, "http" | "grpc") || !url.username().is_empty() || url.password().is_some() {
            return Err(refuse(
                "must start with http://, grpc://, headless+http:// or headless+grpc://, and name no user",
            ));
        }
        let host = url.host_str().filter(|it| !it.is_empty()).ok_or_else(|| refuse("has no host"))?;
        Ok(Self {
            name: name.to_owned(),
            is_grpc: protocol == "grpc",
            is_headless: protocol != url.scheme(),
            host: host.trim_matches(['[', ']']).to_owned(),
            port: url.port().unwrap_or(80),
            authority: url[Position::BeforeHost..Position::AfterPort].to_owned(),
            path: url[Position::BeforePath..Position::AfterQuery].trim_start_matches('/').to_owned(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scenario_names_its_protocol_and_its_reach() {
        let it: Scenario = "pods=headless+grpc://echo.probes:9000/a.B".parse().unwrap();
        assert_eq!((it.is_grpc, it.is_headless, &*it.authority, &*it.path), (true, true, "echo.probes:9000", "a.B"));
        let it: Scenario = "plain=http://[::1]/ping?a=b".parse().unwrap();
        assert_eq!((it.is_grpc, it.is_headless, &*it.host, it.port, &*it.path), (false, false, "::1", 80, "ping?a=b"));
        for wrong in ["http://a", "a=https://a", "a b=http://a", "a=grpc://", "a=http://me:secret@a"] {
            assert!(wrong.parse::<Scenario>().is_err(), "{wrong}");
        }
    }
}
