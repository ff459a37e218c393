//! The commands of a Python project.

use std::path::{Path, PathBuf};

use super::Task;
use crate::process;
use crate::project::read;
use crate::text::pattern;

const SETTINGS: [&str; 4] = ["pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini"];

pub fn command(task: Task, root: &Path, dir: &Path) -> Option<String> {
    let inside = &environment(root, dir);
    let settings = read::lossy(&dir.join("pyproject.toml")).unwrap_or_default();
    let configured = |tool: &str, files: &[&str], arguments: &str| {
        (settings.contains(&format!("[tool.{tool}"))
            || files.iter().any(|file| dir.join(file).exists()))
        .then(|| format!("{inside}{tool}{arguments}"))
    };
    match task {
        Task::Typecheck => configured("mypy", &["mypy.ini"], " .")
            .or_else(|| configured("pyright", &["pyrightconfig.json"], "")),
        Task::Lint => configured("ruff", &["ruff.toml", ".ruff.toml"], " check .")
            .or_else(|| configured("flake8", &[".flake8"], "")),
        Task::Test => tests(dir, inside),
    }
}

fn tests(dir: &Path, inside: &str) -> Option<String> {
    let is_test =
        |file: &PathBuf| pattern!(r"(/test_[^/]*|_test)\.py$").is_match(&file.to_string_lossy());
    let tests_in = |folder: &'static str| {
        let mut files = read::files_in(&dir.join(folder), "py").unwrap_or_default();
        files.retain(is_test);
        (!files.is_empty()).then_some((folder, files))
    };
    let found: Vec<_> = [".", "tests", "test"].into_iter().filter_map(tests_in).collect();
    let names_pytest = ["pytest.ini", "conftest.py"].iter().any(|file| dir.join(file).exists())
        || SETTINGS.iter().any(|file| read::holds(&dir.join(file), pattern!("pytest")));
    // Unittest would pass over a plain test function in silence.
    let is_unittest = |file: &PathBuf| {
        let source = read::lossy(file).unwrap_or_default();
        source.contains("unittest") && !pattern!(r"(?m)^(async )?def test|pytest").is_match(&source)
    };
    let has_pytest =
        || names_pytest || !inside.is_empty() || process::find("pytest", dir).is_some();
    match &found[..] {
        [] if !names_pytest => None,
        [(folder, files)] if !has_pytest() && files.iter().all(is_unittest) => {
            Some(format!("python3 -m unittest discover -s {folder} -p '*test*.py'"))
        }
        _ => Some(format!("{inside}pytest")),
    }
}

/// Whether `command`, run in `dir`, reaches the projects below it.
pub fn covers(task: Task, command: &str, dir: &Path) -> bool {
    let is_narrowed = |file: &&str| read::holds(&dir.join(file), pattern!(r"\btestpaths\b"));
    task != Task::Test || (command.ends_with("pytest") && !SETTINGS.iter().any(is_narrowed))
}

/// What goes before a tool's name to run it in the nearest environment at or above `dir`.
fn environment(root: &Path, dir: &Path) -> String {
    let mut folders = dir.ancestors().take_while(|folder| folder.starts_with(root)).enumerate();
    let found = folders.find_map(|(up, folder)| match |file| folder.join(file).exists() {
        has if has("uv.lock") => Some("uv run ".into()),
        has if has("poetry.lock") => Some("poetry run ".into()),
        has if has(".venv/bin/python") => Some(format!("{}.venv/bin/", "../".repeat(up))),
        _ => None,
    });
    found.unwrap_or_default()
}
