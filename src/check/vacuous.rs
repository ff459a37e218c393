//! Recognises commands that exit 0 whatever the code under test does.

use super::syntax::{Command, Pipeline, Script, Simple, Statement};
use crate::text::pattern;

/// Why the script, run with `-e`, proves nothing. `None` if it may well prove something.
pub fn why(script: &Script) -> Option<&'static str> {
    why_in(script, true)
}

fn why_in(script: &Script, errexit: bool) -> Option<&'static str> {
    let Some((last, earlier)) = script.split_last() else { return Some("it runs nothing") };
    if last.background {
        return Some("it ends in `&`, so nothing waits for its exit code");
    }
    if !can_fail(script, errexit) {
        return Some("it exits 0 whatever happens");
    }
    let ending = last.pipelines.last()?;
    if ending.after_or && !pipeline_can_fail(ending, errexit) {
        return Some("its last `||` turns a failure into exit 0");
    }
    if let [Pipeline { commands, .. }] = &last.pipelines[..] {
        match &commands[..] {
            [Command::Simple(simple)] if exit_code(simple) == Some("0") => {
                return Some("it ends in `exit 0`");
            }
            [Command::Simple(Simple { inline: Some(inner), .. })] => return why_in(inner, true),
            [Command::Group { body, .. }] => return why_in(body, errexit),
            _ => {}
        }
    }
    // `-e` overlooks `! a` and the `a` of `a && b`, so a later statement decides the exit code.
    let is_negation = |statement: &Statement| statement.pipelines.last().is_some_and(|p| p.negated);
    if earlier.iter().zip(&script[1..]).any(|(this, next)| is_negation(this) && !reads_status(next))
    {
        return Some("the shell ignores a failing `! command` that another statement follows");
    }
    let deciding = script.iter().rposition(|statement| statement_can_fail(statement, errexit))?;
    let chain = &script[deciding].pipelines;
    let loses_failure = deciding < earlier.len()
        && !script[deciding + 1..].iter().any(leaves_with_failure)
        && chain.iter().all(|pipeline| !pipeline.after_or)
        && chain[..chain.len() - 1]
            .iter()
            .any(|step| !is_set_up(step) && pipeline_can_fail(step, errexit));
    loses_failure.then_some("a failure before `&&` is lost, since another statement follows")
}

fn can_fail(script: &Script, mut errexit: bool) -> bool {
    for statement in script.iter().filter(|statement| !statement.background) {
        let last = statement.pipelines.last();
        let aborts = errexit
            && statement_can_fail(statement, errexit)
            && last.is_some_and(|last| !last.negated && pipeline_can_fail(last, errexit));
        if aborts || leaves_with_failure(statement) {
            return true;
        }
        for simple in simples(statement) {
            match simple.call() {
                _ if statement.pipelines.len() == 1 && exit_code(simple) == Some("0") => {
                    return false;
                }
                ("set", args) => {
                    let sets = |sign| {
                        args.iter().any(|a| a.text.starts_with(sign) && a.text.contains('e'))
                    };
                    errexit = sets('-') || (errexit && !sets('+'));
                }
                _ => {}
            }
        }
    }
    script.last().is_some_and(|last| statement_can_fail(last, errexit))
}

fn statement_can_fail(statement: &Statement, errexit: bool) -> bool {
    let next = |failing: bool, pipeline: &Pipeline| match pipeline_can_fail(pipeline, errexit) {
        this if pipeline.after_or => failing && this,
        this => failing || this,
    };
    !statement.background && statement.pipelines.iter().fold(false, next)
}

fn pipeline_can_fail(pipeline: &Pipeline, errexit: bool) -> bool {
    let command_can_fail = |command: &Command| match command {
        Command::Simple(simple) => simple_can_fail(simple),
        Command::Group { body, .. } => can_fail(body, errexit),
        Command::Choice { branches, .. } => branches.iter().any(|branch| can_fail(branch, errexit)),
        Command::Function(_) => false,
    };
    pipeline.negated || pipeline.commands.iter().any(command_can_fail)
}

fn simple_can_fail(simple: &Simple) -> bool {
    if let Some(inner) = &simple.inline {
        // It may have `-e`, and in doubt a command can fail.
        return can_fail(inner, true);
    }
    match simple.call() {
        _ if simple.words.iter().any(|word| word.text.contains(":?")) => true,
        ("", _) => simple.nested.iter().any(|inner| can_fail(inner, false)),
        ("exit" | "return", _) => exit_code(simple) != Some("0"),
        ("test" | "[", args) => {
            let looks_outside = pattern!(r"[$`*?]|^-(?:[a-hkprsuwxGLNOS]|nt|ot|ef)$");
            args.iter().any(|arg| looks_outside.is_match(&arg.text))
        }
        ("cat" | "ls", []) => false,
        (program, _) => !matches!(
            program,
            "true"
                | ":"
                | "echo"
                | "printf"
                | "sleep"
                | "pwd"
                | "date"
                | "set"
                | "export"
                | "unset"
                | "tee"
                | "break"
                | "continue"
        ),
    }
}

/// Whether the statement may run an `exit` that is not `exit 0`, which needs no `-e`.
fn leaves_with_failure(statement: &Statement) -> bool {
    let inside = |script: &Script| script.iter().any(leaves_with_failure);
    statement.pipelines.iter().flat_map(|pipeline| &pipeline.commands).any(
        |command| match command {
            Command::Simple(simple) => simple.call().0 == "exit" && simple_can_fail(simple),
            Command::Group { body, subshell } => !subshell && inside(body),
            Command::Choice { branches, .. } => branches.iter().any(inside),
            Command::Function(_) => false,
        },
    )
}

fn exit_code(simple: &Simple) -> Option<&str> {
    match simple.call() {
        ("exit" | "return", [code]) => Some(&code.text),
        _ => None,
    }
}

fn simples(statement: &Statement) -> impl Iterator<Item = &Simple> {
    statement.pipelines.iter().flat_map(|pipeline| &pipeline.commands).filter_map(|command| {
        if let Command::Simple(simple) = command { Some(simple) } else { None }
    })
}

fn reads_status(statement: &Statement) -> bool {
    let mut words =
        simples(statement).flat_map(|simple| simple.assignments.iter().chain(&simple.words));
    words.any(|word| word.text.contains("$?"))
}

fn is_set_up(pipeline: &Pipeline) -> bool {
    matches!(&pipeline.commands[..], [Command::Simple(simple)] if matches!(simple.call().0, "cd" | "mkdir"))
}
