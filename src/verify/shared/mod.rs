//! The files that `verify` shares with other tools.

pub mod debt;
pub mod profile;
pub mod queue;
pub mod shared_file;
