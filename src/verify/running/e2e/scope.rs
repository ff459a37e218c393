//! Which browsers and devices the tests run on, as Playwright projects.

use serde::Deserialize;
use serde_json::json;

use crate::console;
use crate::error::Result;
use crate::project::Package;
use crate::text::pattern;
use crate::verify::context::{BrowserScope, Context, DeviceScope};
use crate::verify::running::commands;
use crate::verify::shared::Queue;
use crate::verify::shared::shared_file::object;

pub fn store_preferences(context: &Context<'_>) -> Result<()> {
    let given = [
        ("browserScope", json!(context.options.browsers)),
        ("deviceScope", json!(context.options.devices)),
    ];
    given.into_iter().filter(|(_, scope)| !scope.is_null()).try_for_each(|(key, scope)| {
        Queue::E2e.update(&context.state, |queue| object(queue, "preferences")[key] = scope)
    })
}

/// The command, narrowed or widened to the Playwright projects of the chosen scope.
pub fn scoped(context: &Context<'_>, command: &str) -> String {
    let stored =
        |key: &str| context.state.at(&format!("/pendingTests/e2e/preferences/{key}")).clone();
    let browsers =
        context.options.browsers.or_else(|| BrowserScope::deserialize(stored("browserScope")).ok());
    let devices =
        context.options.devices.or_else(|| DeviceScope::deserialize(stored("deviceScope")).ok());
    let mut wanted = vec![("chromium", "chrom")];
    wanted.extend(
        [("firefox", "firefox"), ("webkit", "webkit|safari")]
            .into_iter()
            .filter(|_| browsers == Some(BrowserScope::AllMajor)),
    );
    wanted.extend((devices == Some(DeviceScope::DesktopAndMobile)).then_some(("mobile", "")));

    let script = Package::at(context.root())
        .and_then(|package| Some(package.script(command.rsplit(' ').next()?)?.to_owned()));
    let real = script.as_deref().unwrap_or(command);
    let source = context
        .profile
        .playwright_source(context.root())
        .filter(|_| real.contains("playwright test") && !real.contains("--project"));
    let source = pattern!(r"(?ms)^\s*//.*?$|^\s*/\*.*?\*/")
        .replace_all(source.as_deref().unwrap_or_default(), "")
        .into_owned();
    let projects = source.split_once("projects").map_or("", |(_, rest)| rest);
    let names: Vec<_> = pattern!(r#"\bname:\s*["'`]([^"'`]+)"#)
        .captures_iter(projects)
        .map(|found| found[1].to_owned())
        .collect();
    let (mut arguments, mut lacking) = (Vec::new(), Vec::new());
    for (label, hints) in &wanted {
        let fits = |name: &&String| {
            let is_mobile = pattern!("(?i)mobile|phone|pixel|android").is_match(name);
            is_mobile == hints.is_empty()
                && hints.split('|').any(|hint| name.to_lowercase().contains(hint))
        };
        let found: Vec<_> =
            names.iter().filter(fits).map(|name| format!("--project={name}")).collect();
        lacking.extend(found.is_empty().then_some(*label));
        arguments.extend(found);
    }
    // A project that is named after no browser holds tests of its own, which no scope leaves out.
    let is_other = |name: &&String| {
        !pattern!("(?i)chrom|firefox|webkit|safari|edge|mobile|phone|pixel|android").is_match(name)
    };
    if !arguments.is_empty() {
        arguments.extend(names.iter().filter(is_other).map(|name| format!("--project={name}")));
    }
    if wanted.len() > 1 {
        console::warn("more browsers or devices make the end-to-end tests slower");
    }
    if !lacking.is_empty() && (wanted.len() > 1 || !names.is_empty()) {
        console::warn(format!("no Playwright project was found for {}", lacking.join(", ")));
    }
    commands::with_arguments(command, arguments.iter().map(String::as_str))
}
