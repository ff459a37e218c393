//! What a view adds to one run of a check, and what the guard adds to a replayed check.
//!
//! Each figure is the difference between two whole runs, divided by how many more views or checks
//! the second one has.

#![expect(clippy::print_stdout, reason = "a benchmark's table is its result")]

#[expect(dead_code, reason = "this benchmark prints a table of its own")]
mod support;

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use support::measure;

const ROUNDS: usize = 5;
const MORE: usize = 10;
const CHECK: &str = "grep -q one note.txt";

fn main() {
    for files in [10_000, 100_000] {
        let dir = tempfile::tempdir().unwrap();
        let project = dir.path().join("project");
        fill(&project, files);
        let nvst = |view: &str, plan: &str, flags: &str| {
            format!(
                "echo \"proof.view = '{view}'\" >.agents/nvst.toml && \
                 $NVST execute test-plan --agent none --plan {plan} {flags}"
            )
        };
        let commands = [
            nvst("copy", "it_1.json", ""),
            nvst("overlay", "it_1.json", "--require-proof"),
            nvst("overlay", "it_2.json", "--require-proof"),
            nvst("copy", "it_1.json", "--require-proof"),
            nvst("copy", "it_2.json", "--require-proof"),
            nvst("copy", "it_3.json", ""),
            nvst("copy", "it_3.json", "--allow-changes"),
            // nvst removes its copy too.
            "cp -a . ../copy && rm -rf ../copy".into(),
            "find . -printf '%T@ %C@\\n' >/dev/null".into(),
            "git status".into(),
        ];
        let [plain, overlay, overlays, copy, copies, guarded, unguarded, cp, find, status] =
            medians(&project, &commands);
        let reset = (copies - copy) / MORE as f64;
        println!("\n{files} files (median of {ROUNDS})");
        println!("  overlay, each run     {:>8.1} ms", (overlays - overlay) / MORE as f64);
        // The smaller proof makes the copy for its mutation, and resets it once for the control.
        row("first copy", copy - plain - reset, "cp -a", cp);
        row("later reset", reset, "find", find);
        row("guard, each check", (guarded - unguarded) / MORE as f64, "git status", status);
    }
}

fn row(name: &str, ours: f64, peer: &str, theirs: f64) {
    println!("  {name:<21} {ours:>8.1} ms {:>6.2}x {peer} ({theirs:.1} ms)", ours / theirs);
}

/// Each command's median time in milliseconds.
fn medians<const N: usize>(dir: &Path, commands: &[String; N]) -> [f64; N] {
    let round = |_| commands.each_ref().map(|command| measure(dir, command, &[0]).seconds * 1e3);
    let rounds: Vec<_> = (0..ROUNDS).map(round).collect();
    std::array::from_fn(|at| {
        let mut times: Vec<_> = rounds.iter().map(|round| round[at]).collect();
        times.sort_by(f64::total_cmp);
        times[ROUNDS / 2]
    })
}

/// Writes the files, and three plans: a test with one mutation, a test with more, and more tests.
fn fill(project: &Path, files: usize) {
    for file in 0..files {
        let folder = project.join(format!("src/{}", file / 50));
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join(format!("{file}.js")), format!("// {file}\n").repeat(100)).unwrap();
    }
    fs::write(project.join("note.txt"), "one\n").unwrap();
    fs::create_dir_all(project.join(".agents/flow")).unwrap();
    for (number, tests, mutations) in [(1, 1, 1), (2, 1, 1 + MORE), (3, MORE, 1)] {
        let mutation =
            |n| json!({"file": "note.txt", "old": "one", "new": format!("{n}"), "text": true});
        let (plan, mutations) =
            (format!("it_{number}.json"), Value::from_iter((0..mutations).map(mutation)));
        let test = |n| json!({"description": format!("Test {n}")});
        let check = |n| json!({"plan": plan, "description": format!("Test {n}"), "command": CHECK, "mutations": mutations});
        let checks = json!({"schemaVersion": 1, "checks": Value::from_iter((0..tests).map(check))});
        let tests = json!({"automatedTests": Value::from_iter((0..tests).map(test))});
        fs::write(project.join(&plan), tests.to_string()).unwrap();
        fs::write(
            project.join(format!(".agents/flow/it_00000{number}_test-checks.json")),
            checks.to_string(),
        )
        .unwrap();
    }
    // The pause lets git trust the files' times, as it does in a project that is not brand new.
    let commit = "sleep 2; git init -q && git add -A && git -c user.name=x -c user.email=x@example.test -c gc.auto=0 commit -qm x && git gc -q";
    measure(project, commit, &[0]);
}
