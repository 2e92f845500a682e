//! `lockhouse plan`, `apply` and `unlock` in a pull request's comments.

use lockhouse_domain::{Error, ErrorKind, Period, Result, WorkspaceName, text::quoted};
use lockhouse_execution::is_commit_id;
use lockhouse_kernel::{Audit, Ctx, sql};

use super::{
    accounts,
    forges::{Comment, Repo},
    pulls::{self, Pull},
    report::Reply,
    repositories::Repository,
};
use crate::{
    Infra,
    markdown::{Code, fenced},
    runs::Run,
};

/// After an outage, an older command no longer says what its author wants.
const FRESH_FOR: Period = Period::hours(1);
const USAGE: &str =
    "write lockhouse plan [COMMIT] [WORKSPACE…], lockhouse apply [WORKSPACE…] or lockhouse unlock [WORKSPACE…]";

#[derive(Debug, PartialEq)]
pub(super) struct Command {
    verb: Verb,
    pub commit: Option<String>,
    workspaces: Vec<WorkspaceName>,
}

#[derive(Debug, PartialEq)]
enum Verb {
    Plan,
    Apply,
    Unlock,
}

/// `None` for a comment that is not meant for Lockhouse. A command is the whole first line.
pub(super) fn parse(comment: &str) -> Option<Result<Command>> {
    let line = comment.trim_start_matches('\u{feff}').trim().lines().next()?;
    let mut words = line.trim().trim_matches('`').split_whitespace();
    words.next().filter(|first| first.trim_start_matches('/').eq_ignore_ascii_case("lockhouse"))?;
    let verb = match words.next().map(str::to_lowercase).as_deref() {
        Some("plan") => Verb::Plan,
        Some("apply") => Verb::Apply,
        Some("unlock") => Verb::Unlock,
        None | Some("help") => return Some(Err(Error::invalid("command", USAGE))),
        Some(_) => return None,
    };
    let mut command = Command { verb, commit: None, workspaces: Vec::new() };
    // -p is how Atlantis names a project.
    for word in words.filter(|word| *word != "-p") {
        match word.parse() {
            _ if is_commit_id(word) => command.commit = Some(word.to_owned()),
            Ok(name) => command.workspaces.push(name),
            Err(_) => {
                return Some(Err(Error::invalid(
                    "command",
                    format!("{} is neither a workspace nor a commit", quoted(word)),
                )
                .hint(USAGE)));
            }
        }
    }
    Some(Ok(command))
}

/// Acts on each new command at most once. `has_moved` says that the newest commit was first seen just now.
pub(super) async fn read(
    ctx: &Ctx,
    infra: &Infra,
    repository: &Repository,
    repo: &Repo,
    pull: &Pull,
    has_moved: bool,
) -> Result<()> {
    if pull.comments_as_of.as_ref() == Some(&pull.facts.changed_at) {
        return Ok(());
    }
    // Set first, so that a webhook which clears it meanwhile leads to another reading.
    let mark = |as_of: Option<&String>| {
        sql("UPDATE pull_requests SET comments_as_of = $1 WHERE id = $2").bind(as_of).bind(&pull.id)
    };
    mark(Some(&pull.facts.changed_at)).execute(ctx.db()).await?;
    let mut comments = match repo.host().comments(pull.facts.number).await {
        Ok(comments) => comments,
        Err(error) => return mark(None).execute(ctx.db()).await.and(Err(error)),
    };
    let oldest = (ctx.now() - FRESH_FOR).max(repository.created_at - Period::minutes(1));
    // The server that was backed up may have obeyed the earlier ones.
    let oldest = lockhouse_kernel::backup::restored_at(ctx.db()).await?.map_or(oldest, |restored| oldest.max(restored));
    comments.retain(|comment| comment.id > pull.last_comment && comment.created_at > Some(oldest));
    comments.sort_by_key(|comment| comment.id);
    for comment in comments {
        let Some(command) = parse(&comment.text) else { continue };
        sql("UPDATE pull_requests SET last_comment = $1 WHERE id = $2")
            .bind(comment.id)
            .bind(&pull.id)
            .execute(ctx.db())
            .await?;
        let said = match async { obey(ctx, infra, repo, pull, &comment, command?, has_moved).await }.await {
            Ok(said) => said,
            Err(error) if error.kind == ErrorKind::Internal => {
                tracing::error!(%error, "cannot act on a comment");
                "Lockhouse failed to act on that. Its log has the cause.".to_owned()
            }
            Err(Error { message, hint, .. }) => format!(
                "Nothing was done:\n\n{}",
                fenced("text", &format!("{message}\n{}", hint.unwrap_or_default()), 2_000)
            ),
        };
        let mut tx = ctx.begin().await?;
        tx.enqueue(&Reply {
            pull: pull.id.clone(),
            text: format!("To {}: {said}", Code::of(&comment.author.login)),
            failures: 0,
        })
        .await?;
        tx.commit_bookkeeping().await?;
    }
    Ok(())
}

async fn obey(
    system: &Ctx,
    infra: &Infra,
    repo: &Repo,
    pull: &Pull,
    comment: &Comment,
    command: Command,
    has_moved: bool,
) -> Result<String> {
    let login = &comment.author.login;
    if comment.is_edited {
        // Others can edit a comment, and it keeps its author's name.
        return Err(Error::conflict("that comment has been edited").hint("write the command in a new one"));
    }
    let Some(user) = accounts::user(system.db().into(), &repo.forge, &comment.author).await? else {
        let error = Error::forbidden(format!("{login} is linked to no Lockhouse account"))
            .hint(format!("an admin links it with: lockhouse forge link {login} USER"));
        let error = system.refuse(
            error,
            Audit::new("pull_request.command", &pull.id).with("forge", repo.forge.origin()).with("login", login),
        );
        return system.record_refusals().await.and(Err(error));
    };
    let ctx = Ctx::for_user(system.kernel(), user).await?.through(&format!("a comment by {login} on {}", pull.label()));
    let started = |runs: Vec<Run>| {
        let links: Vec<_> = runs
            .iter()
            .map(|run| format!("[{}]({}/runs/{})", Code::of(run.workspace.as_str()), infra.public_url, run.id))
            .collect();
        format!("started for {}. The report will say how it went.", links.join(", "))
    };
    let Command { verb, commit, workspaces } = command;
    // A forge keeps times to the second.
    let is_older_than_head =
        comment.created_at.map(|at| at + Period::seconds(1)) < pull.head.as_ref().map(|head| head.seen_at);
    let outcome = match verb {
        Verb::Plan => pulls::plan(&ctx, &pull.id, commit.as_deref(), &workspaces).await.map(started),
        Verb::Apply if has_moved || is_older_than_head => {
            Err(Error::conflict("a new commit arrived with this comment, or after it")
                .hint("read its plan, then ask again"))
        }
        Verb::Apply => pulls::apply(&ctx, infra, &pull.id, commit.as_ref().unwrap_or(&pull.facts.commit), &workspaces)
            .await
            .map(started),
        Verb::Unlock => pulls::unlock(&ctx, &pull.id, &workspaces).await.map(|freed| match &freed[..] {
            [] => "this pull request held no lock.".to_owned(),
            freed => format!(
                "unlocked {}.",
                freed.iter().map(|name| Code::of(name.as_str()).to_string()).collect::<Vec<_>>().join(", ")
            ),
        }),
    };
    ctx.record_refusals().await.and(outcome)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_first_line_that_is_a_command_is_one() {
        for comment in ["lockhouse apply app", " `Lockhouse  APPLY -p app`\r\nthanks", "/lockhouse apply app"] {
            assert_eq!(
                parse(comment),
                Some(Ok(Command { verb: Verb::Apply, commit: None, workspaces: vec!["app".parse().unwrap()] })),
                "{comment}"
            );
        }
        for comment in
            ["", "> lockhouse apply", "do not run lockhouse apply", "no\nlockhouse apply", "Lockhouse says no"]
        {
            assert_eq!(parse(comment), None, "{comment}");
        }
        assert!(parse("lockhouse apply -target=a.b").unwrap().is_err());
    }

    #[test]
    fn no_text_applies_unless_it_starts_with_those_words() {
        let mut rng = fastrand::Rng::with_seed(9);
        for _ in 0..5_000 {
            let comment: String = (0..rng.usize(..7))
                .map(|_| ["lockhouse", "apply", "plan", " ", "\n", ">", "é", "-"][rng.usize(..8)])
                .collect();
            if let Some(Ok(Command { verb: Verb::Apply, .. })) = parse(&comment) {
                assert!(
                    comment.trim().lines().next().unwrap().split_whitespace().take(2).eq(["lockhouse", "apply"]),
                    "{comment:?}"
                );
            }
        }
    }
}
