//! The results file: replaced as the run starts, while results arrive, and at the end.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use crate::engine::{Event, Listener, Results};
use crate::error::Result;
use crate::project::write::{self, Durability};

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
        self.behind |= matches!(event, Event::AttemptFinished { .. });
        let durability = match event {
            Event::RunStarted | Event::RunFinished => Durability::Synced,
            Event::Tick if self.behind && self.written.elapsed() >= PAUSE => Durability::Cached,
            _ => return Ok(()),
        };
        (self.written, self.behind) = (Instant::now(), false);
        write::json(&self.path, durability, results)
    }
}
