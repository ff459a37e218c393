//! What a change needs: the rules, and the checks that they select.

pub mod activity;
pub mod resolve;
pub mod rules;
