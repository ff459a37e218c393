//! Decides one attempt from what happened in it. An agent can veto a pass, but not grant one.

use crate::agent::{Answer, Claim};
use crate::model::{Evidence, Reason};
use crate::project::{Change, snapshot};
use crate::text::Timeout;

pub type Failure = (Reason, String);

/// How the agent's step ended.
#[derive(Clone, Debug, Default)]
pub enum AgentStep {
    #[default]
    NotCalled,
    TimedOut(Timeout),
    Broke(String),
    /// Its answer is not valid JSON, for this reason.
    Invalid(String),
    Answered(Option<Answer>),
}

impl AgentStep {
    pub fn answer(&self) -> Option<&Answer> {
        if let Self::Answered(answer) = self { answer.as_ref() } else { None }
    }

    pub fn claim(&self) -> Option<Claim> {
        self.answer().map(|answer| answer.claim)
    }
}

#[derive(Clone, Debug, Default)]
pub enum CheckStep {
    #[default]
    NotRun,
    Refused(Failure),
    Failed(Failure),
    /// nvst ran it, it exited 0 in time, and no runner said that it ran no test.
    Passed,
}

#[derive(Clone, Debug, Default)]
pub struct Facts {
    pub changes: Vec<Change>,
    pub check: CheckStep,
    pub agent: AgentStep,
    /// Why the proof of a passing check is not good enough.
    pub not_proven: Option<Failure>,
}

/// What the pass rests on, or the first reason for failure that applies.
pub fn decide(facts: &Facts, trust_agent: bool) -> Result<Evidence, Failure> {
    let fail = |reason, message: &str| Err((reason, message.to_owned()));
    if !facts.changes.is_empty() {
        let files = snapshot::describe(&facts.changes);
        return fail(Reason::ModifiedFiles, &format!("the project changed: {files}"));
    }
    let passed = |evidence| facts.not_proven.clone().map_or(Ok(evidence), Err);
    match (&facts.check, &facts.agent, facts.agent.claim()) {
        (CheckStep::Failed(failure), ..) => Err(failure.clone()),
        (_, AgentStep::TimedOut(limit), _) => fail(
            Reason::AgentTimeout,
            &format!("the agent ran past its {limit}; --agent-timeout gives it longer"),
        ),
        (_, AgentStep::Broke(said), _) => {
            fail(Reason::AgentError, &format!("the agent broke: {said}"))
        }
        (.., Some(Claim::Failed)) => fail(Reason::AgentRejected, "the agent answered `failed`"),
        (CheckStep::Passed, ..) => passed(Evidence::Check),
        (.., Some(Claim::Blocked)) => fail(Reason::Blocked, "the agent could not check it"),
        (CheckStep::Refused((reason, why)), ..) => {
            fail(*reason, &format!("the agent's command was refused: {why}"))
        }
        (CheckStep::NotRun, _, Some(Claim::Passed)) if trust_agent => passed(Evidence::Agent),
        (CheckStep::NotRun, _, Some(Claim::Passed)) => fail(
            Reason::NoCheck,
            "the agent claims a pass but gave no command; --trust-agent would take its word",
        ),
        (CheckStep::NotRun, AgentStep::NotCalled, None) => fail(
            Reason::NoCheck,
            "the test is prose, and there is no agent to find a check for it; name one with --agent",
        ),
        (CheckStep::NotRun, AgentStep::Invalid(why), _) => {
            fail(Reason::NoCheck, &format!("the agent's answer is not valid JSON: {why}"))
        }
        (CheckStep::NotRun, _, None) => {
            fail(Reason::NoCheck, "the agent gave no answer; that is a JSON object with a `status`")
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::agent::answer;
    use crate::testing::seeded;

    fn any_facts() -> impl Strategy<Value = Facts> {
        let check = prop_oneof![
            Just(CheckStep::NotRun),
            Just(CheckStep::Refused((Reason::VacuousCheck, String::new()))),
            Just(CheckStep::Failed((Reason::CheckFailed, String::new()))),
            Just(CheckStep::Passed),
        ];
        let message = r#"(\PC{0,5}\{"status": "(passed|failed|blocked|ok)"(, "command": "[a-z]{0,3}")?\}?){0,3}"#;
        let agent = prop_oneof![
            1 => Just(AgentStep::NotCalled),
            1 => Just(AgentStep::TimedOut(Timeout::seconds(1))),
            1 => Just(AgentStep::Broke(String::new())),
            6 => message.prop_map(|message| AgentStep::Answered(answer::read(&message, ""))),
        ];
        let changes = prop::collection::vec(Just(Change::HeadMoved), 0..2);
        (changes, check, agent).prop_map(|(changes, check, agent)| Facts {
            changes,
            check,
            agent,
            not_proven: None,
        })
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_pass_needs_a_check_that_exited_0_and_no_objection(facts in any_facts()) {
            let sound = matches!(facts.check, CheckStep::Passed)
                && facts.changes.is_empty()
                && matches!(facts.agent, AgentStep::NotCalled | AgentStep::Answered(_))
                && facts.agent.claim() != Some(Claim::Failed);
            prop_assert_eq!(decide(&facts, false).is_ok(), sound);
        }

        #[test]
        fn trust_adds_only_labelled_passes_that_have_no_command(facts in any_facts()) {
            if decide(&facts, true) != decide(&facts, false) {
                prop_assert_eq!(decide(&facts, true), Ok(Evidence::Agent));
                prop_assert!(matches!(facts.check, CheckStep::NotRun));
            }
        }
    }
}
