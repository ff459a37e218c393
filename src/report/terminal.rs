//! Stderr, for people: a line for each attempt, why a failure failed, and a summary.

use crate::console::{self, BAD, FAINT, GOOD, NOTE, paint};
use crate::engine::{Attempt, Coverage, Event, Evidence, Listener, NotRunReason, Results, Test};
use crate::error::Result;
use crate::text;

const SHOWN_LINES: usize = 15;
const MARGIN: &str = "      ";

pub struct Terminal;

impl Terminal {
    pub fn new() -> Self {
        Self
    }
}

impl Listener for Terminal {
    fn observe(&mut self, event: &Event<'_>, results: &Results) -> Result<()> {
        match event {
            Event::RunStarted => console::say(opening(results)),
            Event::Notice { test, text } => {
                let notice = text::indent(&text::safe(&format!("{}: {text}", test.id)), MARGIN);
                console::say(paint(FAINT, notice));
            }
            Event::AttemptFinished { test, attempt, settled } => {
                console::say(attempt_lines(test, attempt, *settled));
            }
            Event::RunFinished => console::say(summary(results)),
            Event::AttemptStarted { .. } | Event::Tick => {}
        }
        Ok(())
    }
}

fn opening(results: &Results) -> String {
    let left = results.not_run.values().filter(|test| test.reason == NotRunReason::Pending);
    let tests = match (left.count(), text::count(results.summary.total, "test")) {
        _ if !results.results.is_empty() => format!("the rest of run {}", results.run_id),
        (selected, all) if selected < results.summary.total => format!("{selected} of {all}"),
        (_, all) => all,
    };
    text::safe(&format!("Running {tests} of {} with agent {}", results.plan, results.agent))
}

fn attempt_lines(test: &Test, attempt: &Attempt, settled: bool) -> String {
    let label = match (attempt.status.is_pass(), settled) {
        (true, _) => paint(GOOD, "PASS "),
        (false, true) => paint(BAD, "FAIL "),
        (false, false) => paint(NOTE, "RETRY"),
    };
    let title = test.description.as_ref().or(attempt.command.as_ref());
    let title = text::one_line(title.map_or("", String::as_str), 90);
    let took = paint(FAINT, format_args!("{:>6}", attempt.duration_ms));
    let mut lines = format!("{label} {took}  {}  {title}", test.id);
    if attempt.attempt > 1 {
        lines += &paint(NOTE, format_args!(" (attempt {})", attempt.attempt));
    }
    if attempt.evidence == Some(Evidence::Agent) {
        lines += &paint(NOTE, " (on the agent's word)");
    }
    if !attempt.status.is_pass() {
        lines = format!("{lines}\n{}", text::indent(&explanation(attempt), MARGIN));
    }
    lines
}

fn explanation(attempt: &Attempt) -> String {
    let reason = attempt.reason.map(|reason| format!("{reason}: ")).unwrap_or_default();
    let mut parts = vec![reason + attempt.message.as_deref().unwrap_or_default()];
    parts.extend(attempt.command.iter().map(|command| format!("$ {}", text::head(command, 1000))));
    let output = attempt.output.iter().map(|output| text::tail(output, SHOWN_LINES, 2000));
    parts.extend(output.filter(|end| !end.is_empty()).map(|end| text::indent(end, "| ")));
    parts
        .extend(attempt.notes.iter().map(|notes| format!("agent: {}", text::one_line(notes, 600))));
    parts.extend(attempt.log.iter().map(|log| paint(FAINT, format_args!("log: {log}"))));
    parts.join("\n")
}

/// "3 passed (1 flaky), 1 failed, 2 not run".
pub fn counts(results: &Results) -> String {
    let summary = &results.summary;
    let if_any = |n: usize, text: String| if n > 0 { text } else { String::new() };
    format!(
        "{} passed{}, {} failed{}{}",
        summary.passed,
        if_any(summary.flaky, format!(" ({} flaky)", summary.flaky)),
        summary.failed,
        if_any(summary.not_run, format!(", {} not run", summary.not_run)),
        if_any(summary.manual, format!(", {} manual", summary.manual)),
    )
}

/// "2 agent calls, 440 tokens, $0.01", or nothing if no agent was called.
pub fn cost(results: &Results) -> Option<String> {
    let calls = usize::try_from(results.summary.agent_calls).ok().filter(|calls| *calls > 0)?;
    let mut parts = vec![text::count(calls, "agent call")];
    if let Some(usage) = results.summary.usage {
        parts.push(format!("{} tokens", usage.input_tokens.saturating_add(usage.output_tokens)));
        parts.extend(usage.cost_usd.filter(|cost| *cost > 0.0).map(|cost| format!("${cost:.4}")));
    }
    Some(parts.join(", "))
}

pub fn summary(results: &Results) -> String {
    let style = if results.exit_code == Some(0) { GOOD } else { BAD };
    let cost = cost(results).map(|cost| format!("; {cost}")).unwrap_or_default();
    let took = results.summary.duration_ms;
    let mut lines = format!("\n{} in {took}{cost}", paint(style, counts(results)));
    let ids = |wanted: &dyn Fn(&crate::engine::TestResult) -> bool| -> Vec<_> {
        results.results.values().filter(|test| wanted(test)).map(|test| &test.id.0).collect()
    };
    for (label, ids) in [
        ("Failed", ids(&|test| !test.status.is_pass())),
        ("Flaky", ids(&|test| test.flaky)),
        ("On the agent's word alone", ids(&|test| test.evidence == Some(Evidence::Agent))),
    ] {
        if !ids.is_empty() {
            lines += &format!("\n{label}: {}", text::clean(&text::list(&ids, 20)));
        }
    }
    for status in Coverage::ALL {
        let requirements = results.requirements.iter().filter(|r| r.status == status);
        let ids: Vec<_> = requirements.map(|requirement| &requirement.id).collect();
        if !ids.is_empty() {
            lines += &format!(
                "\nRequirements, {}: {}",
                status.label(),
                text::clean(&text::list(&ids, 20))
            );
        }
    }
    lines
}
