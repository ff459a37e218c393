//! `.agents/nvst/`: locks and one folder for each run. It keeps itself out of git.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use super::Project;
use crate::error::{Error, Result};
use crate::files::write;
use crate::model::RunId;
use crate::text;

pub const FOLDER: &str = ".agents/nvst";
const RUNS: &str = "runs";
const KEEP_RUNS: usize = 20;

pub struct Store {
    root: PathBuf,
    keep_runs: usize,
}

/// Held until it is dropped or the process dies, so a crash locks nobody out.
pub struct Lock(#[expect(dead_code, reason = "the open file is the lock")] File);

/// The folder of one run, safe from pruning while this exists.
pub struct RunFolder {
    pub id: RunId,
    pub path: PathBuf,
    root: PathBuf,
    _lock: Lock,
}

impl Store {
    pub fn of(project: &Project) -> Self {
        let keep_runs = project.config.keep_runs.map_or(KEEP_RUNS, usize::from);
        Self { root: project.root.clone(), keep_runs }
    }

    pub fn path(&self) -> PathBuf {
        self.root.join(FOLDER)
    }

    pub fn run_path(&self, id: &RunId) -> PathBuf {
        self.path().join(RUNS).join(id.as_str())
    }

    /// Takes the lock called `name`. `what` says what only one run at a time may do.
    pub fn lock(&self, name: &str, what: &str) -> Result<Lock> {
        self.create()?;
        let path = self.path().join(format!("{name}.lock"));
        try_lock(&path)?.ok_or_else(|| {
            Error::blocked(format!("another run of {what} holds the lock {}", text::path(&path)))
                .hint("Wait for it to finish. The lock goes by itself when that process ends.")
        })
    }

    /// Makes or reopens a run's folder, and prunes the oldest others.
    pub fn open_run(&self, id: RunId) -> Result<RunFolder> {
        self.create()?;
        let path = self.run_path(&id);
        fs::create_dir_all(&path).map_err(|cause| Error::cannot_write(&path, &cause))?;
        let lock = try_lock(&path.join("lock"))?
            .ok_or_else(|| Error::blocked(format!("run {id} is still going on")))?;
        let others = self.runs().into_iter().rev().filter(|other| *other != id);
        for old in others.skip(self.keep_runs - 1).map(|old| self.run_path(&old)) {
            if let Ok(Some(_idle)) = try_lock(&old.join("lock")) {
                write::remove_tree(&old);
            }
        }
        Ok(RunFolder { id, path, root: self.root.clone(), _lock: lock })
    }

    /// The runs that still have a folder, oldest first.
    pub fn runs(&self) -> Vec<RunId> {
        runs_in(&self.path().join(RUNS))
    }

    pub fn create(&self) -> Result<()> {
        let ignore = self.path().join(".gitignore");
        if ignore.exists() { Ok(()) } else { write::text(&ignore, "*\n") }
    }
}

impl RunFolder {
    /// The folders of other runs that hold the file `mark` and have ended, oldest first.
    pub fn others_with(&self, mark: &str) -> Vec<PathBuf> {
        let runs = self.root.join(FOLDER).join(RUNS);
        let folders = runs_in(&runs).into_iter().map(|id| runs.join(id.as_str()));
        let has_ended = |folder: &PathBuf| matches!(try_lock(&folder.join("lock")), Ok(Some(_)));
        folders.filter(|folder| folder.join(mark).exists()).filter(has_ended).collect()
    }

    /// Stores a log or another artifact. Returns its path from the project root.
    pub fn keep(&self, name: &str, content: &[u8]) -> Result<String> {
        let path = self.path.join(name);
        write::bytes(&path, content)?;
        Ok(path.strip_prefix(&self.root).unwrap_or(&path).to_string_lossy().into_owned())
    }
}

fn runs_in(folder: &Path) -> Vec<RunId> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut runs: Vec<RunId> =
        entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    runs.sort();
    runs
}

fn try_lock(path: &Path) -> Result<Option<Lock>> {
    let failed = |cause| Error::cannot_write(path, &cause);
    let file = File::options().create(true).append(true).open(path).map_err(failed)?;
    match file.try_lock() {
        Ok(()) => Ok(Some(Lock(file))),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(cause)) => Err(failed(cause)),
    }
}
