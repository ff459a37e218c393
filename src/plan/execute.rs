//! `nvst execute test-plan`: checks every input, then runs the plan on the engine.

use std::path::PathBuf;

use super::attempt::PlanExecutor;
use super::prompt::Prompts;
use super::{Plan, load};
use crate::agent::{self, Agent, Health};
use crate::check::Shell;
use crate::engine::{self, Event, Kind, Listener, Policy, Results, Run, RunId, signals};
use crate::error::{Exit, Result};
use crate::project::guard::Guard;
use crate::project::snapshot::{Camera, Scope};
use crate::project::state::{Execution, Iteration, State};
use crate::project::store::Store;
use crate::project::{self, Project};
use crate::report::{Journal, LogLines, ResultsFile, Terminal};
use crate::text::Timeout;

const PLAN: &str = "TP.json";
const RESULTS: &str = "test-results.json";

pub struct Options {
    pub agent: Option<Agent>,
    pub plan: Option<PathBuf>,
    pub policy: Policy,
    pub timeout: Timeout,
    pub agent_timeout: Option<Timeout>,
    pub trust_agent: bool,
    pub allow_changes: bool,
    pub fail_on_flaky: bool,
    /// This command without its selection, for hints on how to go on.
    pub command_line: String,
}

pub async fn execute(project: &Project, options: &Options) -> Result<Exit> {
    let (iteration, plan) = open_plan(project, options)?;
    let agent = match &options.agent {
        Some(agent) => Some((agent, Prompts::load(project, &plan)?)),
        None => None,
    };
    if let Some((agent, _)) = &agent {
        agent.locate()?;
    }

    let store = Store::of(project);
    let _lock = store.lock(&format!("it_{iteration}"), "this plan")?;
    let folder = store.open_run(RunId::new())?;
    let mut results = Results {
        iteration,
        agent: options.agent.as_ref().map_or(agent::NONE, |agent| &agent.name).into(),
        ..Results::new(Kind::TestPlan, folder.id.clone(), project.relative(&plan.path), plan.hash())
    };
    results.summary.manual = plan.manual;
    let tests: Vec<_> = plan.cases.iter().map(|case| &case.test).collect();
    tests.iter().for_each(|test| results.enrol(test, true));

    let results_path = project.flow_file(iteration, RESULTS);
    let mut listeners: Vec<Box<dyn Listener>> =
        vec![Box::new(Journal::open(&folder)?), Box::new(LogLines)];
    if options.plan.is_none() {
        listeners.push(Box::new(StateKeeper(project.state_file())));
    }
    listeners.push(Box::new(ResultsFile::new(results_path)));
    listeners.push(Box::new(Terminal::new()));
    let run = Run::start(results, listeners)?;

    let watches = agent.is_some() && !options.allow_changes;
    let camera = async {
        if watches { Camera::new(scope(project, &plan)).await.map(Some) } else { Ok(None) }
    };
    match signals::or_interrupted(camera).await {
        Ok(camera) => {
            let executor = PlanExecutor {
                project,
                plan: &plan,
                options,
                agent,
                folder: &folder,
                shell: Shell::find(&project.root),
                guard: Guard::new(&project.root, camera),
                health: Health::default(),
                kept: Default::default(),
            };
            engine::dispatch(&run, &executor, &tests, options.policy).await;
        }
        Err(error) => run.stop(error),
    }
    run.finish(options.fail_on_flaky).1
}

fn open_plan(project: &Project, options: &Options) -> Result<(Iteration, Plan)> {
    let (iteration, path) = match &options.plan {
        Some(path) => (Iteration::in_file_name(path).unwrap_or_default(), project::resolve(path)),
        None => {
            let state = State::load(&project.state_file())?;
            state.require_approved_plan()?;
            (state.iteration, project.flow_file(state.iteration, PLAN))
        }
    };
    Ok((iteration, load::load(&path, &project.root)?))
}

fn scope(project: &Project, plan: &Plan) -> Scope {
    let mut always = vec![project::resolve(&plan.path), project.config_file()];
    always.extend(Prompts::files(project));
    Scope { root: project.root.clone(), always, never: Vec::new() }
}

/// Keeps `test_execution` in the state file true.
struct StateKeeper(PathBuf);

impl Listener for StateKeeper {
    fn observe(&mut self, event: &Event<'_>, results: &Results) -> Result<()> {
        let status = match event {
            Event::RunStarted => Execution::InProgress,
            Event::RunFinished if results.plan_passed => Execution::Completed,
            Event::RunFinished if results.complete && results.summary.failed == 0 => {
                Execution::InProgress
            }
            Event::RunFinished => Execution::Failed,
            _ => return Ok(()),
        };
        // Read again each time: another tool may have written to it during the run.
        match State::load(&self.0) {
            Ok(state) if state.iteration == results.iteration => {
                state.record_execution(status, &format!("it_{}_{RESULTS}", results.iteration))
            }
            Ok(_) => Ok(()),
            Err(error) => {
                crate::console::warn(format!("the state was not updated: {}", error.message));
                Ok(())
            }
        }
    }
}
