//! Stderr, for people: a line for each attempt, why a failure failed, and a summary.

use std::path::PathBuf;

use super::stories::{self, Standing};
use super::{proofs, words};
use crate::console::{self, BAD, FAINT, GOOD, NOTE, paint};
use crate::engine::{Event, Listener};
use crate::error::Result;
use crate::model::{
    Attempt, Coverage, Evidence, Kind, NotRunReason, Place, ProofStatus, Results, TestId,
    TestResult,
};
use crate::text;

const SHOWN_LINES: usize = 15;
const SHOWN_STORIES: usize = 60;
const MARGIN: &str = "      ";

pub struct Terminal {
    pub report: PathBuf,
}

impl Listener for Terminal {
    fn observe(&mut self, event: &Event<'_>, results: &Results) -> Result<()> {
        match event {
            // `verify` has just shown its plan.
            Event::RunStarted if results.kind == Kind::Verify => {}
            Event::RunStarted => console::say(opening(results)),
            Event::Notice { test, text } => {
                let notice = text::indent(&text::safe(&format!("{}: {text}", test.id)), MARGIN);
                console::say(paint(FAINT, notice));
            }
            Event::AttemptFinished { test, attempt, settled } => {
                let place = test.place.as_ref().filter(|_| results.kind == Kind::Specs);
                console::say(attempt_lines(
                    &test.id,
                    test.description.as_deref(),
                    place,
                    attempt,
                    *settled,
                ));
            }
            Event::RunFinished => {
                console::say(summary(results));
                if self.report.exists() {
                    console::say(format_args!("Report: {}", text::path(&self.report)));
                }
            }
            Event::AttemptStarted { .. } | Event::Step { .. } | Event::Charged | Event::Tick => {}
        }
        Ok(())
    }
}

fn opening(results: &Results) -> String {
    let left = results.not_run.values().filter(|test| test.reason == NotRunReason::Pending);
    let tests = match (left.count(), text::count(results.summary.total, "test")) {
        _ if results.results.len() > results.summary.skipped => {
            format!("the rest of run {}", results.run_id)
        }
        (selected, all) if selected < results.summary.total => format!("{selected} of {all}"),
        (_, all) => all,
    };
    text::safe(&format!("Running {tests} of {} with {}", results.plan, words::runner(results)))
}

fn attempt_lines(
    id: &TestId,
    description: Option<&str>,
    place: Option<&Place>,
    attempt: &Attempt,
    settled: bool,
) -> String {
    let label = match (attempt.status.is_pass(), settled) {
        (true, _) => paint(GOOD, "PASS "),
        (false, true) => paint(BAD, "FAIL "),
        (false, false) => paint(NOTE, "RETRY"),
    };
    let title = text::one_line(description.or(attempt.command.as_deref()).unwrap_or_default(), 90);
    let took = paint(FAINT, format_args!("{:>6}", attempt.duration_ms));
    let mut lines = format!("{label} {took}  {id}  {title}");
    if attempt.attempt > 1 {
        lines += &paint(NOTE, format_args!(" (attempt {})", attempt.attempt));
    }
    if attempt.evidence == Some(Evidence::Agent) {
        lines += &paint(NOTE, " (on the agent's word)");
    }
    if let Some(proof) = attempt.proof.as_ref().filter(|_| attempt.status.is_pass()) {
        let style = if proof.status == ProofStatus::Proven { GOOD } else { NOTE };
        lines += &paint(style, format_args!(" ({})", proof.label()));
        let warning = "warning: your command does not notice when the behaviour is broken\n";
        let details = if proof.status == ProofStatus::Weak { warning } else { "" }.to_owned()
            + &proofs::details(proof);
        lines
            .extend((!details.is_empty()).then(|| format!("\n{}", text::indent(&details, MARGIN))));
    }
    if let Some(old) = &attempt.replaced {
        let warning = format!("{}:\n$ {}", words::REPLACED, text::head(old, 1000));
        lines += &format!("\n{}", paint(NOTE, text::indent(&warning, MARGIN)));
    }
    if !attempt.status.is_pass() {
        let log = attempt.log.iter().map(|log| paint(FAINT, format_args!("log: {log}"))).collect();
        let place = place.map(|place| format!("at {place}")).unwrap_or_default();
        let parts = [place, words::why(attempt), words::evidence(attempt, SHOWN_LINES), log];
        for part in parts.iter().filter(|part| !part.is_empty()) {
            lines += &format!("\n{}", text::indent(part, MARGIN));
        }
    }
    lines
}

/// Tells of a run that is over: its failures, and its summary.
pub fn recount(results: &Results) {
    console::say(format_args!("{}: {}", words::title(results), words::verdict(results)));
    for test in results.results.values().filter(|test| test.status.is_failure()) {
        if let Some(last) = test.attempts.last() {
            console::say(attempt_lines(
                &test.id,
                test.description.as_deref(),
                test.place.as_ref(),
                last,
                true,
            ));
        }
    }
    console::say(summary(results));
    results.stopped_by.iter().for_each(console::say);
}

/// Each spec with its stories. Of a long list, only the stories that fail.
fn story_lines(results: &Results) -> String {
    let (mut lines, is_long) = (String::new(), results.requirements.len() > SHOWN_STORIES);
    for (spec, mut stories) in stories::by_spec(results) {
        stories.retain(|story| !is_long || story.standing() == Standing::Fails);
        lines.extend((!stories.is_empty()).then(|| format!("\n{spec}\n")));
        for story in stories {
            let style = match story.standing() {
                Standing::Fails => BAD,
                Standing::Holds | Standing::Proven => GOOD,
                _ => NOTE,
            };
            let standing = paint(style, format_args!("{:<12}", story.standing().label()));
            lines += &format!(
                "  {standing}  {}  {}\n",
                text::one_line(&story.name(), 70),
                paint(FAINT, format_args!("({})", story.counts()))
            );
        }
    }
    lines
}

fn summary(results: &Results) -> String {
    let style = if results.is_green() { GOOD } else { BAD };
    let cost = words::cost(results).map(|cost| format!("; {cost}")).unwrap_or_default();
    let took = results.summary.duration_ms;
    let mut lines = story_lines(results)
        + &format!("\n{} in {took}{cost}", paint(style, words::counts(results)));
    lines.extend(proofs::counts(results).map(|counts| format!("\n{counts}")));
    lines.extend(stories::counts(results).map(|counts| format!("\n{counts}")));
    let mut list = |label: &str, ids: Vec<&String>| {
        if !ids.is_empty() {
            lines += &format!("\n{label}: {}", text::list(&ids, 20));
        }
    };
    let tests = |wanted: fn(&TestResult) -> bool| {
        results.results.values().filter(|test| wanted(test)).map(|test| &test.id.0).collect()
    };
    list("Failed", tests(|test| test.status.is_failure()));
    list(
        "Weak",
        tests(|test| test.proof.as_ref().is_some_and(|proof| proof.status == ProofStatus::Weak)),
    );
    list("A failing check was replaced", tests(|test| test.replaced().is_some()));
    list("Set aside as manual", results.manual_tests.iter().map(|test| &test.id.0).collect());
    list("Flaky", tests(|test| test.flaky));
    list("On the agent's word alone", tests(|test| test.evidence == Some(Evidence::Agent)));
    for status in Coverage::ALL {
        let requirements =
            results.requirements.iter().filter(|r| r.status == status && r.spec.is_none());
        list(&format!("Requirements, {}", status.label()), requirements.map(|r| &r.id).collect());
    }
    lines
}
