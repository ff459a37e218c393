//! Asks git about the project.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::process::{self, Spec, Stream, Worker};
use crate::text::{self, Timeout};

const TIMEOUT: Timeout = Timeout::seconds(600);

pub struct Git {
    program: PathBuf,
    dir: PathBuf,
    worker: Worker,
}

impl Git {
    /// Git for `dir`, if git is installed and `dir` seems to be in a repository.
    pub fn at(dir: &Path) -> Option<Self> {
        dir.ancestors().find(|folder| folder.join(".git").exists())?;
        Some(Self {
            program: process::find("git", dir)?,
            dir: dir.into(),
            worker: Worker::default(),
        })
    }

    /// Git's stdout if it succeeded, else what it said on stderr.
    pub async fn ask<A: AsRef<OsStr>>(&mut self, args: &[A]) -> Result<Result<Vec<u8>, String>> {
        let spec = Spec::new(&self.program, &self.dir)
            .args(args.iter().map(AsRef::as_ref))
            // Reading must not refresh the user's index, or wait for a password.
            .env("GIT_OPTIONAL_LOCKS", "0")
            .env("GIT_TERMINAL_PROMPT", "0")
            .timeout(TIMEOUT);
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        let sink = |stream, bytes: &[u8]| match stream {
            Stream::Stdout => stdout.extend(bytes),
            Stream::Stderr => stderr.extend(bytes),
        };
        let finished = self.worker.run(&spec, sink).await.map_err(Error::from)?;
        Ok(match text::tail(&String::from_utf8_lossy(&stderr), 10, 2000) {
            _ if finished.succeeded() => Ok(stdout),
            "" => Err(format!("git {}", finished.ending)),
            said => Err(said.to_owned()),
        })
    }

    /// Git's one-line answer, or `None` if it failed.
    pub async fn line(&mut self, args: &[&str]) -> Result<Option<String>> {
        let answer = self.ask(args).await?.ok();
        Ok(answer.map(|bytes| String::from_utf8_lossy(&bytes).trim_end().to_owned()))
    }

    /// The commit that `name` stands for.
    pub async fn commit(&mut self, name: &str) -> Result<Option<String>> {
        let name = format!("{name}^{{commit}}");
        self.line(&["rev-parse", "--verify", "--quiet", "--end-of-options", &name]).await
    }
}

/// The paths in the output of a command that was given `-z`.
pub fn paths(listing: &[u8]) -> impl Iterator<Item = PathBuf> {
    let names = listing.split(|byte| *byte == 0).filter(|name| !name.is_empty());
    names.map(|name| OsStr::from_bytes(name).into())
}
