//! `nvst execute test-plan`: checks every input, then runs the plan on the engine.

use std::cell::RefCell;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use super::attempt::PlanExecutor;
use super::checks::Checks;
use super::earlier::{self, Given, Outstanding, Start, Terms};
use super::handoff::{Handoff, StateKeeper};
use super::prompt::Prompts;
use super::saved::SavedChecks;
use super::suites::SuiteChecks;
use super::{
    CHECKS, Case, HANDOFF, MARKDOWN, PLAN, PRD, Plan, Proving, RESULTS, dry_run, formats,
    requirements,
};
use crate::agent::{self, Agent, Caller};
use crate::check::Shell;
use crate::engine::{self, Listener, Selection, signals};
use crate::error::{Exit, Result};
use crate::history::read_results;
use crate::model::{Iteration, Kind, NotRunReason, Reason, Results, RunId, Shard, Test};
use crate::project::{Camera, Guard, Project, RunFolder, Scope, State, Store, git};
use crate::report::ResultsFile;
use crate::run::{self, Outputs};
use crate::text::Timeout;
use crate::view::{self, Views};
use crate::{console, files, text};

pub struct Options {
    pub agent: Option<Agent>,
    pub plan: Option<PathBuf>,
    pub selection: Selection,
    pub from: From,
    pub reuse: Reuse,
    pub terms: Terms,
    pub given: Given,
    pub trust_agent: bool,
    pub allow_changes: bool,
    pub dry_run: bool,
    /// This command without its selection, for hints on how to go on.
    pub command_line: String,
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

/// The inputs of a run, all valid.
pub struct Inputs {
    pub iteration: Iteration,
    pub plan: Rc<Plan>,
}

impl Inputs {
    pub fn open(project: &Project, plan: Option<&PathBuf>) -> Result<Self> {
        let (iteration, path) = match plan {
            Some(path) => (Iteration::in_file_name(path).unwrap_or_default(), files::resolve(path)),
            None => {
                let state = State::load(&project.state_file())?;
                state.require_approved_plan()?;
                (state.iteration, project.flow_file(state.iteration, PLAN))
            }
        };
        Ok(Self { iteration, plan: formats::load(&path, &project.root)?.into() })
    }

    pub fn saved_checks(&self, project: &Project) -> Result<SavedChecks<'_>> {
        let file = |name| project.flow_file(self.iteration, name);
        let is_own = [PLAN, MARKDOWN]
            .map(|name| files::resolve(&file(name)))
            .contains(&files::resolve(&self.plan.path));
        SavedChecks::load(
            file(CHECKS),
            &self.plan,
            (!is_own).then(|| project.relative(&self.plan.path)),
        )
    }
}

pub async fn execute(project: &Project, mut options: Options) -> Result<Exit> {
    let inputs = Inputs::open(project, options.plan.as_ref())?;
    if options.from == From::Journal {
        let last = project.flow_file(inputs.iteration, RESULTS);
        options.terms.inherit(&Store::of(project), &last, options.given)?;
    }
    let (options, outputs) = (&options, Outputs::new(project, &options.terms.reports));
    let job = Job { project, options, inputs: &inputs, store: Store::of(project), outputs };
    let mut checks = Checks::new(inputs.saved_checks(project)?, options.reuse);
    let prompts =
        options.agent.as_ref().map(|_| Prompts::load(project, &inputs.plan)).transpose()?;
    let mut suites = SuiteChecks::load(project, &inputs.plan)?;
    let mut tests = options.selection.apply(&inputs.plan.tests())?;

    let lock = || job.store.lock(&format!("it_{}", inputs.iteration), "this plan");
    let _lock = (!options.dry_run).then(lock).transpose()?;
    let mut camera = Camera::new(job.scope(&suites)).await?;
    let last = |flag| earlier::last_results(&job.file(RESULTS), flag, options.selection.shard);
    let mut resumed = None;
    let mut outstanding = Outstanding::new();
    if options.from == From::Scratch && tests.len() < inputs.plan.cases.len() {
        // The results file is about to be replaced, and its failures must not be forgotten.
        let last = read_results(&job.file(RESULTS)).ok().flatten();
        let last = last.filter(|last| last.plan == project.relative(&inputs.plan.path));
        let carried = last.map(|last| earlier::outstanding(&job.store, last, &inputs.plan));
        outstanding = carried.transpose()?.unwrap_or_default();
    } else if options.from == From::Failures {
        outstanding = earlier::outstanding(&job.store, last("--rerun-failed")?, &inputs.plan)?;
        tests.retain(|test| outstanding.contains_key(&test.index));
        checks.keep_failed(&outstanding);
        if tests.is_empty() {
            console::say("Nothing to rerun: no test of the last run failed or was cut off.");
            return Ok(Exit::Passed);
        }
    } else if options.from == From::Journal {
        let (results, start) =
            earlier::resumable(&job.store, &last("--resume")?, &checks.saved, &inputs.plan)?;
        tests = inputs.plan.tests();
        start.require_same_files(&camera.take().await?, &project.root)?;
        tests.retain(|test| {
            let left_out = results
                .not_run
                .get(&test.index)
                .is_some_and(|t| t.reason == NotRunReason::NotSelected);
            !left_out
                && !results.attempts(test.index).last().is_some_and(|last| last.status.is_pass())
        });
        checks.remember(&results);
        resumed = Some(results);
    }
    if options.dry_run {
        dry_run::list(&inputs.plan, &tests, &checks, options);
        return Ok(Exit::Passed);
    }
    let agent = options.agent.as_ref().zip(prompts);
    let needs_agent = |test: &&Test| checks.needs_agent(inputs.plan.case(test));
    let agent = agent
        .filter(|_| options.terms.proving >= Proving::Everything || tests.iter().any(needs_agent));
    if let Some((agent, _)) = &agent {
        agent.locate()?;
    }

    suites.prepare(project, &tests)?;
    job.outputs.probe(&[job.scope(&suites).always, vec![project.state_file()]].concat())?;
    let results = job.opening(resumed, &tests, outstanding).await?;
    let folder = job.store.open_run(results.run_id.clone())?;
    view::sweep(&folder);
    let listeners = job.listeners(results.shard);
    folder.announce(vec![job.file(CHECKS), project.state_file()])?;
    let run = run::open(&folder, &job.outputs, results, &inputs.plan.tests(), listeners)?;
    let set_up = async {
        if options.from != From::Journal {
            job.save_start(&mut camera, &folder).await?;
        }
        suites.open_site(project, &tests).await
    };
    if let Err(error) = signals::or_interrupted(set_up).await {
        run.stop(error);
    }
    let watches =
        agent.is_some() || tests.iter().any(|test| checks.saved.usable(test.index).is_some());
    let guard = Guard::new(camera, &folder.id, watches && !options.allow_changes);
    let executor = PlanExecutor {
        project,
        plan: &inputs.plan,
        options,
        agent: agent.map(|(agent, prompts)| (Caller::new(agent, &guard, &folder), prompts)),
        folder: &folder,
        shell: Shell::find(&project.root),
        suites,
        guard: &guard,
        checks: RefCell::new(checks),
        views: Views::of(project),
    };
    engine::dispatch(&run, &executor, &tests, options.terms.policy).await;
    if !run.is_stopped()
        && let Err(error) = executor.checks.borrow().saved.tidy()
    {
        run.stop(error);
    }
    let (results, exit) = run.finish(options.terms.fail_on_flaky);
    let checks = executor.checks.borrow();
    let has_check = |test: &&Test| {
        inputs.plan.case(test).command.is_some() || checks.saved.usable(test.index).is_some()
    };
    job.suggest(&results, tests.iter().all(has_check), exit)
}

struct Job<'a> {
    project: &'a Project,
    options: &'a Options,
    inputs: &'a Inputs,
    store: Store,
    outputs: Outputs,
}

impl Job<'_> {
    fn file(&self, name: &str) -> PathBuf {
        self.project.flow_file(self.inputs.iteration, name)
    }

    fn scope(&self, suites: &SuiteChecks) -> Scope {
        let plan = files::resolve(&self.inputs.plan.path);
        let mut always = vec![plan, self.project.config_file(), self.file(CHECKS)];
        always.extend(Prompts::files(self.project).into_iter().chain(suites.files()));
        Scope { root: self.project.root.clone(), always, never: self.outputs.paths() }
    }

    /// The results to start from.
    async fn opening(
        &self,
        resumed: Option<Results>,
        tests: &[&Test],
        outstanding: Outstanding,
    ) -> Result<Results> {
        let Inputs { iteration, plan } = self.inputs;
        let agent = agent::name_of(self.options.agent.as_ref());
        if let Some(results) = resumed {
            return Ok(Results { agent, ..results });
        }
        let name = self.project.relative(&plan.path);
        let mut results = Results {
            iteration: *iteration,
            agent,
            shard: self.options.selection.shard,
            commit: git::head_of_shard(&self.project.root, self.options.selection.shard).await?,
            requirements: requirements::list(plan, &self.file(PRD)),
            ..Results::new(Kind::TestPlan, RunId::new(), name, plan.hash())
        };
        results.summary.manual = plan.manual.len();
        results.enrol(&plan.tests(), tests);
        for (test, failed_check) in outstanding {
            let entry = results.not_run.entry(test);
            entry.and_modify(|test| {
                test.outstanding = test.reason == NotRunReason::NotSelected;
                test.command = failed_check;
            });
        }
        Ok(results)
    }

    fn listeners(&self, shard: Option<Shard>) -> Vec<Box<dyn Listener>> {
        let handoff = Handoff { path: self.file(HANDOFF), plan: self.inputs.plan.clone() };
        let mut own: Vec<Box<dyn Listener>> = vec![Box::new(handoff)];
        if self.options.plan.is_none() && shard.is_none() {
            own.push(Box::new(StateKeeper(self.project.state_file())));
        }
        own.push(Box::new(ResultsFile::new(self.file(RESULTS))));
        own
    }

    async fn save_start(&self, camera: &mut Camera, folder: &RunFolder) -> Result<()> {
        let mut files = camera.take().await?;
        for ours in
            self.outputs.paths().into_iter().chain([self.project.state_file(), self.file(CHECKS)])
        {
            files.ignore(self.project.relative(&ours));
        }
        let tests = self.inputs.plan.cases.iter().map(Case::hash).collect();
        Start { terms: self.options.terms.clone(), files, tests }.save(folder)
    }

    /// Names the next useful command.
    fn suggest(&self, results: &Results, can_replay: bool, exit: Result<Exit>) -> Result<Exit> {
        let again = text::safe(&self.options.command_line);
        match exit {
            Err(error) if error.hint.is_none() && !results.complete => {
                return Err(error.hint(format!("Go on with: {again} --resume")));
            }
            Ok(_)
                if results
                    .results
                    .values()
                    .any(|test| test.reason == Some(Reason::AgentTimeout)) =>
            {
                console::say(format_args!(
                    "Next: {} --rerun-failed",
                    text::safe(&self.options.with_more_time())
                ));
            }
            Ok(_) if results.summary.failed > 0 => {
                console::say(format_args!("Next: {again} --rerun-failed"))
            }
            Ok(_)
                if results.summary.agent_calls > 0
                    && self.options.reuse == Reuse::Review
                    && can_replay =>
            {
                console::say(format_args!("To run it again with no agent call: {again} --replay"));
            }
            _ => {}
        }
        exit
    }
}
