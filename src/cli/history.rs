//! The flags of `nvst history`.

use std::num::NonZeroUsize;

use crate::error::{Exit, Result};
use crate::history::{self, Layout, Query};
use crate::project::Project;

#[derive(clap::Args)]
pub struct Args {
    /// Only the tests that failed over 20% and under 80% of their last 10 runs
    #[arg(long, conflicts_with = "runs")]
    flaky: bool,

    /// Only the test with this id
    #[arg(long, value_name = "ID")]
    test: Option<String>,

    /// List runs, not tests
    #[arg(long)]
    runs: bool,

    /// How many runs to look back [default: 10]
    #[arg(long, value_name = "N")]
    last: Option<NonZeroUsize>,

    /// How to print it
    #[arg(long, default_value = "table")]
    format: Layout,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let Self { flaky, test, runs, last, format: layout } = self;
        history::show(
            &Project::open()?,
            &Query { flaky, test, runs, last: last.map(usize::from), layout },
        )
    }
}
