//! What the TypeScript toolkit reads, and the summary by requirement.

use crate::support::*;

#[test]
fn the_handoff_has_only_statuses_that_the_toolkit_knows_and_no_nulls() {
    let tests = json!([
        "echo fine",
        {"command": "sleep 300", "timeout": "200ms", "description": "Is quick", "correlatedRequirements": ["FR-1"]},
        "It works",
        "echo wrong; exit 2",
        "true",
        "false",
    ]);
    let project = Project::with(tests)
        .agent("test $NVST_TEST_INDEX != 3 || exit 1; test $NVST_TEST_INDEX != 4 || touch x");
    project.run("fake --only 1,2,3,4,5").exits(3);
    let file = project.json(".agents/flow/it_000001_test-execution-results.json");
    let payloads = pluck(&file["results"], "payload");
    assert_eq!(file["iteration"], "000001");
    assert_eq!(pluck(&file["results"], "testCaseId"), json!(["1", "2", "3", "4", "5"]));
    assert_eq!(
        pluck(&payloads, "status"),
        json!(["passed", "failed", "invocation_failed", "failed", "skipped"])
    );
    assert_eq!(payloads[0]["evidence"], "$ echo fine\nfine\n(exit code 0)");
    assert_eq!(payloads[3]["evidence"], "$ echo wrong; exit 2\nwrong\n(exit code 2)");
    assert_has(payloads[1]["notes"].as_str().unwrap(), &["timeout: "]);
    for result in file["results"].as_array().unwrap() {
        let texts =
            [&result["description"], &result["payload"]["notes"], &result["payload"]["evidence"]];
        assert!(
            texts.iter().all(|text| text.is_string())
                && result["correlatedRequirements"].is_array()
        );
    }
}

#[test]
fn requirements_are_passing_failing_not_run_or_without_a_test() {
    let test = |command, ids| json!({"command": command, "correlatedRequirements": ids});
    let tests = [
        test("true", json!(["fr-1", "FR-2", "US-001-AC01"])),
        test("false", json!("FR-2")),
        test("true", json!(["FR-3"])),
    ];
    let project = Project::with(json!([]));
    project.write(
        PLAN,
        json!({"automatedTests": tests, "exploratoryManualTests": [test("", json!(["FR-5"]))]})
            .to_string(),
    );
    let story = json!({"id": "US-001", "acceptanceCriteria": [{"id": "US-001-AC01"}, {"id": "US-001-AC02"}]});
    let functional: Vec<_> =
        (1..=5).map(|n| json!({"id": format!("FR-{n}"), "description": "x"})).collect();
    let prd = ".agents/flow/it_000001_PRD.json";
    project.write(
        prd,
        json!({"userStories": [story], "functionalRequirements": functional}).to_string(),
    );
    project.run("none --only 1,2").exits(1).says(&[
        "Requirements, failing: FR-2\n",
        "Requirements, no test: US-001-AC02, FR-4\n",
        "Requirements, not run: FR-3\n",
        "Requirements, manual only: FR-5\n",
        "Requirements, passing: US-001, US-001-AC01, FR-1\n",
    ]);
    assert_eq!(project.results()["requirements"][4]["tests"], json!([1, 2]));

    project.write(prd, "{broken");
    project.run("none --only 1").exits(0).says(&["warning:", "PRD.json:1"]);
}
