//! Stops a run whose agent is broken, before it fails every test for the same reason.

use std::cell::RefCell;

use crate::engine::Turn;
use crate::error::Error;
use crate::model::TestIndex;

const LIMIT: usize = 3;

/// The tests whose agent calls have all broken since one last worked.
#[derive(Default)]
pub struct Health(RefCell<Vec<TestIndex>>);

impl Health {
    pub fn worked(&self) {
        self.0.borrow_mut().clear();
    }

    /// Notes a broken call, with what the agent `said`. Returns an error if the run should stop.
    pub fn broke(&self, turn: &Turn<'_>, said: &str) -> Option<Error> {
        let mut streak = self.0.borrow_mut();
        if !streak.contains(&turn.test.index) {
            streak.push(turn.test.index);
        }
        (streak.len() >= LIMIT && turn.last_in_pass)
            .then(|| Error::blocked(format!("the agent broke on {LIMIT} tests in a row: {said}")))
    }
}
