//! Everything that a run puts out. Each output is a listener on the engine's events.

mod files;
mod html;
mod journal;
mod junit;
mod log_lines;
mod markdown;
mod merge;
mod progress;
mod results_file;
mod show;
mod terminal;
mod timeline;
pub mod words;

use std::path::PathBuf;

pub use files::{Format, Target};
pub use journal::Journal;
pub use merge::merge;
pub use results_file::{ResultsFile, read_results};
pub use show::show;

use crate::engine::{Listener, Test};
use crate::error::{Error, Result};
use crate::history::{self, Recorder};
use crate::project::Project;
use crate::project::store::RunFolder;
use crate::text;

/// The outputs that every kind of run has.
pub struct Outputs {
    /// Off where stdout is needed for something else.
    pub log_lines: bool,
    targets: Vec<Target>,
    history: PathBuf,
    root: PathBuf,
}

impl Outputs {
    pub fn new(project: &Project, targets: &[Target]) -> Self {
        Self {
            log_lines: true,
            targets: targets.to_vec(),
            history: history::path(project),
            root: project.root.clone(),
        }
    }

    /// Finds out before any test runs whether the reports can be written, and none over an input.
    pub fn probe(&self, inputs: &[PathBuf]) -> Result<()> {
        if let Some(target) = self.targets.iter().find(|target| inputs.contains(&target.path)) {
            return Err(Error::usage(format!(
                "a report would replace {}",
                text::path(&target.path)
            )));
        }
        files::probe(&self.targets)
    }

    /// The files that these outputs write outside the run's folder.
    pub fn paths(&self) -> Vec<PathBuf> {
        let reports = self.targets.iter().map(|target| target.path.clone());
        reports.chain(history::files(&self.history)).collect()
    }

    /// The listeners in order, with a command's `own` before the terminal, which speaks last.
    pub fn listeners(
        &self,
        folder: &RunFolder,
        tests: &[&Test],
        own: Vec<Box<dyn Listener>>,
    ) -> Result<Vec<Box<dyn Listener>>> {
        let recorder = Recorder::new(self.history.clone(), folder, tests)?;
        let mut targets = self.targets.clone();
        targets.extend(Target::all_in(&folder.path));
        let reports =
            files::Reports { targets, trends: recorder.trends(), root: self.root.clone() };
        let mut listeners: Vec<Box<dyn Listener>> = vec![Box::new(Journal::open(folder)?)];
        if self.log_lines {
            listeners.push(Box::new(log_lines::LogLines));
        }
        listeners.push(Box::new(recorder));
        listeners.push(Box::new(reports));
        listeners.extend(own);
        listeners.push(Box::new(progress::Progress::default()));
        listeners.push(Box::new(terminal::Terminal { report: Format::Html.path_in(&folder.path) }));
        Ok(listeners)
    }
}
