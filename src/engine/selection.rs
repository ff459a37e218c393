//! Narrows a run to some of its tests.

use std::collections::HashSet;

use crate::error::{Error, Result};
use crate::model::{Shard, Test};
use crate::text;

#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Ids or `PATH#ID`, or lists of them with commas between. Empty for all tests.
    pub only: Vec<String>,
    pub shard: Option<Shard>,
}

impl Selection {
    pub fn apply<'a>(&self, tests: &[&'a Test]) -> Result<Vec<&'a Test>> {
        let full = Vec::from_iter(
            tests.iter().filter(|_| !self.only.is_empty()).map(|test| test.full_id()),
        );
        let known: HashSet<&str> =
            tests.iter().map(|test| &*test.id.0).chain(full.iter().map(String::as_str)).collect();
        let mut wanted = HashSet::new();
        for list in &self.only {
            // An id may itself hold a comma.
            let ids =
                if known.contains(&**list) { vec![&**list] } else { list.split(',').collect() };
            for id in ids.into_iter().map(str::trim) {
                let id = id.strip_prefix("./").filter(|_| !known.contains(id)).unwrap_or(id);
                if !known.contains(id) {
                    let ids: Vec<_> = tests.iter().map(|test| &*test.id.0).collect();
                    let hint = match text::closest(id, ids.iter().copied()) {
                        Some(guess) => format!("Did you mean `{guess}`?"),
                        None => format!("The ids are {}.", text::list(&ids, 10)),
                    };
                    return Err(
                        Error::invalid(format!("--only: no test has the id `{id}`")).hint(hint)
                    );
                }
                wanted.insert(id);
            }
        }
        let in_shard = |test: &&Test| self.shard.is_none_or(|shard| shard.holds(test.index));
        let is_wanted = |test: &&Test| {
            self.only.is_empty()
                || wanted.contains(&*test.id.0)
                || wanted.contains(&*test.full_id())
        };
        Ok(tests.iter().copied().filter(is_wanted).filter(in_shard).collect())
    }
}
