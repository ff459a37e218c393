//! Runs a shell command as a check, and judges whether a command is fit to be one.

mod hollow;
mod no_tests;
pub mod syntax;
mod unheard;
mod unsafe_command;
mod vacuous;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::model::{Attempt, Evidence, Reason, Status};
use crate::process::{self, Capture, Fault, Finished, Spec, Stream, Worker};
use crate::text::{self, Timeout};
use no_tests::Tally;

/// The shell that checks run in.
pub struct Shell {
    program: PathBuf,
    is_bash: bool,
    nvst: PathBuf,
}

/// A check that has run.
pub struct Ran {
    pub finished: Finished,
    pub output: Capture,
    /// The line in which a runner said that it ran no test, if no runner ran any.
    pub no_tests: Option<String>,
    pub timeout: Timeout,
}

impl Shell {
    pub fn find(root: &Path) -> Self {
        let bash = process::find("bash", root);
        Self {
            is_bash: bash.is_some(),
            program: bash.or_else(|| process::find("sh", root)).unwrap_or_else(|| "/bin/sh".into()),
            nvst: std::env::current_exe().unwrap_or_else(|_| "nvst".into()),
        }
    }

    /// `strict` makes the first failing statement end the command.
    pub fn spec(&self, command: &str, dir: &Path, strict: bool) -> Spec {
        Spec::new(&self.program, dir)
            .args(strict.then_some("-e"))
            .args(if self.is_bash { &["-o", "pipefail"][..] } else { &[] })
            .args(["-c", "--", command])
            .env("CI", "true")
            .env("NVST_BIN", &self.nvst)
    }
}

pub async fn run(
    worker: &mut Worker,
    spec: Spec,
    environment: &[(&str, OsString)],
    timeout: Timeout,
) -> Result<Ran, Fault> {
    let command = spec.args.last().map(|command| command.to_string_lossy()).unwrap_or_default();
    let (mut output, mut tally) = (Capture::default(), Tally::new(&command));
    let sink = |stream, bytes: &[u8]| {
        output.push(stream, bytes);
        tally.push(stream, bytes);
    };
    let finished = worker.run(&spec.envs(environment).timeout(timeout), sink).await?;
    Ok(Ran { finished, output, no_tests: tally.finish(), timeout })
}

impl Ran {
    /// The attempt that consists of this check alone.
    pub fn attempt(&self, command: &str) -> Attempt {
        let passed = || Attempt { status: Status::Passed, ..Attempt::default() };
        Attempt {
            command: Some(text::safe(command)),
            exit_code: self.finished.code(),
            signal: self.finished.signal(),
            output: (!self.output.is_empty()).then(|| self.output.end(40)),
            evidence: Some(Evidence::Check),
            ..self.failure().map_or_else(passed, |(reason, why)| Attempt::failed(reason, why))
        }
    }

    /// As [`Ran::failure`], for a `command` that an agent wrote.
    pub fn strict_failure(&self, command: &str) -> Option<(Reason, String)> {
        self.failure().or_else(|| {
            let line = hollow::witness(command, &self.output.raw(Stream::Stderr))?;
            let why = format!("the check passed only because something is missing: {line}");
            Some((Reason::VacuousCheck, why))
        })
    }

    /// Why the check failed, if it did.
    pub fn failure(&self) -> Option<(Reason, String)> {
        if self.finished.timed_out {
            return Some((Reason::Timeout, format!("the check ran past its {}", self.timeout)));
        }
        if !self.finished.succeeded() {
            return Some((Reason::CheckFailed, format!("the check {}", self.finished.ending)));
        }
        let line = self.no_tests.as_ref()?;
        Some((Reason::NoTestsRan, format!("the check exited with code 0 but ran no test: {line}")))
    }
}

/// Why a command that an agent wrote will not be run, if it will not.
pub fn refusal(command: &str, root: &Path) -> Option<(Reason, String)> {
    let Some(script) = syntax::parse(command) else {
        return Some((Reason::UnsafeCheck, "it is nested too deeply to be looked over".into()));
    };
    let vacuous = vacuous::why(&script).map(|why| (Reason::VacuousCheck, why.to_owned()));
    vacuous.or_else(|| unsafe_command::why(&script, root).map(|why| (Reason::UnsafeCheck, why)))
}

#[cfg(test)]
mod tests;
