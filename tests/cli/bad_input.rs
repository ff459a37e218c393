//! Errors name the bad file, the position and the fix. Nothing runs, and the old results stay.

use crate::support::*;

#[track_caller]
fn assert_refused(path: &str, content: Option<&[u8]>, says: &[&str]) {
    let project = Project::with(json!(["touch ran.txt"]));
    project.write(RESULTS, "old results");
    match content {
        Some(content) => project.write(path, content),
        None => std::fs::remove_file(project.root.join(path)).unwrap(),
    }
    project.run("none").exits(1).logs(&[]).says(&[path]).says(says);
    assert_eq!(project.read(RESULTS), "old results");
    assert!(!project.exists("ran.txt"));
}

#[track_caller]
fn assert_all_refused(path: &str, cases: &[(&str, &[&str])]) {
    for (content, says) in cases {
        assert_refused(path, Some(content.as_bytes()), says);
    }
}

#[test]
fn missing_empty_broken_and_oversized_files() {
    for path in [STATE, PLAN] {
        assert_refused(path, None, &["does not exist", "nvst "]);
        assert_refused(path, Some(b"{\n\"caf\xe9\": 1}"), &[":2:", "Save the file as UTF-8"]);
        assert_refused(path, Some(b"{\0}\0"), &[":1:", "Save the file as UTF-8"]);
        assert_all_refused(
            path,
            &[
                (" \n", &["is empty"]),
                ("{\n  \"a\": 1\n  \"b\": 2\n}", &["not valid JSON", "comma"]),
                ("{\"a\": 1,\n \"a\": 2}", &[":2:2", "`a` is given twice"]),
                ("[]", &[":1:1", "one JSON object"]),
                ("{\n<<<<<<< HEAD\n}", &[":2:", "merge conflict"]),
                (&" ".repeat(17 << 20), &["16 MiB"]),
                (&"[".repeat(100_000), &["limit of 64"]),
                (&("[".repeat(65) + &"]".repeat(65)), &["limit of 64"]),
            ],
        );
    }
}

#[test]
fn states() {
    let pending = r#"{"current_iteration": "000001",
        "phases": {"prototype": {"test_plan": {"status": "pending"}}}}"#;
    assert_all_refused(
        STATE,
        &[
            (
                pending,
                &[":2:58", "phases.prototype.test_plan.status", "\"pending\"", "\"created\""],
            ),
            (r#"{"current_iteration": "000001", "phases": {}}"#, &["status: is missing"]),
            (
                r#"{"current_iteration": "../1", "phases": {}}"#,
                &["current_iteration", "six digits"],
            ),
            (r#"{"phases": {}}"#, &["`current_iteration` is missing"]),
        ],
    );
}

#[test]
fn plans() {
    let plan = |tests: &str| format!("{{\"automatedTests\": [\"touch ran.txt\",\n{tests}]}}");
    assert_all_refused(
        PLAN,
        &[
            (r#"{"automatedTests": []}"#, &["automatedTests: the list is empty"]),
            (r#"{"automatedTest": ["true"]}"#, &["`automatedTests` is missing", "`automatedTest`"]),
            (&plan(r#"" ""#), &[":2:1", "automatedTests[1]", "blank"]),
            (&plan(r#"{"comand": "true"}"#), &["blank", "did you mean `command`"]),
            (&plan("7"), &["automatedTests[1]", "a string, or an object"]),
            (&plan(r#"{"command": ["a"]}"#), &["automatedTests[1].command", "one string"]),
            (&plan(r#"{"command": "a", "timeout": "soon"}"#), &["[1].timeout", "90s"]),
            (&plan(r#"{"command": "a", "id": "a\nb"}"#), &["[1].id", "one line"]),
            (&plan(r#""A-1: x", {"id": "A-1", "command": "a"}"#), &["test 2 has the id `A-1` too"]),
            (&plan(&"\"true\",".repeat(100_000)), &["limit of 100000"]),
        ],
    );
}

#[test]
fn configs() {
    assert_all_refused(
        CONFIG,
        &[
            ("\ntimout = 5", &[":2:1", "unknown key `timout`", "`timeout`?"]),
            ("trust-agent = true", &["Pass `--trust-agent`"]),
            ("iterations = 0", &[":1:14", "iterations = 0"]),
            ("timeout = 'soon'", &["not a duration"]),
            ("[agents.x]\nprogram = 'x'", &["unknown key `program`", "command, args"]),
            ("timeout = ", &[":1:"]),
        ],
    );
}
