//! The results file, the state, the logs and the two streams.

use std::os::unix::fs::PermissionsExt;

use crate::support::*;

#[test]
fn a_run_reads_well_and_records_each_test() {
    let project = Project::with(json!([])).agent("answer passed 'test -d .agents'");
    let tests = json!([
        "TC-1: The folder exists",
        {"id": "TC-2", "command": "echo 4 != 5; exit 3", "correlatedRequirements": ["FR-1"]},
    ]);
    project.write(
        PLAN,
        json!({"automatedTests": tests, "exploratoryManualTests": ["Look"]}).to_string(),
    );
    let ran = project.run("fake").exits(1).logs(&["1.1 passed", "2.1 failed"]);
    project.results();
    let filters = vec![
        (r"\d{8}-\d{6}-[0-9a-f]{8}", "[run]"),
        (r"\d{4}-\d\d-\d\dT[\d:.]{12}Z", "[time]"),
        (r#"Ms": \d+"#, r#"Ms": 0"#),
        (r" +(\d+ms|\d+\.\ds)\b", " [took]"),
    ];
    insta::with_settings!({filters => filters}, {
        insta::assert_snapshot!("stderr", ran.stderr);
        insta::assert_snapshot!("results", project.read(RESULTS));
    });
}

#[test]
fn an_earlier_green_file_is_gone_before_the_first_test_runs() {
    let project = Project::with(json!([format!("cp {RESULTS} during.json")]));
    project.run("none").exits(0);
    project.run("none").exits(0);
    let during = project.valid("during.json", "results");
    assert_eq!((&during["planPassed"], &during["results"]), (&json!(false), &json!([])));
    assert_eq!(during["runId"], project.results()["runId"]);
}

#[test]
fn the_state_is_kept_true_and_otherwise_as_it_was() {
    let project = Project::with(json!([format!("cp {STATE} during.json; test -f ok")]));
    let state = |status: &str, file: &str, by: &str| {
        format!(
            r#"{{"zeta": 1.50, "current_iteration": "000001", "updated_by": "{by}", "phases": {{"prototype": {{
            "test_execution": {{"status": "{status}", "file": {file}}}, "test_plan": {{"status": "created"}},
            "prototype_approved": false}}}}, "last_updated": ""#
        )
    };
    project.write(STATE, state("pending", "null", "me") + "then\"}");
    let ours =
        |status| state(status, "\"it_000001_test-results.json\"", "nvst:execute-test-plan") + "20";
    project.run("none").exits(1);
    assert_has(&project.read("during.json"), &[&ours("in_progress")]);
    assert_has(&project.read(STATE), &[&ours("failed")]);
    project.write("ok", "");
    project.run("none").exits(0);
    assert_has(&project.read(STATE), &[&ours("completed")]);

    let before = project.read(STATE);
    project.run(&format!("none --plan {PLAN}")).exits(0);
    assert_eq!(project.read(STATE), before);
}

#[test]
fn a_run_leaves_only_its_results_for_git_to_see() {
    let project = Project::with(json!(["echo hi"])).committed();
    project.run("none").exits(0);
    assert_eq!(project.sh("git status --porcelain | grep -v -e '-results.json$' | cat"), "");
}

#[test]
fn a_plan_file_needs_no_state_and_names_its_iteration() {
    let project = Project::empty();
    for (name, iteration) in [("smoke.json", "000000"), ("it_000042_TP.json", "000042")] {
        project.write(name, r#"{"automatedTests": ["true"]}"#);
        let ran = project.run(&format!("none --plan {name}")).exits(0);
        assert!(ran.stdout.starts_with(&format!("iteration=it_{iteration} ")));
        assert!(project.exists(&format!(".agents/flow/it_{iteration}_test-results.json")));
    }
}

#[test]
fn the_search_for_the_root_stops_at_the_git_root() {
    let project = Project::with(json!(["true"]));
    project.sh("mkdir -p inner/deep plain && git init -q inner");
    project.nvst("-C plain execute test-plan --agent none").exits(0);
    project
        .nvst("-C inner/deep execute test-plan --agent none")
        .exits(1)
        .says(&["state.json does not exist"]);
}

#[test]
fn closed_streams_change_nothing() {
    let run = |script: &str| {
        let project = Project::with(json!(["true", "echo no; exit 1", "true"]));
        project.shell(&script.replace("RUN", "$NVST -v execute test-plan --agent none")).exits(1);
        assert_eq!(project.each("status"), json!(["passed", "failed", "passed"]), "{script}");
        project
    };
    run("RUN >&- 2>&-");
    // `yes` writes until the reader is gone, and then dies of SIGPIPE.
    let piped = run("{ yes; echo $? >$OUT/yes; RUN 2>&1; } | true; exit $PIPESTATUS");
    assert_eq!(piped.out("yes"), "141\n");
    if cfg!(target_os = "linux") {
        run("RUN >/dev/full 2>&1");
    }
}

#[test]
fn secrets_are_masked_wherever_they_would_be_kept_shown_or_sent() {
    let cut = "head -c 262140 /dev/zero | tr '\\0' x; echo $API_TOKEN; seq 100000";
    let project =
        Project::with(json!([{"command": format!("{cut}; echo $API_TOKEN $SHORT_KEY; exit 1")}]))
            .agent("listen; echo \"saw $API_TOKEN\"")
            .env("API_TOKEN", "hunter2-hunter2")
            .env("SHORT_KEY", "abc");
    let ran = project.run("fake").exits(1).says(&["[masked] abc", "saw [masked]"]);
    assert!(!ran.stderr.contains("hunt") && !project.out("prompt").contains("hunt"));
    project.shell("grep -r hunt .agents").exits(1);
}

#[test]
fn control_codes_do_not_reach_the_terminal() {
    let project = Project::with(
        json!([{"description": "a\u{1b}[2Jb", "command": r"printf '\033]0;x\nlater\n'; exit 1"}]),
    );
    let ran = project.run("none").exits(1).says(&["ab", "| later"]);
    assert!(!ran.stderr.contains('\u{1b}'));
}

#[test]
fn a_full_disk_exits_3_and_leaves_no_half_written_file() {
    let project = Project::with(json!(vec!["true"; 40]));
    project.run("none").exits(0);
    // A limit on file size fails writes as a full disk does, and needs no privilege.
    let ran = project.shell("trap '' XFSZ; ulimit -f 8; $NVST execute test-plan --agent none");
    ran.exits(3).says(&["cannot write .agents/"]);
    assert_eq!(project.results()["planPassed"], false);
    project.shell("ls -AR .agents | grep tmp").exits(1);
    for line in project.sh("cat .agents/nvst/runs/*/journal.jsonl").lines() {
        serde_json::from_str::<Value>(line).unwrap();
    }
}

#[test]
fn a_replaced_file_keeps_its_mode() {
    let project = Project::with(json!(["true"]));
    let mode = || project.root.join(RESULTS).metadata().unwrap().permissions().mode() & 0o777;
    project.sh("umask 022; $NVST execute test-plan --agent none");
    assert_eq!(mode(), 0o644);
    project.sh(&format!("chmod 660 {RESULTS}; $NVST execute test-plan --agent none"));
    assert_eq!(mode(), 0o660);
}

#[test]
fn old_runs_are_pruned() {
    let project = Project::with(json!(["true"]));
    project.write(CONFIG, "keep-runs = 2");
    let run = |_| {
        project.run("none").exits(0);
        format!("{}\n", project.results()["runId"].as_str().unwrap())
    };
    let ids: Vec<_> = (0..4).map(run).collect();
    assert_eq!(project.sh("ls .agents/nvst/runs"), ids[2..].concat());
}

#[test]
fn what_a_killed_run_was_writing_is_swept_up() {
    let project = Project::with(json!(["true"]));
    project.sh("cd .agents/flow; touch -t 202001010000 .nvst-tmp-old; touch .nvst-tmp-young");
    project.run("none").exits(0);
    assert_eq!(project.sh("ls -A .agents/flow | grep tmp"), ".nvst-tmp-young\n");
}

#[test]
fn nodes_own_stack_frames_do_not_hide_its_message() {
    let frames = "yes '    at run (node:internal/main:1:1)' | head -30";
    let command = format!("echo 'Error: 4 is not' 5; echo '    at a.js:1:2'; {frames}; exit 1");
    let ran = Project::with(json!([{"command": command}])).run("none").exits(1);
    ran.says(&["| Error: 4 is not 5", "|     at a.js:1:2"]);
}
