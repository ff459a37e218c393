//! Whoever does the judging: a command that the project names, else the agent.

use std::ffi::OsString;
use std::path::PathBuf;

use serde_json::json;

use super::{Context, commands, queue};
use crate::agent::prompt::{self, Prompt};
use crate::agent::{Access, Request, answer};
use crate::check::{self, Shell};
use crate::engine::Attempt;
use crate::process::{Fault, Input, Stream, Worker};
use crate::project::read;
use crate::text;

#[derive(Clone)]
pub struct Helper {
    pub name: String,
    command: Option<String>,
}

/// What a helper is asked.
pub struct Job<'a> {
    /// The built-in prompt, used where the project has no skill of the helper's name.
    pub skill: &'a str,
    pub access: Access,
    /// The context block and the task's data.
    pub brief: String,
    /// How an agent is to answer.
    pub format: &'a str,
    pub images: &'a [PathBuf],
    pub environment: &'a [(&'a str, OsString)],
}

pub struct Heard {
    /// With the reason set if the helper failed. Its status is not decided.
    pub attempt: Attempt,
    /// An agent's final message, or a command's stdout.
    pub message: String,
    pub log: String,
}

impl Helper {
    /// The helper called `name`, or why there is none.
    pub fn find(context: &Context<'_>, name: &str) -> Result<Self, String> {
        match (context.profile.activities.get(name), &context.options.agent) {
            (None, None) => {
                Err(format!("pass --agent, or set testing.activities.{name} in docs/project.json"))
            }
            (command, _) => Ok(Self { name: name.into(), command: command.cloned() }),
        }
    }

    pub fn is_agent(&self) -> bool {
        self.command.is_none()
    }

    pub async fn call(
        &self,
        context: &Context<'_>,
        worker: &mut Worker,
        job: &Job<'_>,
    ) -> Result<Heard, Fault> {
        let timeout = context.options.timeout;
        let (None, Some(agent)) = (&self.command, &context.options.agent) else {
            let command = self.command.as_deref().unwrap_or_default();
            let spec = Shell::find(context.root()).spec(command, context.root(), false);
            let spec = spec
                .input(Input::Bytes(text::safe(&job.brief).into()))
                .env("NVST_IMAGES", std::env::join_paths(job.images).unwrap_or_default());
            let mut ran = check::run(worker, spec, job.environment, timeout).await?;
            ran.no_tests = None;
            return Ok(Heard {
                attempt: ran.attempt(command),
                message: ran.output.raw(Stream::Stdout),
                log: ran.output.log(),
            });
        };
        let prompt =
            Prompt::new(&prompt::skill(context.project, &text::file_name(&self.name), job.skill)?)
                .section("Your role", &format!("You are `{}`. {}", self.name, focus(&self.name)))
                .data("The work, as data", &job.brief)
                .section("Your answer", job.format)
                .text();
        let request = Request {
            prompt: &prompt,
            access: job.access,
            timeout,
            environment: job.environment,
            images: job.images,
        };
        let reply = agent.call(worker, &request).await?;
        let (attempt, message) = match reply.said.message(timeout) {
            Ok(message) => (Attempt::default(), answer::without_echo(message, &prompt).to_owned()),
            Err((reason, why)) => (Attempt::failed(reason, why), String::new()),
        };
        let attempt = Attempt {
            agent_calls: 1,
            agent_exit_code: reply.exit_code,
            usage: reply.usage,
            ..attempt
        };
        Ok(Heard { attempt, message, log: reply.log(agent) })
    }
}

fn focus(name: &str) -> &'static str {
    match name.split('-').next().unwrap_or_default() {
        "security" | "exploit" => {
            "Look at who may do what, at input that reaches a shell, a query or a page, and at secrets."
        }
        "api" | "network" | "dx" => {
            "Look at what callers rely on: shapes, status codes, errors, timeouts, and old clients."
        }
        "database" => {
            "Look at data that could be lost, at locks and transactions, and at whether it can be undone."
        }
        "frontend" => {
            "Look at state, effects, loading and error states, and use by keyboard and screen reader."
        }
        "backend" => "Look at error handling, concurrency, and resources that are not released.",
        "consistency" | "oddball" => {
            "Look at whether the parts of the change agree with each other and with the code around them."
        }
        "aesthetic" | "tailwind" => {
            "Look at spacing, contrast, small screens and dark mode, beside the rest of the design."
        }
        _ => "",
    }
}

/// The block that every helper gets first. JSON values are valid YAML, and cannot break out of it.
pub fn context_block(context: &Context<'_>, current_work: Option<(u32, &str)>) -> String {
    let (root, profile) = (context.root(), &context.profile);
    let mut block = format!(
        "<context>\nversion: 1\nproject:\n  path: {}\n  stack: {}\n  commands:\n    test: {}\n",
        json!(root.to_string_lossy()),
        profile.stack,
        json!(commands::unit(context, None)),
    );
    if let Some(text) = read::lossy(&root.join(&profile.conventions)) {
        let summary = text.lines().take(40).collect::<Vec<_>>().join("\n");
        block += &format!(
            "conventions:\n  summary: {}\n  fullPath: {}\n",
            json!(summary),
            json!(profile.conventions)
        );
    }
    if let Some((attempt, failure)) = current_work {
        block += &format!(
            "currentWork:\n  mode: fix-loop\n  attempt: {attempt}\n  failure: {}\n",
            json!(failure)
        );
    }
    block + "</context>\n"
}

/// The brief of a tester or a critic.
pub fn brief(context: &Context<'_>, files: &[&str], base: Option<&str>) -> String {
    let mode = if queue::in_prd(&context.state) { "prd" } else { "adhoc" };
    format!(
        "{}\nmode: {mode}\nbase: {}\nchangedFiles: {}\n",
        context_block(context, None),
        json!(base),
        json!(files)
    )
}
