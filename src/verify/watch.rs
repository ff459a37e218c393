//! Keeps a test command from waiting for ever in watch mode.

use std::ops::Range;

use crate::check::syntax::{self, Pipeline, Simple};
use crate::project::package::Package;

const MANAGERS: [&str; 4] = ["npm", "pnpm", "yarn", "bun"];
const WATCHERS: [&str; 5] = ["nodemon", "watchexec", "ptw", "pytest-watch", "gow"];
const MAX_DEPTH: usize = 8;

/// The command as it has to be run, if that differs; or why it cannot be made to end.
pub fn correct(command: &str, package: Option<&Package>) -> Result<Option<String>, String> {
    rewrite(command, package, 0)
}

type Edits = Vec<(Range<usize>, String)>;

fn rewrite(
    source: &str,
    package: Option<&Package>,
    depth: usize,
) -> Result<Option<String>, String> {
    let mut edits = Edits::new();
    if let Some(script) = syntax::parse(source).filter(|_| depth < MAX_DEPTH) {
        // After a `cd`, a script's name means another package's script.
        let mut package = package;
        for simple in syntax::pipelines(&script).into_iter().flat_map(Pipeline::simples) {
            package.take_if(|_| matches!(simple.program(), "cd" | "pushd"));
            edit(source, simple, package, depth, &mut edits)?;
        }
    }
    edits.sort_by_key(|(span, _)| std::cmp::Reverse(span.start));
    let mut corrected = source.to_owned();
    edits.iter().for_each(|(span, text)| corrected.replace_range(span.clone(), text));
    Ok((!edits.is_empty()).then_some(corrected))
}

fn edit(
    source: &str,
    simple: &Simple,
    package: Option<&Package>,
    depth: usize,
    edits: &mut Edits,
) -> Result<(), String> {
    let (mut program, mut args) = simple.call();
    let (Some(first), Some(last)) = (simple.words.first(), simple.words.last()) else {
        return Ok(());
    };
    let whole = first.span.start..last.span.end;
    if MANAGERS.contains(&program) {
        let is_verb = |word: &&syntax::Word| {
            matches!(&*word.text, "run" | "run-script" | "exec" | "x" | "--" | "-s" | "--silent")
        };
        let skipped = args.iter().take_while(is_verb).count();
        let Some((name, rest)) = args[skipped..].split_first() else { return Ok(()) };
        let is_buns_own = program == "bun" && skipped == 0 && name.text == "test";
        // So may a flag such as npm's `--workspaces`.
        let has_flags = program == "npm"
            && rest
                .iter()
                .take_while(|word| word.text != "--")
                .any(|word| word.text.starts_with('-'));
        if let Some((package, body)) = package
            .filter(|_| !is_buns_own && !has_flags)
            .and_then(|package| Some((package, package.script(&name.text)?)))
        {
            let extra: String = rest
                .iter()
                .filter(|word| word.text != "--")
                .map(|word| format!(" {}", &source[word.span.clone()]))
                .collect();
            if let Some(body) = rewrite(&format!("{body}{extra}"), Some(package), depth + 1)? {
                // The script is no longer run by its manager, so we do what that would have done.
                let hook = |prefix: &str| {
                    package
                        .script(&format!("{prefix}{}", name.text))
                        .map(|body| format!("({body})"))
                };
                let parts: Vec<_> = hook("pre")
                    .into_iter()
                    .chain([format!("({body})")])
                    .chain(hook("post"))
                    .collect();
                let wrappers = &source
                    [whole.start..simple.words[simple.words.len() - args.len() - 1].span.start];
                let start = simple.assignments.first().map_or(whole.start, |word| word.span.start);
                let export = |key: &str| {
                    let value = crate::text::shell_word(package.manifest[key].as_str()?);
                    Some(format!("export npm_package_{key}={value}; "))
                };
                let exports: String = ["name", "version"].into_iter().filter_map(export).collect();
                let script = format!(
                    "PATH=\"$PWD/node_modules/.bin:$PATH\"; {exports}{}",
                    parts.join(" && ")
                );
                let prefix = &source[start..whole.start];
                edits.push((
                    start..whole.end,
                    format!("{prefix}{wrappers}sh -c {}", crate::text::shell_word(&script)),
                ));
            }
            return Ok(());
        }
        (program, args) = (&name.text, rest);
    }
    let watches =
        |text: &str| crate::text::pattern!(r"(^|\s)--watch(All)?(=true)?(\s|$)").is_match(text);
    let is_hidden = args.iter().any(|word| word.text.contains(' ') && watches(&word.text));
    if WATCHERS.contains(&program)
        || (program == "cargo" && args.first().is_some_and(|word| word.text == "watch"))
        || is_hidden
    {
        return Err(format!(
            "`{}` watches for changes, and cannot be rewritten safely",
            &source[whole]
        ));
    }
    for word in args {
        let is_short = word.text == "-w" && matches!(program, "vitest" | "tsc" | "mocha");
        if watches(&word.text)
            || is_short
            || (word.text == "--ui" && matches!(program, "playwright" | "vitest"))
        {
            edits.push((word.span.start - 1..word.span.end, String::new()));
        }
    }
    if program == "vitest"
        && !args.iter().any(|word| matches!(&*word.text, "run" | "--run" | "list" | "--version"))
    {
        let name = &simple.words[simple.words.len() - args.len() - 1].span;
        edits.push(match args.first().map(|word| (&*word.text, word.span.clone())) {
            Some(("watch" | "dev", span)) => (span, "run".into()),
            Some(("related" | "bench", span)) => (span.clone(), format!("{} --run", &source[span])),
            _ => (name.clone(), format!("{} run", &source[name.clone()])),
        });
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn corrected(command: &str) -> Result<Option<String>, String> {
        let scripts = serde_json::json!({
            "test": "vitest --coverage",
            "ci": "jest",
            "all": "npm run ci && npm run all",
        });
        correct(
            command,
            Some(&Package {
                manager: "npm",
                manifest: serde_json::json!({"name": "w", "scripts": scripts}),
            }),
        )
    }

    #[test]
    fn watching_commands_are_made_to_end() {
        for (command, expected) in [
            ("vitest", "vitest run"),
            ("npx vitest --watch src", "npx vitest run src"),
            ("pnpm exec vitest watch", "pnpm exec vitest run"),
            ("cd web && jest --watchAll --ci", "cd web && jest --ci"),
            ("playwright test --ui", "playwright test"),
            (
                "A=1 npm test -- 'a b'",
                r#"A=1 sh -c 'PATH="$PWD/node_modules/.bin:$PATH"; export npm_package_name=w; (vitest run --coverage '\''a b'\'')'"#,
            ),
        ] {
            assert_eq!(corrected(command), Ok(Some(expected.into())));
        }
    }

    #[test]
    fn others_are_left_alone_or_refused() {
        for command in [
            "vitest run",
            "vitest --run",
            "npm run ci",
            "npm run all",
            "jest --watchAll=false",
            "go test ./...",
            "bun test",
            "cd web && npm test",
            "npm test --workspaces",
        ] {
            assert_eq!(corrected(command), Ok(None), "{command}");
        }
        for command in ["nodemon --exec mocha", "cargo watch -x test", "sh -c 'jest --watch'"] {
            assert!(corrected(command).is_err(), "{command}");
        }
    }
}
