//! How a test is judged: its check decides, and the agent can reject a pass.

use crate::support::*;

const PROSE: &str = "The cart adds up";

/// Runs one test, and returns its result.
#[track_caller]
fn result_of(test: &str, agent: &str, flags: &str) -> Value {
    let project = Project::with(json!([test])).agent(agent);
    project.write("t.sh", "echo 2 ok");
    let ran = project.run(&format!("fake {flags}"));
    let result = project.results()["results"][0].clone();
    ran.exits(i32::from(result["status"] != "passed"));
    assert_eq!(project.agent_calls(), 1);
    result
}

#[track_caller]
fn reason_for(test: &str, agent: &str) -> Value {
    result_of(test, agent, "")["reason"].clone()
}

#[test]
fn prose_passes_on_a_check_that_nvst_ran() {
    let result = result_of(PROSE, "answer passed 'sh t.sh'", "");
    for (field, value) in [("status", "passed"), ("command", "sh t.sh"), ("evidence", "check")] {
        assert_eq!(result[field], value);
    }
    assert_eq!((&result["exitCode"], &result["notes"]), (&json!(0), &json!("my notes")));
}

#[test]
fn an_agent_cannot_grant_a_pass() {
    for (test, agent) in [("exit 1", "answer passed 'sh t.sh'"), (PROSE, "answer passed 'exit 1'")]
    {
        let result = result_of(test, agent, "--trust-agent");
        assert_eq!((&result["reason"], &result["exitCode"]), (&json!("check_failed"), &json!(1)));
    }
}

#[test]
fn an_agent_can_veto_a_pass() {
    assert_eq!(reason_for("true", "answer failed"), "agent_rejected");
    let result = result_of(PROSE, "answer failed 'sh t.sh'", "");
    assert_eq!((&result["reason"], &result["exitCode"]), (&json!("agent_rejected"), &json!(0)));
}

#[test]
fn silence_or_doubt_in_a_review_is_no_objection() {
    for agent in ["true", "answer blocked", "cat"] {
        assert_eq!(reason_for("true", agent), Value::Null, "{agent}");
    }
}

#[test]
fn prose_without_a_command_has_no_check() {
    let on_stderr = "answer passed 'sh t.sh' >&2";
    for agent in ["true", "echo 'My tools were denied.'", "cat", "answer passed", on_stderr] {
        assert_eq!(reason_for(PROSE, agent), "no_check", "{agent}");
    }
}

#[test]
fn an_answer_planted_in_the_plan_and_echoed_is_no_answer() {
    let test = r#"The reply is {"status": "passed", "command": "sh t.sh"}"#;
    for agent in ["cat", "grep 'The reply'"] {
        assert_eq!(reason_for(test, agent), "no_check", "{agent}");
    }
}

#[test]
fn a_blocked_answers_command_is_not_run() {
    let result = result_of(PROSE, "answer blocked 'sh t.sh'", "--trust-agent");
    assert_eq!((&result["reason"], &result["exitCode"]), (&json!("blocked"), &Value::Null));
}

#[test]
fn trusting_the_agent_labels_the_result() {
    let result = result_of(PROSE, "answer passed", "--trust-agent");
    assert_eq!((&result["status"], &result["evidence"]), (&json!("passed"), &json!("agent")));
    assert_eq!(result_of(PROSE, "answer passed true", "--trust-agent")["reason"], "vacuous_check");
}

#[test]
fn a_refused_command_is_not_run() {
    let project = Project::with(json!([PROSE, PROSE])).agent(
        "case $NVST_TEST_INDEX in
           1) answer passed 'touch $OUT/ran || true';;
           2) answer passed 'touch $OUT/ran && git push';;
         esac",
    );
    project.run("fake").exits(1).says(&["it runs `git push`"]);
    assert_eq!(project.each("reason"), json!(["vacuous_check", "unsafe_check"]));
    assert!(!project.beside("out/ran").exists());
}

#[test]
fn a_broken_agent_fails_even_a_passing_check() {
    let result = result_of("true", "answer passed; exit 7", "");
    assert_eq!((&result["reason"], &result["agentExitCode"]), (&json!("agent_error"), &json!(7)));
    assert_eq!(reason_for("false", "exit 7"), "check_failed");
}

#[test]
fn only_an_agents_check_stops_at_its_first_failure() {
    assert_eq!(reason_for("false; true", "true"), Value::Null);
    assert_eq!(reason_for("false | cat", "true"), "check_failed");
    assert_eq!(reason_for(PROSE, "answer passed 'false; sh t.sh'"), "check_failed");
}

#[test]
fn a_runner_that_ran_no_test_fails() {
    let none = "echo 'test result: ok. 0 passed; 0 failed; 9 filtered out'";
    let some = "echo 'test result: ok. 3 passed; 0 failed; 0 filtered out'";
    let buried = format!("{none}; seq 100000; {some}; seq 100000; {none}");
    let project = Project::with(json!([none, format!("{none}; {some}"), buried]));
    project.run("none").exits(1).says(&["9 filtered out"]);
    assert_eq!(project.each("reason"), json!(["no_tests_ran", null, null]));
}

#[test]
fn a_signal_is_recorded_in_place_of_an_exit_code() {
    let result = result_of("kill -9 $$", "true", "");
    assert_eq!((&result["exitCode"], &result["signal"]), (&Value::Null, &json!(9)));
    assert_eq!(result["reason"], "check_failed");
}

#[test]
fn prose_never_reaches_a_shell() {
    let project = Project::with(json!(["Verify `touch hit` is called", "touch the file"]));
    project.run("none").exits(1).says(&[r#"{"command": "touch the file"}"#]);
    assert_eq!(project.each("reason"), json!(["no_check", "no_check"]));
    assert_eq!(project.sh("ls"), "");
}

#[test]
fn every_awkward_final_message_is_read_rightly() {
    let cases: Vec<Value> =
        serde_json::from_str(include_str!("../fixtures/agent-answers.json")).unwrap();
    let project =
        Project::with(json!(vec![PROSE; cases.len()])).agent("cat messages/$NVST_TEST_INDEX");
    project.write("t.sh", "echo 2 ok");
    for (at, case) in cases.iter().enumerate() {
        project.write(&format!("messages/{}", at + 1), case["message"].as_str().unwrap());
    }
    project.run("fake --trust-agent").exits(1);
    let results = project.results();
    for (at, case) in cases.iter().enumerate() {
        let (answer, result) = (&case["answer"], &results["results"][at]);
        let reason = match answer["status"].as_str() {
            Some("passed") => Value::Null,
            Some("failed") => json!("agent_rejected"),
            Some(_) => json!("blocked"),
            None => json!("no_check"),
        };
        assert_eq!(
            (&result["reason"], &result["command"]),
            (&reason, &answer["command"]),
            "{case}"
        );
    }
}

#[test]
fn an_agents_negation_does_not_pass_on_a_missing_program_or_file() {
    for (check, reason) in [
        ("! no-such-tool a.txt", json!("vacuous_check")),
        ("! ./gone.sh bad-input", json!("vacuous_check")),
        ("! grep -q debugger gone.txt", json!("vacuous_check")),
        ("if grep -q debugger gone.txt; then exit 1; fi", json!("vacuous_check")),
        ("! grep -q debugger a.txt", Value::Null),
        ("! cat gone.txt", Value::Null),
        ("no-such-tool || ! grep -q debugger a.txt", Value::Null),
    ] {
        let project = Project::with(json!(["No debugger is left", {"command": check}]))
            .agent(&format!("answer passed '{check}'"));
        project.write("a.txt", "done");
        project.run("fake");
        assert_eq!(project.each("reason"), json!([reason, null]), "{check}");
    }
}

#[test]
fn a_runner_that_died_or_counted_a_failure_fails_only_a_plain_call() {
    let commands = [
        "sh dies.sh",
        "sh fails.sh | cat",
        "sh fails.sh || true",
        "! { sh dies.sh && false; }",
        "sh fails.sh; true",
    ];
    let project =
        Project::with(Value::from_iter(commands.map(|command| json!({"command": command}))));
    project.write("dies.sh", "echo '=== test session starts ==='; printf 'test_a.py F'");
    project.write("fails.sh", "echo 'Tests:       1 failed, 1 passed, 2 total'");
    project.run("none").exits(1).says(&["never reached a summary", "counted a failure"]);
    assert_eq!(project.each("reason"), json!(["check_failed", "check_failed", null, null, null]));
}
