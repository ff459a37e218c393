//! What a change needs: the rules, and the checks that they select.

pub mod activity;
pub mod resolve;
pub mod rules;

pub use activity::Activity;
pub use resolve::{Cause, Needs};
pub use rules::{Rule, Rules, Timing};
