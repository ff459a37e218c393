//! Tells a plain call of a runner or a script from a command that handles failure itself.

use super::Author;
use super::syntax::{self, Command, Pipeline, Script};

/// Whether the command fails whenever a program in it does, and shows all their output.
pub fn is_plain(command: &str, author: Author) -> bool {
    syntax::parse(command).is_some_and(|script| script_is_plain(&script, author == Author::Agent))
}

/// Unless the shell `stops_at_failure`, a statement's failure is lost in the next one.
fn script_is_plain(script: &Script, stops_at_failure: bool) -> bool {
    let statements: Vec<_> = script.iter().filter(|statement| !statement.background).collect();
    let mut pipelines = statements.iter().flat_map(|statement| &statement.pipelines);
    (stops_at_failure || statements.len() <= 1)
        && pipelines.all(|pipeline| pipeline_is_plain(pipeline, stops_at_failure))
}

fn pipeline_is_plain(pipeline: &Pipeline, stops_at_failure: bool) -> bool {
    let is_plain = |(at, command): (usize, &Command)| match command {
        Command::Simple(simple) if at > 0 => matches!(simple.program(), "tee" | "cat" | "tail"),
        Command::Simple(simple) => {
            let turns_off_stopping =
                simple.program() == "set" && simple.args().any(|arg| arg.starts_with('+'));
            !turns_off_stopping && simple.body().is_none_or(|body| script_is_plain(body, false))
        }
        Command::Group { body, .. } => script_is_plain(body, stops_at_failure),
        Command::Choice { .. } | Command::Function(_) => false,
    };
    !pipeline.negated && !pipeline.after_or && pipeline.commands.iter().enumerate().all(is_plain)
}
