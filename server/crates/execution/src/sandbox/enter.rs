//! What a child does between fork and exec. This is the only unsafe code in Lockhouse.

#![allow(unsafe_code)]

use std::{
    io,
    os::fd::{AsRawFd, OwnedFd},
    sync::Arc,
};

use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities, set_no_new_privs};

/// How far to look for open descriptors on a kernel without `close_range`.
const MOST_DESCRIPTORS: libc::c_int = 65_536;

pub(super) fn before_exec(command: &mut tokio::process::Command, ruleset: Option<Arc<OwnedFd>>) {
    // SAFETY: `enter` makes plain system calls. It neither allocates nor locks, so it is sound after a fork.
    unsafe { command.pre_exec(move || enter(ruleset.as_deref())) };
}

fn enter(ruleset: Option<&OwnedFd>) -> io::Result<()> {
    // With no new privileges, exec does not give root its capabilities back.
    set_no_new_privs(true)?;
    let none = CapabilitySet::empty();
    set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;

    // SAFETY: these calls take integers only and touch no memory of the process.
    unsafe {
        // A shell that starts the server in the background leaves SIGINT ignored, and exec keeps that.
        libc::signal(libc::SIGINT, libc::SIG_DFL);
        // Marked rather than closed: the standard library reports a failed exec through one of them.
        if libc::syscall(libc::SYS_close_range, 3, libc::c_uint::MAX, libc::CLOSE_RANGE_CLOEXEC) != 0 {
            for descriptor in 3..MOST_DESCRIPTORS {
                libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC);
            }
        }
        if ruleset.is_some_and(|ruleset| libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) != 0) {
            return Err(io::Error::last_os_error());
        }
    }
    Ok(())
}
