//! Confines child processes with Landlock.

mod enter;
mod view;

use std::{
    io,
    os::fd::OwnedFd,
    path::{Path, PathBuf},
    sync::Arc,
};

use landlock::{
    ABI, Access, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr, RulesetCreatedAttr,
    Scope, make_bitflags,
};
use rustix::fs::{FileType, Mode, OFlags};
use view::Hidden;

/// The newest rights that are asked for. An older kernel enforces those that it knows.
const WANTED: ABI = ABI::V9;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Isolation {
    Full,
    /// Files are kept from runs, but something else is not. The text says what.
    Partial(String),
    /// The text says why, and what to do.
    Unavailable(String),
}

impl Isolation {
    pub(crate) fn detect() -> Self {
        let strict = || Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
        let has = |abi| strict().handle_access(AccessFs::from_all(abi)).and_then(Ruleset::create).is_ok();
        if !has(ABI::V1) {
            return Self::Unavailable(
                "The kernel offers no Landlock, so a run can read all that the server can, the data folder included. \
                 Use Linux 5.13 or later with Landlock enabled, and let a container make its system calls."
                    .to_owned(),
            );
        }
        let mut gaps = Vec::new();
        if !has(ABI::V3) {
            gaps.push("empty the server's files (closed by Linux 6.2)");
        }
        if strict().scope(Scope::from_all(ABI::V6)).is_err() {
            gaps.push("signal the server and other runs (closed by Linux 6.12)");
        }
        if !has(ABI::V9) && rustix::process::geteuid().is_root() {
            gaps.push("connect to root's Unix sockets, such as Docker's (closed by not running the server as root)");
        }
        if gaps.is_empty() {
            return Self::Full;
        }
        Self::Partial(format!(
            "A run cannot read the server's files, but on this kernel it can {}.",
            gaps.join(" and ")
        ))
    }
}

/// What a process may reach besides the system's own folders.
#[derive(Debug, Clone, Default)]
pub(crate) struct Policy {
    pub hidden: Vec<PathBuf>,
    /// Read-only; open even if they lie inside a hidden folder.
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
}

pub(crate) struct Sandbox {
    /// `None` where the kernel has no Landlock.
    ruleset: Option<Arc<OwnedFd>>,
}

impl Sandbox {
    /// Where the kernel can isolate, a fault here is an error and never a run without isolation.
    pub fn new(policy: &Policy, isolation: &Isolation) -> io::Result<Self> {
        if matches!(isolation, Isolation::Unavailable(_)) {
            return Ok(Self { ruleset: None });
        }
        let hidden = Hidden::new(policy.hidden.iter().map(PathBuf::as_path));
        let read = AccessFs::from_read(WANTED);
        let write = AccessFs::from_all(WANTED) & !make_bitflags!(AccessFs::{MakeChar | MakeBlock});
        let rules = (hidden.around(&view::system_paths()).into_iter().map(|path| (path, read)))
            .chain(hidden.around_named(&policy.readable).into_iter().map(|path| (path, read | AccessFs::ResolveUnix)))
            .chain(policy.writable.iter().cloned().chain(["/dev/null".into()]).map(|path| (path, write)));

        let mut ruleset = Ruleset::default()
            .handle_access(AccessFs::from_all(WANTED))
            .and_then(|ruleset| ruleset.scope(Scope::from_all(WANTED)))
            .and_then(Ruleset::create)
            .map_err(io::Error::other)?;
        for rule in rules.filter_map(|(path, access)| rule(&path, access)) {
            ruleset = ruleset.add_rule(rule).map_err(io::Error::other)?;
        }
        let ruleset = Option::<OwnedFd>::from(ruleset).ok_or_else(|| io::Error::other("Landlock made no ruleset"))?;
        Ok(Self { ruleset: Some(Arc::new(ruleset)) })
    }

    pub fn confine(&self, command: &mut tokio::process::Command) {
        enter::before_exec(command, self.ruleset.clone());
    }
}

/// A path that cannot be opened gets no rule, and so stays closed.
fn rule(path: &Path, access: BitFlags<AccessFs>) -> Option<PathBeneath<OwnedFd>> {
    let opened = rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC | OFlags::NOFOLLOW, Mode::empty()).ok()?;
    let is_folder = FileType::from_raw_mode(rustix::fs::fstat(&opened).ok()?.st_mode).is_dir();
    Some(PathBeneath::new(opened, if is_folder { access } else { access & AccessFs::from_file(WANTED) }))
}
