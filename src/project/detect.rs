//! Finds the commands that a project already has, from its manifests.

use std::path::Path;

use serde_json::Value;

use super::json::Document;
use super::read;
use crate::text::pattern;

/// A `package.json`, and the package manager that goes with it.
pub struct Package {
    pub manager: &'static str,
    pub manifest: Value,
}

impl Package {
    pub fn at(root: &Path) -> Option<Self> {
        let manifest = Document::optional(&root.join("package.json")).ok()??.value;
        let declared = manifest["packageManager"].as_str().unwrap_or_default();
        let locks = [
            ("pnpm", "pnpm-lock.yaml"),
            ("yarn", "yarn.lock"),
            ("bun", "bun.lock"),
            ("bun", "bun.lockb"),
        ];
        let by_name = locks.iter().find(|(manager, _)| declared.starts_with(manager));
        let by_lock = || locks.iter().find(|(_, lock)| root.join(lock).exists());
        Some(Self { manager: by_name.or_else(by_lock).map_or("npm", |found| found.0), manifest })
    }

    /// The body of a script, unless it is the placeholder that `npm init` writes.
    pub fn script(&self, name: &str) -> Option<&str> {
        self.manifest["scripts"][name].as_str().filter(|body| !body.contains("no test specified"))
    }

    pub fn depends_on(&self, name: &str) -> bool {
        ["dependencies", "devDependencies"].iter().any(|list| !self.manifest[list][name].is_null())
    }

    /// The command that runs the first of these scripts that exists.
    pub fn run(&self, names: &[&str]) -> Option<String> {
        Some(match *names.iter().find(|name| self.script(name).is_some())? {
            // `bun test` is Bun's own runner, not the script.
            "test" if self.manager != "bun" => format!("{} test", self.manager),
            name => format!("{} run {name}", self.manager),
        })
    }
}

fn holds(root: &Path, file: &str, pattern: &regex::Regex) -> bool {
    read::lossy(&root.join(file)).is_some_and(|text| pattern.is_match(&text))
}

fn uses_pytest(root: &Path) -> bool {
    let is_test = |name: &str| {
        name.ends_with("_test.py") || (name.starts_with("test_") && name.ends_with(".py"))
    };
    let mut files = [".", "tests", "test"]
        .into_iter()
        .flat_map(|folder| root.join(folder).read_dir())
        .flatten();
    ["pytest.ini", "conftest.py"].iter().any(|file| root.join(file).exists())
        || ["pyproject.toml", "setup.cfg", "tox.ini"]
            .iter()
            .any(|file| holds(root, file, pattern!("pytest")))
        || files.any(|file| file.is_ok_and(|file| is_test(&file.file_name().to_string_lossy())))
}

/// A Python tool, inside the project's environment where it has one.
fn python_tool(root: &Path, tool: &str) -> String {
    match [
        ("uv.lock", "uv run "),
        ("poetry.lock", "poetry run "),
        (".venv/bin/python", ".venv/bin/"),
    ]
    .into_iter()
    .find(|(file, _)| root.join(file).exists())
    {
        Some((_, prefix)) => format!("{prefix}{tool}"),
        None => tool.to_owned(),
    }
}

fn when(root: &Path, file: &str, command: &str) -> Option<String> {
    root.join(file).exists().then(|| command.to_owned())
}

/// A Python tool that the project has configured, in `pyproject.toml` or one of `files`.
fn configured(root: &Path, tool: &str, files: &[&str], arguments: &str) -> Option<String> {
    let has_table = read::lossy(&root.join("pyproject.toml"))
        .is_some_and(|text| text.contains(&format!("[tool.{tool}")));
    (has_table || files.iter().any(|file| root.join(file).exists()))
        .then(|| python_tool(root, tool) + arguments)
}

pub fn typecheck_commands(root: &Path) -> Vec<String> {
    let tsc = || {
        when(root, "tsconfig.json", "").and(when(
            root,
            "node_modules/.bin/tsc",
            "node_modules/.bin/tsc --noEmit",
        ))
    };
    let node = Package::at(root)
        .and_then(|package| package.run(&["typecheck", "type-check", "check-types"]))
        .or_else(tsc);
    let python = configured(root, "mypy", &["mypy.ini"], " .")
        .or_else(|| configured(root, "pyright", &["pyrightconfig.json"], ""));
    let go = when(root, "go.mod", "go build -o /dev/null ./...");
    [node, when(root, "Cargo.toml", "cargo check --all-targets"), go, python]
        .into_iter()
        .flatten()
        .collect()
}

pub fn lint_commands(root: &Path) -> Vec<String> {
    let node = Package::at(root).and_then(|package| package.run(&["lint"]));
    let python = configured(root, "ruff", &["ruff.toml", ".ruff.toml"], " check .")
        .or_else(|| configured(root, "flake8", &[".flake8"], ""));
    let rust = when(root, "Cargo.toml", "cargo clippy --all-targets -- -D warnings");
    [node, rust, when(root, "go.mod", "go vet ./..."), python].into_iter().flatten().collect()
}

/// Each test command of the project at `root`.
pub fn test_commands(root: &Path) -> Vec<String> {
    let node = Package::at(root).and_then(|package| {
        package.run(&["test"]).or_else(|| (package.manager == "bun").then(|| "bun test".into()))
    });
    let python = uses_pytest(root).then(|| python_tool(root, "pytest"));
    let found = [
        node,
        when(root, "Cargo.toml", "cargo test"),
        when(root, "go.mod", "go test ./..."),
        python,
    ];
    let mut commands: Vec<_> = found.into_iter().flatten().collect();
    // Beside another runner, `make test` usually just calls it.
    let makefiles = ["Makefile", "makefile", "GNUmakefile"];
    if commands.is_empty()
        && makefiles
            .iter()
            .any(|file| holds(root, file, pattern!(r"(?m)^([\w-]+ +)*test( +[\w-]+)* *:([^=]|$)")))
    {
        commands.push("make test".into());
    }
    commands
}

/// Whether the name is that of a program's source file.
pub fn is_source(path: &str) -> bool {
    const SOURCE: &str =
        "ts tsx js jsx mjs cjs mts cts vue svelte go py rs rb java kt swift cs php c cc cpp";
    path.rsplit_once('.')
        .is_some_and(|(_, extension)| SOURCE.split(' ').any(|known| known == extension))
}
