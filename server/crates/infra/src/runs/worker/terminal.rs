//! What a run's log says besides, when its author has only a stock CLI to see the run in.

use lockhouse_domain::text::shortened;
use lockhouse_kernel::{Ctx, Kernel};

use crate::{runs::Run, state};

const LONGEST_OUTPUT: usize = 4_000;

/// It leaves the code itself out: more people may read a log than may confirm.
pub(super) fn destroy_code_advice(run: &Run) -> String {
    format!(
        "\nLockhouse: this plan destroys resources, so it needs its one-time destroy code. Neither \"yes\" nor \
         -auto-approve stands in for that.\nType the code on the run's page, or in another terminal:\n\n  \
         lockhouse run show {0}\n  lockhouse run confirm {0} --code CODE\n",
        run.id
    )
}

/// The engine's stream only counts them.
pub(super) async fn outputs(kernel: &Kernel, run: &Run) -> String {
    if !run.options.stock_cli {
        return String::new();
    }
    let outputs = state::outputs(&Ctx::system(kernel, None), &run.workspace, None, false).await.unwrap_or_default();
    let line = |state::Output { name, value, .. }| match value {
        Some(value) => format!("{name} = {}\n", shortened(&format!("{value:#}"), LONGEST_OUTPUT)),
        None => format!("{name} = <sensitive>\n"),
    };
    outputs.into_iter().map(line).collect()
}
