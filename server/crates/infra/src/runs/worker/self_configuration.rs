//! A service's settings from the `lockhouse` output of its own Terraform.

use lockhouse_domain::{Error, ErrorKind, Result};
use lockhouse_execution::PlanMode;
use lockhouse_kernel::{Ctx, Kernel, catalogue};

use crate::{runs::Run, state};

const OUTPUT: &str = "lockhouse";

/// For a run that has left the state matching the code. Returns what to say in its log.
pub(super) async fn take_settings(kernel: &Kernel, run: &Run) -> Result<String> {
    // After any other kind of run, the output could be one that was pushed with a state and never was in the code.
    if run.plan_only
        || run.options.pin.is_some()
        || run.options.upload.is_some()
        || run.options.mode != PlanMode::Normal
        || !run.options.targets.is_empty()
    {
        return Ok(String::new());
    }
    let ctx = Ctx::system(kernel, Some(run.responsible().to_owned())).through(run.id.as_str());
    // A state that cannot be read must not keep a finished apply from being recorded.
    let outputs = state::outputs(&ctx, &run.workspace, None, false).await.unwrap_or_else(|error| {
        tracing::warn!(run = %run.id, %error, "cannot look for a service's settings in a state");
        Vec::new()
    });
    let outcome = match outputs.into_iter().find(|output| output.name == OUTPUT).map(|output| output.value) {
        None => return Ok(String::new()),
        Some(None) => Err(Error::invalid(OUTPUT, "it is sensitive, and a service's settings are open to everyone")),
        Some(Some(value)) => catalogue::configure_from_output(&ctx, &run.service, &run.workspace, value).await,
    };
    ctx.record_refusals().await?;
    match outcome {
        Ok(applied) if applied.changed => {
            Ok(format!("\nLockhouse: configured {}:\n  {}\n", run.service, applied.differences.join("\n  ")))
        }
        Ok(_) => Ok(String::new()),
        Err(error) if matches!(error.kind, ErrorKind::Internal | ErrorKind::Unavailable) => Err(error),
        Err(Error { message, hint, .. }) => Ok(format!(
            "\nWarning: Lockhouse ignored the output \"{OUTPUT}\": {message}{}.\n",
            hint.map(|hint| format!("; {hint}")).unwrap_or_default()
        )),
    }
}
