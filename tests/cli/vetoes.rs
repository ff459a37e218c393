//! A reviewer's objection is heard however it arrives, and a review that did not end is no pass.

use crate::support::*;

const VETO: &str = r#"{"status": "failed", "notes": "no tax"}"#;

/// A project whose `claude` prints these events, and then runs `then`.
fn streaming(test: &str, events: &[Value], then: &str) -> Project {
    let project = Project::with(json!([test]));
    project.write(
        "../out/stream",
        events.iter().map(|event| format!("{event}\n")).collect::<String>(),
    );
    project.program("claude", &format!("cat $OUT/stream; {then}"));
    project
}

fn says(text: &str) -> Value {
    json!({"type": "assistant", "message": {"content": [{"type": "text", "text": text}]}})
}

fn result(text: &str) -> Value {
    json!({"type": "result", "is_error": false, "result": text})
}

#[test]
fn a_review_that_is_cut_off_or_too_long_is_an_error_but_a_silent_custom_one_is_not() {
    let huge = format!("{VETO}{}", " ".repeat(5 << 20));
    for events in [&[][..], &[says("Let me look.")], &[result("")], &[says(&huge), result("Done.")]]
    {
        let project = streaming("true", events, "");
        project.run("claude").exits(1);
        assert_eq!(project.each("reason"), json!(["agent_error"]));
    }
    Project::with(json!(["true"])).agent("").run("fake").exits(0);
}

#[test]
fn a_veto_in_the_middle_of_much_output_counts() {
    for (lines, reason) in [(300_000, "agent_rejected"), (2_000_000, "agent_error")] {
        let project = Project::with(json!(["true"]))
            .agent(&format!("seq 100000; answer failed; seq {lines}"));
        project.run("fake").exits(1);
        assert_eq!(project.each("reason"), json!([reason]));
    }
}

#[test]
fn a_complete_answer_is_used_when_the_cli_never_exits() {
    let project =
        streaming("It works", &[result(r#"{"status": "passed", "command": "ls ."}"#)], "sleep 300");
    project.run("claude --timeout 4m").exits(0);
    project.assert_nothing_is_left();
}

#[test]
fn invalid_json_is_called_that() {
    let answer = r#"{"status": "passed", "command": "grep '\w' a"}"#;
    streaming("It works", &[result(answer)], "")
        .run("claude")
        .exits(1)
        .says(&["not valid JSON: invalid escape"]);
}

#[test]
fn a_later_message_cannot_take_back_a_critics_findings() {
    let finding = json!({"findings": [{"severity": "critical", "page": "a.js", "impact": "Anyone can sign in.", "fix": "Check."}]});
    let project =
        streaming("true", &[says(&finding.to_string()), result(r#"{"findings": []}"#)], "")
            .committed();
    project.write("src/auth/login.js", "1");
    project.nvst("verify --agent claude").says(&["and then an empty list"]);
}

#[test]
fn three_timeouts_in_a_row_stop_the_run_and_advise_a_longer_limit() {
    let project = Project::with(json!(vec!["It works"; 6])).agent("sleep 300");
    let advice = "--agent fake --agent-timeout 600s --rerun-failed";
    project.run("fake --agent-timeout 200ms").exits(3).says(&["3 tests in a row", advice]);
    assert_eq!(project.results()["summary"]["agentCalls"], 3);
    project.run("fake --agent-timeout 200ms --only 1").exits(1).says(&[advice]);
}
