//! Runs the engine's commands in a root module.

use std::{
    ffi::OsString,
    fs,
    os::unix::process::ExitStatusExt,
    path::{Path, PathBuf},
    process::ExitStatus,
};

use lockhouse_domain::Secret;
use tokio::process::Command;
use walkdir::WalkDir;

use super::{
    Session, cli_config,
    environment::{STATE_USER, inherited},
};
use crate::{
    CREDENTIALS_FOLDER, Failure, Job, Stopped, VariableKind, blocking, check_env_name, class,
    folder::create_private,
    output::{Diagnostic, Message, Step, TextErrors, failure_from},
    process::{Exit, Stdout},
    sandbox::Sandbox,
};

const MOST_ERRORS: usize = 100;
/// The kernel's limit for one environment variable, less room for its name.
const LONGEST_ENV_VALUE: usize = 127 * 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Backend {
    Lockhouse,
    /// Lockhouse, through a `cloud` block.
    Cloud,
    /// The one that the code names. It never gets the run's password.
    Foreign,
    /// A file in the run's folder. The real state is out of reach.
    Copy,
    /// The same, for code that expects `terraform.workspace` to be its workspace's name.
    NamedCopy,
}

pub(super) struct Driver {
    sandbox: Sandbox,
    program: PathBuf,
    directory: PathBuf,
    environment: Vec<(OsString, OsString)>,
    backend: Backend,
    /// The whole plan follows in the log, so the stream's outline of it stays out.
    pub hides_outline: bool,
}

/// A command that has ended, well or not.
pub(super) struct Ended {
    pub exit: Exit,
    errors: Vec<Diagnostic>,
    step: Step,
}

impl Driver {
    pub async fn new(session: &Session<'_>, directory: &Path, backend: Backend) -> Result<Self, Failure> {
        let (job, folder) = (session.job, &session.folder);
        let (mirror, cli_config) = (session.executor.settings.provider_mirror.clone(), folder.join("cli.tfrc"));
        fs::write(&cli_config, cli_config::text(job, mirror.as_deref()))
            .map_err(|cause| Failure::internal("write the engine's settings", cause))?;
        let mut readable = blocking(move || Ok(mirror.as_deref().map(mirror_paths).unwrap_or_default())).await?;
        let issued = folder.join("credentials");
        let placed = |value: &Secret| value.expose().replace(CREDENTIALS_FOLDER, &issued.to_string_lossy());
        create_private(&issued)
            .and_then(|()| {
                job.credentials.files.iter().try_for_each(|(name, text)| fs::write(issued.join(name), placed(text)))
            })
            .map_err(|cause| Failure::internal("write the run's credentials", cause))?;
        readable.extend([job.engine.path.clone(), cli_config.clone(), issued.clone()]);

        let mut environment: Vec<(OsString, OsString)> = inherited().map(|(key, value)| (key.into(), value)).collect();
        environment.extend(workspace_environment(job)?);
        let mut set = |key: &str, value: OsString| environment.push((key.into(), value));
        job.credentials.environment.iter().for_each(|(key, value)| set(key, placed(value).into()));
        set("HOME", folder.home().into());
        set("TMPDIR", folder.tmp().into());
        set("TF_CLI_CONFIG_FILE", cli_config.into());
        set("TF_IN_AUTOMATION", "1".into());
        set("TF_INPUT", "0".into());
        set("CHECKPOINT_DISABLE", "1".into());
        set("GIT_TERMINAL_PROMPT", "0".into());
        if backend == Backend::Lockhouse {
            set("TF_HTTP_ADDRESS", job.backend.address.as_str().into());
            for (action, method) in [("LOCK", "POST"), ("UNLOCK", "DELETE")] {
                set(&format!("TF_HTTP_{action}_ADDRESS"), format!("{}/lock", job.backend.address).into());
                set(&format!("TF_HTTP_{action}_METHOD"), method.into());
            }
            set("TF_HTTP_USERNAME", STATE_USER.into());
            set("TF_HTTP_PASSWORD", job.backend.password.expose().into());
        } else if backend == Backend::NamedCopy {
            set("TF_WORKSPACE", job.gateway.workspace.as_str().into());
        } else if backend == Backend::Foreign {
            set("TF_DATA_DIR", folder.tmp().join("foreign").into());
        }
        Ok(Self {
            sandbox: session.sandbox(readable, folder.writable()).await?,
            program: job.engine.path.clone(),
            directory: folder.tree().root().join(directory),
            environment,
            backend,
            hides_outline: false,
        })
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(&self.program);
        command.args(args).env_clear().envs(self.environment.iter().cloned()).current_dir(&self.directory);
        self.sandbox.confine(&mut command);
        command
    }

    pub async fn init(&self, session: &mut Session<'_>, options: &[&str]) -> Result<(), Stopped> {
        self.try_init(session, options).await?.into_result(session, &[0]).map(drop)
    }

    pub async fn try_init(&self, session: &mut Session<'_>, options: &[&str]) -> Result<Ended, Stopped> {
        /// Paragraphs about files and a backend that the user never sees.
        const NOISE: [&str; 2] = ["Successfully configured the backend", "has created a lock file"];
        // The engine refuses that flag beside a `cloud` block.
        let reconfigure: &[&str] = if self.backend == Backend::Cloud { &[] } else { &["-reconfigure"] };
        let args = [&["init", "-input=false", "-no-color"], reconfigure, options].concat();
        let mut process = session.spawn(self.command(&args), Stdout::Lines, session.limits.clone())?;
        let (mut errors, mut is_advice, mut after_blank) = (TextErrors::default(), false, true);
        let mut is_noise = false;
        while let Some(line) = session.next_line(&mut process).await {
            // After this comes advice for people at a terminal.
            is_advice |= line.contains("has been successfully initialized");
            is_noise = !line.trim().is_empty() && (is_noise || NOISE.iter().any(|start| line.contains(start)));
            errors.read(&line);
            let is_blank = line.trim().is_empty();
            if !(is_advice || is_noise || is_blank && after_blank) {
                session.log.write(&line).await;
                after_blank = is_blank;
            }
        }
        Ok(Ended { exit: session.exit_of(process).await?, errors: errors.errors, step: Step::Init })
    }

    /// Runs a command that prints a document. The document stays out of the log.
    pub async fn document(&self, session: &mut Session<'_>, args: &[&str]) -> Result<Vec<u8>, Stopped> {
        Ok(self.plain(session, args, Stdout::Captured).await?.captured)
    }

    /// Runs a command whose output is for people.
    pub async fn print(&self, session: &mut Session<'_>, args: &[&str]) -> Result<(), Stopped> {
        self.plain(session, args, Stdout::Lines).await.map(drop)
    }

    async fn plain(&self, session: &mut Session<'_>, args: &[&str], stdout: Stdout) -> Result<Exit, Stopped> {
        let mut process = session.spawn(self.command(args), stdout, session.limits.clone())?;
        let mut errors = TextErrors::default();
        while let Some(line) = session.next_line(&mut process).await {
            errors.read(&line);
            session.log.write(&line).await;
        }
        let ended = Ended { exit: session.exit_of(process).await?, errors: errors.errors, step: Step::Plan };
        ended.into_result(session, &[0])
    }

    /// Runs `plan` or `apply` with `-json`.
    pub async fn stream(&self, session: &mut Session<'_>, step: Step, args: &[&str]) -> Result<Ended, Stopped> {
        let mut process = session.spawn(self.command(args), Stdout::Lines, session.limits.clone())?;
        let (mut errors, mut text_errors) = (Vec::new(), TextErrors::default());
        while let Some(line) = session.next_line(&mut process).await {
            let Some(message) = Message::parse(&line) else {
                text_errors.read(&line);
                // A message that was cut for its length may be a dump of the state.
                let is_cut_message = line.starts_with("{\"@level\"");
                session.log.write(if is_cut_message { "[A message was too long to show.]" } else { &line }).await;
                continue;
            };
            if !(self.hides_outline && message.is_outline()) {
                session.log.write(&message.readable()).await;
            }
            if let Some(event) = message.resource_event(&session.log.masker).filter(|_| step == Step::Apply) {
                session.reporter.resource(&event).await;
            }
            errors.extend(message.into_error().filter(|_| errors.len() < MOST_ERRORS));
        }
        errors.extend(text_errors.errors);
        Ok(Ended { exit: session.exit_of(process).await?, errors, step })
    }
}

impl Ended {
    pub fn complaints(&self, session: &Session<'_>, root: &str) -> Vec<crate::rewrite::Complaint> {
        self.errors.iter().map(|error| error.as_complaint(root, |text| session.log.safe(text, 2_000))).collect()
    }

    /// Engines exit with 1 after an error, and with other codes when they crash. They die of SIGINT only before they
    /// have begun.
    pub fn was_killed(&self) -> bool {
        !matches!(self.exit.status.code(), Some(0 | 1)) && self.exit.status.signal() != Some(libc::SIGINT)
    }

    /// The exit status decides. An apply that ends well has happened, even if it was interrupted too late.
    pub fn into_result(self, session: &Session<'_>, good_codes: &[i32]) -> Result<Exit, Stopped> {
        let is_good = self.exit.status.code().is_some_and(|code| good_codes.contains(&code));
        match self.exit.interruption {
            _ if is_good && self.step == Step::Apply => Ok(self.exit),
            Some(interruption) => Err(session.stopped_by(interruption)),
            None if is_good => Ok(self.exit),
            None => Err(failure_from(&self.errors, self.step, &session.job.engine)
                .unwrap_or_else(|| unexplained(session.job, self.exit.status))
                .into()),
        }
    }
}

fn unexplained(job: &Job, status: ExitStatus) -> Failure {
    Failure::new(
        class::ENGINE,
        format!("{} {} ended without saying why ({status}).", job.engine.kind, job.engine.version),
        "Read the end of the log. If the engine was killed, ask an admin whether the server ran out of memory.",
    )
}

fn workspace_environment(job: &Job) -> Result<Vec<(OsString, OsString)>, Failure> {
    let refuse = |message: String| {
        Failure::new(class::CONFIGURATION, message, "Change or remove that environment variable, then start a new run.")
    };
    let entry = |variable: &crate::Variable| {
        let (key, value) = (&variable.key, variable.value.expose());
        check_env_name(key).map_err(|error| refuse(error.message))?;
        if value.contains('\0') || value.len() > LONGEST_ENV_VALUE {
            return Err(refuse(format!("The value of {key} is longer than 127 KiB or contains a NUL character.")));
        }
        Ok((key.into(), value.into()))
    };
    job.variables.iter().filter(|variable| variable.kind == VariableKind::Env).map(entry).collect()
}

/// The mirror, and the places that its links lead to.
fn mirror_paths(mirror: &Path) -> Vec<PathBuf> {
    let entries = WalkDir::new(mirror).follow_links(true).max_depth(6).into_iter().flatten();
    entries.filter(|entry| entry.depth() == 0 || entry.path_is_symlink()).map(walkdir::DirEntry::into_path).collect()
}
