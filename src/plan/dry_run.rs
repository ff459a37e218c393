//! `--dry-run`: says how each test would run.

use serde_json::{Value, json};

use super::batch::Batches;
use super::checks::Checks;
use super::{Inputs, Options, Plan, Proving};
use crate::model::{CheckSource, Kind, Test};
use crate::{console, text};

pub fn list(inputs: &Inputs, tests: &[&Test], checks: &Checks<'_>, options: &Options) {
    let (plan, mut lines, mut spec) = (&*inputs.plan, Vec::new(), None);
    // For specs, the calls that a run needs are counted even before an agent is chosen.
    let counts_calls = options.agent.is_some() || inputs.kind == Kind::Specs;
    let (batches, mut calls) =
        (Batches::new(plan, tests, checks, options.batch, Default::default()), 0);
    for case in tests.iter().map(|test| plan.case(test)) {
        let asks = counts_calls && checks.needs_agent(case);
        calls += usize::from(asks && !batches.follows(case.test.index));
        let (how, what) = match checks.known(case) {
            Some((command, CheckSource::Plan)) => ("command", command),
            Some((command, _)) => ("saved check", command),
            None => {
                let how = if options.agent.is_some() {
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
        let review = if options.agent.is_some() && asks && checks.known(case).is_some() {
            ", then a review"
        } else {
            ""
        };
        let what = text::one_line(&text::safe(&what), 200);
        if std::mem::replace(&mut spec, case.test.suite.as_ref()) != case.test.suite.as_ref() {
            lines.extend(spec.map(|spec| format!("\n{spec}")));
        }
        lines.push(format!("{}  [{how}{review}{proof}]  {what}", case.test.id));
    }
    if options.json {
        let tests = Vec::from_iter(tests.iter().map(|test| as_json(plan, test)));
        console::print(json!({"tests": tests, "agentCalls": calls}));
    } else {
        console::say(lines.join("\n"));
    }
    let if_named =
        if options.agent.is_none() && calls > 0 { ", if you named an --agent" } else { "" };
    console::say(format_args!(
        "\nWould run {} of {}, with {} before any retry{if_named}. Nothing was run or written.",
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

fn as_json(plan: &Plan, test: &Test) -> Value {
    let case = plan.case(test);
    let title = case.story.as_deref().filter(|title| !title.is_empty()).map(text::safe);
    json!({
        "spec": test.suite,
        "format": plan.source(case).format,
        "id": test.id,
        "group": title.or_else(|| test.requirements.first().cloned()),
        "description": text::safe(case.wording()),
        "line": test.place.as_ref().map(|place| place.line),
    })
}
