//! Pairs of pictures that a person has looked at. Any other difference is not covered.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::config::Format;
use crate::error::{Error, Exit, Result};
use crate::files::{Document, Durability, write};
use crate::history::read_results;
use crate::model::{Checkpoint, Kind, Results, TestId};
use crate::project::{Project, Store};
use crate::{console, text};

const VERSION: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Approvals {
    schema_version: u32,
    approvals: Vec<Approval>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Approval {
    test: TestId,
    checkpoint: String,
    /// The SHA-256 of each picture, or null where that tree has none.
    base: Option<String>,
    current: Option<String>,
}

impl Approval {
    fn of(test: &TestId, checkpoint: &Checkpoint) -> Self {
        let [base, current] = checkpoint.hashes.clone();
        Self { test: test.clone(), checkpoint: checkpoint.name.clone(), base, current }
    }
}

pub fn path(project: &Project) -> PathBuf {
    project.root.join(".agents/visual-approvals.json")
}

impl Approvals {
    pub fn load(project: &Project) -> Result<Self> {
        let Some(document) = Document::optional(&path(project))? else {
            return Ok(Self::default());
        };
        document.refuse_newer(VERSION)?;
        Self::deserialize(&document.value)
            .map_err(|why| document.error_at("", why).hint("Restore the file from git."))
    }

    pub fn cover(&self, test: &TestId, checkpoint: &Checkpoint) -> bool {
        self.approvals.contains(&Approval::of(test, checkpoint))
    }
}

/// `nvst approve visual-tests`: approves the open differences of the last visual run.
pub fn approve(project: &Project, names: &[String]) -> Result<Exit> {
    let store = Store::of(project);
    let _lock = store.lock("visual", "the visual tests")?;
    let mut reports = store
        .runs()
        .into_iter()
        .rev()
        .filter_map(|id| read_results(&Format::Json.path_in(&store.run_path(&id))).ok()?);
    // A run that stopped before it compared anything takes nothing back.
    let is_judged = |results: &Results| results.is_green() || !results.results.is_empty();
    let last = reports
        .find(|results| results.kind == Kind::VisualTests && is_judged(results))
        .ok_or_else(|| {
            Error::invalid("there is no visual run to approve")
                .hint("Run `nvst execute visual-tests`, and look at its report.")
        })?;
    let open = last.results.values().flat_map(|test| {
        test.checkpoints
            .iter()
            .filter(|each| each.is_open())
            .map(|each| Approval::of(&test.id, each))
    });
    let mut open: Vec<_> = open.collect();
    let label = |approval: &Approval| format!("{}/{}", approval.test, approval.checkpoint);
    let is_named = |approval: &Approval, name: &String| {
        [&approval.test.0, &approval.checkpoint, &label(approval)].contains(&name)
    };
    if let Some(unknown) =
        names.iter().find(|name| !open.iter().any(|approval| is_named(approval, name)))
    {
        let known: Vec<_> = open.iter().map(label).collect();
        return Err(Error::invalid(format!(
            "run {} has no open difference called `{unknown}`",
            last.run_id
        ))
        .hint(format!(
            "Its open differences: {}",
            if known.is_empty() { "none".into() } else { text::list(&known, 20) }
        )));
    }
    open.retain(|approval| names.is_empty() || names.iter().any(|name| is_named(approval, name)));
    if open.is_empty() {
        console::say(format_args!("Run {} has nothing to approve.", last.run_id));
        return Ok(Exit::Passed);
    }
    let (mut file, labels) =
        (Approvals::load(project)?, open.iter().map(label).collect::<Vec<_>>());
    file.schema_version = VERSION;
    file.approvals.extend(open);
    file.approvals.sort();
    file.approvals.dedup();
    write::json(&path(project), Durability::Synced, &file)?;
    console::say(format_args!(
        "Approved {} of run {}. Commit {}.",
        labels.join(", "),
        last.run_id,
        text::path(&path(project))
    ));
    Ok(Exit::Passed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_format_1_stored_still_covers_its_pair_and_no_other() {
        let stored = include_str!("../../tests/fixtures/format-1/visual-approvals.json");
        let approvals: Approvals = serde_json::from_str(stored).unwrap();
        let entry = &serde_json::from_str::<serde_json::Value>(stored).unwrap()["approvals"][0];
        let hashes = ["base", "current"].map(|side| entry[side].as_str().map(str::to_owned));
        let mut checkpoint = Checkpoint { name: "page".into(), hashes, ..Checkpoint::default() };
        assert!(approvals.cover(&TestId("digit".into()), &checkpoint));
        checkpoint.hashes.reverse();
        assert!(!approvals.cover(&TestId("digit".into()), &checkpoint));
    }
}
