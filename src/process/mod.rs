//! The one way to start a program: under a worker process that ends whatever it leaves behind.

mod capture;
mod handle;
mod protocol;
mod supervise;
mod tree;
mod workers;

use std::path::{Path, PathBuf};

pub use capture::{Capture, Lines};
pub use handle::{Fault, Worker};
pub use protocol::{Ending, Finished, Input, Spec, Stream};
pub use supervise::serve;
pub use workers::{SCRATCH_PREFIX, WORKER_COMMAND, wait_for_workers};

/// Finds a program on PATH, or from `dir` if its name holds a slash.
pub fn find(program: &str, dir: &Path) -> Option<PathBuf> {
    which::which_in(program, std::env::var_os("PATH"), dir).ok()
}

/// Undoes an inherited "ignore SIGCHLD", under which the kernel discards exit codes.
pub fn restore_child_signal() {
    #[expect(unsafe_code, reason = "no safe interface resets a signal's disposition")]
    // SAFETY: the default disposition runs no code of ours, and no other thread exists yet.
    unsafe {
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
    }
}
