//! The change set: which files differ from the base, and their added and removed lines.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::{Context, audit, debt, shared_file};
use crate::error::{Error, Result};
use crate::project::git::{self, Git};
use crate::project::snapshot::{self, Scope};
use crate::project::{self, read};
use crate::report::Outputs;
use crate::{console, text};

#[derive(Clone, Debug, Default)]
pub struct ChangedFile {
    pub path: String,
    /// Added and removed lines, each with its number in the file that has it.
    pub lines: Vec<(u32, String)>,
}

pub struct ChangeSet {
    /// A commit or the empty tree; `None` where `--files` stands in for git.
    pub base: Option<String>,
    /// How the base was chosen.
    pub label: String,
    /// By path.
    pub files: Vec<ChangedFile>,
}

/// The files that count: all but our own output and the files that we share with other tools.
pub fn scope(context: &Context<'_>) -> Scope {
    let mut never = Outputs::new(context.project, &context.options.reports).paths();
    never.extend(
        [shared_file::STATE, debt::PATH, audit::FOLDER].map(|path| context.root().join(path)),
    );
    Scope { root: context.root().into(), always: Vec::new(), never }
}

pub async fn find(context: &Context<'_>) -> Result<ChangeSet> {
    let (root, scope) = (context.root(), scope(context));
    if !context.options.files.is_empty() {
        let inside = |file: &PathBuf| {
            if file.symlink_metadata().is_err() {
                console::warn(format!("{} does not exist, and counts as deleted", file.display()));
            }
            let outside = |_| {
                Error::invalid(format!(
                    "{} is outside the project {}",
                    file.display(),
                    root.display()
                ))
            };
            project::resolve(file).strip_prefix(root).map(Path::to_owned).map_err(outside)
        };
        let files = context
            .options
            .files
            .iter()
            .map(|file| Ok(whole_file(root, &inside(file)?)))
            .collect::<Result<_>>()?;
        return Ok(ChangeSet { base: None, label: "--files".into(), files: tidy(files, &scope) });
    }
    let mut git = Git::require(root, "Name the changed files with --files.")?;
    let since = async |base: String, label: &str| {
        Result::<_>::Ok(ChangeSet {
            files: differences(&scope, &base).await?,
            label: label.into(),
            base: Some(base),
        })
    };
    if let Some(name) = &context.options.base {
        return since(git.merge_base(name).await?, &format!("the merge base with {name}")).await;
    }
    let Some(head) = git.commit("HEAD").await? else {
        return since(empty_tree(&mut git).await?, "the empty tree").await;
    };
    if let Some(branch) = default_branch(&mut git, context).await? {
        let base = git.merge_base(&branch).await;
        // A branch that shares no history with it is judged by its last commit, like the branch itself.
        match base {
            Ok(base) if base != head => {
                return since(base, &format!("the merge base with {branch}")).await;
            }
            Err(error) if git.is_shallow().await? => return Err(error),
            _ => {}
        }
    }
    let uncommitted = since(head, "HEAD").await?;
    if !uncommitted.files.is_empty() {
        return Ok(uncommitted);
    }
    match git.commit("HEAD~1").await? {
        Some(parent) => since(parent, "HEAD~1").await,
        None if git
            .must(&["cat-file", "commit", "HEAD"])
            .await?
            .split(|byte| *byte == b'\n')
            .nth(1)
            .is_some_and(|line| line.starts_with(b"parent ")) =>
        {
            Err(Error::invalid("this shallow clone lacks the commit before HEAD")
                .hint("Fetch it with `git fetch --deepen 1`."))
        }
        None => since(empty_tree(&mut git).await?, "the empty tree").await,
    }
}

async fn empty_tree(git: &mut Git) -> Result<String> {
    Ok(String::from_utf8_lossy(&git.must(&["hash-object", "-t", "tree", "/dev/null"]).await?)
        .trim()
        .into())
}

async fn default_branch(git: &mut Git, context: &Context<'_>) -> Result<Option<String>> {
    if let Some(named) = &context.profile.default_branch {
        return Ok(git.branch(named).await?.map(|_| named.clone()));
    }
    let refs = [
        "refs/remotes/origin/HEAD",
        "refs/heads/main",
        "refs/heads/master",
        "refs/remotes/origin/main",
        "refs/remotes/origin/master",
    ];
    let listing = git
        .line(&[&["for-each-ref", "--format=%(refname) %(symref)"][..], &refs].concat())
        .await?
        .unwrap_or_default();
    let line = refs
        .iter()
        .find_map(|name| listing.lines().find(|line| line.split(' ').next() == Some(name)));
    let name = line.and_then(|line| line.split_whitespace().last());
    Ok(name.map(|name| {
        name.trim_start_matches("refs/heads/").trim_start_matches("refs/remotes/origin/").into()
    }))
}

async fn differences(scope: &Scope, base: &str) -> Result<Vec<ChangedFile>> {
    let (mut one, mut two) = (Git::require(&scope.root, "")?, Git::require(&scope.root, "")?);
    let diff = [
        "-c",
        "diff.autoRefreshIndex=true",
        "diff",
        "--raw",
        "-z",
        "--patch",
        "--unified=0",
        "--relative",
        "--no-renames",
        "--no-color",
        "--no-ext-diff",
        "--no-textconv",
        "--submodule=short",
        base,
        "--",
    ];
    let (diff, untracked) = tokio::join!(
        one.must(&diff),
        two.must(&["ls-files", "--others", "--exclude-standard", "-z"])
    );
    let mut files = read_diff(&diff?);
    files.extend(git::paths(&untracked?).map(|path| whole_file(&scope.root, &path)));
    Ok(tidy(files, scope))
}

/// Names come from the raw records, where they are exact; the patches follow in the same order.
fn read_diff(mut diff: &[u8]) -> Vec<ChangedFile> {
    let mut files = Vec::new();
    while diff.starts_with(b":") {
        let mut fields = diff.splitn(3, |byte| *byte == 0).skip(1);
        files.push(ChangedFile {
            path: String::from_utf8_lossy(fields.next().unwrap_or_default()).into(),
            lines: Vec::new(),
        });
        diff = fields.next().unwrap_or_default();
    }
    let (mut coming, mut file, mut header, mut numbers) = (files.iter_mut(), None, &[][..], None);
    for line in diff.strip_prefix(b"\0").unwrap_or(diff).split(|byte| *byte == b'\n') {
        match (line, &mut numbers, &mut file) {
            _ if line.starts_with(b"diff --git ") => {
                // A file that became a link has two patches.
                if std::mem::replace(&mut header, line) != line {
                    file = coming.next();
                }
                numbers = None;
            }
            ([b'@', b'@', ..], ..) => {
                let start = |part: &str| part.get(1..)?.split(',').next()?.parse::<u32>().ok();
                let line = String::from_utf8_lossy(line);
                let mut starts = line.split(' ').skip(1).map(|part| start(part).unwrap_or(0));
                numbers = Some([starts.next().unwrap_or(0), starts.next().unwrap_or(0)]);
            }
            ([sign @ (b'-' | b'+'), text @ ..], Some(numbers), Some(file)) => {
                let number = &mut numbers[usize::from(*sign == b'+')];
                file.lines
                    .push((*number, String::from_utf8_lossy(text).trim_end_matches('\r').into()));
                *number += 1;
            }
            _ => {}
        }
    }
    files
}

/// A file all of whose lines count as added. One that is not text has none.
fn whole_file(root: &Path, path: &Path) -> ChangedFile {
    let whole = root.join(path);
    let is_plain = whole.symlink_metadata().is_ok_and(|meta| meta.is_file());
    let text = is_plain
        .then(|| read::lossy(&whole))
        .flatten()
        .filter(|text| !text.contains('\0'))
        .unwrap_or_default();
    ChangedFile {
        path: path.to_string_lossy().trim_end_matches('/').into(),
        lines: (1..).zip(text.lines().map(Into::into)).collect(),
    }
}

/// A folder, as a submodule is, stands for the files in it too, or no rule would match.
fn with_contents(root: &Path, file: ChangedFile) -> Vec<ChangedFile> {
    let folder = root.join(&file.path);
    if !folder.symlink_metadata().is_ok_and(|meta| meta.is_dir()) {
        return vec![file];
    }
    let walk = ignore::WalkBuilder::new(folder)
        .hidden(false)
        .filter_entry(|entry| entry.file_name() != ".git")
        .build();
    let inside = walk.flatten().filter(|entry| !entry.path().is_dir());
    inside
        .filter_map(|entry| Some(whole_file(root, entry.path().strip_prefix(root).ok()?)))
        .collect()
}

fn tidy(files: Vec<ChangedFile>, scope: &Scope) -> Vec<ChangedFile> {
    let mut by_path: BTreeMap<String, Vec<_>> = BTreeMap::new();
    for file in files
        .into_iter()
        .flat_map(|file| with_contents(&scope.root, file))
        .filter(|file| !snapshot::is_ours(scope, &scope.root.join(&file.path)))
    {
        by_path.entry(file.path).or_default().extend(file.lines);
    }
    by_path.into_iter().map(|(path, lines)| ChangedFile { path, lines }).collect()
}

impl ChangeSet {
    pub fn paths(&self) -> Vec<&str> {
        self.files.iter().map(|file| &*file.path).collect()
    }

    /// A hash of the changed paths and their contents.
    pub fn fingerprint(&self, root: &Path) -> String {
        let content = |path: &str| {
            root.join(path)
                .symlink_metadata()
                .ok()
                .map(|meta| snapshot::content_hash(&root.join(path), &meta))
        };
        text::hash(
            serde_json::json!(
                self.paths().into_iter().map(|path| (path, content(path))).collect::<Vec<_>>()
            )
            .to_string(),
        )
    }

    /// Takes in what a fixer or a tester has `touched`. Nothing leaves the set, so the plan can only grow.
    pub async fn grow(&mut self, context: &Context<'_>, touched: &[String]) -> Result<()> {
        let scope = scope(context);
        let mut files = match &self.base {
            Some(base) => differences(&scope, base).await?,
            None => touched.iter().map(|path| whole_file(&scope.root, path.as_ref())).collect(),
        };
        files.append(&mut self.files);
        self.files = tidy(files, &scope);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn changed_lines_are_read_whatever_they_hold(lines in prop::collection::vec(r"(diff --git |@@ |\+\+ |-- )?[ -~]{0,12}", 1..5)) {
            let added: String = lines.iter().map(|line| format!("+{line}\n")).collect();
            let diff = format!(":0 M\0a b\0:0 M\0c\0\0diff --git a\n--- a\n+++ b\n@@ -0,0 +7,2 @@ x\n{added}diff --git c\nBinary files differ\n");
            let files = read_diff(diff.as_bytes());
            prop_assert_eq!((&*files[0].path, files[1].lines.len()), ("a b", 0));
            prop_assert_eq!(&files[0].lines, &(7..).zip(lines).collect::<Vec<_>>());
        }
    }
}
