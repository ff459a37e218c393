//! A requirement, and what a run's tests say about it.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{TestIndex, TestResult};
use crate::text::display_as_json;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Requirement {
    pub id: String,
    pub title: Option<String>,
    /// The spec whose story it is, in a run of specs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spec: Option<String>,
    pub status: Coverage,
    /// The automated tests that name it.
    pub tests: Vec<TestIndex>,
    /// A manual test names it.
    pub manual: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Coverage {
    /// All its tests passed in this run.
    Passing,
    Failing,
    /// None of its tests failed, but not all have run.
    #[default]
    NotRun,
    ManualOnly,
    NoTest,
}

display_as_json!(Coverage);

impl Coverage {
    pub const ALL: [Self; 5] =
        [Self::Failing, Self::NoTest, Self::NotRun, Self::ManualOnly, Self::Passing];

    pub fn label(self) -> String {
        self.to_string().replace('_', " ")
    }
}

impl Requirement {
    pub(super) fn judge(&mut self, results: &BTreeMap<TestIndex, TestResult>) {
        let passed: Vec<_> =
            self.tests.iter().map(|test| Some(results.get(test)?.status.is_pass())).collect();
        self.status = match passed[..] {
            [] if self.manual => Coverage::ManualOnly,
            [] => Coverage::NoTest,
            _ if passed.contains(&Some(false)) => Coverage::Failing,
            _ if passed.contains(&None) => Coverage::NotRun,
            _ => Coverage::Passing,
        };
    }
}
