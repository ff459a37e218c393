//! Several tests at once.

use crate::support::*;

/// A command that waits for a file in `$OUT`.
fn after(name: &str, command: &str) -> Value {
    json!({"command": format!("until test -f $OUT/{name}; do sleep 0.01; done; {command}")})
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
fn ending_one_tests_processes_leaves_anothers_alone() {
    let survivor = "(setsid sleep 300 & echo $! >$OUT/new); mv $OUT/new $OUT/pid
        until test -f $OUT/done; do sleep 0.01; done; kill -0 $(cat $OUT/pid)";
    let project = Project::with(json!([
        {"command": survivor},
        {"command": "setsid sleep 300 & wait", "timeout": "200ms"},
        after("pid", "kill -9 $PPID"),
        "touch $OUT/done",
    ]));
    project.run("none --workers 2").exits(1);
    assert_eq!(project.each("reason"), json!([null, "timeout", "worker_crash", null]));
    project.assert_nothing_is_left();
}

#[test]
fn a_serial_test_runs_alone_and_may_change_files() {
    let mark =
        "echo +$NVST_TEST_INDEX >>$OUT/order; sleep 0.1; echo -$NVST_TEST_INDEX >>$OUT/order";
    let serial = json!({"command": format!("{mark}; date >file"), "serial": true});
    let project = Project::with(json!([mark, mark, serial, mark, mark])).agent("true");
    project.run("fake --workers 4").exits(0);
    assert_eq!(project.out("order").lines().collect::<Vec<_>>()[4..6], ["+3", "-3"]);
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
