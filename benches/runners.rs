//! nvst beside other runners, on tests that cost nothing. Needs ctest, GNU parallel and nextest.

mod support;

use std::fs;
use std::path::Path;

use serde_json::json;
use support::{compare, measure};

const SHELL: &str = "bash -o pipefail -c";
const NVST: &str = "$NVST execute test-plan --plan plan.json";

fn main() {
    let is_short = std::env::args().any(|word| word == "agents");
    for (tests, rounds) in [(1000, 5), (10_000, 1)].into_iter().filter(|_| !is_short) {
        let dir = tempfile::tempdir().unwrap();
        prepare(dir.path(), tests);
        for workers in [1, 2] {
            let commands = [
                ("xargs", format!("xargs -P{workers} -n1 {SHELL} <list")),
                ("nvst", format!("cd nvst && {NVST} --agent none --workers {workers}")),
                ("ctest", format!("ctest -j{workers}")),
                (
                    "GNU parallel",
                    format!("PARALLEL_SHELL=$(command -v bash) parallel -j{workers} <list"),
                ),
                ("cargo-nextest", format!("cd crate && cargo nextest run -j{workers}")),
            ];
            compare(
                &format!("{tests} tests, {workers} at once"),
                dir.path(),
                rounds,
                &[0],
                &commands,
            );
        }
    }
    slow_agents();
    floods();
}

fn prepare(dir: &Path, tests: usize) {
    let each = |line: &dyn Fn(usize) -> String| (0..tests).map(line).collect::<String>();
    let manifest = "[package]\nname = \"many\"\nedition = \"2024\"\n";
    for (path, content) in [
        ("list", "true\n".repeat(tests)),
        ("nvst/plan.json", json!({"automatedTests": vec!["true"; tests]}).to_string()),
        ("CTestTestfile.cmake", each(&|n| format!("add_test(t{n} {SHELL} true)\n"))),
        ("crate/Cargo.toml", manifest.into()),
        ("crate/src/lib.rs", each(&|n| format!("#[test] fn t{n}() {{}}\n"))),
    ] {
        fs::create_dir_all(dir.join(path).parent().unwrap()).unwrap();
        fs::write(dir.join(path), content).unwrap();
    }
    measure(dir, "cd crate && cargo nextest run --no-run", &[0]);
}

fn slow_agents() {
    let dir = tempfile::tempdir().unwrap();
    let tests: Vec<_> = (1..=48).map(|n| format!("Rule {n} holds")).collect();
    fs::write(dir.path().join("plan.json"), json!({"automatedTests": tests}).to_string()).unwrap();
    fs::write(
        dir.path().join("agent"),
        r#"sleep 1; echo '{"status": "passed", "command": "test -f agent"}'"#,
    )
    .unwrap();
    measure(
        dir.path(),
        r#"git init -q; mkdir .agents; echo 'agents.slow.command = ["sh", "agent"]' >.agents/nvst.toml"#,
        &[0],
    );
    let commands = [
        ("xargs", "seq 48 | xargs -P8 -n1 sh agent".into()),
        ("nvst", format!("{NVST} --agent slow --workers 8 --refresh-checks")),
    ];
    compare("48 prose tests, an agent that takes 1 s, 8 at once", dir.path(), 3, &[0], &commands);
}

fn floods() {
    let dir = tempfile::tempdir().unwrap();
    let flood = "seq 120000000";
    fs::write(dir.path().join("plan.json"), json!({"automatedTests": [flood]}).to_string())
        .unwrap();
    let commands = [("tail", format!("{flood} | tail")), ("nvst", format!("{NVST} --agent none"))];
    compare("A check that prints 1.1 GB", dir.path(), 3, &[0], &commands);
}
