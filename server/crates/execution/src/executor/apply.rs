//! From a saved plan to changed infrastructure.

use lockhouse_domain::Secret;

use super::{
    Session,
    driver::{Backend, Driver, Ended},
};
use crate::{
    Applied, Failure, Stopped, blocking, class,
    folder::bundle::{self, PLAN_FILE},
    output::Step,
};

pub(super) async fn run(mut session: Session<'_>, bundle: Vec<u8>) -> Applied {
    let ended = run_engine(&mut session, bundle).await;
    let killed = ended.as_ref().is_ok_and(Ended::was_killed);
    let mut result = ended.and_then(|ended| ended.into_result(&session, &[0])).map(drop);

    let mut errored_state = Ok(None);
    if result.is_err() {
        let folder = session.folder.clone();
        let read = move || folder.errored_state().map_err(|cause| Failure::internal("read errored.tfstate", cause));
        errored_state = blocking(read).await;
    }
    // Lost state matters more than whatever else stopped the apply.
    match &errored_state {
        Ok(None) => {}
        Ok(Some(_)) => result = Err(not_saved(&result)),
        Err(failure) => {
            let next_step = format!("Ask an admin to recover it from {}.", session.folder.tree().root().display());
            result = Err(Failure::new(class::STATE_NOT_SAVED, failure.message.clone(), next_step).into());
        }
    }
    let result = session.close(result, matches!(errored_state, Ok(None))).await;
    Applied { result, killed, errored_state: errored_state.ok().flatten() }
}

async fn run_engine(session: &mut Session<'_>, bundle: Vec<u8>) -> Result<Ended, Stopped> {
    let folder = session.folder.clone();
    let manifest = blocking(move || {
        let manifest = bundle::unpack(&bundle, &folder.tree(), &folder.out())?;
        folder.note_apply(&manifest.directory).map_err(|cause| Failure::internal("prepare the run's folder", cause))?;
        Ok(manifest)
    })
    .await?;
    session.add_secrets(manifest.secrets.into_iter().map(Secret::new)).await?;

    let backend = if manifest.has_cloud_block { Backend::Cloud } else { Backend::Lockhouse };
    let driver = Driver::new(session, &manifest.directory, backend).await?;
    driver.init(session, &["-get=false"]).await?;
    let plan_file = session.folder.out().root().join(PLAN_FILE);
    driver.stream(session, Step::Apply, &["apply", "-json", "-input=false", &plan_file.to_string_lossy()]).await
}

fn not_saved(result: &Result<(), Stopped>) -> Stopped {
    let cause = match result {
        Err(Stopped::Failed(failure)) => failure.message.as_str(),
        _ => "The run was canceled.",
    };
    Stopped::Failed(Failure::new(
        class::STATE_NOT_SAVED,
        format!("The engine could not save the state after making changes. {cause}"),
        "Recover the state that this run kept before you plan again.",
    ))
}
