//! Saved checks: the commands that agents found, kept for review and replay. Never verdicts.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Case, Plan};
use crate::error::{Error, Result};
use crate::files::json::text_of;
use crate::files::{Document, Durability, write};
use crate::model::TestIndex;
use crate::text;

const SCHEMA: &str = include_str!("../../schemas/checks.schema.json");
const VERSION: u32 = 1;

/// The checks that agents found for one iteration's prose tests, in plan order.
#[derive(Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChecksFile {
    schema_version: u32,
    checks: Vec<SavedCheck>,
    #[serde(flatten)]
    unknown: Map<String, Value>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SavedCheck {
    /// The test's id, which tells apart tests that read the same.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    id: Value,
    /// The test's plan, if it is not the iteration's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    plan: Option<String>,
    /// The description of the test that the check belongs to, as in the plan.
    description: String,
    /// The test's expected result, as in the plan.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    expected: Option<String>,
    /// The command, which must not be blank. To have a new one found, delete the whole entry.
    #[schemars(with = "String", regex(pattern = r"\S"))]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// Bugs that the check should notice, each with `file`, `old`, `new` and perhaps `breaks`.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub mutations: Value,
    /// Why no mutation of the project can reach what the check tests.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub external: Option<String>,
    /// Why the check was vetoed, or found weak. It is not used while this key is present.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rejected: Option<String>,
    #[serde(flatten)]
    unknown: Map<String, Value>,
}

pub struct SavedChecks<'a> {
    pub path: PathBuf,
    plan: &'a Plan,
    /// How entries name this plan. Plans run with `--plan` can share an iteration, and so a file.
    plan_name: Option<String>,
    by_test: BTreeMap<TestIndex, SavedCheck>,
}

impl<'a> SavedChecks<'a> {
    pub fn load(path: PathBuf, plan: &'a Plan, plan_name: Option<String>) -> Result<Self> {
        let mut saved = Self { path, plan, plan_name, by_test: BTreeMap::new() };
        saved.by_test = saved.assign(&read(&saved.path)?);
        Ok(saved)
    }

    pub fn get(&self, test: TestIndex) -> Option<&SavedCheck> {
        self.by_test.get(&test)
    }

    /// The check that a test can run as it is.
    pub fn usable(&self, test: TestIndex) -> Option<&str> {
        self.get(test)
            .filter(|check| check.rejected.is_none())
            .and_then(|check| check.command.as_deref())
    }

    /// Changes one test's entry, and drops those of tests that were reworded or removed.
    pub fn store(&mut self, case: &Case, change: impl FnOnce(&mut SavedCheck)) -> Result<()> {
        // Read again, so that a hand edit made during the run is not overwritten.
        let old = read(&self.path)?;
        let mut mine = self.assign(&old);
        let check = mine.entry(case.test.index).or_default();
        check.id = case.test.id.0.as_str().into();
        check.plan = self.plan_name.clone();
        check.description = case.wording().into();
        check.expected = case.expected.clone();
        change(check);
        self.by_test.insert(case.test.index, check.clone());
        self.write(old, mine)
    }

    /// Drops the checks of tests that were reworded or removed.
    pub fn tidy(&self) -> Result<()> {
        let old = read(&self.path)?;
        let mine = self.assign(&old);
        if self.plan.is_draft { Ok(()) } else { self.write(old, mine) }
    }

    fn write(&self, mut file: ChecksFile, mine: BTreeMap<TestIndex, SavedCheck>) -> Result<()> {
        let before = self.assign(&file);
        let stays = |check: &&SavedCheck| {
            check.plan != self.plan_name
                || (self.plan.is_draft && !before.values().any(|mine| mine == *check))
        };
        let others = file.checks.iter().filter(stays).cloned();
        let mut checks: Vec<_> = others.chain(mine.into_values()).collect();
        checks.sort_by(|a, b| a.plan.cmp(&b.plan));
        if checks == file.checks {
            return Ok(());
        }
        (file.schema_version, file.checks) = (VERSION, checks);
        write::json(&self.path, Durability::Synced, &file)
    }

    /// Gives each check to the test that reads the same: the one with its id if there is one.
    fn assign(&self, file: &ChecksFile) -> BTreeMap<TestIndex, SavedCheck> {
        let wording = |description: &str, expected: &Option<String>| {
            (text::collapse(description), text::collapse(expected.as_deref().unwrap_or_default()))
        };
        let mut by_wording: HashMap<_, VecDeque<&SavedCheck>> = HashMap::new();
        for check in file.checks.iter().filter(|check| check.plan == self.plan_name) {
            by_wording
                .entry(wording(&check.description, &check.expected))
                .or_default()
                .push_back(check);
        }
        let mut assigned = BTreeMap::new();
        for by_id in [true, false].into_iter().filter(|_| !file.checks.is_empty()) {
            for case @ Case { test, expected, .. } in &self.plan.cases {
                let fits =
                    |check: &&SavedCheck| !by_id || text_of(&check.id).as_ref() == Some(&test.id.0);
                if !assigned.contains_key(&test.index)
                    && let Some(checks) = by_wording.get_mut(&wording(case.wording(), expected))
                    && let Some(check) =
                        checks.iter().position(fits).and_then(|at| checks.remove(at))
                {
                    assigned.insert(test.index, check.clone());
                }
            }
        }
        assigned
    }
}

fn read(path: &Path) -> Result<ChecksFile> {
    let parse = || {
        let Some(document) = Document::optional(path)? else { return Ok(ChecksFile::default()) };
        document.refuse_newer(VERSION)?;
        document.validate(SCHEMA)?;
        let file =
            ChecksFile::deserialize(&document.value).map_err(|why| document.error_at("", why))?;
        let is_empty = |check: &SavedCheck| check.command.is_none() && check.mutations.is_null();
        let Some(at) = file.checks.iter().position(is_empty) else { return Ok(file) };
        let typo = text::closest("command", file.checks[at].unknown.keys().map(String::as_str));
        let guess = typo.map(|typo| format!("; did you mean it by `{typo}`?")).unwrap_or_default();
        Err(document.error_at(&format!("/checks/{at}"), format!("`command` is missing{guess}")))
    };
    parse().map_err(|error: Error| {
        let advice = error.hint.iter().map(|hint| format!("{hint}\n")).collect::<String>();
        error.hint(format!(
            "{advice}nvst does not overwrite this file. Without it, checks are found anew."
        ))
    })
}
