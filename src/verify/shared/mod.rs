//! The files that `verify` shares with other tools.

pub mod debt;
pub mod profile;
pub mod queue;
pub mod shared_file;

pub use debt::Debt;
pub use profile::Profile;
pub use queue::Queue;
pub use shared_file::SharedFile;
