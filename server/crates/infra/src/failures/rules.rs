use lockhouse_domain::{
    Error, Result, check_label,
    text::{self, quoted},
};
use lockhouse_execution::{Failure, class};
use lockhouse_kernel::{Audit, Ctx, TomlFile, Tx, db::Conn, sql};
use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};
use url::Url;

const MOST_RULES: usize = 500;
/// These classes decide what Lockhouse does or offers next, so no rule takes or gives one.
const OWN_CLASSES: &[&str] = &[
    class::FOREIGN_BACKEND,
    class::STATE_NOT_SAVED,
    class::STALE_PLAN,
    class::INTERNAL,
    crate::policies::CLASS,
    "interrupted",
];

#[derive(Debug, Clone, Default, Serialize, Deserialize, sqlx::FromRow)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub name: String,
    /// A regular expression, found anywhere in the failure's message and in any case.
    pub pattern: String,
    /// Limits it to the resources of one provider.
    pub provider: Option<String>,
    /// By default, the rule's name.
    pub class: Option<String>,
    /// The next step.
    pub message: String,
    pub link: Option<String>,
}

pub(super) struct Matcher(pub Rule, Regex);

impl Matcher {
    pub fn new(rule: Rule) -> Result<Self> {
        let built = RegexBuilder::new(&text::line("pattern", &rule.pattern, 1_000)?)
            .case_insensitive(true)
            .dot_matches_new_line(true)
            .size_limit(1 << 20)
            .build();
        let regex = built.map_err(|cause| {
            let cause = cause.to_string();
            Error::invalid(
                "pattern",
                format!(
                    "the pattern is not a regular expression: {}",
                    cause.rsplit("error: ").next().unwrap_or_default()
                ),
            )
        })?;
        Ok(Self(rule, regex))
    }

    pub fn matches(&self, failure: &Failure) -> bool {
        // A provider may be named by its whole source address.
        let wanted = self.0.provider.as_deref().and_then(|provider| provider.rsplit('/').next());
        !OWN_CLASSES.contains(&failure.class.as_str())
            && wanted.is_none_or(|wanted| failure.provider.as_deref() == Some(wanted))
            && self.1.is_match(&failure.message)
    }
}

async fn all(conn: Conn<'_>) -> Result<Vec<Rule>> {
    let mut rules: Vec<Rule> = sql("SELECT * FROM failure_rules").all(conn).await?;
    rules.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(rules)
}

/// Those for one provider come first.
pub(super) async fn matchers(conn: Conn<'_>) -> Result<Vec<Matcher>> {
    let mut rules = all(conn).await?;
    rules.sort_by_key(|rule| rule.provider.is_none());
    tokio::task::spawn_blocking(|| rules.into_iter().filter_map(|rule| Matcher::new(rule).ok()).collect())
        .await
        .map_err(Error::internal)
}

/// The failure as the first rule that matches it has it.
pub(crate) async fn explain(conn: Conn<'_>, failure: Failure) -> Result<Failure> {
    Ok(match matchers(conn).await?.into_iter().find(|matcher| matcher.matches(&failure)) {
        Some(Matcher(rule, _)) => Failure {
            class: rule.class.unwrap_or(rule.name),
            next_step: rule.message,
            link: rule.link.map(Into::into),
            ..failure
        },
        None => failure,
    })
}

pub async fn list(ctx: &Ctx) -> Result<Vec<Rule>> {
    all(ctx.db().into()).await
}

pub fn may_edit(ctx: &Ctx) -> bool {
    ctx.is_admin() || ctx.person().is_some_and(|user| user.is_any_of(&ctx.kernel().config().failures.editors))
}

fn authorize(ctx: &Ctx) -> Result<()> {
    if may_edit(ctx) {
        Ok(())
    } else {
        ctx.authorize_admin("change failure rules, or someone named under failures.editors")
    }
}

fn clean(rule: Rule) -> Result<Rule> {
    let Matcher(rule, _) = Matcher::new(rule)?;
    check_label("name", &rule.name)?;
    let (field, class) = rule.class.as_ref().map_or(("name", &rule.name), |class| ("class", class));
    check_label(field, class)?;
    if OWN_CLASSES.contains(&class.as_str()) {
        return Err(Error::invalid(field, format!("{class} is a class of Lockhouse's own")));
    }
    let link = rule.link.as_deref().map(|link| {
        let url =
            Url::parse(link.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https") && link.len() <= 2_000);
        url.map(String::from).ok_or_else(|| Error::invalid("link", "the link must start with https:// or http://"))
    });
    let provider = rule.provider.as_deref().map(|provider| text::line("provider", provider, 200)).transpose()?;
    let message = text::prose("message", &rule.message, 1_000)?;
    if message.is_empty() {
        return Err(Error::invalid("message", "the message is empty").hint("say what to do next"));
    }
    Ok(Rule { message, link: link.transpose()?, provider, ..rule })
}

async fn put(mut tx: Tx, rules: &[Rule]) -> Result<()> {
    for rule in rules {
        sql("INSERT INTO failure_rules (name, pattern, provider, class, message, link, updated_by) VALUES ($1, $2, $3, $4, $5, $6, $7)
             ON CONFLICT (name) DO UPDATE SET pattern = $2, provider = $3, class = $4, message = $5, link = $6, updated_by = $7")
        .bind(&rule.name).bind(&rule.pattern).bind(&rule.provider).bind(&rule.class).bind(&rule.message).bind(&rule.link).bind(tx.ctx().actor_name())
        .execute(&mut tx).await?;
        tx.audit(Audit::new("failure_rule.saved", &rule.name).with("rule", rule));
    }
    if all((&mut tx).into()).await?.len() > MOST_RULES {
        return Err(
            Error::conflict(format!("there can be at most {MOST_RULES} failure rules")).hint("delete some first")
        );
    }
    tx.commit_bookkeeping().await
}

/// Adds a rule, or replaces the one of its name.
pub async fn save(ctx: &Ctx, rule: Rule) -> Result<Rule> {
    authorize(ctx)?;
    let rule = clean(rule)?;
    put(ctx.begin().await?, std::slice::from_ref(&rule)).await.map(|()| rule)
}

/// Saves all of a file's `[[rules]]`, or none. Rules that it does not name stay.
pub async fn apply_file(ctx: &Ctx, file_name: &str, text: &str) -> Result<Vec<Rule>> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct File {
        rules: Vec<Rule>,
    }
    authorize(ctx)?;
    let (file, mut rules) = (TomlFile::new(file_name, text), Vec::<Rule>::new());
    for (index, rule) in file.parse::<File>()?.rules.into_iter().enumerate() {
        let is_repeat = rules.iter().any(|other| other.name == rule.name);
        let cleaned = if is_repeat { Err(Error::invalid("name", "another rule has this name")) } else { clean(rule) };
        rules.push(cleaned.map_err(|error| {
            let key = format!("rules[{index}].{}", error.field.as_deref().unwrap_or_default());
            file.locate(error.field(key))
        })?);
    }
    put(ctx.begin().await?, &rules).await.map(|()| rules)
}

pub async fn delete(ctx: &Ctx, name: &str) -> Result<()> {
    authorize(ctx)?;
    let mut tx = ctx.begin().await?;
    if check_label("name", name).is_err()
        || sql("DELETE FROM failure_rules WHERE name = $1").bind(name).execute(&mut tx).await? == 0
    {
        return Err(Error::not_found(format_args!("the failure rule {}", quoted(name)))
            .hint("see them: lockhouse failure rules"));
    }
    tx.commit(Audit::new("failure_rule.deleted", name)).await
}
