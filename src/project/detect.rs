//! Finds the commands that a project already has, from its manifests.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::package::Package;
use super::read;
use crate::process;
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
    let (mut commands, mut covered) = (Vec::new(), Vec::<(Stack, &Path)>::new());
    for folder in folders {
        let (dir, is_top) = (root.join(folder), folder.as_os_str().is_empty());
        for stack in [Stack::Node, Stack::Rust, Stack::Go, Stack::Python] {
            let is_covered =
                covered.iter().any(|(own, top)| *own == stack && folder.starts_with(top));
            if is_covered || !(is_top || dir.join(stack.manifest()).exists()) {
                continue;
            }
            let Some(command) = stack.command(task, &dir) else { continue };
            let place = format!("./{}", folder.display());
            commands.push(if is_top {
                command
            } else {
                format!("(cd {} && {command})", text::shell_word(&place))
            });
            covered.extend(stack.is_workspace(&dir).then_some((stack, folder)));
        }
        // Beside another runner, `make test` usually just calls it.
        if is_top && task == Task::Test && commands.is_empty() && has_test_rule(root) {
            commands.push("make test".into());
        }
    }
    commands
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

    /// Whether a command in `dir` is taken to check the projects below it too.
    fn is_workspace(self, dir: &Path) -> bool {
        match self {
            Self::Node => {
                dir.join("pnpm-workspace.yaml").exists()
                    || Package::at(dir).is_some_and(|top| !top.manifest["workspaces"].is_null())
            }
            Self::Rust => {
                read::holds(&dir.join(self.manifest()), pattern!(r"(?m)^\s*\[workspace\b"))
            }
            Self::Go => false,
            Self::Python => true,
        }
    }

    fn command(self, task: Task, dir: &Path) -> Option<String> {
        let all = || if self.is_workspace(dir) { " --workspace" } else { "" };
        Some(match (self, task) {
            (Self::Node, _) => node(task, dir)?,
            (Self::Python, _) => python(task, dir)?,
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

fn node(task: Task, dir: &Path) -> Option<String> {
    const TSC: &str = "node_modules/.bin/tsc";
    let package = Package::at(dir);
    let script = |names: &[&str]| package.as_ref()?.run(names);
    match task {
        Task::Typecheck => script(&["typecheck", "type-check", "check-types"]).or_else(|| {
            let has_tsc = ["tsconfig.json", TSC].iter().all(|file| dir.join(file).exists());
            has_tsc.then(|| format!("{TSC} --noEmit"))
        }),
        Task::Lint => script(&["lint"]),
        Task::Test => script(&["test"]).or_else(|| {
            // Not by `manager`, which a workspace's member that has no tests would inherit.
            let has_bun = ["bun.lock", "bun.lockb"].iter().any(|lock| dir.join(lock).exists());
            let is_declared = |package: &Package| {
                package.manifest["packageManager"]
                    .as_str()
                    .is_some_and(|name| name.starts_with("bun"))
            };
            package
                .as_ref()
                .is_some_and(|package| has_bun || is_declared(package))
                .then(|| "bun test".into())
        }),
    }
}

fn python(task: Task, dir: &Path) -> Option<String> {
    let environments = [
        ("uv.lock", "uv run "),
        ("poetry.lock", "poetry run "),
        (".venv/bin/python", ".venv/bin/"),
    ];
    let inside =
        environments.iter().find(|(file, _)| dir.join(file).exists()).map_or("", |found| found.1);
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
        Task::Test => python_tests(dir, inside),
    }
}

fn python_tests(dir: &Path, inside: &str) -> Option<String> {
    let is_test =
        |file: &PathBuf| pattern!(r"(/test_[^/]*|_test)\.py$").is_match(&file.to_string_lossy());
    let tests_in = |folder: &'static str| {
        let mut files = read::files_in(&dir.join(folder), "py").unwrap_or_default();
        files.retain(is_test);
        (!files.is_empty()).then_some((folder, files))
    };
    let found: Vec<_> = [".", "tests", "test"].into_iter().filter_map(tests_in).collect();
    let names_pytest = ["pytest.ini", "conftest.py"].iter().any(|file| dir.join(file).exists())
        || ["pyproject.toml", "setup.cfg", "tox.ini"]
            .iter()
            .any(|file| read::holds(&dir.join(file), pattern!("pytest")));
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

/// Whether the name is that of a program's source file.
pub fn is_source(path: &str) -> bool {
    const SOURCE: &str =
        "ts tsx js jsx mjs cjs mts cts vue svelte go py rs rb java kt swift cs php c cc cpp";
    path.rsplit_once('.').is_some_and(|(_, extension)| text::is_listed(SOURCE, extension))
}
