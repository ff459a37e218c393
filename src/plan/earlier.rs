//! Going on from the last run of a plan: `--rerun-failed` and `--resume`.

use std::collections::HashMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Plan;
use crate::engine::{NotRunReason, Policy, Results, Test};
use crate::error::{Error, Result};
use crate::project::read;
use crate::project::snapshot::{self, Snapshot};
use crate::project::store::{RunFolder, Store};
use crate::report::{Journal, read_results};
use crate::text;

const START: &str = "start.json";

/// What a run started with, beyond what its results say.
#[derive(Serialize, Deserialize)]
pub struct Start {
    pub policy: Policy,
    pub files: Snapshot,
}

impl Start {
    pub fn save(&self, folder: &RunFolder) -> Result<()> {
        folder.keep(START, &serde_json::to_vec(self).expect("plain data")).map(drop)
    }

    /// A pass is never carried over changed code.
    pub fn require_same_files(&self, now: &Snapshot) -> Result<()> {
        match &now.changes_since(&self.files)[..] {
            [] => Ok(()),
            changes => {
                Err(refusal(&format!("the project has changed: {}", snapshot::describe(changes))))
            }
        }
    }
}

fn refusal(why: &str) -> Error {
    Error::invalid(format!("cannot resume: {why}")).hint(
        "Start a new run: without --resume for all tests, or with --rerun-failed for the rest.",
    )
}

fn last_results(path: &Path, flag: &str) -> Result<Results> {
    read_results(path)?.ok_or_else(|| {
        Error::invalid(format!(
            "{flag} needs an earlier run, but {} does not exist",
            text::path(path)
        ))
        .hint(format!("Run the plan without {flag} first."))
    })
}

/// The last run's results as its journal has them, which may be ahead of its results file.
fn journalled(store: &Store, results: Results) -> Results {
    let unfinished = results.finished_at.is_none();
    let replayed = unfinished.then(|| Journal::replay(&store.run_path(&results.run_id)));
    replayed.flatten().unwrap_or(results)
}

/// The tests that failed or were cut off last time, and those that the plan has gained since.
pub fn unproven<'a>(store: &Store, results_path: &Path, plan: &'a Plan) -> Result<Vec<&'a Test>> {
    let last = journalled(store, last_results(results_path, "--rerun-failed")?);
    let same_plan = last.plan_hash == plan.hash();
    let ran: HashMap<_, _> = last.results.values().map(|result| (&result.id, result)).collect();
    let left: HashMap<_, _> = last.not_run.values().map(|test| (&test.id, test.reason)).collect();
    let unproven = plan.cases.iter().filter(|case| match ran.get(&case.test.id) {
        Some(result) => {
            let same_command =
                case.command.as_ref().is_none_or(|c| Some(text::safe(c)) == result.command);
            let same_test =
                same_plan || (same_command && result.description == case.test.description);
            !result.status.is_pass() || !same_test
        }
        None => left.get(&case.test.id) != Some(&NotRunReason::NotSelected),
    });
    Ok(unproven.map(|case| &case.test).collect())
}

/// The unfinished run to go on with.
pub fn resumable(store: &Store, results_path: &Path, plan: &Plan) -> Result<(Results, Start)> {
    let last = last_results(results_path, "--resume")?;
    let folder = store.run_path(&last.run_id);
    let start = read::optional_up_to(&folder.join(START), read::OWN_LIMIT)?;
    let start = start.and_then(|text| serde_json::from_str::<Start>(&text).ok());
    let (Some(results), Some(start)) = (Journal::replay(&folder), start) else {
        return Err(refusal(&format!("the journal of run {} is gone or incomplete", last.run_id)));
    };
    if results.plan_hash != plan.hash() {
        return Err(refusal("the plan has changed since the run started"));
    }
    let is_void = |reason| !crate::engine::Reason::spends_attempt(reason);
    if last.complete && !last.results.values().filter_map(|result| result.reason).any(is_void) {
        return Err(refusal(&format!("run {} has finished", last.run_id)));
    }
    Ok((results, start))
}
