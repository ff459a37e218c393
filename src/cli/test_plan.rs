//! The flags of `nvst execute test-plan`.

use std::num::NonZeroU32;
use std::path::PathBuf;

use crate::agent::Agent;
use crate::engine::Policy;
use crate::error::{Exit, Result};
use crate::plan;
use crate::project::Project;
use crate::text::Timeout;

const TIMEOUT: Timeout = Timeout::seconds(60);

#[derive(clap::Args)]
pub struct Args {
    /// claude, codex, gemini, copilot, opencode, cursor, a name from the config, or none
    #[arg(long, value_name = "PROVIDER")]
    agent: String,

    /// The model, handed to the provider
    #[arg(long)]
    model: Option<String>,

    /// Run this plan; no state file is needed
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,

    /// Extra attempts straight after a failed one [default: 0]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    retry_on_fail: Option<u32>,

    /// Passes over the plan; a later one takes only the tests that still fail [default: 1]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    iterations: Option<NonZeroU32>,

    /// The limit for a check, and for an agent call: 90, 90s, 2m, 500ms [default: 60s]
    #[arg(long, value_name = "DURATION")]
    timeout: Option<Timeout>,

    /// The limit for an agent call alone
    #[arg(long, value_name = "DURATION")]
    agent_timeout: Option<Timeout>,

    /// Where the agent finds no command, accept its word, and label the result so
    #[arg(long)]
    trust_agent: bool,

    /// Carry on when project files change under the run
    #[arg(long)]
    allow_changes: bool,

    /// Start nothing more once a test has used all its attempts
    #[arg(long)]
    fail_fast: bool,

    /// Exit 1 if a pass needed another attempt
    #[arg(long)]
    fail_on_flaky: bool,
}

impl Args {
    pub async fn run(self) -> Result<Exit> {
        let project = Project::open()?;
        let config = &project.config;
        let options = plan::Options {
            agent: Agent::choose(&self.agent, self.model, &project)?,
            plan: self.plan,
            policy: Policy {
                retries: self.retry_on_fail.or(config.retry_on_fail).unwrap_or(0),
                passes: self.iterations.or(config.iterations).map_or(1, u32::from),
                workers: config.workers.map_or(1, |workers| workers.get().into()),
                fail_fast: self.fail_fast,
            },
            timeout: self.timeout.or(config.timeout).unwrap_or(TIMEOUT),
            // `--timeout` covers the agent call too, and a flag outranks the config.
            agent_timeout: self
                .agent_timeout
                .or(config.agent_timeout.filter(|_| self.timeout.is_none())),
            trust_agent: self.trust_agent,
            allow_changes: self.allow_changes,
            fail_on_flaky: self.fail_on_flaky,
            command_line: super::command_line_without(&[]),
        };
        plan::execute(&project, &options).await
    }
}
