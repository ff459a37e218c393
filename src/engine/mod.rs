//! Scheduling, retries, cancellation and events. It knows nothing of agents, browsers or files.

mod attempt;
mod dispatch;
mod evidence;
mod ids;
mod in_order;
mod requirement;
mod results;
mod run;
mod selection;
pub mod signals;

pub(crate) use attempt::display_as_json;
pub use attempt::{Attempt, CheckSource, Evidence, Reason, Status, Usage};
pub use dispatch::{Executor, Outcome, Policy, Turn, dispatch};
pub use evidence::{
    Artifacts, AssertionDetails, AssertionKind, Checkpoint, Commits, Evaluation, FailedRequest,
    Judge, PageError, PageErrorCode,
};
pub use ids::{Revision, RunId, Shard, TestId, TestIndex, WorkerId};
pub use requirement::{Coverage, Requirement};
pub use results::{Kind, NotRun, NotRunReason, Results, SCHEMA_VERSION, Summary, Test, TestResult};
pub use run::{Event, Listener, Run};
pub use selection::Selection;
