//! Several tests at once.

use crate::support::*;

/// A command that waits for a file in `$OUT`.
fn after(name: &str, command: &str) -> Value {
    json!({"command": format!("{}; {command}", wait_for(name))})
}

#[test]
fn tests_overlap_and_results_stay_in_plan_order() {
    let waits_for_line = "until grep -q index=2 $OUT/stdout; do sleep 0.01; done";
    let project = Project::with(json!([{"command": waits_for_line}, "true"]));
    project
        .shell("$NVST execute test-plan --agent none --workers 2 | tee $OUT/stdout")
        .logs(&["2.1 passed", "1.1 passed"]);
    assert_eq!(project.each("testIndex"), json!([1, 2]));
}

#[test]
#[cfg(target_os = "linux")]
fn ending_one_tests_processes_leaves_anothers_alone() {
    let survivor = format!("({}); {}; kill -0 $(cat $OUT/pid)", detach("pid"), wait_for("done"));
    let project = Project::with(json!([
        {"command": survivor},
        // This holds the second worker, so the timeout and the crash come while the survivor runs.
        after("pid", "true"),
        {"command": "setsid sleep 300 & wait", "timeout": "200ms"},
        {"command": "kill -9 $PPID"},
        "touch $OUT/done",
    ]));
    project.run("none --workers 2").exits(1);
    assert_eq!(project.each("reason"), json!([null, null, "timeout", "worker_crash", null]));
    project.assert_nothing_is_left();
}

#[test]
fn a_serial_test_runs_alone_and_may_change_files() {
    let marked = |work: &str| {
        format!(
            "echo $NVST_WORKER >>$OUT/workers; echo + >>$OUT/order; touch $OUT/$NVST_TEST_INDEX
            {work}; echo - >>$OUT/order"
        )
    };
    // Each of the other tests can only end once its neighbour has started.
    let beside = |index| json!({"command": marked(&wait_for(index))});
    let serial = json!({"command": marked("date >file"), "serial": true});
    let tests = json!([beside("2"), beside("1"), serial, beside("5"), beside("4")]);
    let project = Project::with(tests).agent("true");
    project.run("fake --workers 4").exits(0);
    assert!(project.exists("file"));
    assert_eq!(project.out("order").replace('\n', ""), "++--+-++--");
    // A free worker is reused first, so any overlap with the serial test would need a third.
    assert_eq!(project.sh("sort -u $OUT/workers"), "1\n2\n");
}

#[test]
fn every_attempt_in_flight_is_blamed_for_a_change() {
    // The third test starts after the edit, and would pass on the edited script.
    let agent = "case $NVST_TEST_INDEX in
        1) until test -f $OUT/2; do sleep 0.01; done; echo 'exit 0' >t.sh; touch $OUT/edited
           until grep -q index=2 $OUT/stdout; do sleep 0.01; done;;
        2) touch $OUT/2; until test -f $OUT/edited; do sleep 0.01; done;;
        esac; answer passed 'sh t.sh'";
    let project = Project::with(json!(["A works", "B works", after("edited", "sh t.sh"), "true"]))
        .agent(agent);
    project.write("t.sh", "exit 1");
    project
        .shell(
            "set -o pipefail; $NVST execute test-plan --agent fake --workers 3 | tee $OUT/stdout",
        )
        .exits(3);
    assert_eq!(project.each("reason"), json!(vec!["modified_files"; 3]));
}

#[test]
fn checks_saved_by_one_worker_are_no_change_to_another() {
    let tests = (1..=24).map(|n| format!("Rule {n} holds")).collect();
    let project = Project::with(tests).agent("answer passed 'ls .'").committed();
    project.run("fake --workers 6").exits(0);
    assert_eq!(pluck(&project.json(CHECKS)["checks"], "description"), project.each("description"));
}
