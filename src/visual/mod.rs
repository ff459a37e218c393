//! Visual tests: the same checkpoints on the base commit and on the working tree, compared.

mod approvals;
mod capture;
mod evaluate;
mod execute;
mod judge;
mod sides;
mod specs;
mod trees;
mod work;

pub use approvals::approve;
pub use execute::{Options, execute};

use crate::text::Timeout;

/// For set-up, a capture command and an agent call, which can each take minutes.
const LONG: Timeout = Timeout::seconds(600);
