use std::{ops::Deref, sync::Arc};

use lockhouse_access::Access;
use lockhouse_app::DemoAccount;
use lockhouse_domain::{Result, Secret};
use lockhouse_infra::Infra;
use lockhouse_kernel::{Kernel, identity::oidc};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    assets,
    auth::{RateLimit, Throttle},
    metrics::Metrics,
};

pub struct AppSettings {
    pub kernel: Kernel,
    pub infra: Infra,
    pub access: Access,
    pub notifier: lockhouse_notify::Notifier,
    /// Where people reach this server, without a trailing slash.
    pub public_url: String,
    pub stylesheet: &'static str,
    /// Accounts that anyone on this machine may act as. Empty outside the demo.
    pub demo_accounts: Vec<DemoAccount>,
    /// Cancelled when the server begins to stop. Streams and long polls end then.
    pub shutdown: CancellationToken,
}

/// What every handler can reach: the settings, and what requests share. Cheap to clone.
#[derive(Clone)]
pub struct App(Arc<Shared>);

struct Shared {
    settings: AppSettings,
    asset_version: String,
    metrics: Metrics,
    oidc: Option<oidc::Provider>,
    throttle: Throttle,
    rate_limit: RateLimit,
    requests: TaskTracker,
}

impl Deref for App {
    type Target = AppSettings;

    fn deref(&self) -> &AppSettings {
        &self.0.settings
    }
}

impl App {
    pub fn new(settings: AppSettings) -> Result<Self> {
        let (kernel, public_url) = (&settings.kernel, &settings.public_url);
        let oidc = kernel.config().oidc.as_ref().map(|config| oidc::Provider::new(kernel, config, public_url));
        Ok(Self(Arc::new(Shared {
            oidc: oidc.transpose()?,
            asset_version: assets::version(settings.stylesheet),
            metrics: Metrics::new(),
            throttle: Throttle::default(),
            rate_limit: RateLimit::default(),
            requests: TaskTracker::new(),
            settings,
        })))
    }

    pub fn link_url(&self, token: &Secret) -> String {
        link_url(&self.public_url, token)
    }

    /// Waits for the handlers that still run, including those whose client has gone.
    pub async fn requests_ended(&self) {
        self.0.requests.close();
        self.0.requests.wait().await;
    }

    pub(crate) fn is_https(&self) -> bool {
        self.public_url.starts_with("https://")
    }

    pub(crate) fn asset_version(&self) -> &str {
        &self.0.asset_version
    }

    pub(crate) fn metrics(&self) -> &Metrics {
        &self.0.metrics
    }

    pub(crate) fn oidc(&self) -> Option<&oidc::Provider> {
        self.0.oidc.as_ref()
    }

    pub(crate) fn throttle(&self) -> &Throttle {
        &self.0.throttle
    }

    pub(crate) fn rate_limit(&self) -> &RateLimit {
        &self.0.rate_limit
    }

    pub(crate) fn requests(&self) -> &TaskTracker {
        &self.0.requests
    }
}

/// The address at which a one-time sign-in token is used.
pub fn link_url(public_url: &str, token: &Secret) -> String {
    format!("{public_url}/auth/link/{}", token.expose())
}
