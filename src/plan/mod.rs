//! Test plans: what a plan's test is, and how one attempt at it is made.

mod attempt;
mod execute;
mod load;
mod prompt;
mod prose;
mod verdict;

use std::path::PathBuf;

use crate::engine::Test;
use crate::text::{self, Timeout};
pub use execute::{Options, execute};

pub struct Plan {
    pub path: PathBuf,
    /// In order: `cases[n]` has the index `n + 1`.
    pub cases: Vec<Case>,
    pub scope: Vec<String>,
    pub environment: Vec<String>,
    pub manual: usize,
}

/// An entry of `automatedTests`. It has a command, a description, or both.
pub struct Case {
    /// As outputs show it, with secrets masked.
    pub test: Test,
    pub command: Option<String>,
    pub expected: Option<String>,
    pub timeout: Option<Timeout>,
    /// It was a bare string that reads as prose, which the author may have meant as a command.
    pub guessed_prose: bool,
}

impl Plan {
    pub fn case(&self, test: &Test) -> &Case {
        &self.cases[test.index.0 - 1]
    }

    /// A hash of what the plan means, so that line endings and layout do not change it.
    pub fn hash(&self) -> String {
        let cases = self.cases.iter().map(|c| (&c.test, &c.command, &c.expected, c.timeout));
        let meaning = (cases.collect::<Vec<_>>(), &self.scope, &self.environment);
        text::hash(serde_json::to_vec(&meaning).expect("plain data"))
    }
}
