//! Whom the Stop hook sends back.

use super::*;

fn hook(project: &Project, before: &str, input: Value) -> Ran {
    project.shell(&format!("{before}; echo '{input}' | $NVST verify --hook"))
}

#[test]
fn the_whole_repository_is_checked_from_any_folder_and_warnings_reach_the_user() {
    let project = project("web/a.ts", json!({}));
    project.write("web/package.json", "{}");
    project.write("web/a.test.ts", "it.only('a', f)");
    let ran = hook(&project, "cd web", json!({})).exits(0);
    let shown: Value = serde_json::from_str(&ran.stdout).unwrap();
    assert!(shown["systemMessage"].as_str().unwrap().contains("focused test"), "{shown}");
    hook(&project, "touch $OUT/lint-fails; cd web", json!({})).exits(2);
    hook(&project, "export CLAUDE_PROJECT_DIR=$PWD; cd $OUT", json!({})).exits(2);
}

#[test]
fn an_agent_that_plans_or_has_changed_nothing_is_left_alone() {
    let project = project("a.ts", json!({"commands": {"lint": "false"}}));
    hook(&project, ":", json!({"permission_mode": "plan"})).exits(0);
    for (start, code) in [("2001-01-01T00:00:00Z", 2), ("2999-01-01T00:00:00Z", 0)] {
        let transcript = format!("echo '{}' >../transcript", json!({"timestamp": start}));
        hook(&project, &transcript, json!({"transcript_path": "../transcript"})).exits(code);
    }
    // With no transcript, a commit is the agent's until it is pushed.
    let project = project.committed();
    hook(&project, ":", json!({})).exits(2);
    hook(&project, "git update-ref refs/remotes/origin/main HEAD", json!({})).exits(0);
}
