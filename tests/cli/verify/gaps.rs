//! What a pass says nothing about.

use super::*;

/// A repository with `files` committed, and `test` as its test command.
fn tested_by(test: &str, files: &[(&str, &str)]) -> Project {
    let project = Project::empty();
    project.write(PROFILE, json!({"commands": {"lint": "true", "test": test}}).to_string());
    files.iter().for_each(|(path, text)| project.write(path, text));
    project.committed()
}

#[track_caller]
fn gaps(project: &Project) -> Vec<String> {
    let gap = |gap: &Value| format!("{} {}", gap["kind"].as_str().unwrap(), gap["files"]);
    report(project, "", 0)["gaps"].as_array().unwrap().iter().map(gap).collect()
}

#[test]
fn a_new_test_file_counts_only_if_the_runner_loads_it() {
    let project = tested_by(
        "for file in tests/test_*.py; do sh -n $file || exit; done",
        &[("tests/test_a.py", "")],
    );
    let test = "cat <<END\ndef test_b():\nEND\n";
    project.write("tests/test_b.py", test);
    project.write("tests/helpers.py", "x = 1\n");
    project.nvst("verify --strict").exits(0).says(&["Verified."]);
    project.write("tests/cart_tests.py", test);
    assert_eq!(gaps(&project), [r#"test_not_run ["tests/cart_tests.py"]"#]);
    project.nvst("verify").exits(0).says(&["Verified, with 1 gap."]);
    project.nvst("verify --strict").exits(3).says(&["Not verified."]);
    assert_eq!(project.read("tests/test_b.py"), test);
}

#[test]
fn a_focused_test_and_a_script_that_only_echoes_are_gaps() {
    let package = r#"{"scripts": {"test": "echo 'no tests yet'"}}"#;
    let project =
        tested_by("npm test", &[("package.json", package), ("a.test.js", "it('a', f);\n")]);
    project.program("npm", "exit 0");
    project.write("a.test.js", "// it.only is banned\nit('a', f);\n");
    assert_eq!(gaps(&project), [r#"idle_script ["package.json"]"#]);
    project.write("a.test.js", "it.only('a', f);\n");
    assert_eq!(gaps(&project)[0], r#"focused_test ["a.test.js"]"#);
    project.nvst("verify").exits(0).says(&["Verified, with 2 gaps."]);
}

#[test]
fn code_behind_a_feature_that_is_off_is_a_gap() {
    let source = "#[cfg(feature = \"on\")]\nfn a() {\n    1;\n}\n#[cfg(feature = \"off\")]\nfn b() {\n    2;\n}\n\
                  #[cfg(feature = \"off\")]\nmod extra;\nfn c() {\n    3;\n}\n";
    let manifest = "[features]\ndefault = ['on']\non = []\noff = []";
    let project = tested_by(
        "cargo test",
        &[("Cargo.toml", manifest), ("src/lib.rs", source), ("src/extra.rs", "")],
    );
    project.program("cargo", "exit 0");
    project.write("src/lib.rs", source.replace(['1', '3'], "4"));
    assert_eq!(gaps(&project), [""; 0]);
    project.write("src/lib.rs", source.replace('2', "4"));
    project.write("src/extra.rs", "fn d() {}");
    assert_eq!(gaps(&project), [r#"behind_feature ["src/extra.rs (off)","src/lib.rs (off)"]"#]);
}
