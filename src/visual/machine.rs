//! `nvst execute visual-tests`: a state machine in which every path leads through clean-up.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::approvals::{self, Approvals};
use super::capture::{Camera, Capture, Shots};
use super::evaluate::Evaluator;
use super::trees::{self, Trees};
use super::{LONG, judge, specs};
use crate::agent::{self, Agent, prompt};
use crate::browser::site::Site;
use crate::browser::{self, Settings};
use crate::check::{self, Shell};
use crate::engine::{self, Kind, Policy, Results, Run, RunId, Test, TestId, TestIndex, signals};
use crate::error::{Error, Exit, Result};
use crate::process::{self, Worker};
use crate::project::guard::Guard;
use crate::project::snapshot::{self, Scope};
use crate::project::store::{RunFolder, Store};
use crate::project::{self, Project};
use crate::{console, text};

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

/// What is to be photographed.
#[derive(Default)]
struct Work {
    camera: Option<Camera>,
    all: Vec<Test>,
    selected: Vec<Test>,
    intents: HashMap<TestIndex, String>,
    hash: String,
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
    let specs = project::resolve(&project.root.join(&project.config.visual.specs));
    let mut inputs = ["json", "md"]
        .map(|kind| project::read::files_in(&specs, kind).unwrap_or_default())
        .concat();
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
        plan_work(project, options, &changed, &guard).await?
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
    let all: Vec<_> = work.all.iter().collect();
    results.enrol(&all, &work.selected.iter().collect::<Vec<_>>());
    let run = Some(Run::start(results, outputs.listeners(&folder, &all, Vec::new())?)?);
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

/// All specs, unless nothing but specs has changed.
async fn plan_work(
    project: &Project,
    options: &Options,
    changed: &[&PathBuf],
    guard: &Guard,
) -> Result<Work> {
    let config = &project.config.visual;
    let folder = project::resolve(&project.root.join(&config.specs));
    options.agent.as_ref().map(Agent::locate).transpose()?;
    if let Some(command) = &config.capture {
        let (index, id, description) =
            (TestIndex(1), TestId("capture".into()), Some(text::safe(command)));
        let test = Test {
            index,
            id,
            description,
            suite: Some("capture".into()),
            requirements: Vec::new(),
            serial: false,
            identity: None,
        };
        let selected = options.browser.select(&[&test], |_| &[])?.into_iter().cloned().collect();
        let intent = specs::markdown(&folder)?
            .into_iter()
            .map(|(_, text)| text)
            .collect::<Vec<_>>()
            .join("\n\n");
        let camera = Some(Camera::Command(command.clone()));
        return Ok(Work {
            camera,
            all: vec![test],
            selected,
            intents: [(index, intent)].into(),
            hash: text::hash(command),
        });
    }
    let settings = Settings {
        masks: config.masks.clone(),
        ..options.browser.browser.settings(&project.root)?
    };
    let specs = specs::load(project, &folder, options.agent.as_ref(), guard).await?;
    let case = |test: &Test| &specs.suites.cases[test.index.0 - 1];
    let is_spec = |path: &&PathBuf| {
        path.parent() == Some(&folder)
            && path.extension().is_some_and(|end| end == "md" || end == "json")
    };
    let is_full = options.force || !changed.iter().all(is_spec);
    let in_scope = |test: &&Test| {
        is_full || specs.sources[&test.index].files.iter().any(|file| changed.contains(&file))
    };
    let selected = options.browser.select(&specs.suites.tests(), |test| &case(test).tags)?;
    if !selected.is_empty()
        && selected.iter().all(|test| case(test).skip)
        && options.browser.selection.shard.is_none()
    {
        return Err(Error::invalid("every selected test is marked `skip`").coded("NO_TESTS_FOUND"));
    }
    let selected: Vec<_> =
        selected.into_iter().filter(in_scope).filter(|test| !case(test).skip).collect();
    browser::load::require_addresses(
        &selected.iter().map(|test| case(test)).collect::<Vec<_>>(),
        true,
    )?;
    Ok(Work {
        all: specs.suites.tests().into_iter().cloned().collect(),
        selected: selected.into_iter().cloned().collect(),
        intents: specs.sources.into_iter().map(|(index, source)| (index, source.intent)).collect(),
        hash: specs.suites.hash.clone(),
        camera: Some(Camera::Browser(specs.suites, settings)),
    })
}

impl Machine<'_> {
    async fn advance(&mut self, state: State) -> State {
        let next = match state {
            State::Setup if self.work.selected.is_empty() => Ok(State::StoreResults),
            State::Setup => signals::or_interrupted(self.trees.add_worktree(self.project))
                .await
                .map(State::ExecuteBase),
            State::ExecuteBase(dir) => match self.capture(0, &dir).await {
                Err(error) if error.exit == Exit::Blocked => {
                    console::warn(format!("the base has no pictures: {error}"));
                    self.base_error = Some(error);
                    Ok(State::ExecuteCurrent)
                }
                other => other.map(|()| State::ExecuteCurrent),
            },
            State::ExecuteCurrent => {
                self.capture(1, &self.project.root).await.map(|()| State::CompareAndEvaluate)
            }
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

    /// Serves one tree and photographs it: 0 is the base, 1 the current one.
    async fn capture(&mut self, side: usize, dir: &Path) -> Result<()> {
        let (Some(camera), name) = (&self.work.camera, ["base", "current"][side]) else {
            return Ok(());
        };
        let commit = [&self.trees.commits.base, &self.trees.commits.current][side];
        console::say(format_args!("Capturing the {name} tree at {commit:.10}"));
        process::settle().await;
        let site = signals::or_interrupted(self.serve(side == 0, dir)).await?;
        let capture = Capture {
            project: self.project,
            camera,
            site: &site,
            folder: self.pictures().join(name),
            shots: Default::default(),
        };
        // The engine schedules and retries the captures, but only a whole test's outcome is reported.
        let quiet = Run::start(
            Results::new(Kind::VisualTests, self.folder.id.clone(), String::new(), String::new()),
            Vec::new(),
        )?;
        engine::dispatch(
            &quiet,
            &capture,
            &self.tests(),
            Policy { fail_fast: false, ..self.options.browser.policy },
        )
        .await;
        self.shots[side] = capture.shots.take();
        quiet.finish(false).1.map(drop)
    }

    async fn serve(&self, is_base: bool, dir: &Path) -> Result<Site> {
        let shell = Shell::find(&self.project.root);
        if let Some(setup) = self.project.config.visual.setup.as_ref().filter(|_| is_base) {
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
