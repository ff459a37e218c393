//! `nvst verify`: works out which checks a change needs, says why, and runs them.

mod activity;
mod audit;
mod changes;
mod choices;
mod classes;
mod commands;
mod contract;
mod debt;
mod e2e;
mod findings;
mod fix;
mod flow;
mod helper;
mod hook;
mod profile;
mod quality;
mod queue;
mod resolve;
mod routes;
mod rules;
mod schedule;
mod shared_file;
mod show;
mod skips;
mod step;
mod watch;
mod work;

use std::path::{Path, PathBuf};

pub use activity::Activity;
pub use e2e::{BrowserScope, DeviceScope};
pub use hook::hook;

use crate::agent::Agent;
use crate::config::Target;
use crate::error::{Exit, Result};
use crate::project::Project;
use crate::text::Timeout;
use changes::ChangeSet;
use profile::Profile;
use resolve::Plan;
use rules::Rules;

pub struct Options {
    pub agent: Option<Agent>,
    pub base: Option<String>,
    pub files: Vec<PathBuf>,
    pub rules: Option<PathBuf>,
    pub dry_run: bool,
    pub json: bool,
    pub full: bool,
    pub skip: Vec<Activity>,
    pub fix: bool,
    pub write_tests: bool,
    pub complete: bool,
    pub browsers: Option<BrowserScope>,
    pub devices: Option<DeviceScope>,
    pub audit: bool,
    pub recheck: bool,
    /// A coding agent is the caller: no menu, and no log lines.
    pub hook: bool,
    /// For each step.
    pub timeout: Timeout,
    pub reports: Vec<Target>,
}

/// Every input, read and found valid.
pub struct Context<'a> {
    project: &'a Project,
    options: &'a Options,
    profile: Profile,
    rules: Rules,
    debt: debt::Debt,
    state: shared_file::SharedFile,
}

impl Context<'_> {
    fn root(&self) -> &Path {
        &self.project.root
    }

    fn plan(&self, changes: &ChangeSet) -> Plan {
        let mut plan =
            resolve::resolve(&changes.files, &self.rules, &self.debt.live, self.profile.has_ui);
        plan.widen(&self.profile.always_include, self.options.full.then_some(&self.rules));
        plan
    }
}

/// How a run ends.
enum Next {
    Exit(Exit),
    /// The user has had end-to-end tests written, and wants them run.
    RunQueue,
    /// The quality checks have failed. The user wants a run with the fixer, or one without them.
    Fix,
    SkipQuality,
}

pub async fn verify(project: &Project, options: &mut Options) -> Result<Exit> {
    loop {
        match once(project, options).await? {
            Next::Exit(exit) => return Ok(exit),
            Next::RunQueue => (options.complete, options.write_tests) = (true, false),
            Next::Fix => options.fix = true,
            Next::SkipQuality => options.skip.push(Activity::Quality),
        }
    }
}

async fn once(project: &Project, options: &Options) -> Result<Next> {
    let root = &project.root;
    let context = Context {
        project,
        options,
        profile: Profile::load(root)?,
        rules: Rules::load(root, options.rules.as_deref())?,
        debt: debt::Debt::load(root)?,
        state: shared_file::SharedFile::state(root)?,
    };
    let changes = changes::find(&context).await?;
    let mut plan = context.plan(&changes);
    skips::check(&context, &plan)?;
    if options.dry_run {
        skips::apply(&context, &mut plan);
        show::plan(&context, &changes, &plan);
        return Ok(Next::Exit(Exit::Passed));
    }
    flow::run(&context, changes, plan).await
}

/// The nearest folder upward that looks like a project, for one that has no `.agents` files.
pub fn find_root(here: &Path) -> &Path {
    let marks =
        ["package.json", "Cargo.toml", "go.mod", "pyproject.toml", "docs/project.json", ".git"];
    let in_repository = here.ancestors().any(|folder| folder.join(".git").exists());
    let is_root =
        |folder: &&Path| in_repository && marks.iter().any(|mark| folder.join(mark).exists());
    let has_own =
        ["state.json", "nvst.toml"].iter().any(|name| here.join(".agents").join(name).exists());
    here.ancestors().find(is_root).filter(|_| !has_own).unwrap_or(here)
}
