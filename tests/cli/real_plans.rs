//! Plans and states from the history of the TypeScript toolkit.

use std::fs;

use crate::support::*;

#[test]
#[ignore = "needs the folder of samples from other projects"]
fn every_json_plan_loads_as_prose_but_for_the_empty_one() {
    for path in files_in(&samples("plans/json")) {
        let plan: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        let ran = Project::empty().run(&format!("none --dry-run --plan {}", path.display()));
        match plan["automatedTests"].as_array().unwrap().len() {
            0 => drop(ran.exits(1).says(&["empty_TP.json:3", "the list is empty"])),
            tests => assert_eq!(ran.exits(0).stderr.matches("prose, with no agent").count(), tests),
        }
    }
}

#[test]
#[ignore = "needs the folder of samples from other projects"]
fn every_markdown_plan_is_approved_with_no_row_or_expected_result_lost() {
    for path in files_in(&samples("plans/markdown")) {
        let markdown = fs::read_to_string(&path).unwrap();
        let project = Project::with(json!([]));
        project.write(MARKDOWN, &markdown);
        assert!(!project.nvst("approve test-plan").exits(0).stderr.contains("warning"));
        let plan = project.json(PLAN);
        let tests = [&plan["automatedTests"], &plan["exploratoryManualTests"]]
            .map(|list| list.as_array().unwrap().clone())
            .concat();
        let rows: Vec<_> = markdown.lines().filter(|line| line.starts_with("| TC")).collect();
        assert_eq!(tests.len(), rows.len(), "{path:?}");
        for row in rows {
            let cells: Vec<_> = row.trim().trim_matches('|').split(" | ").map(str::trim).collect();
            let test = tests.iter().find(|test| test["id"] == cells[0]).unwrap();
            assert_eq!(
                (&test["description"], &test["expected"]),
                (&json!(cells[1]), &json!(cells.last()))
            );
        }
    }
}

#[test]
#[ignore = "needs the folder of samples from other projects"]
fn every_state_can_be_approved_and_run_and_keeps_what_is_not_ours() {
    for path in files_in(&samples("plans/state")) {
        let project = Project::empty();
        project.write(STATE, fs::read(&path).unwrap());
        let before = project.json(STATE);
        let markdown = MARKDOWN.replace("000001", before["current_iteration"].as_str().unwrap());
        project.write(&markdown, "| Command |\n|---|\n| true |\n");
        project.nvst("approve test-plan").exits(0);
        project.run("none").exits(0);
        let others = |mut state: Value| {
            for step in ["test_plan", "tp_generation", "test_execution"] {
                state["phases"]["prototype"].as_object_mut().unwrap().shift_remove(step);
            }
            state.as_object_mut().unwrap().retain(|key, _| !key.contains("updated"));
            state.to_string()
        };
        assert_eq!(others(project.json(STATE)), others(before), "{path:?}");
    }
}
