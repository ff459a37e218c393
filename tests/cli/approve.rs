//! Markdown plans.

use crate::support::*;

const HEAD: &str = "| Test Case ID | Description | Mode |\n|---|---|---|\n";

fn approved(markdown: &str) -> Project {
    let project = Project::empty();
    project.write(STATE, r#"{"current_iteration": "000001", "phases": {"prototype": {"x": 1}}}"#);
    project.write(MARKDOWN, markdown);
    project.nvst("approve test-plan").exits(0).logs(&[]);
    project
}

#[test]
fn approval_keeps_everything_and_lets_the_plan_run() {
    let project = approved(include_str!("../fixtures/test-plan.md"));
    project.valid(PLAN, "plan");
    insta::assert_snapshot!("approved", project.read(PLAN));
    let state = project.json(STATE);
    let steps = json!({
        "x": 1,
        "test_plan": {"status": "created", "file": "it_000001_test-plan.md"},
        "tp_generation": {"status": "created", "file": "it_000001_TP.json"},
    });
    assert_eq!(
        (&state["phases"]["prototype"], &state["updated_by"]),
        (&steps, &json!("nvst:approve-test-plan"))
    );
    project.run("none --only TC-2,TC-3").exits(0);
    project.run(&format!("none --only TC-2 --plan {MARKDOWN}")).exits(0).logs(&["2.1 passed"]);
}

#[test]
fn a_row_that_could_be_lost_or_misread_is_refused_with_its_line() {
    let command = "| Description | Command |\n|---|---|\n| a | `a` then `b` |\n";
    for (markdown, says) in [
        (
            format!("{HEAD}| A | a | automated |\n\n| B | b | automated |\n"),
            ":5:1: this row is not part of a table",
        ),
        (format!("{HEAD}| A | a | b | automated |\n"), ":3:1: this row has more cells"),
        (
            format!("{HEAD}| A | a | semi-automated |\n"),
            ":3:1: the mode `semi-automated` is unclear",
        ),
        (format!("{HEAD}| A | a | auto |\n| A | b | manual |\n"), ":4:1: the id `A` is used at"),
        (format!("{HEAD}| A | | auto |\n"), ":3:1: this row has no description"),
        (format!("{HEAD}| A | a | manual |\n"), "has no automated test"),
        (
            HEAD.replace("---|---|", "---|") + "| A | a | auto |\n",
            ":1:1: this row is not part of a table",
        ),
        (command.replace("`a` then `b`", "export the data"), "does not read as one command"),
        ("| ID | What is checked |\n|---|---|\n| TC-1 | a |\n".into(), "describes none"),
        (
            "# Manual tests\n| ID | Description |\n|---|---|\n| A | a |\n".into(),
            "has no automated test",
        ),
        (command.to_owned(), ":3:1: the Command cell"),
    ] {
        let project = Project::with(json!(["true"]));
        let before = (project.read(PLAN), project.read(STATE));
        project.write(MARKDOWN, markdown);
        project.nvst("approve test-plan").exits(1).says(&[MARKDOWN, says]);
        assert_eq!((project.read(PLAN), project.read(STATE)), before);
    }
}

#[test]
fn approving_again_keeps_hand_written_keys_of_unchanged_tests_and_the_old_plan() {
    let project = approved(&format!("{HEAD}| A | a | auto |\n| B | b | auto |\n"));
    let edited = project.read(PLAN).replace("\"status\"", "\"command\": \"true\", \"status\"");
    project.write(PLAN, &edited);
    project.write(MARKDOWN, format!("{HEAD}| A | a | auto |\n| B | reworded | auto |\n"));
    project.nvst("approve test-plan").exits(0).says(&["TP.previous.json"]);
    assert_eq!(pluck(&project.json(PLAN)["automatedTests"], "command"), json!(["true", null]));
    assert_eq!(project.read(".agents/nvst/it_000001_TP.previous.json"), edited);
}

#[test]
fn a_json_plan_takes_its_expected_results_from_the_markdown_beside_it() {
    let project = Project::with(json!([{"id": "TC-1", "description": "Totals"}])).agent("listen");
    project.write(MARKDOWN, include_str!("../fixtures/test-plan.md"));
    project.run("fake").exits(1);
    assert_has(&project.out("prompt"), &["`total()` is 5"]);
}

#[test]
fn a_command_deleted_from_the_markdown_does_not_come_back() {
    let project = approved("| Description | Command |\n|---|---|\n| It works | `true` |\n");
    project.write(MARKDOWN, project.read(MARKDOWN).replace("`true`", ""));
    project.nvst("approve test-plan").exits(0);
    project.run("none").exits(1).says(&["no_check"]);
}

#[test]
fn tables_of_settings_and_chores_are_no_tests() {
    let project = Project::with(json!(["true"]));
    project.write(
        MARKDOWN,
        "## Environment\n| Variable | Description |\n|--|--|\n| PORT | any |\n\n\
         ## Tests\n| Command |\n|--|\n| `ls` |\n\n\
         ## Clean-up\n| Command | Description |\n|--|--|\n| `rm a.txt` | tidies |\n",
    );
    project.nvst("approve test-plan").exits(0).says(&["test-plan.md:12:1: this table is not read"]);
    let plan = project.json(PLAN);
    assert_eq!(pluck(&plan["automatedTests"], "command"), json!(["ls"]));
    assert_eq!(plan["environmentData"], json!(["Variable | Description", "PORT | any"]));
}

#[test]
fn a_changed_plan_is_no_longer_completed() {
    let project = Project::with(json!(["true"]));
    let state = project.read(STATE).replace("\"test_plan\"", "\"test_execution\":{},\"test_plan\"");
    project.write(STATE, state);
    let approve = |command: &str| {
        project.write(MARKDOWN, format!("| Command |\n|--|\n| `{command}` |\n"));
        project.nvst("approve test-plan").exits(0);
        project.json(STATE)["phases"]["prototype"]["test_execution"]["status"].clone()
    };
    approve("true");
    project.run("none").exits(0);
    assert_eq!([approve("true"), approve("false")], ["completed", "pending"]);
}

#[test]
fn a_table_of_coverage_holds_no_tests_and_a_test_added_later_needs_approval() {
    let project = Project::with(json!(["true"]));
    let tests = "| ID | Description | Command |\n|---|---|---|\n| T-1 | It runs | `true` |\n";
    let coverage = "| FR-ID | Description | Covered by Test Case(s) |\n|---|---|---|\n| FR-1 | Runs | T-1 |\n\n\
        | Requirement | Description |\n|---|---|\n| FR-1 | Runs |\n\n";
    project.write(MARKDOWN, format!("{coverage}{tests}"));
    project.nvst("approve test-plan").exits(0).says(&["1 automated test"]);
    project.write(MARKDOWN, tests.replace("It runs", "It walks"));
    project.run("none").exits(0).says(&["differs from the plan that runs, in T-1"]);
    project.write(MARKDOWN, format!("{tests}| T-2 | It stops | `false` |\n"));
    project
        .run("none")
        .exits(1)
        .logs(&[])
        .says(&["the approved plan lacks: T-2", "nvst approve test-plan"]);
}
