//! Visual tests: the same checkpoints on the base commit and on the working tree, compared.

mod approvals;
mod capture;
mod evaluate;
mod judge;
mod machine;
mod specs;
mod trees;
mod work;

use std::path::PathBuf;

use serde::Deserialize;

pub use approvals::approve;
pub use machine::{Options, execute};

use crate::text::Timeout;

/// For set-up, a capture command and an agent call, which can each take minutes.
const LONG: Timeout = Timeout::seconds(600);

/// The `[visual]` table.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct VisualConfig {
    pub specs: PathBuf,
    pub setup: Option<String>,
    pub serve: Option<String>,
    pub capture: Option<String>,
    pub masks: Vec<String>,
    pub base_branch: Option<String>,
    auto_pass: Fraction,
    threshold: Fraction,
    include_aa: bool,
}

impl Default for VisualConfig {
    fn default() -> Self {
        Self {
            specs: "tests/visual".into(),
            setup: None,
            serve: None,
            capture: None,
            masks: Vec::new(),
            base_branch: None,
            auto_pass: Fraction(0.95),
            // Stricter than `nvst compare`, whose pictures may come from different machines.
            threshold: Fraction(0.02),
            include_aa: true,
        }
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "f64")]
struct Fraction(f64);

impl TryFrom<f64> for Fraction {
    type Error = String;

    fn try_from(number: f64) -> Result<Self, String> {
        (0.0..=1.0)
            .contains(&number)
            .then_some(Self(number))
            .ok_or_else(|| format!("{number} is not from 0 to 1"))
    }
}
