//! `nvst history`, and the database behind it.

use crate::support::*;

const DATABASE: &str = ".agents/nvst/history.db";

fn history(project: &Project, flags: &str) -> Value {
    serde_json::from_str(&project.nvst(&format!("history --format json {flags}")).exits(0).stdout)
        .unwrap()
}

#[test]
fn flaky_means_over_20_and_under_80_percent_of_the_last_ten_runs() {
    let fails = |n| json!({"id": n, "command": format!("test $(cat $OUT/run) -gt {n}")});
    let project = Project::with([1, 2, 3, 7, 8, 9].map(fails).to_vec().into());
    // Every test fails the first two runs, which then fall out of the window.
    for run in -1..=10 {
        std::fs::write(project.beside("out/run"), run.to_string()).unwrap();
        project.run("none");
    }
    let tests = history(&project, "");
    assert_eq!(pluck(&tests, "isFlaky"), json!([false, false, true, true, false, false]));
    assert_eq!(pluck(&tests, "passRate"), json!([0.9, 0.8, 0.7, 0.3, 0.2, 0.1]));
    assert_eq!(pluck(&history(&project, "--flaky"), "testId"), json!(["3", "7"]));
    assert_eq!(pluck(&history(&project, "--test 1 --last 100"), "runCount"), json!([12]));
    assert_eq!(pluck(&history(&project, "--runs --last 3"), "passed"), json!([6, 5, 4]));
    assert_has(&project.nvst("history --flaky").stdout, &["70%", "XXX......."]);
    project.nvst("history --test nope").exits(1).says(&["`nope`"]);
}

#[test]
fn retries_are_shown_and_the_agents_faults_are_left_out() {
    let project = Project::with(json!(["test $NVST_ATTEMPT = 2"])).agent("true");
    project.run("fake --retry-on-fail 1").exits(0);
    project.plan(json!(["true", "test $NVST_ATTEMPT = 2"]));
    project.run("none --retry-on-fail 1").exits(0);
    let project = project.agent("exit 1");
    project.run("fake --only 1").exits(1);
    let project = project.agent("touch new");
    project.run("fake").exits(3);

    let tests = history(&project, "");
    assert_eq!(pluck(&tests, "testId"), json!(["2", "1"]), "a test is followed when it moves");
    assert_eq!(
        (pluck(&tests, "runCount"), pluck(&tests, "passedOnRetry")),
        (json!([2, 1]), json!([2, 0]))
    );
    assert_eq!(pluck(&tests, "passRate"), json!([1.0, 1.0]));
}

#[test]
fn csv_has_the_fixed_columns_and_no_formulas() {
    let project = Project::with(
        json!([{"id": "=1+1", "description": "@a, \"b\";=c'); DROP TABLE runs; --", "command": "true"}]),
    );
    project.run("none").exits(0);
    let csv = project.nvst("history --format csv").exits(0).stdout;
    let start = "test_id,test_name,suite,pass_rate,avg_duration,is_flaky,run_count\n\
        '=1+1,\"'@a, \"\"b\"\";'=c'); DROP TABLE runs;' --\",.agents/flow/it_000001_TP.json,1,";
    assert!(csv.starts_with(start) && csv.ends_with(",false,1\n"), "{csv}");
}

#[test]
fn eight_checkouts_that_share_a_new_database_are_all_recorded() {
    let shared = tempfile::tempdir().unwrap();
    let projects = [(); 8].map(|()| Project::with(json!(["true"])));
    for project in &projects {
        project
            .write(CONFIG, format!("history-path = '{}/new/history.db'", shared.path().display()));
    }
    for run in projects.each_ref().map(|project| project.start("execute test-plan --agent none")) {
        assert!(!Ran::from(run).exits(0).stderr.contains("warning"));
    }
    assert_eq!(pluck(&history(&projects[0], ""), "runCount"), json!([8]));
}

#[test]
fn a_damaged_newer_or_foreign_database_is_a_warning_and_is_left_untouched() {
    for (sql, says) in [
        ("", "not a database"),
        ("PRAGMA application_id = 1853256564; PRAGMA user_version = 99", "a newer nvst"),
        ("CREATE TABLE runs (theirs)", "not a history of nvst"),
    ] {
        let project = Project::with(json!(["true"]));
        project.write(DATABASE, if sql.is_empty() { "x".repeat(4096) } else { String::new() });
        let path = project.root.join(DATABASE);
        rusqlite::Connection::open(&path).unwrap().execute_batch(sql).unwrap();
        let before = std::fs::read(&path).unwrap();
        project.run("none").exits(0).says(&["warning:", says]);
        project.nvst("history").exits(3).says(&[says]);
        assert_eq!(std::fs::read(&path).unwrap(), before);
    }
}

#[test]
fn a_locked_database_is_a_warning() {
    let project = Project::with(json!(["true"]));
    project.run("none").exits(0);
    let holder = rusqlite::Connection::open(project.root.join(DATABASE)).unwrap();
    holder.execute_batch("BEGIN EXCLUSIVE").unwrap();
    project.run("none").exits(0).says(&["warning:", "locked"]);
    drop(holder);
    project.run("none").exits(0);
    assert_eq!(pluck(&history(&project, "--runs"), "exitCode"), json!([0, 0, 0]));
}

#[test]
fn the_next_run_records_one_that_was_killed() {
    let project = Project::with(json!(["test -f $OUT/started", {"command": HANGS_ONCE}]));
    project.run_killed("none").logs(&["1.1 failed"]);
    for _ in 0..2 {
        project.run("none").exits(0);
    }
    assert_eq!(pluck(&history(&project, "--runs"), "exitCode"), json!([0, 0, null]));
    assert_eq!(
        pluck(&history(&project, ""), "recent"),
        json!([["failed", "passed", "passed"], ["passed", "passed"]])
    );
}

/// These fixtures are never regenerated: a new format adds a folder and a migration.
#[test]
fn what_format_1_stored_still_opens_whole() {
    let project = Project::empty();
    project.sh(&format!("cp -r '{}/tests/fixtures/format-1' .agents", repository().display()));
    project.sh(&format!("mkdir .agents/nvst && mv .agents/history.db {DATABASE}"));
    let tests = history(&project, "");
    assert_eq!(
        pluck(&tests, "recent"),
        json!([["passed", "passed"], ["flaky", "flaky"], ["failed", "failed"]])
    );
    project.nvst(&format!("merge {RESULTS}")).exits(1).says(&["2 passed (1 flaky), 1 failed"]);
    project.run("none --rerun-failed").exits(1).logs(&["3.1 failed"]);
    project.run("none --only TC-1").exits(0);
    assert_eq!(pluck(&history(&project, ""), "runCount"), json!([3, 2, 3]));
}

/// The fixture is a run with `--retry-on-fail 1`, killed during the second attempt of its third
/// test. It lacks only `.agents/nvst/.gitignore`, which would hide the run's folder from git.
#[test]
fn an_unfinished_run_of_format_1_opens_whole_and_resumes() {
    let project = Project::empty()
        .with_files("tests/fixtures/format-1-unfinished")
        .agent("answer passed 'grep -q total cart.txt'");
    let mut stored = project.results();
    // What was stored without a proof is written again with a null one.
    for result in stored["results"].as_array_mut().unwrap() {
        result["proof"] = Value::Null;
        for attempt in result["attempts"].as_array_mut().unwrap() {
            attempt["proof"] = Value::Null;
        }
    }
    assert_eq!(project.each("status"), json!(["passed", "failed", "failed"]));
    assert_eq!(pluck(&stored["notRun"], "reason"), json!(["pending", "pending"]));

    // `report` reads only the journal, and must find the same results there.
    let ran = project.nvst("report --report json=../out/report.json").exits(0);
    let ran = ran.says(&["Unfinished", "1 passed, 2 failed, 2 not run", "| 4 != 5"]);
    assert_has(&project.read(ran.stdout.trim()), &["The cart adds up", "grep -q 42 cart.txt"]);
    let reported = project.valid("../out/report.json", "results");
    for field in ["runId", "complete", "results", "notRun"] {
        assert_eq!(reported[field], stored[field], "{field}");
    }
    assert_eq!(pluck(&reported["requirements"], "status"), json!(["passing"]));

    // With this file, the third test no longer hangs. The last one needs the stored retry setting.
    project.sh("touch $OUT/started");
    let ran = project.run("fake --resume").exits(1);
    ran.logs(&["3.2 passed", "4.1 passed", "5.1 failed", "5.2 passed"]);
    assert_eq!(project.out("calls"), "3\n4\n5\n5\n");
    let results = project.results();
    assert_eq!((&results["runId"], &results["complete"]), (&stored["runId"], &json!(true)));
    assert_eq!(project.each("status"), json!(["passed", "failed", "passed", "passed", "passed"]));
    for settled in [0, 1] {
        assert_eq!(results["results"][settled], stored["results"][settled]);
    }
    assert_eq!(
        pluck(&project.json(CHECKS)["checks"], "command"),
        json!(["grep -q 42 cart.txt", "grep -q total cart.txt"])
    );
    assert_eq!(project.json(STATE)["phases"]["prototype"]["test_execution"]["status"], "failed");
    assert_eq!(pluck(&history(&project, ""), "runCount"), json!(vec![1; 5]));
}
