//! What is to be photographed, and with what.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::capture::Photographer;
use super::{Options, specs};
use crate::agent::{Agent, Caller};
use crate::browser::{self, Settings};
use crate::error::Result;
use crate::model::{Test, TestId, TestIndex};
use crate::project::Project;
use crate::{files, text};

#[derive(Default)]
pub struct Work {
    pub photographer: Option<Photographer>,
    pub all: Vec<Test>,
    pub selected: Vec<Test>,
    pub intents: HashMap<TestIndex, String>,
    pub hash: String,
}

impl Work {
    /// All specs, unless nothing but specs has changed.
    pub async fn plan(
        project: &Project,
        options: &Options,
        changed: &[&PathBuf],
        caller: Option<&Caller<'_>>,
    ) -> Result<Self> {
        let config = &project.config.visual;
        let folder = files::resolve(&project.root.join(&config.specs));
        options.agent.as_ref().map(Agent::locate).transpose()?;
        if let Some(command) = &config.capture {
            return Self::by_command(command, &folder, options);
        }
        let settings = Settings::of(&options.browser.browser, &project.root)?;
        let settings = Settings { masks: config.masks.clone(), is_for_pictures: true, ..settings };
        let specs = specs::load(project, &folder, caller).await?;
        let is_spec = |path: &&PathBuf| {
            path.parent() == Some(&folder)
                && path.extension().is_some_and(|end| end == "md" || end == "json")
        };
        let is_full = options.force || !changed.iter().all(is_spec);
        let [_, mut selected] = options.browser.select_cases(&specs.suites)?;
        selected.retain(|test| {
            is_full || specs.sources[&test.index].files.iter().any(|file| changed.contains(&file))
        });
        let cases: Vec<_> = selected.iter().map(|test| specs.suites.case(test)).collect();
        browser::load::require_addresses(&cases, true)?;
        browser::load::require_abilities(&cases, settings.brand)?;
        let mut devices = options.devices.clone();
        devices.sort_by_key(|device| device.name());
        devices.dedup();
        devices.extend(devices.is_empty().then_some(settings.device));
        let settings =
            devices.into_iter().map(|device| Settings { device, ..settings.clone() }).collect();
        Ok(Self {
            all: specs.suites.tests().into_iter().cloned().collect(),
            selected: selected.into_iter().cloned().collect(),
            intents: specs
                .sources
                .into_iter()
                .map(|(test, source)| (test, source.intent))
                .collect(),
            hash: specs.suites.hash.clone(),

            photographer: Some(Photographer::Browser(specs.suites, settings)),
        })
    }

    /// The project's own command is one test, to which all specs apply.
    fn by_command(command: &str, folder: &Path, options: &Options) -> Result<Self> {
        let test = Test {
            description: Some(text::safe(command)),
            suite: Some("capture".into()),
            ..Test::new(TestIndex(1), TestId("capture".into()))
        };
        let specs: Vec<_> = specs::markdown(folder)?.into_iter().map(|(_, text)| text).collect();
        Ok(Self {
            photographer: Some(Photographer::Command(command.into())),
            selected: options.browser.select(&[&test], |_| &[])?.into_iter().cloned().collect(),
            intents: [(test.index, specs.join("\n\n"))].into(),
            all: vec![test],
            hash: text::hash(command),
        })
    }
}
