//! Plan entries whose check is a browser suite.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::{Case, Plan};
use crate::browser::{Player, Seat, Settings, Site, Suites, load};
use crate::check::{Author, Ran};
use crate::error::Result;
use crate::model::{Attempt, Test, TestIndex};
use crate::process::{Capture, Ending, Finished, Stream};
use crate::project::Project;
use crate::report::words;
use crate::text::{self, Timeout};

#[derive(Default)]
pub struct SuiteChecks {
    by_test: HashMap<TestIndex, Suites>,
    /// Set if a selected test has a suite.
    settings: Option<Settings>,
    site: Site,
}

impl SuiteChecks {
    pub fn load(project: &Project, plan: &Plan) -> Result<Self> {
        let mut by_test = HashMap::new();
        for case in &plan.cases {
            if let Some(path) = &case.suite {
                let suites = load::load(&[project.root.join(path)])?;
                let cases: Vec<_> = suites.cases.iter().filter(|case| !case.skip).collect();
                load::require_addresses(&cases, project.config.browser.has_site())?;
                by_test.insert(case.test.index, suites);
            }
        }
        Ok(Self { by_test, ..Self::default() })
    }

    /// Finds the browser, if any of `tests` needs one.
    pub fn prepare(&mut self, project: &Project, tests: &[&Test]) -> Result<()> {
        if tests.iter().any(|test| self.by_test.contains_key(&test.index)) {
            self.settings = Some(Settings::of(&project.config.browser, &project.root)?);
        }
        Ok(())
    }

    /// Starts or finds the app, if any of `tests` needs it.
    pub async fn open_site(&mut self, project: &Project, tests: &[&Test]) -> Result<()> {
        let suites = tests.iter().filter_map(|test| self.by_test.get(&test.index));
        let cases: Vec<_> = suites.flat_map(|suites| &suites.cases).collect();
        if !cases.is_empty() {
            self.site = Site::open(&project.config.browser, &project.root, &cases).await?;
        }
        Ok(())
    }

    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        let cases = self.by_test.values().flat_map(|suites| &suites.cases);
        cases.map(|case| crate::files::resolve(case.file.as_ref()))
    }

    /// Runs each case once, as a check that exits 0 or 1. `None` if the test has no suite. The
    /// evidence of the first failure goes into `record`.
    pub async fn run(
        &self,
        project: &Project,
        seat: &mut Seat,
        case: &Case,
        folder: &Path,
        limit: Timeout,
        record: &mut Attempt,
    ) -> Result<Option<Ran>> {
        let (Some(suites), Some(settings)) = (self.by_test.get(&case.test.index), &self.settings)
        else {
            return Ok(None);
        };
        let player = Player { settings, base: self.site.url.as_ref() };
        let (mut output, mut failed) = (Capture::default(), false);
        // The limit is looked at between cases, so that no teardown is cut short.
        let (start, mut timed_out) = (std::time::Instant::now(), false);
        for each in suites.cases.iter().filter(|each| !each.skip).take_while(|_| {
            timed_out = start.elapsed() > limit.0;
            !timed_out
        }) {
            let played = player.play(seat, each).await?;
            let (attempt, unwritten) =
                played.record(project, &folder.join(text::file_name(&each.test.id.0)));
            unwritten.iter().for_each(crate::console::warn);
            let details =
                [attempt.message.clone().unwrap_or_default(), words::evidence(&attempt, 10)];
            let lines = format!(
                "{} {}\n{}",
                attempt.status,
                each.test.id,
                text::indent(details.join("\n").trim(), "  ")
            );
            output.push(Stream::Stdout, format!("{}\n", lines.trim_end()).as_bytes());
            if !attempt.status.is_pass() && !std::mem::replace(&mut failed, true) {
                (record.error, record.artifacts) = (attempt.error, attempt.artifacts);
            }
        }
        self.site.require_alive()?;
        let finished = Finished {
            ending: Ending::Exited(failed.into()),
            timed_out: timed_out || start.elapsed() > limit.0,
        };
        let (command, author) = (case.command.clone().unwrap_or_default(), Author::User);
        Ok(Some(Ran { command, author, finished, output, no_tests: None, timeout: limit }))
    }
}
