use super::*;

const SCRIPTS: &str = r#"{"scripts": {"test": "x", "lint": "x"}}"#;

/// What is run for a change to `changed`, in a repository of `files`: `folder: command` lines.
fn commands(files: &[(&str, &str)], changed: &str) -> String {
    let project = Project::empty();
    for tool in ["npm", "pnpm", "cargo", "go", "uv"] {
        project.program(tool, &format!("echo \"${{PWD##*/}}: {tool} $*\" >>$OUT/ran"));
    }
    files.iter().for_each(|(path, content)| project.write(path, content));
    let project = project.committed();
    project.write(changed, "");
    project.nvst("verify").exits(0);
    project.out("ran")
}

#[test]
fn a_changed_project_in_a_subfolder_is_checked_by_its_own_commands() {
    let files = [
        ("package.json", SCRIPTS),
        ("back end/go.mod", ""),
        ("web/package.json", SCRIPTS),
        ("tests/fixtures/app/go.mod", ""),
    ];
    assert_eq!(
        commands(&files, "back end/a.go"),
        "back end: go build -o /dev/null ./...\nproject: npm run lint\nback end: go vet ./...\n\
         project: npm test\nback end: go test ./...\n"
    );
    assert!(!commands(&files, "tests/fixtures/app/a.go").contains("go "));
}

#[test]
fn a_workspace_covers_its_members_for_the_commands_that_it_has() {
    let cargo = [("Cargo.toml", "[package]\n[workspace]"), ("sub/Cargo.toml", "")];
    let ran = commands(&cargo, "sub/a.rs");
    assert_eq!((ran.lines().count(), ran.matches("--workspace").count()), (3, 3), "{ran}");

    let pnpm = [
        ("package.json", r#"{"scripts": {"test": "pnpm -r test"}}"#),
        ("pnpm-workspace.yaml", ""),
        ("pnpm-lock.yaml", ""),
        ("apps/api/package.json", SCRIPTS),
    ];
    assert_eq!(
        commands(&pnpm, "apps/api/a.ts").lines().collect::<Vec<_>>(),
        ["api: pnpm run lint", "project: pnpm test"]
    );
}

#[test]
fn a_member_that_the_top_command_may_miss_is_checked_by_its_own() {
    for script in ["node --test test/", "turbo run test --filter=web"] {
        let top = json!({"workspaces": ["api"], "scripts": {"test": script}}).to_string();
        let ran = commands(&[("package.json", &top), ("api/package.json", SCRIPTS)], "api/a.ts");
        assert_eq!(ran, "api: npm run lint\nproject: npm test\napi: npm test\n");
    }
    for (top, member) in [("[workspace]\nexclude = ['sub']", ""), ("[workspace]", "[workspace]")] {
        let ran = commands(&[("Cargo.toml", top), ("sub/Cargo.toml", member)], "sub/a.rs");
        assert_has(&ran, &["project: cargo test --workspace", "sub: cargo test"]);
    }
    let python = |top| {
        let files =
            [("pyproject.toml", top), ("uv.lock", ""), ("lib/pyproject.toml", "[tool.pytest]")];
        commands(&files, "lib/a.py")
    };
    assert_eq!(python("[tool.pytest]"), "project: uv run pytest\n");
    assert_eq!(
        python("[tool.pytest]\ntestpaths = ['tests']"),
        "project: uv run pytest\nlib: uv run pytest\n"
    );
}

#[test]
#[ignore = "needs Node and TypeScript, which .ci/install-tools installs"]
fn a_tsconfig_that_only_refers_to_others_still_finds_a_type_error() {
    let project = node_project();
    project.write("tsconfig.json", r#"{"files": [], "references": [{"path": "./app"}]} // Vite"#);
    project.write("app/tsconfig.json", r#"{"compilerOptions": {"types": [], "lib": ["es5"]}}"#);
    let project = project.committed();
    for (value, code) in [("1", 0), ("'1'", 1)] {
        project.write("app/a.ts", format!("export const a: number = {value};"));
        project.nvst("verify --skip unit-test").exits(code);
    }
    assert!(!project.exists("app/a.js"));
}

#[test]
fn a_fix_that_takes_the_check_away_verifies_nothing() {
    let project = Project::empty();
    project.program("npm", "test \"$1\" = test");
    project.write("package.json", SCRIPTS);
    let fixer = r#"echo '{"scripts": {"test": "x"}}' >package.json"#;
    project.write(PROFILE, json!({"testing": {"activities": {"fixer": fixer}}}).to_string());
    project.committed().nvst("verify --fix").exits(3).says(&["lint is required"]);
}

#[test]
fn a_blank_command_is_none() {
    let project = project("a.md", json!({"commands": {"typecheck": " "}}));
    assert_eq!(steps(&project, "", 0), "typecheck=not_run lint=passed");
}
