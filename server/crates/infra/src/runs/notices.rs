//! What people are told about runs.

use lockhouse_kernel::{
    Permission,
    notices::{Audience, Notice, Occasion},
};

use super::{Cause, Run, Status};

/// A failure's message quotes the engine, so only its class leaves Lockhouse.
pub(super) fn of_status(run: &Run) -> Option<Notice> {
    // A pull request shows how its plans went, and a sandbox says once that it is stuck.
    if matches!(run.cause, Cause::PullRequest | Cause::CleanUp) || run.cause.is_errand() {
        return None;
    }
    let (workspace, owners) = (&run.workspace, Audience::Holders(Permission::Manage));
    let (occasion, title, others) = match run.status {
        Status::NeedsConfirmation if !run.options.saved => (
            Occasion::RunNeedsConfirmation,
            format!("A plan of {workspace} waits for confirmation"),
            run.require_other_confirmer.then_some(owners),
        ),
        Status::Failed => (Occasion::RunFailed, format!("A run of {workspace} failed"), None),
        Status::Interrupted => {
            (Occasion::RunInterrupted, format!("An apply of {workspace} was interrupted"), Some(owners))
        }
        _ => return None,
    };
    let changes = run
        .counts
        .as_ref()
        .map(|counts| format!("{} to add, {} to change, {} to destroy", counts.add, counts.change, counts.destroy));
    let notice = Notice::new(occasion, &run.id, title, format!("/runs/{}", run.id))
        .service(&run.service)
        .quote(&run.options.message)
        .fact("Author", Some(&run.author))
        .fact("Changes", changes)
        .fact("Cause", run.failure.as_ref().map(|failure| &failure.class));
    let author = run.author_id.clone().map_or(Audience::Holders(Permission::Manage), Audience::Person);
    Some(others.into_iter().fold(notice.to(author), Notice::to))
}
