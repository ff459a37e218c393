//! Proofs with real toolchains, in both views, as this user and (for root) as an ordinary one.

use super::views::fingerprint;
use super::*;

const NOBODY: u32 = 65534;

struct Kind {
    files: &'static [(&'static str, &'static str)],
    /// Installs and builds, so that caches are warm.
    set_up: &'static str,
    check: &'static str,
    /// The source file. It holds `a + b`.
    source: &'static str,
    /// What replaces `a + b` to make the file fail to compile.
    broken: &'static str,
}

fn proves(kind: &Kind, variables: &[(&str, &str)]) {
    let users =
        if rustix::process::geteuid().is_root() { vec![None, Some(NOBODY)] } else { vec![None] };
    for (view, user) in VIEWS.iter().flat_map(|view| users.iter().map(move |user| (view, *user))) {
        let mut project =
            with_view(Project::with(json!(["The sum is right", "It adds", "It sums"])), view)
                .with_toolchains();
        for (name, folder) in variables {
            let path = project.beside(folder);
            project = project.env(name, path.to_str().unwrap());
        }
        kind.files.iter().for_each(|(path, text)| project.write(path, text));
        project.write(".gitignore", ".venv\nnode_modules\ntarget\ndist\n*.egg-info\n");
        let entry = |description: &str, command: &str, new: &str| json!({"description": description, "command": command, "mutations": [{"file": kind.source, "old": "a + b", "new": new}]});
        let checks = [
            entry("The sum is right", kind.check, "a - b"),
            entry("It adds", &format!("grep -q 'a + b' {}", kind.source), "a - b"),
            entry("It sums", kind.check, kind.broken),
        ];
        project.write(CHECKS, json!({"schemaVersion": 1, "checks": checks}).to_string());
        let project = project.owned_by(user);
        project.sh(&format!("git init -q; {}", kind.set_up));

        // The check itself builds in the project, so times are compared from each pass onwards.
        let (mark, real) = ("$OUT/passed-$NVST_TEST_INDEX", "$OUT/real-$NVST_TEST_INDEX");
        let pause = format!(
            "test -f {real} || {{ touch {real} {mark}; until test -f {mark}-seen; do sleep 0.01; done; }}"
        );
        let paused = checks.map(|mut check| {
            check["command"] =
                format!("( {} ); {pause}", check["command"].as_str().unwrap()).into();
            check
        });
        project.write(CHECKS, json!({"schemaVersion": 1, "checks": paused}).to_string());
        let mut statuses = Vec::new();
        for number in 1..=3 {
            let mut child = project.start(&format!(
                "execute test-plan --agent none --prove --timeout 5m --only {number}"
            ));
            eventually(|| {
                project.marked(&format!("passed-{number}")) || child.try_wait().unwrap().is_some()
            });
            let watched =
                || [fingerprint(&project.root), fingerprint(&project.beside("home/target"))];
            let before = watched();
            project.sh(&format!("touch $OUT/passed-{number}-seen"));
            let ran = Ran::from(child);
            assert!(watched() == before, "{view}: the project changed");
            assert_eq!(proof(&project)["view"], *view, "{}", ran.stderr);
            statuses.push((outcomes(&project)[0].clone(), ran.stderr));
        }
        for ((outcome, said), expected) in statuses.iter().zip(["caught", "missed", "inconclusive"])
        {
            assert_eq!(outcome, expected, "{view}, as {user:?}: {said}");
        }
        project.run("none --timeout 5m").exits(0);
        assert_eq!(project.processes(), Vec::<String>::new());
    }
}

#[test]
#[ignore = "needs the toolchains that .ci/install-tools installs"]
fn python_with_pytest_and_an_editable_install() {
    let kind = Kind {
        files: &[
            ("pyproject.toml", "[project]\nname = 'shop'\nversion = '1'\n"),
            ("src/shop/__init__.py", "def total(a, b):\n    return a + b\n"),
            (
                "tests/test_shop.py",
                "import shop\ndef test_total():\n    assert shop.total(2, 3) == 5\n",
            ),
        ],
        set_up: "python3 -m venv --without-pip .venv && python3 -m pip -q --python .venv/bin/python install --no-index -f $WHEELS pytest -e .",
        check: ".venv/bin/pytest -q",
        source: "src/shop/__init__.py",
        broken: "a +",
    };
    proves(&kind, &[]);
}

#[test]
#[ignore = "needs the toolchains that .ci/install-tools installs"]
fn an_npm_workspace_with_vitest() {
    let kind = Kind {
        files: &[
            ("package.json", r#"{"workspaces": ["packages/*"]}"#),
            (
                "packages/sum/package.json",
                r#"{"name": "sum", "version": "1.0.0", "type": "module", "main": "sum.js"}"#,
            ),
            ("packages/sum/sum.js", "export const sum = (a, b) => a + b;\n"),
            (
                "packages/app/package.json",
                r#"{"name": "app", "type": "module", "scripts": {"test": "vitest run"}}"#,
            ),
            (
                "packages/app/app.test.js",
                "import { expect, test } from 'vitest';\nimport { sum } from 'sum';\ntest('adds', () => expect(sum(2, 3)).toBe(5));\n",
            ),
        ],
        set_up: "cp -a $VITEST/node_modules . && ln -s ../packages/sum ../packages/app node_modules/",
        check: "npm test -w app",
        source: "packages/sum/sum.js",
        broken: "a + )",
    };
    proves(&kind, &[]);
}

const CARGO: Kind = Kind {
    files: &[
        ("Cargo.toml", "[package]\nname = 'shop'\nedition = '2024'\n"),
        ("src/main.rs", "fn main() {\n    let (a, b) = (2, 3);\n    println!(\"{}\", a + b);\n}\n"),
        (
            "tests/cli.rs",
            "#[test]\nfn adds() {\n    let ran = std::process::Command::new(env!(\"CARGO_BIN_EXE_shop\")).output();\n    assert_eq!(ran.unwrap().stdout, b\"5\\n\");\n}\n",
        ),
    ],
    set_up: "cargo test -q",
    check: "cargo test -q",
    source: "src/main.rs",
    broken: "a + missing",
};

#[test]
#[ignore = "needs the toolchains that .ci/install-tools installs"]
fn cargo() {
    proves(&CARGO, &[]);
}

#[test]
#[ignore = "needs the toolchains that .ci/install-tools installs"]
fn cargo_with_its_target_outside_the_repository() {
    proves(&CARGO, &[("CARGO_TARGET_DIR", "home/target")]);
}

#[test]
#[ignore = "needs the toolchains that .ci/install-tools installs"]
fn a_server_that_is_built_and_then_queried() {
    let kind = Kind {
        files: &[
            (
                "Makefile",
                "dist/server.js: server.js\n\tmkdir -p dist\n\t$(VITEST)/node_modules/.bin/esbuild $< --outfile=$@\n",
            ),
            (
                "server.js",
                "const sum = (a, b) => a + b;\nrequire('http').createServer((_, out) => out.end(`${sum(2, 3)}`)).listen(process.env.PORT);\n",
            ),
        ],
        set_up: "make",
        check: "make; PORT=$NVST_PORT node dist/server.js & sum=$(curl -s --retry 20 --retry-delay 1 --retry-connrefused 127.0.0.1:$NVST_PORT); test $sum = 5",
        source: "server.js",
        broken: "a + )",
    };
    proves(&kind, &[]);
}
