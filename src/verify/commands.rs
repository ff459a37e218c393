//! The commands of the fixed steps: those that the project names, else those that it seems to have.

use super::Context;
use crate::project::detect::{self, Task};
use crate::project::package::Package;
use crate::text::{self, pattern};

fn each(context: &Context<'_>, task: Task, changed: &[&str]) -> Vec<String> {
    let named = match task {
        Task::Typecheck => &context.profile.typecheck,
        Task::Lint => &context.profile.lint,
        Task::Test => &context.profile.test,
    };
    named.clone().map_or_else(|| detect::commands(task, context.root(), changed), |own| vec![own])
}

pub fn all(context: &Context<'_>, task: Task, changed: &[&str]) -> Option<String> {
    Some(each(context, task, changed).join(" && ")).filter(|joined| !joined.is_empty())
}

/// Only the top project's first runner is used, since in the others `filter` would match nothing.
pub fn some_tests(context: &Context<'_>, filter: &str) -> Option<String> {
    let commands = each(context, Task::Test, &[]);
    let command = commands.first()?;
    let is_path = filter.contains(['/', '.']);
    let flag = match command {
        _ if command.starts_with("go test") => Some("-run"),
        _ if (command.contains("pytest") || command.contains("unittest")) && !is_path => Some("-k"),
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
