//! The report formats, and the listener that writes them when a run ends.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{html, junit, markdown};
use crate::engine::{Event, Listener, Results};
use crate::error::{Error, Result};
use crate::history::Trends;
use crate::project::write::{self, Durability};
use crate::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Junit,
    Html,
    Markdown,
    Json,
}

impl Format {
    const ALL: [(Self, &str, &str); 4] = [
        (Self::Junit, "junit", "report.xml"),
        (Self::Html, "html", "report.html"),
        (Self::Markdown, "markdown", "report.md"),
        (Self::Json, "json", "report.json"),
    ];

    pub fn path_in(self, folder: &Path) -> PathBuf {
        folder.join(Self::ALL[self as usize].2)
    }
}

/// `FORMAT=PATH`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Target {
    pub format: Format,
    pub path: PathBuf,
}

impl Target {
    pub fn all_in(folder: &Path) -> [Self; 4] {
        Format::ALL.map(|(format, ..)| Self { format, path: format.path_in(folder) })
    }

    /// The same target with a whole path, taking a relative one from `folder`.
    pub fn under(&self, folder: &Path) -> Self {
        Self { format: self.format, path: crate::project::resolve(&folder.join(&self.path)) }
    }

    /// `root` is what the paths inside `results` start from.
    pub fn write(&self, results: &Results, trends: &Trends, root: &Path) -> Result<()> {
        let (path, cached) = (&self.path, Durability::Cached);
        match self.format {
            Format::Json => write::json(path, cached, results),
            Format::Junit => write::with(path, cached, |out| junit::write(results, out)),
            Format::Html => {
                write::with(path, cached, |out| html::write(results, trends, root, out))
            }
            Format::Markdown => write::with(path, cached, |out| markdown::write(results, out)),
        }
    }
}

impl FromStr for Target {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, path) = text.split_once('=').unwrap_or((text, ""));
        match Format::ALL.iter().find(|(_, known, _)| known.eq_ignore_ascii_case(name.trim())) {
            Some((format, ..)) if !path.is_empty() => {
                Ok(Self { format: *format, path: path.into() })
            }
            _ => Err(format!("`{text}` is not FORMAT=PATH with junit, html, markdown or json")),
        }
    }
}

impl TryFrom<String> for Target {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Target> for String {
    fn from(target: Target) -> Self {
        format!("{}={}", Format::ALL[target.format as usize].1, target.path.display())
    }
}

pub fn probe(targets: &[Target]) -> Result<()> {
    for (at, target) in targets.iter().enumerate() {
        if targets[..at]
            .iter()
            .any(|other| other.path == target.path && other.format != target.format)
        {
            return Err(Error::usage(format!(
                "two reports would be written to {}",
                text::path(&target.path)
            )));
        }
        write::probe(&target.path)?;
    }
    Ok(())
}

pub struct Reports {
    pub targets: Vec<Target>,
    pub trends: Rc<RefCell<Trends>>,
    pub root: PathBuf,
}

impl Listener for Reports {
    fn observe(&mut self, event: &Event<'_>, results: &Results) -> Result<()> {
        match event {
            // After a crash, an earlier run's green report must not pass for this one's.
            Event::RunStarted => {
                self.targets.iter().for_each(|target| write::discard(&target.path))
            }
            Event::RunFinished => {
                let trends = self.trends.borrow();
                let write = |target: &Target| target.write(results, &trends, &self.root);
                // One that fails does not cost the others.
                return self.targets.iter().map(write).fold(Ok(()), Result::and);
            }
            _ => {}
        }
        Ok(())
    }
}
