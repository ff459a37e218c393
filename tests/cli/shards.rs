//! `--shard` and `nvst merge`.

use crate::support::*;

fn sharded(tests: Value, total: usize) -> Project {
    let project = Project::with(tests);
    for index in 1..=total {
        project.run(&format!("none --shard {index}/{total} --report json=s{index}.json"));
    }
    project
}

#[test]
fn shards_cover_the_plan_once_and_merge_into_the_whole() {
    let test = |command| json!({"command": format!("echo $NVST_TEST_INDEX >>$OUT/ran; {command}"), "correlatedRequirements": ["FR-1"]});
    let project = sharded(["true", "true", "true", "false", "true"].map(test).to_vec().into(), 3);
    assert_eq!(project.out("ran"), "1\n4\n2\n5\n3\n");
    assert_eq!(project.json("s2.json")["planPassed"], false);

    let ran =
        project.nvst("merge s3.json s1.json s2.json --report json=all.json --report junit=all.xml");
    ran.exits(1).logs(&[]).says(&["4 passed, 1 failed", "Requirements, failing: FR-1"]);
    let all = project.valid("all.json", "results");
    assert_eq!(pluck(&all["results"], "testIndex"), json!([1, 2, 3, 4, 5]));
    assert_eq!(
        (&all["notRun"], &all["shard"], &all["complete"]),
        (&json!([]), &Value::Null, &json!(true))
    );
    assert_eq!(project.read("all.xml").matches("<testcase").count(), 5);
}

#[test]
fn an_empty_shard_passes_and_no_shard_touches_the_state() {
    let project = sharded(json!(["true"]), 2);
    let state = project.read(STATE).replace("\"test_plan\"", "\"test_execution\":{},\"test_plan\"");
    project.write(STATE, &state);
    project.run("none --shard 2/2").exits(0).logs(&[]);
    assert_eq!(project.read(STATE), state);
    project.nvst("merge s1.json s2.json --report json=all.json").exits(0);
    assert_eq!(project.json("all.json")["planPassed"], true);
    for shard in ["0/2", "3/2", "1", "1/0"] {
        project.run(&format!("none --shard {shard}")).exits(2);
    }
}

#[test]
fn a_missing_repeated_foreign_or_damaged_shard_is_an_error() {
    let project = sharded(json!(["true", "true"]), 2);
    project.run("none --shard 2/3 --report json=third.json").exits(0);
    project.plan(json!(["true", "exit 0"]));
    project.run("none --shard 2/2 --report json=other.json").exits(0);
    project.write("cut.json", &project.read("s2.json")[..200]);
    let commits = json!({"baseBranch": "main", "base": "a", "current": "b"});
    for (key, value) in [("browser", json!("firefox")), ("commits", commits)] {
        let mut shard = project.json("s2.json");
        shard[key] = value;
        project.write(&format!("{key}.json"), shard.to_string());
    }
    for (second, says) in [
        ("browser.json", "ran in another browser"),
        ("commits.json", "compared other commits"),
        ("", "a shard is missing: 2/2"),
        ("s1.json", "shard 1/2 is repeated"),
        ("other.json", "from another plan"),
        ("third.json", "from another split"),
        ("cut.json", "cut.json is not a results file"),
        ("gone.json", "gone.json does not exist"),
    ] {
        project.write("all.json", "an earlier pass");
        project
            .nvst(&format!("merge s1.json {second} --report json=all.json"))
            .exits(1)
            .says(&[says]);
        assert!(!project.exists("all.json"));
    }
}

#[test]
fn a_shard_that_was_cut_off_cannot_merge_into_a_pass() {
    let project = sharded(json!(["true", format!("cp {RESULTS} unfinished.json")]), 2);
    project
        .nvst("merge s1.json unfinished.json")
        .exits(3)
        .says(&["Shard 2/2: it never finished", "1 not run"]);
}

#[test]
#[ignore = "needs actionlint, which .ci/install-tools installs"]
fn the_manuals_github_workflow_is_valid() {
    let manual = include_str!("../../docs/ci.md");
    let project = Project::empty();
    project
        .write("tests.yml", manual.split("```yaml\n").nth(1).unwrap().split("```").next().unwrap());
    project.link(&tools().join("conda/bin/actionlint"));
    assert_has(&project.read("tests.yml"), &["matrix", "nvst merge"]);
    project.sh("actionlint tests.yml");
}

#[test]
fn a_shard_from_another_commit_is_an_error() {
    let project = Project::with(json!(["true", "true"])).committed();
    for index in [1, 2] {
        project.run(&format!("none --shard {index}/2 --report json=s{index}.json")).exits(0);
    }
    project.nvst("merge s1.json s2.json").exits(0);
    project.sh("git commit -qm later --allow-empty");
    project.run("none --shard 1/2 --report json=s1.json").exits(0);
    project.nvst("merge s1.json s2.json").exits(1).says(&["s2.json ran at commit"]);
}

#[test]
fn a_shard_with_no_known_commit_is_not_merged_with_one_that_has_one() {
    let project = Project::with(json!(["true", "true"]));
    project.run("none --shard 1/2 --report json=../out/1.json").exits(0);
    // Git takes this for another user's repository, as in a container.
    let project = project.committed().env("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1");
    project.run("none --shard 2/2 --report json=../out/2.json").exits(0);
    project
        .nvst("merge ../out/1.json ../out/2.json")
        .exits(1)
        .says(&["ran at commit", "no known commit"]);
}
