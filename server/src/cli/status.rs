//! `status` and `doctor`.

use lockhouse_api::status::Checkup;

use super::{
    connection::connect,
    console::{Console, Exit, Outcome},
    table::{cell, facts, table},
};

pub async fn show(console: Console) -> Outcome {
    let status = connect()?.status().await?;
    console.print(&status, || {
        let about = facts([
            ("Lockhouse", status.version.clone()),
            ("Address", status.public_url.clone()),
            ("Database", status.database.clone()),
            ("Workers", status.workers.to_string()),
            ("Isolation", status.isolation.description.clone()),
            ("Identity provider", cell(status.oidc_issuer.as_ref())),
            ("Newest backup", cell(status.backups.newest_at.as_ref())),
            ("Backup problem", cell(status.backups.error.as_ref())),
        ]);
        let engines = status.engines.iter().map(|e| [e.engine.clone(), e.version.clone(), e.path.clone()]);
        let no_engine = "No engine was found. Put tofu or terraform on the server's PATH, or in engine_dirs.\n";
        let targets = status.targets.iter().map(|it| [it.name.clone(), it.kind.clone(), cell(it.error.as_ref())]);
        let jobs = status.failing_jobs.iter().map(|job| {
            [job.kind.clone(), job.attempts.to_string(), job.next_attempt_at.to_string(), job.last_error.clone()]
        });
        format!(
            "{about}\n{}\n{}\n{}",
            table(["ENGINE", "VERSION", "PATH"], engines, no_engine),
            table(["TARGET", "KIND", "PROBLEM"], targets, ""),
            table(["FAILING JOB", "ATTEMPTS", "NEXT", "ERROR"], jobs, "No background job is failing.")
        )
    })
}

pub async fn doctor(console: Console) -> Outcome {
    let checkup = connect()?.doctor().await?;
    console.print(&checkup, || check_table(&checkup))?;
    Ok(if checkup.ok { Exit::Done } else { Exit::Failed })
}

pub fn check_table(checkup: &Checkup) -> String {
    let rows = checkup.checks.iter().map(|it| [&it.verdict, &it.area, &it.message].map(String::clone));
    table(["RESULT", "AREA", "FOUND"], rows, "")
}
