//! Planning a large change, beside the git commands that any such tool has to wait for.

mod support;

use std::fs;

use support::{compare, measure};

fn main() {
    for files in [2000, 4000, 8000] {
        let dir = tempfile::tempdir().unwrap();
        let write = |version: usize| {
            for file in 0..files {
                let folder = dir.path().join(format!(
                    "src/{}/m{}",
                    ["api", "components", "lib", "auth"][file % 4],
                    file % 50
                ));
                let line = |n: usize| {
                    format!(
                        "export const v{n} = compute({file}, {});\n",
                        if n.is_multiple_of(10) { version } else { 0 }
                    )
                };
                fs::create_dir_all(&folder).unwrap();
                fs::write(
                    folder.join(format!("f{file}.ts")),
                    (0..100).map(line).collect::<String>(),
                )
                .unwrap();
            }
        };
        write(1);
        let commit = "git init -q && git add -A && git -c user.name=x -c user.email=x@example.test -c gc.auto=0 commit -qm x";
        measure(
            dir.path(),
            &format!("echo '{{\"capabilities\": {{\"ui\": true}}}}' >project.json && {commit}"),
            &[0],
        );
        write(2);
        let commands = [
            ("git diff and status", "git diff; git status".into()),
            ("nvst", "HOME=$PWD $NVST verify --dry-run --json".into()),
        ];
        compare(&format!("{files} changed files"), dir.path(), 7, &[0], &commands);
    }
}
