//! Which command a test has, and which commands are worth keeping.

use std::collections::{HashMap, HashSet};

use super::saved::SavedChecks;
use super::verdict::{AgentStep, CheckStep, Facts};
use super::{Case, Reuse};
use crate::agent::Claim;
use crate::error::Result;
use crate::model::{Attempt, CheckSource, Reason, Results, TestIndex};
use crate::text::secrets;

pub struct Checks<'a> {
    pub saved: SavedChecks<'a>,
    reuse: Reuse,
    /// Checks that failed in this run. Retries keep them, so an agent cannot pick an easier one.
    kept: HashMap<TestIndex, String>,
    /// Tests whose check was saved in this run.
    fresh: HashSet<TestIndex>,
}

impl<'a> Checks<'a> {
    pub fn new(saved: SavedChecks<'a>, reuse: Reuse) -> Self {
        Self { saved, reuse, kept: HashMap::new(), fresh: HashSet::new() }
    }

    /// Takes over the kept checks of a run that is resumed.
    pub fn remember(&mut self, results: &Results) {
        for (index, result) in &results.results {
            for attempt in &result.attempts {
                if let Some(command) =
                    attempt.command.as_ref().filter(|c| !c.contains(secrets::MASK))
                {
                    self.keep_or_release(*index, command, attempt);
                }
            }
        }
    }

    /// The command to run, or `None` if the agent has to find one.
    pub fn known(&self, case: &Case) -> Option<(String, CheckSource)> {
        let index = case.test.index;
        let wanted = self.reuse != Reuse::Refresh || self.fresh.contains(&index);
        let candidates = [
            (case.command.as_deref(), CheckSource::Plan),
            (self.saved.usable(index).filter(|_| wanted), CheckSource::Saved),
            (self.kept.get(&index).map(String::as_str), CheckSource::Agent),
        ];
        candidates.into_iter().find_map(|(command, source)| Some((command?.to_owned(), source)))
    }

    pub fn is_reviewed(&self, source: CheckSource) -> bool {
        self.reuse != Reuse::Replay || source == CheckSource::Agent
    }

    pub fn needs_agent(&self, case: &Case) -> bool {
        self.known(case).is_none_or(|(_, source)| self.is_reviewed(source))
    }

    /// Keeps, saves or rejects a check after an attempt. `ran` is the command that it ran.
    pub fn learn(
        &mut self,
        case: &Case,
        ran: Option<&str>,
        attempt: &Attempt,
        facts: &Facts,
    ) -> Result<()> {
        let (index, command) = (case.test.index, ran.unwrap_or_default());
        if ran.is_some() {
            self.keep_or_release(index, command, attempt);
        }
        let agrees = match (&facts.check, &facts.agent, attempt.reason) {
            (CheckStep::Passed, AgentStep::Answered(_), None) => true,
            (_, agent, Some(Reason::CheckFailed)) => {
                agent.claim() == Some(Claim::Failed) && is_kept(attempt)
            }
            _ => false,
        };
        let holds_secret = secrets::occur_in(command) || command.contains(secrets::MASK);
        if attempt.source == Some(CheckSource::Agent) && agrees && !holds_secret {
            self.fresh.insert(index);
            return self.saved.store(case, command, None);
        }
        let Some(saved) = self.saved.usable(index).map(str::to_owned) else { return Ok(()) };
        let why = match attempt.reason {
            Some(Reason::AgentRejected) => {
                attempt.notes.as_deref().unwrap_or("the agent gave no reason")
            }
            // Otherwise the next replay would pass a test that a refresh has just seen fail.
            Some(Reason::CheckFailed) if command != saved && is_kept(attempt) => {
                "the check that a refresh found in its place failed"
            }
            _ => return Ok(()),
        };
        self.saved.store(case, &saved, Some(why.into()))
    }

    fn keep_or_release(&mut self, test: TestIndex, command: &str, attempt: &Attempt) {
        if attempt.source == Some(CheckSource::Agent) && is_kept(attempt) {
            self.kept.insert(test, command.to_owned());
        } else if attempt.reason == Some(Reason::AgentRejected) {
            self.kept.remove(&test);
        }
    }
}

/// Whether a failure is the test's own, rather than a fault in how the check was written: not
/// runnable (126), not found (127), or killed by a closed pipe (141).
fn is_kept(attempt: &Attempt) -> bool {
    const SIGPIPE: i32 = 13;
    let miswritten =
        matches!(attempt.exit_code, Some(126 | 127 | 141)) || attempt.signal == Some(SIGPIPE);
    attempt.reason == Some(Reason::Timeout)
        || (attempt.reason == Some(Reason::CheckFailed) && !miswritten)
}
