//! What a reviewer is shown of the saved checks.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{TestId, TestIndex};

/// A test that its saved check sets aside for a person.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ManualTest {
    pub test_index: TestIndex,
    pub id: TestId,
    pub description: Option<String>,
    pub why: String,
}

/// A saved check that differs from the base branch's.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChangedCheck {
    pub test_index: TestIndex,
    pub id: TestId,
    pub description: Option<String>,
    /// The check, its mutations and its marks, as lines to read.
    pub now: String,
    /// The same on the base branch; null for a new check.
    pub before: Option<String>,
}
