//! Narrows a run to some of its tests.

use std::collections::HashSet;

use crate::error::{Error, Result};
use crate::model::{Shard, Test};
use crate::text;

#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Ids, or lists of them with commas between. Empty for all tests.
    pub only: Vec<String>,
    pub shard: Option<Shard>,
}

impl Selection {
    pub fn apply<'a>(&self, tests: &[&'a Test]) -> Result<Vec<&'a Test>> {
        let known: HashSet<&str> = tests.iter().map(|test| &*test.id.0).collect();
        let mut wanted = HashSet::new();
        for list in &self.only {
            // An id may itself hold a comma.
            let ids =
                if known.contains(&**list) { vec![&**list] } else { list.split(',').collect() };
            for id in ids.into_iter().map(str::trim) {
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
        let is_wanted = |test: &&Test| self.only.is_empty() || wanted.contains(&*test.id.0);
        Ok(tests.iter().copied().filter(is_wanted).filter(in_shard).collect())
    }
}
