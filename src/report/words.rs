//! The wording that the terminal and the reports share.

use crate::error::Exit;
use crate::model::{Attempt, CheckSource, Kind, Results, Status, TestResult};
use crate::text;

/// "Passed", "Failed" or how the run was cut short. Never "Passed" unless nvst exited 0.
pub fn verdict(results: &Results) -> &'static str {
    match results.exit_code {
        Some(Exit::Passed) => "Passed",
        Some(Exit::Failed) => "Failed",
        Some(Exit::HungUp | Exit::Interrupted | Exit::Terminated) => "Interrupted",
        Some(Exit::Usage | Exit::Blocked) => "Stopped",
        None => "Unfinished",
    }
}

pub fn title(results: &Results) -> String {
    let what = match results.kind {
        Kind::TestPlan => format!("Test plan it_{}", results.iteration),
        Kind::Specs => "Specs".into(),
        Kind::Verify => "Checks of the change".into(),
        Kind::BrowserTests => "Browser tests".into(),
        Kind::VisualTests => match &results.commits {
            Some(commits) => format!(
                "Visual tests of the working tree on {:.7} against {} at {:.7}",
                commits.current, commits.base_branch, commits.base
            ),
            None => "Visual tests".into(),
        },
    };
    results.shard.map_or(what.clone(), |shard| format!("{what}, shard {shard}"))
}

/// "3 passed (1 flaky), 1 failed, 2 not run".
pub fn counts(results: &Results) -> String {
    let summary = &results.summary;
    let if_any = |n: usize, text: String| if n > 0 { text } else { String::new() };
    format!(
        "{} passed{}, {} failed{}{}{}",
        summary.passed,
        if_any(summary.flaky, format!(" ({} flaky)", summary.flaky)),
        summary.failed,
        if_any(summary.skipped, format!(", {} skipped", summary.skipped)),
        if_any(summary.not_run, format!(", {} not run", summary.not_run)),
        if_any(summary.manual, format!(", {} manual", summary.manual)),
    )
}

/// "2 agent calls, 440 tokens, $0.0100", or nothing if no agent was called.
pub fn cost(results: &Results) -> Option<String> {
    let calls = usize::try_from(results.summary.agent_calls).ok().filter(|calls| *calls > 0)?;
    let mut parts = vec![text::count(calls, "agent call")];
    if let Some(usage) = results.summary.usage {
        parts.push(format!("{} tokens", usage.input_tokens.saturating_add(usage.output_tokens)));
        parts.extend(usage.cost_usd.filter(|cost| *cost > 0.0).map(|cost| format!("${cost:.4}")));
    }
    Some(parts.join(", "))
}

/// "check_failed: the check exited with code 1".
pub fn why(attempt: &Attempt) -> String {
    format!("{}: {}", kind(attempt), attempt.message.as_deref().unwrap_or_default())
}

/// The reason for a failure, or its status where that says more.
pub fn kind(attempt: &Attempt) -> String {
    let reason = attempt.reason.filter(|_| attempt.status == Status::Failed);
    reason.map_or_else(|| attempt.status.to_string(), |reason| reason.to_string())
}

/// Who wrote an attempt's notes. Notes on pictures are nvst's own.
pub fn author(attempt: &Attempt) -> &'static str {
    if (attempt.agent_calls > 0 || attempt.source == Some(CheckSource::Agent))
        && attempt.checkpoints.is_empty()
    {
        "Agent"
    } else {
        "Note"
    }
}

/// An attempt's command, the end of its output and the agent's notes, as plain lines.
pub fn evidence(attempt: &Attempt, lines: usize) -> String {
    let mut parts =
        Vec::from_iter(attempt.command.iter().map(|c| format!("$ {}", text::head(c, lines * 150))));
    // Node's own stack frames would push its message out of sight.
    let own_frames = text::pattern!(r"(?m)^ +at .*\bnode:internal/.*\n");
    let output = own_frames.replace_all(attempt.output.as_deref().unwrap_or_default(), "");
    let end = text::tail(&output, lines, lines * 130);
    parts.extend((!end.is_empty()).then(|| text::indent(end, "| ")));
    parts.extend(
        attempt.proof.as_deref().map(super::proofs::details).filter(|details| !details.is_empty()),
    );
    // A suite that is a plan's check has told all this in its output.
    if let Some(error) = attempt.error.as_ref().filter(|_| attempt.output.is_none()) {
        parts.push(error.stack.clone());
        if let Some(details) = &error.assertion_details {
            parts.push(format!("expected: {}\nactual:   {}", details.expected, details.actual));
        }
        let console = error
            .console_errors
            .iter()
            .map(|line| format!("console: {}", text::one_line(line, 300)));
        parts.extend(console.take(lines / 3));
        let requests =
            error.failed_network_requests.iter().map(|request| format!("request: {request}"));
        parts.extend(requests.take(lines / 3));
        let screenshot = attempt.artifacts.iter().flat_map(|artifacts| &artifacts.screenshot_path);
        parts.extend(screenshot.map(|path| format!("screenshot: {path}")));
    }
    parts.extend(attempt.notes.iter().map(|notes| {
        format!("{}: {}", author(attempt).to_lowercase(), text::one_line(notes, lines * 40))
    }));
    parts.join("\n")
}

pub const REPLACED: &str = "A refresh replaced this saved check, which was failing";

/// The command that runs only this test.
pub fn rerun(results: &Results, test: &TestResult) -> Option<String> {
    let id = test.full_id();
    let separator = if id.starts_with('-') { '=' } else { ' ' };
    Some(format!("{} --only{separator}{}", results.rerun_with.as_ref()?, text::shell_word(&id)))
}

/// "chromium", "agent claude", or both.
pub fn runner(results: &Results) -> String {
    let agent = (results.kind != Kind::BrowserTests).then(|| format!("agent {}", results.agent));
    results.browser.iter().cloned().chain(agent).collect::<Vec<_>>().join(" and ")
}
