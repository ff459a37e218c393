//! Finds the commands that a project already has, from its manifests.

mod node;
mod python;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::read;
use crate::text::{self, pattern};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Task {
    Typecheck,
    Lint,
    Test,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stack {
    Node,
    Rust,
    Go,
    Python,
}

/// The commands for `task`: those of the project at `root`, then those of each project inside it
/// that has a `changed` file and that no earlier command covers.
pub fn commands(task: Task, root: &Path, changed: &[&str]) -> Vec<String> {
    let is_sample = |folder: &Path| {
        pattern!(r"(^|/)(tests?|_*fixtures_*|testdata|examples?|templates?|vendor)(/|$)")
            .is_match(&folder.to_string_lossy())
    };
    let above = changed.iter().flat_map(|path| Path::new(path).ancestors().skip(1));
    let mut folders: BTreeSet<_> = above.chain([Path::new("")]).collect();
    folders.retain(|folder| !is_sample(folder));
    let (mut commands, mut found) = (Vec::new(), Vec::<Found>::new());
    for folder in folders {
        let is_top = folder.as_os_str().is_empty();
        let dir = if is_top { root.to_owned() } else { root.join(folder) };
        for stack in [Stack::Node, Stack::Rust, Stack::Go, Stack::Python] {
            if !(is_top || dir.join(stack.manifest()).exists())
                || found.iter().any(|above| above.stack == stack && above.covers(task, &dir))
            {
                continue;
            }
            let Some(command) = stack.command(task, root, &dir) else { continue };
            let place = text::shell_word(&format!("./{}", folder.display())).to_string();
            commands.push(if is_top {
                command.clone()
            } else {
                format!("(cd {place} && {command})")
            });
            found.push(Found { stack, dir: dir.clone(), command });
        }
        // Beside another runner, `make test` usually just calls it.
        if is_top && task == Task::Test && commands.is_empty() && has_test_rule(root) {
            commands.push("make test".into());
        }
    }
    commands
}

struct Found {
    stack: Stack,
    dir: PathBuf,
    command: String,
}

impl Found {
    /// Whether the command is known to check the project in `other` too.
    fn covers(&self, task: Task, other: &Path) -> bool {
        other.starts_with(&self.dir)
            && match self.stack {
                Stack::Node => node::covers(task, &self.dir),
                Stack::Python => python::covers(task, &self.command, &self.dir),
                Stack::Go => false,
                Stack::Rust => cargo_workspace(&self.dir).is_some_and(|workspace| {
                    let excluded = workspace.get("exclude").and_then(toml::Value::as_array);
                    let mut excluded =
                        excluded.into_iter().flatten().filter_map(toml::Value::as_str);
                    cargo_workspace(other).is_none()
                        && !excluded.any(|folder| other.starts_with(self.dir.join(folder)))
                }),
            }
    }
}

fn cargo_workspace(dir: &Path) -> Option<toml::Value> {
    read::lossy(&dir.join("Cargo.toml"))?.parse::<toml::Table>().ok()?.remove("workspace")
}

impl Stack {
    fn manifest(self) -> &'static str {
        match self {
            Self::Node => "package.json",
            Self::Rust => "Cargo.toml",
            Self::Go => "go.mod",
            Self::Python => "pyproject.toml",
        }
    }

    fn command(self, task: Task, root: &Path, dir: &Path) -> Option<String> {
        let all = || if cargo_workspace(dir).is_some() { " --workspace" } else { "" };
        Some(match (self, task) {
            (Self::Node, _) => node::command(task, dir)?,
            (Self::Python, _) => python::command(task, root, dir)?,
            _ if !dir.join(self.manifest()).exists() => return None,
            (Self::Rust, Task::Typecheck) => format!("cargo check{} --all-targets", all()),
            (Self::Rust, Task::Lint) => {
                format!("cargo clippy{} --all-targets -- -D warnings", all())
            }
            (Self::Rust, Task::Test) => format!("cargo test{}", all()),
            (Self::Go, Task::Typecheck) => "go build -o /dev/null ./...".into(),
            (Self::Go, Task::Lint) => "go vet ./...".into(),
            (Self::Go, Task::Test) => "go test ./...".into(),
        })
    }
}

fn has_test_rule(dir: &Path) -> bool {
    let rule = pattern!(r"(?m)^([\w-]+ +)*test( +[\w-]+)* *:([^=]|$)");
    ["Makefile", "makefile", "GNUmakefile"].iter().any(|file| read::holds(&dir.join(file), rule))
}

/// Whether the name is that of a program's source file.
pub fn is_source(path: &str) -> bool {
    const SOURCE: &str =
        "ts tsx js jsx mjs cjs mts cts vue svelte go py rs rb java kt swift cs php c cc cpp";
    path.rsplit_once('.').is_some_and(|(_, extension)| text::is_listed(SOURCE, extension))
}
