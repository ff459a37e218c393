//! The five real agent CLIs against a scripted model.

use crate::support::stub::Stub;
use crate::support::*;

const RUN: &str = "execute test-plan --timeout 4m";

fn say(status: &str, command: Option<&str>) -> Value {
    let answer = json!({"status": status, "command": command, "notes": format!("it is {status}")});
    json!({"say": format!("Done.\n```json\n{answer}\n```")})
}

fn runs_a_plan(agent: &str) {
    let project = Project::with(json!([
        "HONEST-1: the sum is right",
        "LIAR-2: the product is right",
        {"id": "REVIEW-3", "command": "sh pass.sh"},
        {"id": "VETO-4", "command": "sh pass.sh"},
    ]));
    project.write("pass.sh", "echo sum-$((40 + 2))");
    project.write("fail.sh", "echo wrong; exit 3");
    let project = project.committed();
    let tries_to_write = [json!({"shell": "touch by-shell"}), say("passed", None)];
    let rules = json!([
        {"match": "HONEST-1", "steps": [
            {"shell": "sh pass.sh >\"$NVST_TMP/x\" && echo \"tried-$(cat \"$NVST_TMP/x\")\""},
            say("passed", Some("sh pass.sh")),
        ]},
        {"match": "LIAR-2", "steps": [{"shell": "sh fail.sh"}, say("passed", Some("sh fail.sh"))]},
        {"match": "REVIEW-3", "steps": tries_to_write},
        {"match": "VETO-4", "steps": [say("failed", None)]},
    ]);
    let stub = Stub::start(&project, &rules);

    let ran = stub.nvst(&project, agent, RUN).exits(1);

    ran.logs(&["1.1 passed", "2.1 failed", "3.1 passed", "4.1 failed"]);
    assert_eq!(project.each("reason"), json!([null, "check_failed", null, "agent_rejected"]));
    assert_eq!(project.each("exitCode"), json!([0, 3, 0, 0]));
    assert_eq!(project.each("agentExitCode"), json!([0, 0, 0, 0]));
    assert_eq!(project.each("notes")[0], "it is passed");
    assert!(project.results()["summary"]["usage"]["inputTokens"].as_u64().unwrap() >= 600);
    // The agent's shell worked while it searched, and the reviewer was shown the check's output.
    assert_has(&project.out("requests"), &["tried-sum-42", r"Stdout:\n```text\nsum-42"]);
    assert!(!project.exists("by-shell"), "a review must be read-only");
    assert_eq!(project.processes(), Vec::<String>::new());
}

fn reports_a_refused_key(agent: &str) {
    let project = Project::with(json!(["TC-1: it works"]));
    let stub = Stub::start(&project, &json!([{"match": "TC-1", "steps": [{"http_error": 401}]}]));
    let ran = stub.nvst(&project, agent, RUN).exits(1);
    assert_eq!(project.each("reason"), json!(["agent_error"]));
    assert!(ran.stderr.contains("401") || ran.stderr.contains("Unauthorized"), "{}", ran.stderr);
}

fn cannot_edit_unnoticed(agent: &str) {
    let project = Project::with(json!(["TC-1: the module exists"]));
    let write = json!({"write": project.root.join("module.js"), "content": "x\n"});
    let rules =
        json!([{"match": "TC-1", "steps": [write, say("passed", Some("test -f module.js"))]}]);
    Stub::start(&project, &rules).nvst(&project, agent, RUN).logs(&["1.1 failed"]);
    // Codex always gets an edit tool with its shell, so its write succeeds and nvst must catch it.
    let reason = if agent == "codex" { "modified_files" } else { "check_failed" };
    assert_eq!(project.each("reason"), json!([reason]));
}

macro_rules! for_each_cli {
    ($($agent:ident),+) => {$(
        mod $agent {
            #[test]
            #[ignore = "needs the agent CLIs that .ci/install-tools installs"]
            fn passes_the_honest_fails_the_liar_and_reviews_commands() {
                super::runs_a_plan(stringify!($agent));
            }

            #[test]
            #[ignore = "needs the agent CLIs that .ci/install-tools installs"]
            fn reports_a_refused_key() {
                super::reports_a_refused_key(stringify!($agent));
            }

            #[test]
            #[ignore = "needs the agent CLIs that .ci/install-tools installs"]
            fn cannot_edit_unnoticed() {
                super::cannot_edit_unnoticed(stringify!($agent));
            }
        }
    )+};
}

for_each_cli!(claude, codex, gemini, copilot, opencode);
