//! `/admin`.
//!
//! - `POST /admin/environments {name, class: test|production}`
//! - `POST /admin/doctor`; answer it with this page and [`Model::checks`].

use crate::ui::*;
use crate::{Engine, Form, Shell};

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub version: String,
    /// "SQLite" or "PostgreSQL".
    pub database: String,
    /// The OIDC issuer, if one is configured.
    pub issuer: Option<String>,
    pub isolation: Isolation,
    pub engines: Vec<Engine>,
    /// The names of the targets and channels that are failing.
    pub failing_connections: Vec<String>,
    pub failing_jobs: Vec<FailingJob>,
    pub backups: Backups,
    pub environments: Vec<Environment>,
    pub form: Form,
    /// Empty until they are run.
    pub checks: Vec<Check>,
}

#[derive(Clone, Debug)]
pub struct Check {
    pub area: &'static str,
    pub verdict: Verdict,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Failed,
    Warning,
    Ok,
}

/// How well the kernel keeps a run from the server's files. The text says what is missing.
#[derive(Clone, Debug)]
pub enum Isolation {
    Full,
    Partial(String),
    Unavailable(String),
}

impl Default for Isolation {
    fn default() -> Self {
        Self::Unavailable(String::new())
    }
}

#[derive(Clone, Debug, Default)]
pub struct FailingJob {
    pub kind: String,
    pub attempts: usize,
    pub error: String,
    /// Absent once it has been given up.
    pub next_try: Option<i64>,
}

#[derive(Clone, Debug, Default)]
pub struct Backups {
    pub is_scheduled: bool,
    /// When it was made, and its path.
    pub newest: Option<(i64, String)>,
    /// Why a later one failed.
    pub error: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Environment {
    pub name: String,
    /// `production` or `test`.
    pub class: String,
}

/// `current` is the path of the tab.
pub(super) fn page<'a>(shell: &'a Shell, current: &str) -> Page<'a> {
    let tabs = [
        ("System", "/admin"),
        ("Targets", "/admin/targets"),
        ("Channels", "/admin/channels"),
        ("Forges", "/admin/forges"),
        ("Pools", "/admin/pools"),
        ("Run tokens", "/admin/issuer"),
        ("Users", "/admin/users"),
        ("Switch-over", "/admin/switch-over"),
    ];
    Page::new(shell, "Admin").tabs(&tabs.map(|(label, path)| (label, path.to_owned(), path == current)))
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let (isolation, warning) = isolation(&model.isolation);
    let concerns = [
        (warning.is_some(), "runs are not fully isolated".to_owned()),
        (
            !model.failing_connections.is_empty(),
            format!("calls to {} are failing", words::join(&model.failing_connections, "and")),
        ),
        (model.backups.error.is_some(), "the last backup failed".to_owned()),
        (model.checks.iter().any(|it| it.verdict == Verdict::Failed), "a check failed".to_owned()),
        (model.engines.is_empty(), "no engine is installed".to_owned()),
        (
            !model.failing_jobs.is_empty(),
            format!("{} failed", words::count(model.failing_jobs.len(), "background job")),
        ),
    ];
    let concerns: Vec<_> = concerns.into_iter().filter_map(|(holds, text)| holds.then_some(text)).collect();
    let lead = match concerns.as_slice() {
        [] => "Runs are isolated, an engine is installed and no job, target or channel is failing.".into(),
        concerns => format!("This needs attention: {}.", words::join(concerns, "and")),
    };
    let facts = Facts::default()
        .with("Version", &model.version)
        .with("Database", &model.database)
        .with("Run isolation", isolation)
        .with("Sign-in", model.issuer.as_ref().map_or_else(|| "Local accounts only".html(), code));
    let examine = post_button(shell, "/admin/doctor", button("Check the installation"));
    page(shell, "/admin").lead(lead).actions(examine).errors(&model.form).facts(facts).render(parts![
        (!model.checks.is_empty()).then(|| announce("status", section("Checks", checks(&model.checks)))),
        warning,
        section("Engines", engines(&model.engines)),
        section("Backups", backups(shell.now, &model.backups)),
        section("Failing jobs", jobs(shell.now, &model.failing_jobs)),
        section("Environments", environments(shell, model)),
    ])
}

fn checks(checks: &[Check]) -> Html {
    let mut worst_first: Vec<_> = checks.iter().collect();
    worst_first.sort_by_key(|check| check.verdict);
    let rows = worst_first.into_iter().map(|check| {
        let verdict = match check.verdict {
            Verdict::Failed => status(Tone::Danger, "Failed"),
            Verdict::Warning => status(Tone::Warning, "Warning"),
            Verdict::Ok => status(Tone::Ok, "Fine"),
        };
        parts![strong(check.area), verdict, words::clip(&check.message, 1_000)]
    });
    table(&["Area", "Result", "Found"], rows)
}

fn isolation(isolation: &Isolation) -> (Html, Option<Html>) {
    let (tone, word, title, why, risk) = match isolation {
        Isolation::Full => return (status(Tone::Ok, "Full"), None),
        Isolation::Partial(why) => {
            (Tone::Warning, "Partial", "Runs are only partly isolated", why, "A newer Linux kernel closes the gap.")
        }
        Isolation::Unavailable(why) => {
            let risk = "Code in a plan can read whatever the server can, its keys and database included. \
                        Run only code that you trust, or move to a Linux kernel with Landlock enabled.";
            (Tone::Danger, "Unavailable", "Runs are not isolated", why, risk)
        }
    };
    let body = parts![filled(why).map(|why| paragraph(words::sentence(why))), paragraph(risk)];
    (status(tone, word), Some(notice(tone, title, body)))
}

fn engines(engines: &[Engine]) -> Html {
    if engines.is_empty() {
        return workspace::no_engine();
    }
    table(
        &["Engine", "Version", "Path"],
        engines.iter().map(|engine| parts![strong(&engine.name), &engine.version, code(&engine.path)]),
    )
}

fn backups(now: i64, backups: &Backups) -> Html {
    let failure = backups
        .error
        .as_ref()
        .map(|cause| notice(Tone::Danger, "The last backup failed", paragraph(words::sentence(cause))));
    let newest = match &backups.newest {
        Some((at, file)) => table(&["Newest", "Made"], [parts![code(file), time::relative(now, *at)]]),
        None => none("None has been made. `lockhouse backup FILE` makes one while the server runs."),
    };
    let advice = (!backups.is_scheduled)
        .then(|| detail(prose("None is scheduled. Add `[backups]` to the server's configuration.")));
    parts![failure, newest, advice].html()
}

fn jobs(now: i64, jobs: &[FailingJob]) -> Html {
    if jobs.is_empty() {
        return none("No background job is failing.");
    }
    let rows = jobs.iter().map(|job| {
        let next = job.next_try.map_or_else(|| status(Tone::Danger, "Given up"), |at| time::relative(now, at));
        parts![parts![code(&job.kind), detail(words::clip(&job.error, 500))], words::number(job.attempts), next]
    });
    table(&["Job", "Attempts", "Next try"], rows)
}

fn environments(shell: &Shell, model: &Model) -> Html {
    let fields = Fields::new("environment", &model.form);
    let controls = parts![
        fields.text("name", "New environment").mono().required(),
        fields.select("class", "Class", labelled(&[("test", "test"), ("production", "production")])),
        button("Add environment"),
    ];
    let rows = model.environments.iter().map(|environment| parts![strong(&environment.name), &environment.class]);
    parts![table(&["Name", "Class"], rows), post(shell, "/admin/environments", div("filters", controls))].html()
}
