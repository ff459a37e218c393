//! Retries, passes, timeouts and what an attempt is given.

use crate::support::*;

fn passes_on(attempt: u32) -> String {
    format!("test $NVST_ATTEMPT -ge {attempt}")
}

#[test]
fn retries_come_at_once_and_later_passes_take_only_failures() {
    let project = Project::with(json!([passes_on(3), "true", "exit 4"])).agent("true");
    project.run("fake --retry-on-fail 1 --iterations 2").exits(1).logs(&[
        "1.1 failed",
        "1.2 failed",
        "2.1 passed",
        "3.1 failed",
        "3.2 failed",
        "1.3 passed",
        "3.3 failed",
        "3.4 failed",
    ]);
    assert_eq!(project.agent_calls(), 8);
    assert_eq!(project.each("flaky"), json!([true, false, false]));
    assert_eq!(project.each("exitCode"), json!([0, 0, 4]));
    assert_eq!(project.results()["complete"], true);
}

#[test]
fn a_flaky_pass_fails_the_run_only_when_asked() {
    let project = Project::with(json!([passes_on(2)]));
    project.run("none --retry-on-fail 1").exits(0).says(&["1 flaky"]);
    project.run("none --retry-on-fail 1 --fail-on-flaky").exits(1);
}

#[test]
fn a_pass_after_the_agent_broke_is_not_flaky() {
    let project = Project::with(json!(["true"])).agent(&passes_on(2));
    project
        .run("fake --retry-on-fail 1 --fail-on-flaky")
        .exits(0)
        .logs(&["1.1 failed", "1.2 passed"]);
}

#[test]
fn fail_fast_waits_until_a_test_has_used_all_its_attempts() {
    let project = Project::with(json!([passes_on(2), "false", "true"]));
    let ran = project.run("none --fail-fast --retry-on-fail 1").exits(1);
    ran.logs(&["1.1 failed", "1.2 passed", "2.1 failed", "2.2 failed"]);
    let results = project.results();
    assert_eq!(
        results["notRun"],
        json!([{"testIndex": 3, "id": "3", "place": {"file": ".agents/flow/it_000001_TP.json", "line": 1}, "reason": "stopped"}])
    );
    assert_eq!(results["complete"], false);
}

#[test]
fn an_agent_cannot_shop_for_an_easier_check() {
    let project = Project::with(json!(["The cart adds up"])).agent(
        "if [ $NVST_ATTEMPT = 1 ]; then answer passed 'exit 5'; else answer passed 'ls .'; fi",
    );
    project.run("fake --retry-on-fail 1 --iterations 2").exits(1);
    let attempts = &project.each("attempts")[0];
    assert_eq!(pluck(attempts, "command"), json!(vec!["exit 5"; 4]));
}

#[test]
fn a_badly_written_check_is_asked_for_again_with_the_reason() {
    for (first, why) in [
        ("true", "exits 0 whatever happens"),
        ("no-such-tool", "exited with code 127"),
        ("yes | head -1", "exited with code 141"),
        ("echo Ran 0 tests in 0.0s | cat -", "ran no test"),
    ] {
        let project = Project::with(json!(["The cart adds up"])).agent(&format!(
            "listen; if [ $NVST_ATTEMPT = 1 ]; then answer passed '{first}'; else answer passed 'ls .'; fi"
        ));
        project.run("fake --retry-on-fail 1").exits(0).says(&["new check: ls ."]);
        assert_has(&project.out("prompt"), &[first, why]);
    }
}

#[test]
fn our_reason_for_ending_a_program_outranks_its_exit_code() {
    let graceful = "trap ': >$OUT/trapped; exit 0' TERM; sleep 300 & wait";
    until_ready_in_time(|limit| {
        let project = Project::with(json!([{"command": graceful, "timeout": limit}]));
        project.run("none").exits(1);
        assert_eq!(project.each("reason"), json!(["timeout"]));
        project.marked("trapped") && project.each("exitCode") == json!([0])
    });
    until_ready_in_time(|limit| {
        let project = Project::with(json!(["true"])).agent(&format!("answer passed; {graceful}"));
        project.run(&format!("fake --agent-timeout {limit}")).exits(1).says(&["--agent-timeout"]);
        assert_eq!(project.each("reason"), json!(["agent_timeout"]));
        project.marked("trapped") && project.each("agentExitCode") == json!([0])
    });
}

#[test]
fn limits_come_from_the_entry_then_the_flags_then_the_config() {
    let project = Project::with(json!(["It works"])).agent("listen");
    let limits = |flags: &str, agent: &str, check: &str| {
        project.run(&format!("fake {flags}")).exits(1);
        assert_has(&project.out("prompt"), &[&format!("after {agent}"), &format!("gets {check}")]);
    };
    limits("", "60s", "60s");
    project.write(CONFIG, format!("timeout = 70\nagent-timeout = '2m'\n{}", project.read(CONFIG)));
    limits("", "120s", "70s");
    limits("--timeout 80", "80s", "80s");
    limits("--timeout 80 --agent-timeout 90s", "90s", "80s");
    project.plan(json!([{"description": "It works", "timeout": 100}]));
    limits("--timeout 80", "100s", "100s");
}

#[test]
fn checks_and_agents_are_told_which_attempt_they_are_in() {
    let show = r#"echo "$NVST_ITERATION $NVST_TEST_INDEX $NVST_TEST_ID $NVST_ATTEMPT $NVST_WORKER $NVST_RUN_ID""#;
    let command = format!(r#"{show} $CI "$PWD" "[$(ls -A $NVST_TMP)]" >$OUT/check"#);
    let project =
        Project::with(json!(["touch $NVST_TMP/old", {"id": "a $(b)", "command": command}]))
            .agent(&format!("{show} >$OUT/agent; touch $NVST_TMP/agents"));
    project.sh("mkdir sub && cd sub && $NVST execute test-plan --agent fake");
    let common = format!("000001 2 a $(b) 1 1 {}", project.results()["runId"].as_str().unwrap());
    assert_eq!(project.out("agent"), format!("{common}\n"));
    assert_eq!(project.out("check"), format!("{common} true {} []\n", project.root.display()));
}

#[test]
fn checks_run_in_sh_where_there_is_no_bash() {
    let project = Project::with(json!(["test -z \"$BASH_VERSION\" || test $0 != bash", "exit 2"]));
    std::fs::remove_file(project.beside("bin/bash")).unwrap();
    project.run("none").exits(1);
    assert_eq!(project.each("exitCode"), json!([0, 2]));
}
