//! What the agent is asked for a proof, and how far its word goes.

use super::*;
use crate::support::stub::Stub;

fn easy() -> Value {
    json!({"file": "sum.sh", "old": "echo", "new": "false"})
}

#[test]
fn a_weak_check_gets_a_second_ask_within_its_attempt() {
    let project = adding(&[passed(WEAK, json!([bug()])), passed(SOUND, json!([]))]);
    project.run("fake").exits(0).logs(&["1.1 passed"]).says(&["1 proven", "2 agent calls"]);
    assert_has(&project.out("prompt-2"), &["The check is weak", WEAK, "+ echo $(($1 - $2))"]);
    let saved = &project.json(CHECKS)["checks"][0];
    assert_eq!((&saved["command"], &saved["mutations"]), (&json!(SOUND), &json!([bug()])));
}

#[test]
fn easier_mutations_count_neither_at_the_second_ask_nor_in_a_later_run() {
    let project = adding(&[passed(WEAK, json!([bug()])), passed("sh sum.sh 1 1", json!([easy()]))]);
    for calls in [2, 4] {
        project.run("fake").exits(1).says(&["weak_check"]);
        assert_eq!((outcomes(&project), project.agent_calls()), (json!(["missed"]), calls));
    }
}

#[test]
fn a_mutation_is_withdrawn_only_with_a_reason_and_another_in_its_place() {
    let harmless = json!({"file": "sum.sh", "old": "$1 + $2", "new": "$2 + $1"});
    for (others, code) in [(json!([]), 1), (json!([bug()]), 0)] {
        let mut second = passed(SOUND, others);
        second["withdrawn"] = json!([{"mutation": 1, "why": "Addition commutes"}]);
        let project = adding(&[passed(SOUND, json!([harmless])), second]);
        let ran = project.run("fake").exits(code);
        assert_eq!(ran.stderr.contains("withdrawn in sum.sh: Addition commutes"), code == 0);
    }
}

#[test]
fn external_counts_only_for_a_check_that_never_loads_the_file() {
    for (command, code) in [("test -d $OUT", 0), (WEAK, 1), ("grep -qx 'echo .*+.*' sum.sh", 1)] {
        let second =
            json!({"status": "passed", "command": command, "external": "It asks a service"});
        let project = adding(&[passed(command, json!([bug()])), second]);
        project.run("fake").exits(code);
        if code == 0 {
            assert_eq!(project.json(CHECKS)["checks"][0]["external"], "It asks a service");
            project.run("none --prove").exits(0).says(&["1 unproven", "It asks a service"]);
        }
    }
}

#[test]
fn your_own_command_gets_mutations_from_an_agent_that_never_sees_it() {
    let project = adding(&[json!({"mutations": [bug()]}), json!({"mutations": [easy()]})]);
    project.plan(json!([{"description": "It adds two numbers", "command": WEAK}]));
    project.run("fake --replay --prove").exits(0).says(&["warning: your command", "1 weak"]);
    assert!(!project.out("prompt-1").contains(WEAK));
    project.run("none --require-proof").exits(1).says(&["weak_check"]);
    project.run("fake --replay --prove").exits(0);
    assert_eq!(project.agent_calls(), 1);
    project.run("fake --replay --refresh-mutations").exits(0);
    assert_eq!(project.valid(CHECKS, "checks")["checks"][0]["mutations"], json!([bug(), easy()]));
}

#[test]
fn stale_mutations_are_replaced_and_a_broken_agent_leaves_the_test_unproven() {
    let project = adding(&[passed(SOUND, json!([bug()])), json!({"mutations": [easy()]})]);
    project.run("fake").exits(0);
    project.write("sum.sh", "echo $(($1+$2))\n");
    project.run("none --prove").exits(0).says(&["stale in sum.sh"]);
    project.run("fake --replay --prove").exits(0).says(&["1 proven"]);
    assert_eq!(project.json(CHECKS)["checks"][0]["mutations"], json!([easy()]));

    let project = adding(&[passed(SOUND, json!([]))]);
    project.run("fake").exits(0).says(&["there are no mutations"]);
    project.agent("exit 1").run("fake --replay --prove").exits(0).says(&["the agent broke"]);
}

#[test]
#[ignore = "needs the agent CLIs that .ci/install-tools installs"]
fn claude_and_codex_deliver_mutations() {
    for agent in ["claude", "codex"] {
        let project = adding(&[]).committed();
        let say = |answer: Value| json!([{"say": format!("Found it.\n{answer:#}")}]);
        let rules = json!([
            {"match": "The check is weak", "steps": say(passed(SOUND, json!([])))},
            {"match": "TC-1", "steps": say(passed(WEAK, json!([bug()])))},
        ]);
        let stub = Stub::start(&project, &rules);
        stub.nvst(&project, agent, "execute test-plan --timeout 4m")
            .exits(0)
            .says(&["1 proven", "2 agent calls"]);
        let requests = project.out("requests");
        stub.command(&project, agent)
            .arg(NVST)
            .args("execute test-plan --agent none --require-proof".split(' '))
            .output()
            .map(Ran::from)
            .unwrap()
            .exits(0);
        assert_eq!(project.out("requests"), requests);
    }
}
