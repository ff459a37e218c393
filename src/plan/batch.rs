//! Lets neighbouring tests share the agent call that finds their checks.

use std::cell::RefCell;
use std::collections::HashMap;

use tokio::sync::OnceCell;

use super::checks::{Checks, holds_secret};
use super::{Case, Plan};
use crate::agent::Answer;
use crate::error::Result;
use crate::files::read;
use crate::model::{Test, TestIndex};
use crate::project::{Change, RunFolder};

/// The folder of a run that holds each answer, so that a resumed run need not pay for it again.
const ANSWERS: &str = "answers";

pub struct Batch<'a> {
    pub cases: Vec<&'a Case>,
    /// Set by the first of its tests to start. It holds what the call changed in the project.
    pub asked: OnceCell<Vec<Change>>,
}

#[derive(Default)]
pub struct Batches<'a> {
    batches: Vec<Batch<'a>>,
    by_test: HashMap<TestIndex, usize>,
    /// The answers that no attempt has taken yet.
    answers: RefCell<HashMap<TestIndex, Answer>>,
}

impl<'a> Batches<'a> {
    /// Groups the tests that need a first check. `answers` are left from before a resume.
    pub fn new(
        plan: &'a Plan,
        tests: &[&Test],
        checks: &Checks<'_>,
        size: usize,
        answers: HashMap<TestIndex, Answer>,
    ) -> Self {
        // A test with a saved check that is refreshed or rejected has a story of its own to tell.
        let is_new = |case: &&Case| {
            let index = case.test.index;
            checks.known(case).is_none()
                && checks.saved.get(index).is_none()
                && !answers.contains_key(&index)
        };
        let cases: Vec<_> = tests.iter().map(|test| plan.case(test)).filter(is_new).collect();
        let story = |case: &'a Case| case.story.as_ref().map(|_| &case.test.requirements);
        let groups = cases
            .chunk_by(|a, b| (a.source, story(a)) == (b.source, story(b)))
            .flat_map(|group| group.chunks(size));
        let batch = |cases: &[&'a Case]| Batch { cases: cases.into(), asked: OnceCell::new() };
        let batches: Vec<_> = groups.filter(|cases| cases.len() > 1).map(batch).collect();
        let members = batches
            .iter()
            .enumerate()
            .flat_map(|(at, batch)| batch.cases.iter().map(move |case| (case.test.index, at)));
        Self { by_test: members.collect(), batches, answers: answers.into() }
    }

    pub fn of(&self, test: TestIndex) -> Option<&Batch<'a>> {
        Some(&self.batches[*self.by_test.get(&test)?])
    }

    /// Whether the test shares the call of an earlier one.
    pub fn follows(&self, test: TestIndex) -> bool {
        self.of(test).is_some_and(|batch| batch.cases[0].test.index != test)
    }

    /// With several workers, each batch's first test goes ahead, so that the calls run side by side.
    pub fn order<'t>(&self, mut tests: Vec<&'t Test>, workers: usize) -> Vec<&'t Test> {
        if workers > 1 {
            tests.sort_by_key(|test| self.follows(test.index));
        }
        tests
    }

    pub fn keep(&self, folder: &RunFolder, test: TestIndex, answer: Answer) -> Result<()> {
        let stored = serde_json::json!(answer).to_string();
        self.answers.borrow_mut().insert(test, answer);
        if holds_secret(&stored) {
            return Ok(());
        }
        folder.keep(&format!("{ANSWERS}/{test}.json"), stored.as_bytes()).map(drop)
    }

    pub fn take(&self, test: TestIndex) -> Option<Answer> {
        self.answers.borrow_mut().remove(&test)
    }
}

/// The answers that an earlier part of this run was given.
pub fn stored_answers(folder: &RunFolder) -> HashMap<TestIndex, Answer> {
    let files = read::files_in(&folder.path.join(ANSWERS), "json").unwrap_or_default();
    let answer = |path: &std::path::PathBuf| {
        let test = TestIndex(path.file_stem()?.to_str()?.parse().ok()?);
        Some((test, serde_json::from_str(&read::lossy(path)?).ok()?))
    };
    files.iter().filter_map(answer).collect()
}
