//! Scheduling, retries, cancellation and events. It knows nothing of agents, browsers or files.

mod dispatch;
mod run;
mod selection;
pub mod signals;

pub use dispatch::{Executor, Outcome, Policy, Turn, dispatch};
pub use run::{Event, Listener, Run};
pub use selection::Selection;
