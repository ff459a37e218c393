//! The HTML report: one file that needs no network, and is readable without scripts.

use std::io::{self, Write};
use std::path::Path;

use askama::Template;
use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

use super::{timeline, words};
use crate::engine::{Attempt, Evidence, Results, Status, TestIndex, TestResult};
use crate::history::{Mark, Trends};

const LARGEST_PICTURE: u64 = 32 << 20;
const STYLE: &str = include_str!("templates/report.css");
const SCRIPT: &str = include_str!("templates/report.js");

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    results: &'a Results,
    /// Failures first, then flaky tests, each in plan order.
    tests: Vec<&'a TestResult>,
    trends: &'a Trends,
    root: &'a Path,
}

pub fn write(
    results: &Results,
    trends: &Trends,
    root: &Path,
    out: &mut impl Write,
) -> io::Result<()> {
    let mut tests: Vec<_> = results.results.values().collect();
    tests.sort_by_key(|test| (!test.status.is_failure(), !test.flaky));
    Page { results, tests, trends, root }.write_into(out)
}

impl Page<'_> {
    /// The page allows this one script, so text that escaped escaping still could not run.
    fn script_hash(&self) -> String {
        BASE64_STANDARD.encode(Sha256::digest(SCRIPT))
    }

    fn screenshot(&self, attempt: &Attempt) -> Option<String> {
        self.picture(attempt.artifacts.as_ref()?.screenshot_path.as_ref()?)
    }

    /// A PNG as a data URL. Any other file is left out: a merged report may name any path.
    fn picture(&self, path: &str) -> Option<String> {
        let path = self.root.join(path);
        path.metadata().ok().filter(|meta| meta.is_file() && meta.len() < LARGEST_PICTURE)?;
        let png = std::fs::read(path).ok().filter(|bytes| bytes.starts_with(b"\x89PNG"))?;
        Some(format!("data:image/png;base64,{}", BASE64_STANDARD.encode(png)))
    }

    fn trend(&self, test: &TestResult) -> &[Mark] {
        self.trends.get(&test.test_index).map_or(&[], Vec::as_slice)
    }

    fn id_of(&self, index: &TestIndex) -> &str {
        let ran = self.results.results.get(index).map(|test| &test.id);
        ran.or_else(|| Some(&self.results.not_run.get(index)?.id)).map_or("", |id| &id.0)
    }
}

/// The filter that a test falls under.
fn group(test: &TestResult) -> &'static str {
    match (test.status.is_pass(), test.flaky) {
        _ if test.status == Status::Skipped => "not_run",
        (false, _) => "failed",
        (true, true) => "flaky",
        (true, false) => "passed",
    }
}
