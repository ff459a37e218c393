//! How a run of a plan was asked for.

use std::time::Duration;

use super::{Given, Terms};
use crate::agent::Agent;
use crate::engine::Selection;
use crate::text::{self, Timeout};

pub struct Options {
    pub agent: Option<Agent>,
    pub selection: Selection,
    pub narrow: Narrow,
    pub from: From,
    pub reuse: Reuse,
    pub terms: Terms,
    pub given: Given,
    pub trust_agent: bool,
    pub allow_changes: bool,
    pub dry_run: bool,
    /// A dry run lists the tests as JSON.
    pub json: bool,
    pub prune_checks: bool,
    /// How many tests may share the call that finds their checks.
    pub batch: usize,
    /// This command without its selection, for hints on how to go on.
    pub command_line: String,
    /// The same without all that would get in the way of running one test again.
    pub rerun_line: String,
}

impl Options {
    /// The command line, with a longer limit for the agent.
    pub fn with_more_time(&self) -> String {
        let limit = self.terms.agent_timeout.unwrap_or(self.terms.timeout);
        let longer = Timeout((limit.0 * 2).max(Duration::from_secs(600)));
        let rest =
            text::pattern!(r" --agent-timeout[ =]('[^']*'|\S+)").replace(&self.command_line, "");
        format!("{rest} --agent-timeout {longer}")
    }
}

/// What the run takes from the last one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum From {
    Scratch,
    Failures,
    Journal,
}

/// What is done with a test that has a command or a saved check.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reuse {
    /// It runs, and the agent reviews the result.
    Review,
    /// It runs with no agent call.
    Replay,
    /// The agent is asked for a new check in place of a saved one.
    Refresh,
}

/// How a run of specs is narrowed, beside its selection.
#[derive(Clone, Copy, Default)]
pub struct Narrow {
    /// Only the tests that have a command or a saved check.
    pub saved_only: bool,
    /// Only the specs that differ from the base.
    pub changed: bool,
}
