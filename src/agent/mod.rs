//! Calls a coding agent's CLI and reads what it said. Nothing here decides a verdict.

pub mod answer;
mod health;
pub mod prompt;
mod provider;
mod stream;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::config::AgentConfig;
use crate::error::{Error, Result};
use crate::files::write;
use crate::model::{Reason, Usage};
use crate::process::{self, Capture, Fault, Input, Spec, Stream, Worker};
use crate::project::Project;
use crate::text::{self, Timeout};
pub use health::Health;
pub use provider::Access;
use provider::Builtin;
use stream::Transcript;

/// The provider that calls no agent.
pub const NONE: &str = "none";

pub struct Agent {
    pub name: String,
    pub builtin: Option<Builtin>,
    config: AgentConfig,
    model: Option<String>,
    root: PathBuf,
}

pub struct Request<'a> {
    pub prompt: &'a str,
    pub access: Access,
    pub timeout: Timeout,
    pub environment: &'a [(&'a str, OsString)],
    /// PNG files that the model must see.
    pub images: &'a [PathBuf],
}

/// How a call ended. What the agent's tools exited with is never known, or needed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Said {
    Message(String),
    TimedOut,
    /// It exited non-zero, or its stream reports a fatal error. This is its own account.
    Broke(String),
}

impl Said {
    /// The final message of a call that had `limit` to run, or why there is none.
    pub fn message(&self, limit: Timeout) -> Result<&str, (Reason, String)> {
        match self {
            Self::Message(message) => Ok(message),
            Self::TimedOut => {
                Err((Reason::AgentTimeout, format!("the agent ran past its {limit}")))
            }
            Self::Broke(said) => Err((Reason::AgentError, format!("the agent broke: {said}"))),
        }
    }
}

pub struct Reply {
    pub said: Said,
    pub exit_code: Option<i32>,
    pub usage: Option<Usage>,
    pub output: Capture,
}

impl Agent {
    /// The provider called `name`, or `None` for `none`.
    pub fn choose(name: &str, model: Option<String>, project: &Project) -> Result<Option<Self>> {
        if name == NONE {
            return Ok(None);
        }
        let builtin = Builtin::ALL.into_iter().find(|builtin| builtin.name() == name);
        let config = match (project.config.agents.get(name), builtin) {
            (Some(config), None) if config.command.is_empty() => {
                let file = text::path(&project.config_file());
                return Err(Error::invalid(format!("{file}: [agents.{name}] has no `command`"))
                    .hint("A provider of your own needs `command = [\"program\", \"arg\"]`."));
            }
            (Some(config), _) => config.clone(),
            (None, Some(_)) => AgentConfig::default(),
            (None, None) => return Err(unknown(name, project)),
        };
        let model = model.or_else(|| project.config.model.clone());
        Ok(Some(Self { name: name.into(), builtin, config, model, root: project.root.clone() }))
    }

    /// The provider's program, or an error that says how to install it.
    pub fn locate(&self) -> Result<PathBuf> {
        let (names, hint) = match (self.config.command.first(), self.builtin) {
            (None, Some(builtin)) => (builtin.programs().to_vec(), builtin.install_hint()),
            (program, _) => (
                Vec::from_iter(program.map(String::as_str)),
                format!(
                    "Install it, or mend `command` under [agents.{}] in the config.",
                    self.name
                ),
            ),
        };
        names.iter().find_map(|name| process::find(name, &self.root)).ok_or_else(|| {
            let names = names.join("` or `");
            Error::blocked(format!("agent {} is not installed: no program `{names}`", self.name))
                .hint(hint)
        })
    }

    /// The provider's program, with none of nvst's arguments.
    pub fn program(&self) -> Result<Spec> {
        Ok(Spec::new(self.locate()?, &self.root).args(self.config.command.iter().skip(1)))
    }

    pub async fn call(&self, worker: &mut Worker, request: &Request<'_>) -> Result<Reply, Fault> {
        let scratch = worker.scratch()?.to_owned();
        let spec = self.spec(request, &scratch)?;
        let mut transcript = Transcript::of(self.builtin);
        let mut output = Capture::default();
        let sink = |stream, bytes: &[u8]| {
            output.push(stream, bytes);
            if stream == Stream::Stdout {
                transcript.push(bytes);
            }
        };
        let finished = worker.run(&spec, sink).await?;
        let heard = transcript.finish();
        let said = match heard.error {
            _ if finished.timed_out => Said::TimedOut,
            Some(error) => Said::Broke(text::one_line(&text::safe(&error), 600)),
            None if !finished.succeeded() => Said::Broke(own_account(&finished.ending, &output)),
            None if heard.is_stream => Said::Message(heard.message),
            None => Said::Message(output.raw(Stream::Stdout)),
        };
        let usage = heard.usage.or_else(|| provider::usage_from_file(&scratch));
        Ok(Reply { said, exit_code: finished.code(), usage, output })
    }

    fn spec(&self, request: &Request<'_>, scratch: &Path) -> Result<Spec> {
        // Copies with plain names: a CLI may refuse a file that git ignores, or split at a space.
        let (mut prompt, mut images) =
            (text::secrets::mask(request.prompt).into_owned(), Vec::new());
        for image in request.images {
            let copy = scratch.join("images").join(image.file_name().unwrap_or_default());
            write::bytes(&copy, &std::fs::read(image).unwrap_or_default())?;
            let mark = if self.builtin == Some(Builtin::Claude) { "@" } else { "" };
            prompt += &format!(
                "\nA picture to look at; read it if it is not attached: {mark}{}",
                copy.display()
            );
            images.push(copy);
        }
        let request = &Request { images: &images, ..*request };
        let mut spec = self
            .program()?
            .env("NVST_IMAGES", std::env::join_paths(&images).unwrap_or_default())
            // Set also outside a run, since `verify --hook` keeps quiet wherever it is.
            .env("NVST_RUN_ID", "none")
            .envs(request.environment)
            .env("NVST_AGENT_ACCESS", request.access.name())
            .input(Input::Bytes(prompt.into_bytes()))
            .timeout(request.timeout);
        if let Some(model) = &self.model {
            spec = spec.env("NVST_MODEL", model);
        }
        Ok(match self.builtin {
            Some(builtin) => {
                let model = self.model.iter().map(|model| format!("--model={model}"));
                let extra = model.chain(self.config.args.iter().cloned()).collect();
                builtin.complete(spec, request, extra, scratch)?
            }
            None => spec.args(&self.config.args),
        })
    }
}

fn own_account(ending: &process::Ending, output: &Capture) -> String {
    match text::one_line(text::tail(&output.end(6), 6, 600), 600) {
        said if said.is_empty() => format!("it {ending} and printed nothing"),
        said => format!("it {ending}: {said}"),
    }
}

/// The built-in providers, then the project's own.
pub fn names(project: &Project) -> Vec<&str> {
    let builtin = Builtin::ALL.map(Builtin::name);
    let own =
        project.config.agents.keys().map(String::as_str).filter(|name| !builtin.contains(name));
    builtin.into_iter().chain(own).collect()
}

fn unknown(name: &str, project: &Project) -> Error {
    let known = [names(project), vec![NONE]].concat();
    let guess = text::closest(name, known.iter().copied());
    let guess = guess.map(|guess| format!("Did you mean `{guess}`? ")).unwrap_or_default();
    Error::usage(format!("unknown provider `{name}` for --agent")).hint(format!(
        "{guess}Choose one of {}, or define it under [agents.NAME] in .agents/nvst.toml.",
        known.join(", ")
    ))
}

impl Reply {
    /// The call's part of an attempt's log.
    pub fn log(&self, agent: &Agent) -> String {
        format!("=== agent {}\n{}", agent.name, self.output.log())
    }
}
