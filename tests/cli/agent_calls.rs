//! Every command counts each agent call and keeps its transcript, however the call ends.

use crate::support::*;

const EDITS: &str = "echo more >>README";
const KILLS_ITS_WORKER: &str = "kill -9 $PPID; sleep 300";
const NO_FINDINGS: &str = r#"echo '{"findings": []}'"#;
const VISUAL: &str = "execute visual-tests --agent fake --force --retry-on-fail 0";

/// Compares the newest run's record with what the fake agent counted, and returns that number.
#[track_caller]
fn calls(project: &Project) -> usize {
    project.nvst("report --report json=../out/report.json").exits(0);
    let report: Value = serde_json::from_str(&project.out("report.json")).unwrap();
    let counted = project.agent_calls();
    assert_eq!(report["summary"]["agentCalls"], counted);
    let run = project.root.join(".agents/nvst/runs").join(report["runId"].as_str().unwrap());
    let transcripts = files_in(&run.join("transcripts"));
    assert_eq!(transcripts.len(), counted);
    for path in transcripts {
        assert_has(&std::fs::read_to_string(path).unwrap(), &["=== prompt", "a test runner"]);
    }
    counted
}

fn plan(agent: &str) -> Project {
    let project = Project::with(json!(["The cart adds up", {"command": "test -f README"}]));
    project.write("README", "");
    project.agent(agent).committed()
}

#[test]
fn a_plan_counts_calls_that_answer_break_edit_or_lose_their_worker() {
    for (agent, code, expected) in [
        ("answer passed 'test -f README'", 0, 2),
        ("exit 1", 1, 2),
        (EDITS, 3, 1),
        (KILLS_ITS_WORKER, 1, 4),
    ] {
        let project = plan(agent);
        project.run("fake").exits(code);
        assert_eq!(calls(&project), expected, "{agent}");
    }
}

#[test]
fn a_call_in_flight_outlives_kill_9_and_a_resumed_run_adds_to_it() {
    let project = plan(&format!("{HANGS_ONCE}; answer passed 'test -f README'"));
    project.run_killed("fake");
    assert_eq!(calls(&project), 1);
    project.run("fake --resume").exits(0);
    assert_eq!(calls(&project), 3);
}

fn change(agent: &str, testing: Value) -> Project {
    let project = Project::empty();
    let commands =
        json!({"typecheck": "true", "lint": "test ! -f broken", "test": "true", "testE2E": "true"});
    project
        .write("docs/project.json", json!({"commands": commands, "testing": testing}).to_string());
    project.write("README", "");
    let project = project.agent(agent).committed();
    project.write("notes.txt", "new");
    project
}

#[test]
fn verify_counts_its_critics_fixer_and_testers() {
    let critic = || json!({"alwaysInclude": ["security-critic"]});
    for (agent, code, expected) in [(NO_FINDINGS, 0, 1), (EDITS, 3, 1), (KILLS_ITS_WORKER, 1, 2)] {
        let project = change(agent, critic());
        project.nvst("verify --agent fake").exits(code);
        assert_eq!(calls(&project), expected, "{agent}");
    }
    for (fixer, code) in [("rm broken", 0), (KILLS_ITS_WORKER, 3)] {
        let project = change(fixer, json!({}));
        project.write("broken", "");
        project.nvst("verify --agent fake --fix").exits(code);
        assert_eq!(calls(&project), 1);
    }
    let project = change("touch a.test.js", json!({"alwaysInclude": ["jest-tester"]}));
    project.nvst("verify --agent fake --write-tests").exits(0);
    assert_eq!(calls(&project), 1);
}

#[test]
fn verify_stops_asking_a_broken_agent() {
    let critics: Vec<_> = (1..=20).map(|n| format!("critic-{n}")).collect();
    let project = change("exit 1", json!({"alwaysInclude": critics}));
    project.nvst("verify --agent fake").exits(1).says(&["it was not asked"]);
    // Eight critics start at once, and each of the first two that break makes room for one more.
    assert!(calls(&project) <= 10);
}

#[test]
#[ignore = "needs `script`, for a terminal"]
fn a_call_from_the_menu_is_added_to_the_finished_run() {
    let project = change("mkdir -p e2e; touch e2e/a.spec.ts", json!({}));
    project.link(&which::which("script").unwrap());
    project
        .sh(r#"printf 'e\ns\n' | SHELL=/bin/sh script -qec "$NVST verify --agent fake" /dev/null"#);
    assert_eq!(calls(&project), 1);
}

fn shop(agent: &str) -> Project {
    let project = Project::empty().with_browsers().with_files("docs/examples/shop");
    project.write(CONFIG, "agents.fake.command = ['fake-agent']\nbrowser.serve = 'serve'");
    project.write("README", "");
    project.agent(agent).committed()
}

#[test]
#[ignore = "needs the browsers that .ci/install-tools installs"]
fn visual_tests_count_the_judge_and_the_writer_of_suites() {
    let meant = r#"echo '{"pass": true, "confidence": 1}'"#;
    for (judge, code, expected) in [(meant, 0, 2), (EDITS, 3, 1), (KILLS_ITS_WORKER, 1, 2)] {
        let project = shop(judge);
        project.sh("sed -i 's/$13/$18/' index.html");
        project.nvst(VISUAL).exits(code);
        assert_eq!(calls(&project), expected, "{judge}");
    }
    for (writer, code, expected) in [("true", 1, 2), (EDITS, 3, 1), (KILLS_ITS_WORKER, 3, 1)] {
        let project = shop(writer);
        project.write("tests/visual/front-page.md", "Checkpoint: top");
        project.nvst(VISUAL).exits(code);
        assert_eq!(calls(&project), expected, "{writer}");
    }
}
