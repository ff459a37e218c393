//! Builds a prompt from a skill, our own instructions, and data that must not pass for either.

use crate::error::{Error, Result};
use crate::files::read;
use crate::project::Project;
use crate::text::{self, pattern};

/// The project's skill of this name, else `builtin`, without its front matter.
pub fn skill(project: &Project, name: &str, builtin: &str) -> Result<String> {
    let path = project.skill_file(name);
    let own = read::optional(&path)?;
    let front_matter = pattern!(r"(?s)\A\s*---[ \t]*\r?\n(?:.*?\n)??---[ \t]*(?:\r?\n|\z)");
    let body = front_matter.replace(own.as_deref().unwrap_or(builtin), "");
    if body.trim().is_empty() {
        return Err(Error::invalid(format!("{} holds no instructions", text::path(&path)))
            .hint("Write them, or delete the file to use the built-in ones."));
    }
    Ok(body.trim().to_owned())
}

#[derive(Clone)]
pub struct Prompt(String);

impl Prompt {
    pub fn new(skill: &str) -> Self {
        // Our own first line, since a CLI takes a prompt that starts with `/` for a command.
        Self(format!(
            "nvst, a test runner, is calling you. Nobody can answer questions.\n\n{skill}\n"
        ))
    }

    /// Adds instructions of our own.
    pub fn section(mut self, title: &str, body: &str) -> Self {
        self.0.push_str(&format!("\n## {title}\n\n{}\n", body.trim()));
        self
    }

    /// Adds text that is not ours, fenced. Nothing is added for blank text.
    pub fn data(mut self, label: &str, data: &str) -> Self {
        if !data.trim().is_empty() {
            self.0.push_str(&format!("\n{label}:\n{}\n", text::fenced(&text::safe(data))));
        }
        self
    }

    pub fn text(self) -> String {
        text::secrets::mask(&self.0).into_owned()
    }
}
