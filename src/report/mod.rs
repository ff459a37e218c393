//! Everything that a run puts out. Each output is a listener on the engine's events.

mod journal;
mod log_lines;
mod results_file;
mod terminal;

pub use journal::Journal;
pub use log_lines::LogLines;
pub use results_file::{ResultsFile, read_results};
pub use terminal::Terminal;
