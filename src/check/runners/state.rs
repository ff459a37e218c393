//! What one runner has said so far.

use std::collections::HashSet;

use regex::Captures;

use super::table::Sign;
use crate::text::{self, pattern};

/// Past this many passes, the names of further ones can change nothing.
const MOST_NAMES: usize = 1000;

#[derive(Default)]
pub struct State {
    has_spoken: bool,
    /// How many runs have begun and not ended. A test may start a run of its own.
    depth: usize,
    /// The line with which the outermost of them began.
    opening: String,
    passed: i64,
    saw_a_pass: bool,
    failure: Option<String>,
    /// The last summary that counted no pass.
    said_none: Option<String>,
    /// The tests of a Go package that passed and have no subtests, if it has named any.
    named: Option<HashSet<String>>,
    /// Go names a test before its subtests, but in JSON after them.
    parents: HashSet<String>,
    is_in_group: bool,
}

impl State {
    pub fn take(&mut self, sign: Sign, line: &str, found: &Captures<'_>) {
        let shown = || text::one_line(&text::safe(line), 200);
        match sign {
            Sign::RunningIfNamed if self.has_spoken => {}
            Sign::Count if !self.has_spoken => return,
            Sign::Start | Sign::Running | Sign::RunningIfNamed => {
                if self.depth == 0 {
                    self.opening = shown();
                }
                self.depth += usize::from(sign == Sign::Start || self.depth == 0);
            }
            Sign::Summary | Sign::Count => {
                let (passed, failed) = numbers(line, found);
                // The failures of an inner run may be just what its test expects.
                if failed > 0 && self.depth <= 1 {
                    self.failure = Some(shown());
                }
                self.depth = self.depth.saturating_sub(1);
                self.add(passed, shown());
            }
            Sign::End => return self.depth = self.depth.saturating_sub(1),
            Sign::Pass => return self.saw_a_pass = true,
            Sign::OneSkipped => self.add(-1, shown()),
            Sign::FileLikeGroup => return self.is_in_group = true,
            Sign::WholeFile if std::mem::take(&mut self.is_in_group) => return,
            Sign::WholeFile => return self.add(-1, shown()),
            Sign::Named => self.name(&found["name"], found.name("pass").is_some(), shown()),
            Sign::Package | Sign::EmptyPackage => {
                let passed = self.named.take().map_or(1, |named| named.len() as i64);
                self.parents.clear();
                self.add(if sign == Sign::Package { passed } else { 0 }, shown());
            }
        }
        self.has_spoken = true;
    }

    fn add(&mut self, passed: i64, line: String) {
        self.passed = self.passed.saturating_add(passed);
        if passed <= 0 {
            self.said_none = Some(line);
        }
    }

    /// A test whose subtests were all skipped has tested nothing, although it passes.
    fn name(&mut self, name: &str, passed: bool, line: String) {
        let named = self.named.get_or_insert_default();
        if named.len().max(self.parents.len()) >= MOST_NAMES {
            return self.saw_a_pass |= passed;
        }
        if let Some((parent, _)) = name.rsplit_once('/') {
            named.remove(parent);
            self.parents.insert(parent.into());
        }
        if passed && !self.parents.contains(name) {
            named.insert(name.into());
        } else {
            self.said_none = Some(line);
        }
    }

    pub fn failure(&self) -> Option<String> {
        self.failure.clone()
    }

    pub fn unfinished(&self) -> Option<String> {
        (self.depth > 0).then(|| self.opening.clone())
    }

    pub fn said_none(&self) -> Option<String> {
        self.said_none.clone()
    }

    pub fn ran_a_test(&self) -> bool {
        self.passed > 0
            || self.saw_a_pass
            || self.named.as_ref().is_some_and(|named| !named.is_empty())
    }
}

/// How many tests a line says have run, and how many have failed.
fn numbers(line: &str, found: &Captures<'_>) -> (i64, i64) {
    // A group that holds a word stands for one test.
    let group = |name| found.name(name).map(|text| text.as_str().parse().unwrap_or(1_i64));
    let (mut passed, mut failed) = (0_i64, 0_i64);
    match ["passed", "failed", "skipped"].map(group) {
        [None, None, None] => {
            let counts = pattern!(
                r"([0-9]{1,12}) (?:tests? )?(?:(x?pass|xfail|flaky|expected fail)|fail|error)"
            );
            for count in counts.captures_iter(line) {
                let sum = if count.get(2).is_some() { &mut passed } else { &mut failed };
                *sum += count[1].parse::<i64>().unwrap_or(0);
            }
        }
        groups => {
            let [plain, failures, skipped] = groups.map(Option::unwrap_or_default);
            (passed, failed) = (plain - skipped, failures);
        }
    }
    (passed.saturating_add(failed), failed)
}
