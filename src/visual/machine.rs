//! `nvst execute visual-tests`: a state machine in which every path leads through clean-up.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::approvals::{self, Approvals};
use super::capture::{Camera, Capture, Shots};
use super::evaluate::Evaluator;
use super::trees::{self, Trees};
use super::work::Work;
use super::{LONG, judge};
use crate::agent::{self, Agent, prompt};
use crate::browser::site::Site;
use crate::check::{self, Shell};
use crate::engine::{self, Policy, Run, signals};
use crate::error::{Error, Exit, Result};
use crate::files;
use crate::model::{Kind, Results, RunId, Test, TestIndex};
use crate::process::{self, Worker};
use crate::project::Project;
use crate::project::guard::Guard;
use crate::project::snapshot::{self, Scope};
use crate::project::store::{RunFolder, Store};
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
    guard: Guard,
    approvals: Approvals,
    folder: RunFolder,
    run: Option<Run>,
    shots: [HashMap<TestIndex, Shots>; 2],
    base_error: Option<Error>,
}

pub async fn execute(project: &Project, options: &Options) -> Result<Exit> {
    let trees = Trees::find(project, &options.base_branch).await?;
    let (store, outputs) = (Store::of(project), options.browser.outputs(project));
    let _lock = store.lock("visual", "the visual tests")?;
    trees::clean_up(project, false).await?;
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
    let guard = Guard::new(&project.root, camera);
    let work = if is_skipped {
        Work::default()
    } else {
        Work::plan(project, options, &changed, &guard).await?
    };
    if work.selected.is_empty() && options.browser.selection.shard.is_none() {
        console::say("No changes detected, skipping tests");
    }

    let folder = store.open_run(RunId::new())?;
    let mut results = Results {
        agent: options.agent.as_ref().map_or(agent::NONE, |agent| &agent.name).into(),
        shard: options.browser.selection.shard,
        commits: Some(trees.commits.clone()),
        browser: if let Some(Camera::Browser(_, settings)) = &work.camera {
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
    work.calls.iter().for_each(|call| results.charge(call));
    let all: Vec<_> = work.all.iter().collect();
    results.enrol(&all, &work.selected.iter().collect::<Vec<_>>());
    let run = Some(run::open(&folder, &outputs, results, &all, Vec::new())?);
    let (shots, base_error) = Default::default();
    let mut machine =
        Machine { project, options, trees, work, guard, approvals, folder, run, shots, base_error };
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
            State::Setup => signals::or_interrupted(self.trees.add_worktree(self.project))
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
                Ok(match (exit, trees::clean_up(self.project, self.options.keep_worktrees).await) {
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
        let Some(camera) = &self.work.camera else { return Ok(()) };
        let (name, commit) = (side.name(), self.trees.commits.pair()[side as usize]);
        console::say(format_args!("Capturing the {name} tree at {commit:.10}"));
        process::settle().await;
        let site = signals::or_interrupted(self.serve(side, dir)).await?;
        let capture = Capture {
            project: self.project,
            camera,
            site: &site,
            folder: self.pictures().join(name),
            shots: Default::default(),
        };
        // The engine schedules and retries the captures, but only a whole test is reported.
        let blank =
            Results::new(Kind::VisualTests, self.folder.id.clone(), String::new(), String::new());
        let quiet = Run::start(blank, Vec::new())?;
        let policy = Policy { fail_fast: false, ..self.options.browser.policy };
        engine::dispatch(&quiet, &capture, &self.tests(), policy).await;
        self.shots[side as usize] = capture.shots.take();
        quiet.finish(false).1.map(drop)
    }

    async fn serve(&self, side: Side, dir: &Path) -> Result<Site> {
        let shell = Shell::find(&self.project.root);
        if let Some(setup) =
            self.project.config.visual.setup.as_ref().filter(|_| side == Side::Base)
        {
            let ran = check::run(&mut Worker::default(), shell.spec(setup, dir, false), &[], LONG)
                .await?;
            if !ran.finished.succeeded() {
                let output = text::indent(&ran.output.end(20), "  | ");
                return Err(Error::blocked(format!("`{setup}` {}\n{output}", ran.finished.ending))
                    .hint("Mend `setup` under [visual]."));
            }
        }
        Site::serve(
            shell.spec(&self.options.serve, dir, false),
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
            agent: self.options.agent.as_ref().map(|agent| (agent, skill)),
            guard: &self.guard,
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
        let (results, exit) = self.run.take().expect("results are stored once").finish(false);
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
