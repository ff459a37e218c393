//! `--dry-run`: says how each test would run.

use super::batch::Batches;
use super::checks::Checks;
use super::{Options, Plan, Proving};
use crate::model::{CheckSource, Test};
use crate::{console, text};

pub fn list(plan: &Plan, tests: &[&Test], checks: &Checks<'_>, options: &Options) {
    let (batches, mut calls) =
        (Batches::new(plan, tests, checks, options.batch, Default::default()), 0);
    for case in tests.iter().map(|test| plan.case(test)) {
        let asks = options.agent.is_some() && checks.needs_agent(case);
        calls += usize::from(asks && !batches.follows(case.test.index));
        let (how, what) = match checks.known(case) {
            Some((command, CheckSource::Plan)) => ("command", command),
            Some((command, _)) => ("saved check", command),
            None => {
                let how = if asks {
                    "the agent finds a check"
                } else {
                    "would fail: prose, with no agent"
                };
                (how, case.test.description.clone().unwrap_or_default())
            }
        };
        let proves = options.terms.proving >= Proving::Everything && checks.known(case).is_some();
        let needs_mutations = options.terms.proving == Proving::WithNewMutations
            || (proves && checks.grounds(case.test.index).mutations.is_empty());
        calls += usize::from(options.agent.is_some() && needs_mutations);
        let proof = if proves { ", then a proof" } else { "" };
        let review = if asks && checks.known(case).is_some() { ", then a review" } else { "" };
        let what = text::one_line(&text::safe(&what), 200);
        console::say(format_args!("{}  [{how}{review}{proof}]  {what}", case.test.id));
    }
    console::say(format_args!(
        "\nWould run {} of {}, with {} before any retry. Nothing was run or written.",
        tests.len(),
        text::count(plan.cases.len(), "test"),
        text::count(calls, "agent call"),
    ));
    if let Some(Err(error)) =
        options.agent.as_ref().filter(|_| calls > 0).map(|agent| agent.locate())
    {
        console::warn(error);
    }
}
