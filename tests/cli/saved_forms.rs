//! Encodings, line endings and comments in input files do not change the result.

use crate::support::*;

fn forms(text: &str) -> Vec<Vec<u8>> {
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    vec![
        text.replace('\n', "\r").into(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        marked.into(),
    ]
}

#[test]
fn encodings_line_endings_comments_and_trailing_commas() {
    let plan = "{ // the plan\n\"automatedTests\": [\n{\"id\": 7, \"command\": \"test $NVST_ATTEMPT = 2 # é\",},\n], }";
    let state = "{\n/* ours */ \"current_iteration\": 1,\n\"phases\": {\"prototype\": {\"test_plan\": {\"status\": \" Created\"},}}}";
    for ((plan, state), config) in
        forms(plan).into_iter().zip(forms(state)).zip(forms("# é\nretry-on-fail = 1\n"))
    {
        let project = Project::empty();
        [(PLAN, plan), (STATE, state), (CONFIG, config)]
            .into_iter()
            .for_each(|(path, content)| project.write(path, content));
        project.run("none --only 7").exits(0).logs(&["1.1 failed", "1.2 passed"]);
        assert_eq!(project.each("command"), json!(["test $NVST_ATTEMPT = 2 # é"]));
    }
}

#[test]
fn every_spelling_of_the_iteration() {
    for spelling in ["7", "7.0", "\"7\"", "\"it_000007\"", "\" 000007 \""] {
        let project = Project::with(json!([]));
        project.write(STATE, project.read(STATE).replace("\"000001\"", spelling));
        project.write(".agents/flow/it_000007_TP.json", r#"{"automatedTests": ["true"]}"#);
        assert!(project.run("none").exits(0).stdout.starts_with("iteration=it_000007 "));
    }
}

#[test]
fn markdown_in_any_form_gives_the_same_plan() {
    let clean = include_str!("../fixtures/test-plan.md");
    let approve = |markdown: &[u8]| {
        let project = Project::with(json!([]));
        project.write(MARKDOWN, markdown);
        project.nvst("approve test-plan").exits(0);
        project.read(PLAN)
    };
    let expected = approve(clean.as_bytes());
    assert_eq!(approve(clean.replace(' ', "\u{a0}").as_bytes()), expected);
    forms(clean).iter().for_each(|form| assert_eq!(approve(form), expected));
}
