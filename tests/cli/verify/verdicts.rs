//! When a change is called verified, and when it is blocked.

use super::*;

#[test]
fn a_critics_word_alone_verifies_nothing() {
    let project = Project::empty();
    project.write(PROFILE, json!({"testing": {"alwaysInclude": ["a-critic"], "activities": {"a-critic": "echo '{\"findings\": []}'"}}}).to_string());
    let project = project.committed();
    project.write("notes.md", "x");
    project.nvst("verify").exits(3).says(&["only reviews have passed"]);
}

#[test]
fn a_fixer_that_gets_rid_of_a_test_verifies_nothing() {
    for (edit, code, said) in [
        ("echo 'X = 1' >a.py", 0, "Verified"),
        ("rm test_a.py", 3, "test_a.py is gone"),
        ("sed -i s/test_a/check_a/ test_a.py", 3, "has lost a test"),
        ("sed -i 's/assert/# assert/' test_a.py", 3, "has lost an assertion"),
        ("sed -i '1i @pytest.mark.skip' test_a.py", 3, "now skips tests"),
        ("echo 'collect_ignore = []' >conftest.py", 3, "now skips tests"),
        (
            "echo 'tool.pytest.ini_options.addopts = 1' >pyproject.toml",
            3,
            "changes what the runner collects",
        ),
    ] {
        let fixer = format!("{edit}; touch $OUT/fixed");
        let project = project(
            "a.py",
            json!({"capabilities": {"ui": false}, "commands": {"test": "test -f $OUT/fixed"}, "testing": {"activities": {"fixer": fixer}}}),
        );
        project.write("test_a.py", "def test_a():\n    assert X == 1\n");
        project.nvst("verify --fix").exits(code).says(&[said]);
    }
}

#[test]
fn a_missing_tool_blocks_but_one_that_the_tested_code_calls_is_a_failure() {
    let project = project("a.ts", json!({"commands": {"lint": "no-such-linter ."}}));
    project.nvst("verify").exits(3).says(&["needs no-such-linter, which is not installed"]);
    let project = super::project("a.ts", json!({"commands": {"lint": "sh a.sh"}}));
    project.write("a.sh", "misspelt_function");
    project.nvst("verify").exits(1);
}

#[test]
fn a_project_with_no_end_to_end_suite_can_say_so() {
    let project = project("src/auth/a.ts", json!({"commands": {"testE2E": null}}));
    project.nvst("verify").exits(3).says(&["--skip e2e"]);
    project.write(CONFIG, "verify.e2e = false");
    project.nvst("verify").exits(0);
    project.write(CONFIG, "");
    project.nvst("verify --skip e2e").exits(0);
    assert!(project.read(DEBT).contains("src/auth/a.ts"));
}

#[test]
#[ignore = "needs the browsers that .ci/install-tools installs"]
fn nvsts_own_suites_are_an_end_to_end_suite() {
    let project = project("src/auth/a.ts", json!({"commands": {"testE2E": null}})).with_browsers();
    let step = json!({"action": "navigation", "selector": format!("file://{}/a.html", project.root.display()),
        "assertions": [{"type": "text-content", "selector": "h1", "expected": "Hi", "timeout": "300ms"}]});
    project.write(
        "tests/browser/a.json",
        json!({"name": "A", "testCases": [{"id": "a", "steps": [step]}]}).to_string(),
    );
    project.write("a.html", "<h1>Hi</h1>");
    assert!(steps(&project, "", 0).contains("e2e=passed"));
    project.nvst("verify --skip e2e").exits(1);
    project.write("a.html", "<h1>Bye</h1>");
    assert!(steps(&project, "", 1).contains("e2e=failed"));
}

#[test]
fn python_tests_and_their_data_get_the_python_tester() {
    let project = project("tests/test_a.py", json!({}));
    project.write("pyproject.toml", "");
    project.write("tests/data.json", "{}");
    assert_eq!(report(&project, "--dry-run", 0)["unit"], json!(["python-tester"]));
}

#[test]
fn a_file_that_a_step_edits_is_named() {
    let project = project("a.ts", json!({"commands": {"lint": "echo x >other.txt"}}));
    project.nvst("verify").exits(0).says(&["while lint ran: other.txt (new)"]);
}

#[test]
#[ignore = "needs the linters that .ci/install-tools installs"]
fn ruff_and_eslint_edit_nothing_whatever_their_settings_say() {
    let python = Project::empty();
    python.link(&tools().join("conda/bin/ruff"));
    python.write("pyproject.toml", "[tool.ruff]\nfix = true");
    let mut projects = vec![(python, "a.py", "import os\n")];
    for scripts in
        [json!({"lint": "eslint . --fix"}), json!({"prelint": "eslint --fix .", "lint": "true"})]
    {
        let node = node_project();
        node.link(&tools().join("conda/bin/npm"));
        node.write("package.json", json!({"scripts": scripts}).to_string());
        node.write("eslint.config.mjs", "export default [{rules: {semi: 'error'}}];");
        projects.push((node, "a.js", "let a = 1\n"));
    }
    for (project, file, source) in projects {
        let project = project.committed();
        project.write(file, source);
        assert!(steps(&project, "", 1).contains("lint=failed"));
        assert_eq!(project.read(file), source);
    }
}
