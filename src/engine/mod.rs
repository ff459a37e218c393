//! Scheduling, retries, cancellation and events. It knows nothing of agents, browsers or files.

mod attempt;
mod dispatch;
mod ids;
mod results;
mod run;
pub mod signals;

pub use attempt::{Attempt, CheckSource, Evidence, Reason, Status, Usage};
pub use dispatch::{Executor, Outcome, Policy, Turn, dispatch};
pub use ids::{RunId, Shard, TestId, TestIndex, WorkerId};
pub use results::{Kind, NotRunReason, Results, Test, TestResult};
pub use run::{Event, Listener, Run};
