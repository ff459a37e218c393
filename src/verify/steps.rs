//! From a plan, a contract and the flags to the steps that are run, in order.

use std::collections::BTreeSet;
use std::fmt::{self, Display};

use serde::Serialize;

use super::contract::{Contract, Kind};
use super::helper::Helper;
use super::queue::Queue;
use super::resolve::Plan;
use super::rules::Timing;
use super::{Context, audit, commands, quality};
use crate::error::{Error, Result};
use crate::{console, text};

pub const TYPECHECK: &str = "typecheck";
pub const LINT: &str = "lint";
pub const UNIT: &str = "unit-test";
/// All critics.
pub const CRITIC: &str = "critic";
pub const E2E: &str = "e2e";
pub const QUALITY: &str = "quality-critic";
pub const AUDIT: &str = "audit";

pub fn canonical(name: &str) -> &str {
    match name.trim() {
        "e2e-playwright" => E2E,
        "unit" => UNIT,
        "visual-audit" => AUDIT,
        name => name,
    }
}

/// The steps of one stage run together; the stages run in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Typecheck,
    Lint,
    Unit,
    Critics,
    E2e,
    /// Quality critics, which only report.
    Advice,
    Quality,
    Audit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Passed,
    Failed,
    NotRun,
    NotReached,
    Skipped,
    Deferred,
}

crate::engine::display_as_json!(Standing);

#[derive(Clone)]
pub enum Work {
    Command(String),
    Critic(Helper),
    /// The quality checks in nvst's own browser.
    Measure,
    Audit(Helper),
    /// No audit is asked for, but the last one left a critical finding open.
    OpenFindings,
}

#[derive(Clone)]
pub struct Step {
    pub name: String,
    pub stage: Stage,
    /// Or why it cannot run.
    pub work: Result<Work, String>,
    /// That it cannot run blocks the whole.
    pub is_required: bool,
    /// The contract's criteria that it answers.
    pub criteria: Vec<usize>,
    pub standing: Standing,
    pub failure: Option<String>,
    pub fixes: u32,
}

impl Step {
    /// Why it has not passed.
    pub fn cause(&self) -> String {
        match (self.standing, &self.work) {
            (Standing::Failed, _) => self.failure.clone().unwrap_or_default(),
            (Standing::NotRun, Err(why)) => format!("not run: {why}"),
            (Standing::Skipped, _) => "bypassed with --skip".into(),
            (standing, _) => standing.to_string().replace('_', " "),
        }
    }
}

/// The names given to `--skip`.
pub struct Skips(BTreeSet<String>);

impl Skips {
    pub fn check(context: &Context<'_>, plan: &Plan) -> Result<Self> {
        let named = context.rules.all().flat_map(|rule| rule.critics.iter().chain(&rule.quality));
        let named =
            named.chain(context.profile.activities.keys()).chain(&plan.critics).map(String::as_str);
        let known: BTreeSet<_> =
            named.chain([TYPECHECK, LINT, UNIT, CRITIC, E2E, QUALITY]).collect();
        let skips =
            Self(context.options.skip.iter().map(|name| canonical(name).to_owned()).collect());
        for name in &skips.0 {
            if !known.contains(&**name) {
                return Err(Error::usage(format!("--skip: there is no step called `{name}`"))
                    .hint(format!("Choose from {}.", Vec::from_iter(known).join(", "))));
            }
            if let Some(why) = refusal(context, plan, name) {
                return Err(Error::invalid(format!("--skip {name} is refused: {why}")));
            }
        }
        if skips.0.contains(E2E) && plan.e2e == Timing::Deferred {
            console::warn("the end-to-end tests of this change are skipped, and not queued");
        }
        Ok(skips)
    }

    fn cover(&self, name: &str, stage: Stage) -> bool {
        self.0.contains(name.split(':').next().unwrap_or(name))
            || (self.0.contains(CRITIC) && matches!(stage, Stage::Critics | Stage::Advice))
    }

    /// For showing the plan.
    pub fn apply(&self, plan: &mut Plan) {
        plan.critics.retain(|name| !self.cover(name, Stage::Critics));
        plan.quality.retain(|name| !self.cover(name, Stage::Advice));
        plan.run_unit &= !self.0.contains(UNIT);
        plan.unit.retain(|_| plan.run_unit);
        if self.0.contains(E2E) && plan.e2e == Timing::Deferred {
            plan.e2e = Timing::Skip;
        }
    }
}

/// Why a step may not be bypassed, if it may not.
pub fn refusal(context: &Context<'_>, plan: &Plan, name: &str) -> Option<&'static str> {
    let is_critic = |name: &str| plan.critics.contains(name) || plan.quality.contains(name);
    let protects = |kept: &String| {
        kept == name
            || (name == CRITIC && is_critic(kept))
            || (kept == CRITIC && is_critic(name))
            || (name == UNIT && plan.unit.contains(kept))
    };
    match name {
        TYPECHECK | AUDIT => Some("it can never be skipped"),
        E2E if plan.e2e == Timing::Immediate || context.options.complete => {
            Some("this change needs its end-to-end tests now")
        }
        _ => {
            context.profile.never_skip.iter().any(protects).then_some("it is in testing.neverSkip")
        }
    }
}

struct Builder<'a> {
    context: &'a Context<'a>,
    steps: Vec<Step>,
}

impl Builder<'_> {
    /// The step for an activity, added if it is new.
    fn step(&mut self, activity: &str, filter: Option<&str>, stage: Option<Stage>) -> &mut Step {
        let context = self.context;
        let name = filter.map_or(activity.into(), |filter| format!("{activity}:{filter}"));
        let command = |found: Option<String>, key: &str| {
            found.map(Work::Command).ok_or_else(|| {
                format!("no command was found; set commands.{key} in docs/project.json")
            })
        };
        let at = self.steps.iter().position(|step| step.name == name).unwrap_or_else(|| {
            let (usual, work) = match activity {
                TYPECHECK => (Stage::Typecheck, command(commands::typecheck(context), "typecheck")),
                LINT => (Stage::Lint, command(commands::lint(context), "lint")),
                UNIT => (Stage::Unit, command(commands::unit(context, filter), "test")),
                E2E => (
                    Stage::E2e,
                    command(
                        commands::e2e(context)
                            .map(|found| commands::with_arguments(&found, filter)),
                        "testE2E",
                    ),
                ),
                QUALITY => (Stage::Quality, quality::work(context)),
                AUDIT => (Stage::Audit, audit::work(context)),
                _ => (Stage::Critics, Helper::find(context, activity).map(Work::Critic)),
            };
            let demanded = [&context.profile.always_include, &context.profile.never_skip]
                .iter()
                .any(|names| names.iter().any(|each| each == activity));
            let is_required = demanded || matches!(activity, UNIT | E2E | AUDIT);
            let stage = stage.unwrap_or(usual);
            self.steps.push(Step {
                name,
                stage,
                work,
                is_required,
                criteria: Vec::new(),
                standing: Standing::NotReached,
                failure: None,
                fixes: 0,
            });
            self.steps.len() - 1
        });
        &mut self.steps[at]
    }

    fn planned(&mut self, plan: &Plan) {
        let context = self.context;
        let is_queued = |queue: Queue| {
            context.options.complete && queue.size(&context.state.document.value) > 0
        };
        let wants = |name: &str| context.profile.always_include.iter().any(|each| each == name);
        if plan.run_unit || is_queued(Queue::Unit) {
            self.step(UNIT, None, None);
        }
        for name in &plan.critics {
            self.step(name, None, None);
        }
        for name in &plan.quality {
            self.step(name, None, Some(Stage::Advice));
        }
        let is_due = plan.e2e == Timing::Immediate
            || is_queued(Queue::E2e)
            || (context.options.complete && plan.e2e == Timing::Deferred);
        if is_due || plan.e2e == Timing::Deferred {
            for name in
                [Some(E2E), (context.profile.quality_checks || wants(QUALITY)).then_some(QUALITY)]
                    .into_iter()
                    .flatten()
            {
                self.step(name, None, None).standing =
                    if is_due { Standing::NotReached } else { Standing::Deferred };
            }
        }
    }

    fn contracted(&mut self, contract: &Contract, plan: &Plan) {
        for (at, criterion) in contract.criteria.iter().enumerate() {
            let (activity, filter) = (
                canonical(&criterion.activity),
                criterion.pattern.as_deref().filter(|filter| !filter.is_empty()),
            );
            let names: Vec<&str> = match (activity, filter) {
                (CRITIC, Some(name)) => vec![name],
                (CRITIC, None) if !plan.critics.is_empty() => {
                    plan.critics.iter().map(String::as_str).collect()
                }
                _ => vec![activity],
            };
            let is_due = self.context.options.complete
                || plan.e2e == Timing::Immediate
                || criterion.timing != Some(Timing::Deferred);
            for name in names {
                let step = self.step(name, filter.filter(|_| matches!(name, UNIT | E2E)), None);
                let was_due = step.standing == Standing::NotReached && !step.criteria.is_empty();
                step.standing = if name != E2E || is_due || was_due {
                    Standing::NotReached
                } else {
                    Standing::Deferred
                };
                step.stage = if step.stage == Stage::Advice { Stage::Critics } else { step.stage };
                step.is_required |= contract.kind == Kind::Verifiable;
                step.criteria.push(at);
            }
        }
    }
}

pub fn build(
    context: &Context<'_>,
    plan: &Plan,
    contract: Option<&Contract>,
    skips: &Skips,
) -> Vec<Step> {
    let (mut builder, kind) = (
        Builder { context, steps: Vec::new() },
        contract.map_or(Kind::Verifiable, |contract| contract.kind),
    );
    if kind == Kind::Verifiable {
        builder.step(TYPECHECK, None, None);
        builder.step(LINT, None, None);
        builder.planned(plan);
    }
    contract.into_iter().for_each(|contract| builder.contracted(contract, plan));
    if audit::is_wanted(context) || audit::has_open_critical(context) {
        builder.step(AUDIT, None, None);
    }
    let mut steps = builder.steps;
    steps.sort_by_key(|step| step.stage);
    for step in &mut steps {
        // A fix can make the plan grow into something that may no longer be skipped.
        if skips.cover(&step.name, step.stage)
            && refusal(context, plan, step.name.split(':').next().unwrap_or_default()).is_none()
        {
            step.standing = Standing::Skipped;
        } else if step.work.is_err() && step.standing == Standing::NotReached {
            step.standing = Standing::NotRun;
        }
        step.name = text::safe(&step.name).replace('\n', "\\n");
    }
    steps
}
