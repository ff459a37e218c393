//! `nvst execute visual-tests`: a state machine in which every path leads through clean-up.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::approvals::{self, Approvals};
use super::capture::{Photographer, ShotExecutor, Shots};
use super::evaluate::Evaluator;
use super::trees::Trees;
use super::work::Work;
use super::{LONG, judge};
use crate::agent::{self, Agent, Caller, prompt};
use crate::browser::site::Site;
use crate::check::{Check, Shell};
use crate::engine::{self, Policy, Run, signals};
use crate::error::{Error, Exit, Result};
use crate::files;
use crate::model::{Kind, Results, RunId, Test, TestIndex};
use crate::process::{self, Worker};
use crate::project::Project;
use crate::project::guard::Guard;
use crate::project::snapshot::{self, Scope};
use crate::project::store::{RunFolder, Store};
use crate::project::worktree::Worktree;
use crate::run;
use crate::{browser, console, text};

pub struct Options {
    pub agent: Option<Agent>,
    pub base_branch: String,
    pub force: bool,
    pub keep_worktrees: bool,
    pub serve: String,
    pub browser: browser::Options,
}

#[derive(Debug)]
enum State {
    Setup,
    ExecuteBase(PathBuf),
    ExecuteCurrent,
    CompareAndEvaluate,
    StoreResults,
    Cleanup(Result<Exit>),
    Complete(Exit),
    Failed(Error),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Base,
    Current,
}

impl Side {
    fn name(self) -> &'static str {
        match self {
            Self::Base => "base",
            Self::Current => "current",
        }
    }
}

struct Machine<'a> {
    project: &'a Project,
    options: &'a Options,
    trees: Trees,
    work: Work,
    caller: Option<Caller<'a>>,
    worktree: Worktree<'a>,
    approvals: Approvals,
    folder: &'a RunFolder,
    run: Option<Run>,
    shots: [HashMap<TestIndex, Shots>; 2],
    base_error: Option<Error>,
}

pub async fn execute(project: &Project, options: &Options) -> Result<Exit> {
    let trees = Trees::find(project, &options.base_branch).await?;
    let (store, outputs) = (Store::of(project), options.browser.outputs(project));
    let _lock = store.lock("visual", "the visual tests")?;
    let worktree = Worktree::named(project, "base");
    worktree.remove(false).await?;
    let approvals = Approvals::load(project)?;
    let specs = files::resolve(&project.root.join(&project.config.visual.specs));
    let mut inputs =
        ["json", "md"].map(|kind| files::read::files_in(&specs, kind).unwrap_or_default()).concat();
    inputs.extend([project.config_file(), approvals::path(project)]);
    outputs.probe(&inputs)?;

    let mut never = outputs.paths();
    never.extend(options.browser.output_dir.iter().map(|folder| folder.join("pictures")));
    let scope = Scope { root: project.root.clone(), always: Vec::new(), never };
    let changed: Vec<_> = trees
        .changed
        .iter()
        .filter(|path| !snapshot::is_ours(&scope, path) && **path != approvals::path(project))
        .collect();
    let is_skipped = changed.is_empty() && !options.force;
    let camera =
        if options.agent.is_some() { Some(snapshot::Camera::new(scope).await?) } else { None };
    let (guard, folder) = (Guard::new(&project.root, camera), &store.open_run(RunId::new())?);
    let caller = options.agent.as_ref().map(|agent| Caller::new(agent, &guard, folder));
    let planned = if is_skipped {
        Ok(Work::default())
    } else {
        Work::plan(project, options, &changed, caller.as_ref()).await
    };
    let spent = caller.as_ref().map(Caller::spent).unwrap_or_default();
    let (work, unplanned) = match planned {
        Ok(work) => (work, None),
        // Calls that were paid for are recorded, in a run that stops at once.
        Err(error) if spent.calls > 0 => (Work::default(), Some(error)),
        Err(error) => {
            files::write::remove_tree(&folder.path);
            return Err(error);
        }
    };
    if work.selected.is_empty() && options.browser.selection.shard.is_none() && unplanned.is_none()
    {
        console::say("No changes detected, skipping tests");
    }

    let mut results = Results {
        agent: options.agent.as_ref().map_or(agent::NONE, |agent| &agent.name).into(),
        shard: options.browser.selection.shard,
        commits: Some(trees.commits.clone()),
        browser: if let Some(Photographer::Browser(_, settings)) = &work.photographer {
            Some(settings.brand.to_string())
        } else {
            None
        },
        ..Results::new(
            Kind::VisualTests,
            folder.id.clone(),
            project.config.visual.specs.display().to_string(),
            work.hash.clone(),
        )
    };
    results.set_cost(spent);
    let all: Vec<_> = work.all.iter().collect();
    results.enrol(&all, &work.selected.iter().collect::<Vec<_>>());
    let run = run::open(folder, &outputs, results, &all, Vec::new())?;
    unplanned.into_iter().for_each(|error| run.stop(error));
    let run = Some(run);
    let (shots, base_error) = Default::default();
    let mut machine = Machine {
        project,
        options,
        trees,
        work,
        caller,
        worktree,
        approvals,
        folder,
        run,
        shots,
        base_error,
    };
    let mut state = State::Setup;
    loop {
        tracing::debug!(?state);
        state = match state {
            State::Complete(exit) => return Ok(exit),
            State::Failed(error) => return Err(error),
            state => machine.advance(state).await,
        };
    }
}

impl Machine<'_> {
    async fn advance(&mut self, state: State) -> State {
        let next = match state {
            State::Setup if self.work.selected.is_empty() => Ok(State::StoreResults),
            State::Setup => signals::or_interrupted(self.worktree.add(&self.trees.commits.base))
                .await
                .map(State::ExecuteBase),
            State::ExecuteBase(dir) => match self.capture(Side::Base, &dir).await {
                Err(error) if error.exit == Exit::Blocked => {
                    console::warn(format!("the base has no pictures: {error}"));
                    self.base_error = Some(error);
                    Ok(State::ExecuteCurrent)
                }
                other => other.map(|()| State::ExecuteCurrent),
            },
            State::ExecuteCurrent => self
                .capture(Side::Current, &self.project.root)
                .await
                .map(|()| State::CompareAndEvaluate),
            State::CompareAndEvaluate => self.evaluate().await.map(|()| State::StoreResults),
            State::StoreResults => Ok(State::Cleanup(self.store())),
            State::Cleanup(exit) => {
                Ok(match (exit, self.worktree.remove(self.options.keep_worktrees).await) {
                    (Ok(exit), Ok(())) => State::Complete(exit),
                    (Err(error), _) | (_, Err(error)) => State::Failed(error),
                })
            }
            end @ (State::Complete(_) | State::Failed(_)) => Ok(end),
        };
        next.unwrap_or_else(|error| {
            self.run.iter().for_each(|run| run.stop(error.clone()));
            State::StoreResults
        })
    }

    fn pictures(&self) -> PathBuf {
        match &self.options.browser.output_dir {
            // A folder for each run, so that no stale picture can be compared.
            Some(folder) => folder.join("pictures").join(self.folder.id.as_str()),
            None => self.folder.path.join("pictures"),
        }
    }

    /// Serves one tree and photographs it.
    async fn capture(&mut self, side: Side, dir: &Path) -> Result<()> {
        let Some(photographer) = &self.work.photographer else { return Ok(()) };
        let (name, commit) = (side.name(), self.trees.commits.pair()[side as usize]);
        console::say(format_args!("Capturing the {name} tree at {commit:.10}"));
        process::settle().await;
        let site = signals::or_interrupted(self.serve(side, dir)).await?;
        let capture = ShotExecutor {
            project: self.project,
            photographer,
            site: &site,
            folder: self.pictures().join(name),
            shots: Default::default(),
        };
        // The engine schedules and retries the captures, but only a whole test is reported.
        let captures = Run::unreported(Kind::VisualTests, self.folder.id.clone())?;
        let policy = Policy { fail_fast: false, ..self.options.browser.policy };
        engine::dispatch(&captures, &capture, &self.tests(), policy).await;
        self.shots[side as usize] = capture.shots.take();
        captures.finish(false).1.map(drop)
    }

    async fn serve(&self, side: Side, dir: &Path) -> Result<Site> {
        let shell = Shell::find(&self.project.root);
        if let Some(setup) =
            self.project.config.visual.setup.as_ref().filter(|_| side == Side::Base)
        {
            let ran = shell.run(&mut Worker::default(), &Check::new(setup, dir, LONG)).await?;
            if !ran.finished.succeeded() {
                let output = text::indent(&ran.output.end(20), "  | ");
                return Err(Error::blocked(format!("`{setup}` {}\n{output}", ran.finished.ending))
                    .hint("Mend `setup` under [visual]."));
            }
        }
        Site::serve(
            shell.server(&self.options.serve, dir),
            None,
            self.options.browser.browser.serve_timeout,
        )
        .await
    }

    fn tests(&self) -> Vec<&Test> {
        self.work.selected.iter().collect()
    }

    async fn evaluate(&self) -> Result<()> {
        process::settle().await;
        let skill = prompt::skill(self.project, "judge-visual-change", judge::SKILL)?;
        let evaluator = Evaluator {
            project: self.project,
            agent: self.caller.as_ref().map(|caller| (caller, skill)),
            approvals: &self.approvals,
            intents: &self.work.intents,
            summary: &self.trees.summary,
            shots: &self.shots,
            base_error: self.base_error.as_ref(),
            folder: self.pictures().join("differences"),
        };
        if let Some(run) = &self.run {
            // No retries: asking again would be shopping for a kinder judgement.
            engine::dispatch(
                run,
                &evaluator,
                &self.tests(),
                Policy { retries: 0, ..self.options.browser.policy },
            )
            .await;
        }
        Ok(())
    }

    fn store(&mut self) -> Result<Exit> {
        let (results, exit) = self
            .run
            .take()
            .expect("results are stored once")
            .finish(self.options.browser.fail_on_flaky);
        if results
            .results
            .values()
            .flat_map(|test| &test.checkpoints)
            .any(|checkpoint| checkpoint.is_open())
        {
            console::say(
                "Look at the report. If the differences are meant: nvst approve visual-tests",
            );
        }
        exit
    }
}
