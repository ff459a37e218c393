//! The commands of the fixed steps: those that the project names, else those that it seems to have.

use super::Context;
use crate::project::detect::{self, Package};
use crate::text::{self, pattern};

fn joined(commands: Vec<String>) -> Option<String> {
    Some(commands.join(" && ")).filter(|joined| !joined.is_empty())
}

pub fn typecheck(context: &Context<'_>) -> Option<String> {
    context.profile.typecheck.clone().or_else(|| joined(detect::typecheck_commands(context.root())))
}

pub fn lint(context: &Context<'_>) -> Option<String> {
    context.profile.lint.clone().or_else(|| joined(detect::lint_commands(context.root())))
}

/// With a `filter`, only the first runner is used, since in the others it would match nothing.
pub fn unit(context: &Context<'_>, filter: Option<&str>) -> Option<String> {
    let commands = context
        .profile
        .test
        .clone()
        .map_or_else(|| detect::test_commands(context.root()), |command| vec![command]);
    let Some(filter) = filter else { return joined(commands) };
    let command = commands.first()?;
    let is_path = filter.contains(['/', '.']);
    let flag = match command {
        _ if command.starts_with("go test") => Some("-run"),
        _ if command.contains("pytest") && !is_path => Some("-k"),
        _ => None,
    };
    Some(with_arguments(command, flag.into_iter().chain([filter])))
}

pub fn e2e(context: &Context<'_>) -> Option<String> {
    let script = || Package::at(context.root())?.run(&["test:e2e", "e2e"]);
    let playwright = || {
        // A generator may have written the usual config since the run began.
        let config = context.profile.playwright_config.as_deref().unwrap_or("playwright.config.ts");
        context.root().join(config).exists().then_some(())?;
        // Never `npx`, which would download what is not installed.
        let installed = context.root().join("node_modules/.bin/playwright").exists();
        installed.then(|| {
            format!("node_modules/.bin/playwright test --config {}", text::shell_word(config))
        })
    };
    context.profile.e2e.clone().or_else(playwright).or_else(script)
}

/// Adds arguments for the program that a command ends in.
pub fn with_arguments<'a>(command: &str, arguments: impl IntoIterator<Item = &'a str>) -> String {
    let words: String =
        arguments.into_iter().map(|argument| format!(" {}", text::shell_word(argument))).collect();
    let needs_dashes = !words.is_empty()
        && pattern!(r"(^|&& )npm [^&]*$").is_match(command)
        && !command.contains(" -- ");
    format!("{command}{}{words}", if needs_dashes { " --" } else { "" })
}
