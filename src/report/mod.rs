//! Everything that a run puts out. Each output is a listener on the engine's events.

mod files;
mod html;
mod junit;
mod log_lines;
mod markdown;
mod merge;
mod progress;
mod proofs;
mod results_file;
mod show;
mod stories;
mod terminal;
mod timeline;
pub mod words;

pub use files::{Reports, probe};
pub use log_lines::LogLines;
pub use merge::merge;
pub use progress::Progress;
pub use results_file::ResultsFile;
pub use show::show;
pub use terminal::Terminal;
