//! Notices a check whose exit code says only that a program or a file is missing.

use std::collections::HashSet;

use super::syntax::{self, Command, Pipeline, Simple};
use crate::text::{self, pattern};

/// The line of `stderr` that says so, if `command` exited 0 that way.
pub fn complaint(command: &str, stderr: &str) -> Option<String> {
    let complaints =
        pattern!(r"(?m)^(.*): (?:command not found|not found|No such file or directory).*");
    let mut complaints = complaints.captures_iter(stderr).peekable();
    complaints.peek()?;
    let script = syntax::parse(command)?;
    let simples = syntax::pipelines(&script).into_iter().flat_map(meant_to_fail);
    let programs: HashSet<_> = simples.map(Simple::program).collect();
    let found = complaints.find(|line| is_about(&line[1], &programs))?;
    Some(text::one_line(&text::safe(&found[0]), 200))
}

/// The tool whose absence made `command` fail. It must be one that the command or its package
/// script names: what the code under test cannot find is that code's fault.
pub fn tool(command: &str, code: i32, stdout: &str, stderr: &str) -> Option<String> {
    let by_shell = pattern!(
        r"(?m)^\S*sh: (?:line )?(?:\d+: )?((?:\S*bin/)?[\w.+-]+): (?:command not found|not found|No such file)"
    );
    let by_launcher = pattern!(
        r"(?mx) ^\S*python[\d.]*:\ No\ module\ named\ (pytest|mypy|ruff|flake8|pyright)$
          | ^error:\ no\ such\ command:\ `([\w-]+)` | ^error:\ 'cargo-([\w-]+)'\ is\ not\ installed
          | ^error:\ Failed\ to\ spawn:\ `([\w-]+)` | ^Command\ not\ found:\ ([\w-]+)"
    );
    let no_interpreter = pattern!(r"(?m)^\S*env: .?([\w.-]+).?: No such file");
    let name = |found: regex::Captures<'_>| found.extract::<1>().1[0].to_owned();
    // Package managers print the script that they run after one of these.
    let scripts = [stdout, stderr]
        .into_iter()
        .flat_map(str::lines)
        .filter(|line| line.starts_with(['>', '$']));
    let called = Vec::from_iter(
        scripts.chain([command]).flat_map(|line| line.split([' ', '(', ')', ';', '\''])),
    );
    let missing = by_shell
        .captures_iter(stderr)
        .filter(|_| code == 127)
        .chain(by_launcher.captures_iter(stderr));
    let named = missing.map(name).find(|name| called.contains(&name.as_str()));
    named.or_else(|| no_interpreter.captures(stderr).filter(|_| code == 127).map(name))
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
fn is_about(complaint: &str, programs: &HashSet<&str>) -> bool {
    let from_shell = pattern!(r"^\S*sh: (?:line )?\d+: (?:.*/)?(.+)").captures(complaint);
    let is_searcher = |name: &&str| programs.contains(name) && complaint.starts_with(name);
    from_shell.is_some_and(|found| programs.contains(&found[1]))
        || ["grep", "egrep", "rg"].iter().any(is_searcher)
}
