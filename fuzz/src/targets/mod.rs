//! Every target, by the name of its folder in `seeds`.

mod archives;
mod code;
mod documents;
mod forges;
mod logs;
mod mesh;
mod requests;
mod rewriting;
mod settings;
mod texts;
mod words;

/// `None` says that the parser refused the input.
pub type Target = fn(&[u8]) -> Option<()>;

pub const TARGETS: &[(&str, Target)] = &[
    ("addresses", words::addresses),
    ("admission", mesh::admission),
    ("atlantis", forges::atlantis),
    ("backup", archives::backup),
    ("claims", requests::claims),
    ("cloud-request", requests::cloud),
    ("comments", forges::comments),
    ("config", settings::config),
    ("credentials", settings::credentials),
    ("drift", rewriting::drift),
    ("encodings", texts::encodings),
    ("engine-output", logs::engine_output),
    ("fabric", settings::fabric),
    ("form", requests::form),
    ("git-references", texts::git_references),
    ("git-tree", archives::git_tree),
    ("hcl-value", code::hcl_value),
    ("helm-values", mesh::helm_values),
    ("import", rewriting::import),
    ("istio-toml", mesh::istio_toml),
    ("lockhouse-toml", settings::lockhouse_toml),
    ("manifests", mesh::manifests),
    ("masking", logs::masking),
    ("mesh-policy", mesh::policy),
    ("module", code::module),
    ("names", words::names),
    ("operator", code::operator),
    ("plan", documents::plan),
    ("provider-zip", archives::provider_zip),
    ("quoting", logs::quoting),
    ("readme", texts::readme),
    ("rego", code::rego),
    ("request-body", requests::body),
    ("request-url", requests::url),
    ("schema", documents::schema),
    ("service", settings::service),
    ("state", documents::state),
    ("times", words::times),
    ("upgrade", rewriting::upgrade),
    ("upload", archives::upload),
];
