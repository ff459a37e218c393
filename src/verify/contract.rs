//! A verification contract: what the task's author said must be checked, and the record of it.

use serde::Deserialize;
use serde_json::{Value, json};

use super::Context;
use super::changes::ChangeSet;
use super::resolve::Plan;
use super::rules::Timing;
use super::shared_file::{merge, object};
use super::steps::{self, CRITIC, E2E, LINT, Standing, Step, TYPECHECK, UNIT};
use crate::console;
use crate::error::Result;
use crate::text::Timestamp;

const CONTRACT: &str = "/verificationContract";

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Verifiable,
    Advisory,
    Skip,
}

#[derive(Deserialize)]
pub struct Contract {
    #[serde(rename = "type")]
    pub kind: Kind,
    #[serde(skip)]
    pub criteria: Vec<Criterion>,
}

#[derive(Deserialize)]
pub struct Criterion {
    pub activity: String,
    pub pattern: Option<String>,
    pub timing: Option<Timing>,
}

impl Contract {
    /// The contract that holds for this change, if there is one.
    pub fn load(context: &Context<'_>, changes: &ChangeSet, plan: &Plan) -> Result<Option<Self>> {
        let (state, document) = (&context.state, &context.state.document);
        let Some(mut contract) = Option::<Self>::deserialize(state.at(CONTRACT))
            .map_err(|why| document.error_at(CONTRACT, why))?
        else {
            return Ok(None);
        };
        let time = |pointer: &str| state.at(pointer).as_str()?.parse::<jiff::Timestamp>().ok();
        let is_before = |earlier, later| {
            time(earlier).zip(time(later)).is_some_and(|(earlier, later)| earlier < later)
        };
        let made = "/verificationContract/generatedAt";
        // Criteria that passed in a run that failed must hold for the mended code too.
        let has_passed = state.at("/verificationResults/overall") == "pass"
            && state.at("/verificationResults/verified") != false
            && !is_before("/verificationResults/completedAt", made);
        let protected = |name: &String| match &**name {
            LINT => contract.kind == Kind::Advisory,
            UNIT => plan.run_unit,
            E2E => plan.e2e == Timing::Deferred,
            CRITIC => !plan.critics.is_empty(),
            _ => {
                plan.critics.contains(name)
                    || plan.unit.contains(name)
                    || plan.quality.contains(name)
            }
        };
        let is_asked_for = context.options.complete
            || context.options.full
            || !context.profile.always_include.is_empty();
        let objection = if is_before(made, "/currentTask/startedAt") {
            "is older than the current task"
        } else if has_passed
            && *state.at("/verificationResults/fingerprint") != changes.fingerprint(context.root())
        {
            "has already passed for another change"
        } else if contract.kind != Kind::Verifiable
            && (plan.e2e == Timing::Immediate
                || is_asked_for
                || context.profile.never_skip.iter().any(protected))
        {
            "would drop a check that cannot be bypassed"
        } else {
            contract.criteria = read_criteria(context, contract.kind)?;
            return Ok(Some(contract));
        };
        console::warn(format!("the contract in {} {objection}, and is ignored", document.name));
        Ok(None)
    }

    /// Writes one result for each criterion, as far as the run has come. `verified` is known once
    /// it is over.
    pub fn record(
        &self,
        context: &Context<'_>,
        steps: &[Step],
        fingerprint: &str,
        verified: Option<bool>,
    ) -> Result<()> {
        if self.kind == Kind::Advisory {
            return record_advisory(context, fingerprint);
        }
        let (mut results, mut standings) = (Vec::new(), Vec::new());
        for (at, criterion) in self.criteria.iter().enumerate() {
            let own = || steps.iter().filter(|step| step.criteria.contains(&at));
            let worst = own()
                .find(|step| step.standing == Standing::Failed)
                .or_else(|| own().find(|step| step.standing != Standing::Passed));
            let standing = worst.map_or(Standing::Passed, |step| step.standing);
            let status = match standing {
                Standing::Passed => "pass",
                Standing::Failed => "fail",
                _ => "skipped",
            };
            let attempts = 1 + own().map(|step| step.fixes).max().unwrap_or(0);
            results.push(json!({"activity": criterion.activity, "status": status, "error": worst.map(Step::cause), "attempts": attempts}));
            // A `skip` contract does not demand a check that the project lacks.
            standings.extend(
                Some(standing).filter(|_| self.kind != Kind::Skip || standing != Standing::NotRun),
            );
        }
        let overall =
            match standings.iter().filter(|each| **each != Standing::Passed).collect::<Vec<_>>() {
                _ if verified.is_none() => "pending",
                open if open.is_empty() && (self.kind != Kind::Skip || verified == Some(true)) => {
                    "pass"
                }
                open if open.is_empty() => "fail",
                open if open.iter().all(|each| **each == Standing::Deferred) => "pending",
                _ => "fail",
            };
        context.state.update(|state| {
            let record = object(state, "verificationResults");
            (record["overall"], record["fingerprint"], record["criteria"]) =
                (overall.into(), fingerprint.into(), results.into());
            record["verified"] = (verified == Some(true)).into();
            record["completedAt"] = json!((overall != "pending").then(Timestamp::now));
        })
    }
}

fn read_criteria(context: &Context<'_>, kind: Kind) -> Result<Vec<Criterion>> {
    let listed = match kind {
        Kind::Verifiable => context.state.at("/verificationContract/criteria").clone(),
        Kind::Skip => json!([{"activity": TYPECHECK}, {"activity": LINT}]),
        Kind::Advisory => Value::Null,
    };
    let refuse = |at: String, why: String| {
        context.state.document.error_at(&format!("{CONTRACT}/criteria{at}"), why)
    };
    let criteria = Option::<Vec<Criterion>>::deserialize(listed)
        .map_err(|why| refuse(String::new(), why.to_string()))?
        .unwrap_or_default();
    let is_known = |name: &str| {
        [TYPECHECK, LINT, UNIT, E2E, CRITIC].contains(&steps::canonical(name))
            || (name != "fixer"
                && !name.ends_with("-tester")
                && context.profile.activities.contains_key(name))
    };
    match criteria.iter().position(|criterion| !is_known(&criterion.activity)) {
        Some(at) => Err(refuse(
            format!("/{at}/activity"),
            format!("`{}` is unknown", criteria[at].activity),
        )
        .hint("Give it a command under testing.activities in project.json.")),
        None => Ok(criteria),
    }
}

fn record_advisory(context: &Context<'_>, fingerprint: &str) -> Result<()> {
    let id = context
        .state
        .at("/activePrd/currentStory")
        .as_str()
        .map_or_else(|| format!("adhoc-{fingerprint:.8}"), str::to_owned);
    context.state.update(|state| {
        if !state["advisoryTasks"].as_array().is_some_and(|tasks| tasks.iter().any(|task| task["taskId"] == *id)) {
            let description = state["currentTask"]["description"].as_str().unwrap_or("A change with an advisory contract").to_owned();
            let output = "Unverified: no check was run. A person should review it.";
            merge(state, "advisoryTasks", [json!({"taskId": id, "description": description, "output": output, "completedAt": Timestamp::now()})]);
        }
    })
}
