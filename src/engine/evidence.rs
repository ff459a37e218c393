//! What an attempt in a browser leaves to look at.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PageError {
    /// `TIMEOUT` or `WORKER_CRASH`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    pub message: String,
    /// The step that failed, and its file.
    pub stack: String,
    /// Console errors and uncaught exceptions.
    pub console_errors: Vec<String>,
    pub failed_network_requests: Vec<FailedRequest>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub assertion_details: Option<AssertionDetails>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct FailedRequest {
    pub url: String,
    pub method: String,
    /// 0 if no response came.
    pub status: u16,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AssertionDetails {
    pub expected: String,
    pub actual: String,
    pub selector: String,
    pub assertion_type: String,
}

/// Paths from the project root, or whole where they lie outside it.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Artifacts {
    pub artifact_dir: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub screenshot_path: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub log_path: Option<String>,
}

impl std::fmt::Display for FailedRequest {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.status {
            0 => write!(f, "{} {}: no response", self.method, self.url),
            status => write!(f, "{} {}: {status}", self.method, self.url),
        }
    }
}
