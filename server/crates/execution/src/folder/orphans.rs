//! Ends the processes that a dead server left behind.

use std::{
    fs, io,
    path::Path,
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, kill_process_group};
use serde::{Deserialize, Serialize};

/// A process id alone may have been given to another process since.
#[derive(Serialize, Deserialize, PartialEq)]
struct Identity {
    pid: i32,
    group: i32,
    start_ticks: u64,
    boot: String,
}

impl Identity {
    /// `None` once the process has ended.
    fn of(pid: i32) -> Option<Self> {
        let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
        // The fields after the command's name, which may itself contain spaces and brackets.
        let fields: Vec<&str> = stat.rsplit_once(')')?.1.split_whitespace().collect();
        if matches!(*fields.first()?, "Z" | "X") {
            return None;
        }
        let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
        Some(Self { pid, group: fields.get(2)?.parse().ok()?, start_ticks: fields.get(19)?.parse().ok()?, boot })
    }

    fn is_running(&self) -> bool {
        Self::of(self.pid).as_ref() == Some(self)
    }
}

pub(super) fn record(file: &Path, pids: &[Pid]) -> io::Result<()> {
    let identities: Vec<Identity> = pids.iter().filter_map(|pid| Identity::of(pid.as_raw_nonzero().get())).collect();
    fs::write(file, serde_json::to_vec(&identities)?)
}

/// Gives the recorded processes until `deadline` to end by themselves, then kills their group.
pub(super) fn end(file: &Path, deadline: Instant) {
    let identities: Vec<Identity> =
        fs::read(file).ok().and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default();
    let survivor_at = |deadline: Instant| loop {
        let running = identities.iter().find(|identity| identity.is_running());
        if running.is_none() || Instant::now() >= deadline {
            return running;
        }
        std::thread::sleep(Duration::from_millis(25));
    };
    if let Some(group) = survivor_at(deadline).and_then(|survivor| Pid::from_raw(survivor.group)) {
        tracing::warn!(group = group.as_raw_nonzero().get(), "killing the processes of an interrupted run");
        kill_process_group(group, Signal::KILL).ok();
        survivor_at(Instant::now() + Duration::from_secs(5));
    }
}

#[cfg(test)]
mod tests {
    use std::{
        os::unix::process::{CommandExt, ExitStatusExt},
        process::Command,
    };

    use super::*;

    #[test]
    fn only_the_very_process_that_was_recorded_is_killed() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut child = Command::new("sleep").arg("60").process_group(0).spawn().unwrap();
        let pid = Pid::from_child(&child);

        let mut earlier = Identity::of(pid.as_raw_nonzero().get()).unwrap();
        earlier.start_ticks -= 1;
        fs::write(&file, serde_json::to_vec(&[earlier]).unwrap()).unwrap();
        end(file.path(), Instant::now());
        assert_eq!(child.try_wait().unwrap(), None);

        record(file.path(), &[pid]).unwrap();
        end(file.path(), Instant::now());
        assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGKILL));
    }
}
