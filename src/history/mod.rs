//! Past runs in SQLite. History is advice: trouble with it is a warning, and changes no verdict.

mod database;
mod journal;
mod query;
mod record;
mod show;
mod stored;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

pub use journal::Journal;
pub use record::Recorder;
pub use show::{Layout, Query, show};
pub use stored::read_results;

use crate::files;
use crate::model::TestIndex;
use crate::project::{Project, Store};

/// Flakiness is judged over this many of a test's latest runs.
const WINDOW: usize = 10;

/// How a test fared in one run. The numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Failed = 0,
    Passed = 1,
    PassedOnRetry = 2,
}

impl Mark {
    fn from_stored(number: u8) -> Self {
        [Self::Passed, Self::PassedOnRetry]
            .into_iter()
            .find(|mark| *mark as u8 == number)
            .unwrap_or(Self::Failed)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Failed => "failed",
            Self::Passed => "passed",
            Self::PassedOnRetry => "flaky",
        }
    }
}

/// Each test's latest marks, the oldest first.
pub type Trends = HashMap<TestIndex, Vec<Mark>>;

/// Whether over 20% and under 80% of the latest runs failed. `marks` has the oldest first.
fn is_flaky(marks: &[Mark]) -> bool {
    let latest = &marks[marks.len().saturating_sub(WINDOW)..];
    let failures = latest.iter().filter(|mark| **mark == Mark::Failed).count();
    failures * 5 > latest.len() && failures * 5 < latest.len() * 4
}

pub fn path(project: &Project) -> PathBuf {
    let home = std::env::home_dir();
    files::resolve(&match &project.config.history_path {
        Some(path) => match path.strip_prefix("~").ok().zip(home) {
            Some((rest, home)) => home.join(rest),
            None => project.root.join(path),
        },
        None => Store::of(project).path().join("history.db"),
    })
}

/// The database, and the file that SQLite keeps beside it while writing.
pub fn files(path: &Path) -> [PathBuf; 2] {
    let mut journal = path.as_os_str().to_owned();
    journal.push("-journal");
    [path.to_owned(), journal.into()]
}
