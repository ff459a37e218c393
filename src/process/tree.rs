//! Finds and ends the descendants of this process.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, getpid, kill_process, test_kill_process};

/// How long a process has between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(2);
/// A process stuck in the kernel may ignore even SIGKILL.
const PATIENCE: Duration = Duration::from_secs(7);
const PAUSE: Duration = Duration::from_millis(5);

/// Makes orphaned descendants our children, even those that started a session of their own.
pub fn adopt_orphans() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_child_subreaper(Some(getpid()));
}

/// Our descendants, but for the families of the children that `spare` picks.
pub fn descendants(spare: impl Fn(Pid) -> bool) -> Vec<Pid> {
    let mut children: HashMap<i32, Vec<Pid>> = HashMap::new();
    for (pid, parent) in process_table() {
        children.entry(parent).or_default().extend(Pid::from_raw(pid));
    }
    let mut found = children.remove(&getpid().as_raw_nonzero().get()).unwrap_or_default();
    found.retain(|child| !spare(*child));
    let mut next = 0;
    while let Some(pid) = found.get(next) {
        found.extend(children.remove(&pid.as_raw_nonzero().get()).unwrap_or_default());
        next += 1;
    }
    found
}

/// Sends SIGTERM, then SIGKILL, until `alive` returns nothing. `alive` also reaps; it is given
/// the time that it should let pass first.
pub fn terminate(mut alive: impl FnMut(Duration) -> Vec<Pid>) {
    let start = Instant::now();
    let mut pause = Duration::ZERO;
    while start.elapsed() < PATIENCE {
        let mut targets = alive(pause);
        targets.retain(|pid| test_kill_process(*pid).is_ok());
        if targets.is_empty() {
            return;
        }
        // What a process starts while it shuts down is part of its clean-up, so only the first
        // round is asked to stop. SIGCONT lets a stopped process hear it.
        let signals: &[Signal] = match () {
            () if pause.is_zero() => &[Signal::TERM, Signal::CONT],
            () if start.elapsed() >= GRACE => &[Signal::KILL],
            () => &[],
        };
        for signal in signals {
            for pid in &targets {
                let _ = kill_process(*pid, *signal);
            }
        }
        pause = (start.elapsed() / 8).clamp(PAUSE, PAUSE * 10);
    }
}

/// Every process, with its parent.
#[cfg(target_os = "linux")]
fn process_table() -> Vec<(i32, i32)> {
    let entry = |entry: std::fs::DirEntry| {
        let pid = entry.file_name().to_str()?.parse().ok()?;
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        // The name before the last bracket may hold anything.
        let fields = std::str::from_utf8(&stat[memchr::memrchr(b')', &stat)? + 1..]).ok()?;
        Some((pid, fields.split_whitespace().nth(1)?.parse().ok()?))
    };
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(entry).collect()
}

#[cfg(not(target_os = "linux"))]
fn process_table() -> Vec<(i32, i32)> {
    let listing = std::process::Command::new("/bin/ps").args(["-axo", "pid=,ppid="]).output();
    let row = |line: &str| {
        let mut numbers = line.split_whitespace().map(|field| field.parse().ok());
        Some((numbers.next()??, numbers.next()??))
    };
    let stdout = listing.map(|listing| listing.stdout).unwrap_or_default();
    String::from_utf8_lossy(&stdout).lines().filter_map(row).collect()
}
