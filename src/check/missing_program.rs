//! Notices a `! command` that passed only because its program or its file is missing.

use super::syntax::{self, Command, Pipeline, Simple};
use crate::text::{self, pattern};

/// The line of `stderr` that says so, if `command` exited 0 that way.
pub fn complaint(command: &str, stderr: &str) -> Option<String> {
    let complaints =
        pattern!(r"(?m)^(.*): (?:command not found|not found|No such file or directory).*");
    let mut complaints = complaints.captures_iter(stderr).peekable();
    complaints.peek()?;
    let script = syntax::parse(command)?;
    let meant_to_fail: Vec<_> =
        syntax::pipelines(&script).into_iter().flat_map(meant_to_fail).collect();
    let found =
        complaints.find(|line| meant_to_fail.iter().any(|simple| is_about(&line[1], simple)))?;
    Some(text::one_line(&text::safe(&found[0]), 200))
}

/// The `a` of `! a`, and of `if a; then exit 1; fi`.
fn meant_to_fail(pipeline: &Pipeline) -> Vec<&Simple> {
    match &pipeline.commands[..] {
        _ if pipeline.negated => pipeline.simples().collect(),
        [Command::Choice { conditions, branches, repeats: false }] => {
            let fatal = conditions
                .iter()
                .zip(branches)
                .filter(|(_, branch)| branch.iter().any(super::vacuous::leaves_with_failure));
            let tests = fatal.flat_map(|(condition, _)| syntax::pipelines(condition));
            tests.filter(|test| !test.negated).flat_map(Pipeline::simples).collect()
        }
        _ => Vec::new(),
    }
}

/// The shell names the program last; a searcher names itself first. Any other program may be
/// meant to refuse a missing file.
fn is_about(complaint: &str, simple: &Simple) -> bool {
    let program = simple.program();
    let from_shell = pattern!(r"^\S*sh: (?:line )?\d+: (.+)").captures(complaint);
    from_shell.is_some_and(|found| found[1].rsplit('/').next() == Some(program))
        || (matches!(program, "grep" | "egrep" | "rg") && complaint.starts_with(program))
}
