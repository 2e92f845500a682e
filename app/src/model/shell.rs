/// What every page needs besides its own model.
///
/// The frame's forms: `POST /theme {theme: system|light|dark, back}`, `POST /sign-out`,
/// `POST /demo/switch {account, back}` and `GET /search?q=`.
#[derive(Clone, Debug, Default)]
pub struct Shell {
    /// The signed-in account's name. Without one the page has no navigation.
    pub user: Option<String>,
    pub is_admin: bool,
    pub csrf: String,
    pub section: Section,
    /// Path and query at which a GET shows this page.
    pub path: String,
    pub theme: Theme,
    /// How many things need this person.
    pub inbox_count: usize,
    pub flash: Option<Flash>,
    /// Break-glass that is in force and that this person should know of.
    pub glass_broken: Vec<super::RequestSummary>,
    /// Empty outside the demo.
    pub demo_accounts: Vec<DemoAccount>,
    pub now: i64,
    /// Sent as `?v=` with assets, so that they can be cached for good.
    pub asset_version: String,
}

/// The top bar's current entry.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Section {
    #[default]
    None,
    Inbox,
    Infrastructure,
    Access,
    Mesh,
    Services,
    Audit,
    Admin,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Theme {
    #[default]
    System,
    Light,
    Dark,
}

impl Theme {
    /// Reads the cookie or form value. Anything unknown follows the system.
    pub fn parse(value: &str) -> Self {
        match value {
            "light" => Self::Light,
            "dark" => Self::Dark,
            _ => Self::System,
        }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::System => "system",
            Self::Light => "light",
            Self::Dark => "dark",
        }
    }
}

/// A notice shown once, after a redirect.
#[derive(Clone, Debug)]
pub enum Flash {
    Success(String),
    Warning(String),
    Error(String),
}

#[derive(Clone, Debug, Default)]
pub struct DemoAccount {
    pub name: String,
    /// What this account can try, in a few words.
    pub description: String,
}
