//! Specs: suites with checkpoints, and Markdown that an agent turns into such a suite.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::LONG;
use crate::agent::{Access, Caller, Prompt, Request, answer, prompt};
use crate::browser::Suites;
use crate::browser::suite::Action;
use crate::console;
use crate::error::{Code, Error, Result};
use crate::files::{Document, Durability, read, write};
use crate::model::TestIndex;
use crate::process::Worker;
use crate::project::Project;
use crate::text::{self, pattern};

const SAVED: &str = "suite.json";
const FORMAT: &str =
    r#"End with one JSON object: {"testCases": [{"name": <text>, "steps": [<step>, ...]}]}"#;
const SKILL: &str = include_str!("prompts/write-suite.md");

#[derive(Default)]
pub struct Specs {
    pub suites: Suites,
    pub sources: HashMap<TestIndex, Source>,
}

#[derive(Clone)]
pub struct Source {
    /// The spec, and its saved suite if it has one.
    pub files: Vec<PathBuf>,
    /// What the agent judges differences by.
    pub intent: String,
}

/// The Markdown specs in `folder`, with their text.
pub fn markdown(folder: &Path) -> Result<Vec<(PathBuf, String)>> {
    let mut files = if folder.is_dir() { read::files_in(folder, "md")? } else { Vec::new() };
    files.retain(|file| !file.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case("readme")));
    let with_text = |file: PathBuf| {
        Ok((file.clone(), read::optional(&file)?.unwrap_or_default().replace("\r\n", "\n")))
    };
    files.into_iter().map(with_text).collect()
}

/// Loads every spec, first having the agent write the suites that are missing or out of date.
pub async fn load(project: &Project, folder: &Path, caller: Option<&Caller<'_>>) -> Result<Specs> {
    let (mut specs, mut sources) = (Specs::default(), HashMap::new());
    crate::browser::load::warn_of_nested(folder, &[]);
    for (spec, intent) in markdown(folder)? {
        let (saved, hash) = (spec.with_extension(SAVED), text::hash(intent.trim()));
        if Document::optional(&saved)?.is_none_or(|suite| suite.value["specHash"] != *hash) {
            let caller = caller.ok_or_else(|| {
                Error::invalid(format!(
                    "{} has no saved suite for its present text",
                    text::path(&spec)
                ))
                .hint(format!("Run once with an agent, and commit {}.", text::path(&saved)))
            })?;
            console::say(format_args!(
                "Asking {} to write {}",
                caller.agent.name,
                text::path(&saved)
            ));
            let mut suite = write_suite(project, caller, &spec, &intent).await?;
            suite["specHash"] = hash.into();
            write::json(&saved, Durability::Synced, &suite)?;
        }
        sources.insert(saved.clone(), Source { files: vec![spec, saved], intent });
    }
    for file in if folder.is_dir() { read::files_in(folder, "json")? } else { Vec::new() } {
        let Some(document) = Document::optional(&file)? else { continue };
        let first = specs.suites.cases.len();
        specs.suites.add(&document).map_err(crate::browser::load::invalid_config)?;
        let own = || Source { files: vec![file.clone()], intent: format!("{:#}", document.value) };
        let source = sources.remove(&file).unwrap_or_else(own);
        specs.sources.extend(
            specs.suites.cases[first..].iter().map(|case| (case.test.index, source.clone())),
        );
    }
    if specs.suites.cases.iter().all(|case| case.skip) {
        return Err(Error::invalid(format!("there is no spec to run in {}", text::path(folder)))
            .coded(Code::NoTestsFound)
            .hint("Add a *.md spec or a *.json suite there, or set `specs` under [visual]."));
    }
    Ok(specs)
}

async fn write_suite(
    project: &Project,
    caller: &Caller<'_>,
    spec: &Path,
    intent: &str,
) -> Result<Value> {
    let (skill, mut worker, mut fault) =
        (prompt::skill(project, "write-visual-suite", SKILL)?, Worker::default(), String::new());
    for _ in 0..2 {
        let prompt = Prompt::new(&skill)
            .data("The spec", intent)
            .data("What was wrong with your last answer", &fault);
        let prompt = prompt.section("Your answer", FORMAT).text();
        let subject = text::path(spec);
        let request = Request::new(&subject, &prompt, Access::Read, LONG);
        let reply = caller.ask(&mut worker, &request).await?.unless_changed()?;
        let message = reply.said.message(LONG).map_err(|(_, why)| Error::blocked(why))?;
        match suite_from(answer::without_echo(&message, &prompt), spec, intent) {
            Ok(suite) => return Ok(suite),
            Err(error) => fault = error.to_string(),
        }
    }
    Err(Error::invalid(format!(
        "the agent wrote no usable suite for {}: {fault}",
        text::path(spec)
    ))
    .hint("Make the spec more exact, or write the suite by hand in its place."))
}

fn suite_from(message: &str, spec: &Path, intent: &str) -> Result<Value> {
    let found =
        answer::last_object(message, |object, _| object.get("testCases")?.as_array().cloned());
    let (mut cases, _) =
        found.ok_or_else(|| Error::invalid("no JSON object with `testCases` was found"))?;
    let name = text::slug(&spec.file_stem().unwrap_or_default().to_string_lossy());
    // Ids are ours, so that two specs cannot clash and approvals outlive a rewrite.
    for (at, case) in cases.iter_mut().filter_map(Value::as_object_mut).enumerate() {
        case.shift_insert(
            0,
            "id".into(),
            if at == 0 { name.clone() } else { format!("{name}-{}", at + 1) }.into(),
        );
        case.shift_remove("skip");
    }
    let (suite, mut suites) = (json!({"name": name, "testCases": cases}), Suites::default());
    suites.add(&Document::derived("the answer".as_ref(), suite.clone()))?;
    if let Some((_, url)) = suites
        .cases
        .iter()
        .flat_map(|case| case.navigations())
        .find(|(_, url)| !url.starts_with('/') || url.starts_with("//"))
    {
        return Err(Error::invalid(format!("`{url}` is not a path that starts with /")));
    }
    let steps = suites.cases.iter().flat_map(|case| &case.steps);
    let taken: Vec<_> = steps
        .filter_map(|step| {
            if let Action::Checkpoint { name, .. } = &step.action { Some(name) } else { None }
        })
        .collect();
    let wanted = pattern!(r"(?i)checkpoint:[* `]*([a-z0-9-]+)")
        .captures_iter(intent)
        .map(|found| found[1].to_owned());
    match wanted
        .chain(taken.is_empty().then(|| "default".into()))
        .find(|name| !taken.iter().any(|each| each.eq_ignore_ascii_case(name)))
    {
        Some(missing) => Err(Error::invalid(format!("there is no checkpoint called `{missing}`"))),
        None => Ok(suite),
    }
}
