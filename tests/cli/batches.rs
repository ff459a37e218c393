//! `--batch`: several tests share one call, and each is still run, proved and logged alone.

use crate::support::stub::Stub;
use crate::support::*;

fn project(tests: usize) -> Project {
    let project = Project::with((1..=tests).map(|n| format!("TC-{n}: Rule {n} holds")).collect());
    project.write("double.sh", "echo $(($1 * 2))\n");
    project
}

fn answer(n: usize, command: &str) -> Value {
    let bug = json!({"file": "double.sh", "old": "* 2", "new": "* 3"});
    json!({"id": format!("TC-{n}"), "status": "passed", "command": command, "mutations": [bug]})
}

fn sound(n: usize) -> Value {
    answer(n, &format!("test $(sh double.sh {n}) = {}", n * 2))
}

/// Its agent gives `several` to a batch, and a sound answer to a test that is asked for alone.
fn answering(tests: usize, several: &str) -> Project {
    let project = project(tests);
    project.write("../out/several", several);
    (1..=tests).for_each(|n| project.write(&format!("../out/TC-{n}"), sound(n).to_string()));
    project.agent(r#"echo $NVST_TEST_IDS >>$OUT/asked; cat "$OUT/$NVST_TEST_IDS" 2>/dev/null || cat $OUT/several"#)
}

#[test]
fn a_missing_doubled_refused_or_weak_answer_is_asked_for_again_alone() {
    let answers = json!([sound(1), sound(99), sound(3), answer(3, "ls ."), answer(4, "true"), answer(5, "sh double.sh 1"),
        {"id": "TC-6", "status": "passed", "command": null}, {"id": "TC-7", "status": "failed", "notes": "wrong"}, sound(8)]);
    let whole = format!("```bash TC-6\ncd .\nls double.sh\n```\n{}", json!({"answers": answers}));
    let project = answering(8, &whole[..whole.len() - 30]);
    project.run("fake --batch 8 --dry-run").exits(0).says(&["with 1 agent call"]);
    project.run("fake --batch 8").exits(1);
    assert_eq!(
        project.out("asked"),
        "TC-1 TC-2 TC-3 TC-4 TC-5 TC-6 TC-7 TC-8\nTC-2\nTC-3\nTC-4\nTC-5\nTC-8\n"
    );
    assert_eq!(
        project.each("reason"),
        json!([null, null, null, null, null, null, "agent_rejected", null])
    );
    assert_eq!(project.each("command")[5], "cd .\nls double.sh");
}

#[test]
fn a_resumed_run_does_not_pay_for_a_batch_again() {
    let answers = json!({"answers": [answer(1, &format!("{HANGS_ONCE}; test $(sh double.sh 1) = 2")), sound(2), sound(3)]});
    let project = answering(3, &answers.to_string());
    project.run_killed("fake --batch 3");
    project.run("fake --batch 3 --resume").exits(0).logs(&[
        "1.1 passed",
        "2.1 passed",
        "3.1 passed",
    ]);
    assert_eq!(
        (project.agent_calls(), &project.results()["summary"]["agentCalls"]),
        (1, &json!(1))
    );
}

#[test]
fn a_batch_that_edits_the_project_passes_none_of_its_tests() {
    let answers = json!({"answers": [sound(1), sound(2)]});
    let project = answering(2, &answers.to_string()).agent("touch new; cat $OUT/several");
    project.run("fake --batch 2 --workers 2").exits(3);
    assert_eq!(project.each("reason"), json!(["modified_files", "modified_files"]));
}

#[test]
#[ignore = "needs the agent CLIs that .ci/install-tools installs"]
fn with_real_clis_three_calls_give_what_twenty_four_do() {
    let rule = |first: usize, count: usize| {
        let answers = json!({"answers": Value::from_iter((first..first + count).map(sound))});
        json!({"match": format!("This is test {first} of"), "steps": [{"say": answers.to_string()}]})
    };
    for agent in ["claude", "codex"] {
        let [single, batched] = [1, 8].map(|size| {
            let project = project(24).committed();
            let stub = Stub::start(
                &project,
                &(1..=24).step_by(size).map(|first| rule(first, size)).collect(),
            );
            let ran = stub
                .nvst(&project, agent, &format!("execute test-plan --timeout 4m --batch {size}"))
                .exits(0);
            assert_eq!(project.results()["summary"]["agentCalls"], 24 / size);
            assert_eq!(project.results()["summary"]["proofs"]["proven"], 24);
            (ran.stdout, project.each("status"), project.each("proof"), project.read(CHECKS))
        });
        assert_eq!(single, batched);
    }
}
