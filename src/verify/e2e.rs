//! What end-to-end tests need: a scope, an account and a server.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::queue::Queue;
use super::shared_file::object;
use super::{Context, commands};
use crate::browser::site::{self, Site};
use crate::check::Shell;
use crate::error::{Error, Result};
use crate::project::detect::Package;
use crate::project::json::texts_of;
use crate::project::write;
use crate::text::{Timeout, Timestamp, pattern};
use crate::{console, text};

const CONFIG: &str = r#"import { defineConfig, devices } from "@playwright/test";

export default defineConfig({
  testDir: "e2e",
  use: { baseURL: process.env.BASE_URL },
  projects: [
    { name: "chromium", use: devices["Desktop Chrome"] },
    { name: "firefox", use: devices["Desktop Firefox"] },
    { name: "webkit", use: devices["Desktop Safari"] },
    { name: "mobile", use: devices["Pixel 7"] },
  ],
});
"#;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum BrowserScope {
    ChromiumOnly,
    AllMajor,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum DeviceScope {
    DesktopOnly,
    #[serde(rename = "desktop+mobile")]
    #[value(name = "desktop+mobile")]
    DesktopAndMobile,
}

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

/// Gives a project that has no end-to-end set-up a Playwright config, for a generator to build on.
pub fn ensure_config(context: &Context<'_>) -> Result<()> {
    let path = context.root().join("playwright.config.ts");
    if commands::e2e(context).is_some()
        || context.profile.playwright_config.is_some()
        || path.exists()
    {
        return Ok(());
    }
    write::text(&path, CONFIG)
}

/// Fails with a checklist, and stores it, while a variable for the real login is unset.
pub fn require_sign_in(context: &Context<'_>) -> Result<()> {
    let is_unset = |name: &str| std::env::var_os(name).is_none_or(|value| value.is_empty());
    let Some(sign_in) = &context.profile.sign_in else { return Ok(()) };
    let missing: Vec<_> = sign_in.variables.iter().filter(|name| is_unset(name)).collect();
    let stored = context.state.at("/pendingTests/e2e/authSetupDebt");
    if missing.is_empty() && stored.is_null() {
        return Ok(());
    }
    Queue::E2e.update(&context.state, |queue| {
        let fresh = json!({"missingEnv": missing, "accounts": [sign_in.account], "resetCommand": sign_in.reset, "recordedAt": Timestamp::now()});
        let is_owed = |entry: &&Value| texts_of(&entry["missingEnv"]).iter().any(|name| is_unset(name));
        let mut owed: Vec<_> = stored.as_array().into_iter().flatten().filter(is_owed).cloned().collect();
        if !missing.is_empty() && owed.iter().all(|entry| entry["missingEnv"] != fresh["missingEnv"]) {
            owed.push(fresh);
        }
        queue["authSetupDebt"] = owed.into();
    })?;
    if missing.is_empty() {
        return Ok(());
    }
    let reset =
        sign_in.reset.as_deref().unwrap_or("no command is set in authentication.resetCommand");
    Err(Error::blocked("end-to-end tests cannot sign in").hint(format!(
        "[ ] Set {}\n[ ] Prepare {}\n[ ] Reset the fixtures: {reset}",
        text::list(&missing, 10),
        sign_in.account
    )))
}

/// The app: one that already answers, else one that we start, and end when the site is dropped.
/// For tests that bring their own server, or name none, the site has no URL.
pub async fn site(context: &Context<'_>, for_tests: bool) -> Result<Site> {
    let (profile, root) = (&context.profile, context.root());
    let health =
        profile.dev_port.and_then(|port| site::local_url(port).join(&profile.health_check).ok());
    if let Some(url) = &health
        && site::answers(url).await
    {
        return Ok(Site::existing(url.clone()));
    }
    let has_own_server = profile
        .playwright_source(root)
        .is_some_and(|source| pattern!(r"(?m)^[^/*\n]*\bwebServer\b").is_match(&source));
    let dev = profile
        .dev
        .clone()
        .or_else(|| Package::at(root)?.run(&["dev"]).filter(|_| health.is_some()));
    match dev {
        _ if for_tests && (has_own_server || health.is_none()) => Ok(Site::default()),
        Some(dev) => {
            let spec = profile.dev_env.iter().fold(
                Shell::find(root).spec(&dev, root, false),
                |spec, (name, value)| {
                    spec.env(name, value.as_str().map_or_else(|| value.to_string(), str::to_owned))
                },
            );
            Site::serve(
                spec,
                health,
                Some(Timeout(std::time::Duration::from_millis(profile.startup_ms))),
            )
            .await
        }
        None if context.project.config.browser.has_site() => {
            Site::open(&context.project.config.browser, root, &[]).await
        }
        None => {
            Err(Error::blocked("the app is not running, and nvst does not know how to start it")
                .hint("Set commands.dev and devPort in docs/project.json."))
        }
    }
}
