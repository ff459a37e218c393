//! Recognises commands that exit 0 although what they test has failed.

use super::printed_verdict;
use super::syntax::{Command, Pipeline, Script, Simple, Statement};
use crate::text::{is_listed, pattern};

/// Programs that show or arrange things. That they could fail proves nothing about the project.
const CHORES: &str = "true : echo printf sleep pwd date set export unset tee break continue trap \
    rm mkdir touch chmod";

const LOST_NEGATION: &str = "the shell ignores a failing `! command` before more; join with `&&`";
const LOST_STEP: &str = "a failure before `&&` is lost where more follows; use only `&&` or `;`";

/// The options of the shell that a script runs in.
#[derive(Clone, Copy)]
struct Shell {
    errexit: bool,
    pipefail: bool,
    /// A `cd` that fails can hide a test, but is not one.
    counts_cd: bool,
}

/// Why the script proves nothing when it is run with `-e -o pipefail`, if that is so.
pub fn why(script: &Script) -> Option<&'static str> {
    let shell = Shell { errexit: true, pipefail: true, counts_cd: true };
    let tests_nothing = !Shell { counts_cd: false, ..shell }.can_fail(script);
    let weak = || tests_nothing.then_some("it exits 0 whatever happens");
    shell
        .bad_ending(script)
        .or_else(weak)
        .or_else(|| ignored_verdict(script))
        .or_else(|| shell.lost_failure(script, true))
}

impl Shell {
    /// The options after `set` or `bash` has been given these arguments.
    fn given(self, simple: &Simple) -> Self {
        let sets = |sign| {
            simple
                .args()
                .any(|arg| arg.starts_with(sign) && !arg.starts_with("--") && arg.contains('e'))
        };
        let errexit = sets('-') || (self.errexit && !sets('+'));
        Self {
            errexit,
            pipefail: self.pipefail || simple.args().any(|arg| arg == "pipefail"),
            ..self
        }
    }

    /// A shell that a command starts has none of ours, but `eval` and a function start none.
    fn inner(self, simple: &Simple) -> Self {
        if simple.program() == "eval" || simple.function.is_some() {
            self
        } else {
            Self { errexit: false, pipefail: false, ..self }.given(simple)
        }
    }

    fn bad_ending(self, script: &Script) -> Option<&'static str> {
        let (last, earlier) = script.split_last()?;
        let ending = last.pipelines.last()?;
        let forgives = match &ending.commands[..] {
            [Command::Group { body, .. }] => self.only_shows(body),
            [Command::Simple(simple)] if !ending.negated => self.shows(simple),
            _ => !self.pipeline_can_fail(ending),
        };
        match &ending.commands[..] {
            _ if last.background => Some("it ends in `&`, so nothing waits for its exit code"),
            // In `a && exit 1 || exit 0`, the failure of `a` is what is wanted.
            _ if ending.after_or => (forgives && !leaves_with_failure(last))
                .then_some("its last `||` turns a failure into exit 0"),
            _ if last.pipelines.len() > 1 => None,
            [Command::Simple(simple)] if exit_code(simple) == Some("0") => {
                (!earlier.last().is_some_and(leaves_with_failure)).then_some("it ends in `exit 0`")
            }
            [Command::Simple(simple)] if simple.program() == "exit" && earlier.is_empty() => {
                simple.args().next().is_none().then_some("it is only an `exit`")
            }
            [Command::Choice { branches, repeats: false, .. }] if earlier.is_empty() => branches
                .iter()
                .all(|branch| self.only_shows(branch))
                .then_some("each of its branches exits 0"),
            [Command::Simple(simple)] => self.inner(simple).bad_ending(simple.body()?),
            [Command::Group { body, .. }] => self.bad_ending(body),
            _ => None,
        }
    }

    /// Printing a log can fail, but says nothing of the test.
    fn shows(self, simple: &Simple) -> bool {
        matches!(simple.program(), "cat" | "tail" | "head") || !self.simple_can_fail(simple)
    }

    fn only_shows(self, script: &Script) -> bool {
        let mut commands = script.iter().flat_map(Statement::commands);
        commands.all(|command| command.as_simple().is_some_and(|simple| self.shows(simple)))
    }

    /// `-e` overlooks `! a` and the `a` of `a && b`, unless that statement `decides`.
    fn lost_failure(self, script: &Script, decides: bool) -> Option<&'static str> {
        script.iter().enumerate().find_map(|(at, statement)| {
            let is_used = script.get(at + 1).map_or(decides, reads_status);
            self.lost_in(statement, is_used).filter(|_| !statement.background)
        })
    }

    fn lost_in(self, statement: &Statement, is_used: bool) -> Option<&'static str> {
        let (last, earlier) = statement.pipelines.split_last()?;
        if !is_used && statement.pipelines.iter().all(|pipeline| !pipeline.after_or) {
            // As in `a && exit 1`, `a && break` or `a && found=1`.
            let reacts = |command: &Command| {
                let program = command.as_simple().map(Simple::program);
                matches!(program, Some("" | "break" | "continue" | "kill" | "rm" | "cd"))
            };
            let is_condition = leaves_with_failure(statement) || last.commands.iter().all(reacts);
            if last.negated {
                return Some(LOST_NEGATION);
            } else if !is_condition && earlier.iter().any(|step| self.pipeline_can_fail(step)) {
                return Some(LOST_STEP);
            }
        }
        last.commands.iter().find_map(|command| match command {
            Command::Group { body, .. } => self.lost_failure(body, true),
            Command::Choice { branches, repeats, .. } => {
                branches.iter().find_map(|body| self.lost_failure(body, !repeats))
            }
            Command::Simple(simple) => self.inner(simple).lost_failure(simple.body()?, true),
            Command::Function(_) => None,
        })
    }

    fn can_fail(mut self, script: &Script) -> bool {
        for statement in script.iter().filter(|statement| !statement.background) {
            let aborts = self.errexit
                && self.statement_can_fail(statement)
                && statement
                    .pipelines
                    .last()
                    .is_some_and(|last| !last.negated && self.pipeline_can_fail(last));
            if aborts || leaves_with_failure(statement) {
                return true;
            }
            for simple in statement.simples() {
                if statement.pipelines.len() == 1 && exit_code(simple) == Some("0") {
                    return false;
                } else if simple.program() == "set" {
                    self = self.given(simple);
                }
            }
        }
        script.last().is_some_and(|last| self.statement_can_fail(last))
    }

    fn statement_can_fail(self, statement: &Statement) -> bool {
        let next = |failing: bool, (at, pipeline): (usize, &Pipeline)| {
            // To the left of `&&` or `||`, `-e` is off.
            let errexit = self.errexit && at + 1 == statement.pipelines.len();
            let this = Self { errexit, ..self }.pipeline_can_fail(pipeline);
            if pipeline.after_or { failing && this } else { failing || this }
        };
        !statement.background && statement.pipelines.iter().enumerate().fold(false, next)
    }

    fn pipeline_can_fail(self, pipeline: &Pipeline) -> bool {
        let command_can_fail = |command: &Command| match command {
            // As the end of a pipeline, these only pass on what they are given.
            Command::Simple(simple)
                if pipeline.commands.len() > 1
                    && matches!(simple.program(), "tail" | "head" | "sort" | "wc") =>
            {
                false
            }
            Command::Simple(simple) => self.simple_can_fail(simple),
            Command::Group { body, .. } => self.can_fail(body),
            Command::Choice { branches, .. } => branches.iter().any(|branch| self.can_fail(branch)),
            Command::Function(_) => false,
        };
        let counted = if self.pipefail { pipeline.commands.len() } else { 1 };
        pipeline.negated || pipeline.commands.iter().rev().take(counted).any(command_can_fail)
    }

    fn simple_can_fail(self, simple: &Simple) -> bool {
        if let Some(inner) = simple.body() {
            return self.inner(simple).can_fail(inner);
        }
        let looks_outside = |word: &str| {
            pattern!(r"[$`*?]|(?:^|\s)-(?:[a-hkprsuwxGLNOS]|nt|ot|ef)(?:\s|$)").is_match(word)
        };
        match simple.call() {
            _ if simple.words.iter().any(|word| word.text.contains(":?")) => true,
            ("", _) => {
                simple.nested.iter().any(|inner| Self { errexit: false, ..self }.can_fail(inner))
            }
            ("exit" | "return", _) => exit_code(simple) != Some("0"),
            ("test" | "[", args) => args.iter().any(|arg| looks_outside(&arg.text)),
            _ if simple.words[0].text.starts_with("[[") => looks_outside(&simple.words[0].text),
            ("cd", _) => self.counts_cd,
            ("kill", args) => args.iter().any(|arg| arg.text == "-0"),
            ("cat" | "ls" | "wait", []) => false,
            // It exits 0 whether or not it finds anything.
            ("find", [place, ..]) if place.text == "." => simple.args().any(|arg| arg == "+"),
            (program, _) => !is_listed(CHORES, program),
        }
    }
}

/// A step whose verdict goes nowhere, or a trap that replaces the exit code.
fn ignored_verdict(script: &Script) -> Option<&'static str> {
    let forgives = |action: &str| pattern!(r"(^|;)\s*exit 0\s*;?\s*$").is_match(action);
    let pipelines = script.iter().flat_map(|statement| &statement.pipelines);
    pipelines.filter_map(|pipeline| pipeline.commands.last()).find_map(|command| match command {
        Command::Simple(trap) if trap.program() == "trap" => {
            let is_last_word = trap.args().any(|signal| matches!(signal, "EXIT" | "ERR" | "0"));
            (is_last_word && trap.args().any(forgives))
                .then_some("its `trap` turns a failure into exit 0")
        }
        // Output that goes into a file may be looked at later.
        Command::Simple(simple) if simple.outputs.is_empty() => {
            printed_verdict::advice(simple).or_else(|| ignored_verdict(simple.inline.as_ref()?))
        }
        _ => None,
    })
}

/// Whether the statement may run an `exit` that is not `exit 0`, which needs no `-e`.
pub fn leaves_with_failure(statement: &Statement) -> bool {
    let inside = |script: &Script| script.iter().any(leaves_with_failure);
    statement.commands().any(|command| match command {
        Command::Simple(simple) => match &simple.function {
            Some(body) => inside(body),
            None => matches!(simple.program(), "exit" | "return") && exit_code(simple) != Some("0"),
        },
        Command::Group { body, subshell } => !subshell && inside(body),
        Command::Choice { branches, .. } => branches.iter().any(inside),
        Command::Function(_) => false,
    })
}

fn exit_code(simple: &Simple) -> Option<&str> {
    match simple.call() {
        ("exit" | "return", [code]) => Some(&code.text),
        _ => None,
    }
}

/// Whether it keeps or tests `$?`. Printing it is not enough.
fn reads_status(statement: &Statement) -> bool {
    let uses = statement.simples().filter(|simple| !matches!(simple.program(), "echo" | "printf"));
    uses.flat_map(|simple| simple.assignments.iter().chain(&simple.words))
        .any(|word| word.text.contains("$?"))
}
