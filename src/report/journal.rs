//! The run's journal: a line of JSON for its start and for each attempt, so a crash loses none.

use std::borrow::Cow;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::engine::{Attempt, Event, Listener, Results, Test};
use crate::error::{Error, Result};
use crate::project::store::RunFolder;

const NAME: &str = "journal.jsonl";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Line<'a> {
    /// The results as they stood when the run started or was resumed.
    Start(Cow<'a, Results>),
    Attempt(Cow<'a, Test>, Cow<'a, Attempt>),
}

pub struct Journal {
    path: PathBuf,
    file: File,
    length: u64,
}

impl Journal {
    pub fn open(folder: &RunFolder) -> Result<Self> {
        let path = folder.path.join(NAME);
        let opened = File::options().create(true).append(true).open(&path);
        let opened = opened.and_then(|file| Ok((file.metadata()?.len(), file)));
        let (length, file) = opened.map_err(|cause| Error::cannot_write(&path, &cause))?;
        Ok(Self { path, file, length })
    }
}

impl Listener for Journal {
    fn observe(&mut self, event: &Event<'_>, results: &Results) -> Result<()> {
        let line = match event {
            Event::RunStarted => Line::Start(Cow::Borrowed(results)),
            Event::AttemptFinished { test, attempt, .. } => {
                Line::Attempt(Cow::Borrowed(test), Cow::Borrowed(attempt))
            }
            _ => return Ok(()),
        };
        let mut bytes = serde_json::to_vec(&line).expect("plain data");
        bytes.push(b'\n');
        if let Err(cause) = self.file.write_all(&bytes) {
            let _ = self.file.set_len(self.length);
            return Err(Error::cannot_write(&self.path, &cause));
        }
        self.length += bytes.len() as u64;
        Ok(())
    }
}
