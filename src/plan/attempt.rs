//! One attempt at one test of a plan: find or review its check, run it, and prove it.

use std::cell::RefCell;

use super::checks::{Checks, Grounds, Lesson, holds_secret};
use super::prompt::Prompts;
use super::suites::{Play, SuiteChecks};
use super::verdict::{self, AgentStep, CheckStep, Facts, Failure};
use super::{Case, Options, Plan};
use crate::agent::Answer;
use crate::agent::{Access, Asked, Caller, Claim, Request, Said, answer};
use crate::browser::Seat;
use crate::check::{self, Author, Check, Ran, Shell};
use crate::engine::{Executor, Outcome, Turn};
use crate::error::{Error, Exit};
use crate::model::{Attempt, CheckSource, Reason, Status, Trial};
use crate::process::{Fault, Worker};
use crate::project::{Actor, Guard, Project, RunFolder, snapshot};
use crate::text::{self, Timeout};
use crate::view::{View, Views};

const NOTES_BYTES: usize = 4000;

pub struct PlanExecutor<'a> {
    pub project: &'a Project,
    pub plan: &'a Plan,
    pub options: &'a Options,
    pub agent: Option<(Caller<'a>, Prompts)>,
    pub folder: &'a RunFolder,
    pub shell: Shell,
    pub suites: SuiteChecks,
    pub views: Views,
    pub guard: &'a Guard,
    pub checks: RefCell<Checks<'a>>,
}

/// What a worker keeps between attempts.
#[derive(Default)]
pub struct Slot {
    pub worker: Worker,
    pub seat: Seat,
    pub view: View,
}

/// What an attempt has gathered so far.
pub struct Progress<'a> {
    pub turn: &'a Turn<'a>,
    pub case: &'a Case,
    pub slot: &'a mut Slot,
    pub facts: Facts,
    pub record: Attempt,
    pub log: String,
    /// The check that ran last.
    pub ran: Option<Ran>,
    pub grounds: Grounds,
    pub withdrawn: Vec<Trial>,
    pub saved_is_weak: bool,
}

impl Executor for PlanExecutor<'_> {
    type Slot = Slot;

    async fn attempt(&self, slot: &mut Slot, turn: &Turn<'_>) -> Result<Outcome, Fault> {
        let (case, grounds) =
            (self.plan.case(turn.test), self.checks.borrow().grounds(turn.test.index));
        let (facts, record, log, ran, withdrawn, saved_is_weak) = Default::default();
        let mut progress = Progress {
            turn,
            case,
            slot,
            facts,
            record,
            log,
            ran,
            grounds,
            withdrawn,
            saved_is_weak,
        };
        let known = self.checks.borrow().known(case);
        let mut steps = match known {
            Some((command, source)) => self.run_then_review(&mut progress, &command, source).await,
            None => self.find_then_run(&mut progress).await,
        };
        if steps.is_ok() {
            steps = self.prove(&mut progress).await;
        }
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

    /// The limits for an agent call and for the check.
    pub(super) fn limits(&self, case: &Case) -> [Timeout; 2] {
        [self.agent_limit(case), self.check_limit(case)]
    }

    pub(super) fn agent_limit(&self, case: &Case) -> Timeout {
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
        self.run_check(progress, command, source).await?;
        if let Some((caller, prompts)) = &self.agent
            && let Some(ran) = &progress.ran
            && progress.facts.changes.is_empty()
            && self.checks.borrow().is_reviewed(source)
        {
            let prompt = prompts.review(progress.case, ran, self.agent_limit(progress.case));
            self.ask(progress, caller, &prompt, Access::Read).await?;
        }
        Ok(())
    }

    async fn find_then_run(&self, progress: &mut Progress<'_>) -> Result<(), Fault> {
        let Some((caller, prompts)) = &self.agent else { return Ok(()) };
        let (case, turn) = (progress.case, progress.turn);
        progress.grounds.mutations.retain(|each| self.applies(each));
        progress.grounds.external = None;
        let previous = turn.run.results().attempts(case.test.index).last().cloned();
        let prompt = prompts.find(
            case,
            previous.or_else(|| self.rejection(case)).as_ref(),
            &progress.grounds.mutations,
            self.limits(case),
        );
        self.ask(progress, caller, &prompt, Access::Shell).await?;

        let answer = progress.facts.agent.answer().filter(|answer| answer.claim != Claim::Blocked);
        let Some(answer @ Answer { command: Some(command), .. }) = &answer.cloned() else {
            return Ok(());
        };
        progress.record.command = Some(text::safe(command));
        progress.record.source = Some(CheckSource::Agent);
        self.take_mutations(progress, answer);
        match self.screen(command) {
            Err(refusal) => progress.facts.check = CheckStep::Refused(refusal),
            Ok(command) if progress.facts.changes.is_empty() => {
                turn.notice(&format!("new check: {command}"));
                self.run_check(progress, &command, CheckSource::Agent).await?;
            }
            Ok(_) => {}
        }
        Ok(())
    }

    /// An agent's command as it will be run, or why it will not be.
    pub(super) fn screen(&self, command: &str) -> Result<String, Failure> {
        let command = check::portable(command, &self.views.root, &self.views.top)?;
        check::refusal(&command, &self.project.root).map_or(Ok(command), Err)
    }

    /// The veto on a test's saved check, as the failed attempt that it was.
    fn rejection(&self, case: &Case) -> Option<Attempt> {
        let saved = self.checks.borrow().saved.get(case.test.index)?.clone();
        let veto =
            Attempt::failed(Reason::AgentRejected, "this saved check was vetoed, or found weak");
        Some(Attempt { command: saved.command, notes: Some(saved.rejected?), ..veto })
    }

    pub(super) async fn run_check(
        &self,
        progress: &mut Progress<'_>,
        command: &str,
        source: CheckSource,
    ) -> Result<(), Fault> {
        let by_agent = source != CheckSource::Plan;
        let author = if by_agent { Author::Agent } else { Author::User };
        let environment = progress.turn.environment();
        let Progress { case, turn, slot: Slot { worker, seat, .. }, record, .. } = progress;
        let check = Check {
            author,
            env: &environment,
            ..Check::new(command, &self.project.root, self.check_limit(case))
        };
        let run = async {
            let folder =
                self.folder.path.join(format!("browser/{}-{}", case.test.index, turn.number));
            match self
                .suites
                .run(
                    Play {
                        project: self.project,
                        seat,
                        case,
                        folder: &folder,
                        limit: check.timeout,
                    },
                    record,
                )
                .await?
            {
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

        progress.facts.check = ran.failure().map_or(CheckStep::Passed, CheckStep::Failed);
        (progress.record.source, progress.ran) = (Some(source), Some(ran));
        Ok(())
    }

    /// Calls the agent, and records the call in the attempt.
    pub(super) async fn call(
        &self,
        progress: &mut Progress<'_>,
        caller: &Caller<'_>,
        prompt: &str,
        access: Access,
    ) -> Result<Said, Fault> {
        let (turn, timeout) = (progress.turn, self.agent_limit(progress.case));
        let request = Request {
            environment: &turn.environment(),
            run: Some(turn.run),
            will_retry: !turn.last_in_pass,
            ..Request::new(&turn.test.id.0, prompt, access, timeout)
        };
        let Asked { reply, changes } = caller.ask(&mut progress.slot.worker, &request).await?;
        progress.facts.changes = changes;
        let reply = reply?;
        reply.record(&mut progress.record);
        progress.log += &reply.log;
        Ok(reply.said)
    }

    /// Calls the agent for an answer that bears on the verdict.
    pub(super) async fn ask(
        &self,
        progress: &mut Progress<'_>,
        caller: &Caller<'_>,
        prompt: &str,
        access: Access,
    ) -> Result<(), Fault> {
        let (said, timeout) =
            (self.call(progress, caller, prompt, access).await?, self.agent_limit(progress.case));
        let record = &mut progress.record;
        progress.facts.agent = match said {
            Said::TimedOut => AgentStep::TimedOut(timeout),
            Said::Broke(said) => AgentStep::Broke(said),
            Said::Messages(messages) => {
                let answer = answer::read_all(&messages, prompt);
                let message =
                    answer::without_echo(messages.last().map_or("", String::as_str), prompt);
                let notes = match &answer {
                    Some(answer) => answer.notes.as_deref().unwrap_or_default(),
                    None => message.trim(),
                };
                let notes = text::head(&text::safe(notes), NOTES_BYTES).into_owned();
                record.notes = Some(notes).filter(|notes| !notes.is_empty());
                match answer::syntax_error(message)
                    .filter(|_| answer.is_none() && access != Access::Read)
                {
                    Some(why) => AgentStep::Invalid(why),
                    None => AgentStep::Answered(answer),
                }
            }
        };
        Ok(())
    }

    async fn conclude(&self, progress: Progress<'_>) -> Outcome {
        let Progress {
            turn, case, facts, mut record, log, ran, mut grounds, saved_is_weak, ..
        } = progress;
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
        if case.command.is_none() || record.proof.is_some() {
            let (path, known) = (
                self.checks.borrow().saved.path.clone(),
                self.checks.borrow().grounds(case.test.index),
            );
            grounds.mutations.retain(|each| known.mutations.contains(each) || self.applies(each));
            let ran = ran.as_ref().map(|ran| &*ran.command);
            if record.source == Some(CheckSource::Agent) && ran.is_some_and(holds_secret) {
                turn.notice("the check is not saved, since it holds a secret from the environment");
            } else if grounds.mutations.iter().any(|each| holds_secret(&each.to_string())) {
                turn.notice(
                    "a mutation is not saved, since it holds a secret from the environment",
                );
            }
            let lesson = Lesson { ran, grounds, saved_is_weak, attempt: &record, facts: &facts };
            let learn = || self.checks.borrow_mut().learn(case, lesson);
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
        if matches!(facts.agent, AgentStep::TimedOut(_)) {
            let longer = self.options.with_more_time();
            return Some(error.hint(format!("Give it longer: {longer} --rerun-failed")));
        }
        Some(error.hint(format!("Once the agent works again, go on with: {again} --resume")))
    }
}
