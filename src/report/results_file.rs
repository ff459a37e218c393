//! The results file: replaced as the run starts, while results arrive, and at the end.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::engine::{Event, Listener, Results, SCHEMA_VERSION};
use crate::error::{Error, Result};
use crate::project::read;
use crate::project::write::{self, Durability};
use crate::text;

/// With the engine's tick, this keeps the file less than a second behind.
const PAUSE: Duration = Duration::from_millis(800);

pub struct ResultsFile {
    path: PathBuf,
    written: Instant,
    behind: bool,
}

impl ResultsFile {
    pub fn new(path: PathBuf) -> Self {
        Self { path, written: Instant::now(), behind: false }
    }
}

impl Listener for ResultsFile {
    fn observe(&mut self, event: &Event<'_>, results: &Results) -> Result<()> {
        if let (Event::RunStarted, Some(folder)) = (event, self.path.parent()) {
            write::sweep(folder);
        }
        self.behind |= matches!(event, Event::AttemptFinished { .. });
        let durability = match event {
            Event::RunStarted | Event::RunFinished => Durability::Synced,
            Event::Tick if self.behind && self.written.elapsed() >= PAUSE => Durability::Cached,
            _ => return Ok(()),
        };
        (self.written, self.behind) = (Instant::now(), false);
        let written = write::json(&self.path, durability, results);
        if written.is_err() && matches!(event, Event::RunStarted) {
            // An earlier run's green file must not pass for this one's.
            write::discard(&self.path);
        }
        written
    }
}

/// Reads the results of any command, or `None` if there is no such file.
pub fn read_results(path: &Path) -> Result<Option<Results>> {
    #[derive(serde::Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Version {
        schema_version: u32,
    }
    let Some(source) = read::optional_up_to(path, read::OWN_LIMIT)? else { return Ok(None) };
    let name = text::path(path);
    if serde_json::from_str(&source).is_ok_and(|file: Version| file.schema_version > SCHEMA_VERSION)
    {
        return Err(Error::invalid(format!("a newer nvst wrote {name}")).hint("Upgrade nvst."));
    }
    read::refuse_conflict(&name, &source)?;
    // The file may come from anywhere, and its text goes on to terminals and reports.
    let may_need_cleaning = matches!(text::clean(&source), Cow::Owned(_))
        || text::pattern!(r"\\[ubfr]").is_match(&source);
    let parsed = match may_need_cleaning {
        true => serde_json::from_str(&source).map(cleaned).and_then(serde_json::from_value),
        false => serde_json::from_str(&source),
    };
    let counted = |mut results: Results| {
        results.recount();
        Some(results)
    };
    parsed.map(counted).map_err(|why| {
        Error::invalid(format!("{name} is not a results file of nvst: {why}"))
            .hint("Run the tests again to replace it.")
    })
}

fn cleaned(value: Value) -> Value {
    match value {
        Value::String(text) => text::clean(&text).into(),
        Value::Array(items) => items.into_iter().map(cleaned).collect(),
        Value::Object(map) => map.into_iter().map(|(key, value)| (key, cleaned(value))).collect(),
        other => other,
    }
}
