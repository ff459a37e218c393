//! Running part of a plan: `--only`, `--rerun-failed`, `--resume` and `--dry-run`.

use crate::support::*;

#[test]
fn only_runs_the_named_tests_in_plan_order() {
    let test = |id| json!({"id": id, "command": "true"});
    let project = Project::with(json!([test("TC-1"), test("TC-2"), test("a,b"), "false"]));
    project.run("none --only a,b --only TC-2,TC-1").exits(0).logs(&[
        "1.1 passed",
        "2.1 passed",
        "3.1 passed",
    ]);
    let results = project.results();
    assert_eq!((&results["complete"], &results["planPassed"]), (&json!(true), &json!(false)));
    assert_eq!(results["notRun"][0]["reason"], "not_selected");

    project.run("none --only TC-1,tc2").exits(1).logs(&[]).says(&["`tc2`", "Did you mean `TC-2`?"]);
    project.run("none --only=").exits(1).logs(&[]);
    assert_eq!(project.results(), results);
}

#[test]
fn rerun_failed_takes_what_failed_or_was_cut_off() {
    let project = Project::with(json!(["true", "test -f fixed", "true"]));
    project.run("none --rerun-failed").exits(1).says(&["needs an earlier run"]);
    project.run("none --fail-fast").exits(1).says(&["--fail-fast --rerun-failed"]);
    project.write("fixed", "");
    project.run("none --rerun-failed").exits(0).logs(&["2.1 passed", "3.1 passed"]);
    assert_eq!(project.results()["planPassed"], false);
    project.run("none --rerun-failed").exits(0).logs(&[]).says(&["Nothing to rerun"]);
}

#[test]
fn rerun_failed_does_not_take_a_moved_or_new_test_for_one_that_passed() {
    let project = Project::with(json!(["true", "false"]));
    project.run("none").exits(1);
    project.plan(json!(["false", "true", "exit 0"]));
    project.run("none --rerun-failed").exits(1).logs(&["1.1 failed", "2.1 passed", "3.1 passed"]);
}

/// A run that is killed during the second attempt of its second test.
fn killed_run() -> Project {
    let hangs_once = format!("test $NVST_ATTEMPT != 1 && {{ {HANGS_ONCE}; }}");
    let project =
        Project::with(json!(["true", {"command": hangs_once}, "test $NVST_ATTEMPT = 2", "false"]));
    project.write("src.js", "one");
    project.run_killed("none --retry-on-fail 1 --only 1,2,3").logs(&["1.1 passed", "2.1 failed"]);
    project
}

#[test]
fn resume_goes_on_after_kill_9_with_the_same_run_selection_and_attempts() {
    let project = killed_run();
    let id = project.results()["runId"].clone();
    project.sh("cd .agents/nvst/runs/* && printf '{\"attempt\":[{\"ind' >>journal.jsonl");
    project.run("none --resume").exits(0).logs(&["2.2 passed", "3.1 failed", "3.2 passed"]);
    let results = project.results();
    assert_eq!((&results["runId"], &results["complete"]), (&id, &json!(true)));
    assert_eq!(project.each("flaky"), json!([false, true, true]));
    project.run("none --resume").exits(1).says(&["has finished"]);
}

#[test]
fn resume_never_carries_a_pass_over_a_change() {
    let project = killed_run();
    project.write("src.js", "two");
    project.run("none --resume --allow-changes").exits(1).logs(&[]).says(&["src.js (edited)"]);
    project.write("src.js", "one");
    project.write("junit.xml", "");
    project
        .run("none --resume")
        .exits(1)
        .logs(&[])
        .says(&["junit.xml (new)", "delete them and resume"]);
    project.plan(json!(["true"]));
    project.run("none --resume").exits(1).logs(&[]).says(&["the plan has changed"]);
}

#[test]
fn resume_tries_again_what_a_broken_agent_failed() {
    let project = Project::with(json!(
        (1..=6).map(|n| format!("Rule {n} holds")).collect::<Vec<_>>()
    ))
    .agent("test $NVST_TEST_INDEX -lt 3 || test -f $OUT/paid || exit 1; answer passed 'ls .'");
    let state = project.read(STATE).replace("\"test_plan\"", "\"test_execution\":{},\"test_plan\"");
    project.write(STATE, state);
    project.shell("$NVST execute test-plan --agent fake >first.log").exits(3);
    project.sh("touch $OUT/paid");
    project.run("fake --resume").exits(0).logs(&[
        "3.2 passed",
        "4.2 passed",
        "5.2 passed",
        "6.1 passed",
    ]);
    assert_eq!(project.results()["planPassed"], true);
    assert_eq!(project.json(STATE)["phases"]["prototype"]["test_execution"]["status"], "completed");
}

#[test]
fn a_dry_run_says_how_each_test_would_run_and_writes_nothing() {
    let project = Project::with(json!(["touch ran.txt", "A works", "B works"])).agent("true");
    project.write(
        CHECKS,
        r#"{"schemaVersion": 1, "checks": [{"description": "A works", "command": "sh a.sh"}]}"#,
    );
    let before = project.sh("ls -AR");
    project.run("fake --dry-run --replay").exits(0).logs(&[]).says(&[
        "1  [command]  touch ran.txt\n2  [saved check]  sh a.sh\n3  [the agent finds a check]  B works",
        "1 agent call ",
    ]);
    project.run("fake --dry-run").exits(0).says(&["[command, then a review]", "3 agent calls"]);
    project.run("none --dry-run").exits(0).says(&["would fail"]);
    assert_eq!((project.sh("ls -AR"), project.agent_calls()), (before, 0));
}

#[test]
fn rerun_failed_takes_a_changed_expectation_and_refuses_another_shards_results() {
    let plan = |expected| json!([{"command": "true", "expected": expected}, "true"]);
    let project = Project::with(plan(5));
    project.run("none").exits(0);
    project.plan(plan(6));
    project.run("none --rerun-failed").exits(0).logs(&["1.1 passed"]);
    project.run("none --shard 1/2").exits(0);
    project.run("none --shard 2/2 --rerun-failed").exits(1).says(&["another shard"]);
}

#[test]
fn a_resumed_run_is_judged_and_reported_as_it_began() {
    let killed = |second: &str, flags: &str| {
        let project = Project::with(json!([{"command": HANGS_ONCE, "timeout": 300}, second]));
        project.run_killed(&format!("none {flags}")).logs(&[]);
        project
    };
    let flaky =
        killed("test $NVST_ATTEMPT = 2", "--retry-on-fail 1 --fail-on-flaky --report junit=j.xml");
    flaky.run("none --resume").exits(1).logs(&["1.1 passed", "2.1 failed", "2.2 passed"]);
    assert_has(&flaky.read("j.xml"), &["flakyFailure"]);
    killed("sleep 5", "--timeout 50ms").run("none --resume").exits(1).says(&["past its 50ms"]);
    killed("sleep 0.2", "--timeout 50ms").run("none --resume --timeout 5m").exits(0);
}

#[test]
fn a_failure_outlasts_runs_that_leave_its_test_out() {
    let project = Project::with(json!(["It adds up", "true", "true"]))
        .agent("answer passed \"$(cat $OUT/check)\"");
    project.write("../out/check", "ls missing");
    project.run("fake --replay").exits(1);
    project.write("../out/check", "ls .");
    for id in [2, 3] {
        project.run(&format!("none --only {id}")).exits(0);
    }
    // The agent is not asked for an easier check.
    for _ in 0..2 {
        project.run("fake --replay --rerun-failed").exits(1).logs(&["1.1 failed"]);
        assert_eq!(project.each("command"), json!(["ls missing"]));
    }
}

#[test]
fn a_test_with_no_check_is_no_failure_in_the_history() {
    let project = Project::with(json!(["It adds up"])).agent("answer passed 'ls .'");
    for (agent, code) in [("none", 1), ("fake", 0), ("none", 0)] {
        project.run(agent).exits(code);
    }
    let history: Value =
        serde_json::from_str(&project.nvst("history --format json").stdout).unwrap();
    assert_eq!(history[0]["recent"], json!(["passed", "passed"]));
}
