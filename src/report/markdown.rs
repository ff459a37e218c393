//! A Markdown summary that fits in a pull request's comment or a job's summary.

use std::io::{self, Write};

use super::{proofs, words};
use crate::model::{Coverage, Evidence, NotRunReason, Results, TestResult};
use crate::text::{self, pattern};

/// GitHub refuses a comment of over 65,536 characters.
const BUDGET: usize = 55_000;
const LISTED: usize = 30;

pub fn write(results: &Results, out: &mut impl Write) -> io::Result<()> {
    let mark = if results.is_green() { "✅" } else { "❌" };
    let cost = words::cost(results).map(|cost| format!("; {}", escape(&cost))).unwrap_or_default();
    let mut page = format!(
        "## {mark} {}: {}\n\n**{}** in {}{cost}\n",
        escape(&words::title(results)),
        words::verdict(results),
        words::counts(results),
        results.summary.duration_ms,
    );
    page.extend(proofs::counts(results).map(|counts| format!("\n{counts}\n")));
    page.extend(results.stopped_by.iter().map(|why| format!("\n> {}\n", escape(why))));

    let mut lists = String::new();
    let mut list = |label: &str, ids: Vec<&String>| {
        if !ids.is_empty() {
            lists += &format!("- **{label}:** {}\n", escape(&text::list(&ids, LISTED)));
        }
    };
    let cut_off = results.not_run.values().filter(|test| test.reason != NotRunReason::NotSelected);
    list("Not run", cut_off.map(|test| &test.id.0).collect());
    for status in Coverage::ALL {
        let requirements = results.requirements.iter().filter(|r| r.status == status);
        list(&format!("Requirements, {}", status.label()), requirements.map(|r| &r.id).collect());
    }
    page.extend((!lists.is_empty()).then(|| format!("\n{lists}")));

    let ran = results.results.values().filter(|test| !test.attempts.is_empty());
    let (passed, failed): (Vec<_>, Vec<_>) = ran.partition(|test| test.status.is_pass());
    append(&mut page, &failed, failure);
    let has_gaps = |test: &&TestResult| {
        test.proof
            .as_ref()
            .is_some_and(|proof| !proof.mutations.is_empty() && !proofs::details(proof).is_empty())
    };
    append(&mut page, &Vec::from_iter(passed.iter().copied().filter(has_gaps)), gaps);
    if !passed.is_empty() {
        page += &format!("\n<details><summary>{} passed</summary>\n\n", passed.len());
        page += "| Test | What | Time | Note |\n|---|---|--:|---|\n";
        append(&mut page, &passed, row);
        page += "\n</details>\n";
    }
    out.write_all(page.as_bytes())
}

fn append(page: &mut String, tests: &[&TestResult], show: fn(&TestResult) -> String) {
    for (at, test) in tests.iter().enumerate() {
        let part = show(test);
        if page.len() + part.len() > BUDGET {
            *page += &format!("\n…and {} more in the full report.\n", tests.len() - at);
            return;
        }
        *page += &part;
    }
}

fn failure(test: &TestResult) -> String {
    let mut part =
        format!("\n### {}: {}\n", escape(&test.id.0), escape(&text::one_line(test.subject(), 200)));
    if let Some(last) = test.attempts.last() {
        let tries =
            if last.attempt > 1 { format!(" (attempt {})", last.attempt) } else { String::new() };
        part += &format!("\n{}{tries}\n", escape(&words::why(last)));
        let evidence = words::evidence(last, 20);
        part.extend((!evidence.is_empty()).then(|| format!("\n{}\n", text::fenced(&evidence))));
    }
    part
}

/// A passing test whose proof leaves something to look at.
fn gaps(test: &TestResult) -> String {
    let Some(proof) = &test.proof else { return String::new() };
    let subject = escape(&text::one_line(test.subject(), 200));
    format!(
        "\n### {}: {subject} (passed, {})\n\n{}\n",
        escape(&test.id.0),
        proof.label(),
        text::fenced(&proofs::details(proof))
    )
}

fn row(test: &TestResult) -> String {
    let note = match test.evidence {
        Some(Evidence::Agent) => "on the agent's word",
        _ if test.flaky => "flaky",
        _ => "",
    };
    let proof = test.proof.as_ref().map(|proof| proof.label());
    let note =
        Vec::from_iter(proof.as_deref().into_iter().chain([note]).filter(|part| !part.is_empty()))
            .join(", ");
    let subject = escape(&text::one_line(test.subject(), 100));
    format!("| {} | {subject} | {} | {note} |\n", escape(&test.id.0), test.duration_ms)
}

/// One line that shows as it is written. A word joiner keeps hosts from turning it into a link or
/// a mention.
fn escape(text: &str) -> String {
    let line = text::one_line(text, 600);
    let line = pattern!(r"[@#]|:/|(?i:www)").replace_all(&line, "$0\u{2060}");
    pattern!(r"[\\`*_\[\]<>|#~&$!]").replace_all(&line, r"\$0").into_owned()
}
