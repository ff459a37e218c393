//! One attempt at one test of a plan: at most one agent call, and at most one run of a check.

use std::cell::RefCell;

use super::checks::Checks;
use super::prompt::Prompts;
use super::suites::SuiteChecks;
use super::verdict::{self, AgentStep, CheckStep, Facts};
use super::{Case, Options, Plan};
use crate::agent::{Access, Asked, Caller, Claim, Request, Said, answer};
use crate::browser::Seat;
use crate::check::{self, Author, Check, Ran, Shell};
use crate::engine::{Executor, Outcome, Turn};
use crate::error::{Error, Exit};
use crate::model::{Attempt, CheckSource, Reason, Status};
use crate::process::{Fault, Worker};
use crate::project::{Actor, Guard, Project, RunFolder, snapshot};
use crate::text::{self, Timeout};

const NOTES_BYTES: usize = 4000;

pub struct PlanExecutor<'a> {
    pub project: &'a Project,
    pub plan: &'a Plan,
    pub options: &'a Options,
    pub agent: Option<(Caller<'a>, Prompts)>,
    pub folder: &'a RunFolder,
    pub shell: Shell,
    pub suites: SuiteChecks,
    pub guard: &'a Guard,
    pub checks: RefCell<Checks<'a>>,
}

/// What an attempt has gathered so far.
struct Progress<'a> {
    turn: &'a Turn<'a>,
    case: &'a Case,
    worker: &'a mut Worker,
    seat: &'a mut Seat,
    facts: Facts,
    record: Attempt,
    log: String,
    /// The command that ran, with no secret masked.
    ran: Option<String>,
}

impl Executor for PlanExecutor<'_> {
    type Slot = (Worker, Seat);

    async fn attempt(
        &self,
        (worker, seat): &mut Self::Slot,
        turn: &Turn<'_>,
    ) -> Result<Outcome, Fault> {
        let case = self.plan.case(turn.test);
        let (facts, record, log, ran) = Default::default();
        let mut progress = Progress { turn, case, worker, seat, facts, record, log, ran };
        let known = self.checks.borrow().known(case);
        let steps = match known {
            Some((command, source)) => self.run_then_review(&mut progress, &command, source).await,
            None => self.find_then_run(&mut progress).await,
        };
        // A change that was seen must be reported, even if the worker then died.
        if progress.facts.changes.is_empty() {
            steps?;
        }
        Ok(self.conclude(progress).await)
    }
}

impl PlanExecutor<'_> {
    fn check_limit(&self, case: &Case) -> Timeout {
        case.timeout.unwrap_or(self.options.terms.timeout)
    }

    fn agent_limit(&self, case: &Case) -> Timeout {
        // An entry's timeout covers its agent call, but never cuts an explicit --agent-timeout.
        match (case.timeout, self.options.terms.agent_timeout) {
            (Some(own), Some(flag)) => Timeout(own.0.max(flag.0)),
            (own, flag) => own.or(flag).unwrap_or(self.options.terms.timeout),
        }
    }

    async fn run_then_review(
        &self,
        progress: &mut Progress<'_>,
        command: &str,
        source: CheckSource,
    ) -> Result<(), Fault> {
        let ran = self.run_check(progress, command, source).await?;
        if let Some((caller, prompts)) = &self.agent
            && progress.facts.changes.is_empty()
            && self.checks.borrow().is_reviewed(source)
        {
            let prompt = prompts.review(progress.case, &ran, self.agent_limit(progress.case));
            self.ask(progress, caller, &prompt, Access::Read).await?;
        }
        Ok(())
    }

    async fn find_then_run(&self, progress: &mut Progress<'_>) -> Result<(), Fault> {
        let Some((caller, prompts)) = &self.agent else { return Ok(()) };
        let (case, turn) = (progress.case, progress.turn);
        let limits = [self.agent_limit(case), self.check_limit(case)];
        let previous = turn.run.results().attempts(case.test.index).last().cloned();
        let prompt = prompts.find(case, previous.or_else(|| self.rejection(case)).as_ref(), limits);
        self.ask(progress, caller, &prompt, Access::Shell).await?;

        let answer = progress.facts.agent.answer().filter(|answer| answer.claim != Claim::Blocked);
        let Some(command) = answer.and_then(|answer| answer.command.clone()) else { return Ok(()) };
        progress.record.command = Some(text::safe(&command));
        progress.record.source = Some(CheckSource::Agent);
        if let Some(refusal) = check::refusal(&command, &self.project.root) {
            progress.facts.check = CheckStep::Refused(refusal);
        } else if progress.facts.changes.is_empty() {
            turn.notice(&format!("new check: {command}"));
            self.run_check(progress, &command, CheckSource::Agent).await?;
        }
        Ok(())
    }

    /// The veto on a test's saved check, as the failed attempt that it was.
    fn rejection(&self, case: &Case) -> Option<Attempt> {
        let saved = self.checks.borrow().saved.get(case.test.index)?.clone();
        let veto = Attempt::failed(Reason::AgentRejected, "an agent vetoed this saved check");
        Some(Attempt { command: Some(saved.command), notes: Some(saved.rejected?), ..veto })
    }

    async fn run_check(
        &self,
        progress: &mut Progress<'_>,
        command: &str,
        source: CheckSource,
    ) -> Result<Ran, Fault> {
        let by_agent = source != CheckSource::Plan;
        let author = if by_agent { Author::Agent } else { Author::User };
        let environment = progress.turn.environment();
        let Progress { case, turn, worker, seat, record, .. } = progress;
        let check = Check {
            author,
            env: &environment,
            ..Check::new(command, &self.project.root, self.check_limit(case))
        };
        let run = async {
            let folder =
                self.folder.path.join(format!("browser/{}-{}", case.test.index, turn.number));
            match self.suites.run(self.project, seat, case, &folder, check.timeout, record).await? {
                Some(ran) => Ok(ran),
                None => self.shell.run(worker, &check).await,
            }
        };
        let actor = if by_agent { Actor::AgentCheck } else { Actor::UserCheck };
        let (ran, changes) = self.guard.during(actor, run).await?;
        progress.facts.changes = changes;
        let ran = ran?;

        if !ran.output.is_empty() {
            let (shown, ending) = (text::safe(command), &ran.finished.ending);
            progress.log += &format!("=== check\n$ {shown}\n{}--- it {ending}\n", ran.output.log());
        }
        ran.record(&mut progress.record);
        (progress.record.source, progress.ran) = (Some(source), Some(command.to_owned()));
        progress.facts.check = ran.failure().map_or(CheckStep::Passed, CheckStep::Failed);
        Ok(ran)
    }

    async fn ask(
        &self,
        progress: &mut Progress<'_>,
        caller: &Caller<'_>,
        prompt: &str,
        access: Access,
    ) -> Result<(), Fault> {
        let (turn, timeout) = (progress.turn, self.agent_limit(progress.case));
        let request = Request {
            environment: &turn.environment(),
            run: Some(turn.run),
            will_retry: !turn.last_in_pass,
            ..Request::new(&turn.test.id.0, prompt, access, timeout)
        };
        let Asked { reply, changes } = caller.ask(progress.worker, &request).await?;
        progress.facts.changes = changes;
        let (reply, record) = (reply?, &mut progress.record);
        reply.record(record);
        progress.log += &reply.log;
        progress.facts.agent = match reply.said {
            Said::TimedOut => AgentStep::TimedOut(timeout),
            Said::Broke(said) => AgentStep::Broke(said),
            Said::Message(message) => {
                let answer = answer::read(&message, prompt);
                let notes = match &answer {
                    Some(answer) => answer.notes.as_deref().unwrap_or_default(),
                    None => answer::without_echo(&message, prompt).trim(),
                };
                let notes = text::head(&text::safe(notes), NOTES_BYTES).into_owned();
                record.notes = Some(notes).filter(|notes| !notes.is_empty());
                AgentStep::Answered(answer)
            }
        };
        Ok(())
    }

    async fn conclude(&self, progress: Progress<'_>) -> Outcome {
        let Progress { turn, case, facts, mut record, log, ran, .. } = progress;
        match verdict::decide(&facts, self.options.trust_agent) {
            Ok(evidence) => {
                (record.status, record.evidence) = (Status::Passed, Some(evidence));
                record.output = record.output.map(|output| text::tail(&output, 8, 600).to_owned());
            }
            Err((reason, mut message)) => {
                if record.source == Some(CheckSource::Saved)
                    && matches!(record.exit_code, Some(126 | 127))
                {
                    message += "\nIf the saved check is out of date, --refresh-checks replaces it.";
                } else if let Some(veto) = self.rejection(case).filter(|_| self.agent.is_none()) {
                    message += &format!(
                        "\nIts saved check was rejected: {}",
                        veto.notes.unwrap_or_default()
                    );
                } else if reason == Reason::NoCheck && case.guessed_prose {
                    let text = serde_json::json!(case.test.description);
                    message +=
                        &format!("\nIf it is a command, write it as {{\"command\": {text}}}.");
                }
                (record.reason, record.message) = (Some(reason), Some(text::safe(&message)));
            }
        }
        let mut stop = self.reason_to_stop(&facts);
        if case.command.is_none() {
            let path = self.checks.borrow().saved.path.clone();
            let learn = || self.checks.borrow_mut().learn(case, ran.as_deref(), &record, &facts);
            if let Err(error) = self.guard.own_write(&path, learn).await {
                stop = Some(Error { exit: Exit::Blocked, ..error });
            }
        }
        if !log.is_empty() {
            let name = format!("logs/{}-{}.log", case.test.index, turn.number);
            match self.folder.keep(&name, log.as_bytes()) {
                Ok(path) => record.log = Some(path),
                Err(error) => stop = Some(error),
            }
        }
        Outcome { attempt: record, stop }
    }

    fn reason_to_stop(&self, facts: &Facts) -> Option<Error> {
        let again = &self.options.command_line;
        if !facts.changes.is_empty() {
            let error = snapshot::changed(&facts.changes);
            let advice = error.hint.clone().unwrap_or_default();
            return Some(error.hint(format!(
                "{advice}\n\
                 Look it over, then go on with: {again} --rerun-failed\n\
                 To carry on through such changes, add --allow-changes."
            )));
        }
        let error = self.agent.as_ref()?.0.given_up()?;
        Some(error.hint(format!("Once the agent works again, go on with: {again} --resume")))
    }
}
