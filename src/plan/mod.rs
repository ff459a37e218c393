//! Test plans: what a plan's test is, and how one attempt at it is made.

mod approve;
mod attempt;
mod batch;
mod checks;
mod dry_run;
mod earlier;
mod execute;
mod finding;
mod formats;
mod handoff;
mod inputs;
mod options;
mod prompt;
mod proving;
mod requirements;
pub mod saved;
pub mod specs;
mod suites;
mod verdict;

use std::collections::HashMap;
use std::path::PathBuf;

use crate::model::Test;
use crate::text::{self, Timeout};
pub use approve::approve;
pub use earlier::{Given, Terms};
pub use execute::execute;
pub use inputs::Inputs;
pub use options::{From, Narrow, Options, Reuse};
pub use prompt::{SKILL, SKILL_NAME};
pub use proving::Proving;

// An iteration's files in `.agents/flow`, after their `it_NNNNNN_`.
pub const PLAN: &str = "TP.json";
pub const MARKDOWN: &str = "test-plan.md";
const PRD: &str = "PRD.json";
const CHECKS: &str = "test-checks.json";
const RESULTS: &str = "test-results.json";
const HANDOFF: &str = "test-execution-results.json";

pub struct Plan {
    /// The files that the tests come from. A test plan has one.
    pub sources: Vec<Source>,
    /// In order: `cases[n]` has the index `n + 1`.
    pub cases: Vec<Case>,
    /// The requirements of each manual test.
    pub manual: Vec<Vec<String>>,
}

#[derive(Default)]
pub struct Source {
    pub path: PathBuf,
    pub format: specs::Format,
    pub shelf: Shelf,
    /// It may lack some of the tests whose checks are on its shelf, so none are pruned.
    pub is_draft: bool,
    pub scope: Vec<String>,
    pub environment: Vec<String>,
    /// What each requirement or story says, its title first, by its id in capitals.
    pub requirements: HashMap<String, String>,
}

/// Where a source's checks are saved.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Shelf {
    pub file: PathBuf,
    /// How entries name their plan. Plans run with `--plan` can share an iteration, and so a file.
    pub plan: Option<String>,
}

/// An entry of `automatedTests`. It has a command, a description, or both.
pub struct Case {
    /// The test as outputs show it, with secrets masked.
    pub test: Test,
    /// Its place in the plan's `sources`.
    pub source: usize,
    /// The title of a criterion's story, without its number.
    pub story: Option<String>,
    /// This and the fields below are as the plan has them, unmasked.
    pub description: Option<String>,
    pub command: Option<String>,
    /// A browser suite to run as the check. `command` then only tells people how to run it.
    pub suite: Option<String>,
    pub expected: Option<String>,
    pub timeout: Option<Timeout>,
    /// It was a bare string that reads as prose, which the author may have meant as a command.
    pub guessed_prose: bool,
}

impl Case {
    /// What the test says: its description, or its command if it has none.
    pub fn wording(&self) -> &str {
        self.description.as_deref().or(self.command.as_deref()).unwrap_or_default()
    }

    /// Changes when what the test asks for does.
    pub fn hash(&self) -> String {
        let id = self.test.full_id();
        let wording = (id, &self.description, &self.command, &self.expected);
        format!("{:.16}", text::hash(serde_json::to_vec(&wording).expect("plain data")))
    }
}

impl Plan {
    pub fn tests(&self) -> Vec<&Test> {
        self.cases.iter().map(|case| &case.test).collect()
    }

    pub fn case(&self, test: &Test) -> &Case {
        &self.cases[test.index.0 - 1]
    }

    pub fn source(&self, case: &Case) -> &Source {
        &self.sources[case.source]
    }

    /// A hash of what the plan means, so that line endings and layout do not change it.
    pub fn hash(&self) -> String {
        let cases =
            self.cases.iter().map(|c| (c.hash(), &c.test.requirements, c.test.serial, c.timeout));
        let scope = Vec::from_iter(self.sources.iter().flat_map(|source| &source.scope));
        let environment =
            Vec::from_iter(self.sources.iter().flat_map(|source| &source.environment));
        let meaning = (cases.collect::<Vec<_>>(), scope, environment);
        text::hash(serde_json::to_vec(&meaning).expect("plain data"))
    }
}
