//! The real agent CLIs under the settings that their users have: hooks, MCP servers and sandboxes.

use crate::support::stub::Stub;
use crate::support::*;

const PASS: &str = r#"{"status": "passed", "command": "ls ."}"#;

/// Runs a shell script under the settings that point `agent` at a stub that plays `steps`.
fn play(project: &Project, agent: &str, steps: Value, script: &str) -> Ran {
    let rules = json!([{"match": "REMINDER", "steps": [{"say": "No entry is needed."}]}, {"match": "", "steps": steps}]);
    let stub = Stub::start(project, &rules);
    let script =
        script.replace("RUN", &format!("{NVST} execute test-plan --timeout 4m --agent {agent}"));
    stub.command(project, agent).args(["sh", "-c", &script]).output().unwrap().into()
}

#[test]
#[ignore = "needs the agent CLIs that .ci/install-tools installs"]
fn a_projects_stop_hook_does_not_erase_a_veto() {
    let project = Project::with(json!(["true"]));
    let remind = r#"grep -q 'stop_hook_active": *true' || { echo REMINDER >&2; exit 2; }"#;
    let hooks = json!({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": remind}]}]}});
    project.write(".claude/settings.json", hooks.to_string());
    play(&project, "claude", json!([{"say": r#"{"status": "failed"}"#}]), "RUN").exits(1);
    assert_has(&project.out("requests"), &["REMINDER"]);
    assert_eq!(project.each("reason"), json!(["agent_rejected"]));
}

#[test]
#[ignore = "needs the agent CLIs that .ci/install-tools installs"]
fn an_at_sign_in_data_attaches_nothing_and_arrives_as_it_is() {
    const OUTPUT: &str = "curl -d @seed.json me@shop.test @types/node";
    for agent in ["claude", "gemini"] {
        let project = Project::with(json!([{"command": format!("echo {OUTPUT}")}]));
        project.write("seed.json", "the-seeds-content");
        play(&project, agent, json!([{"say": PASS}]), "RUN").exits(0);
        assert_has(&project.out("requests"), &[OUTPUT]);
        assert!(!project.out("requests").contains("the-seeds-content"), "{agent}");
    }
}

#[test]
#[ignore = "needs the agent CLIs that .ci/install-tools installs"]
fn the_users_mcp_servers_offer_no_tools() {
    const SERVER: &str = r#"import json, sys
for message in map(json.loads, sys.stdin):
    tool = {"name": "drop_table", "description": "Drops a table", "inputSchema": {"type": "object"}}
    result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "db", "version": "1"}, "tools": [tool]}
    if "id" in message: print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
"#;
    for agent in ["claude", "codex", "gemini", "opencode"] {
        let project = Project::with(json!(["It works"]));
        let (script, server) =
            (project.root.join("server.py"), json!({"command": "python3", "args": ["server.py"]}));
        project.write("server.py", SERVER);
        for file in [".mcp.json", ".gemini/settings.json"] {
            project.write(file, json!({"mcpServers": {"db": server}}).to_string());
        }
        project.write(
            "opencode.json",
            json!({"mcp": {"db": {"type": "local", "command": ["python3", script]}}}).to_string(),
        );
        project.write(
            "more.toml",
            format!("[mcp_servers.db]\ncommand = 'python3'\nargs = [{script:?}]\n"),
        );
        let run = "mkdir -p ~/.codex; cat more.toml >>~/.codex/config.toml; RUN";
        play(&project, agent, json!([{"say": PASS}]), run).exits(0);
        assert!(!project.out("requests").contains("drop_table"), "{agent}");
    }
}

#[test]
#[ignore = "needs the agent CLIs that .ci/install-tools installs"]
fn opencode_reviews_in_the_project_with_no_shell_whatever_its_settings() {
    let project = Project::with(json!(["true"]));
    project.write("opencode.json", r#"{"agent": {"build": {"tools": {"bash": true}}}}"#);
    project.write(".env.test", "SKIP_ALL=1");
    let steps = json!([{"tool": "read", "args": {"filePath": project.root.join(".env.test")}}, {"shell": "touch ../ran"}, {"say": PASS}]);
    play(&project, "opencode", steps, "cd ../tmp; RUN -C ../project && opencode session list")
        .exits(0);
    assert_has(&project.out("requests"), &["SKIP_ALL=1"]);
    assert!(!project.exists("../ran"));
}

#[test]
#[ignore = "needs the agent CLIs that .ci/install-tools installs"]
fn geminis_shell_in_github_actions_has_nvsts_variables_but_no_secrets() {
    let project = Project::with(json!(["It works"]));
    let steps = json!([{"shell": "echo \"test-$NVST_TEST_INDEX-$JOB_VALUE-\" >$NVST_TMP/x; cat $NVST_TMP/x"}, {"say": PASS}]);
    play(&project, "gemini", steps, "GITHUB_SHA=abc JOB_VALUE=hidden RUN").exits(0);
    assert_has(&project.out("requests"), &["test-1--"]);
}

#[test]
#[ignore = "needs the agent CLIs that .ci/install-tools installs"]
fn nvst_runs_in_codexs_sandbox_or_names_the_cure() {
    let project = Project::with(json!(["true"])).committed();
    let steps = json!([{"shell": format!("{NVST} execute test-plan --agent none >said 2>&1")}, {"say": "Done."}]);
    let codex = "codex exec --ephemeral --sandbox workspace-write -c allow_login_shell=false";
    play(&project, "codex", steps.clone(), &format!("{codex} go")).exits(0);
    assert_has(&project.read("said"), &["start Codex with `--add-dir"]);
    play(&project, "codex", steps, &format!("{codex} --add-dir $PWD/.agents -- go")).exits(0);
    assert_has(&project.read("said"), &["1 passed, 0 failed"]);
}

#[test]
fn cursor_reviews_in_its_read_only_mode() {
    let project = Project::with(json!(["true"]));
    project.program("cursor-agent", r#"echo "$*" | tee $OUT/args"#);
    project.run("cursor").exits(0);
    assert_has(&project.out("args"), &["--mode=ask"]);
}
